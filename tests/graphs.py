"""Small graphs of a user's own, and SWRL rules written as Protégé shows them."""

import re

from nkdna_kg.rdf.vocabulary import PREFIXES

NAMESPACES = PREFIXES | {
    "": "urn:x:",
    "swrl": "http://www.w3.org/2003/11/swrl#",
    "swrlb": "http://www.w3.org/2003/11/swrlb#",
    "v": "https://w3id.org/nkdna/domain/few/variable/",
}
HEAD = "".join(f"PREFIX {name}: <{iri}>\n" for name, iri in NAMESPACES.items())


def write_turtle(kb, name, turtle):
    path = kb.path.parent / f"{name}.ttl"
    path.write_text(HEAD + turtle, "utf-8")
    return path


def take(kb, turtle, name="mine", **options):
    return kb.import_file(write_turtle(kb, name, turtle), **options)


def holds(kb, pattern):
    return bool(list(kb.query(f"{HEAD}SELECT * {{ {pattern} }}")))


def values(kb, pattern):
    """Those of ?v."""
    return sorted(row[0] for row in kb.query(f"{HEAD}SELECT ?v {{ {pattern} }}"))


def swrl(text):
    """Turtle for a rule such as `:age(?x, ?a) swrlb:lessThan(?a, 18) -> :Minor(?x)`."""
    body, head = (" ".join(map(_atom, re.findall(r"(\S+)\((.*?)\)", s))) for s in text.split("->"))
    declared = "".join(
        f"<urn:var:{name}> a swrl:Variable .\n" for name in re.findall(r"\?(\w+)", text)
    )
    return f"{declared}[] a swrl:Imp ; swrl:body ({body}) ; swrl:head ({head}) .\n"


def _atom(parts):
    name, terms = parts[0], re.sub(r"\?(\w+)", r"<urn:var:\1>", parts[1]).split(", ")
    if name.startswith("swrlb:"):
        return f"[ a swrl:BuiltinAtom ; swrl:builtin {name} ; swrl:arguments ({' '.join(terms)}) ]"
    arguments = " ; ".join(f"swrl:argument{n} {term}" for n, term in enumerate(terms, 1))
    if name.startswith("swrl:"):
        return f"[ a {name} ; {arguments} ]"
    if len(terms) == 1:
        return f"[ a swrl:ClassAtom ; swrl:classPredicate {name} ; {arguments} ]"
    return f"[ a swrl:IndividualPropertyAtom ; swrl:propertyPredicate {name} ; {arguments} ]"
