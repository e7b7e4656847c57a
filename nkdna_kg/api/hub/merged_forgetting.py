"""Keeping a merge from bringing back the values that one side has forgotten."""

from nkdna_kg.api.erasing.lost_values import LostValues, named_by_experts, spells_out, without
from nkdna_kg.api.hub.uniting import Reader
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.store.rows import to_frame


def following(
    base: Knowledge, forgetter: Knowledge, other: Knowledge, read: Reader
) -> tuple[Knowledge, Knowledge]:
    """`base` and `other` without what `forgetter` has lost, unless `other` has come to need it."""
    old, lost = {batch.id for batch in base.batches}, LostValues()
    after = {variable.name: variable for variable in (*forgetter.inputs, forgetter.outcome)}
    for variable in (*base.inputs, base.outcome):
        lost.take_dropped(variable, after.get(variable.name, variable))
    if not lost.are_in(other):
        return base, other
    for batch in (batch for batch in other.batches if batch.id not in old):
        if (rows := read(other, batch)) is None:
            return base, other
        lost.stay(to_frame(other, rows))
    for variable in other.inputs:
        labels, network = lost.labels(variable), other.network
        fixed = other.map or (network and spells_out(network, variable, labels))
        named = named_by_experts(other, variable)
        lost.spare(variable, [label for label in labels if fixed or label in named])
    return without(base, lost), without(other, lost)
