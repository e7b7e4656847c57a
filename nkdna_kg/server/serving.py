"""Running the endpoint on loopback."""

import os
import signal
import socket
from contextlib import closing
from pathlib import Path

import uvicorn

from nkdna_kg.model.errors import InputError
from nkdna_kg.model.notes import note
from nkdna_kg.server.app import MOST_REQUEST_BYTES, create_app
from nkdna_kg.sparql.workers import Workers

_WORKERS = 2


class _Server(uvicorn.Server):
    def __init__(self, workers: Workers) -> None:
        config = uvicorn.Config(
            create_app(workers),
            # The other parser takes no URL over 64 kB.
            http="h11",
            h11_max_incomplete_event_size=MOST_REQUEST_BYTES,
            ws="none",
            lifespan="off",
            log_level="warning",
        )
        super().__init__(config)
        self._workers = workers

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # Running queries get their error at once, and stalled clients hold nothing up.
        self._workers.close()
        for connection in list(self.server_state.connections):
            connection.loop.call_later(1, connection.transport.abort)
        await super().shutdown(sockets)


def serve(root: Path, port: int, seconds: float) -> None:
    """Serve until interrupted. Port 0 takes any free one."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise InputError(f"cannot listen on port {port}: {cause}; try --port") from None
    # Without this, each reply on a kept connection waits for a delayed acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    with listener, closing(Workers(root.absolute(), _WORKERS, seconds)) as workers:
        server = _Server(workers)
        # uvicorn raises the signal again when it is done, which would end in an error.
        for ending in (signal.SIGINT, signal.SIGTERM):
            signal.signal(ending, server.handle_exit)
        note(f"Serving {root} read-only at http://127.0.0.1:{listener.getsockname()[1]}/sparql")
        server.run([listener])
