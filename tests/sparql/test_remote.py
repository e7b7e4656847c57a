"""SERVICE and LOAD, against servers that these tests start on this machine."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from nkdna_kg import KnowledgeBase
from nkdna_kg.model.errors import InputError, QueryError
from nkdna_kg.sparql.errors import RefusedError, RemoteError
from tests.server.running import serving

JSON = {"Content-Type": "application/sparql-results+json"}
ROWS = [{"x": {"type": "literal", "value": value}} for value in "ab"]
RESULT = json.dumps({"head": {"vars": ["x"]}, "results": {"bindings": ROWS}})
TRIPLES = "<urn:a> <urn:b> 1 .\n<urn:a> <urn:b> 2 .\n"


@contextmanager
def mock(replies):
    """Gives its host, and the paths that it is asked for."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.rfile.read(int(self.headers.get("content-length", 0)))
            status, headers, body = replies[self.path]
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body.encode())

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"127.0.0.1:{server.server_port}", asked
        finally:
            server.shutdown()


@pytest.fixture
def remote(empty):
    """A knowledge base that may reach one mock, and must never reach the other."""
    with mock({}) as (unlisted, asked):
        replies = {
            "/sparql": (200, JSON, RESULT),
            "/cut": (200, JSON, RESULT[: RESULT.index("}}") + 2]),
            "/moved": (307, {"Location": "/sparql"}, ""),
            "/away": (307, {"Location": f"http://{unlisted}/sparql"}, ""),
            "/circle": (302, {"Location": "/circle"}, ""),
            "/data.ttl": (200, {"Content-Type": "text/plain"}, TRIPLES),
            "/cut.ttl": (200, {"Content-Length": "999"}, TRIPLES),
        }
        with mock(replies) as (listed, _):
            yield KnowledgeBase(empty.path, allow_hosts=[listed]), listed, unlisted
        assert asked == []


@pytest.mark.parametrize("path", ["sparql", "moved"])
def test_service(remote, path):
    kb, listed, _ = remote
    query = (
        f"PREFIX r: <http://{listed}/> SELECT ?x {{ SERVICE r:{path} {{ ?x ?p 1 }} }} ORDER BY ?x"
    )
    assert list(kb.query(query)) == [("a",), ("b",)]


@pytest.mark.parametrize(
    ("pattern", "error"),
    [
        ("SERVICE <http://UNLISTED/sparql> {}", RefusedError),
        ("SERVICE SILENT <http://UNLISTED/sparql> {}", RefusedError),
        ("SERVICE <http://LISTED@UNLISTED/sparql> {}", RefusedError),
        ("SERVICE <http://LISTED/away> {}", RefusedError),
        ("SERVICE <http://LISTED/circle> {}", RemoteError),
        ("SERVICE <http://LISTED/cut> { ?x ?p 1 }", RemoteError),
        ("FILTER NOT EXISTS { SERVICE <http://LISTED/cut> { ?x ?p 1 } }", RemoteError),
        ("VALUES ?u { <http://UNLISTED/> } SERVICE ?u {}", QueryError),
        ("SERVICE <http://LISTED/sparql> { SERVICE <http://UNLISTED/> {} }", QueryError),
        ("SERVICE <http://LISTED/sparql> {} SERVICESILENT<http://UNLISTED/>{}", QueryError),
    ],
)
def test_service_is_refused_or_fails_whole(remote, pattern, error):
    kb, listed, unlisted = remote
    pattern = pattern.replace("UNLISTED", unlisted).replace("LISTED", listed)
    with pytest.raises(error):
        kb.query(f"SELECT * {{ {pattern} }}")
    with pytest.raises(error):
        kb.update(f"INSERT {{ <urn:a> <urn:b> ?x }} WHERE {{ {pattern} }}")


def test_a_silent_service_that_is_cut_off_gives_no_part(remote):
    kb, listed, _ = remote
    query = f"SELECT ?x {{ SERVICE SILENT <http://{listed}/cut> {{ ?x ?p 1 }} }}"
    assert list(kb.query(query)) == [(None,)]


def test_load(remote, tmp_path):
    kb, listed, unlisted = remote
    (file := tmp_path / "mine.ttl").write_text(TRIPLES)
    for url in (f"http://{unlisted}/", f"http://{listed}/away", file.as_uri()):
        with pytest.raises(RefusedError):
            kb.update(f"LOAD <{url}>")
        assert kb.update(f"LOAD SILENT <{url}>") is None
    with pytest.raises(RemoteError, match="cut off"):
        kb.update(f"LOAD <http://{listed}/cut.ttl>")
    kb.update(f"LOAD <http://{listed}/data.ttl> INTO GRAPH <urn:g>")
    assert len(kb.query("SELECT * { GRAPH <urn:g> { ?s ?p ?o } }")) == 2


def test_through_the_endpoint(remote):
    kb, listed, unlisted = remote
    query = "SELECT ?x {{ SERVICE <http://{}> {{ ?x ?p 1 }} }} ORDER BY ?x".format
    with serving(kb, "--allow-host", listed, "--workers", "1") as server:
        assert server.column(query(f"{listed}/sparql")) == ["a", "b"]
        assert server.get(query(f"{listed}/cut")).status == 502
        assert server.get(query(unlisted)).status == 403


@pytest.mark.parametrize("host", ["*", "http://example.org", "example.org:port", ""])
def test_a_host_is_a_name_and_a_port(empty, host):
    with pytest.raises(InputError, match="HOST:PORT"):
        KnowledgeBase(empty.path, allow_hosts=[host])
