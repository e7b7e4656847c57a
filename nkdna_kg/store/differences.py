"""What differs between two snapshots, in the terms that users know."""

from collections.abc import Iterator
from dataclasses import dataclass

from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.layers import layer_sizes
from nkdna_kg.model.network import Network
from nkdna_kg.model.printing import statement_text
from nkdna_kg.model.variables import variable_text
from nkdna_kg.store.history import differing_keys
from nkdna_kg.store.objects import digest
from nkdna_kg.store.snapshot import Snapshot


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
        yield from compare(key.partition("/")[2], _parts_at(old, key), _parts_at(new, key))


def compare(
    owner: str, old: dict[tuple[str, str], str], new: dict[tuple[str, str], str]
) -> Iterator[Difference]:
    for key in {**old, **new}:
        if old.get(key) != new.get(key):
            yield Difference(owner, *key, old.get(key), new.get(key))
    for part in ("expert rule", "rule"):
        before, after = (
            [key[1] for key in side if key[0] == part and key in old and key in new]
            for side in (old, new)
        )
        if before != after:
            yield Difference(owner, "order", f"{part}s", ", ".join(before), ", ".join(after))


def parts_of(knowledge: Knowledge) -> dict[tuple[str, str], str]:
    """A description of each part, by its kind and name."""
    parts = {("variable", v.name): variable_text(v) for v in knowledge.inputs}
    parts["outcome", knowledge.outcome.name] = variable_text(knowledge.outcome)
    parts |= {("batch", b.id): f"{b.size} experiences" for b in knowledge.batches}
    for state in knowledge.states:
        parts["state", state.name] = f"actions: {', '.join(sorted(state.available)) or 'none'}"
    parts |= {("function", f.name): statement_text(f) for f in knowledge.functions}
    parts |= {("concept", c.name): statement_text(c) for c in knowledge.concepts}
    parts |= {("constraint", c.name): statement_text(c) for c in knowledge.constraints}
    parts |= {("expert rule", r.id): statement_text(r) for r in knowledge.expert_rules}
    for rule in knowledge.extracted_rules:
        parts["rule", rule.id] = statement_text(rule) + ("  # trusted" if rule.trusted else "")
    if knowledge.network:
        parts["network", ""] = _network_text(knowledge.network)
    return parts


def _parts_at(snapshot: Snapshot, key: str) -> dict[tuple[str, str], str]:
    kind, _, name = key.partition("/")
    if key not in snapshot.heads:
        return {}
    if kind == "domain":
        return parts_of(snapshot.knowledge(name))
    return {("triple", str(triple)): str(triple) for triple in snapshot.user_graph(name)}


def _network_text(network: Network) -> str:
    weights = digest(b"".join(tensor.data for tensor in network.graph.tensors))[:12]
    scores = network.derivation.scores if network.derivation else ()
    measured = "".join(f", {score.name} {score.value:.4g}" for score in scores[:1])
    return f"{'-'.join(map(str, layer_sizes(network.graph)))}, weights {weights}{measured}"
