"""The ontology, shapes and saved queries that ship with the package."""

from functools import cache
from pathlib import Path

from pyoxigraph import RdfFormat, Triple, parse

_PACKAGE = Path(__file__).parent.parent
# A wheel holds the folders inside the package; a checkout holds them beside it.
_ROOT = _PACKAGE if (_PACKAGE / "ontology").is_dir() else _PACKAGE.parent


def shipped_files(folder: str, extension: str) -> list[Path]:
    return sorted((_ROOT / folder).glob(f"*{extension}"))


@cache
def shipped_turtle(folder: str) -> str:
    return "\n".join(path.read_text("utf-8") for path in shipped_files(folder, ".ttl"))


@cache
def ontology() -> tuple[Triple, ...]:
    return tuple(quad.triple for quad in parse(shipped_turtle("ontology"), RdfFormat.TURTLE))
