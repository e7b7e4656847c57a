"""What is noted about a domain outside its history: its pin, and versions set aside in merges."""

from nkdna_kg.store.folder import Folder
from nkdna_kg.store.objects import digest
from nkdna_kg.store.versions import HASH


def file_name(text: str) -> str:
    """Stands for a name that not every file system can spell, or tell from another."""
    return digest(text.encode(errors="backslashreplace"))[:32]


def set_aside(folder: Folder, key: str, version: str) -> None:
    """Note that a version, which need not have been a head here, is held with its content."""
    folder.create(f"aside/{file_name(key)}/{version}", b"")


def versions_aside(folder: Folder, key: str) -> set[str]:
    return set(filter(HASH.fullmatch, folder.names(f"aside/{file_name(key)}")))


class Pins:
    """The versions at which pulling leaves domains."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._files = set(folder.names("pins"))

    def of(self, key: str) -> str | None:
        if (name := file_name(key)) not in self._files:
            return None
        return self._folder.read(f"pins/{name}").decode(errors="replace")

    def set(self, key: str, version: str | None) -> None:
        if version:
            self._folder.create(f"pins/{file_name(key)}", version.encode(), overwrite=True)
        elif file_name(key) in self._files:
            self._folder.remove(pin := f"pins/{file_name(key)}")
            self._folder.flush_removals([pin])
