"""A worker process: it takes jobs on standard input, and replies on standard output."""

import logging
import os
import pickle
import struct
import sys
import threading
import time
import traceback
from contextlib import suppress
from typing import Any, BinaryIO

import psutil

from nkdna_kg.model.errors import NkdnaError
from nkdna_kg.model.notes import LOGGER
from nkdna_kg.runtime.sessions import has_runaway
from nkdna_kg.store.repository import Repository

LENGTH = struct.Struct("<Q")
# A worker that is spent has failed, and asks to be replaced.
READY, DONE, FAILED, COMMITTING, SPENT = range(5)


def framed(message: object) -> bytes:
    data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return LENGTH.pack(len(data)) + data


class _Notes(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append(record.getMessage())


def _work(jobs: BinaryIO, replies: BinaryIO) -> None:
    def receive() -> Any:
        if len(header := jobs.read(LENGTH.size)) < LENGTH.size:
            os._exit(0)
        return pickle.loads(jobs.read(LENGTH.unpack(header)[0]))

    def send(*message: object) -> None:
        try:
            replies.write(framed(message))
            replies.flush()
        except BrokenPipeError:
            os._exit(0)

    def ask_to_commit() -> None:
        send(COMMITTING, None, [])
        receive()

    LOGGER.addHandler(notes := _Notes())
    Repository.before_commit = ask_to_commit
    with receive()() as state:
        send(READY, os.getpid(), [])
        while True:
            notes.messages = []
            try:
                job, arguments, keywords = receive()
                send(DONE, job(state, *arguments, **keywords), notes.messages)
            except NkdnaError as error:
                send(SPENT if has_runaway() else FAILED, error, notes.messages)
            except Exception as error:
                traceback.print_exc()
                cause = f"an internal error ({type(error).__name__})"
                send(FAILED, NkdnaError(f"{cause}; nkdna's standard error has the traceback"), [])


def main() -> None:
    # Nothing that a library prints may get among the replies.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)

    def work() -> None:
        try:
            _work(os.fdopen(os.dup(0), "rb"), replies)
        except BaseException:
            traceback.print_exc()
            os._exit(1)

    threading.Thread(target=work, daemon=True).start()
    # A query must not outlive its server, even one that is killed. Windows gives no new parent.
    with suppress(psutil.NoSuchProcess):
        server = psutil.Process(int(sys.argv[1]))
        while server.is_running() and server.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    os._exit(0)


if __name__ == "__main__":
    main()
