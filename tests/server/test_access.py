"""Tokens, other sites' pages, and the request log."""

import base64
import io
import re
import time

import pytest

from nkdna_kg import KnowledgeBase
from nkdna_kg.model.errors import InputError
from nkdna_kg.server.access import Right, access_for
from nkdna_kg.server.app import App
from nkdna_kg.server.serving import ROUTES
from tests.server.running import FORM, serving

READER, WRITER, SITE = (
    "reading-token-0123456789",
    "writing-token-0123456789",
    "https://site.example",
)
EVERY_ROUTE = [
    (method, re.sub("{.*?}", "x", route.path), route.right)
    for route in ROUTES
    for method in sorted(route.methods - {"HEAD"})
]


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):

    kb = KnowledgeBase(tmp_path_factory.mktemp("guarded") / "kb")
    options = "--writable", "--cors", f"{SITE}/", "--workers", "1"
    with serving(kb, *options, NKDNA_TOKEN=WRITER, NKDNA_READ_TOKEN=READER) as running:
        yield running


@pytest.mark.parametrize(("method", "path", "right"), EVERY_ROUTE)
def test_every_route_is_guarded(server, method, path, right):
    foreign = {"Origin": "https://other.example"} | bearer(WRITER)
    assert server.request(method, path, None, foreign).status == 403
    if right > Right.PUBLIC:
        assert server.request(method, path).status == 401
        assert server.request(method, path, None, bearer(WRITER[:-1])).status == 401
    if right is Right.WRITE:
        assert server.request(method, path, None, bearer(READER)).status == 403


def test_a_route_without_a_right_is_not_mounted():
    with pytest.raises(TypeError, match="right"):
        App([object()], None, None, None, io.StringIO())


def test_tokens(server):
    basic = {"Authorization": "Basic " + base64.b64encode(f"anyone:{READER}".encode()).decode()}
    assert server.get("ASK {}", basic | {"Host": "proxy.example"}).status == 200
    assert server.get("ASK {}", {"Authorization": "Basic é"}).status == 401
    assert server.get("ASK {}", basic | {"Host": "a> <b"}).status == 400
    assert server.request("POST", "/sparql", "update=CLEAR+ALL", FORM | basic).status == 403
    assert server.request("POST", "/sparql", "update=CLEAR+ALL", FORM | bearer(WRITER))[0] == 204


def test_cors_is_for_the_listed_origin(server):
    asking = {
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization",
    }
    allowed = "Access-Control-Allow-Origin"
    assert server.request("OPTIONS", "/sparql", None, asking | {"Origin": SITE})[2][allowed] == SITE
    other = server.request("OPTIONS", "/sparql", None, asking | {"Origin": f"{SITE}.org"})
    assert allowed not in other.headers
    reply = server.get("ASK {}", {"Origin": SITE, "Sec-Fetch-Site": "cross-site"} | bearer(READER))
    assert (reply.status, reply.headers[allowed]) == (200, SITE)
    assert server.get("ASK {}", {"Origin": SITE}).status == 401


def test_the_log_has_each_request_and_no_token(server):
    server.request("GET", f"/logged?token={WRITER}", None, bearer(WRITER))
    deadline = time.monotonic() + 30
    while "/logged" not in (log := server.log.read_text()) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert re.search(r"(?m)^\d{4}-\S+Z 127\.0\.0\.1 GET /logged 404 \d+ [\d.]+$", log)
    assert WRITER not in log and READER not in log


@pytest.mark.parametrize(
    ("loopback", "writable", "environment", "anyone", "made", "best"),
    [
        (True, False, {}, Right.READ, False, Right.READ),
        (True, False, {"NKDNA_TOKEN": WRITER}, Right.READ, False, Right.READ),
        (True, True, {}, Right.READ, True, Right.WRITE),
        (False, False, {}, Right.PUBLIC, True, Right.READ),
        (False, True, {"NKDNA_READ_TOKEN": READER}, Right.PUBLIC, True, Right.WRITE),
        (False, True, {"NKDNA_TOKEN": WRITER}, Right.PUBLIC, False, Right.WRITE),
    ],
)
def test_defaults_are_safe(loopback, writable, environment, anyone, made, best):
    access, token = access_for(loopback, writable, (), environment)
    assert (access.anyone, bool(token)) == (anyone, made)
    assert max([access.anyone, *access.tokens.values()]) == best


@pytest.mark.parametrize(
    ("origins", "environment"),
    [
        (["*"], {}),
        (["null"], {}),
        ([], {"NKDNA_TOKEN": "secret"}),
        ([], {"NKDNA_TOKEN": WRITER, "NKDNA_READ_TOKEN": WRITER}),
    ],
)
def test_unsafe_settings_are_refused(origins, environment):
    with pytest.raises(InputError):
        access_for(True, True, origins, environment)
