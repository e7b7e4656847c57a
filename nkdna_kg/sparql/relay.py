"""pyoxigraph follows any redirect, so its SERVICE requests go to a relay that checks each one."""

import secrets
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from pyoxigraph import QueryResultsFormat, QuerySolutions, parse_query_results

from nkdna_kg.model.errors import NkdnaError
from nkdna_kg.sparql.errors import RemoteError
from nkdna_kg.sparql.remote import Hosts
from nkdna_kg.sparql.services import Service

_JSON = "application/sparql-results+json"
_HEADERS = {
    "Content-Type": "application/sparql-query",
    "Accept": f"{_JSON}, application/sparql-results+xml;q=0.9",
}


@contextmanager
def relayed(query: str, services: Sequence[Service], hosts: Hosts) -> Iterator[str]:
    """The query to run meanwhile. Raises at the end if a service that is not SILENT failed."""
    by_path = {f"/{secrets.token_hex(16)}": service for service in services}
    failures: list[NkdnaError] = []

    @cache
    def solutions(iri: str, asked: bytes) -> bytes:
        return _whole(iri, *hosts.fetch(iri, _HEADERS, asked))

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            if (service := by_path.get(self.path)) is None:
                self.send_error(404)
                return
            try:
                body = solutions(service.iri, self.rfile.read(int(self.headers["content-length"])))
            except NkdnaError as error:
                # Its traceback would keep a parser alive, which no other thread may free.
                failures.extend([] if service.silent else [type(error)(str(error))])
                self.send_error(502)
                return
            self.send_response(200)
            self.send_header("Content-Type", _JSON)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as relay:
        # With LIMIT, the engine hangs up as soon as it has enough.
        relay.handle_error = lambda *_: None  # type: ignore[method-assign]
        threading.Thread(target=relay.serve_forever, args=(0.01,), daemon=True).start()
        for path, service in reversed(by_path.items()):
            address = f"<http://127.0.0.1:{relay.server_port}{path}>"
            query = query[: service.target.offset] + address + query[service.target.end :]
        try:
            yield query
        finally:
            relay.shutdown()
            # Inside EXISTS, the engine would take a failure for no match.
            if failures:
                raise type(failures[0])(f"SERVICE: {failures[0]}") from None


def _whole(iri: str, media_type: str, content: bytes) -> bytes:
    """Some servers report a timeout as a success that breaks off."""
    form = QueryResultsFormat.XML if media_type.endswith("xml") else QueryResultsFormat.JSON
    try:
        parsed = parse_query_results(content, form)
        body = parsed.serialize(format=QueryResultsFormat.JSON)
    except (SyntaxError, OSError) as error:
        raise RemoteError(f"<{iri}> gave no whole SPARQL result: {str(error)[:200]}") from None
    unclosed = form == QueryResultsFormat.XML and not content.rstrip().endswith(b"sparql>")
    if unclosed or not isinstance(parsed, QuerySolutions):
        raise RemoteError(f"<{iri}> gave no whole table of solutions")
    return body or b""
