"""The addresses of a domain's pages."""

from collections.abc import Mapping
from urllib.parse import quote, urlencode

# The fields of a form or of an address.
Fields = Mapping[str, str]


def link(name: str, page: str = "overview", fields: Fields | None = None) -> str:
    """Where the browser goes."""
    return f"#/{_path(name, page, fields)}"


def source(name: str, page: str, fields: Fields | None = None) -> str:
    """What its scripts fetch."""
    return f"workbench/{_path(name, page, fields)}"


def _path(name: str, page: str, fields: Fields | None) -> str:
    return f"domains/{quote(name, safe='')}/{page}" + (f"?{urlencode(fields)}" if fields else "")
