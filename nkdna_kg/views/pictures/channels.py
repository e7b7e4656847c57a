"""A CFNet: its tests, the channels that combine them, and the labels that those conclude."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from nkdna_kg.model.channels import channels_of
from nkdna_kg.model.printing import condition_text
from nkdna_kg.runtime.decider import Decider
from nkdna_kg.views.markup import tag
from nkdna_kg.views.pictures.charts import series
from nkdna_kg.views.pictures.picture import WIDTH, Picture, label

_LINES = 32
_PITCH, _GAP = 17, 9
_TESTS, _CHANNELS, _LABELS = 225, 310, 410


def channel_picture(decider: Decider) -> Iterator[Picture]:
    if (read := channels_of(decider.knowledge)) is None:
        return
    shapes: list[Element] = []
    middles: dict[str, list[float]] = {}
    top = 4.0
    for channel in read.channels:
        if top > _LINES * _PITCH:
            break
        own = middles.setdefault(channel.conclusion, [])
        colour, middle = series(len(middles) - 1), top + _PITCH * len(channel.tests) / 2
        for at, (test, weight) in enumerate(zip(channel.tests, channel.weights, strict=True)):
            y, told = top + _PITCH * (at + 0.5), tag("title", f"weight {weight:.2f}")
            ends = {"x1": _TESTS, "y1": y, "x2": _CHANNELS - 19, "y2": middle}
            shapes.append(tag(f"line.weight.{colour}", told, opacity=weight**2, **ends))
            shapes.append(label("text.end", condition_text(test), 36, x=_TESTS - 6, y=y))
        box = {"x": _CHANNELS - 19, "y": middle - 9, "width": 38, "height": 18, "rx": 9}
        shapes.append(tag(f"rect.area.{colour}", opacity=0.3, **box))
        shapes.append(tag("text.middle", f"{channel.certainty:.2f}", x=_CHANNELS, y=middle))
        own.append(middle)
        top += _PITCH * len(channel.tests) + _GAP
    for number, (name, ys) in enumerate(middles.items()):
        colour, middle = series(number), sum(ys) / len(ys)
        across = {"x1": _CHANNELS + 19, "x2": _LABELS, "y2": middle}
        shapes += [tag(f"line.weight.{colour}", y1=y, **across) for y in ys]
        shapes.append(tag(f"circle.area.{colour}", cx=_LABELS, cy=middle, r=5))
        shapes.append(label("text", name, 15, x=_LABELS + 11, y=middle))
    drawn = sum(map(len, middles.values()))
    shapes.append(label("text.end", f"otherwise {read.default}", 60, x=WIDTH - 6, y=top + 8))
    caption = (
        "Each channel that tests something is a rule, shown with its certainty factor. "
        "Stronger weights are more vivid."
    ) + f" The first {drawn} of {len(read.channels)} are drawn." * (drawn < len(read.channels))
    yield Picture("CFNet", caption, WIDTH, top + 20, shapes)
