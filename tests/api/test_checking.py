import pytest

from nkdna_kg import InputError, UnknownNameError
from tests.support import files_of, loan_rows

FLIPPED = {"good": "bad", "bad": "good"}


def loans(count, seed, flip=False):
    rows = [{k: v for k, v in row.items() if k != "rate"} for row in loan_rows(count, seed)]
    return [row | {"verdict": FLIPPED[row["verdict"]]} for row in rows] if flip else rows


def kinds(findings):
    return [(finding.domain, finding.subject, finding.kind) for finding in findings]


def test_what_was_just_learned_has_no_fault(learned):
    report = learned.check()
    assert report.conforms and report.proofs == ()
    assert report.rules_checked == sum(len(learned[name].rules) for name in learned)


def test_more_of_the_same_experience_is_no_fault_and_the_opposite_is(kb):
    kb.record("loans", loans(600, 1))
    assert kb.check(domain="loans").conforms
    kb.record("loans", loans(1500, 2, flip=True))
    assert {finding.kind for finding in kb.check(domain="loans").findings} == {"unsupported"}


def test_an_experts_rule_is_at_fault_only_for_rows_recorded_after_it(empty):
    empty.record("loans", loans(200, 0), target="verdict")
    empty.record("loans", loans(200, 1))
    empty.add_rules("loans", "early: IF months = 6 THEN bad")
    report = empty.check()
    assert (report.findings, kinds(report.remarks)) == ((), [("loans", "early", "unsupported")])
    empty.record("loans", loans(200, 2))
    empty.add_rules("loans", "late: IF months = 12 THEN bad")
    report = empty.check()
    assert [finding.subject for finding in report.findings] == ["early"]
    assert [remark.subject for remark in report.remarks] == ["late"]


def test_a_rules_file_is_audited_without_being_imported(kb, tmp_path):
    path, before = tmp_path / "new.rules", files_of(kb)
    path.write_text("A: IF age > 60 AND age < 30 THEN bad\n")
    assert kinds(kb.check(path, domain="loans").findings) == [("loans", "A", "dead")]
    assert files_of(kb) == before


def test_a_package_is_audited_and_proved_without_its_rows(kb, empty, tmp_path):
    kb.add_rules("loans", "A: IF age > 70 THEN bad\nB: IF age > 72 THEN bad")
    kb.export("loans", tmp_path / "loans.nkdna")
    report = empty.check(tmp_path / "loans.nkdna", prove=True, time_limit=0.5)
    assert kinds(report.findings) == [("loans", "B", "shadowed")]
    assert [proof.subject for proof in report.proofs] == [rule.id for rule in kb["loans"].rules]


def test_counterexamples_hold_for_a_learned_network_and_nothing_is_stored(kb):
    kb.add_rules("loans", "A: IF months <= 12 THEN bad")
    kb.add_rules("rates", "A: IF months > 12 THEN 0")
    before = files_of(kb)
    report = kb.check(prove=True, time_limit=1)
    assert report.conforms and files_of(kb) == before
    refuted = [proof for proof in report.proofs if proof.verdict == "refuted"]
    assert {("loans", "A"), ("rates", "A")} <= {(proof.domain, proof.subject) for proof in refuted}
    assert "unknown" not in {proof.verdict for proof in report.proofs if proof.domain == "maze"}
    for proof in refuted:
        domain = kb[proof.domain]
        said = next(rule.conclusion for rule in domain.rules if rule.id == proof.subject)
        answer = domain.decide(proof.case, using="network").value
        tolerance = domain.knowledge.network.tolerance
        assert abs(answer - said) > tolerance if tolerance else answer != said


def test_what_learning_builds_can_be_bounded(kb):
    known = "age = 50 AND amount > 1000 AND amount < 1010 AND purpose = furniture"
    case = {"age": 50, "amount": 1005, "purpose": "furniture", "months": 12, "housing": "own"}
    for name in ("loans", "rates"):
        answer = kb[name].decide(case, using="network").value
        kb.add_rules(name, f"A: IF {known} AND months = 12 AND housing = own THEN {answer}")
        proof = kb.check(domain=name, prove=True, time_limit=2).proofs[0]
        assert (proof.subject, proof.verdict) == ("A", "proved")
        assert proof.reason.endswith("in all its cases")


def test_a_domain_without_a_network_has_no_proofs_and_says_so(empty, caplog):
    empty.record("loans", loans(50, 0), target="verdict")
    assert empty.check(prove=True).proofs == ()
    assert "no network to prove" in caplog.text


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"domain": "loan"}, UnknownNameError, "did you mean 'loans'"),
        ({"time_limit": 3}, InputError, "add --prove"),
        ({"prove": True, "time_limit": 0}, InputError, "above 0"),
        ({"prove": True, "time_limit": float("nan")}, InputError, "above 0"),
    ],
)
def test_bad_options_are_refused(learned, options, error, message):
    with pytest.raises(error, match=message):
        learned.check(**options)
