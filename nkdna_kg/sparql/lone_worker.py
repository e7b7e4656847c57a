"""One worker for a program that has no event loop."""

import asyncio
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from nkdna_kg.model.notes import note
from nkdna_kg.sparql.budget import Budget
from nkdna_kg.sparql.workers import Workers

Result = TypeVar("Result")


class LoneWorker:
    """Its process ends when it is collected, or with the program."""

    def __init__(self, opening: Callable[[], Any], budget: Budget) -> None:
        self._workers = Workers(opening, budget, 1, 1)
        started: Future[asyncio.AbstractEventLoop] = Future()
        ended: Future[None] = Future()
        loop = _kept(self._workers, started, ended)
        threading.Thread(target=asyncio.run, args=(loop,), daemon=True).start()
        self._loop = started.result()
        weakref.finalize(self, ended.set_result, None)

    def run(self, job: Callable[..., Result], *arguments: Any) -> Result:
        async def reply() -> Any:
            return await self._workers.run(job, arguments, {})

        result: Result
        result, notes = asyncio.run_coroutine_threadsafe(reply(), self._loop).result()
        for message in notes:
            note(message)
        return result


async def _kept(
    workers: Workers, started: "Future[asyncio.AbstractEventLoop]", ended: "Future[None]"
) -> None:
    workers.start()
    started.set_result(asyncio.get_running_loop())
    await asyncio.wrap_future(ended)
    await workers.close()
