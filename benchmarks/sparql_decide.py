"""nk:decide over 20,000 recorded cases, against SPARQL engines that run the network row by row.

Every side runs the same query text on the same rows and the same weights, and reads each result
row's case and decision as Python strings. The peers' graphs are loaded before the clock starts.

    python -m benchmarks.sparql_decide DATA_FOLDER
"""

import gc
import math
import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
from pyoxigraph import Literal, NamedNode, Quad, Store

from nkdna_kg import KnowledgeBase, Row
from nkdna_kg.model.layers import dense_layers
from nkdna_kg.model.network import GRAPH_INPUT, GRAPH_OUTPUT
from nkdna_kg.model.variables import CategoryVariable
from nkdna_kg.rdf.vocabulary import NK, PREFIXES, TYPE, part_iri
from nkdna_kg.runtime.onnx_bytes import model_bytes

SETS = {"adult": "income", "magic": "class"}
ROWS = 20_000
RDFLIB_ROWS = 1_000
REPEATS = 3
QUERY = """SELECT ?case ?decision WHERE {
  ?case a nk:Experience .
  BIND(nk:decide("cases", ?case) AS ?decision)
}"""
HEADER = ("set", "rows", "engine", "rows per second", "times pyoxigraph")


def run(data: Path, clock: Callable[[], float] = time.perf_counter) -> list[tuple[str, ...]]:
    """The table, with its header first. Each figure is the best of three runs."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    table: list[tuple[str, ...]] = [HEADER]
    for name, target in SETS.items():
        rows = pl.read_csv(data / f"{name}.csv", infer_schema_length=None).head(ROWS)
        with tempfile.TemporaryDirectory() as folder:
            kb = KnowledgeBase(folder)
            kb.learn("cases", rows, target=target)
            rates = compare(kb, clock)
        peer = rates["pyoxigraph with onnxruntime"]
        table += [
            (name, f"{len(rows):,}", engine, f"{rate:,.0f}", f"{rate / peer:.2f}")
            for engine, rate in rates.items()
        ]
    return table


def compare(kb: KnowledgeBase, clock: Callable[[], float] = time.perf_counter) -> dict[str, float]:
    """Rows per second of each engine on the domain `cases`."""
    peers = Peers(kb)
    by_network = dict(map(tuple, kb.query(QUERY.replace("nk:decide", "nk:predict"))))
    if dict(peers.pyoxigraph()) != by_network:
        raise AssertionError("the peer's network does not give our network's answers")

    def ours(*earlier: str) -> Callable[[], list[tuple[str, ...]]]:
        opened = KnowledgeBase(kb.path)
        for query in earlier:
            opened.query(query)
        return lambda: [(case, decision) for case, decision in opened.query(QUERY)]

    setups = {
        "pyoxigraph with onnxruntime": lambda: peers.pyoxigraph,
        "ours, first query: opens the folder, reads the rows, builds the index": ours,
        "ours, first with the index loaded: reads the rows, decides": lambda: ours(
            "ASK { ?case a nk:Experience }"
        ),
        "ours, repeated: answers are cached": lambda: ours(QUERY),
        f"rdflib with torch, on {RDFLIB_ROWS:,} rows": peers.rdflib,
    }
    rates = dict.fromkeys(setups, 0.0)
    for _ in range(REPEATS):
        for engine, setup in setups.items():
            work = setup()
            gc.collect()
            start = clock()
            count = len(work())
            rates[engine] = max(rates[engine], count / (clock() - start))
    return rates


class Peers:
    """Each case is a node with a type and one triple per value, and nothing else is loaded."""

    def __init__(self, kb: KnowledgeBase) -> None:
        import onnxruntime

        knowledge = kb["cases"].knowledge
        self._network = network = knowledge.network
        inputs = [knowledge.variables[given.variable] for given in network.inputs]
        self._places = {
            part_iri("cases", "variable", variable.name).value: (
                place,
                variable.codes.__getitem__ if isinstance(variable, CategoryVariable) else float,
            )
            for place, variable in enumerate(inputs)
        }
        self._store = Store()
        for predicate in self._places:
            pairs = kb.query(f"SELECT ?case ?value {{ ?case <{predicate}> ?value }}")
            link = NamedNode(predicate)
            self._store.extend(Quad(case, link, value) for case, value in map(Row.terms, pairs))
        self._cases = [row.terms()[0] for row in kb.query("SELECT * { ?case a nk:Experience }")]
        self._store.extend(Quad(case, TYPE, NamedNode(f"{NK}Experience")) for case in self._cases)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        model = model_bytes(network.graph, len(inputs), len(network.labels))
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])

    def pyoxigraph(self) -> list[tuple[str, ...]]:
        store, places, session = self._store, self._places, self._session
        labels = [Literal(label) for label in self._network.labels]

        def decide(domain: Literal, case: NamedNode) -> Literal:
            row = [math.nan] * len(places)
            for quad in store.quads_for_pattern(case, None, None):
                if found := places.get(quad.predicate.value):
                    row[found[0]] = found[1](quad.object.value)
            return labels[session.run([GRAPH_OUTPUT], {GRAPH_INPUT: np.array([row])})[0].argmax()]

        functions = {NamedNode(f"{NK}decide"): decide}
        solutions = store.query(QUERY, prefixes=PREFIXES, custom_functions=functions)
        return [(case.value, decision.value) for case, decision in solutions]

    def rdflib(self) -> Callable[[], list[tuple[str, ...]]]:
        """torch runs the dense layers alone: leaving out the encoding of inputs favours it."""
        import rdflib
        import torch
        from rdflib.plugins.sparql.operators import register_custom_function

        graph = rdflib.Graph()
        for case in self._cases[:RDFLIB_ROWS]:
            quads = self._store.quads_for_pattern(case, None, None)
            graph.parse(data="".join(f"{quad.triple} .\n" for quad in quads), format="nt")
        layers, modules = dense_layers(self._network.graph), []
        for layer in layers:
            dense = torch.nn.Linear(*layer.weights.shape)
            dense.weight.data, dense.bias.data = map(torch.tensor, (layer.weights.T, layer.biases))
            modules += [dense, torch.nn.ReLU()]
        model, labels = torch.nn.Sequential(*modules[:-1]), self._network.labels

        def decide(domain: rdflib.Literal, case: rdflib.URIRef) -> rdflib.Literal:
            row = [0.0] * max(len(layers[0].weights), len(self._places))
            for predicate, value in graph.predicate_objects(case):
                if found := self._places.get(str(predicate)):
                    row[found[0]] = found[1](str(value))
            with torch.inference_mode():
                best = model(torch.tensor([row[: len(layers[0].weights)]])).argmax()
            return rdflib.Literal(labels[min(int(best), len(labels) - 1)])

        register_custom_function(rdflib.URIRef(f"{NK}decide"), decide, override=True)
        return lambda: [(str(a), str(b)) for a, b in graph.query(QUERY, initNs=PREFIXES)]


if __name__ == "__main__":
    for line in run(Path(sys.argv[1])):
        print(" | ".join(line))
