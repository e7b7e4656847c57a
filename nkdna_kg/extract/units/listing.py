"""From the many rules that a method finds to an ordered list within a budget."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from nkdna_kg.extract.units.boxes import Box, Boxes, Rows, rows_where
from nkdna_kg.model.conditions import ALWAYS
from nkdna_kg.model.experience import Floats
from nkdna_kg.model.rules import DEFAULT_ID, Rule

BUDGET = 128
# The share of the rows that a condition has to put right, or in a rule for the default, to cover.
_PRICE = 3e-4
_PRICE_OF_AGREEING = 1e-2
_PURITIES = (0.995, 0.95, 0.8)
_DEFAULTS_TRIED = 3


@dataclass(frozen=True)
class Listing:
    """The `cost` is the share of the rows that it gets wrong, and a price for its size."""

    rules: tuple[Rule, ...]
    cost: float


@dataclass(frozen=True)
class _Candidate:
    box: Box
    code: int
    size: int
    cover: Rows


def listed_rules(
    boxes: Boxes,
    found: Iterable[tuple[Box, int]],
    answers: Floats,
    labels: Sequence[str],
    budget: int,
) -> Listing:
    """The most faithful of several greedy lists of the `found` boxes, each with its label's code.

    What is left of the budget goes to rules for the default that hold by themselves. They change
    no answer of the list, but they can earn trust where the default cannot.
    """
    candidates = [
        _Candidate(box, code, boxes.size(box), boxes.cover(box))
        for box, code in dict.fromkeys(found)
        if box
    ]
    lister = _Lister(candidates, answers, len(labels), budget)
    commonest = np.argsort(-np.bincount(answers.astype(np.intp)), kind="stable")[:_DEFAULTS_TRIED]
    ways = product([*commonest.tolist(), None], _PURITIES)
    chosen = min((lister.pruned(lister.extended([], *way)) for way in ways), key=lister.cost)
    default, cost = lister.default_after(chosen), lister.cost(chosen)
    others = rows_where(answers != default)
    agreeing = [
        each
        for each in candidates
        if each.code == default
        and (each.cover & others).bit_count() <= (1 - _PURITIES[0]) * each.cover.bit_count()
    ]
    lister = _Lister(agreeing, answers, len(labels), budget, _PRICE_OF_AGREEING)
    chosen = lister.extended(chosen, None, _PURITIES[0])
    rules = (Rule("", boxes.condition(each.box), labels[each.code]) for each in chosen)
    return Listing((*rules, Rule(DEFAULT_ID, ALWAYS, labels[default])), 1 + cost / len(answers))


class _Lister:
    def __init__(
        self,
        candidates: list[_Candidate],
        answers: Floats,
        labels: int,
        budget: int,
        price: float = _PRICE,
    ) -> None:
        self._candidates, self._budget, self._price = candidates, budget, price * len(answers)
        self._with_answer = [rows_where(answers == code) for code in range(labels)]
        self._everything = (1 << len(answers)) - 1

    def extended(
        self, chosen: list[_Candidate], default: int | None, purity: float
    ) -> list[_Candidate]:
        """Append what gains most for each condition, over the `default` or over no answer."""
        chosen, (left, _) = list(chosen), self._outcome(chosen)
        room = self._budget - sum(each.size for each in chosen)
        alive = [each for each in self._candidates if each.code != default]
        while True:
            wanted = [rows & left for rows in self._with_answer]
            best, most, still = None, self._price, []
            for each in alive:
                right = (each.cover & wanted[each.code]).bit_count()
                if each.size > room or right <= self._price * each.size:
                    continue
                still.append(each)
                if right > most * each.size:
                    wrong = (each.cover & left).bit_count() - right
                    gain = (right - wrong) / each.size
                    if gain > most and right >= purity * (right + wrong):
                        best, most = each, gain
            if best is None:
                return chosen
            chosen.append(best)
            alive, room, left = still, room - best.size, left & ~best.cover

    def pruned(self, chosen: list[_Candidate]) -> list[_Candidate]:
        for each in reversed(chosen):
            chosen = min([other for other in chosen if other is not each], chosen, key=self.cost)
        return chosen

    def cost(self, chosen: list[_Candidate]) -> float:
        left, right = self._outcome(chosen)
        right += max((rows & left).bit_count() for rows in self._with_answer)
        return self._price * sum(each.size for each in chosen) - right

    def default_after(self, chosen: list[_Candidate]) -> int:
        left = self._outcome(chosen)[0] or self._everything
        return int(np.argmax([(rows & left).bit_count() for rows in self._with_answer]))

    def _outcome(self, chosen: list[_Candidate]) -> tuple[Rows, int]:
        """The rows that no rule takes, and how many of the others get their answer."""
        left, right = self._everything, 0
        for each in chosen:
            right += (each.cover & left & self._with_answer[each.code]).bit_count()
            left &= ~each.cover
        return left, right
