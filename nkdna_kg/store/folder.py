"""Write-once files in a folder."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from nkdna_kg.model.errors import StoreError

if TYPE_CHECKING:
    from nkdna_kg.store.locations import Location


class Folder:
    """A file appears whole or not at all, and is on the disk when `create` returns."""

    # For how many seconds deciding may go on without looking for a newer commit.
    lag = 0.0
    # Objects of fewer bytes are better kept in memory than read again.
    worth_keeping = 0

    def __init__(self, root: Path) -> None:
        self.root: Location = root
        self._prefix = f"{root.absolute()}{os.sep}"
        # The files that this object has named and flushed since the last `flush_names`.
        self._flushed: set[str] = set()

    def exists(self, key: str) -> bool:
        # Runs before every decision, where pathlib and obstore take many times as long.
        return os.access(self._prefix + key, os.F_OK)

    def read(self, key: str) -> bytes:
        with self._failures(f"read {key}"):
            try:
                with open(self._prefix + key, "rb", buffering=0) as file:  # noqa: PTH123
                    return file.readall()
            except FileNotFoundError:
                raise self.damaged(key, "is missing") from None

    def prefetch(self, keys: Iterable[str]) -> None:
        """These small files, which never change, are about to be read. A disk needs no warning."""

    def names(self, key: str) -> list[str]:
        with self._failures(f"list {key}"):
            try:
                return os.listdir(self._prefix + key)  # noqa: PTH208
            except FileNotFoundError:
                return []

    def create(self, key: str, data: bytes, *, overwrite: bool = False) -> bool:
        """Write a file unless it exists, and say whether this call wrote it."""
        # Imported here, since most commands only read.
        import obstore
        from obstore.exceptions import AlreadyExistsError, BaseError
        from obstore.store import LocalStore

        staged = f"staging/{secrets.token_hex(8)}"
        root = Path(self._prefix)
        with self._failures(f"write {key}", BaseError):
            made = [folder for folder in (root, *root.parents) if not folder.exists()]
            (root / "staging").mkdir(parents=True, exist_ok=True)
            try:
                (root / staged).write_bytes(data)
                try:
                    # A name must never outlive its content.
                    _flush(root / staged, os.O_RDWR)
                    obstore.rename(LocalStore(root), staged, key, overwrite=overwrite)
                    written = True
                except (AlreadyExistsError, FileExistsError):
                    written = False
                except (OSError, BaseError):
                    if self.exists(staged) or self.exists(key):
                        raise
                    # A forget has taken it for a dead writer's.
                    return self.create(key, data, overwrite=overwrite)
            finally:
                with suppress(OSError):
                    (root / staged).unlink()
        advice = "; `nkdna log` will show whether the commit arrived" * key.startswith("log/")
        with self._failures(f"write {key}", advice=advice):
            self._flush_folders([key], *(new.parent for new in made))
        self._flushed.add(key)
        return written

    def move(self, key: str, to: str) -> None:
        """Give a file another name, in place of any file that has it."""
        target = Path(self._prefix + to)
        with self._failures(f"move {key}"):
            target.parent.mkdir(parents=True, exist_ok=True)
            Path(self._prefix + key).replace(target)
            self._flush_folders([to])
        self._flushed.add(to)

    def remove(self, key: str) -> None:
        """A file that is absent is no fault."""
        with self._failures(f"remove {key}"):
            Path(self._prefix + key).unlink(missing_ok=True)

    def flush_removals(self, keys: Iterable[str]) -> None:
        """So that no loss of power brings these files back."""
        for key in {key.rpartition("/")[0]: key for key in keys}.values():
            with self._failures(f"remove {key}"), suppress(FileNotFoundError):
                self._flush_folders([key])

    def flush_names(self, keys: Iterable[str]) -> None:
        """Of files that are here. A writer that died may have left one named, but not flushed."""
        flushed, self._flushed = self._flushed, set()
        with self._failures("flush the files"):
            self._flush_folders(key for key in keys if key not in flushed and self.exists(key))

    def damaged(self, key: str, fault: str) -> StoreError:
        return StoreError(f"the knowledge base {self.root} is damaged: {key} {fault}")

    def _flush_folders(self, keys: Iterable[str], *more: Path) -> None:
        if os.name == "posix":
            parents = dict.fromkeys(parent for key in keys for parent in Path(key).parents)
            for folder in (*(Path(self._prefix, parent) for parent in parents), *more):
                _flush(folder, os.O_RDONLY)

    @contextmanager
    def _failures(
        self, action: str, other: type[Exception] = OSError, advice: str = ""
    ) -> Iterator[None]:
        try:
            yield
        except (OSError, other) as error:
            cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
            raise StoreError(
                f"cannot {action} in the knowledge base {self.root}: {cause}{advice}"
            ) from None


def _flush(path: Path, flags: int) -> None:
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
