"""Keeping out forgotten values that come without their rows, in work from before the forget.

Nothing is kept of them, so they show only as values that are not here and that no new row has.
"""

from collections.abc import Sequence
from dataclasses import replace

from nkdna_kg.api.erasing.lost_values import is_fixed, named_by_experts, spelled_out
from nkdna_kg.api.hub.merged_forgetting import dropped, surplus_of, without_surplus
from nkdna_kg.api.hub.uniting import Reader
from nkdna_kg.model.errors import listed
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.runtime.table import Table
from nkdna_kg.store.ancestry import walk
from nkdna_kg.store.changes import SetDomain
from nkdna_kg.store.forgotten import Forgotten, ForgottenError
from nkdna_kg.store.rows import from_table, to_frame
from nkdna_kg.store.snapshot import Snapshot
from nkdna_kg.store.versions import Version, head_key, known_hashes


def has_further_values(one: Knowledge, other: Knowledge) -> bool:
    return dropped(one, other).are_in(one)


def without_returning_values(
    base: Snapshot,
    forgotten: Forgotten,
    lineage: Sequence[Version],
    ours: Knowledge,
    new: Knowledge,
    read: Reader,
) -> Knowledge:
    """The same object if none returns. Raises ForgottenError for one that a model is built on."""
    if not (has_further_values(new, ours) and _is_from_before(base, forgotten, ours.name, lineage)):
        return new
    held = {batch.id for batch in ours.batches}
    if any(read(new, batch) is None for batch in new.batches if batch.id not in held):
        has_merged = _has_merged_the_forget(base, forgotten, ours.name, lineage)
        _refuse_doubtful(ours, new, has_merged=has_merged)
    lost = surplus_of(new, ours, read)
    for variable in new.inputs:
        if (labels := lost.labels(variable)) and is_fixed(new, variable, labels):
            raise ForgottenError(
                f"a model in that version of {new.name} has {listed(labels)} as {variable.name}, "
                "which no row has since a forget; where it comes from, name that in "
                "`nkdna forget --where`, and then run this again"
            )
    cleared = without_surplus(new, lost)
    return new if cleared == new else cleared


def with_knowledge(change: SetDomain, knowledge: Knowledge) -> SetDomain:
    """Its rows name categories by their places, which may have moved."""
    frames = {key: to_frame(change.knowledge, rows) for key, rows in change.rows.items()}
    rows = {key: from_table(knowledge, Table(spelled_out(x), key)) for key, x in frames.items()}
    return replace(change, knowledge=knowledge, rows=rows, stored_as=None)


def _refuse_doubtful(ours: Knowledge, new: Knowledge, *, has_merged: bool) -> None:
    """Its new rows are withheld. A merge of the forget has spared only what a line names."""
    further = dropped(new, ours)
    for variable in new.inputs:
        named = named_by_experts(new, variable)
        if labels := [x for x in further.labels(variable) if x in named or not has_merged]:
            other = "remove the lines that name it" if has_merged else "pull from here into it"
            raise ForgottenError(
                f"that version of {new.name} has {listed(labels)} as {variable.name}, which may "
                "have been forgotten here; bring its rows with --with-experience, which settles "
                f"it, or where it comes from, forget that or {other}"
            )


def _has_merged_the_forget(
    base: Snapshot, forgotten: Forgotten, name: str, lineage: Sequence[Version]
) -> bool:
    key, theirs = head_key("domain", name), known_hashes(lineage)
    then = base.contents.log.heads(forgotten.of(key).number).get(key)
    since = (v for v in walk(base.contents, base.heads[key].version) if v.hash in theirs)
    return then is not None and any(
        then.version in (each.hash for each in walk(base.contents, v.hash)) for v in since
    )


def _is_from_before(
    base: Snapshot, forgotten: Forgotten, name: str, lineage: Sequence[Version]
) -> bool:
    """Whether a version that is new here follows at once from one that the last forget outdated."""
    gone, contents = forgotten.of(key := head_key("domain", name)), base.contents
    if not gone.telling:
        return False
    before = set(gone.versions)
    if then := contents.log.heads(gone.number).get(key):
        before.update(x for version in walk(contents, then.version) for x in version.parents)
    seen = {version.hash for version in walk(contents, base.version_of(name))}
    return not before.isdisjoint(known_hashes(v for v in lineage if v.hash not in seen))
