"""The pictures of a domain, each written once for the workbench and the report.

A painter is a function that takes a domain's `Decider` and yields `Picture`s; it yields none for
a domain that lacks its kind of model. To give a new kind of model a picture, write a module here
with such a function and add it to `PAINTERS`:

    def map_pictures(decider: Decider) -> Iterator[Picture]:
        if grid := decider.knowledge.map:
            cells = (tag("rect.series-0.area", x=..., y=..., width=9, height=9) for ... in grid)
            yield Picture("Map", "What the picture shows, in words.", 480, 480, cells)

A painter
- builds SVG with `markup.tag`, so that users' names stay text. `charts` has axes and legends;
- takes colours from the classes in views.css, which suit light and dark: a `style` attribute or
  a script would be blocked;
- draws a bounded part of a large model, and says so in the caption;
- reads recorded rows only from `decider.memory`, which is empty for a report without them.
"""

from collections.abc import Callable, Iterable
from xml.etree.ElementTree import Element

from nkdna_kg.runtime.decider import Decider
from nkdna_kg.views.markup import tag
from nkdna_kg.views.pictures.automaton import automaton_picture
from nkdna_kg.views.pictures.channels import channel_picture
from nkdna_kg.views.pictures.comparison import method_pictures
from nkdna_kg.views.pictures.curves import learning_curves, size_against_fidelity
from nkdna_kg.views.pictures.landscape import landscape
from nkdna_kg.views.pictures.missions import mission_pictures
from nkdna_kg.views.pictures.network import network_pictures
from nkdna_kg.views.pictures.picture import Picture
from nkdna_kg.views.pictures.policy_map import policy_map
from nkdna_kg.views.pictures.skill_space import skill_space
from nkdna_kg.views.pictures.spikes import spike_pictures
from nkdna_kg.views.pictures.states import state_graph
from nkdna_kg.views.pictures.theory import theory_picture

Painter = Callable[[Decider], Iterable[Picture]]

PAINTERS: tuple[Painter, ...] = (
    skill_space,
    mission_pictures,
    state_graph,
    policy_map,
    automaton_picture,
    landscape,
    theory_picture,
    channel_picture,
    network_pictures,
    spike_pictures,
    learning_curves,
    size_against_fidelity,
    method_pictures,
)


def gallery(decider: Decider) -> Element:
    return tag("div.gallery", (each.figure() for paint in PAINTERS for each in paint(decider)))
