"""A domain as one HTML file, which runs no script and fetches nothing."""

import base64
import hashlib
from dataclasses import replace
from pathlib import Path

from nkdna_kg.exchange.files import replacing
from nkdna_kg.model import limits
from nkdna_kg.model.notes import note, status
from nkdna_kg.runtime.decider import Decider
from nkdna_kg.runtime.memory import Memory
from nkdna_kg.store.listings import listing
from nkdna_kg.store.snapshot import Snapshot
from nkdna_kg.views.cards import about
from nkdna_kg.views.history import history_card
from nkdna_kg.views.markup import Child, html, tag
from nkdna_kg.views.overview import heading, score_tiles, variables_card
from nkdna_kg.views.pictures import gallery
from nkdna_kg.views.rules import proof_badge, rules_card

STYLE = Path(__file__).with_name("views.css")


def write_report(snapshot: Snapshot, name: str, path: Path, *, with_experience: bool) -> None:
    with replacing(path) as partial:
        partial.write_text(report(snapshot, name, with_experience=with_experience), "utf-8")
    if snapshot.knowledge(name).states and snapshot.present_batches(name) and not with_experience:
        note(f"Left out where the recorded steps of {name} led; --with-experience draws that.")
    if snapshot.knowledge(name).sequences and not with_experience:
        note(f"Left out the spikes of {name}, which replay its rows; --with-experience draws them.")


def report(snapshot: Snapshot, name: str, *, with_experience: bool = False) -> str:
    """Unless `with_experience`, the pictures are given no recorded rows."""
    decider = snapshot.decider(name)
    knowledge = decider.knowledge
    bare = replace(knowledge, sequences=None)
    pictured = decider if with_experience else Decider(bare, lambda: Memory(bare, {}))
    style = STYLE.read_text("utf-8")
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'sha256-{digest}'"
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", f"{name} · NK-DNA report"),
        tag("style", style),
    )
    content = tag(
        "main.report.stack",
        heading(snapshot, name),
        about(listing(snapshot, name)),
        score_tiles(knowledge),
        rules_card(knowledge, _verdicts(decider)),
        gallery(pictured),
        variables_card(knowledge),
        history_card(snapshot, name),
    )
    return f"<!doctype html>\n{html(tag('html', head, tag('body', content), lang='en'))}\n"


def _verdicts(decider: Decider) -> dict[str, Child]:
    """Without their reasons and cases, since a counterexample may be a recorded row."""
    knowledge = decider.knowledge
    if knowledge.network is None or not (knowledge.rules or knowledge.constraints):
        return {}
    from nkdna_kg.extract.checking.proving import prove

    status(f"Proving the rules of {knowledge.name}, for up to {limits.PROOF_SECONDS:g} s...")
    proofs = prove(decider, decider.memory.rows.inputs, limits.PROOF_SECONDS)
    return {proof.statement: proof_badge(proof.verdict) for proof in proofs}
