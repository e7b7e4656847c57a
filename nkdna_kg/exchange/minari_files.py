"""The files of a Minari data set, which may come from anyone.

Minari's own readers follow every link, and unpack all of an episode whatever its size. Ours read
only what a step needs, and count it first.
"""

from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

from nkdna_kg.exchange.files import inflation_limit
from nkdna_kg.model.errors import InputError
from nkdna_kg.model.network import Array

Place: TypeAlias = tuple[str | int, ...]
# An episode. From the keys that lead to an array, and whether it may be of images, to its rows or
# the images' files. None if no array is there.
Episode: TypeAlias = Callable[[Place, bool], Array | list[bytes] | None]


class Files:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self._seen: set[Path] = set()
        self._size = self._unpacked = 0

    def own(self, path: Path) -> Path:
        """The file itself, whose size then adds to what may be unpacked."""
        real, name = path.resolve(), path.relative_to(self.folder).as_posix()
        if not real.is_relative_to(self.folder):
            raise InputError(f"{name} is outside the data set's own folder; copy it there")
        if not real.is_file():
            raise InputError(f"it has no file {name}")
        if real not in self._seen:
            self._seen.add(real)
            self._size += real.stat().st_size
        return real

    def count(self, size: int) -> None:
        """Call it with a number of bytes, before they are unpacked."""
        self._unpacked += max(size, 0)
        if self._unpacked > (limit := inflation_limit(self._size)):
            raise InputError(
                f"it would unpack to more than {limit:,} bytes; if it is sound, save it again "
                "as HDF5 without compression"
            )

    def count_values(self, values: int) -> None:
        """Each becomes a double."""
        self.count(8 * values)


def spelt(place: Place) -> str:
    return "/".join(map(str, place))
