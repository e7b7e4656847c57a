import pytest

from nkdna_kg import KnowledgeBase
from tests.server.running import serving

TOKEN = "the-token-of-these-tests"


@pytest.fixture(scope="session")
def own_graphs(tmp_path_factory):
    """With a token for reading it answers to any host name, as the suites need."""
    kb = KnowledgeBase(tmp_path_factory.mktemp("w3c") / "kb")
    tokens = {"NKDNA_TOKEN": TOKEN, "NKDNA_READ_TOKEN": TOKEN.upper()}
    with serving(kb, "--writable", "--own-graphs", "--workers", "1", **tokens) as server:
        server.token = TOKEN
        yield server


@pytest.fixture
def endpoint(own_graphs):
    assert own_graphs.update("DROP ALL").status == 204
    return own_graphs
