"""A hub is killed while it takes a write, alone or with its workers, and is started again.

NKDNA_MISHAPS is how many kills each kind of write suffers.
"""

import random
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from http.client import HTTPException

import psutil
import pytest

from nkdna_kg import KnowledgeBase, RemoteError
from tests.server.running import serving
from tests.store.aftermath import LONG, moment, state
from tests.store.mishaps import rows

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="watches the times of folders")
GRAPHS = "urn:example:g", "urn:example:h", "urn:example:put"


def fact(number):
    return f"<urn:example:s> <urn:example:p> <urn:example:o{number}>"


# Each gives a write that can be repeated, and the parts of the hub's state that it changes.


def push(sender, number, before):
    sender.record("one", rows(10 * number), target="y")
    sender.add_rules("one", f"IF x = {10 * number} THEN a")
    ours = state(sender.path)
    changed = {"rows": ours["rows"], "rules": ours["rules"]}
    return lambda hub: sender.push(hub.base, with_experience=True), changed


def update(sender, number, before):
    def write(hub):
        steps = (
            f"DROP SILENT GRAPH <{iri}>; INSERT DATA {{ GRAPH <{iri}> {{ {fact(number)} }} }}"
            for iri in GRAPHS[:2]
        )
        reply = hub.update(";".join(steps))
        assert reply.status in (200, 204), reply.text

    return write, {"graphs": before["graphs"] | {iri: [fact(number)] for iri in GRAPHS[:2]}}


def put(sender, number, before):
    facts = sorted(fact(number + place) for place in range(50))

    def write(hub):
        headers = {"Content-Type": "text/turtle"} | hub.bearer
        reply = hub.request("PUT", f"/data?graph={GRAPHS[2]}", " .".join([*facts, ""]), headers)
        assert reply.status in (200, 201, 204), reply.text

    return write, {"graphs": before["graphs"] | {GRAPHS[2]: facts}}


def files(kb):
    return {file for file in kb.path.rglob("*") if file.is_file()}


def wait_for_steps(kb, writing, steps):
    """Every file that is written changes `staging` as it comes, and as it goes."""
    seen = {(staging := kb.path / "staging").stat().st_mtime_ns}
    while len(seen) <= steps and not writing.done():
        time.sleep(0.0001)
        seen.add(staging.stat().st_mtime_ns)
    return len(seen) - 1


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def kill(hub, *, with_workers):
    """Gives the files as the server left them, and returns once its workers have gone too."""
    workers = psutil.Process(hub.process.pid).children(recursive=True)
    assert workers
    for worker in workers if with_workers else ():
        worker.suspend()
    hub.process.kill()
    hub.process.wait()
    left, deadline = files(hub.kb), time.monotonic() + 20
    try:
        while not (with_workers or all(map(has_ended, workers))):
            assert time.monotonic() < deadline, "a worker outlives its server"
            time.sleep(0.02)
    finally:
        for worker in workers:
            with suppress(psutil.NoSuchProcess):
                worker.kill()
    return left


def test_a_killed_hub_has_each_write_whole_or_not_at_all(a, tmp_path, monkeypatch):
    kb, chance, moments = KnowledgeBase(tmp_path / "hub"), random.Random(1), Counter()
    secret = kb.tokens.create("all", write="*", rows="*", graphs="write")
    monkeypatch.setenv("NKDNA_HUB_TOKEN", secret)
    with ExitStack() as running, ThreadPoolExecutor(1) as client:

        def start():
            running.close()
            hub = running.enter_context(serving(kb, "--writable", "--workers", "1"))
            hub.token = secret
            return hub

        hub, kinds, steps = start(), [push, update, put], {}
        for kind in kinds:
            writing = client.submit(kind(a, 0, state(kb.path))[0], hub)
            steps[kind] = wait_for_steps(kb, writing, sys.maxsize)
            writing.result()
        for number, kind in enumerate(kinds * LONG or kinds[:2], 1):
            before, old_files = state(kb.path), files(kb)
            write, changed = kind(a, number, before)
            step, delay = chance.randrange(steps[kind] + 2), chance.uniform(0, 0.003)
            trial = kind.__name__, "with workers" if number % 2 else "alone"
            wait_for_steps(kb, writing := client.submit(write, hub), step)
            time.sleep(delay)
            left = kill(hub, with_workers=number % 2)
            acknowledged = False
            with suppress(RemoteError, ConnectionError, HTTPException):
                writing.result()
                acknowledged = True
            found, touched = state(kb.path), files(kb) != old_files
            write(hub := start())
            after = state(kb.path)
            assert after == before | changed | {"log": after["log"]}, trial
            assert after["log"][1:] == before["log"], trial
            assert found in ([after] if acknowledged else [before, after]), trial
            # A worker asks its server before it commits, and by then has written its objects.
            assert found == before or left != old_files, trial
            when = moment(touched=touched, landed=found == after, acknowledged=acknowledged)
            moments[*trial, when] += 1
    print(*sorted(moments.items()), sep="\n")
