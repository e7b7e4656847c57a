"""The proof status of a domain's rules: worked out when first asked for, once for each version."""

import asyncio
from xml.etree.ElementTree import Element

from starlette.requests import Request

from nkdna_kg.api.knowledge_base import KnowledgeBase
from nkdna_kg.model.errors import NkdnaError
from nkdna_kg.model.findings import Proof
from nkdna_kg.server.routing import in_worker
from nkdna_kg.server.workbench.jobs import events_of
from nkdna_kg.server.workbench.links import link
from nkdna_kg.server.workbench.pages import snapshot_of
from nkdna_kg.server.workbench.trying import MOST_FIELDS, case_fields
from nkdna_kg.store.log import Head
from nkdna_kg.store.versions import head_key
from nkdna_kg.views.markup import tag
from nkdna_kg.views.rules import proof_badge

_VERSIONS_KEPT = 64
# By head, which says what rows the caller sees: a counterexample may be one of them.
_kept: dict[Head, list[Proof]] = {}
_proving = asyncio.Lock()


async def proof_cells(request: Request, name: str) -> Element:
    number, head = await in_worker(request, _newest, name)
    proofs = _kept.get(head) or await _proved(request, name, number, head)
    return tag("div", map(_cell, proofs))


def _newest(kb: KnowledgeBase, name: str) -> tuple[int, Head]:
    snapshot = snapshot_of(kb)
    snapshot.version_of(name)
    return snapshot.number, snapshot.heads[head_key("domain", name)]


async def _proved(request: Request, name: str, number: int, head: Head) -> list[Proof]:
    async with _proving:
        if head not in _kept:
            *_, last = [
                e async for e in events_of(request, "prove", {"domain": name, "at": number}, {})
            ]
            if "error" in last:
                raise NkdnaError(last["error"])
            if len(_kept) >= _VERSIONS_KEPT:
                del _kept[next(iter(_kept))]
            _kept[head] = [Proof(**fields) for fields in last["result"]]
        return _kept[head]


def _cell(proof: Proof) -> Element:
    verdict = proof_badge(proof.verdict, proof.reason)
    if proof.case is None or len(proof.case) > MOST_FIELDS:
        return tag("span", verdict, data_proof=proof.statement)
    return tag(
        "a.proof",
        verdict,
        tag("small", "see a case"),
        href=link(proof.domain, "try", case_fields(proof.case)),
        aria_label=f"{proof.subject} has exceptions: {proof.reason}. Try that case.",
        data_proof=proof.statement,
    )
