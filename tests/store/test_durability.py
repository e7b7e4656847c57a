"""Every kind of write is killed, runs out of room, loses power, and races others.

NKDNA_MISHAPS is how many kills each kind suffers; with it, the disk fills at every step,
and every kind is tried on S3.
"""

import json
import os
import random
import shutil
import signal
import subprocess
import sys
from collections import Counter

import pytest

from benchmarks.s3_server import variables
from nkdna_kg import KnowledgeBase
from nkdna_kg.store.locations import folder_at, location
from nkdna_kg.store.repository import Repository
from tests.store import mishaps
from tests.store.aftermath import LONG, moment, state
from tests.store.disturbing import Disturbing
from tests.store.mishaps import BEFORE, WRITES, identity, insert, rows

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="forks a process with libraries")


@pytest.fixture(scope="module")
def run():
    """Takes jobs, runs them at once, and gives what each has said."""
    command = [sys.executable, mishaps.__file__]
    with subprocess.Popen(command, stdin=-1, stdout=-1, text=True) as forker:

        def run(*jobs):
            print(json.dumps(jobs, default=str), file=forker.stdin, flush=True)
            return json.loads(forker.stdout.readline())

        yield run


@pytest.fixture(scope="module")
def origin(tmp_path_factory):
    world = tmp_path_factory.mktemp("origin")
    kb, ahead, apart = (KnowledgeBase(world / name) for name in ("kb", "ahead", "apart"))
    kb.record("one", rows(0), target="y")
    apart.pull(kb.path, with_experience=True)
    apart.record("one", rows(10))
    apart.add_rules("one", "IF x > 11 THEN a")
    kb.record("one", rows(20))
    ahead.pull(kb.path, with_experience=True)
    ahead.record("one", rows(30))
    ahead.record("one", rows(34))
    ahead.record("two", rows(40), target="y")
    ahead.export(None, world / "ahead.nkdna", with_experience=True)
    kb.update(insert("old", "g"))
    kb.tokens.create("old", read="*")
    return world


def copy_of(origin, world):
    shutil.rmtree(world, ignore_errors=True)
    return shutil.copytree(origin, world, copy_function=os.link)


def after_power_loss(origin, world, flushed):
    """The knowledge base with only the names and contents that were flushed."""
    contents = [status for status, names in flushed if names is None]
    listings = {status[0]: names for status, names in flushed if names is not None}

    def keep(old, new, kept):
        kept.mkdir()
        listed = [each.name for each in old.glob("*")]
        for name in listings.get(new.stat().st_ino, listed):
            if (new / name).is_dir():
                keep(old / name, new / name, kept / name)
            elif (new / name).exists() and identity((new / name).stat()) in contents:
                os.link(new / name, kept / name)
            elif (old / name).exists():
                os.link(old / name, kept / name)
            elif (new / name).exists():
                (kept / name).touch()

    assert (origin / "kb").exists() or "kb" in listings[world.stat().st_ino]
    keep(origin / "kb", world / "kb", world / "kept")
    return world / "kept"


def prepared(kind, origin, tmp_path):
    if kind in BEFORE:
        origin = copy_of(origin, tmp_path / "origin")
        BEFORE[kind](KnowledgeBase(origin / "kb"), origin)
    return origin


def recovered(root):
    """The state, once a forget that was interrupted has been completed."""
    repository = Repository(root)
    if repository.forgotten().unerased(repository.folder) is not None:
        KnowledgeBase(root).forget()
    return state(root)


def trials(kind, steps):
    chance = random.Random(kind)
    for number in range(LONG or 2):
        # With a delay, the kill comes from outside, at no point in particular.
        delay = chance.uniform(0, 0.003) if number % 2 else 0
        yield {"mishap": "kill", "step": chance.randrange(steps), "delay": delay}
    for step in range(steps) if LONG else [chance.randrange(steps)]:
        yield {"mishap": "fill", "step": step}


@pytest.mark.parametrize("kind", WRITES)
def test_a_write_is_there_whole_or_not_at_all_and_lasts(kind, run, origin, tmp_path):
    origin = prepared(kind, origin, tmp_path)
    world = copy_of(origin, tmp_path / "world")
    job, before = {"job": "write", "kind": kind, "world": world}, state(world / "kb")
    (said,) = run(job)
    assert "done" in said, said
    after = state(world / "kb")
    assert ("faults" in before, "faults" in after) == (kind == "repair", False)
    assert before != after == state(after_power_loss(origin, world, said["flushed"]))
    for trial in trials(kind, said["done"][0]):
        copy_of(origin, world)
        (said,) = run(job | trial)
        if "done" not in said and trial["mishap"] == "fill":
            assert "No space left" in said.get("refused", [""])[0], (trial, said)
        elif "done" not in said:
            assert said["status"] == -signal.SIGKILL, (trial, said)
        flushed = said.get("flushed", [])
        if "done" not in said:
            if (found := recovered(world / "kb")) == after:
                continue
            assert found == before, trial
            # What the first attempt has left unflushed must not let the second one down.
            (said,) = run(job)
            assert "done" in said, (trial, said)
            flushed += said["flushed"]
        assert state(after_power_loss(origin, world, flushed)) == after, trial


@pytest.mark.parametrize("kind", WRITES if LONG else ["push", "forget"])
def test_a_write_on_s3_is_there_whole_or_not_at_all(kind, run, origin, s3, s3_endpoint, tmp_path):
    origin, world = prepared(kind, origin, tmp_path), tmp_path / "world"
    kept = (file for file in (origin / "kb").rglob("*") if file.is_file())
    files = {file.relative_to(origin / "kb").as_posix(): file.read_bytes() for file in kept}

    def fresh(name):
        copy_of(origin, world)
        folder_at(root := location(f"{s3}/{name}")).put_all(files)
        return root

    def write(root, *trial):
        with Disturbing(s3_endpoint, world / "pid", *trial) as relay:
            job = {
                "kind": kind,
                "world": world,
                "root": root,
                "variables": variables(relay.endpoint),
            }
            (said,) = run({"job": "write_on_s3"} | job)
        return said, relay

    before = state(root := fresh("undisturbed"))
    said, undisturbed = write(root)
    assert "done" in said, said
    after, chance, moments = state(root), random.Random(kind), Counter()
    assert before != after
    assert ("faults" in before, "faults" in after) == (kind == "repair", False)
    # Most requests only read, and a kill before the first change is the same at any of them.
    steps = range(undisturbed.seen.index(undisturbed.changes[0]), len(undisturbed.seen))
    for number in range(LONG or 1):
        step = chance.choice(steps)
        trial = (
            chance.choice(["kill before", "kill after", "kill soon"]),
            step,
            chance.random() / 100,
        )
        said, relay = write(root := fresh(f"killed-{number}"), *trial)
        assert "done" in said or said["status"] == -signal.SIGKILL, (trial, said)
        found = state(root) if "done" in said else recovered(root)
        assert found in ([after] if "done" in said else [before, after]), trial
        moments[
            moment(touched=relay.changes, landed=found == after, acknowledged="done" in said)
        ] += 1
        if found == before:
            said, _ = write(root)
            assert "done" in said, (trial, said)
            assert state(root) == after, trial
    for loss in ("hang up", "reset") if LONG else ["reset"]:
        said, relay = write(root := fresh(loss), loss)
        assert "done" in said, (loss, said)
        assert relay.lost
        assert state(root) == after, loss
    print(dict(moments), f"{len(relay.lost)} replies lost")


def test_eight_writers_at_once_lose_nothing(run, origin, tmp_path):
    world, rounds = copy_of(origin, tmp_path / "world"), 5 if LONG else 1
    before = state(world / "kb")
    said = run(*({"job": "race", "world": world, "number": n, "rounds": rounds} for n in range(8)))
    assert said == [{"done": [0], "status": 0}] * 8
    after = state(world / "kb")
    marks = [[1000 * (number + 1) + 10 * turn for turn in range(rounds)] for number in range(8)]
    recorded = {f"w{n}": [x for mark in marks[n] for x in rows(mark)["x"]] for n in range(8)}
    common = [x for each in recorded.values() for x in each if x not in marks[0]]
    assert after["rows"] == {"one": before["rows"]["one"] + common, **recorded}
    assert [len(each) for each in after["graphs"].values()] == [8 * rounds + 1, 8 * rounds]
    assert len(after["tokens"]) == 8 * rounds + 1
    assert len(after["log"]) == len(before["log"]) + (3 * 8 + 1) * rounds
