"""Write-once files in a folder."""

import errno
import os
import secrets
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from nkdna_kg.model.errors import StoreError
from nkdna_kg.store.side_by_side import side_by_side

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
        self._is_rooted = False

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
        written = self._place(key, data, overwrite)
        advice = "; `nkdna log` will show whether the commit arrived" * key.startswith("log/")
        with self._failures(f"write {key}", advice):
            self._flush_new([key])
        return written

    def put_all(self, files: Mapping[str, bytes]) -> None:
        """Write files in place of any that have their names, far sooner than one by one."""
        if not files:
            return
        staged = {key: self._staged() for key in files}
        with self._failures(f"write {next(iter(files))}"):
            self._make_root()
            try:
                # One write of the disk's journal then serves for all of them.
                for key, file in staged.items():
                    file.write_bytes(files[key])
                side_by_side(partial(flush, flags=os.O_RDWR), staged.values())
                for key in files:
                    (target := Path(self._prefix + key)).parent.mkdir(parents=True, exist_ok=True)
                    staged[key].replace(target)
                    del staged[key]
            except FileNotFoundError:
                # A forget has taken one for a dead writer's.
                for key in staged:
                    self._place(key, files[key], overwrite=True)
            finally:
                for file in staged.values():
                    with suppress(OSError):
                        file.unlink()
            self._flush_new(files)

    def move_all(self, moves: Mapping[str, str]) -> None:
        """Give files other names, in place of any that have them, unless another writer has."""
        for key, to in moves.items():
            with self._failures(f"move {key}"):
                (target := Path(self._prefix + to)).parent.mkdir(parents=True, exist_ok=True)
                try:
                    Path(self._prefix + key).replace(target)
                except FileNotFoundError:
                    if not self.exists(to):
                        raise
        with self._failures("flush the files"):
            self._flush_new(moves.values())

    def remove(self, key: str) -> None:
        """A file that is absent is no fault."""
        with self._failures(f"remove {key}"):
            Path(self._prefix + key).unlink(missing_ok=True)

    def keeps_removed(self, key: str) -> bool:
        """Whether this file's content would be kept, out of sight, if it were removed."""
        return False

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

    def _place(self, key: str, data: bytes, overwrite: bool) -> bool:
        staged, target = self._staged(), Path(self._prefix + key)
        with self._failures(f"write {key}"):
            self._make_root()
            try:
                staged.write_bytes(data)
                # A name must never outlive its content.
                flush(staged, os.O_RDWR)
                target.parent.mkdir(parents=True, exist_ok=True)
                staged.replace(target) if overwrite else os.link(staged, target)
            except FileExistsError:
                if not self.exists(key):
                    raise
                return False
            except FileNotFoundError:
                if staged.exists():
                    raise
                # A forget has taken it for a dead writer's, or someone has emptied the folder.
                staged.parent.mkdir(parents=True, exist_ok=True)
                return self._place(key, data, overwrite)
            finally:
                with suppress(OSError):
                    staged.unlink()
        return True

    def _staged(self) -> Path:
        return Path(f"{self._prefix}staging/{secrets.token_hex(8)}")

    def _make_root(self) -> None:
        """Until the first commit, a writer that died may have left the folder itself unflushed."""
        if not self._is_rooted:
            Path(self._prefix, "staging").mkdir(parents=True, exist_ok=True)
            for folder in () if self.exists("log") else Path(self._prefix).parents:
                # One that cannot be flushed is none that a writer has made.
                with suppress(OSError):
                    flush(folder, os.O_RDONLY)
            self._is_rooted = True

    def _flush_new(self, keys: Collection[str]) -> None:
        self._flush_folders(keys)
        self._flushed.update(keys)

    def _flush_folders(self, keys: Iterable[str]) -> None:
        if sys.platform == "win32":
            # No folder can be flushed there. Flushing a file writes NTFS's journal, with its name.
            for key in filter(self.exists, keys):
                flush(Path(self._prefix + key), os.O_RDWR)
        else:
            own = map(Path, dict.fromkeys(key.rpartition("/")[0] for key in keys))
            for folder in dict.fromkeys(each for path in own for each in (path, *path.parents)):
                flush(Path(self._prefix, folder), os.O_RDONLY)

    @contextmanager
    def _failures(self, action: str, advice: str = "") -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StoreError(
                f"cannot {action} in the knowledge base {self.root}: "
                f"{error.strerror or error}{advice}"
            ) from None


def flush(path: Path, flags: int) -> None:
    """Wait until a file, or the names in a folder, are on the disk."""
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
        if sys.platform == "darwin":
            import fcntl

            # There fsync stops at the drive's cache. A network share may offer no more.
            try:
                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            except OSError as error:
                if error.errno not in (errno.ENOTSUP, errno.EINVAL, errno.ENOTTY):
                    raise
    finally:
        os.close(descriptor)
