import pytest

from nkdna_kg.exchange import survey
from nkdna_kg.model import limits
from nkdna_kg.store import rows, snapshot
from nkdna_kg.store.folder import Folder


@pytest.fixture
def shrink(monkeypatch):
    """From this call on, a few hundred rows are a large table, and a domain of them is sampled."""

    def to(chunk_values=700, sample_rows=1_000_000):
        monkeypatch.setattr(limits, "CHUNK_VALUES", chunk_values)
        monkeypatch.setattr(limits, "SAMPLE_ROWS", sample_rows)
        monkeypatch.setattr(
            limits, "SAMPLE_VALUES", 2_000 if sample_rows > 10**5 else 7 * sample_rows
        )
        monkeypatch.setattr(survey, "SAMPLED_CELLS", 120)
        monkeypatch.setattr(survey, "_DISTINCT_CELLS", 40)
        monkeypatch.setattr(snapshot, "_SMALL_BATCH", 10)
        monkeypatch.setattr(rows, "_MANY_ROWS", 50)

    return to


@pytest.fixture
def reads(monkeypatch):
    """The keys of the files that are read from any knowledge base."""
    keys, read = [], Folder.read
    monkeypatch.setattr(Folder, "read", lambda self, key: keys.append(key) or read(self, key))
    return keys
