"""/api/search, by which `nkdna search` asks a hub."""

from dataclasses import asdict
from typing import Any

from nkdna_kg.api.hub.catalogue import Wanted, found_in
from nkdna_kg.api.knowledge_base import KnowledgeBase

PARAMETERS = {
    "words": "Each must be on the card, or in the name of the domain or of a variable.",
    "category": "An area, a subarea, AREA/SUBAREA or a subject.",
    "score": "A bound such as accuracy>=0.8. Repeatable.",
    "accepts": "Names of columns, as a line of CSV, which must include every input.",
    "env": "The Gymnasium id of the environment that a domain acts in.",
    "observation_space": "With action_space, the spaces to fit, as a listing has them.",
    "action_space": "With observation_space, the spaces to fit.",
    "maze": "With the spaces, the text of the maze to fit.",
}


def search(kb: KnowledgeBase, fields: dict[str, tuple[str, ...]]) -> dict[str, Any]:
    found, hints = found_in(kb.session.repository, Wanted.from_fields(fields))
    return {"domains": list(map(asdict, found)), "notes": hints}
