"""Jobs in processes that can be killed, since pyoxigraph cannot cancel a query."""

import asyncio
import os
import pickle
import sys
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, cast

import psutil

from nkdna_kg.model import limits
from nkdna_kg.model.errors import NkdnaError
from nkdna_kg.sparql.budget import WATCH_SECONDS, Budget
from nkdna_kg.sparql.errors import QueryStoppedError
from nkdna_kg.sparql.worker import COMMITTING, FAILED, LENGTH, READY, SPENT, framed

Job = Callable[..., Any]
# A result, and the notes for the user that came with it.
Reply = tuple[Any, list[str]]

# A worker is added once no job has ended for so long while others wait.
_STUCK_SECONDS = 1.0
_IDLE_SECONDS = 300.0
# A worker that exits so soon after it got a job may have been dying already.
_DYING_SECONDS = 1.0
_SHUTTING_DOWN = "the server is shutting down"


class _Task(NamedTuple):
    message: bytes
    reply: "asyncio.Future[Reply]"
    asked_at: float
    may_repeat: bool

    def fail(self, error: Exception) -> None:
        if not self.reply.done():
            self.reply.set_exception(error)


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
        self._waiting: deque[_Task] = deque()
        self._writing = asyncio.Lock()
        self._progress = time.monotonic()
        self._watching: asyncio.Task[None] | None = None

    def start(self) -> None:
        self._watching = asyncio.create_task(self._watch())

    def run(
        self, job: Job, arguments: Sequence[Any], keywords: Mapping[str, Any]
    ) -> "asyncio.Future[Reply]":
        """The reply is whole, or else the job's NkdnaError or a QueryStoppedError.

        Up to a commit, the job must do no harm if it runs twice.
        """
        return self._submit(framed((job, arguments, keywords)), may_repeat=True)

    async def write(self, job: Job, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Reply:
        """Jobs that commit take turns, so that none has to start again."""
        try:
            async with asyncio.timeout(self._patience):
                await self._writing.acquire()
        except TimeoutError:
            raise self._too_busy() from None
        try:
            return await self._submit(framed((job, arguments, keywords)), may_repeat=False)
        finally:
            self._writing.release()

    async def close(self) -> None:
        """Jobs that are running or waiting raise QueryStoppedError. A commit is let finish."""
        if watching := self._watching:
            self._watching = None
            await watching
        while self._waiting:
            self._waiting.pop().fail(QueryStoppedError(_SHUTTING_DOWN))
        while self._all:
            for worker in list(self._all):
                worker.stop(QueryStoppedError(_SHUTTING_DOWN))
            await asyncio.sleep(0.01)

    def freed(self, worker: "_Worker") -> None:
        self._progress = time.monotonic()
        if self._waiting:
            worker.begin(self._waiting.popleft())
        else:
            self._idle.append(worker)

    def lost(self, worker: "_Worker", *, exited: bool) -> None:
        with suppress(ValueError):
            self._idle.remove(worker)
        if exited:
            self._all.discard(worker)

    def repeat(self, task: _Task) -> None:
        if self._watching is None:
            task.fail(QueryStoppedError(_SHUTTING_DOWN))
        elif not self._begun(task):
            self._waiting.appendleft(task)

    def _submit(self, message: bytes, *, may_repeat: bool) -> "asyncio.Future[Reply]":
        if self._watching is None:
            raise QueryStoppedError(_SHUTTING_DOWN)
        reply = self._watching.get_loop().create_future()
        if not self._begun(task := _Task(message, reply, time.monotonic(), may_repeat)):
            if len(self._waiting) >= limits.WAITING_REQUESTS:
                raise QueryStoppedError(f"{limits.WAITING_REQUESTS:,} requests are waiting already")
            self._waiting.append(task)
        return reply

    def _begun(self, task: _Task) -> bool:
        while self._idle:
            # A dead worker's pipe can close before its exit is reported.
            if not (worker := self._idle.pop()).is_cut_off:
                worker.begin(task)
                return True
        return False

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
            while self._waiting and now - self._waiting[0].asked_at > self._patience:
                self._waiting.popleft().fail(self._too_busy())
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
        waited = now - max(self._progress, self._waiting[0].asked_at) if self._waiting else 0
        stuck = waited > _STUCK_SECONDS and all(worker.is_ready for worker in self._all)
        if count < self._least or (stuck and count < self._most):
            self._all.add(worker := _Worker(self))
            # -P keeps the current folder off the module path. In a session of its own, the worker
            # does not get the terminal's Ctrl-C.
            command = [sys.executable, "-P", "-m", "nkdna_kg.sparql.worker", str(os.getpid())]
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
        self.since = time.monotonic()
        self._measured: psutil.Process | None = None
        self._pool, self._received = pool, bytearray()
        self._task: _Task | None = None
        self._committing = self._stopped = False

    @property
    def is_ready(self) -> bool:
        return self._measured is not None

    @property
    def is_busy(self) -> bool:
        return self._task is not None

    @property
    def is_cut_off(self) -> bool:
        return self._jobs.is_closing()

    def size(self) -> int:
        if self._measured and not self._stopped:
            with suppress(psutil.Error):
                return self._measured.memory_info().rss
        return 0

    def begin(self, task: _Task) -> None:
        self._task, self.since = task, time.monotonic()
        self._jobs.write(task.message)

    def stop(self, error: NkdnaError) -> None:
        """Not once it is committing, when the error would say that a write had not happened."""
        if not self._committing and not self._stopped:
            with suppress(ProcessLookupError):
                self._process.kill()
            self._pool.lost(self, exited=False)
            self._end(error)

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
        if kind == SPENT:
            self.stop(value)
            return
        task, self._task = self._task, None
        if kind == READY:
            # It names itself, since in a Windows environment we have only started its launcher.
            with suppress(psutil.NoSuchProcess):
                self._measured = psutil.Process(value)
        self._pool.freed(self)
        if task and kind == FAILED:
            task.fail(value)
        elif task and not task.reply.done():
            task.reply.set_result((value, notes))

    def process_exited(self) -> None:
        task, cause = self._task, "the query stopped its worker process"
        self._pool.lost(self, exited=True)
        if self._committing:
            cause = "the worker process ended while committing; `nkdna log` shows whether it did"
        elif task and task.may_repeat and time.monotonic() - self.since < _DYING_SECONDS:
            self._task = None
            self._pool.repeat(task._replace(may_repeat=False))
        self._end(QueryStoppedError(cause))
        self._process.close()

    def _end(self, error: NkdnaError) -> None:
        self._stopped = True
        if task := self._task:
            self._task = None
            task.fail(error)
