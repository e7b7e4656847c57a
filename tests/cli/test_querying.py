"""`nkdna query`, in each format."""

import csv
import io
import json
import signal
import subprocess
import sys

import pytest
import rdflib
from click.testing import CliRunner

from nkdna_kg.cli.querying import query
from nkdna_kg.sparql.saved import saved_queries
from tests.support import nkdna

CASE = {"age": 41, "months": 48}
DECIDE = """SELECT (nk:decide("loans", ?c) AS ?verdict) (nk:decide("rates", ?c) AS ?rate)
    { VALUES ?age { 18 } BIND(nk:case("age", ?age, "months", 48) AS ?c) }"""


@pytest.fixture
def run(learned):
    def printed(*arguments):
        result = CliRunner().invoke(query, [*arguments, "--kb", str(learned.path)])
        assert result.exit_code == 0, result.exception
        return result.stdout

    handler = signal.getsignal(signal.SIGINT)
    yield printed
    signal.signal(signal.SIGINT, handler)


@pytest.mark.parametrize("form", ["json", "xml", "tsv", "csv"])
def test_every_format_gives_pythons_answer(learned, run, form):
    printed = run(DECIDE, "age=41", "--format", form).encode()
    [(verdict, rate)] = rdflib.query.Result.parse(io.BytesIO(printed), format=form)
    assert str(verdict) == learned["loans"].decide(CASE).value
    assert float(rate) == learned["rates"].decide(CASE).value


@pytest.mark.parametrize(
    ("form", "syntax"), [("text", "turtle"), ("json", "json-ld"), ("xml", "xml"), ("tsv", "nt")]
)
def test_graphs(run, form, syntax):
    printed = run("CONSTRUCT WHERE { ?d a nk:Domain }", "--format", form)
    assert len(rdflib.Graph().parse(data=printed, format=syntax)) == 3


def test_truth_and_text(run):
    assert run("ASK {}") == "true\n"
    assert json.loads(run("ASK {}", "--format", "json"))["boolean"] is True
    assert run("SELECT (true AS ?a) ('=1+1' AS ?b) {}", "--format", "csv") == "a,b\ntrue,'=1+1\n"


def test_saved_queries_files_and_versions(run, tmp_path):
    assert [row["name"] for row in json.loads(run("--format", "json"))] == list(saved_queries())
    route = csv.DictReader(io.StringIO(run("route", "domain=maze", "start=4", "--format", "csv")))
    assert [row["state"] for row in route] == ["4", "7", "8"]
    (tmp_path / "q.rq").write_text("SELECT ?n { [] a nk:Domain ; rdfs:label ?n } ORDER BY ?n")
    assert run(str(tmp_path / "q.rq")).split() == ["n", "loans", "maze", "rates"]
    assert run(str(tmp_path / "q.rq"), "--at", "1").split() == ["n", "loans"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["SELECT * { ?a ?b }"], "line 1, column 18"),
        ([DECIDE.replace('"age"', 'STR("agee")'), "--format", "json"], "unknown variable 'agee'"),
        (["rules", "domian=maze"], "did you mean 'domain'"),
    ],
)
def test_bad_input(learned, arguments, message):
    result = nkdna(learned, "query", *arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
    assert len(result.stderr.splitlines()) == 1


def test_a_query_imports_nothing_heavy(learned):
    command = [sys.executable, "-X", "importtime", "-m", "nkdna_kg", "--kb", learned.path]
    result = subprocess.run([*command, "query", DECIDE], capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "pyoxigraph" in imported
    assert not imported & {"torch", "numba", "polars", "pandas", "rdflib", "uvicorn", "onnx"}
