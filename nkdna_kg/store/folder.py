"""Write-once files in a folder."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import obstore
from obstore.exceptions import AlreadyExistsError, BaseError
from obstore.store import LocalStore

from nkdna_kg.model.errors import StoreError


class Folder:
    """A file appears whole or not at all, and is on the disk when `create` returns."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._prefix = f"{root.absolute()}{os.sep}"

    def exists(self, key: str) -> bool:
        # Runs before every decision, where pathlib and obstore take many times as long.
        return os.access(self._prefix + key, os.F_OK)

    def read(self, key: str) -> bytes:
        with self._failures(f"read {key}"):
            return Path(self._prefix + key).read_bytes()

    def create(self, key: str, data: bytes) -> bool:
        """Write a file unless it exists, and say whether this call wrote it."""
        staged = f"staging/{secrets.token_hex(8)}"
        root = Path(self._prefix)
        with self._failures(f"write {key}"):
            store = LocalStore(root, mkdir=True)
            try:
                obstore.put(store, staged, data, use_multipart=False)
                # obstore does not flush, and a name must never outlive its content.
                _flush(root / staged, os.O_RDWR)
                obstore.rename(store, staged, key, overwrite=False)
            except (AlreadyExistsError, FileExistsError):
                return False
            finally:
                (root / staged).unlink(missing_ok=True)
            if os.name == "posix":
                for parent in Path(key).parents:
                    _flush(root / parent, os.O_RDONLY)
        return True

    def names(self, key: str) -> list[str]:
        with self._failures(f"list {key}"):
            return sorted(path.name for path in Path(self._prefix + key).glob("*"))

    @contextmanager
    def _failures(self, action: str) -> Iterator[None]:
        try:
            yield
        except (OSError, BaseError) as error:
            cause = getattr(error, "strerror", None) or str(error).splitlines()[0]
            raise StoreError(
                f"cannot {action} in the knowledge base {self.root}: {cause}"
            ) from None


def _flush(path: Path, flags: int) -> None:
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
