"""The same results on a real Ray cluster of two nodes, whatever dies there."""

import os
import pickle
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import chain

import gymnasium
import psutil
import pytest

from benchmarks.ray_nodes import VARIABLES, two_nodes
from benchmarks.s3_server import Relay, free_ports
from nkdna_kg import InputError, KnowledgeBase, NkdnaError
from nkdna_kg.api.engines import deciding_afar, ray_connection
from nkdna_kg.model import limits
from tests.cluster.support import assert_same_steps
from tests.support import loan_rows, nkdna, write_csv

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Ray's clusters run on Linux")


@pytest.fixture(autouse=True)
def _kept_on_loopback(monkeypatch):
    for name, value in VARIABLES.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def nodes():
    with two_nodes() as nodes:
        try:
            yield nodes
        finally:
            if ray := sys.modules.get("ray"):
                ray.shutdown()


def test_a_cluster_gives_the_same_results(nodes, kb, tmp_path, monkeypatch):
    """One test, since a cluster is slow to start and the last part takes a node away."""
    here, there = KnowledgeBase(tmp_path / "here"), KnowledgeBase(tmp_path / "there")
    collects_by_command(here, there, nodes.address)
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    learns(here, there, nodes.address, tmp_path)
    assert signal.signal(signal.SIGTERM, before) is signal.default_int_handler
    reports_faults(there, nodes.address)
    monkeypatch.setattr(limits, "CHUNK_VALUES", 700)
    decides(kb, nodes, tmp_path / "cases.csv")
    for name, victims in (("worker", []), ("node", [nodes.second])):
        here.collect(name, env="CartPole-v1", steps=6000)
        collect_and_kill(there, name, nodes, victims, tmp_path / name)
        assert_same_steps(here, there, name)


def collects_by_command(here, there, address):
    for kb in (here, there):
        kb.collect("pole", env="CartPole-v1", steps=100)
        kb.add_rules("pole", "IF observation_3 < 0 THEN 0\nIF observation_3 >= 0 THEN 1")
    here.collect("pole", steps=3000)
    done = nkdna(there, "collect", "pole", "--steps", 3000, "--ray", address)
    assert (done.stdout, done.stderr) == (
        "Recorded 3,000 rows; pole has 3,100.\n",
        "Taking 3,000 steps...\n",
    )
    assert_same_steps(here, there, "pole")


def learns(here, there, address, folder):
    (maze := folder / "maze.txt").write_text("S.\n.G\n")
    for kb, ray in ((here, None), (there, address)):
        kb.learn("maze", env=maze, steps=200, layers=[8], ray=ray)
        kb.collect("maze", steps=100, using="network", ray=ray)
    assert_same_steps(here, there, "maze")
    assert here["maze"].knowledge.network.graph == there["maze"].knowledge.network.graph


def decides(kb, nodes, file):
    rows = loan_rows(2000, seed=1)
    rows[1500]["housing"] = "castle"
    kb.record("recalled", loan_rows(100), target="verdict", ignore=["rate"])
    kb.add_rules("loans", "CONSTRAINT c: NEVER good WHEN age < 21\nIF months > 48 THEN bad")
    for name, using in (
        ("rates", "all"),
        ("recalled", "all"),
        ("loans", "rules"),
        ("loans", "all"),
    ):
        expected = list(kb[name].decide_all(write_csv(file, rows), using=using))
        assert list(kb[name].decide_all(file, using=using, ray=nodes.address)) == expected
    assert "cases.csv, line 1502" in expected[1500].error

    chunks = kb["loans"].decide_chunks(file, ray=nodes.address)
    first = next(chunks)
    assert len(first) < 200
    # Workers are the only children of a node that have loaded a network.
    # Ray may have given every chunk so far to one node.
    raylets = [p for p in nodes.starter.children() if p.name() == "raylet"]
    assert nodes.second in raylets
    children = chain.from_iterable(raylet.children() for raylet in raylets)
    workers = [p for p in children if "onnxruntime" in str(p.memory_maps())]
    assert workers
    for worker in workers:
        worker.kill()
    assert [*first, *chain.from_iterable(chunks)] == expected

    here, there = (
        nkdna(kb, "decide", "loans", file, *ray) for ray in ([], ["--ray", nodes.address])
    )
    assert (there.returncode, there.stdout, there.stderr) == (2, here.stdout, here.stderr)


def reports_faults(kb, address):
    driver, commits = os.getpid(), len(kb.log())

    def unpaid():
        return gymnasium.wrappers.TransformReward(gymnasium.make("CartPole-v1"), lambda _: 1e999)

    def homesick():
        if os.getpid() != driver:
            import absent_simulator  # noqa: F401
        return gymnasium.make("CartPole-v1")

    for env, said in (
        (unpaid, "^the environment gave a reward that is not a finite number$"),
        (homesick, "'absent_simulator'; every node needs the same packages"),
        (gymnasium.make("CartPole-v1"), "give env= a function"),
    ):
        with pytest.raises(NkdnaError, match=said):
            kb.collect("faulty", env=env, steps=50, ray=address)
    assert len(kb.log()) == commits


def collect_and_kill(kb, name, nodes, victims, sign):
    """A worker on the second node halts in the middle of its episodes, and says who it is."""
    node = nodes.second.pid

    class Halting(gymnasium.Wrapper):
        taken = 0

        def step(self, action):
            self.taken += 1
            if self.taken == 5 and not sign.is_symlink():
                if os.getppid() == node:
                    sign.symlink_to(str(os.getpid()))
                    time.sleep(300)
                # So that the other node leaves some work for the second.
                time.sleep(1)
            return super().step(action)

    def kill():
        while not sign.is_symlink():
            assert not ended, "the second node got no work"
            time.sleep(0.05)
        worker = psutil.Process(int(sign.readlink().name))
        assert nodes.starter in worker.parents()
        for victim in (*victims, worker):
            victim.kill()

    ended = []
    with ThreadPoolExecutor(1) as pool:
        killed = pool.submit(kill)
        try:
            kb.collect(
                name,
                env=lambda: Halting(gymnasium.make("CartPole-v1")),
                steps=6000,
                ray=nodes.address,
            )
        finally:
            ended.append(True)
        killed.result()


@pytest.mark.parametrize(
    ("address", "said"),
    [
        ("127.0.0.1:{port}", "no Ray cluster answers at 127.0.0.1"),
        ("ray://127.0.0.1:{port}", "takes no ray:// address.*one of its nodes"),
        ("http://127.0.0.1:{port}", "takes HOST:PORT"),
        ("127.0.0.1", "takes HOST:PORT"),
        ("", "takes HOST:PORT"),
    ],
)
def test_a_wrong_address_changes_nothing(empty, address, said):
    with pytest.raises(InputError, match=said):
        empty.collect("pole", env="CartPole-v1", ray=address.format(port=free_ports(1)[0]))
    assert not empty.path.exists()


@pytest.mark.parametrize(
    ("address", "said"),
    [
        ("ray://127.0.0.1:{port}", "RAY_ADDRESS.*takes no ray:// address"),
        ("http://127.0.0.1:{port}", "RAY_ADDRESS.*takes HOST:PORT"),
        ("127.0.0.1:{port}", "no Ray cluster answers at 127.0.0.1"),
    ],
)
def test_auto_checks_the_address_in_the_environment(monkeypatch, address, said):
    monkeypatch.setenv("RAY_ADDRESS", address.format(port=free_ports(1)[0]))
    with pytest.raises(InputError, match=said):
        ray_connection.connect("auto")


def test_the_current_folder_is_not_uploaded_under_uv():
    program = """if True:
        from nkdna_kg.api.engines.ray_connection import _defaults
        with _defaults(loopback=True):
            from ray._private.ray_constants import RAY_ENABLE_UV_RUN_RUNTIME_ENV
        print(RAY_ENABLE_UV_RUN_RUNTIME_ENV)"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"


def test_a_web_server_is_not_taken_for_a_cluster(empty):
    with Relay("") as web, pytest.raises(InputError, match="something else does"):
        empty.collect("pole", env="CartPole-v1", ray=web.endpoint.removeprefix("http://"))


def test_rows_travel_only_where_they_can_decide(kb, monkeypatch):
    sent = []
    monkeypatch.setattr(deciding_afar, "mapped", lambda _, parcel, *rest: sent.append(parcel) or [])
    kb.record("recalled", loan_rows(100), target="verdict", ignore=["rate"])
    for name, using in (("loans", "all"), ("loans", "rules"), ("recalled", "all")):
        list(kb[name].decide_chunks(loan_rows(2), using=using, ray="unused"))
    assert [b"Experience" in pickle.dumps(parcel) for parcel in sent] == [False, False, True]


def test_without_ray_the_error_names_the_extra(empty, monkeypatch):
    monkeypatch.setattr(ray_connection, "find_spec", lambda _: None)
    with pytest.raises(InputError, match=r'pip install "\.\[ray\]"'):
        empty.collect("pole", env="CartPole-v1", ray=f"127.0.0.1:{free_ports(1)[0]}")
