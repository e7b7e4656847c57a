"""Writing on a domain's card."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, TypedDict

from pyoxigraph import NamedNode

from nkdna_kg.model import limits
from nkdna_kg.model.cards import Card, StatedScore
from nkdna_kg.model.descriptions import Topic
from nkdna_kg.model.errors import InputError, unknown_name
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.names import fold_name, is_number
from nkdna_kg.rdf.cards import node_for
from nkdna_kg.store.changes import SetDomain
from nkdna_kg.store.repository import Repository


class Entries(TypedDict, total=False):
    """Each takes the place of what the card had, and an empty one clears it. None leaves it."""

    description: str | None
    licence: str | None
    category: str | None
    subjects: str | Iterable[str] | None
    creators: str | Iterable[str] | None
    sources: str | Iterable[str] | None
    scores: Mapping[str, float | str] | None


def describe(repository: Repository, name: str, entries: Entries) -> None:
    for entry in entries.keys() - Entries.__annotations__:
        raise unknown_name("entry", entry, Entries.__annotations__, "of a card")
    given = {key: value for key, value in entries.items() if value is not None}

    def write() -> None:
        base = repository.current()
        change = SetDomain(_described(base.knowledge(name), given))
        repository.commit(base, f"describe {name}", [change])

    repository.retrying(write)


def score_value(name: str, given: object) -> float:
    text = str(given).strip()
    number = text.removesuffix("%").strip()
    if not is_number(number) or not math.isfinite(float(number)):
        raise InputError(f"the score {name!r} takes a number such as 0.85 or 85%, not {text!r}")
    return float(number) / (100 if text.endswith("%") else 1)


def _described(knowledge: Knowledge, given: Mapping[str, Any]) -> Knowledge:
    said: dict[str, Any] = {
        key: _text(key, given[key]) or None for key in ("description", "licence") if key in given
    }
    if "creators" in given:
        said["creators"] = _texts("creators", given["creators"])
    if "sources" in given:
        sources = _texts("sources", given["sources"])
        linked = frozenset(each for each in sources if isinstance(node_for(each), NamedNode))
        said |= {"sources": sources - linked, "derived_from": linked}
    if "scores" in given:
        said["scores"] = _scores(knowledge, given["scores"])
    card, topic = replace(knowledge.card or Card(), **said), knowledge.topic or Topic()
    if "category" in given:
        area, _, subarea = _text("category", given["category"]).partition("/")
        topic = replace(topic, area=area.strip() or None, subarea=subarea.strip() or None)
    if "subjects" in given:
        topic = replace(topic, subjects=_texts("subjects", given["subjects"]))
    return replace(
        knowledge,
        card=None if card == Card() else card,
        topic=None if topic == Topic() else topic,
    )


def _text(entry: str, given: object) -> str:
    if not isinstance(given, str):
        raise InputError(f"the {entry} of a card is text, not {type(given).__name__}")
    if len(given) > limits.CARD_CHARACTERS:
        raise InputError(f"the {entry} may have at most {limits.CARD_CHARACTERS:,} characters")
    if any("\ud800" <= character <= "\udfff" for character in given):
        raise InputError(f"the {entry} is not UTF-8")
    return given.strip() if entry == "description" else " ".join(given.split())


def _texts(entry: str, given: str | Iterable[str]) -> frozenset[str]:
    texts = [given] if isinstance(given, str) else given
    return frozenset(filter(None, (_text(entry, text) for text in texts)))


def _scores(knowledge: Knowledge, given: Mapping[str, object]) -> frozenset[StatedScore]:
    """A stated score must not pass for a measured one."""
    measured = {fold_name(s.name) for made in knowledge.derivations.values() for s in made.scores}
    values = {_text("name of a score", name): value for name, value in given.items()}
    for name in values:
        if not name:
            raise InputError("a score needs a name")
        if fold_name(name) in measured:
            raise InputError(
                f"{name} is measured when {knowledge.name} learns; "
                f"give yours another name, such as 'field {name}'"
            )
    return frozenset(StatedScore(name, score_value(name, x)) for name, x in values.items())
