"""The read-only SPARQL endpoint (SPARQL 1.1 Protocol, section 2.1)."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from nkdna_kg.model import limits
from nkdna_kg.model.errors import InputError, NkdnaError
from nkdna_kg.sparql.serialising import NotAcceptableError
from nkdna_kg.sparql.workers import QueryStoppedError, Workers

_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
_STATUSES = {NotAcceptableError: 406, InputError: 400, QueryStoppedError: 503, NkdnaError: 500}
_NO_SNIFFING = {"X-Content-Type-Options": "nosniff"}
_READ_ONLY = "this endpoint is read-only, so updates such as LOAD and INSERT are refused"
_WORKERS = 2
# Percent-encoding can take nine bytes for a character.
_MOST_BODY_BYTES = 9 * limits.QUERY_CHARACTERS


def create_app(root: Path, seconds: float = limits.QUERY_SECONDS) -> Starlette:
    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        app.state.workers = Workers(root, _WORKERS, seconds)
        try:
            yield
        finally:
            app.state.workers.close()

    routes = [Route("/sparql", _sparql, methods=["GET", "POST"]), Route("/", _home)]
    return Starlette(routes=routes, lifespan=lifespan)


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


async def _query(request: Request) -> str:
    fields = request.query_params.multi_items()
    if request.method == "POST":
        kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        try:
            body = (await _body(request)).decode()
            if kind == "application/x-www-form-urlencoded":
                fields += parse_qsl(body, errors="strict")
            elif kind in ("application/sparql-query", "application/sparql-update"):
                fields.append((kind.rpartition("-")[2], body))
            else:
                raise HTTPException(415, "send a form, or application/sparql-query")
        except UnicodeDecodeError:
            raise HTTPException(400, "the request's body is not UTF-8") from None
    names = {name for name, _ in fields}
    if "update" in names:
        raise HTTPException(403, _READ_ONLY)
    if names & {"default-graph-uri", "named-graph-uri"}:
        raise HTTPException(400, "choose graphs with FROM and FROM NAMED in the query")
    queries = [value for name, value in fields if name == "query"]
    if len(queries) != 1:
        raise HTTPException(400, f"give one `query` parameter, not {len(queries)}")
    return queries[0]


async def _body(request: Request) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > _MOST_BODY_BYTES:
            raise HTTPException(413, f"a request may have at most {_MOST_BODY_BYTES:,} bytes")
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
