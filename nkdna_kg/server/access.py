"""Who may read and who may write. Every such check of the server is here."""

import base64
import binascii
import hmac
import re
import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum

from starlette.exceptions import HTTPException
from starlette.requests import Request

from nkdna_kg.model.errors import InputError

_TOKEN = re.compile("[A-Za-z0-9._~+/=-]{16,}")
_HOST = re.compile(r"([A-Za-z0-9._-]{1,255}|\[[0-9A-Fa-f:]{2,39}\])(:[0-9]{1,5})?")
_LOOPBACK_HOST = re.compile(r"(?i)(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?")
# Not Basic, which would make a browser ask for the token and then send it unasked.
_CHALLENGE = {"WWW-Authenticate": "Bearer"}


class Right(IntEnum):
    """Each includes those before it. What is PUBLIC holds nothing of the knowledge base."""

    PUBLIC = 0
    READ = 1
    WRITE = 2


@dataclass(frozen=True)
class Access:
    """`anyone` is the right of a request without a token. Pages of `origins` may call by CORS."""

    anyone: Right = Right.READ
    tokens: Mapping[str, Right] = field(default_factory=dict, repr=False)
    origins: frozenset[str] = frozenset()

    @property
    def writable(self) -> bool:
        return Right.WRITE in self.tokens.values()


def access_for(
    loopback: bool, writable: bool, origins: Iterable[str], environment: Mapping[str, str]
) -> tuple[Access, str | None]:
    """A server's access, and the token that had to be made for it, if one had."""
    rights = {
        "NKDNA_READ_TOKEN": Right.READ,
        "NKDNA_TOKEN": Right.WRITE if writable else Right.READ,
    }
    tokens: dict[str, Right] = {}
    for variable, right in rights.items():
        if token := environment.get(variable):
            if not _TOKEN.fullmatch(token) or token in tokens:
                raise InputError(
                    f"{variable} needs 16 or more letters, digits or -._~+/= of its own"
                )
            tokens[token] = right
    anyone = Right.READ if loopback and not environment.get("NKDNA_READ_TOKEN") else Right.PUBLIC
    wanted, made = Right.WRITE if writable else Right.READ, None
    if max([anyone, *tokens.values()]) < wanted:
        tokens[made := secrets.token_hex(20)] = wanted
    return Access(anyone, tokens, frozenset(map(_origin, origins))), made


def _origin(given: str) -> str:
    """As a browser spells it."""
    origin = re.sub(r"^(http:.*):80$|^(https:.*):443$", r"\1\2", given.lower().removesuffix("/"))
    if not re.fullmatch(f"https?://{_HOST.pattern}", origin):
        raise InputError(f"--cors takes an origin such as https://example.org, not {given!r}")
    return origin


def access_of(request: Request) -> Access:
    access: Access = request.app.access
    return access


def right_of(request: Request) -> Right:
    """What the request's token allows. An unknown token counts as none."""
    access = access_of(request)
    given = _token(request.scope["fields"].get(b"authorization", b""))
    held = (r for token, r in access.tokens.items() if hmac.compare_digest(token.encode(), given))
    return max(held, default=access.anyone)


def demand(request: Request, right: Right) -> None:
    """Raises HTTPException unless the request has the right, and comes from no foreign page."""
    access = access_of(request)
    _check_caller(request, access, right)
    if right <= access.anyone or right <= (held := right_of(request)):
        return
    if right is Right.WRITE and not access.writable:
        raise HTTPException(403, "this server is read-only; start it with --writable")
    if held > access.anyone:
        raise HTTPException(403, "this token may only read")
    action = "writing" if right is Right.WRITE else "reading"
    raise HTTPException(401, f"{action} needs the token: Authorization: Bearer TOKEN", _CHALLENGE)


def _check_caller(request: Request, access: Access, right: Right) -> None:
    """Keep out other sites' pages, which a browser on this machine would let reach loopback."""
    fields = request.scope["fields"]
    host = fields.get(b"host", b"").decode("latin-1")
    # A page that points its own name at this machine has no token, so with tokens any name will do.
    if not _LOOPBACK_HOST.fullmatch(host):
        if access.anyone > Right.PUBLIC:
            raise HTTPException(403, "without NKDNA_READ_TOKEN, this server is for localhost alone")
        if not _HOST.fullmatch(host):
            raise HTTPException(400, "the Host header names no host")
    if b"origin" in fields:
        origin = fields[b"origin"].decode("latin-1")
        foreign = origin not in (f"http://{host}", f"https://{host}", *access.origins)
    else:
        # An image, a script or a followed link sends no origin. A link may open the workbench.
        from_elsewhere = fields.get(b"sec-fetch-site") in (b"cross-site", b"same-site")
        foreign = from_elsewhere and right > Right.PUBLIC
    if foreign:
        raise HTTPException(403, "this server answers no other web pages; --cors lets one in")


def _token(authorization: bytes) -> bytes:
    """SPARQL clients that know no bearer token send it as the password."""
    scheme, _, value = authorization.partition(b" ")
    if scheme.lower() == b"basic":
        try:
            return base64.b64decode(value).partition(b":")[2]
        except binascii.Error:
            return b""
    return value.strip() if scheme.lower() == b"bearer" else b""
