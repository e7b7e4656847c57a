import shutil

import pytest

from benchmarks import servers
from nkdna_kg.exchange.endpoints.client import Endpoint
from tests.other_servers.peers import PASSWORD, ROW_CAP, USER, Peer, Proxy


@pytest.fixture(autouse=True)
def no_waiting_and_no_credentials(monkeypatch):
    monkeypatch.setattr("nkdna_kg.exchange.endpoints.client.PAUSES", (0, 0))
    monkeypatch.setenv("no_proxy", "*")
    for name in ("USER", "PASSWORD", "TOKEN"):
        monkeypatch.delenv(f"NKDNA_SPARQL_{name}", raising=False)


@pytest.fixture(scope="session")
def oxigraph_server(tmp_path_factory):
    with servers.oxigraph(tmp_path_factory.mktemp("oxigraph")) as server:
        yield server


@pytest.fixture(scope="session")
def virtuoso_server(tmp_path_factory):
    """Anyone may read, and one account may write."""
    if not shutil.which("virtuoso-t"):
        pytest.skip("needs Virtuoso")
    account = f"DB.DBA.USER_CREATE('{USER}', '{PASSWORD}'); GRANT SPARQL_UPDATE TO \"{USER}\";"
    with servers.virtuoso(tmp_path_factory.mktemp("virtuoso"), account, rows=ROW_CAP) as server:
        yield server


@pytest.fixture
def oxigraph(oxigraph_server):
    Endpoint(oxigraph_server.url).update("DROP ALL")
    return Peer(oxigraph_server.url)


@pytest.fixture
def virtuoso(virtuoso_server, monkeypatch):
    monkeypatch.setenv("NKDNA_SPARQL_USER", USER)
    monkeypatch.setenv("NKDNA_SPARQL_PASSWORD", PASSWORD)
    peer = Peer(f"{virtuoso_server.url}-auth")
    for graph in peer.graphs():
        peer.update(f"DROP SILENT GRAPH <{graph}>")
    return peer


@pytest.fixture(params=["oxigraph", "virtuoso"])
def peer(request):
    """Each real server in turn, with no graph of ours on it."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def proxy(oxigraph):
    with Proxy(oxigraph.url) as running:
        yield running
