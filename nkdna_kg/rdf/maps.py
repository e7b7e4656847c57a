"""A Kohonen map as triples."""

from collections.abc import Iterator

from pyoxigraph import Literal, NamedNode, Triple

from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.kohonen import Cell, Feature, KohonenMap
from nkdna_kg.rdf.fields import Kind, One, Part, Parts, VariableLink
from nkdna_kg.rdf.kinds import DERIVED, TENSOR
from nkdna_kg.rdf.literals import BOOLEAN, INTEGER, NUMBER, VALUE
from nkdna_kg.rdf.vocabulary import LABEL, part_iri, term
from nkdna_kg.runtime.maps import MapRunner

CELL = Kind(
    "nk:MapCell",
    Cell,
    row=One("nk:gridRow", INTEGER),
    column=One("nk:gridColumn", INTEGER),
    size=One("nk:cellSize", INTEGER),
    answer=One("nk:cellAnswer", VALUE, optional=True),
    share=One("nk:answerShare", NUMBER, optional=True),
)
FEATURE = Kind(
    "nk:MapFeature",
    Feature,
    variable=VariableLink("nk:featureOf"),
    label=One("nk:featureLabel", optional=True),
    centre=One("nk:featureCentre", NUMBER),
    scale=One("nk:featureScale", NUMBER),
)
MAP = Kind(
    "nk:KohonenMap",
    KohonenMap,
    cells=Parts("nk:mapCell", "/cell", (CELL,), "name"),
    features=Parts("nk:mapFeature", "feature", (FEATURE,)),
    prototypes=Part("nk:prototypes", "prototypes", (TENSOR,)),
    labelled=One("nk:labelled", BOOLEAN),
    derivation=DERIVED,
)


def cell_iri(domain: str, cell: Cell) -> NamedNode:
    return part_iri(domain, "cell", cell.name)


def map_view(knowledge: Knowledge) -> Iterator[Triple]:
    """Each cell's name, neighbours, and prototype in words."""
    if grid := knowledge.map:
        runner = MapRunner(knowledge, grid)
        for place, cell in enumerate(grid.cells):
            node = cell_iri(knowledge.name, cell)
            yield Triple(node, LABEL, Literal(cell.name))
            yield Triple(node, term("nk:traits"), Literal(runner.traits(place)))
            for other in grid.neighbours(cell):
                yield Triple(node, term("nk:neighbour"), cell_iri(knowledge.name, other))
