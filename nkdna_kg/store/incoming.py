"""Where objects wait between arriving and counting, so that a transfer can resume.

Each domain has a place of its own, so what waits there was sent for that domain.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import TypeAlias, TypeVar

from nkdna_kg.model.errors import StoreError, ValidationError
from nkdna_kg.store.folder import Folder
from nkdna_kg.store.marks import file_name
from nkdna_kg.store.objects import digest

# Objects by their labels: HASH for content, and NAME.HASH for the rows of a batch.
Parcel: TypeAlias = dict[str, bytes]
Item = TypeVar("Item")
Result = TypeVar("Result")
AT_ONCE = 8
_LABEL = re.compile(r"([0-9a-f]{32}\.)?[0-9a-f]{64}")


def rows_name(batch_id: str) -> str:
    """Rows are asked for by their batch, since two copies of it may be written differently."""
    return file_name(batch_id)


def name_in(label: str) -> str:
    return label.partition(".")[0]


def hash_in(label: str) -> str:
    return label.rpartition(".")[2]


def side_by_side(job: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """For work that mostly waits, for a disk to flush or a server to answer."""
    if len(listed := list(items)) < 2:
        return list(map(job, listed))
    pool = ThreadPoolExecutor(AT_ONCE)
    try:
        return list(pool.map(job, listed))
    finally:
        pool.shutdown(cancel_futures=True)


class Incoming:
    def __init__(self, folder: Folder, key: str) -> None:
        self._folder, self._place = folder, f"incoming/{file_name(key)}"

    def labels(self) -> dict[str, str]:
        """Of what is waiting, by the names that it is asked for."""
        return {name_in(x): x for x in self._folder.names(self._place) if _LABEL.fullmatch(x)}

    def put(self, parcel: Mapping[str, bytes]) -> None:
        def put(label: str) -> None:
            if not _LABEL.fullmatch(label) or digest(parcel[label]) != hash_in(label):
                raise ValidationError(f"an object arrived damaged: {label[:100]!r} is not its hash")
            self._folder.create(f"{self._place}/{label}", parcel[label], overwrite=True)

        side_by_side(put, parcel)

    def read(self, label: str) -> bytes:
        try:
            data = self._folder.read(f"{self._place}/{label}")
        except StoreError:
            # It has been admitted meanwhile.
            data = self._folder.read(_home(label))
        if digest(data) != hash_in(label):
            raise ValidationError(f"the object {hash_in(label)[:12]} was damaged while it waited")
        return data

    def admit(self, labels: Iterable[str]) -> None:
        def admit(label: str) -> None:
            try:
                self._folder.move(f"{self._place}/{label}", _home(label))
            except StoreError:
                waits = self._folder.exists(f"{self._place}/{label}")
                if waits or not self._folder.exists(_home(label)):
                    raise

        side_by_side(admit, labels)

    def discard(self, labels: Iterable[str]) -> None:
        side_by_side(lambda label: self._folder.remove(f"{self._place}/{label}"), labels)


def _home(label: str) -> str:
    name = hash_in(label)
    return f"{'rows' if '.' in label else 'objects'}/{name[:2]}/{name[2:]}"
