"""Running the endpoint on loopback."""

import socket
from pathlib import Path

import uvicorn

from nkdna_kg.model.errors import InputError
from nkdna_kg.model.notes import note
from nkdna_kg.server.app import create_app


def serve(root: Path, port: int, seconds: float) -> None:
    """Serve until interrupted. Port 0 takes any free one."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise InputError(f"cannot listen on port {port}: {error.strerror}; try --port") from None
    # Without this, each reply on a kept connection waits for a delayed acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    note(f"Serving {root} read-only at http://127.0.0.1:{listener.getsockname()[1]}/sparql")
    app = create_app(root.absolute(), seconds)
    config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=2)
    uvicorn.Server(config).run([listener])
