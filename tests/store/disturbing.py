"""A relay to S3 that kills a writer at one of its requests, or loses the replies to its changes."""

import itertools
import threading
from contextlib import suppress

import psutil

from benchmarks.s3_server import Relay
from tests.s3 import reset


class Disturbing(Relay):
    """`changes` are the requests to change a file that S3 got, and `lost` those without a reply.

    A kill comes before or after request number `step`, or `delay` seconds after its start.
    With "hang up" or "reset", each change loses its reply the first time.
    """

    # So that closing waits for what a dead writer had sent.
    daemon_threads = False

    def __init__(self, upstream, pid_file, mishap=None, step=0, delay=0):
        super().__init__(upstream)
        self.changes, self.lost, self.handle = [], set(), self._disturb
        self._pid_file, self._mishap, self._step, self._delay = pid_file, mishap, step, delay
        self._steps = itertools.count()

    def handle_error(self, *_):
        """A dead writer takes no reply."""

    def _disturb(self, request):
        due = self._mishap if next(self._steps) == self._step else None
        # Found while it surely lives, since its id may be another's by the time of the kill.
        writer = psutil.Process(int(self._pid_file.read_text())) if due else None
        if due == "kill before":
            return _kill(writer)
        if due == "kill soon":
            threading.Timer(self._delay, _kill, [writer]).start()
        if len(request.body) < int(request.headers.get("Content-Length", 0)):
            return None
        reply = request.passed_on()
        if is_change := request.command not in ("GET", "HEAD"):
            self.changes.append(change := f"{request.command} {request.path}")
        if due == "kill after":
            return _kill(writer)
        if is_change and self._mishap in ("hang up", "reset") and change not in self.lost:
            self.lost.add(change)
            return reset(request) if self._mishap == "reset" else None
        return reply


def _kill(writer):
    with suppress(psutil.NoSuchProcess):
        writer.kill()
