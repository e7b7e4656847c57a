"""The time and memory that queries may take."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from nkdna_kg.model import limits
from nkdna_kg.sparql.errors import QueryStoppedError
from nkdna_kg.store.repository import Repository

WATCH_SECONDS = 0.1


@dataclass(frozen=True)
class Budget:
    """`megabytes` is for all queries together; by default, half of the machine's memory."""

    seconds: float = limits.QUERY_SECONDS
    megabytes: int | None = None

    def most_bytes(self) -> int:
        import psutil

        return self.megabytes * 10**6 if self.megabytes else psutil.virtual_memory().total // 2

    def out_of_time(self) -> QueryStoppedError:
        return QueryStoppedError(f"the query was stopped at the limit of {self.seconds:g} s")

    def out_of_memory(self) -> QueryStoppedError:
        most = self.most_bytes() // 10**6
        return QueryStoppedError(f"the query was stopped at the limit of {most:,} MB of memory")


@contextmanager
def ending_past(budget: Budget) -> Iterator[None]:
    """End the whole process at a limit, since pyoxigraph cannot cancel a query."""
    done, ending, started = threading.Event(), threading.Lock(), time.monotonic()

    def watch() -> None:
        # A short query is over before psutil would be imported.
        if done.wait(min(0.5, budget.seconds)):
            return
        import psutil

        process, most = psutil.Process(), budget.most_bytes()
        while not done.wait(WATCH_SECONDS):
            late = time.monotonic() - started > budget.seconds
            if late or process.memory_info().rss > most:
                error = budget.out_of_time() if late else budget.out_of_memory()
                with ending:
                    if not done.is_set():
                        option = "--timeout" if late else "--memory"
                        print(f"Error: {error}; {option} sets it", file=sys.stderr, flush=True)
                        os._exit(2)

    def spare() -> None:
        with ending:
            done.set()

    Repository.before_commit = spare
    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        spare()
