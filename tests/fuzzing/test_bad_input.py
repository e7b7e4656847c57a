"""Mutations and bombs, in a child process under a cap. Each test is one loop, for one child."""

import re
import socket
from collections import Counter
from contextlib import closing

import pytest

pytest.importorskip("resource", reason="the cap is a POSIX one")

from tests.fuzzing import bombs, data_sets, targets
from tests.fuzzing.capped import MEMORY, SECONDS, Capped


@pytest.fixture(scope="module")
def child():
    with closing(Capped()) as capped:
        yield capped


def test_a_mutation_gives_a_result_or_our_error(child, tmp_path):
    for name, (_, quick) in targets.TARGETS.items():
        kinds = Counter()
        for seed in range(quick):
            outcome = child.call(targets.run, name, seed, tmp_path / "input")
            assert outcome.kind != "fault", f"{name}, seed {seed}, in {tmp_path}:\n{outcome.text}"
            kinds[outcome.kind] += 1
        assert len(kinds) == 2, f"every mutation of {name} gave a {min(kinds)}"


def test_a_bomb_is_refused_quickly_and_reaches_nothing(child, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        for name, (message, *_) in bombs.BOMBS.items():
            (folder := tmp_path / re.sub(r"\W", "_", name)).mkdir()
            outcome = child.call(bombs.run, name, folder, address)
            assert outcome.kind == "refusal", f"{name}:\n{outcome.text}"
            assert re.search(message, outcome.text.replace(folder.name, "")), name
            # Well within the cap, so that the cap itself was not the cause.
            assert outcome.peak < MEMORY / 3, name
            assert outcome.seconds < SECONDS / 2, name
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert not list(tmp_path.rglob("outside"))


def test_a_data_set_that_asks_for_much_is_refused_quickly(child, tmp_path):
    for name, (message, *_) in data_sets.BOMBS.items():
        (folder := tmp_path / name).mkdir()
        outcome = child.call(data_sets.run, name, folder)
        assert outcome.kind == "refusal", f"{name}:\n{outcome.text}"
        assert re.search(message, outcome.text.replace(str(folder), "")), name
        assert outcome.peak < MEMORY / 3, name
        assert outcome.seconds < SECONDS / 2, name
