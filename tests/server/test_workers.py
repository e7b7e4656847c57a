"""A job whose worker dies under it, or is of no use after it."""

import asyncio
import os
import time
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import pytest

from nkdna_kg.exchange.networks.onnx_graph import graph_of
from nkdna_kg.model import limits
from nkdna_kg.model.errors import ValidationError
from nkdna_kg.runtime.sessions import Session
from nkdna_kg.sparql.budget import Budget
from nkdna_kg.sparql.errors import QueryStoppedError
from nkdna_kg.sparql.workers import Workers
from nkdna_kg.store.repository import Repository
from tests.networks.test_time_limit import slow_pool


def dies(tally, times, committing=False, seconds=0):
    """Its worker ends the first few `times`. Gives the number of tries."""
    with tally.open("a") as file:
        file.write("x")
    time.sleep(seconds)
    if committing:
        Repository.before_commit()
    if tally.stat().st_size <= times:
        os._exit(1)
    return tally.stat().st_size


def test_only_a_read_is_tried_again_and_only_once(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]), prepend=os.pathsep)
    monkeypatch.setattr("nkdna_kg.sparql.workers._DYING_SECONDS", 60)
    tally = tmp_path / "tally"

    async def tries(start, message, *arguments):
        tally.write_text("")
        with pytest.raises(QueryStoppedError, match=message) if message else nullcontext():
            await start(dies, arguments, {})
        return tally.stat().st_size

    async def main():
        workers = Workers(partial(nullcontext, tally), Budget(), 1, 1)
        workers.start()
        try:
            assert await tries(workers.run, None, 1) == 2
            assert await tries(workers.run, "stopped its worker", 9) == 2
            assert await tries(workers.write, "stopped its worker", 1) == 1
            assert await tries(workers.run, "while committing", 1, True) == 1
            await tries(workers.run, None, 0)
            workers.budget = Budget(0.5)
            assert await tries(workers.run, "at the limit", 0, False, 30) == 1
        finally:
            await workers.close()

    asyncio.run(main())


def process_id(_, runs_away=False):
    if runs_away:
        limits.NETWORK_SECONDS = 0.1
        Session(graph_of(slow_pool())).run(["y"], {"x": np.ones((1, 2), "f")})
    return os.getpid()


def test_a_worker_does_not_keep_an_operator_that_outlasts_its_time(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]), prepend=os.pathsep)

    async def main():
        workers = Workers(nullcontext, Budget(), 1, 1)
        workers.start()
        try:
            first, _ = await workers.run(process_id, [], {})
            with pytest.raises(ValidationError, match="did not answer"):
                await workers.run(process_id, [True], {})
            assert (await workers.run(process_id, [], {}))[0] != first
            assert not psutil.pid_exists(first)
        finally:
            await workers.close()

    asyncio.run(main())
