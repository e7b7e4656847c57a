"""The order of expert rules that a file and its domain gained without knowing of each other."""

import heapq
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations, groupby

from nkdna_kg.extract.merging import conflict
from nkdna_kg.extract.overlap import compete
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.notes import note
from nkdna_kg.model.rules import Rule

_NEVER_EXTRACTED = -1


def in_told_order(
    merged: Knowledge,
    written: Sequence[Rule],
    here: Sequence[Rule],
    extracted_at: Mapping[str, int],
    *,
    overwrite: bool,
) -> Knowledge:
    """As `told_order`. Raises ConflictError where nothing tells an order that matters.

    With `overwrite`, the file's rule then comes first.
    """
    ordered, pairs = told_order(merged, written, here, extracted_at, written_first=overwrite)
    in_file, in_domain = ({rule.id for rule in side} for side in (written, here))
    untold = []
    for first, second, told in pairs:
        names = [
            rule.id + ("" if rule.id in in_file & in_domain else _origin(rule.id in in_file))
            for rule in (first, second)
        ]
        both = f"{' and '.join(names)} can match the same case and conclude differently"
        if told or overwrite:
            note(f"{both}; {first.id} comes first.")
        else:
            untold.append(f"{both}, and their order cannot be told")
    if untold:
        more = [f"nor can that of {len(untold) - 1:,} more"] if untold[1:] else []
        raise conflict([untold[0], *more])
    return ordered


def told_order(
    merged: Knowledge,
    written: Sequence[Rule],
    here: Sequence[Rule],
    extracted_at: Mapping[str, int],
    *,
    written_first: bool,
) -> tuple[Knowledge, list[tuple[Rule, Rule, bool]]]:
    """`merged` has the expert rules that are `written` elsewhere, and those that are `here`.

    A rule that both sides have tells the order of those around it, and rules made of extracted
    ones keep the places that they were `extracted_at`, behind the others. Also gives the pairs
    whose order matters and is neither side's own, and whether something has told it.
    """
    in_file, in_domain = ({r.id: at for at, r in enumerate(side)} for side in (written, here))
    shared = in_file.keys() & in_domain.keys()
    if list(in_domain) == [name for name in in_file if name in shared]:
        return merged, []

    def rank(rule: Rule) -> int:
        return extracted_at.get(rule.id, _NEVER_EXTRACTED)

    rules: list[Rule] = []
    gaps: dict[str, int] = {}
    for gap, (known, run) in enumerate(groupby(merged.expert_rules, lambda r: r.id in shared)):
        members = list(run)
        if not known:
            gaps |= {rule.id: gap for rule in members}
            members = _interleaved(members, in_file, rank, file_first=written_first)
        rules += members
    pairs = []
    for first, second in _pairs_with(rules, gaps):
        side = next((s for s in (in_file, in_domain) if first.id in s and second.id in s), None)
        if (side and side[first.id] < side[second.id]) or not compete(merged, first, second):
            continue
        told = not side and (gaps[first.id] != gaps[second.id] or rank(first) < rank(second))
        pairs.append((first, second, told))
    return replace(merged, expert_rules=tuple(rules)), pairs


def _interleaved(
    rules: list[Rule], in_file: Mapping[str, int], rank: Callable[[Rule], int], *, file_first: bool
) -> list[Rule]:
    """By rank, with each side's rules in their own order."""
    sides = ([r for r in rules if (r.id in in_file) == own] for own in (file_first, not file_first))
    return list(heapq.merge(*sides, key=rank))


def _pairs_with(rules: list[Rule], chosen: Mapping[str, int]) -> Iterator[tuple[Rule, Rule]]:
    return ((a, b) for a, b in combinations(rules, 2) if a.id in chosen or b.id in chosen)


def _origin(in_file: bool) -> str:
    return " (in the file)" if in_file else " (added here since the export)"
