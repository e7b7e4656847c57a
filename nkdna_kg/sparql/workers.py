"""Queries in processes that can be killed, since pyoxigraph cannot cancel one."""

import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from nkdna_kg.model.errors import NkdnaError
from nkdna_kg.sparql.query import Query


class QueryStoppedError(NkdnaError):
    """A query that ran out of time, or whose worker died."""


class Workers:
    def __init__(self, root: Path, count: int, seconds: float) -> None:
        self._seconds = seconds
        self._all = [_Worker(root) for _ in range(count)]
        # Last in, first out, so that the worker with the warmest index gets the next query.
        self._idle: queue.LifoQueue[_Worker] = queue.LifoQueue()
        for worker in self._all:
            self._idle.put(worker)

    def run(self, query: Query, accepted: Sequence[str]) -> tuple[str, bytes]:
        """The media type and the whole result. Blocks until a worker is free."""
        worker = self._idle.get()
        try:
            return worker.run(query, accepted, self._seconds)
        finally:
            self._idle.put(worker)

    def close(self) -> None:
        """Queries that are running or waiting raise QueryStoppedError."""
        for worker in self._all:
            worker.close()


class _Worker:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._closed = False
        self._ready: bool = False
        self._lock = threading.Lock()
        self._start()

    def run(self, query: Query, accepted: Sequence[str], seconds: float) -> tuple[str, bytes]:
        if self._process.poll() is not None:
            self._restart()
        process, late = self._process, threading.Event()
        assert process.stdin and process.stdout

        def give_up() -> None:
            late.set()
            process.kill()

        timer = threading.Timer(seconds, give_up)
        reply: tuple[str, bytes] | NkdnaError | None = None
        with suppress(EOFError, OSError, ValueError, pickle.UnpicklingError):
            # Starting up does not count against the query.
            self._ready = self._ready or pickle.load(process.stdout)
            timer.start()
            pickle.dump((query, accepted), process.stdin)
            process.stdin.flush()
            reply = pickle.load(process.stdout)
        timer.cancel()
        if reply is None or late.is_set():
            self._restart()
        if reply is None:
            if late.is_set():
                raise QueryStoppedError(f"the query was stopped at the limit of {seconds:g} s")
            raise QueryStoppedError("the query stopped its worker process")
        if isinstance(reply, NkdnaError):
            raise reply
        return reply

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._stop()

    def _restart(self) -> None:
        with self._lock:
            if self._closed:
                raise QueryStoppedError("the server is shutting down")
            self._stop()
            self._start()

    def _start(self) -> None:
        # -P keeps the current folder off the module path. In a session of its own, the worker
        # does not get the terminal's Ctrl-C.
        command = [sys.executable, "-P", "-m", "nkdna_kg.sparql.worker", str(self._root)]
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, start_new_session=True)
        self._ready = False

    def _stop(self) -> None:
        self._process.kill()
        self._process.wait()
        for pipe in filter(None, (self._process.stdin, self._process.stdout)):
            with suppress(OSError):
                pipe.close()
