"""Searching the domains by their cards."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element

from nkdna_kg.api.hub.catalogue import Wanted, found_in
from nkdna_kg.api.knowledge_base import KnowledgeBase
from nkdna_kg.model.cards import Listing
from nkdna_kg.server.workbench.links import Fields, link
from nkdna_kg.views.cards import found_card
from nkdna_kg.views.markup import Child, counted, tag

_MOST_SHOWN = 100
_FIELDS = {
    "words": ("Words", "credit risk"),
    "category": ("Category", "finance/lending"),
    "score": ("Scores", "accuracy >= 0.8"),
    "accepts": ("Accepts these columns", "age, months, amount"),
    "env": ("Acts in", "CartPole-v1"),
}


def form(_kb: KnowledgeBase, _name: str, _fields: Fields) -> Element:
    inputs = (
        tag("label", title, tag("input", name=name, placeholder=example, autocomplete="off"))
        for name, (title, example) in _FIELDS.items()
    )
    entry = tag(
        "form.card",
        tag("div.fields", inputs),
        tag("p.actions", tag("button.primary", "Search")),
        role="search",
        data_post="workbench/domains/search",
        data_into="found",
        data_at_once=True,
    )
    return tag("div.stack", tag("h1", "Search"), entry, tag("div", id="found", aria_live="polite"))


def results(kb: KnowledgeBase, _name: str, fields: Fields) -> Element:
    wanted = Wanted.from_fields({name: [value] for name, value in fields.items()})
    found, hints = found_in(kb.session.repository, wanted)
    return tag(
        "div.stack",
        (tag("p.notice.warn", hint) for hint in hints),
        tag("p.quiet", f"{counted(len(found), 'domain')} found."),
        listed(found),
    )


def listed(found: Sequence[Listing]) -> Child:
    rest = len(found) - _MOST_SHOWN
    more = tag("p.quiet", f"And {rest:,} more; ", tag("a", "search", href="#/search"), " for them.")
    return [*(found_card(each, link(each.name)) for each in found[:_MOST_SHOWN]), rest > 0 and more]
