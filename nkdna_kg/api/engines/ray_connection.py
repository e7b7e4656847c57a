"""Connecting to a Ray cluster, with a quick and plain error where that fails."""

import logging
import os
import signal
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from urllib.parse import urlsplit

from nkdna_kg.model import limits
from nkdna_kg.model.errors import InputError, located

_FROM_OUTSIDE = "run this on one of its nodes, or as a job there (`ray job submit`)"
# Ray speaks gRPC, and so HTTP/2, where each side starts with its settings (RFC 9113, 3.4).
_SETTINGS = b"\x04"
_GREETING = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + bytes(3) + _SETTINGS + bytes(5)
# The address that we connected to, as it was given and as Ray names it.
_connected: tuple[str, str] | None = None


def connect(address: str) -> None:
    """The connection lasts until the program ends. `auto` also takes one that it has made."""
    global _connected
    if address == "auto" and not ("ray" in sys.modules and sys.modules["ray"].is_initialized()):
        # Ray would take this unchecked, and for `local` start a cluster with its dashboard.
        address = os.environ.get("RAY_ADDRESS") or address
        if address != "auto":
            with located("$RAY_ADDRESS"):
                _place(address)
    place = None if address == "auto" else _place(address)
    if find_spec("ray") is None:
        raise InputError('--ray needs Ray; run `pip install ".[ray]"` in the clone')
    if place:
        _knock(address, place)
    with _defaults(loopback=place is not None and place[0] in ("127.0.0.1", "localhost", "::1")):
        import ray
    if ray.is_initialized():
        current = ray.get_runtime_context().gcs_address
        if address in ("auto", current) or (address, current) == _connected:
            return
        raise InputError(
            f"this program is connected to Ray already, though not as {address}; "
            'give ray="auto" to use that connection, or call ray.shutdown() first'
        )
    try:
        with _own_handler_kept():
            ray.init(address, logging_level=logging.CRITICAL, log_to_driver=False)
    except Exception as error:
        ray.shutdown()
        raise InputError(f"cannot use the Ray cluster at {address}: {_cause(error)}") from None
    _connected = address, ray.get_runtime_context().gcs_address


def _place(address: str) -> tuple[str, int]:
    if address.lower().startswith("ray://"):
        # Its server forks while gRPC runs, and so drops connections at random: Ray issue 63202.
        raise InputError(
            f"--ray takes no ray:// address, since Ray Client is unreliable; {_FROM_OUTSIDE}"
        )
    try:
        parts = urlsplit(f"//{address}")
        if parts.hostname and parts.port and not (parts.path or parts.username):
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise InputError(f"--ray takes HOST:PORT as `ray start` prints it, or auto, not {address!r}")


def _knock(address: str, place: tuple[str, int]) -> None:
    """Ray itself tries for minutes, also at its dashboard's port."""
    try:
        with socket.create_connection(place, limits.CLUSTER_SECONDS) as connection:
            if os.environ.get("RAY_USE_TLS", "0").lower() not in ("1", "true"):
                connection.sendall(_GREETING)
                if connection.recv(9)[3:4] != _SETTINGS:
                    raise OSError("something else does; its port is usually 6379")
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"no Ray cluster answers at {address}: {cause}") from None


@contextmanager
def _defaults(*, loopback: bool) -> Iterator[None]:
    """Ray reads these as it is imported."""
    wanted = {
        "RAY_gcs_server_request_timeout_seconds": "10",
        # Under `uv run`, Ray would upload the current folder, knowledge base and tables included.
        "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    }
    if loopback:
        # Otherwise Ray puts the machine's outside address in its place.
        wanted["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    added = {name: value for name, value in wanted.items() if name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            del os.environ[name]


@contextmanager
def _own_handler_kept() -> Iterator[None]:
    """`ray.init` replaces the program's handler of SIGTERM, if it runs in the main thread."""
    own = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        if callable(own) and signal.getsignal(signal.SIGTERM) is not own:
            signal.signal(signal.SIGTERM, own)


def _cause(error: BaseException) -> str:
    while error.__cause__:
        error = error.__cause__
    text = str(error).strip()
    text = text.rpartition("\n")[2] if "Traceback" in text else " ".join(text.split())
    if "No node info" in text:
        return f"this machine is not part of it; {_FROM_OUTSIDE}"
    if "Could not find any running Ray" in text:
        return "none is running on this machine; give its HOST:PORT"
    return text[:400]
