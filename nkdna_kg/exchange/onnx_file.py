"""A domain's network as an ONNX file."""

import json
from dataclasses import asdict, replace
from pathlib import Path

from nkdna_kg.exchange.files import replacing
from nkdna_kg.model.errors import InputError
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.network import OperatorGraph
from nkdna_kg.model.variables import score_count
from nkdna_kg.rdf.codec import encode
from nkdna_kg.rdf.ntriples import ntriples
from nkdna_kg.runtime.onnx_bytes import model_pieces

# The metadata entry that has the variables, and all of the network but its graph, in N-Triples.
BINDING = "nkdna"


def write_onnx(knowledge: Knowledge, path: Path) -> None:
    """The metadata says, in JSON, what each column of the input and of the output means."""
    network, name = knowledge.network, knowledge.name
    if network is None:
        raise InputError(f"{name} has no network; {knowledge.network_advice}")
    bare = replace(network, graph=OperatorGraph(1, (), ()), derivation=None, curves=())
    bound = Knowledge(name, knowledge.inputs, knowledge.outcome, network=bare)
    outputs = {"kind": network.output_kind, "labels": network.labels}
    inputs = [
        {k: x for k, x in asdict(given).items() if x is not None or k == "labels"}
        for given in network.inputs
    ]
    metadata = {
        "inputs": json.dumps(inputs),
        "outputs": json.dumps(outputs),
        BINDING: json.dumps(ntriples(encode(bound)).decode()),
    }
    pieces = model_pieces(
        network.graph, len(network.inputs), score_count(knowledge.outcome), metadata
    )
    with replacing(path) as partial, partial.open("wb") as file:
        file.writelines(pieces)
