"""/hub: the steps of a push or a pull. Each request names the one domain or graph it is about."""

import json
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from nkdna_kg.api.hub.sites import Site
from nkdna_kg.api.knowledge_base import KnowledgeBase
from nkdna_kg.exchange.offers import Offer, WithheldError, packed, texts_in, unpacked
from nkdna_kg.model import limits
from nkdna_kg.model.errors import InputError
from nkdna_kg.model.rights import Action, guarded_name
from nkdna_kg.server.access import Right, rights_of
from nkdna_kg.server.messages import body_of, fields_of
from nkdna_kg.server.routing import Guarded, in_worker, write_domain_in_worker
from nkdna_kg.store.forgotten import ForgottenError
from nkdna_kg.store.objects import FORMAT


async def _heads(request: Request) -> Response:
    return JSONResponse(await in_worker(request, list_heads))


async def _offer(request: Request) -> Response:
    return JSONResponse(await in_worker(request, offer, *await _asked(request)))


async def _fetch(request: Request) -> Response:
    content = await in_worker(request, fetch, *await _asked(request))
    return Response(content, media_type="application/zip")


async def _store(request: Request) -> Response:
    key = _key(request, "write")
    await in_worker(request, store, key, await body_of(request, limits.TRANSFER_BYTES))
    return Response(status_code=204)


async def _offered(request: Request) -> Response:
    name = guarded_name(_key(request, "write"))
    body = await body_of(request)
    if not request.scope["path"].endswith("accept"):
        return JSONResponse(await write_domain_in_worker(request, name, wanted, name, body))
    drop = "drop" in fields_of(request.scope["query_string"])
    return JSONResponse(await write_domain_in_worker(request, name, accept, name, body, drop))


def _key(request: Request, action: Action) -> str:
    match fields_of(request.scope["query_string"]).get("key"):
        case (key,) if key.startswith(("domain/", "graph/")):
            rights_of(request).demand(action, guarded_name(key))
            return key
    raise HTTPException(400, "name one key, as domain/NAME or graph/IRI")


async def _asked(request: Request) -> tuple[str, bool, bytes]:
    with_rows = "rows" in fields_of(request.scope["query_string"])
    return _key(request, "rows" if with_rows else "read"), with_rows, await body_of(request)


# These run in a worker, on as much of the knowledge base as the caller may see.


def list_heads(kb: KnowledgeBase) -> dict[str, Any]:
    return {"format": FORMAT, "heads": dict(_site(kb).heads())}


def offer(kb: KnowledgeBase, key: str, with_rows: bool, body: bytes) -> dict[str, Any]:
    asked = _json(body)
    at = next(iter(texts_in(asked, "at")), None)
    try:
        return _site(kb).offer(key, at, texts_in(asked, "known"), with_rows).to_json()
    except WithheldError as error:
        return {"withheld": error.args[0]}


def fetch(kb: KnowledgeBase, key: str, with_rows: bool, body: bytes) -> bytes:
    asked = _json(body)
    version = "".join(texts_in(asked, "at"))
    return packed(_site(kb).send(key, version, texts_in(asked, "names"), with_rows))


def store(kb: KnowledgeBase, key: str, body: bytes) -> None:
    _site(kb).receive(key, unpacked(body))


def wanted(kb: KnowledgeBase, name: str, body: bytes) -> dict[str, Any]:
    try:
        return {"names": [part for each in _offers(name, body) for part in _site(kb).wanted(each)]}
    except ForgottenError as error:
        return {"forgotten": error.args[0]}


def accept(kb: KnowledgeBase, name: str, body: bytes, drop_rows: bool) -> dict[str, Any]:
    landed = _site(kb).accept(_offers(name, body), drop_rows)
    return {"landed": [(each.version, each.result, *each.notes) for each in landed]}


def _site(kb: KnowledgeBase) -> Site:
    return Site(kb.session.repository, guarded=True)


def _offers(name: str, body: bytes) -> list[Offer]:
    match _json(body):
        case {"offers": [_, *_] as listed}:
            offers = list(map(Offer.from_json, listed))
            keys = {each.version.key for each in offers}
            if len(keys) == len(offers) and set(map(guarded_name, keys)) == {name}:
                return offers
    raise InputError("the request needs one offer for the domain that it names, or for each graph")


def _json(body: bytes) -> Any:
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        raise InputError("the request is not JSON") from None


ROUTES = [
    Guarded("/hub/heads", _heads, Right.READ),
    Guarded("/hub/offer", _offer, Right.READ, ["POST"]),
    Guarded("/hub/fetch", _fetch, Right.READ, ["POST"]),
    Guarded("/hub/wanted", _offered, Right.WRITE, ["POST"]),
    Guarded("/hub/store", _store, Right.WRITE, ["POST"]),
    Guarded("/hub/accept", _offered, Right.WRITE, ["POST"]),
]
