"""A real Ray cluster of two nodes, kept on 127.0.0.1."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

# For the nodes, and for every program that connects to them.
VARIABLES = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Ray then takes the loopback address for its own, and probes for no other.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_AUTH_MODE": "disabled",
}


class Nodes(NamedTuple):
    """All of the cluster's processes descend from `starter`. `second` is a node's own process."""

    address: str
    starter: psutil.Process
    second: psutil.Process


@contextmanager
def two_nodes() -> Iterator[Nodes]:
    """Each has one CPU. Their workers can import nothing of the current folder."""
    # Ray's sockets need a short path.
    with tempfile.TemporaryDirectory(prefix="ray") as home:
        environment = {**os.environ, **VARIABLES, "HOME": home, "RAY_TMPDIR": home}
        environment.pop("RAY_ADDRESS", None)
        command = [sys.executable, "-P", str(Path(__file__).absolute())]
        with subprocess.Popen(
            command, cwd=home, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        ) as process:
            starter = psutil.Process(process.pid)
            try:
                address, second = json.loads(process.stdout.readline())
                yield Nodes(address, starter, psutil.Process(second))
            finally:
                started = [*starter.children(recursive=True), starter]
                for each in started:
                    with suppress(psutil.NoSuchProcess):
                        each.kill()


def _serve() -> None:
    from ray._private.node import Node
    from ray.cluster_utils import Cluster

    # Even without a dashboard or usage reports, this server asks clouds' metadata addresses.
    assert Node.start_api_server and Node.start_log_monitor
    Node.start_api_server = Node.start_log_monitor = lambda *_, **__: None
    sizes = {"num_cpus": 1, "object_store_memory": 80 * 2**20, "node_ip_address": "127.0.0.1"}
    cluster = Cluster(enable_token_auth=False)
    # A dead node is noticed soon, and the machine's other work gets no task killed.
    watching = {"health_check_period_ms": 1000, "memory_monitor_refresh_ms": 0}
    cluster.add_node(**sizes, include_dashboard=False, no_monitor=True, _system_config=watching)
    second = cluster.add_node(**sizes).all_processes["raylet"][0].process
    print(json.dumps([cluster.address, second.pid]), flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    _serve()
