"""A worker process: it takes queries on standard input, and replies on standard output."""

import os
import pickle
import queue
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from nkdna_kg.model.errors import NkdnaError
from nkdna_kg.sparql.engine import Engine
from nkdna_kg.sparql.query import Query
from nkdna_kg.sparql.serialising import serialised
from nkdna_kg.store.repository import Repository

Requests = queue.SimpleQueue[tuple[Query, Sequence[str]]]


def serve(root: Path) -> None:
    requests: Requests = queue.SimpleQueue()
    threading.Thread(target=_receive, args=(requests,), daemon=True).start()
    # Nothing that a library prints may get among the replies.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    repository, engine = Repository(root), None
    reply: object = True
    while True:
        try:
            pickle.dump(reply, replies)
            replies.flush()
        except BrokenPipeError:
            os._exit(0)
        query, accepted = requests.get()
        try:
            snapshot = repository.current()
            if engine is None or engine.snapshot is not snapshot:
                engine = Engine(snapshot)
            reply = engine.run(query, partial(serialised, accepted=accepted))
        except NkdnaError as error:
            reply = error


def _receive(requests: Requests) -> None:
    """The input ends with the server, even one that is killed, and then so does any query."""
    with suppress(EOFError, pickle.UnpicklingError), os.fdopen(os.dup(0), "rb") as source:
        while True:
            requests.put(pickle.load(source))
    os._exit(0)


if __name__ == "__main__":
    serve(Path(sys.argv[1]))
