"""Trying a cue on a sequence memory: the form, and the recalled sequence with its spikes."""

from xml.etree.ElementTree import Element

from nkdna_kg.api.knowledge_base import KnowledgeBase
from nkdna_kg.model.sequences import NEVER_TAUGHT, NOTHING_RECALLED
from nkdna_kg.server.workbench.links import Fields, source
from nkdna_kg.views.markup import card, tag
from nkdna_kg.views.pictures.spikes import raster


def cue_form(name: str, fields: Fields) -> Element:
    entry = tag(
        "form.card",
        tag("h2", "Recall a sequence"),
        tag("label", "Cue", tag("input", name="cue", value=fields.get("cue"), autocomplete="off")),
        tag("p.actions", tag("button.primary", "Recall")),
        data_post=source(name, "recall"),
        data_into="recalled",
        data_at_once="cue" in fields,
    )
    waiting = tag("p.empty", "Type the start of a sequence, or a part of it.")
    return tag("div.halves", entry, tag("div", waiting, id="recalled", aria_live="polite"))


def recalled(kb: KnowledgeBase, name: str, fields: Fields) -> Element:
    found = kb[name].recall(fields.get("cue", ""))
    if not found:
        return tag("p.notice.plain", NOTHING_RECALLED)
    doubt = tag("p.notice.plain", NEVER_TAUGHT) if found.untaught else None
    return tag(
        "div.stack", card("Recalled", tag("p.decision", str(found)), doubt), raster(found).figure()
    )
