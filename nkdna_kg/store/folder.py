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
                # A name must never outlive its content.
                _flush(root / staged, os.O_RDWR)
                try:
                    obstore.rename(LocalStore(root), staged, key, overwrite=overwrite)
                except (AlreadyExistsError, FileExistsError):
                    return False
            finally:
                with suppress(OSError):
                    (root / staged).unlink()
            self._flush_folders(key, *(new.parent for new in made))
        return True

    def move(self, key: str, to: str) -> None:
        """Give a file another name, in place of any file that has it."""
        target = Path(self._prefix + to)
        with self._failures(f"move {key}"):
            target.parent.mkdir(parents=True, exist_ok=True)
            Path(self._prefix + key).replace(target)
            self._flush_folders(to)

    def remove(self, key: str) -> None:
        """A file that is absent is no fault."""
        with self._failures(f"remove {key}"):
            Path(self._prefix + key).unlink(missing_ok=True)

    def flush_removals(self, keys: Iterable[str]) -> None:
        """So that no loss of power brings these files back."""
        for key in {key.rpartition("/")[0]: key for key in keys}.values():
            with self._failures(f"remove {key}"), suppress(FileNotFoundError):
                self._flush_folders(key)

    def damaged(self, key: str, fault: str) -> StoreError:
        return StoreError(f"the knowledge base {self.root} is damaged: {key} {fault}")

    def _flush_folders(self, key: str, *more: Path) -> None:
        if os.name == "posix":
            for folder in (*(Path(self._prefix, parent) for parent in Path(key).parents), *more):
                _flush(folder, os.O_RDONLY)

    @contextmanager
    def _failures(self, action: str, other: type[Exception] = OSError) -> Iterator[None]:
        try:
            yield
        except (OSError, other) as error:
            cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
            raise StoreError(
                f"cannot {action} in the knowledge base {self.root}: {cause}"
            ) from None


def _flush(path: Path, flags: int) -> None:
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
