"""A program that forks writers, and kills them or fills their disk: a line of JSON in, and one out.

It writes nothing itself, since the threads of polars would not survive a fork.
"""

import errno
import importlib
import itertools
import json
import os
import shutil
import signal
import sys
import time
import traceback
from contextlib import suppress
from pathlib import Path

from nkdna_kg import ConflictError, KnowledgeBase, NkdnaError
from nkdna_kg.model import limits
from nkdna_kg.store.changes import SetDomain
from nkdna_kg.store.repository import Repository

LEARNED = Path(__file__).parents[1] / "fixtures" / "format-1" / "base"


def rows(first, count=4):
    return {"x": list(range(first, first + count)), "y": ["a", "b"] * (count // 2)}


def insert(subject, *graphs):
    facts = (
        f"GRAPH <urn:example:{x}> {{ <urn:example:{subject}> a <urn:example:T> }}" for x in graphs
    )
    return f"INSERT DATA {{ {' '.join(facts)} }}"


def commit_learned(kb, world):
    """What `learn` commits, without the training."""
    learned, repository = Repository(LEARNED).current(), kb.session.repository
    change = SetDomain(learned.knowledge("corridor"), learned.present_rows("corridor"))
    repository.commit(repository.current(), "learn corridor", [change])


def record_in_chunks(kb, world):
    limits.CHUNK_VALUES = 8
    kb.record("one", rows(100, 10))


def pin(kb, world):
    kb.pull(world / "ahead", "one", at=2, with_experience=True)


def damage(kb, world):
    version = kb["one"].version
    (file := kb.path / "objects" / version[:2] / version[2:]).unlink()
    file.write_bytes(b"damaged")


# Each writes to the knowledge base `kb` in its world, beside which are `ahead` and `apart`.
# All other changes of a domain, such as extracting or evolving, end as `learn` or `edit` does.
WRITES = {
    "start": lambda kb, world: kb.record("one", rows(0), target="y"),
    "record": lambda kb, world: kb.record("one", rows(100)),
    "record in chunks": record_in_chunks,
    "learn": commit_learned,
    "edit": lambda kb, world: kb.add_rules("one", "IF x > 2 THEN b"),
    "import": lambda kb, world: kb.import_file(world / "ahead.nkdna"),
    "update": lambda kb, world: kb.update(insert("new", "g", "h")),
    "revert": lambda kb, world: kb.revert(to=1),
    "push": lambda kb, world: KnowledgeBase(world / "ahead").push(
        kb.path, "one", with_experience=True
    ),
    "pull": lambda kb, world: kb.pull(world / "apart", with_experience=True),
    "pin": pin,
    "unpin": lambda kb, world: kb.pull(world / "ahead", "one", at="latest", with_experience=True),
    "repair": lambda kb, world: kb.pull(world / "ahead", "one", repair=True),
    "forget": lambda kb, world: kb.forget("one", where="x = 1"),
    "forget history": lambda kb, world: kb.forget("one", history=True),
    "forget domain": lambda kb, world: kb.forget("one"),
    "token": lambda kb, world: kb.tokens.create("new", read="one"),
    "revoke": lambda kb, world: kb.tokens.revoke("old"),
}
# What has to have happened before.
BEFORE = {"start": lambda kb, world: shutil.rmtree(kb.path), "unpin": pin, "repair": damage}


def identity(status):
    return [status.st_ino, status.st_size, status.st_mtime_ns]


def write(say, kind, world, mishap=None, step=0, delay=0):
    """The mishap comes at that step on the disk. Says what is flushed, and how many steps."""
    steps, kb = itertools.count(), KnowledgeBase(Path(world, "kb"))

    def stepping(call, needs_room=True):
        def stepped(*arguments, **options):
            now = next(steps)
            if mishap == "kill" and now == step:
                say("kill", delay) if delay else os.kill(os.getpid(), signal.SIGKILL)
            if mishap == "fill" and now >= step and needs_room:
                raise OSError(errno.ENOSPC, "No space left on device")
            return call(*arguments, **options)

        return stepped

    def flush(descriptor, real=os.fsync):
        names = os.listdir(descriptor) if os.path.isdir(descriptor) else None  # noqa: PTH112, PTH208
        status = os.fstat(descriptor)
        real(descriptor)
        say("flushed", [identity(status), names])

    def in_halves(path, data, real=Path.write_bytes):
        stepping(real)(path, data[: len(data) // 2])
        stepping(real)(path, data)

    os.fsync, Path.write_bytes = stepping(flush), in_halves
    os.link, Path.replace = stepping(os.link), stepping(Path.replace)
    Path.unlink = stepping(Path.unlink, needs_room=False)
    WRITES[kind](kb, Path(world))
    say("done", next(steps))


def write_on_s3(say, kind, world, root, variables):
    """The mishap is for the relay that `variables` name, which finds the writer by its file."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    os.environ.update(variables)
    Path(world, "pid").write_text(str(os.getpid()))
    WRITES[kind](KnowledgeBase(root), Path(world))
    say("done", 0)


def race(say, world, number, rounds):
    """One of several who write to the same things. A write that is refused is tried again."""
    kb, name = KnowledgeBase(Path(world, "kb")), f"w{number}"
    own = KnowledgeBase(Path(world, name))
    for turn in range(rounds):
        mark = 1000 * (number + 1) + 10 * turn
        own.record(name, rows(mark), target="y")
        for call, *arguments, options in (
            (kb.record, "one", rows(mark), {}),
            (kb.update, insert(f"s{mark}", "g", "h"), {}),
            (own.push, kb.path, {"with_experience": True}),
            (kb.tokens.create, f"t{mark}", {"read": "*"}),
            *[(kb.forget, "one", {"where": f"x = {mark}"})] * (number == 0),
        ):
            for _ in range(100):
                with suppress(ConflictError):
                    call(*arguments, **options)
                    break
            else:
                raise AssertionError("it never had its turn")
    say("done", 0)


def fork(job):
    source, sink = os.pipe()
    if child := os.fork():
        os.close(sink)
        return child, source

    def say(what, value):
        os.write(sink, json.dumps([what, value]).encode() + b"\n")

    try:
        signal.alarm(300)
        loaded = set(sys.modules)
        globals()[job.pop("job")](say, **job)
        for name in [name for name in sys.modules if name not in loaded]:
            say("loaded", name)
    except NkdnaError as error:
        say("refused", str(error))
    except BaseException:
        say("crashed", traceback.format_exc())
    finally:
        os._exit(0)


def heard(child, source):
    said = {}
    with os.fdopen(source) as lines:
        for what, value in (json.loads(line) for line in lines if line.endswith("\n")):
            said.setdefault(what, []).append(value)
            if what == "kill":
                time.sleep(value)
                os.kill(child, signal.SIGKILL)
    said["status"] = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    # So that the next writer starts warm.
    for name in said.pop("loaded", ()):
        with suppress(ImportError):
            importlib.import_module(name)
    return said


if __name__ == "__main__":
    from writer import bare

    # Or each writer would spend half of its time on compiling the shapes.
    SetDomain(bare("warm")).validated()
    for line in sys.stdin:
        children = [fork(job) for job in json.loads(line)]
        print(json.dumps([heard(*child) for child in children]), flush=True)
