"""uvicorn's fast HTTP protocol, with bounds on what comes before and after a request's body.

No setting bounds the time that a head takes, and only the slower h11 has one for its size. The
class is not public, so pyproject.toml pins uvicorn.
"""

import asyncio
from email.utils import formatdate
from http import HTTPStatus
from types import SimpleNamespace
from typing import cast

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from nkdna_kg.model import limits

_LINGER_SECONDS = 2


class BoundedHttp(HttpToolsProtocol):
    # The bytes received since a head began; None between heads.
    _head: int | None = None
    # The bytes received after a head, or after the latest piece of its body.
    _tail = 0
    _timer: asyncio.TimerHandle | None = None
    _refused = False
    # The head of a request that offers another protocol, without that offer.
    _declined = b""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._await_head()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_waiting()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        if self._refused:
            return
        # The parser gets no more than the limit, so a head cannot end just past it.
        room = limits.REQUEST_HEAD_BYTES - (self._head or 0)
        self._tail += min(len(data), room)
        self._parse(data[:room])
        if self._head is None:
            if self._tail > limits.REQUEST_HEAD_BYTES:
                self.transport.close()
            elif len(data) > room and not self.transport.is_closing():
                self.data_received(data[room:])
            elif self.cycle and self.cycle.response_complete:
                # uvicorn times an idle connection only up to its next byte, of whatever kind.
                self._stop_waiting()
                self._await_head()
            return
        self._head += len(data)
        if self._head > limits.REQUEST_HEAD_BYTES:
            cause = f"the URL and headers may have {limits.REQUEST_HEAD_BYTES:,} bytes; use POST"
            self._refuse(HTTPStatus(431 if self.headers else 414), cause)
        elif self._timer is None:
            self._await_head()

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._head = 0

    def on_header(self, name: bytes, value: bytes) -> None:
        # httptools reports trailers too, which are no headers (RFC 9110, section 6.5.1).
        if self._head is not None:
            super().on_header(name, value)

    def on_headers_complete(self) -> None:
        self._head, self._tail = None, 0
        self._stop_waiting()
        if self.parser.should_upgrade() and b"upgrade" in dict(self.headers):
            version = f"HTTP/{self.parser.get_http_version()}".encode()
            start = b" ".join([self.parser.get_method(), self.url, version])
            fields = (b"%b: %b" % field for field in self.headers if field[0] != b"upgrade")
            self._declined = b"\r\n".join([start, *fields, b"\r\n"])
            return
        # httptools splits no URL of over 64 kB, and rdflib sends any query by GET.
        self.url, _, query = self.url.partition(b"?")
        super().on_headers_complete()
        self.scope["query_string"] = query
        if not self.cycle.keep_alive:
            write, is_closing = self.transport.write, self.transport.is_closing
            gentle = SimpleNamespace(write=write, is_closing=is_closing, close=self._close_replied)
            self.cycle.transport = cast("asyncio.Transport", gentle)

    def on_body(self, body: bytes) -> None:
        self._tail = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        if not self._declined:
            super().on_message_complete()

    def _parse(self, data: bytes) -> None:
        """httptools skips the body after an offer of HTTP/2, such as Java's client makes."""
        while data:
            try:
                self.parser.feed_data(data)
                return
            except httptools.HttpParserUpgrade as stop:
                data, self._declined = self._declined + data[stop.args[0] :], b""
                self.parser = httptools.HttpRequestParser(self)
            except httptools.HttpParserError:
                self.send_400_response("the request is not valid HTTP\n")
                return

    def _await_head(self) -> None:
        seconds = limits.REQUEST_PAUSE_SECONDS
        cause = f"the request did not arrive within {seconds:g} s"
        self._timer = self.loop.call_later(seconds, self._refuse, HTTPStatus(408), cause)

    def _stop_waiting(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None

    def _refuse(self, status: HTTPStatus, cause: str) -> None:
        # A connection that a browser opened ahead of time gets no reply to what it never asked.
        if self._head is None or self.transport.is_closing():
            self.transport.close()
            return
        fields = f"content-length: {len(cause) + 1}\r\ncontent-type: text/plain"
        fields += f"\r\nconnection: close\r\ndate: {formatdate(usegmt=True)}"
        reply = f"HTTP/1.1 {status.value} {status.phrase}\r\n{fields}"
        self.transport.write(f"{reply}\r\n\r\n{cause}\n".encode())
        self._linger(_LINGER_SECONDS)

    def _close_replied(self) -> None:
        """urllib asks for this close, and sends its whole body before it reads a refusal."""
        if self.cycle.more_body and not self.transport.is_closing():
            self._linger(limits.REQUEST_PAUSE_SECONDS)
        else:
            self.transport.close()

    def _linger(self, seconds: float) -> None:
        """Closing on unread bytes would reset the connection, reply and all (RFC 9112, 9.6)."""
        self.transport.write_eof()
        self._refused = True
        self._stop_waiting()
        self._timer = self.loop.call_later(seconds, self.transport.close)
