"""A program that turns OWL/XML, functional or Manchester syntax into Turtle, by py-horned-owl.

It runs as a process of its own, since deep nesting overflows that library's stack or stalls it.
It imports nothing of this package, so that it starts at once.
"""

import hashlib
import sys
from typing import Any

# The library writes DisjointClasses(a b c) as a-b and a-c alone. A disjoint union keeps its whole
# list, so one with a name that starts like this carries the axiom across.
DISJOINT = "urn:nkdna:disjoint:"
# It crashes on a rule's empty head or body, so an atom of this class stands there.
NO_ATOMS = "urn:nkdna:no-atoms"


def converted(text: str, syntax: Any) -> str:
    import pyhornedowl
    import pyhornedowl.model as model

    ontology: Any = pyhornedowl.open_ontology_from_string(text, syntax)
    nothing = model.IRI.parse(NO_ATOMS)
    no_atoms: Any = [model.ClassAtom(model.Class(nothing), model.NamedIndividual(nothing))]
    for axiom in ontology.get_components():
        said = axiom.component
        if isinstance(said, model.DisjointClasses) and len(said.first) > 2:
            name = model.IRI.parse(DISJOINT + hashlib.sha256(str(axiom).encode()).hexdigest())
            ontology.remove_component(said)
            ontology.add_component(model.DisjointUnion(model.Class(name), said.first), axiom.ann)
        elif isinstance(said, model.Rule) and not (said.head and said.body):
            ontology.remove_component(said)
            filled = model.Rule(said.head or no_atoms, said.body or no_atoms)
            ontology.add_component(filled, axiom.ann)
    # Its RDF/XML loses the list of an axiom that has annotations, such as a property chain.
    return str(ontology.save_to_string("ttl"))


if __name__ == "__main__":
    try:
        sys.stdout.buffer.write(converted(sys.stdin.buffer.read().decode(), sys.argv[1]).encode())
    except ValueError as error:
        sys.exit(str(error))
