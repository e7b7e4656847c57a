"""A theory: the weight of each clause before and after training, and what became of it."""

from collections.abc import Iterator

from nkdna_kg.extract.theories.changes import changes_of, is_revised
from nkdna_kg.runtime.decider import Decider
from nkdna_kg.views.markup import tag
from nkdna_kg.views.pictures.charts import legend, series
from nkdna_kg.views.pictures.picture import WIDTH, Picture, label

_CLAUSES = 30
_PITCH = 22
_START, _LENGTH = 150, 250


def theory_picture(decider: Decider) -> Iterator[Picture]:
    knowledge = decider.knowledge
    clauses = knowledge.network.theory if knowledge.network else ()
    weighed = [
        (at, clause, (clause.initial_weight, clause.trained_weight))
        for at, clause in enumerate(clauses)
        if clause.initial_weight is not None and clause.trained_weight is not None
    ]
    if not weighed:
        return
    fates = {x.before: x for x in changes_of(knowledge)} if is_revised(knowledge) else {}
    drawn = sorted(sorted(weighed, key=lambda each: -max(each[2]))[:_CLAUSES], key=lambda x: x[0])
    largest = max(max(weights) for *_, weights in drawn) or 1
    shapes = []
    for line, (_, clause, weights) in enumerate(drawn):
        y = 12 + _PITCH * line
        shapes.append(label("text.end", clause.name, 20, x=_START - 8, y=y))
        for number, weight in enumerate(weights):
            box = {"x": _START, "y": y - 8 + 8 * number, "width": 1 + _LENGTH * weight / largest}
            bar = f"rect.area.{series(number)}"
            shapes.append(tag(bar, tag("title", f"{weight:.3f}"), height=7, **box))
        if fate := fates.get(clause.text):
            shapes.append(
                tag("text.tick.end", fate.change, tag("title", str(fate)), x=WIDTH - 8, y=y)
            )
    caption = "How far the network's probabilities move when a clause of its theory is left out."
    caption += bool(fates) * " Point at a clause's fate to read its revision."
    caption += (
        len(weighed) > _CLAUSES
    ) * f" The {_CLAUSES} weightiest of {len(weighed)} are drawn."
    key = legend(["before training", "after"])
    yield Picture("Theory", caption, WIDTH, _PITCH * len(drawn) + 4, shapes, key)
