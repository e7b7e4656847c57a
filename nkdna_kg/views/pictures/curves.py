"""The learning curve, and the size of a rule list against its fidelity."""

import math
from collections.abc import Iterator

from nkdna_kg.model.derivation import FIDELITY_AT
from nkdna_kg.runtime.decider import Decider
from nkdna_kg.views.pictures.charts import Point, line_chart
from nkdna_kg.views.pictures.picture import Picture


def learning_curves(decider: Decider) -> Iterator[Picture]:
    network = decider.knowledge.network
    by_measure: dict[str, dict[str, list[Point]]] = {}
    for curve in network.curves if network else ():
        pairs = zip(curve.steps, curve.values, strict=False)
        if points := [(step, value) for step, value in pairs if math.isfinite(value)]:
            by_measure.setdefault(curve.name.rpartition(" ")[2], {})[curve.name] = [*points]
    for measure, lines in by_measure.items():
        title = "Learning curve" + f": {measure}" * (len(by_measure) > 1)
        caption = f"The {' and the '.join(lines)}, as the network was trained."
        yield line_chart(title, caption, ("step", measure), lines)


def size_against_fidelity(decider: Decider) -> Iterator[Picture]:
    extracted = decider.knowledge.extracted
    scores = extracted.derivation.scores if extracted and extracted.derivation else ()
    by_size = {
        int(size): score
        for score in scores
        if score.name.startswith(FIDELITY_AT)
        and (size := score.name.removeprefix(FIDELITY_AT)).isdecimal()
    }
    if by_size:
        points: list[Point] = [(size, by_size[size].value) for size in sorted(by_size)]
        smallest = by_size[min(by_size)]
        if smallest.baseline is not None and 0 not in by_size:
            # A list without conditions is a constant answer.
            points.insert(0, (0, smallest.baseline))
        caption = (
            "How closely rule lists of each size follow the network, on "
            f"{smallest.measured_on}. Size 0 is a constant answer."
        )
        names = "conditions", "fidelity"
        yield line_chart("Size against fidelity", caption, names, {"fidelity": points})
