"""The rules of another method than the default: beside the default list, and one by one."""

from collections.abc import Iterator, Sequence

from nkdna_kg.model.printing import statement_text
from nkdna_kg.runtime.decider import Decider
from nkdna_kg.views.markup import tag
from nkdna_kg.views.pictures.charts import legend, series
from nkdna_kg.views.pictures.picture import WIDTH, Picture, label

_RULES = 16
_PITCH, _START, _LENGTH = 22, 290, 175

# A name, a share of the full length, the figure as text, and a colour's number.
Bar = tuple[str, float, str, int]


def method_pictures(decider: Decider) -> Iterator[Picture]:
    extracted = decider.knowledge.extracted
    if not (extracted and extracted.derivation) or extracted.derivation.method == "list":
        return
    method = extracted.derivation.method
    scores = {score.name: score.value for score in extracted.derivation.scores}
    if not scores.keys() >= {"fidelity", "size", "list fidelity", "list size"}:
        return
    largest = max(scores["size"], scores["list size"], 1)
    sides = list(enumerate([(method, ""), ("default list", "list ")]))
    bars: list[Bar] = [
        (f"{measure}, {name}", scores[key + measure] / whole, f"{scores[key + measure]:{form}}", at)
        for measure, whole, form in (("fidelity", 1, ".1%"), ("size", largest, ".0f"))
        for at, (name, key) in sides
    ]
    caption = "How closely each follows the network, and with how many conditions."
    yield _chart(f"{method} beside the default list", caption, bars)
    shares = [(rule, rule.evidence.coverage) for rule in extracted.rules if rule.evidence]
    drawn = sorted(shares, key=lambda pair: -pair[1])[:_RULES]
    labels = list(dict.fromkeys(str(rule.conclusion) for rule, _ in drawn))
    most = max((share for _, share in drawn), default=0) or 1
    bars = [
        (statement_text(rule), share / most, f"{share:.1%}", labels.index(str(rule.conclusion)))
        for rule, share in drawn
    ]
    caption = "The share of the rows that each rule takes, coloured by its conclusion."
    caption += f" The widest {_RULES} of {len(shares)} are drawn." * (len(shares) > _RULES)
    yield _chart(f"Rules by {method}", caption, bars, labels)


def _chart(title: str, caption: str, bars: Sequence[Bar], key: Sequence[str] = ()) -> Picture:
    shapes = []
    for line, (name, share, figure, colour) in enumerate(bars):
        y, length = 12 + _PITCH * line, 1 + _LENGTH * min(max(share, 0), 1)
        shapes += [
            label("text.end", name, 44, x=_START - 8, y=y),
            tag(f"rect.area.{series(colour)}", x=_START, y=y - 7, width=length, height=14, rx=3),
            tag("text.tick", figure, x=_START + length + 6, y=y),
        ]
    return Picture(
        title, caption, WIDTH, _PITCH * len(bars) + 2, shapes, legend(key) if key else None
    )
