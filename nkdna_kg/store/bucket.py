"""Write-once files under a prefix on S3."""

import os
import secrets
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, suppress
from functools import cached_property, partial

from obstore.exceptions import AlreadyExistsError, GenericError
from obstore.store import S3Store

from nkdna_kg.model.errors import StoreError
from nkdna_kg.store import s3_client
from nkdna_kg.store.folder import Folder
from nkdna_kg.store.locations import S3Url
from nkdna_kg.store.side_by_side import side_by_side

_PROBE = "staging/conditional-write"
_WRITE_ID = "nkdna-write"
_WRITE_ATTEMPTS = 3
_LARGE_BYTES = 1 << 18
_FETCHED_AT_ONCE = 16
_FETCHED_KEPT = 128


class Bucket(Folder):
    """Configured by the AWS environment variables, which are read when it is made."""

    lag = 1.0
    worth_keeping = 1 << 18

    def __init__(self, root: S3Url) -> None:
        self.root = root
        self._environment = _settings()
        self._store = s3_client.connect(root, self._environment)
        self._fetched: dict[str, bytes] = {}
        self._is_s3 = self._honours_conditions = False

    def exists(self, key: str) -> bool:
        with self._requesting(f"look for {key}"):
            try:
                self._store.head(key)
            except FileNotFoundError:
                return False
        return True

    def read(self, key: str) -> bytes:
        if (data := self._fetched.get(key)) is not None:
            return data
        with self._requesting(f"read {key}"):
            try:
                return bytes(self._store.get(key).bytes())
            except FileNotFoundError:
                raise self.damaged(key, "is missing") from None

    def prefetch(self, keys: Iterable[str]) -> None:
        def fetch(key: str) -> None:
            # A fault is for `read` to report, should the file be needed.
            with suppress(StoreError):
                fetched[key] = self.read(key)

        if absent := [key for key in keys if key not in self._fetched]:
            fetched = dict(list(self._fetched.items())[-_FETCHED_KEPT:])
            side_by_side(fetch, absent, _FETCHED_AT_ONCE)
            self._fetched = fetched

    def names(self, key: str) -> list[str]:
        with self._requesting(f"list {key}"):
            found = self._store.list_with_delimiter(key)
        paths = [*found["common_prefixes"], *(each["path"] for each in found["objects"])]
        # The client takes any web page for an empty listing.
        if not (paths or self._is_s3) and self.exists(f"staging/{secrets.token_hex(8)}"):
            raise StoreError(f"the server of {self.root} does not answer as S3 does")
        self._is_s3 = True
        return [path.rpartition("/")[2] for path in paths if path != key]

    def create(self, key: str, data: bytes, *, overwrite: bool = False) -> bool:
        with self._requesting(f"write {key}"):
            if overwrite:
                # The parts of an upload that is killed would stay, where no forget can list them.
                _insist(partial(self._store_for(data).put, key, data, use_multipart=False))
                return True
            self._check_conditions()
        advice = "; `nkdna log` will show whether the commit arrived" * key.startswith("log/")
        with self._requesting(f"write {key}", advice):
            return self._create(key, data)

    def put_all(self, files: Mapping[str, bytes]) -> None:
        side_by_side(lambda key: self.create(key, files[key], overwrite=True), files)

    def move_all(self, moves: Mapping[str, str]) -> None:
        def move(key: str) -> None:
            try:
                self._copy(key, moves[key])
            except StoreError:
                # Servers differ in what they answer for a source that is gone.
                if self.exists(key) or not self.exists(moves[key]):
                    raise
            self.remove(key)

        side_by_side(move, moves)

    def remove(self, key: str) -> None:
        with self._requesting(f"remove {key}"), suppress(FileNotFoundError):
            _insist(partial(self._store.delete, key))

    def keeps_removed(self, key: str) -> bool:
        with self._requesting(f"look for {key}"):
            try:
                return self._store.head(key)["version"] is not None
            except FileNotFoundError:
                return False

    def flush_removals(self, keys: Iterable[str]) -> None:
        """A deletion that the server has confirmed lasts."""

    def flush_names(self, keys: Iterable[str]) -> None:
        """What the server shows, lasts."""

    def _copy(self, key: str, to: str) -> None:
        # A copy can fail after its status 200, and the client knows only two such errors.
        for _ in range(_WRITE_ATTEMPTS):
            with self._requesting(f"move {key}"):
                self._patient_store.copy(key, to)
            if self.exists(to):
                return
        raise StoreError(f"cannot move {key} in the knowledge base {self.root}: no copy appears")

    def _check_conditions(self) -> None:
        if self._honours_conditions:
            return
        if self._create(_PROBE, b"") and self._create(_PROBE, b""):
            raise StoreError(
                f"the server of {self.root} ignores conditional writes (If-None-Match), so two "
                "writers could undo each other's commits; nothing was committed"
            )
        self._honours_conditions = True

    def _create(self, key: str, data: bytes) -> bool:
        # A write whose reply was lost is refused when it is sent again. The content cannot tell
        # whose the file is: two writers who each add 1 to a number write the same bytes.
        mark = {_WRITE_ID: secrets.token_hex(16)}
        for attempt in range(_WRITE_ATTEMPTS):
            time.sleep(attempt / 4)
            try:
                self._store_for(data).put(key, data, mode="create", attributes=mark)
                return True
            except (AlreadyExistsError, GenericError) as error:
                failure = error
            # S3 also refuses a write that races another, which may yet fail.
            with suppress(FileNotFoundError, GenericError):
                found = self._store.get(key, options={"head": True}).attributes
                return found.get(_WRITE_ID) == mark[_WRITE_ID]
        raise failure

    def _store_for(self, data: bytes) -> S3Store:
        return self._patient_store if len(data) > _LARGE_BYTES else self._store

    @cached_property
    def _patient_store(self) -> S3Store:
        """The wait for a reply includes the upload, or the copying."""
        if _settings() != self._environment:
            # A new client would take those, and so perhaps another server.
            return self._store
        return s3_client.connect(str(self.root), self._environment, patient=True)

    def _requesting(self, action: str, advice: str = "") -> AbstractContextManager[None]:
        s3_client.check_process(str(self.root))
        failure = f"cannot {action} in the knowledge base {self.root}"
        return s3_client.failures(failure, self._environment, advice)


def _settings() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name.startswith("AWS_")}


def _insist(request: Callable[[], object]) -> None:
    """The client repeats neither a DELETE whose connection is reset, nor a 400 RequestTimeout."""
    try:
        request()
    except GenericError:
        request()
