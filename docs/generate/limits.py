"""The page of limits, from nkdna_kg/model/limits.py."""

import inspect
import re

from docs.generate.markdown import attribute_docs, joined, table
from nkdna_kg.model import limits

_OPENING = """\
# Limits

Input past a limit is refused with an error that says so, and nothing is written. A limit on a
search or a sample only ends it. The names are those in `nkdna_kg/model/limits.py`.

Whatever their size, these are refused: XML entities that are nested or kept elsewhere, a JSON-LD
context that is kept elsewhere, a member of an archive that has another size than it claims, a
tensor whose shape and data disagree, an ONNX graph with operators outside the two standard domains
or with weights outside its folder, and a Minari data set with links out of its folder or with
arrays or images that do not fit its spaces. No archive is ever unpacked to a path. A cell of a text
file has at most 131,072 characters, which is the limit of Python's `csv`."""
_BYTE_UNITS = {"GiB": 2**30, "MiB": 2**20, "KiB": 2**10}


def page() -> str:
    meanings = attribute_docs(limits)
    _, *parts = re.split(r"(?m)^# (.+)$", inspect.getsource(limits))
    blocks = [_OPENING]
    for topic, source in zip(parts[::2], parts[1::2], strict=True):
        names = re.findall(r"(?m)^(\w+) =", source)
        rows = ((_amount(x), meanings[x].removesuffix("."), f"`{x}`") for x in names)
        blocks += [f"## {topic}", table(("At most", "Of", "Name"), rows)]
    return joined(blocks)


def _amount(name: str) -> str:
    value = getattr(limits, name)
    if name.endswith("_BYTES"):
        unit = next(unit for unit, size in _BYTE_UNITS.items() if value >= size)
        return f"{value / _BYTE_UNITS[unit]:g} {unit}"
    if name.endswith("_SECONDS"):
        return f"{value:g} s"
    return f"{value:,}" + " characters" * ("_CHARACTERS" in name)
