"""Queries in processes that can be killed, since pyoxigraph cannot cancel one."""

import multiprocessing
import os
import queue
import signal
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path

from nkdna_kg.model.errors import NkdnaError
from nkdna_kg.sparql.engine import Engine
from nkdna_kg.sparql.serialising import serialised
from nkdna_kg.store.repository import Repository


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

    def run(self, query: str, accepted: Sequence[str]) -> tuple[str, bytes]:
        """The media type and the whole result. Blocks until a worker is free."""
        worker = self._idle.get()
        try:
            return worker.run(query, accepted, self._seconds)
        finally:
            self._idle.put(worker)

    def close(self) -> None:
        for worker in self._all:
            worker.stop()


class _Worker:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._ready: bool = False
        self._start()

    def run(self, query: str, accepted: Sequence[str], seconds: float) -> tuple[str, bytes]:
        reply: tuple[str, bytes] | NkdnaError
        try:
            if not self._ready:
                self._ready = self._pipe.recv()
            self._pipe.send((query, accepted))
            if self._pipe.poll(seconds):
                reply = self._pipe.recv()
            else:
                reply = self._restarted(f"the query was stopped at the limit of {seconds:g} s")
        except (EOFError, OSError):
            reply = self._restarted("the query stopped its worker process")
        if isinstance(reply, NkdnaError):
            raise reply
        return reply

    def stop(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()

    def _restarted(self, cause: str) -> QueryStoppedError:
        self.stop()
        self._start()
        return QueryStoppedError(cause)

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(self._root, theirs), daemon=True)
        self._process.start()
        self._ready = False
        theirs.close()


def _serve(root: Path, pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    repository = Repository(root)
    engine = None
    with suppress(EOFError, BrokenPipeError):
        pipe.send(True)
        while True:
            query, accepted = pipe.recv()
            try:
                snapshot = repository.current()
                if engine is None or engine.snapshot is not snapshot:
                    engine = Engine(snapshot)
                pipe.send(engine.run(query, partial(serialised, accepted=accepted)))
            except NkdnaError as error:
                pipe.send(error)


def _end_with_parent() -> None:
    """A server that is killed must not leave a query running."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)
