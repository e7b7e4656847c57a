"""Where a knowledge base is: in a folder, or under a prefix on S3."""

import os
import re
from pathlib import Path
from typing import Self

from nkdna_kg.model.errors import InputError
from nkdna_kg.store.folder import Folder

# One letter before the colon is a drive. pathlib leaves one slash of the two.
_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+]+:[/\\]")
# SeaweedFS takes files under a prefix with a backslash, and then lists none of them.
_S3 = re.compile(
    r"s3://([A-Za-z0-9][\w.-]*)((?:/[^/\\?\x00-\x1f\x7f]+)*)/*", re.IGNORECASE | re.ASCII
)


class S3Url(str):
    """`s3://bucket/prefix`. It goes wherever the path of a knowledge base goes."""

    def absolute(self) -> Self:
        return self


Location = Path | S3Url


def location(given: str | os.PathLike[str]) -> Location:
    """Raises InputError for any other address, which would be taken for a folder's name."""
    text = os.fspath(given)
    if not _SCHEME.match(text.lstrip()):
        return Path(text).expanduser()
    if (found := _S3.fullmatch(text.strip())) and not {".", ".."} & set(found[2].split("/")):
        return S3Url(f"s3://{found[1]}{found[2]}")
    # An address with @ or ? may have keys in it.
    shown = "that address" if re.search("[@?]", text) else repr(text)
    raise InputError(f"a knowledge base is a folder or s3://BUCKET/PREFIX, and {shown} is neither")


def folder_at(given: str | os.PathLike[str]) -> Folder:
    """Makes no request, and creates nothing."""
    root = location(given)
    if isinstance(root, S3Url):
        from nkdna_kg.store.bucket import Bucket

        return Bucket(root)
    if root.exists() and not root.is_dir():
        raise InputError(f"{root} is a file, but a knowledge base is a folder")
    return Folder(root)
