"""A real S3 server on loopback: SeaweedFS."""

import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager
from datetime import timedelta

import pytest

BUCKET, ACCESS_KEY, SECRET_KEY = "tests", "test-access-key", "test-secret-key"


def free_ports(count):
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in held]


def variables(endpoint):
    return {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": ACCESS_KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
        "NO_PROXY": "127.0.0.1",
    }


@contextmanager
def seaweed(folder):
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


def _make_bucket(server, filer_port, endpoint):
    from http.client import HTTPConnection

    from obstore.exceptions import BaseError
    from obstore.store import S3Store

    store = S3Store(
        BUCKET,
        endpoint=endpoint,
        access_key_id=ACCESS_KEY,
        secret_access_key=SECRET_KEY,
        client_options={"allow_http": True, "timeout": timedelta(seconds=20)},
        retry_config={"max_retries": 0},
    )
    deadline = time.monotonic() + 180
    while True:
        try:
            # A bucket is a folder of the filer.
            filer = HTTPConnection("127.0.0.1", filer_port, timeout=20)
            filer.request("POST", f"/buckets/{BUCKET}/")
            filer.getresponse().close()
            store.put("ready", b"ready")
            return
        except (OSError, BaseError):
            if server.poll() is not None or time.monotonic() > deadline:
                raise
            time.sleep(0.2)


@pytest.fixture(scope="session")
def s3_endpoint(tmp_path_factory):
    if not shutil.which("weed"):
        pytest.skip("needs weed, the SeaweedFS server")
    with pytest.MonkeyPatch.context() as patch:
        _point_at(patch, "http://127.0.0.1")
        stack = ExitStack()
        endpoint = stack.enter_context(seaweed(tmp_path_factory.mktemp("s3")))
    with stack:
        yield endpoint


@pytest.fixture
def s3(s3_endpoint, monkeypatch):
    """An unused `s3://bucket/prefix`, with the AWS variables set for it."""
    _point_at(monkeypatch, s3_endpoint)
    return f"s3://{BUCKET}/{os.urandom(6).hex()}"


def _point_at(patch, endpoint):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        patch.delenv(name)
    for name, value in variables(endpoint).items():
        patch.setenv(name, value)
