"""What differs between two snapshots, in the terms that users know."""

from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TypeAlias

from pyoxigraph import Triple

from nkdna_kg.model.describing import descriptions_of
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.layers import structure_text
from nkdna_kg.model.network import Network, Tensor
from nkdna_kg.model.notes import counted
from nkdna_kg.model.printing import statement_text
from nkdna_kg.model.skills import task_text
from nkdna_kg.model.variables import variable_text
from nkdna_kg.store.history import differing_keys
from nkdna_kg.store.objects import digest
from nkdna_kg.store.snapshot import Snapshot

# A description of each part, by its kind and name.
Parts: TypeAlias = dict[tuple[str, str], str]


@dataclass(frozen=True)
class Difference:
    """One part of a domain or graph. `old` is None if it was added, and `new` if it went."""

    domain: str
    part: str
    name: str
    old: str | None
    new: str | None


def differences(old: Snapshot, new: Snapshot, domain: str | None) -> Iterator[Difference]:
    for key in differing_keys(old, new, domain):
        yield from compare(key.partition("/")[2], parts_at(old, key), parts_at(new, key))


def compare(owner: str, old: Parts, new: Parts) -> Iterator[Difference]:
    for key in {**old, **new}:
        # A rule's trust comes and goes with the rule.
        with_its_rule = key[0] == "trust" and not (key in old and key in new)
        if old.get(key) != new.get(key) and not with_its_rule:
            yield Difference(owner, *key, old.get(key), new.get(key))
    for part in ("expert rule", "rule"):
        before, after = (
            [key[1] for key in side if key[0] == part and key in old and key in new]
            for side in (old, new)
        )
        if before != after:
            yield Difference(owner, "order", f"{part}s", ", ".join(before), ", ".join(after))


def parts_of(knowledge: Knowledge, present: Container[str]) -> Parts:
    """`present` has the ids of the batches whose rows are here."""
    parts = {("variable", v.name): variable_text(v) for v in knowledge.inputs}
    parts["outcome", knowledge.outcome.name] = variable_text(knowledge.outcome)
    for said in descriptions_of(knowledge):
        key = ("category", "") if said is knowledge.topic else ("profile", said.name)
        parts[key] = statement_text(said)
    if card := knowledge.card:
        scores = {f"{score.name} {score.value:g}" for score in card.scores}
        for entry, held in (vars(card) | {"scores": scores}).items():
            text = held if isinstance(held, str) else ", ".join(sorted(held or ()))
            parts |= {("card", entry.replace("_", " ")): text} if text else {}
    for batch in knowledge.batches:
        withheld = "" if batch.id in present else ", withheld"
        parts["batch", batch.id] = counted(batch.size, "experience") + withheld
    for state in knowledge.states:
        parts["state", state.name] = f"actions: {', '.join(sorted(state.available)) or 'none'}"
    parts |= {("function", f.name): statement_text(f) for f in knowledge.functions}
    parts |= {("concept", c.name): statement_text(c) for c in knowledge.concepts}
    parts |= {("constraint", c.name): statement_text(c) for c in knowledge.constraints}
    parts |= {("expert rule", r.id): statement_text(r) for r in knowledge.expert_rules}
    parts |= {("rule", r.id): statement_text(r) for r in knowledge.extracted_rules}
    for rule in knowledge.extracted_rules:
        parts["trust", rule.id] = "trusted" if rule.trusted else "untrusted"
    for mission in knowledge.missions:
        parts |= {("mission", f"{mission.name}, {key}"): x for key, x in mission.parts().items()}
    if source := knowledge.source:
        parts["query", ""] = " ".join(source.query.split())
        parts |= {("endpoint", ""): source.endpoint} if source.endpoint else {}
        parts |= {("assertion", ""): f"<{source.asserts}>"} if source.asserts else {}
    if knowledge.network:
        parts["network", ""] = _network_text(knowledge.network)
    for skill in knowledge.skills.skills if knowledge.skills else ():
        task = task_text(skill.description)
        parts["skill", skill.name] = f"{task} from {skill.source}, vector {skill.vector}".lstrip()
    for field, model in knowledge.models.items():
        if model is not knowledge.network:
            tensors = [part.digest for part in vars(model).values() if isinstance(part, Tensor)]
            tensors += [part.digest for part in getattr(model, "tensors", ())]
            content = repr((replace(model, derivation=None), tensors))
            parts[field, ""] = f"{model}, content {digest(content.encode())[:12]}"
    return parts


def parts_at(snapshot: Snapshot, key: str) -> Parts:
    kind, _, name = key.partition("/")
    if key not in snapshot.heads:
        return {}
    if kind == "domain":
        return parts_of(snapshot.knowledge(name), snapshot.holdings(name))
    return graph_parts(snapshot.user_graph(name))


def graph_parts(triples: Iterable[Triple]) -> Parts:
    return {("triple", text): text for text in map(str, triples)}


def _network_text(network: Network) -> str:
    digests = (tensor.digest for tensor in network.graph.all_tensors())
    weights = digest(repr(network.graph).encode() + "".join(digests).encode())[:12]
    scores = network.derivation.scores if network.derivation else ()
    measured = "".join(f", {score.name} {score.value:.4g}" for score in scores[:1])
    return f"{structure_text(network.graph).removesuffix(' neurons')}, weights {weights}{measured}"
