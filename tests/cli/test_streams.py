"""Status 1 is for a check's faults, whatever becomes of the output."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import nkdna

COMMAND = [sys.executable, "-m", "nkdna_kg"]
pytestmark = pytest.mark.skipif(os.name != "posix", reason="it closes descriptors")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no full device")
def test_a_full_disk(empty):
    with Path("/dev/full").open("w") as full:
        command = [*COMMAND, "--kb", empty.path, "query", "ASK {}"]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2
    assert done.stderr == "Error: cannot write the output: No space left on device\n"


def test_a_closed_pipe_before_any_command():
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*COMMAND, "--version"], stdout=writing)
    os.close(writing)
    assert done.returncode == 141


def test_a_closed_standard_error():
    done = subprocess.run(
        ["sh", "-c", '"$@" 2>&-', "-", *COMMAND, "--version"], capture_output=True
    )
    assert done.returncode == 0
    assert done.stdout.startswith(b"nkdna, version")


def test_a_time_limit_is_a_number(empty):
    done = nkdna(empty, "query", "ASK {}", "--timeout", "nan")
    assert done.returncode == 2
    assert "nan is not a number of seconds" in done.stderr
