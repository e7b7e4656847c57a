"""A real S3 server on 127.0.0.1, SeaweedFS, and a relay that watches or disturbs its requests."""

import json
import os
import socket
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import timedelta
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

BUCKET, ACCESS_KEY, SECRET_KEY = "tests", "test-access-key", "test-secret-key"


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in held]


def variables(endpoint: str) -> dict[str, str]:
    return {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": ACCESS_KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
        "NO_PROXY": "127.0.0.1",
    }


def client(endpoint: str):
    from obstore.store import S3Store

    return S3Store(
        BUCKET,
        endpoint=endpoint,
        access_key_id=ACCESS_KEY,
        secret_access_key=SECRET_KEY,
        client_options={"allow_http": True, "timeout": timedelta(seconds=20)},
        retry_config={"max_retries": 0},
    )


@contextmanager
def seaweed(folder: Path) -> Iterator[str]:
    """Yields the endpoint of a server that has BUCKET."""
    credentials = [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}]
    identity = {"name": "tests", "credentials": credentials, "actions": ["Read", "Write", "List"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    parts = ("master", "volume", "filer", "s3")
    names = [f"{part}.port{kind}" for part in parts for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    command = [
        *("weed", "server", "-s3", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-dir=."),
        *("-master.telemetry=false", "-s3.config=s3.json", "-s3.port.iceberg=0"),
        *("-master.raftHashicorp", "-master.electionTimeout=1s", "-volume.minFreeSpace=0"),
        *("-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock", "-volume.max=32"),
        *(f"-{name}={port}" for name, port in ports.items()),
    ]
    plain = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
    with (folder / "weed.log").open("wb") as log:
        server = subprocess.Popen(command, cwd=folder, env=plain, stdout=log, stderr=log)
    try:
        endpoint = f"http://127.0.0.1:{ports['s3.port']}"
        _make_bucket(server, ports["filer.port"], endpoint)
        yield endpoint
    finally:
        server.kill()
        server.wait()
        for part in parts:
            Path(f"/tmp/seaweedfs-{part}-grpc-{ports[f'{part}.port.grpc']}.sock").unlink(True)


def _make_bucket(server: subprocess.Popen, filer_port: int, endpoint: str) -> None:
    from obstore.exceptions import BaseError

    store, deadline = client(endpoint), time.monotonic() + 180
    while True:
        try:
            # A bucket is a folder of the filer.
            with closing(HTTPConnection("127.0.0.1", filer_port, timeout=20)) as filer:
                filer.request("POST", f"/buckets/{BUCKET}/")
                filer.getresponse()
            # A new server holds up its second write for 15 seconds.
            for key in ("started", "ready"):
                store.put(key, b"yes")
            return
        except (OSError, BaseError):
            if server.poll() is not None or time.monotonic() > deadline:
                raise
            time.sleep(0.2)


class Relay(ThreadingHTTPServer):
    """Passes requests on, and lists each in `seen` as `METHOD path`.

    `handle(request)` may be replaced. It gives a status, headers and a body, or None to hang up.
    """

    request_queue_size = 64

    def __init__(self, upstream: str) -> None:
        super().__init__(("127.0.0.1", 0), _Request)
        self.upstream, self.endpoint = upstream, f"http://127.0.0.1:{self.server_port}"
        self.seen: list[str] = []
        self.handle = _Request.passed_on
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class _Request(BaseHTTPRequestHandler):
    server: Relay

    def passed_on(self):
        with closing(HTTPConnection(self.server.upstream.removeprefix("http://"))) as upstream:
            upstream.request(self.command, self.path, self.body, dict(self.headers))
            reply = upstream.getresponse()
            return reply.status, dict(reply.headers), reply.read()

    def _relay(self) -> None:
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append(f"{self.command} {self.path}")
        if reply := self.server.handle(self):
            status, headers, body = reply
            self.send_response_only(status)
            for name, value in headers.items():
                if name != "Transfer-Encoding":
                    self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = _relay
