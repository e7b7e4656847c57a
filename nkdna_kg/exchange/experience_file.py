"""A domain's recorded rows as a table that `record` reads again."""

from pathlib import Path

from nkdna_kg.exchange.files import replacing
from nkdna_kg.exchange.spreadsheets import csv_text
from nkdna_kg.learn.recording import NEXT_PREFIX
from nkdna_kg.model.experience import Experience
from nkdna_kg.model.integrity import RESERVED_PREFIX
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.store.rows import to_frame


def write_experience(knowledge: Knowledge, rows: Experience, path: Path) -> None:
    frame = to_frame(knowledge, rows).drop(f"{RESERVED_PREFIX}split")
    frame = frame.rename(
        lambda name: name.replace(f"{RESERVED_PREFIX}next:", NEXT_PREFIX).removeprefix(
            RESERVED_PREFIX
        )
    )
    with replacing(path) as partial:
        if path.suffix.lower() == ".parquet":
            frame.write_parquet(partial)
        else:
            partial.write_text(csv_text(frame.columns, frame.iter_rows()), "utf-8", newline="")
