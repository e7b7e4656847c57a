"""Two knowledge bases that send each other files."""

import itertools
import json

import pytest

from nkdna_kg import ConflictError, InputError, KnowledgeBase
from nkdna_kg.store.repository import Repository
from tests.handmade import GRID, answers, bare, shop, stock, store
from tests.support import files_of, nkdna

NOTES = """\
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
<https://w3id.org/nkdna/domain/shop/rule/R1> rdfs:comment "Agreed in May" ; rdfs:label "klein"@de .
<urn:example:ann> <urn:example:knows> [ <urn:example:age> 41 ] .
"""


@pytest.fixture
def a(tmp_path):
    return stock(KnowledgeBase(tmp_path / "a"))


@pytest.fixture
def b(empty):
    return empty


@pytest.fixture(params=[".nkdna", ".trig"])
def sent(request, tmp_path):
    numbers = itertools.count()

    def export(kb, name="shop", **options):
        kb.export(name, path := tmp_path / f"sent{next(numbers)}{request.param}", **options)
        return path

    return export


def experts(kb, name="shop"):
    return [rule.id for rule in kb[name].knowledge.expert_rules]


def add(kb, rule, name="shop"):
    kb.add_rules(name, f"{rule}: IF x = {ord(rule) % 10} THEN maybe")


def graphs(kb):
    snapshot = Repository(kb.path).current()
    return {iri: sorted(map(str, snapshot.user_graph(iri))) for iri in snapshot.names("graph")}


def test_work_goes_back_and_forth(a, b, sent):
    b.import_file(sent(a))
    for sender, receiver, rules in ((b, a, "PQ"), (a, b, "RS"), (a, b, "T"), (b, a, "U")):
        for rule in rules:
            add(sender, rule)
        assert receiver.import_file(sent(sender)).rules_changed == len(rules)
        assert receiver["shop"].version == sender["shop"].version
    assert experts(a) == list("PQRSTU")
    assert (a["shop"].experience_count, b["shop"].experience_count) == (300, 0)


def test_history_passes_through_a_third(a, b, sent, tmp_path):
    late = KnowledgeBase(tmp_path / "late")
    late.import_file(sent(a))
    for rule in "PQR":
        add(a, rule)
    b.import_file(sent(a))
    late.import_file(sent(b))
    assert experts(late) == list("PQR")


def test_diverged_work_is_merged(a, b, sent):
    b.import_file(sent(a))
    for mine, theirs in ("PQ", "RS"):
        add(a, mine)
        add(b, theirs)
        path = sent(b)
        assert a.import_file(path, dry_run=True).rules_changed == 1
        a.import_file(path)
    assert (sorted(experts(a)), a["shop"].experience_count) == (list("PQRS"), 300)
    b.import_file(sent(a))
    assert b["shop"].version == a["shop"].version


def test_a_conflict_with_a_file_is_shown_and_settled(a, b, sent):
    add(a, "P")
    b.import_file(sent(a))
    a.add_rules("shop", "P: IF x = 3 THEN no")
    b.add_rules("shop", "P: IF x = 4 THEN no")
    before = files_of(a)
    with pytest.raises(ConflictError, match=r"(?s)x = 3.*x = 4.*--prefer"):
        a.import_file(theirs := sent(b))
    assert files_of(a) == before
    a.import_file(theirs, prefer={"P": "theirs"})
    assert "P: IF x = 4" in str(a["shop"].rules)


def test_unrelated_work_is_never_overwritten_silently(a, b, sent):
    store(b, bare())
    add(a, "P")
    add(b, "Q")
    before, theirs = files_of(a), sent(b)
    for dry_run in (True, False):
        with pytest.raises(ConflictError, match=r"domain shop is already here.*--as.*--replace"):
            a.import_file(theirs, dry_run=dry_run)
    assert files_of(a) == before
    a.import_file(theirs, name="theirs")
    assert (experts(a), experts(a, "theirs")) == (["P"], ["Q"])
    a.import_file(theirs, replace=True)
    assert experts(a) == ["Q"]
    a.revert("shop")
    with pytest.raises(ConflictError, match="changes that the file has not seen"):
        b.import_file(sent(a))
    assert (experts(a), experts(b)) == (["P"], ["Q"])


def test_a_revert_counts_as_work(a, b, sent):
    add(a, "P")
    b.import_file(sent(a))
    add(b, "Q")
    a.revert("shop")
    a.import_file(sent(b))
    assert experts(a) == ["Q"]


def test_experience_fills_in_later(a, b, sent):
    b.import_file(sent(a))
    assert b.import_file(sent(a, with_experience=True)).commit == 2
    assert (b["shop"].version, b["shop"].experience_count) == (a["shop"].version, 300)
    assert b.import_file(sent(a)).commit is None
    assert b["shop"].experience_count == 300


def test_an_older_file_brings_its_rows_and_takes_nothing_back(a, b, sent, caplog):
    b.import_file(old := sent(a))
    add(b, "P")
    assert b.import_file(old).commit is None
    assert "newer here than in the file" in caplog.text
    b.import_file(sent(a, with_experience=True))
    assert (experts(b), b["shop"].experience_count) == (["P"], 300)
    b.import_file(old, replace=True)
    assert (experts(b), b["shop"].experience_count) == ([], 300)


def test_a_domain_under_another_name_follows_its_original(a, b, sent):
    b.import_file(first := sent(a, with_experience=True), name="mine")
    assert (list(b), answers(b["mine"])) == (["mine"], answers(a["shop"]))
    assert b.import_file(first, name="mine").commit is None
    for rule in "PQ":
        add(a, rule)
        b.import_file(sent(a), name="mine")
    add(b, "R", "mine")
    a.import_file(sent(b, "mine"), name="shop")
    assert (experts(a), b["mine"].experience_count) == (list("PQR"), 300)
    add(a, "S")
    add(b, "T", "mine")
    b.import_file(sent(a), name="mine")
    assert sorted(experts(b, "mine")) == list("PQRST")


def test_as_needs_one_domain_and_a_good_name(a, b, sent):
    with pytest.raises(InputError, match="cannot name a domain"):
        b.import_file(sent(a), name="../up")
    store(a, shop("second"))
    with pytest.raises(InputError, match="--as needs a file with one domain"):
        b.import_file(sent(a, None), name="x")
    assert not b.path.exists()


def test_new_rows_and_categories_follow(b, sent, tmp_path):
    a = KnowledgeBase(tmp_path / "recorded")
    a.record(
        "shop", [case | {"buy": "no" if case["x"] % 3 else "yes"} for case in GRID], target="buy"
    )
    b.import_file(sent(a, with_experience=True))
    a.record("shop", [{"x": 50, "y": 1, "colour": "amber", "buy": "later"}])
    assert b.import_file(sent(a, with_experience=True)).cases_compared == 300
    assert b["shop"].recall({"x": 50, "y": 1, "colour": "amber"})[0].outcome == "later"


def test_a_file_with_the_rows_mends_damaged_ones(a, sent):
    path = sent(a, with_experience=True)
    name = Repository(a.path).current().holdings("shop")["b"]
    (a.path / "rows" / name[:2] / name[2:]).unlink()
    a.import_file(path)
    assert KnowledgeBase(a.path)["shop"].recall({"x": 1})


def test_extra_triples_are_kept_and_travel_with_everything(a, b, sent, tmp_path):
    a.export("shop", path := tmp_path / "noted.ttl")
    path.write_text(path.read_text() + NOTES)
    version = a["shop"].version
    assert a.import_file(path).graphs == ("https://w3id.org/nkdna/graph/noted",)
    assert (a["shop"].version, a.import_file(path).commit) == (version, None)
    b.import_file(everything := sent(a, None))
    assert graphs(b) == graphs(a)
    assert [len(triples) for triples in graphs(b).values()] == [4]
    assert a.import_file(everything).commit is None
    b.import_file(sent(a, None), name="copy", replace=True)
    assert 'domain/copy/rule/R1> <http://www.w3.org/2000/01/rdf-schema#comment> "Agreed' in str(
        graphs(b)
    )


def test_a_graph_may_grow_but_shrinks_only_on_request(b, tmp_path):
    (path := tmp_path / "notes.ttl").write_text(NOTES)
    b.import_file(path)
    path.write_text(NOTES + "<urn:example:bob> a <urn:example:Person> .")
    assert len(b.import_file(path).differences) == 1
    path.write_text(NOTES)
    with pytest.raises(ConflictError, match=r"graph https://w3id\.org/nkdna/graph/notes is"):
        b.import_file(path)
    b.import_file(path, replace=True)
    assert [len(triples) for triples in graphs(b).values()] == [4]


def test_the_command_line(a, b, tmp_path):
    done = nkdna(a, "export", "shop", "shop.nkdna", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (0, "")
    assert "Left out the 300 recorded rows of shop" in done.stderr
    assert nkdna(b, "import", tmp_path / "shop.nkdna", "--as", "mine").returncode == 0
    assert answers(b["mine"]) == answers(a["shop"])
    (tmp_path / "x.rules").write_text(
        nkdna(a, "rules", "shop").stdout.replace("x < 2 THEN no", "x < 2 THEN yes")
    )
    planned = json.loads(
        nkdna(a, "import", tmp_path / "x.rules", "--dry-run", "--format", "json").stdout
    )
    assert (planned["rules_changed"], planned["decisions_changed"], len(a.log())) == (1, 60, 1)
    done = nkdna(a, "import", tmp_path / "x.rules")
    assert done.stdout.endswith("1 rule and 60 of 300 decisions on recorded cases changed.\n")
    assert nkdna(b, "export", "--ontology", tmp_path / "terms.jsonld").returncode == 0
    assert "nkdna#Domain" in (tmp_path / "terms.jsonld").read_text("utf-8")
    done = nkdna(b, "import", tmp_path / "absent.nkdna")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
