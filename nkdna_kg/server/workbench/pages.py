"""The list of domains, and a domain's overview, rules and history."""

from xml.etree.ElementTree import Element

from nkdna_kg.api.knowledge_base import KnowledgeBase
from nkdna_kg.model.errors import InputError
from nkdna_kg.model.printing import statement_text
from nkdna_kg.model.rules import Constraint, Rule
from nkdna_kg.server.workbench.links import Fields, link, source
from nkdna_kg.server.workbench.searching import listed
from nkdna_kg.store.listings import listing, listings
from nkdna_kg.store.log import Commit
from nkdna_kg.store.snapshot import Snapshot
from nkdna_kg.views.cards import about
from nkdna_kg.views.history import differences_list, history_card
from nkdna_kg.views.markup import Child, tag
from nkdna_kg.views.overview import facts, heading, score_tiles, variables_card
from nkdna_kg.views.pictures import gallery
from nkdna_kg.views.rules import Line, rules_card

_TABS = {"overview": "Overview", "rules": "Rules", "try": "Try a case", "history": "History"}
_MOST_IN_DETAIL = 20


def snapshot_of(kb: KnowledgeBase) -> Snapshot:
    return kb.session.repository.current()


def framed(snapshot: Snapshot, name: str, current: str, *content: Child) -> Element:
    tabs = (
        tag("a", title, href=link(name, page), aria_current="page" if page == current else None)
        for page, title in _TABS.items()
    )
    return tag(
        "div.stack", heading(snapshot, name), tag("nav.tabs", tabs, aria_label=name), content
    )


def domains(kb: KnowledgeBase, _name: str, _fields: Fields) -> Element:
    snapshot = snapshot_of(kb)
    found = listings(kb.session.repository)
    if len(found) > _MOST_IN_DETAIL:
        return tag("div.stack", tag("h1", "Domains"), listed(found))
    cards = [
        tag(
            "section.card.domain",
            tag("h2", tag("a", name, href=link(name))),
            description and tag("p", description),
            tag("p.quiet", facts(snapshot, name)),
            score_tiles(snapshot.knowledge(name), 4),
        )
        for name, description in ((each.name, each.description) for each in found)
    ]
    start = tag(
        "p.empty",
        "No domains yet. ",
        tag("a", "Learn from a table", href="#/learn"),
        ", or run ",
        tag("code", "nkdna demo"),
        ".",
    )
    return tag("div.stack", tag("h1", "Domains"), cards or start)


def overview(kb: KnowledgeBase, name: str, _fields: Fields) -> Element:
    snapshot = snapshot_of(kb)
    decider = snapshot.decider(name)
    content = score_tiles(decider.knowledge), gallery(decider), variables_card(decider.knowledge)
    return framed(snapshot, name, "overview", about(listing(snapshot, name)), content)


def rules(kb: KnowledgeBase, name: str, _fields: Fields) -> Element:
    snapshot = snapshot_of(kb)
    knowledge = snapshot.knowledge(name)
    claims: list[Rule | Constraint] = [*knowledge.constraints, *knowledge.rules]
    awaited = {
        text: tag("span.quiet", "proving…", data_proof=text)
        for text in map(statement_text, claims if knowledge.network else ())
    }

    def edit(line: Line) -> Element:
        target = link(name, "edit", {"old": line.text})
        return tag("a", "Edit", href=target, aria_label=f"Edit {line.text}")

    actions = tag(
        "p.actions",
        tag("a.button", "Add a rule", href=link(name, "edit")),
        tag("a.button", "Edit all as text", href=link(name, "edit", {"whole": "yes"})),
    )
    proofs = tag("div", data_proofs=source(name, "proofs")) if awaited else None
    return framed(snapshot, name, "rules", actions, rules_card(knowledge, awaited, edit), proofs)


def history(kb: KnowledgeBase, name: str, _fields: Fields) -> Element:
    def opening(commit: Commit) -> Element:
        load = source(name, "commit", {"number": str(commit.number)})
        return tag("details", tag("summary", commit.message), tag("div"), data_load=load)

    snapshot = snapshot_of(kb)
    return framed(snapshot, name, "history", history_card(snapshot, name, opening))


def commit(kb: KnowledgeBase, name: str, fields: Fields) -> Element:
    number = whole_number(fields, "number")
    return differences_list(kb.diff(name, number - 1, number))


def whole_number(fields: Fields, name: str) -> int:
    text = fields.get(name, "")
    if not text.isdecimal() or len(text) > 12:
        raise InputError(f"{name} takes a whole number, not {text[:40]!r}")
    return int(text)
