"""Keeping out what has been forgotten, when a version comes from elsewhere."""

from collections.abc import Sequence

from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.store.forgotten import Forgotten, ForgottenError
from nkdna_kg.store.snapshot import Snapshot
from nkdna_kg.store.versions import Version, known_hashes


def check_lineage(
    base: Snapshot, forgotten: Forgotten, key: str, lineage: Sequence[Version]
) -> None:
    """Raises ForgottenError for what follows from a domain or graph that was forgotten whole."""
    if not (ended := forgotten.ended(known_hashes(lineage))):
        return
    # A copy under another name that is still here has that history too.
    head = base.heads.get(key)
    if ended - known_hashes(base.contents.ancestry(head.version) if head else ()):
        raise ForgottenError(f"{lineage[0].name} has been forgotten, and does not come back")


def check_content(
    base: Snapshot, forgotten: Forgotten, key: str, version: str | None, knowledge: Knowledge | None
) -> bool:
    """Raises ForgottenError for a version that is erased, or has values of forgotten rows.

    Gives False for one that has such values but can be merged; its content is not to be kept.
    """
    name, head = key.partition("/")[2], base.heads.get(key)
    if version and not (head and head.version == version):
        forgotten.check_kept(key, version)
    if knowledge is None or not forgotten.batches:
        return True
    ours = {batch.id for batch in base.knowledge(name).batches} if head else set()
    if forgotten.tells(knowledge, ours):
        raise forgotten.values_error(name)
    return not forgotten.had_values(knowledge, ours)
