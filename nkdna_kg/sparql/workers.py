"""Jobs in processes that can be killed, since pyoxigraph cannot cancel a query."""

import asyncio
import pickle
import sys
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, cast

import psutil

from nkdna_kg.model import limits
from nkdna_kg.sparql.budget import WATCH_SECONDS, Budget
from nkdna_kg.sparql.errors import QueryStoppedError
from nkdna_kg.sparql.worker import COMMITTING, FAILED, LENGTH, READY, framed

Job = Callable[..., Any]
# A result, and the notes for the user that came with it.
Reply = tuple[Any, list[str]]

# A worker is added once no job has ended for so long while others wait.
_STUCK_SECONDS = 1.0
_IDLE_SECONDS = 300.0
_SHUTTING_DOWN = "the server is shutting down"


class Workers:
    """From `least` to `most` processes. Each enters `opening()` for its jobs' first argument.

    It belongs to the event loop in which it is started.
    """

    def __init__(self, opening: Callable[[], Any], budget: Budget, least: int, most: int) -> None:
        self.budget, self.opening = budget, opening
        self._least, self._most = min(least, most), most
        self._all: set[_Worker] = set()
        # The last is taken first, so that the warmest index gets the next query.
        self._idle: list[_Worker] = []
        self._waiting: deque[tuple[float, bytes, asyncio.Future[Reply]]] = deque()
        self._writing = asyncio.Lock()
        self._progress = time.monotonic()
        self._watching: asyncio.Task[None] | None = None

    def start(self) -> None:
        self._watching = asyncio.create_task(self._watch())

    def run(
        self, job: Job, arguments: Sequence[Any], keywords: Mapping[str, Any]
    ) -> "asyncio.Future[Reply]":
        """The reply is whole, or else the job's NkdnaError or a QueryStoppedError."""
        if self._watching is None:
            raise QueryStoppedError(_SHUTTING_DOWN)
        message = framed((job, arguments, keywords))
        reply = self._watching.get_loop().create_future()
        # A dead worker's pipe can close before its exit is reported.
        while self._idle and self._idle[-1].is_cut_off:
            self._idle.pop()
        if self._idle:
            self._idle.pop().begin(message, reply)
        elif len(self._waiting) >= limits.WAITING_REQUESTS:
            raise QueryStoppedError(f"{limits.WAITING_REQUESTS:,} requests are waiting already")
        else:
            self._waiting.append((time.monotonic(), message, reply))
        return reply

    async def write(self, job: Job, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Reply:
        """Jobs that commit take turns, so that none has to start again."""
        try:
            async with asyncio.timeout(self._patience):
                await self._writing.acquire()
        except TimeoutError:
            raise self._too_busy() from None
        try:
            return await self.run(job, arguments, keywords)
        finally:
            self._writing.release()

    async def close(self) -> None:
        """Jobs that are running or waiting raise QueryStoppedError. A commit is let finish."""
        if watching := self._watching:
            self._watching = None
            await watching
        while self._waiting:
            _fail(self._waiting.pop()[2], QueryStoppedError(_SHUTTING_DOWN))
        while self._all:
            for worker in list(self._all):
                worker.stop(QueryStoppedError(_SHUTTING_DOWN))
            await asyncio.sleep(0.01)

    def freed(self, worker: "_Worker") -> None:
        self._progress = time.monotonic()
        if self._waiting:
            worker.begin(*self._waiting.popleft()[1:])
        else:
            self._idle.append(worker)

    def lost(self, worker: "_Worker", *, exited: bool) -> None:
        with suppress(ValueError):
            self._idle.remove(worker)
        if exited:
            self._all.discard(worker)

    @property
    def _patience(self) -> float:
        """Long enough to outlast the jobs ahead, and the start of a worker."""
        return self.budget.seconds + 30

    def _too_busy(self) -> QueryStoppedError:
        return QueryStoppedError(f"the server was too busy to start within {self._patience:g} s")

    async def _watch(self) -> None:
        most_bytes = self.budget.most_bytes()
        while self._watching:
            now = time.monotonic()
            while self._waiting and now - self._waiting[0][0] > self._patience:
                _fail(self._waiting.popleft()[2], self._too_busy())
            for worker in list(self._all):
                if worker.is_busy and now - worker.since > self.budget.seconds:
                    worker.stop(self.budget.out_of_time())
            if any(worker.is_busy for worker in self._all):
                sizes = {worker: worker.size() for worker in self._all}
                if sum(sizes.values()) > most_bytes:
                    max(sizes, key=sizes.__getitem__).stop(self.budget.out_of_memory())
            await self._resize(now)
            await asyncio.sleep(WATCH_SECONDS)

    async def _resize(self, now: float) -> None:
        count = len(self._all)
        waited = now - max(self._progress, self._waiting[0][0]) if self._waiting else 0
        stuck = waited > _STUCK_SECONDS and all(worker.is_ready for worker in self._all)
        if count < self._least or (stuck and count < self._most):
            self._all.add(worker := _Worker(self))
            # -P keeps the current folder off the module path. In a session of its own, the worker
            # does not get the terminal's Ctrl-C.
            command = [sys.executable, "-P", "-m", "nkdna_kg.sparql.worker"]
            try:
                await asyncio.get_running_loop().subprocess_exec(
                    lambda: worker, *command, stderr=None, start_new_session=True
                )
            except OSError:
                self._all.discard(worker)
        elif count > self._least and self._idle and now - self._idle[0].since > _IDLE_SECONDS:
            self._idle[0].stop(QueryStoppedError("idle"))


class _Worker(asyncio.SubprocessProtocol):
    def __init__(self, pool: Workers) -> None:
        self.is_ready, self.since = False, time.monotonic()
        self._pool, self._received = pool, bytearray()
        self._reply: asyncio.Future[Reply] | None = None
        self._committing = self._stopped = False

    @property
    def is_busy(self) -> bool:
        return self._reply is not None

    @property
    def is_cut_off(self) -> bool:
        return self._jobs.is_closing()

    def size(self) -> int:
        with suppress(psutil.Error):
            return 0 if self._stopped else self._measured.memory_info().rss
        return 0

    @cached_property
    def _measured(self) -> psutil.Process:
        return psutil.Process(self._process.get_pid())

    def begin(self, message: bytes, reply: "asyncio.Future[Reply]") -> None:
        self._reply, self.since = reply, time.monotonic()
        self._jobs.write(message)

    def stop(self, error: QueryStoppedError) -> None:
        """Not once it is committing, when the error would say that a write had not happened."""
        if not self._committing and not self._stopped:
            with suppress(ProcessLookupError):
                self._process.kill()
            self._end(error, exited=False)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._process = cast("asyncio.SubprocessTransport", transport)
        self._jobs = cast("asyncio.WriteTransport", self._process.get_pipe_transport(0))
        self._jobs.write(framed(self._pool.opening))

    def pipe_data_received(self, fd: int, data: bytes | str) -> None:
        received = self._received
        received += cast("bytes", data)
        if (
            len(received) < LENGTH.size
            or len(received) < LENGTH.size + LENGTH.unpack_from(received)[0]
        ):
            return
        # A worker sends one message and then waits, so nothing follows this one.
        self._received = bytearray()
        if self._stopped:
            return
        kind, value, notes = pickle.loads(memoryview(received)[LENGTH.size :])
        self._committing = kind == COMMITTING
        if self._committing:
            self._jobs.write(framed(None))
            return
        reply, self._reply = self._reply, None
        self.is_ready |= kind == READY
        self._pool.freed(self)
        if reply and kind == FAILED:
            _fail(reply, value)
        elif reply and not reply.done():
            reply.set_result((value, notes))

    def process_exited(self) -> None:
        self._end(QueryStoppedError("the query stopped its worker process"), exited=True)
        self._process.close()

    def _end(self, error: QueryStoppedError, *, exited: bool) -> None:
        self._stopped = True
        self._pool.lost(self, exited=exited)
        if reply := self._reply:
            self._reply = None
            _fail(reply, error)


def _fail(reply: "asyncio.Future[Reply]", error: Exception) -> None:
    if not reply.done():
        reply.set_exception(error)
