"""What the operator chooses."""

from dataclasses import dataclass
from pathlib import Path

from nkdna_kg.sparql.budget import Budget
from nkdna_kg.store.locations import Location


@dataclass(frozen=True)
class Settings:
    """The options of `nkdna serve`."""

    root: Location
    host: str
    port: int
    budget: Budget
    workers: int
    writable: bool
    own_graphs: bool
    allow_hosts: tuple[str, ...]
    cors: tuple[str, ...]
    log: Path | None
