"""A domain's network as an ONNX file."""

import json
from dataclasses import asdict
from pathlib import Path

from nkdna_kg.exchange.files import replacing
from nkdna_kg.model.network import Network
from nkdna_kg.runtime.onnx_bytes import model_bytes


def write_onnx(network: Network, path: Path) -> None:
    """The metadata says, in JSON, what each column of the input and of the output means."""
    metadata = {
        "inputs": json.dumps([asdict(given) for given in network.inputs]),
        "outputs": json.dumps({"kind": network.output_kind, "labels": network.labels}),
    }
    outputs = len(network.labels or [None])
    with replacing(path) as partial:
        partial.write_bytes(model_bytes(network.graph, len(network.inputs), outputs, metadata))
