"""Fixtures for a real S3 server on loopback."""

import os
import shutil
import socket
import struct
from contextlib import ExitStack

import pytest

from benchmarks.s3_server import BUCKET, seaweed, variables


@pytest.fixture(scope="session")
def s3_endpoint(tmp_path_factory):
    if not shutil.which("weed"):
        pytest.skip("needs weed, the SeaweedFS server")
    with ExitStack() as stack:
        with pytest.MonkeyPatch.context() as patch:
            point_at(patch, None)
            endpoint = stack.enter_context(seaweed(tmp_path_factory.mktemp("s3")))
        yield endpoint


@pytest.fixture
def s3(s3_endpoint, monkeypatch):
    """An unused `s3://bucket/prefix`, with the AWS variables set for it."""
    point_at(monkeypatch, s3_endpoint)
    return f"s3://{BUCKET}/{os.urandom(6).hex()}"


def reset(request):
    """Drop a relay's connection as a failing network does, and not by closing it in order."""
    request.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    request.rfile.close()
    request.connection.close()


def point_at(patch, endpoint):
    """No setting of the developer's own may lead a test to another server."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        patch.delenv(name)
    patch.setenv("NO_PROXY", "127.0.0.1")
    for name, value in (variables(endpoint) if endpoint else {}).items():
        patch.setenv(name, value)
