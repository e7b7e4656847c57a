"""Which rows a batch's id stands for.

This mapping lies outside the hashed history, so that a batch can be present, withheld or
forgotten without changing any version.
"""

from typing import TYPE_CHECKING

from nkdna_kg.model.experience import Batch, Experience
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.store.folder import Folder
from nkdna_kg.store.objects import Objects, digest

if TYPE_CHECKING:
    from nkdna_kg.runtime.table import Table


class Batches:
    """Imports the table library on first use, since most commands touch no rows."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._rows = Objects(folder, "rows")

    def has(self, domain: str, batch: Batch) -> bool:
        return self._folder.exists(_key(domain, batch.id))

    def table(self, domain: str, batch: Batch) -> "Table":
        from nkdna_kg.store.rows import table_of

        name = self._folder.read(_key(domain, batch.id)).decode(errors="replace")
        return table_of(self._rows.get(name), f"batch {batch.id} of {domain}", batch.size)

    def read(self, knowledge: Knowledge, batch: Batch) -> Experience:
        from nkdna_kg.store.rows import from_table

        return from_table(knowledge, self.table(knowledge.name, batch))

    def write(self, knowledge: Knowledge, batch_id: str, rows: Experience) -> None:
        from nkdna_kg.store.rows import to_parquet

        name = self._rows.put(to_parquet(knowledge, rows))
        self._folder.create(_key(knowledge.name, batch_id), name.encode())


def _key(domain: str, batch_id: str) -> str:
    # Hashed, since some file systems ignore letter case and an imported id can be any text.
    return f"batches/{digest(domain.encode())[:16]}/{digest(batch_id.encode())[:32]}"
