"""What a painter yields."""

from dataclasses import dataclass
from xml.etree.ElementTree import Element

from nkdna_kg.views.markup import Child, tag

# At this width, two pictures side by side have text of about its nominal size.
WIDTH = 520


@dataclass(frozen=True)
class Picture:
    """`shapes` are SVG elements within `width` by `height`; `legend` is HTML for below them."""

    title: str
    caption: str
    width: float
    height: float
    shapes: Child
    legend: Child = None

    def figure(self) -> Element:
        box = f"0 0 {self.width:.0f} {self.height:.0f}"
        return tag(
            "figure.card.wide" if self.width > 1.5 * WIDTH else "figure.card",
            tag("h2", self.title),
            tag("svg", self.shapes, viewBox=box, role="img", aria_label=self.title),
            self.legend,
            tag("figcaption", self.caption),
        )


def label(selector: str, text: str, most: int, **attributes: str | float) -> Element:
    """SVG text, cut to `most` characters; pointing at it shows the whole."""
    if len(text) <= most:
        return tag(selector, text, **attributes)
    return tag(selector, text[: most - 1] + "…", tag("title", text), **attributes)
