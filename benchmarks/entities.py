"""nk:decide over 20,000 entities of the user's graph, against pyoxigraph with onnxruntime.

Both sides have the same triples and weights, and read each result row's entity and decision as
Python strings. The peer runs the network row by row, and gets a row's values in two ways.

    python -m benchmarks.entities DATA_FOLDER
"""

import gc
import math
import os
import re
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
from pyoxigraph import Literal, NamedNode, RdfFormat, Store, Triple, serialize

from nkdna_kg import KnowledgeBase
from nkdna_kg.model.network import GRAPH_INPUT, GRAPH_OUTPUT
from nkdna_kg.model.variables import CategoryVariable
from nkdna_kg.rdf.vocabulary import NK, PREFIXES, TYPE
from nkdna_kg.runtime.onnx_bytes import model_bytes

SETS = {"adult": "income", "magic": "class"}
ROWS = 20_000
REPEATS = 2
EX = "https://example.org/"
QUERY = f"""SELECT ?case ?decision WHERE {{
  ?case a <{EX}Entity> .
  BIND(nk:decide("cases", ?case) AS ?decision)
}}"""
HEADER = ("set", "entities", "engine", "entities per second", "times the faster peer")
Work = Callable[[], list[tuple[str, ...]]]


def run(data: Path, clock: Callable[[], float] = time.perf_counter) -> list[tuple[str, ...]]:
    """The table, with its header first. Each figure is the better of two runs."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    table: list[tuple[str, ...]] = [HEADER]
    for name, target in SETS.items():
        rows = pl.read_csv(data / f"{name}.csv", infer_schema_length=None).drop_nulls().head(ROWS)
        rows = rows.rename(lambda column: re.sub(r"\W", "_", column))
        with tempfile.TemporaryDirectory() as folder:
            kb, graph = KnowledgeBase(Path(folder, "knowledge")), Path(folder, "entities.nt")
            serialize(triples(rows), graph, RdfFormat.N_TRIPLES)
            kb.import_file(graph)
            query = f"SELECT * {{ {pattern(rows.columns)} }}"
            kb.learn("cases", query=query, target=target, epochs=3, max_conditions=8)
            rates = compare(kb, graph, clock)
        peer = max(rate for engine, rate in rates.items() if engine.startswith("pyoxigraph"))
        table += [
            (name, f"{len(rows):,}", engine, f"{rate:,.0f}", f"{rate / peer:.2f}")
            for engine, rate in rates.items()
        ]
    return table


def triples(rows: pl.DataFrame) -> list[Triple]:
    links, found = [NamedNode(EX + name) for name in rows.columns], []
    for number, row in enumerate(rows.iter_rows()):
        entity = NamedNode(f"{EX}entity/{number}")
        found.append(Triple(entity, TYPE, NamedNode(f"{EX}Entity")))
        found += [Triple(entity, link, Literal(x)) for link, x in zip(links, row, strict=True)]
    return found


def pattern(names: list[str]) -> str:
    return f"?case a <{EX}Entity> ; " + " ; ".join(f"<{EX}{name}> ?{name}" for name in names)


def compare(kb: KnowledgeBase, graph: Path, clock: Callable[[], float]) -> dict[str, float]:
    """Entities per second of each engine on the domain `cases`."""
    peer = Peer(kb, graph)
    by_network = dict(map(tuple, kb.query(QUERY.replace("nk:decide", "nk:predict"))))
    if not dict(peer.looking_up()) == dict(peer.joining()) == by_network:
        raise AssertionError("the peer's network does not give our network's answers")
    opened = KnowledgeBase(kb.path)

    def ours() -> list[tuple[str, ...]]:
        return [(case, decision) for case, decision in opened.query(QUERY)]

    def load() -> list[tuple[str, ...]]:
        nonlocal opened
        opened = KnowledgeBase(kb.path)
        opened.query(f"ASK {{ ?case a <{EX}Entity> }}")
        return []

    # In this order, since each of ours starts from where the one before it ends.
    steps: dict[str, Work] = {
        "pyoxigraph with onnxruntime, the function looks the values up": peer.looking_up,
        "pyoxigraph with onnxruntime, the query joins the values": peer.joining,
        "load": load,
        "ours, first query on the loaded graph": ours,
        "ours, later queries": ours,
    }
    seconds = dict.fromkeys(steps, math.inf)
    for _ in range(REPEATS):
        for engine, work in steps.items():
            gc.collect()
            start = clock()
            work()
            seconds[engine] = min(seconds[engine], clock() - start)
    cold = seconds.pop("load") + seconds["ours, first query on the loaded graph"]
    seconds["ours, first query with loading and reasoning, which the peer is spared"] = cold
    return {engine: len(by_network) / taken for engine, taken in seconds.items()}


class Peer:
    def __init__(self, kb: KnowledgeBase, graph: Path) -> None:
        import onnxruntime

        knowledge = kb["cases"].knowledge
        network = knowledge.network
        inputs = [knowledge.variables[given.variable] for given in network.inputs]
        self._names = [variable.name for variable in inputs]
        self._readers = [_reader(variable) for variable in inputs]
        self._labels = [Literal(label) for label in network.labels]
        self._store = Store()
        self._store.load(path=graph)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        model = model_bytes(network.graph, len(inputs), len(network.labels))
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])

    def looking_up(self) -> list[tuple[str, ...]]:
        places = {EX + n: (place, self._readers[place]) for place, n in enumerate(self._names)}

        def decide(domain: Literal, case: NamedNode) -> Literal:
            row = [math.nan] * len(places)
            for quad in self._store.quads_for_pattern(case, None, None):
                if found := places.get(quad.predicate.value):
                    row[found[0]] = found[1](quad.object.value)
            return self._label(row)

        return self._rows(QUERY, decide)

    def joining(self) -> list[tuple[str, ...]]:
        def decide(*values: Literal) -> Literal:
            return self._label([f(x.value) for f, x in zip(self._readers, values, strict=True)])

        call = f"nk:decide({', '.join(f'?{name}' for name in self._names)})"
        return self._rows(f"SELECT ?case ({call} AS ?d) {{ {pattern(self._names)} }}", decide)

    def _label(self, row: list[float]) -> Literal:
        scores = self._session.run([GRAPH_OUTPUT], {GRAPH_INPUT: np.array([row])})[0]
        return self._labels[scores.argmax()]

    def _rows(self, query: str, decide: Callable[..., Literal]) -> list[tuple[str, ...]]:
        functions = {NamedNode(f"{NK}decide"): decide}
        solutions = self._store.query(query, prefixes=PREFIXES, custom_functions=functions)
        return [(case.value, decision.value) for case, decision in solutions]


def _reader(variable: object) -> Callable[[str], float]:
    if isinstance(variable, CategoryVariable):
        return lambda label: variable.codes.get(label, math.nan)
    return float


if __name__ == "__main__":
    for line in run(Path(sys.argv[1])):
        print(" | ".join(line))
