"""What two knowledge bases tell each other in a transfer, and how that is written for a hub."""

import io
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol

from nkdna_kg.exchange.archives import Archive
from nkdna_kg.model import limits
from nkdna_kg.model.errors import InputError, StoreError, ValidationError
from nkdna_kg.store.incoming import Parcel, rows_name
from nkdna_kg.store.log import Head
from nkdna_kg.store.objects import NewerFormatError
from nkdna_kg.store.versions import Version

# A parcel ends with the object that takes it past this size.
PARCEL_BYTES = 8 * 2**20


class WithheldError(InputError):
    """A version that tells of its rows, and so does not travel without them."""


@dataclass(frozen=True)
class Offer:
    """`lineage` has the version on offer, and then the earlier ones that the other may lack.

    Those of them that were set `aside` come with their content.
    `batches` are those whose rows can be had. It `is_new` if the sender has forgotten, as a whole,
    the domain or graph that the other has under this name.
    """

    lineage: tuple[Version, ...]
    aside: tuple[str, ...] = ()
    batches: tuple[str, ...] = ()
    is_new: bool = False

    @property
    def version(self) -> Version:
        return self.lineage[0]

    @cached_property
    def has_rows(self) -> frozenset[str]:
        return frozenset(self.batches)

    @cached_property
    def with_content(self) -> list[Version]:
        return [self.version, *(each for each in self.lineage[1:] if each.hash in self.aside)]

    def names_of(self, version: Version) -> list[str]:
        """By which its parts are asked for."""
        rows = map(rows_name, self.batches if version == self.version else ())
        return [version.triples, *version.tensors, *rows]

    def to_json(self) -> dict[str, Any]:
        lineage = [version.to_bytes().decode() for version in self.lineage]
        fields = {"lineage": lineage, "aside": self.aside, "batches": self.batches}
        return {**fields, "new": True} if self.is_new else fields

    @classmethod
    def from_json(cls, fields: Any) -> "Offer":
        """Versions that the first does not follow from are dropped."""
        lineage, aside, batches = (texts_in(fields, x) for x in ("lineage", "aside", "batches"))
        try:
            versions = [Version.from_bytes(text.encode(errors="replace")) for text in lineage]
        except NewerFormatError:
            raise
        except StoreError as error:
            raise ValidationError(str(error)) from None
        by_hash = {version.hash: version for version in versions}
        reached = [by_hash.pop(version.hash) for version in versions[:1]]
        for version in reached:
            reached += [by_hash.pop(name) for name in set(version.parents) if name in by_hash]
        if not reached or len(aside) > limits.VERSIONS_ASIDE_SENT:
            raise ValidationError("the offer has no version, or too many with their content")
        is_new = fields.get("new") is True
        return cls(tuple(reached), tuple(aside), tuple(dict.fromkeys(batches)), is_new)


class Landed(NamedTuple):
    """What became of an offer, in a word, and the version that is now current.

    `notes` say what that version has taken away.
    """

    result: str
    version: str
    notes: Sequence[str] = ()


class Remote(Protocol):
    """One end of a transfer. A key is `domain/NAME` or `graph/IRI`."""

    def heads(self) -> Mapping[str, Head]: ...

    def offer(self, key: str, at: str | None, known: Sequence[str], with_rows: bool) -> Offer:
        """The current version, or the one `at`, with its ancestors up to those `known`."""

    def send(self, key: str, version: str, names: Sequence[str], with_rows: bool) -> Parcel:
        """The first of the named parts of a version, and as many more as fit."""

    def wanted(self, offer: Offer) -> list[str]:
        """The parts that are missing. Raises ConflictError if the offer has not seen all here."""

    def receive(self, key: str, parcel: Parcel) -> None: ...

    def accept(self, offers: Sequence[Offer], drop_rows: bool = False) -> list[Landed]:
        """Validate what has been received, and commit all of it or none.

        Without `drop_rows`, raises ConflictError for a version that lacks rows of the current one.
        """


def texts_in(fields: Any, name: str) -> list[str]:
    texts = fields.get(name) if isinstance(fields, dict) else None
    if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
        raise ValidationError(f"the message has no list of texts under {name!r}")
    return texts


def packed(parcel: Parcel) -> bytes:
    """As a zip, in which only triples are deflated: weights and Parquet hardly shrink."""
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for label, data in parcel.items():
            method = zipfile.ZIP_DEFLATED if data.endswith(b" .\n") else zipfile.ZIP_STORED
            archive.writestr(zipfile.ZipInfo(label), data, method, compresslevel=1)
    return buffer.getvalue()


def unpacked(data: bytes) -> Parcel:
    try:
        return Archive(io.BytesIO(data), limits.TRANSFER_BYTES, "it arrived damaged").members()
    except InputError as error:
        raise ValidationError(f"a parcel of objects: {error}") from None
