"""Which rows a batch's id stands for.

A domain's holdings map the ids of its batches to row objects. A commit names them beside the
version, outside the hashed history, so that a batch can be present, withheld or forgotten
without changing any version.
"""

import json
from collections.abc import Mapping

from nkdna_kg.model.experience import Experience
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.store.folder import Folder
from nkdna_kg.store.objects import Objects, canonical_json
from nkdna_kg.store.recent_rows import RecentRows


class Batches:
    def __init__(self, folder: Folder) -> None:
        self.objects = Objects(folder, "rows")
        self.recent = RecentRows()

    def holdings(self, name: str | None) -> dict[str, str]:
        return dict(json.loads(self.objects.get(name))) if name else {}

    def write_holdings(self, holdings: Mapping[str, str]) -> str | None:
        return self.objects.put(canonical_json(holdings)) if holdings else None

    def write_rows(self, knowledge: Knowledge, rows: Experience) -> str:
        # Imported here, since most commands touch no rows.
        from nkdna_kg.store.rows import to_parquet
        from nkdna_kg.store.staging import Staged

        if isinstance(rows, Staged) and rows.surely_fits(knowledge):
            return self.objects.put(rows.parquet())
        return self.objects.put(to_parquet(knowledge, rows))
