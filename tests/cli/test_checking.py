import csv
import io
import json
import shlex
from dataclasses import replace

import pytest
from click.testing import CliRunner

from nkdna_kg.cli.main import nkdna
from tests.handmade import bare, linear_network, store


def run(kb, *arguments):
    return CliRunner().invoke(nkdna, ["--kb", str(kb.path), *arguments])


@pytest.fixture
def shop(empty):
    store(empty, replace(bare(), network=linear_network()))
    return empty


def test_remarks_leave_the_status_0_and_a_fault_makes_it_1(shop):
    shop.add_rules("shop", "A: IF x < 2 THEN no\nB: IF colour = red THEN yes")
    result = run(shop, "check")
    assert result.exit_code == 0
    assert result.stdout.startswith("Remark: shop, B: contradictory: it says yes where A says no")
    shop.add_rules("shop", "C: IF x < 1 THEN no")
    result = run(shop, "check", "shop")
    assert result.exit_code == 1
    assert result.stdout.startswith("Fault: shop, C: shadowed: A takes all its cases first\n")
    assert result.stdout.endswith("and 3 rules: 1 fault, 1 remark.\n")


def test_json_csv_and_python_say_the_same(shop):
    shop.add_rules("shop", "A: IF x < 2 THEN no\nB: IF x < 1 THEN no\nC: IF x > 20 THEN no")
    report = shop.check(prove=True)
    findings, remarks = (
        [(f.subject, f.kind) for f in fs] for fs in (report.findings, report.remarks)
    )
    proofs = [(proof.subject, proof.verdict) for proof in report.proofs]
    assert (findings, remarks) == ([("B", "shadowed")], [("C", "dead")])
    assert proofs == [("A", "refuted"), ("B", "proved"), ("C", "proved")]
    printed = json.loads(run(shop, "check", "--prove", "--format", "json").stdout)
    assert printed["conforms"] is False
    assert [(f["subject"], f["kind"]) for f in printed["findings"]] == findings
    assert [(f["subject"], f["kind"]) for f in printed["remarks"]] == remarks
    assert printed["proofs"][0]["case"] == report.proofs[0].case
    rows = list(
        csv.DictReader(io.StringIO(run(shop, "check", "--prove", "--format", "csv").stdout))
    )
    assert [(row["subject"], row["kind"]) for row in rows] == findings + remarks + proofs
    assert [row["level"] for row in rows] == ["fault", "remark", "proof", "proof", "proof"]


def test_a_counterexample_can_be_pasted_and_is_no_fault(shop):
    shop.add_rules(
        "shop",
        "CONSTRAINT c: NEVER maybe WHEN y > 5\nCONSTRAINT d: NEVER yes WHEN x > 6\n"
        'A: IF x < 2 AND colour = "deep blue" THEN no\nB: IF x < 1 AND y < 3 THEN yes',
    )
    result = run(shop, "check", "--prove", "--domain", "shop")
    assert result.exit_code == 0
    assert "shop: 2 proved, 2 refuted, 0 unknown." in result.stdout
    pasted = [
        shlex.split(line) for line in result.stdout.splitlines() if line.startswith("  nkdna")
    ]
    constraint, rule = (CliRunner().invoke(nkdna, words[1:]).stdout for words in pasted)
    assert "maybe is ruled out: constraint c holds, though the network prefers it" in constraint
    assert rule.splitlines()[1].split()[:2] == ["yes", "network"]
