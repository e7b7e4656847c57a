"""The OWL 2 RL closure and SHACL validation of 100,000 generated triples, against peers.

Every side starts from the same N-Triples. Ours is timed with reading them and writing its
inferences out again. owlrl and pySHACL get graphs that are loaded before the clock starts, and
reasonable is timed reading a file and giving its triples back, which is its fastest way.
owlrl takes minutes at full size, so it runs on a tenth unless `--full` is given.

    python -m benchmarks.reasoning [--full]
"""

import gc
import random
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

from pyoxigraph import RdfFormat, parse

from nkdna_kg import KnowledgeBase
from nkdna_kg.graph.reasoner import Reasoner
from nkdna_kg.rdf.ntriples import ntriples
from nkdna_kg.rdf.users_shapes import UsersShapes
from nkdna_kg.rdf.vocabulary import PREFIXES

TRIPLES = 100_000
EX = "http://example.org/"
ONTOLOGY = """
:Engineer rdfs:subClassOf :Employee . :Analyst rdfs:subClassOf :Employee .
:Contractor rdfs:subClassOf :Person . :Employee rdfs:subClassOf :Person .
:Person rdfs:subClassOf :Agent . :Team rdfs:subClassOf :Agent .
:worksIn rdfs:subPropertyOf :memberOf ; rdfs:range :Team .
:memberOf owl:inverseOf :hasMember . :knows a owl:SymmetricProperty ; rdfs:domain :Person .
:partOf a owl:TransitiveProperty . :basedIn owl:propertyChainAxiom (:worksIn :locatedIn) .
:Researcher owl:equivalentClass [ a owl:Class ; owl:intersectionOf (
    :Employee [ a owl:Restriction ; owl:onProperty :worksIn ; owl:someValuesFrom :Lab ] ) ] .
"""
SHAPES = """
:PersonShape a sh:NodeShape ; sh:targetClass :Person ;
  sh:property [ sh:path :name ; sh:minCount 1 ; sh:datatype xsd:string ; sh:pattern "^[A-Z]" ] ,
    [ sh:path :age ; sh:maxCount 1 ; sh:datatype xsd:integer ; sh:minInclusive 18 ] ,
    [ sh:path :worksIn ; sh:minCount 1 ; sh:class :Team ] ,
    [ sh:path :knows ; sh:nodeKind sh:IRI ; sh:class :Person ] .
"""


def run(data: Path, full: bool = False) -> list[tuple[str, ...]]:
    text = _graph(TRIPLES)
    rows = [("task", "triples", "ours", "peer", "its time", "ratio", "agreement")]
    rows.append(_closure_row(text, "reasonable", _by_reasonable))
    rows.append(_closure_row(text if full else _graph(TRIPLES // 10), "owlrl", _by_owlrl))
    return [*rows, _first_query_row(text), _validation_row(text)]


def _text(turtle: str) -> bytes:
    quads = parse(
        "".join(f"@prefix {name}: <{iri}> .\n" for name, iri in (PREFIXES | {"": EX}).items())
        + turtle,
        RdfFormat.TURTLE,
    )
    return ntriples(quad.triple for quad in quads)


def _graph(size: int) -> bytes:
    draw, people, teams = random.Random(0), size * 19 // 100, size // 60
    lines = [ONTOLOGY]
    for team in range(teams):
        kind = ":Lab, :Team" if team % 10 == 0 else ":Team"
        lines.append(f":t{team} a {kind} ; :partOf :t{team // 8} ; :locatedIn :city{team % 40} .")
    for person in range(people):
        kind = draw.choice(("Engineer", "Analyst", "Contractor"))
        age = 16 if draw.random() < 0.01 else draw.randrange(18, 70)
        lines.append(
            f':p{person} a :{kind} ; :name "Person {person}" ; :age {age} ; '
            f":worksIn :t{draw.randrange(teams)} ; :knows :p{draw.randrange(people)} ."
        )
    return _text("\n".join(lines))


def _timed(work: Callable[[], Any], times: int = 3) -> tuple[float, Any]:
    """The least processor time of some runs, which a busy machine disturbs least."""
    best, result = float("inf"), None
    for _ in range(times):
        result = None
        gc.collect()
        start = time.process_time()
        result = work()
        best = min(best, time.process_time() - start)
    return best, result


def _row(
    task: str, text: bytes, ours: float, peer: str, theirs: float, same: str
) -> tuple[str, ...]:
    size = text.count(b"\n")
    return (
        task,
        f"{size:,}",
        f"{ours:.2f} s",
        peer,
        f"{theirs:.2f} s",
        f"{theirs / ours:.1f}x",
        same,
    )


def _between_nodes(triples: Iterable[Iterable[str]]) -> set[tuple[str, ...]]:
    """What is said of the example's own nodes and in its own terms, where the sides must agree."""
    ours = (tuple(triple) for triple in triples)
    own = (triple for triple in ours if triple[0].startswith(EX) and triple[2].startswith(EX))
    return {triple for triple in own if triple[1].startswith((EX, PREFIXES["rdf"]))}


def _closure_row(text: bytes, peer: str, by_peer: Callable[[bytes], Any]) -> tuple[str, ...]:
    ours, inferred = _timed(lambda: Reasoner([text]).new_triples())
    lines = b"".join([text, *inferred]).decode().splitlines()
    found = _between_nodes([term.strip("<>") for term in line.split(" ")[:3]] for line in lines)
    theirs, triples = by_peer(text)
    expected = _between_nodes(map(str, triple) for triple in triples)
    same = (
        f"we lack {len(expected - found):,}, it lacks {len(found - expected):,} of {len(found):,}"
    )
    return _row("RL closure", text, ours, peer, theirs, same)


def _by_reasonable(text: bytes) -> tuple[float, Any]:
    import reasonable

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "graph.ttl")
        path.write_bytes(text)

        def reason() -> Any:
            reasoner = reasonable.PyReasoner()
            reasoner.load_file(str(path))
            return reasoner.reason()

        return _timed(reason, 2)


def _by_owlrl(text: bytes) -> tuple[float, Any]:
    import owlrl
    import rdflib

    graph = rdflib.Graph().parse(data=text, format="nt")
    expand = owlrl.DeductiveClosure(owlrl.OWLRL_Semantics).expand
    return _timed(partial(expand, graph), 1)[0], graph


def _first_query_row(text: bytes) -> tuple[str, ...]:
    """From the store on disk to an answer: the closure, and loading it all into the index."""
    with tempfile.TemporaryDirectory() as folder:
        path, home = Path(folder, "staff.nt"), Path(folder, "knowledge")
        path.write_bytes(text)
        KnowledgeBase(home).import_file(path)
        query = f"SELECT ?who {{ ?who a <{EX}Researcher> }}"
        seconds, _ = _timed(lambda: list(KnowledgeBase(home).query(query)))
    size = text.count(b"\n")
    return "first query, with the closure", f"{size:,}", f"{seconds:.2f} s", "", "", "", ""


def _validation_row(text: bytes) -> tuple[str, ...]:
    import pyshacl
    import rdflib

    shapes = _text(SHAPES)
    ours, report = _timed(lambda: UsersShapes(shapes).validate(text))
    graph, rules = (rdflib.Graph().parse(data=each, format="nt") for each in (text, shapes))
    theirs, (_, results, _) = _timed(lambda: pyshacl.validate(graph, shacl_graph=rules), 1)
    parts = rdflib.SH.focusNode, rdflib.SH.resultPath, rdflib.SH.value
    expected = sorted(
        tuple(str(results.value(result, part)) for part in parts)
        for result in results.objects(None, rdflib.SH.result)
    )
    found = sorted((f.focus_node[1:-1], str(f.path)[1:-1], f.value) for f in report.findings)
    same = f"{'the same' if found == expected else 'DIFFERENT:'} {len(found):,} findings"
    return _row("validation", text, ours, "pySHACL", theirs, same)


if __name__ == "__main__":
    for line in run(Path(), "--full" in sys.argv):
        print(" | ".join(line))
