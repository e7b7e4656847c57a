"""What a push or a pull did."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Transfer:
    """Of one domain or graph. `version` is the one that the receiving side now has, if any.

    `result` is added, updated, merged, rows added, unchanged, newer (on the receiving side),
    pinned or skipped; in a repair, repaired or damaged (still).
    `objects` and `bytes` count what travelled.
    """

    name: str
    result: str
    version: str | None
    objects: int = 0
    bytes: int = 0

    @classmethod
    def of(cls, key: str, result: str, version: str | None, *sizes: int) -> "Transfer":
        return cls(key.partition("/")[2], result, version, *sizes)
