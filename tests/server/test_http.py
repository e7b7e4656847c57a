"""HTTP's rules where uvicorn and httptools leave them to us."""

import asyncio
import socket
import urllib.error
import urllib.request
from contextlib import suppress

import pytest
import uvicorn
from uvicorn.server import ServerState

from nkdna_kg import KnowledgeBase
from nkdna_kg.model import limits
from nkdna_kg.server.http import BoundedHttp
from tests.server.running import serving

TURTLE = {"Content-Type": "text/turtle"}
CHUNKED = (
    b"POST /sparql HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n"
    b"Content-Type: application/sparql-query\r\nTransfer-Encoding: %b\r\n\r\n5\r\nASK{}\r\n0\r\n"
)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    kb = KnowledgeBase(tmp_path_factory.mktemp("http") / "knowledge")
    kb.update("INSERT DATA { <urn:a> <urn:b> 1 }")
    with serving(kb, "--writable", WEB_CONCURRENCY="auto") as running:
        yield running


def reply_to(server, request):
    with socket.create_connection(("127.0.0.1", server.port), timeout=20) as client:
        with suppress(ConnectionError):
            client.sendall(request)
            return client.makefile("rb").read()
        return b""


@pytest.mark.parametrize(("size", "status"), [(8_000_000, 401), (40_000_000, 413)])
def test_urllib_gets_a_refusal_that_comes_before_its_body_is_sent(server, size, status):
    headers = TURTLE | (server.bearer if status == 413 else {})
    request = urllib.request.Request(f"{server.base}/data?default", b" " * size, headers)
    with pytest.raises(urllib.error.HTTPError) as refused:
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)
    assert refused.value.status == status


def test_a_trailer_is_no_header(server):
    reply = reply_to(server, CHUNKED % b"chunked" + b"Accept: text/csv\r\n\r\n")
    assert reply.endswith(b'"boolean":true}')


def test_trailers_are_bounded(server):
    padding = b"Padding: " + b"x" * 3 * limits.REQUEST_HEAD_BYTES + b"\r\n\r\n"
    assert reply_to(server, CHUNKED % b"chunked" + padding) == b""


def test_an_unknown_transfer_coding_and_no_host(server):
    assert reply_to(server, CHUNKED % b"gzip, chunked" + b"\r\n").startswith(b"HTTP/1.1 501")
    nameless = b"GET /health HTTP/1.1\r\nConnection: close\r\n\r\n"
    assert reply_to(server, nameless).startswith(b"HTTP/1.1 400")


def test_a_resumed_upload_replaces_nothing(server):
    headers = TURTLE | server.bearer | {"Content-Range": "bytes 20-38/39"}
    assert server.request("PUT", "/data?default", "<urn:a> <urn:b> 2 .", headers).status == 400
    assert server.column("SELECT ?o { <urn:a> <urn:b> ?o }") == ["1"]


@pytest.mark.parametrize(
    ("condition", "status"),
    [({"If-None-Match": "*"}, 304), ({"If-Match": '"tag"'}, 412), ({"If-Match": "*"}, 200)],
)
def test_a_read_has_its_conditions(server, condition, status):
    assert server.request("GET", "/data?default", None, condition).status == status
    assert server.request("GET", "/data?graph=urn:absent", None, condition).status == 404


@pytest.mark.parametrize(("length", "late"), [(4, b"body"), (4, b"bo"), (0, b"\r\n")])
def test_a_connection_is_closed_when_idle_after_late_bytes(monkeypatch, length, late):
    monkeypatch.setattr(limits, "REQUEST_PAUSE_SECONDS", 0.1)

    async def app(_scope, _receive, send):
        await send({"type": "http.response.start", "status": 204})
        await send({"type": "http.response.body"})

    async def rest():
        config, (ours, theirs) = uvicorn.Config(app, log_config=None), socket.socketpair()
        reader, writer = await asyncio.open_connection(sock=theirs)
        writer.write(b"PUT / HTTP/1.1\r\nContent-Length: %d\r\n\r\n" % length)
        protocol = BoundedHttp(config, ServerState(), {})
        await asyncio.get_running_loop().connect_accepted_socket(lambda: protocol, ours)
        assert (await reader.readuntil(b"\r\n\r\n")).startswith(b"HTTP/1.1 204")
        writer.write(late)
        try:
            return await asyncio.wait_for(reader.read(), 3)
        finally:
            writer.close()

    assert asyncio.run(rest()) == b""
