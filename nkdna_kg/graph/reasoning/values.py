"""What a literal means, so that 30, 30.0 and 3e1 compare as people expect."""

import json
import math
from collections.abc import Callable
from datetime import UTC, datetime
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple

from pyoxigraph import Literal

from nkdna_kg.rdf.vocabulary import PREFIXES

XSD = f"<{PREFIXES['xsd']}"
INTEGERS: dict[str, tuple[float, float]] = {
    "integer": (-math.inf, math.inf),
    "nonNegativeInteger": (0, math.inf),
    "positiveInteger": (1, math.inf),
    "nonPositiveInteger": (-math.inf, 0),
    "negativeInteger": (-math.inf, -1),
}
for _name, _bits in (("Long", 64), ("Int", 32), ("Short", 16), ("Byte", 8)):
    INTEGERS[_name.lower()] = -(2 ** (_bits - 1)), 2 ** (_bits - 1) - 1
    INTEGERS[f"unsigned{_name}"] = 0, 2**_bits - 1


class Value(NamedTuple):
    """Only values of one `kind` compare. That of a term which is not understood is `other`."""

    kind: str
    content: Any


def _moment(text: str) -> datetime:
    moment = datetime.fromisoformat(text if "T" in text else f"{text[:10]}T00:00{text[10:]}")
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _decimal(text: str) -> Decimal:
    if text.strip("+-.0123456789"):
        raise ValueError(text)
    return Decimal(text)


READERS: dict[str, tuple[str, Callable[[str], Any]]] = {
    **dict.fromkeys(INTEGERS, ("number", int)),
    **dict.fromkeys(("double", "float"), ("number", float)),
    **dict.fromkeys(("date", "dateTime", "dateTimeStamp"), ("moment", _moment)),
    **dict.fromkeys(("string", "token", "normalizedString"), ("text", str)),
    "decimal": ("number", _decimal),
    "boolean": ("truth", {"true": True, "1": True, "false": False, "0": False}.__getitem__),
}


def is_literal(term: str) -> bool:
    return term[0] == '"'


def text_of(term: str) -> str:
    """A literal as it was written, without its type or language."""
    quoted = term.rpartition('"')[0]
    return str(json.loads(quoted + '"', strict=False)) if "\\" in quoted else quoted[1:]


@lru_cache(maxsize=2**16)
def value_of(term: str) -> Value:
    if not is_literal(term):
        return Value("other", term)
    text, rest = text_of(term), term.rpartition('"')[2]
    if rest.startswith("@"):
        return Value("text" + rest.lower(), text)
    try:
        kind, read = READERS[rest.removeprefix("^^" + XSD)[:-1] or "string"]
        return Value(kind, read(text))
    except (KeyError, ValueError, ArithmeticError):
        return Value("other", term)


def literal_of(content: bool | int | float | Decimal | str) -> str:
    if isinstance(content, Decimal):
        digits = f"{content:f}"
        return f'"{digits.rstrip("0").rstrip(".") if "." in digits else digits}"^^{XSD}decimal>'
    return f'"{content}"^^{XSD}integer>' if type(content) is int else str(Literal(content))


@lru_cache(maxsize=2**16)
def canonical(literal: str) -> str:
    """One spelling for each number and truth value of a type, so that joins find them."""
    kind, content = value_of(literal)
    if kind == "number" and literal.endswith("#float>"):
        return _as_float(content)
    return literal_of(content) if kind in ("number", "truth") else literal


def spellings(literal: str) -> set[str]:
    """A number in each of the numeric types that has it."""
    kind, content = value_of(literal)
    if kind != "number" or not math.isfinite(rounded := float(Decimal(content))):
        return {literal}
    exact = Decimal(str(content))
    whole = [literal_of(int(exact))] if exact == int(exact) else []
    return {literal_of(exact), literal_of(rounded), _as_float(rounded), *whole}


def _as_float(number: float) -> str:
    return literal_of(number).replace("#double>", "#float>")


def compared(operation: Callable[[Any, Any], bool], one: str, other: str) -> bool:
    """False for values of different kinds. A decimal beside a double is one, as in SPARQL."""
    (kind, left), (other_kind, right) = value_of(one), value_of(other)
    if kind != other_kind or kind == "other":
        return False
    if {type(left), type(right)} == {float, Decimal}:
        left, right = float(left), float(right)
    return operation(left, right)


def are_equal(one: str, other: str) -> bool:
    return one == other or compared(lambda left, right: bool(left == right), one, other)


def surely_differ(one: str, other: str) -> bool:
    """Two literals that are known to be different values."""
    return "other" not in (value_of(one).kind, value_of(other).kind) and not are_equal(one, other)
