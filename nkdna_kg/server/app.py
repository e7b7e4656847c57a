"""The read-only SPARQL endpoint (SPARQL 1.1 Protocol, section 2.1)."""

from urllib.parse import parse_qsl, urlsplit

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from nkdna_kg.model import limits
from nkdna_kg.model.errors import InputError, NkdnaError
from nkdna_kg.sparql.query import Query
from nkdna_kg.sparql.serialising import NotAcceptableError
from nkdna_kg.sparql.workers import QueryStoppedError, Workers

_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
_STATUSES = {NotAcceptableError: 406, InputError: 400, QueryStoppedError: 503, NkdnaError: 500}
_NO_SNIFFING = {"X-Content-Type-Options": "nosniff"}
_READ_ONLY = "this endpoint is read-only, so updates such as LOAD and INSERT are refused"
# Percent-encoding takes three bytes for an ASCII character.
MOST_REQUEST_BYTES = 3 * limits.QUERY_CHARACTERS_WITH_DATA


def create_app(workers: Workers) -> Starlette:
    app = Starlette(routes=[Route("/sparql", _sparql, methods=["GET", "POST"]), Route("/", _home)])
    app.state.workers = workers
    return app


async def _home(request: Request) -> Response:
    _check_caller(request)
    return PlainTextResponse("NK-DNA KG. Send SPARQL queries to /sparql.\n")


async def _sparql(request: Request) -> Response:
    _check_caller(request)
    query = await _query(request)
    workers: Workers = request.app.state.workers
    try:
        media_type, body = await run_in_threadpool(workers.run, query, _accepted(request))
    except NkdnaError as error:
        status = next(code for kind, code in _STATUSES.items() if isinstance(error, kind))
        return PlainTextResponse(f"{error}\n", status, _NO_SNIFFING)
    return Response(body, media_type=media_type, headers=_NO_SNIFFING | {"Vary": "Accept"})


def _check_caller(request: Request) -> None:
    """Keep out other sites' pages, which a browser on this machine would let reach loopback."""
    host, origin = request.headers.get("host", ""), request.headers.get("origin")
    try:
        local = urlsplit(f"//{host}").hostname in _LOOPBACK_NAMES
    except ValueError:
        local = False
    if not local:
        raise HTTPException(403, "this endpoint answers only to localhost")
    if (
        origin not in (None, f"http://{host}")
        or request.headers.get("sec-fetch-site") == "cross-site"
    ):
        raise HTTPException(403, "this endpoint does not answer other web pages")


async def _query(request: Request) -> Query:
    try:
        fields = await _fields(request)
    except UnicodeDecodeError:
        raise HTTPException(400, "the request is not UTF-8") from None

    def given(name: str) -> tuple[str, ...]:
        return tuple(value for key, value in fields if key == name)

    if given("update"):
        raise HTTPException(403, _READ_ONLY)
    if len(queries := given("query")) != 1:
        raise HTTPException(400, f"give one `query` parameter, not {len(queries)}")
    return Query(
        queries[0], default_graphs=given("default-graph-uri"), named_graphs=given("named-graph-uri")
    )


async def _fields(request: Request) -> list[tuple[str, str]]:
    fields = parse_qsl(request.scope["query_string"].decode(), errors="strict")
    if request.method != "POST":
        return fields
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    body = (await _body(request)).decode("utf-8-sig")
    if kind == "application/x-www-form-urlencoded":
        return fields + parse_qsl(body, errors="strict")
    if kind in ("application/sparql-query", "application/sparql-update"):
        return [*fields, (kind.rpartition("-")[2], body)]
    raise HTTPException(415, "send a form, or application/sparql-query")


async def _body(request: Request) -> bytes:
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MOST_REQUEST_BYTES:
                raise HTTPException(413, f"a request may have at most {MOST_REQUEST_BYTES:,} bytes")
    except ClientDisconnect:
        raise HTTPException(400, "the request ended early") from None
    return bytes(body)


def _accepted(request: Request) -> list[str]:
    """The Accept header's media ranges, the most wanted first."""
    ranked = []
    for item in (request.headers.get("accept") or "*/*").lower().replace(" ", "").split(","):
        media_range, *options = item.split(";")
        given = next((option[2:] for option in options if option.startswith("q=")), "1")
        quality = float(given) if given.replace(".", "", 1).isdecimal() else 1.0
        ranked += [(quality, media_range)] if quality else []
    return [media_range for _, media_range in sorted(ranked, key=lambda pair: -pair[0])]
