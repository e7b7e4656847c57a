"""The terms of a review file, and the IRIs of what it holds."""

import re
from dataclasses import dataclass

from pyoxigraph import NamedNode

from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.rules import Concept, Constraint, Rule
from nkdna_kg.model.variables import CategoryVariable
from nkdna_kg.rdf.vocabulary import GRAPHS, POSITION, category_iri, part_iri, segment, term

REVIEWS = "https://w3id.org/nkdna/review/"
SWRL = "http://www.w3.org/2003/11/swrl#"
SWRLB = "http://www.w3.org/2003/11/swrlb#"
XML_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_.-]*")

CASE, CLASS, ONTOLOGY = term("nk:Case"), term("owl:Class"), term("owl:Ontology")
EQUIVALENT, SUBCLASS = term("owl:equivalentClass"), term("rdfs:subClassOf")
CONCLUSION, FORBIDS, TEXT = term("nk:conclusion"), term("nk:forbids"), term("nk:text")
AT_LEAST, MEMBER, NOTE = term("nk:atLeast"), term("nk:member"), term("nk:reviewNote")
REVIEW_OF, RULES_VERSION = term("nk:reviewOf"), term("nk:rulesVersion")
AXIOMS_VERSION, CONFIDENCE = term("nk:axiomsVersion"), term("nk:statedConfidence")
IDENTIFIER = NamedNode("http://purl.org/dc/terms/identifier")
ANNOTATIONS = (
    CONCLUSION, FORBIDS, POSITION, CONFIDENCE, TEXT, AT_LEAST, MEMBER, NOTE, IDENTIFIER,
    REVIEW_OF, RULES_VERSION, AXIOMS_VERSION,
)  # fmt: skip
DATATYPES = {"number": "xsd:double", "date": "xsd:dateTime", "category": "xsd:string"}

# The statements that are classes.
Classed = Rule | Concept | Constraint
KINDS: dict[type, str] = {Rule: "rule", Concept: "concept", Constraint: "constraint"}
# Classes that only arrange the editor's tree, with their labels.
FOLDERS = {
    "ExpertRules": "Expert rules",
    "ExtractedRules": "Extracted rules",
    "Concepts": "Concepts",
    "Constraints": "Constraints",
    "Outcomes": "Outcomes",
    "Parts": "Parts of conditions",
}


@dataclass(frozen=True)
class Names:
    """Variables and statements have the IRIs that queries see; the rest is the file's alone."""

    domain: str

    @property
    def ontology(self) -> NamedNode:
        return NamedNode(REVIEWS + segment(self.domain))

    @property
    def own_graph(self) -> str:
        """The user's graph that keeps the experts' comments and axioms."""
        return f"{GRAPHS}review/{segment(self.domain)}"

    def local(self, path: str) -> NamedNode:
        return NamedNode(f"{self.ontology.value}/{path}")

    def is_under(self, folder: str, node: object) -> bool:
        return isinstance(node, NamedNode) and node.value.startswith(self.local(f"{folder}/").value)

    def variable(self, name: str) -> NamedNode:
        node = part_iri(self.domain, "variable", name)
        # RDF/XML can state a value only of a property whose IRI ends in an XML name.
        return node if XML_NAME.fullmatch(name) else NamedNode(f"{node.value}/value")

    def of(self, kind: type, name: str) -> NamedNode:
        return part_iri(self.domain, KINDS[kind], name)

    def outcomes(self, knowledge: Knowledge) -> dict[str, NamedNode]:
        outcome = knowledge.outcome
        labels = outcome.categories if isinstance(outcome, CategoryVariable) else ()
        return {label: category_iri(self.domain, outcome.name, label) for label in labels}


def swrl(name: str) -> NamedNode:
    return NamedNode(SWRL + name)


def classed(knowledge: Knowledge) -> list[Classed]:
    return [*knowledge.concepts, *knowledge.constraints, *knowledge.rules]
