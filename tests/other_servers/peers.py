"""Short ways to ask a real server, and a proxy in front of one that can misbehave."""

import threading
from dataclasses import dataclass
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from benchmarks.servers import HOST
from nkdna_kg.exchange.endpoints.client import Endpoint
from nkdna_kg.exchange.endpoints.fetching import Fetcher
from nkdna_kg.exchange.endpoints.ledger import LEDGER
from nkdna_kg.sparql.entities import terms_of
from nkdna_kg.sparql.subqueries import subquery
from nkdna_kg.sparql.values import python_value

USER, PASSWORD, ROW_CAP = "writer", "not-to-be-seen", 250
EX = "https://example.org/"
PREFIXES = f"PREFIX : <{EX}> PREFIX xsd: <http://www.w3.org/2001/XMLSchema#> "


class Peer:
    def __init__(self, url):
        self.url, self.endpoint = url, Endpoint(url)
        self.update = self.endpoint.update

    def insert(self, turtle, graph=":data"):
        self.update(f"{PREFIXES} INSERT DATA {{ GRAPH {graph} {{ {turtle} }} }}")

    def select(self, query, *names):
        """Every row, as Python values."""
        rows = Fetcher(self.endpoint).rows(subquery(query), names, names)
        terms = terms_of(cell for row in rows for cell in row)
        return [tuple(python_value(terms.get(cell)) for cell in row) for row in rows]

    def graphs(self):
        """Without those that Virtuoso keeps for itself."""
        rows = self.select("SELECT ?g { GRAPH ?g { ?s ?p ?o } }", "g")
        return {graph for (graph,) in rows if graph.startswith("https:")}

    def triples(self, graph):
        return set(self.select(f"SELECT * {{ GRAPH <{graph}> {{ ?s ?p ?o }} }}", *"spo"))

    def contents(self):
        """Without the hash of the version, which a revert does not bring back."""
        found = {graph: self.triples(graph) for graph in self.graphs()}
        versions = {o for _, p, o in found.get(LEDGER.value, ()) if p.endswith("/hasVersion")}
        return {graph: {t for t in found[graph] if t[2] not in versions} for graph in found}


@dataclass
class Call:
    path: str
    text: str
    headers: dict
    is_update: bool


@dataclass
class Reply:
    body: bytes = b""
    status: int = 200
    headers: tuple = ()
    withheld: int = 0


class Proxy(ThreadingHTTPServer):
    """`handle(call, forward)` gives the Reply, or None to hang up."""

    def __init__(self, target):
        super().__init__((HOST, 0), _Handler)
        self.target, self.calls = urlsplit(target), []
        self.url = f"http://{HOST}:{self.server_port}{self.target.path}"
        self.handle = lambda call, forward: forward()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    @property
    def updates(self):
        return [call.text for call in self.calls if call.is_update]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        is_update = self.headers["Content-Type"] == "application/sparql-update"
        text = body.decode() if is_update else parse_qs(body.decode())["query"][0]
        self.server.calls.append(call := Call(self.path, text, dict(self.headers), is_update))
        if reply := self.server.handle(call, lambda: self._forward(body)):
            self.send_response(reply.status)
            for header in (*reply.headers, ("Content-Length", len(reply.body) + reply.withheld)):
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(reply.body)

    def _forward(self, body):
        connection = HTTPConnection(self.server.target.netloc)
        headers = {name: self.headers[name] for name in ("Content-Type", "Accept")}
        connection.request("POST", self.path, body, headers)
        with connection.getresponse() as response:
            reply = Reply(response.read(), response.status)
        connection.close()
        return reply

    def log_message(self, *_):
        pass
