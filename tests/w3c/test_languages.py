"""The W3C query and update tests, through HTTP and on pyoxigraph alone."""

import csv
import re
from urllib.parse import urlencode

import pyoxigraph as ox
import pytest

from tests.w3c import suites
from tests.w3c.exceptions import FAILING
from tests.w3c.suites import FOLDER, entries

MANIFESTS = [f"manifest-sparql11-{name}.ttl" for name in ("query", "update", "results")]
TESTS = {test.id: test for name in MANIFESTS for test in entries(name)}
pytestmark = pytest.mark.skipif(not FOLDER.is_dir(), reason="the W3C suites are absent")


class Alone:
    def __init__(self):
        self._store = ox.Store()

    def load(self, name, quads):
        if name:
            self._store.add_graph(name := ox.NamedNode(name))
        self._store.extend(ox.Quad(*quad.triple, name) for quad in quads)

    def query(self, text):
        return self._store.query(text)

    def csv(self, text):
        return self.query(text).serialize(format=ox.QueryResultsFormat.CSV).decode()

    def update(self, text):
        # No test may reach the hosts that it names.
        self._store.update(re.sub(r"(?i)(LOAD\s+(SILENT\s+)?<)", r"\1none:", text))

    def quads(self):
        return list(self._store)

    def parses(self, text, is_update):
        try:
            (self.update if is_update else self.query)(text)
        except (SyntaxError, RuntimeError, OSError) as error:
            return not isinstance(error, SyntaxError)
        return True


class OverHttp:
    def __init__(self, server):
        self._server = server

    def load(self, name, quads):
        target = "/data?" + (urlencode({"graph": name}) if name else "default")
        body = ox.serialize(quads, format=ox.RdfFormat.N_TRIPLES)
        self._done("POST", target, body, "application/n-triples")

    def query(self, text):
        accept = "application/sparql-results+xml, application/n-triples"
        reply = self._done("POST", "/sparql", text, "application/sparql-query", accept)
        if reply.headers.get_content_type() == "application/n-triples":
            return ox.parse(reply.text, ox.RdfFormat.N_TRIPLES)
        return ox.parse_query_results(reply.text, ox.QueryResultsFormat.XML)

    def csv(self, text):
        return self._done("POST", "/sparql", text, "application/sparql-query", "text/csv").text

    def update(self, text):
        self._done("POST", "/sparql", text, "application/sparql-update")

    def quads(self):
        text = self._done("GET", "/data", None, "", "application/n-quads").text
        return list(ox.parse(text, ox.RdfFormat.N_QUADS))

    def parses(self, text, is_update):
        """An unlisted host, an absent graph or an unknown function is no fault of syntax."""
        kind = "application/sparql-" + ("update" if is_update else "query")
        reply = self._send("POST", "/sparql", text, kind)
        assert reply.status in (200, 204, 400, 403, 409), reply
        return reply.status != 400 or "cannot run" in reply.text

    def _done(self, *request):
        reply = self._send(*request)
        assert reply.status < 300, reply.text
        return reply

    def _send(self, method, target, body, media_type, accept="*/*"):
        headers = {"Content-Type": media_type, "Accept": accept} | self._server.bearer
        return self._server.request(method, target, body, headers)


# Both sides have the same exceptions, and each fails as soon as its test passes.
CASES = [
    pytest.param(name, marks=pytest.mark.xfail(name in FAILING, reason=FAILING.get(name, "")))
    for name in TESTS
]


@pytest.mark.parametrize("name", CASES)
def test_through_http(endpoint, name):
    check(OverHttp(endpoint), TESTS[name])


@pytest.mark.parametrize("name", CASES)
def test_pyoxigraph_alone(name):
    check(Alone(), TESTS[name])


def test_none_is_missing():
    kinds = [test.type.local for test in TESTS.values()]
    assert kinds.count("UpdateEvaluationTest") == 94
    assert kinds.count("QueryEvaluationTest") + kinds.count("CSVResultFormatTest") == 235
    assert sum("Syntax" in kind for kind in kinds) == 166
    assert set(FAILING) <= set(TESTS)


def check(engine, test):
    kind, action = test.type.local, test.action
    if "Syntax" in kind:
        assert engine.parses(text_of(action), action.path.suffix == ".ru") == ("Positive" in kind)
        return
    for name, quads in graphs_of(action):
        engine.load(name, quads)
    if kind == "UpdateEvaluationTest":
        engine.update(text_of(action.request))
        expected = Alone()
        for name, quads in graphs_of(test.result):
            expected.load(name, quads)
        assert suites.dataset(engine.quads()) == suites.dataset(expected.quads())
    elif kind == "CSVResultFormatTest":
        found, wanted = engine.csv(text_of(action.query)), test.result.path.read_text("utf-8")
        assert csv_lines(found) == csv_lines(wanted)
    else:
        text = text_of(action.query)
        ordered = bool(re.search(r"(?i)ORDER BY[^}]*$", text))
        found = suites.comparable(engine.query(text), ordered)
        assert found == suites.expected_result(test.result, ordered)


def text_of(file):
    return f"BASE <{file}> " + file.path.read_text("utf-8")


def graphs_of(state):
    named = [(each.label or each, each.graph or each) for each in state.all("graphData")]
    files = [*((None, file) for file in state.all("data")), *named]
    return [
        (
            name and str(name),
            list(ox.parse(path=file.path, base_iri=str(file), rename_blank_nodes=True)),
        )
        for name, file in files
    ]


def csv_lines(text):
    """SELECT * leaves the order of the columns open."""
    return list(csv.DictReader(re.sub(r"_:\w+", "_:", text).splitlines()))
