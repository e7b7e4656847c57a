"""A real `nkdna serve` process, with real clients."""

import http.client
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from urllib.parse import urlencode

import pytest
import rdflib
import SPARQLWrapper as wrapper
from rdflib.plugins.stores.sparqlstore import SPARQLStore
from SPARQLWrapper.SPARQLExceptions import QueryBadFormed

from nkdna_kg import KnowledgeBase
from tests.support import nkdna

pytestmark = pytest.mark.skipif(os.name != "posix", reason="it signals process groups")

DOMAIN = "https://w3id.org/nkdna/domain/"
DECIDE = 'SELECT (nk:decide("maze", nk:case("block", 7)) AS ?move) {}'
NUMBERS = " ".join(map(str, range(1000)))
ENDLESS = "SELECT (SUM(?a * ?b * ?c * ?d) AS ?n) { %s }" % " ".join(  # noqa: UP031
    f"VALUES ?{name} {{ {NUMBERS} }}" for name in "abcd"
)
FORM = {"Content-Type": "application/x-www-form-urlencoded"}


class Server:
    def __init__(self, kb, process):
        self.kb, self.process = kb, process
        announced = next(line for line in process.stderr if line.startswith("Serving"))
        self.port = int(re.search(r"127\.0\.0\.1:(\d+)/sparql", announced)[1])
        self.url = f"http://127.0.0.1:{self.port}/sparql"

    def request(self, method, target, body=None, headers=None):
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request(method, target, body, headers or {})
            response = connection.getresponse()
            return response.status, response.read().decode(), response.headers

    def get(self, query, headers=None, **fields):
        return self.request("GET", "/sparql?" + urlencode({"query": query} | fields), None, headers)

    def column(self, query, **fields):
        status, body, _ = self.get(query, {"Accept": "text/csv"}, **fields)
        assert status == 200, body
        return body.split()[1:]


@contextmanager
def serving(kb, *options):
    command = [sys.executable, "-m", "nkdna_kg", "--kb", kb.path, "serve", "--port", "0", *options]
    process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True)
    with process:
        try:
            yield Server(kb, process)
        finally:
            process.kill()


@pytest.fixture(scope="module")
def server(learned, tmp_path_factory):
    kb = KnowledgeBase(shutil.copytree(learned.path, tmp_path_factory.mktemp("served") / "kb"))
    with pytest.MonkeyPatch.context() as patch, serving(kb) as running:
        patch.setenv("no_proxy", "127.0.0.1")
        yield running


def ask(server, query, form, method=wrapper.GET, directly=False):
    client = wrapper.SPARQLWrapper(server.url, returnFormat=form)
    client.setMethod(method)
    client.setRequestMethod(wrapper.POSTDIRECTLY if directly else wrapper.URLENCODED)
    client.setQuery(query)
    return client.queryAndConvert()


@pytest.mark.parametrize(("method", "directly"), [("GET", False), ("POST", False), ("POST", True)])
def test_sparqlwrapper(server, method, directly):
    query = """SELECT (nk:decide("rates", ?c) AS ?rate) (nk:decide("loans", ?c) AS ?verdict)
        ("é+" AS ?e) { ?c nk:rowNumber ?n ; nk:inDomain ?d } ORDER BY ?d ?n"""
    found = ask(server, query, wrapper.JSON, method, directly)["results"]["bindings"]
    expected = server.kb.query(query)
    assert [float(b["rate"]["value"]) if "rate" in b else None for b in found] == [
        row.rate for row in expected
    ]
    assert [b.get("verdict", {}).get("value") for b in found] == [row.verdict for row in expected]
    assert found[0]["e"]["value"] == "é+"


def test_sparqlwrapper_formats(server):
    [literal] = ask(server, DECIDE, wrapper.XML).getElementsByTagName("literal")
    assert literal.firstChild.data == "up"
    assert ask(server, DECIDE, wrapper.CSV) == b"move\r\nup\r\n"
    assert ask(server, DECIDE, wrapper.TSV) == b'?move\n"up"\n'
    assert ask(server, "ASK {}", wrapper.JSON)["boolean"] is True
    construct = "CONSTRUCT WHERE { ?d a nk:Domain }"
    for form in (wrapper.XML, wrapper.RDFXML, wrapper.JSONLD):
        assert len(ask(server, construct, form)) == 3
    assert len(rdflib.Graph().parse(data=ask(server, construct, wrapper.TURTLE))) == 3
    with pytest.raises(QueryBadFormed, match="did you mean"):
        ask(server, DECIDE.replace("maze", "mase"), wrapper.JSON)


def test_rdflib_store(server):
    whole = rdflib.Graph(SPARQLStore(server.url), identifier=rdflib.graph.DATASET_DEFAULT_GRAPH_ID)
    assert [str(row.move) for row in whole.query(DECIDE)] == ["up"]
    kind = rdflib.URIRef("https://w3id.org/nkdna#Domain")
    assert len(list(whole.subjects(rdflib.RDF.type, kind))) == 3
    maze = rdflib.Graph(SPARQLStore(server.url), identifier=rdflib.URIRef(f"{DOMAIN}maze"))
    assert list(maze.subjects(rdflib.RDF.type, kind)) == [maze.identifier]


def test_graphs_by_protocol(server):
    named = {"named-graph-uri": f"{DOMAIN}maze"}
    assert server.column("SELECT ?g { GRAPH ?g { ?c nk:rowNumber 1 } }", **named) == [
        *named.values()
    ]
    assert server.get("ASK {}", **{"default-graph-uri": "no iri"})[0] == 400


@pytest.mark.parametrize(
    ("method", "target", "body", "headers", "status", "message"),
    [
        ("GET", "/sparql", None, {}, 400, "one `query` parameter"),
        ("GET", "/sparql?query=ASK{}&query=ASK{}", None, {}, 400, "not 2"),
        ("GET", "/sparql?query=ASK{", None, {}, 400, "line 1, column 4"),
        ("GET", "/sparql?query=ASK{FILTER('%FF')}", None, {}, 400, "not UTF-8"),
        ("GET", "/sparql?query=route", None, {}, 400, "unexpected 'route'"),
        ("GET", "/sparql?query=CLEAR+ALL", None, {}, 400, "CLEAR is refused"),
        ("GET", "/sparql?query=ASK{}", None, {"Accept": "image/png"}, 406, "text/csv"),
        ("GET", "/sparql?query=ASK{}", None, {"Host": "example.org"}, 403, "localhost"),
        ("GET", "/sparql?query=ASK{}", None, {"Origin": "http://example.org"}, 403, "web pages"),
        ("GET", "/sparql?query=ASK{}", None, {"Origin": "null"}, 403, "web pages"),
        ("GET", "/sparql?query=ASK{}", None, {"Sec-Fetch-Site": "cross-site"}, 403, "web pages"),
        ("GET", "/sparql?query=ASK{}", None, {"Host": "localhost:1"}, 200, "true"),
        ("POST", "/sparql", "update=CLEAR+ALL", FORM, 403, "read-only"),
        (
            "POST",
            "/sparql",
            "CLEAR ALL",
            {"Content-Type": "application/sparql-update"},
            403,
            "only",
        ),
        ("POST", "/sparql", "ASK {}", {"Content-Type": "text/plain"}, 415, "send a form"),
        ("POST", "/sparql", b"query=\xff", FORM, 400, "not UTF-8"),
        ("PUT", "/sparql", "", {}, 405, ""),
        ("GET", "/data", None, {}, 404, ""),
    ],
)
def test_statuses(server, method, target, body, headers, status, message):
    found, text, _ = server.request(method, target, body, headers)
    assert (found, message in text) == (status, True), text


def test_service_reaches_nothing(server):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        query = f"ASK{{SERVICESILENT<http://127.0.0.1:{listener.getsockname()[1]}/>{{}}}}"
        assert server.get(query)[0] == 400
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_negotiation(server):
    accept = {"Accept": "text/csv;q=0.5, application/sparql-results+xml;q=0.9, text/html"}
    assert server.get(DECIDE, accept)[2]["Content-Type"] == "application/sparql-results+xml"
    assert json.loads(server.get(DECIDE)[1])["head"]["vars"] == ["move"]


def test_a_long_url(server):
    values = " ".join(f'"case {n}"' for n in range(20_000))
    assert server.column(f"SELECT (COUNT(*) AS ?n) {{ VALUES ?x {{ {values} }} }}") == ["20000"]


def test_many_clients(server):
    with ThreadPoolExecutor(8) as pool:
        found = pool.map(lambda n: server.column(f"SELECT ({n} AS ?n) {{}}"), range(40))
    assert list(found) == [[str(n)] for n in range(40)]


def test_commits_show_without_a_restart(server):
    query = DECIDE.replace("7", "2")
    assert server.column(query) == ["up"]
    server.kb.add_rules("maze", "IF block = 2 THEN left")
    assert server.column(query) == ["left"]


def test_a_port_in_use(server):
    result = nkdna(server.kb, "serve", "--port", server.port)
    assert result.returncode == 2
    assert re.fullmatch(r"Error: cannot listen on port \d+: .* in use; try --port\n", result.stderr)


def test_the_time_limit(empty):
    with serving(empty, "--timeout", "1") as server:
        assert server.get(ENDLESS)[:2] == (503, "the query was stopped at the limit of 1 s\n")
        assert server.column("SELECT (1 AS ?n) {}") == ["1"]


@pytest.mark.parametrize("ending", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_ending_leaves_nothing_behind(learned, ending):
    with serving(learned) as server, ThreadPoolExecutor(3) as pool:
        assert server.column(DECIDE) == ["up"]
        with socket.create_connection(("127.0.0.1", server.port)) as stalled:
            stalled.sendall(
                b"POST /sparql HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n"
            )
            replies = [pool.submit(server.get, ENDLESS) for _ in range(3)]
            time.sleep(0.7)
            os.killpg(server.process.pid, getattr(signal, ending))
            # The workers share this pipe, so it ends only when they have.
            assert server.process.communicate(timeout=20)[1] == ""
    if ending != "SIGKILL":
        assert server.process.returncode == 0
        assert [reply.result()[0] for reply in replies] == [503] * 3
