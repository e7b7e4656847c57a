"""An ONNX model or file as a source. Reading it runs nothing, and stays within its folder."""

import json
import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError
from pyoxigraph import RdfFormat, parse

from nkdna_kg.exchange.files import reading
from nkdna_kg.exchange.networks.onnx_graph import graph_of
from nkdna_kg.exchange.networks.source import Conversion, Source, first_line
from nkdna_kg.exchange.onnx_file import BINDING
from nkdna_kg.model import limits
from nkdna_kg.model.errors import InputError
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.network import ML_OPERATORS, OperatorGraph
from nkdna_kg.rdf import triples
from nkdna_kg.rdf.codec import decode, domain_nodes

_FRAMEWORKS = {"pytorch": "PyTorch", "skl2onnx": "scikit-learn", "tf2onnx": "TensorFlow"}
_LABEL_LISTS = ("classlabels_strings", "classlabels_int64s", "classlabels_ints")


def onnx_source(given: onnx.ModelProto | bytes | str | os.PathLike[str]) -> Source:
    model = given if isinstance(given, onnx.ModelProto) else _loaded(given)
    graph = graph_of(model)
    framework = _FRAMEWORKS.get(model.producer_name, model.producer_name.strip() or "ONNX")
    # A converter's version says nothing about the framework's.
    converted = model.producer_name.endswith("2onnx")
    version = (
        f"({model.producer_name} {model.producer_version})" if converted else model.producer_version
    )
    binding = next((entry.value for entry in model.metadata_props if entry.key == BINDING), None)
    if binding:
        return Source(framework, version, iter(()), own=_own(binding, graph))
    conversion = Conversion(graph, file=partial(_comparable, model, graph))
    return Source(framework, version, iter([conversion]), labels=_labels(model, graph))


def _loaded(given: bytes | str | os.PathLike[str]) -> onnx.ModelProto:
    try:
        if isinstance(given, bytes):
            return onnx.load_model_from_string(given)
        path = Path(given).expanduser()
        if path.suffix.lower() != ".onnx":
            raise InputError("only a .onnx file is read; load any other yourself, and adopt that")
        with reading(path):
            room = limits.ONNX_BYTES - path.stat().st_size
            model = onnx.load_model_from_string(path.read_bytes()) if room >= 0 else None
    except DecodeError:
        raise InputError("it is no ONNX model, or it is damaged") from None
    for tensor in _tensors(model.graph) if model else ():
        if tensor.data_location == onnx.TensorProto.EXTERNAL and room >= 0:
            room -= _take_in(tensor, path.parent.resolve(), room)
    if model is None or room < 0:
        raise InputError(f"it takes more than {limits.ONNX_BYTES:,} bytes")
    return model


def _tensors(graph: onnx.GraphProto) -> Iterator[onnx.TensorProto]:
    yield from graph.initializer
    for attribute in (attribute for node in graph.node for attribute in node.attribute):
        if attribute.HasField("t"):
            yield attribute.t
        if attribute.HasField("g"):
            yield from _tensors(attribute.g)


def _take_in(tensor: onnx.TensorProto, folder: Path, room: int) -> int:
    """Read a tensor from the file that it names, if there is `room`, and give its size."""
    said = {entry.key: entry.value for entry in tensor.external_data}
    location = said.get("location", "")
    try:
        path = (folder / location).resolve()
        if not path.is_relative_to(folder):
            raise InputError("that is outside the model's own folder")
        if not path.is_file():
            raise InputError("there is no such file beside the model")
        start = int(said.get("offset", 0))
        length = int(said.get("length", path.stat().st_size - start))
        if min(start, length) < 0 or start + length > path.stat().st_size:
            raise InputError("that file is too short")
        with path.open("rb") as file:
            file.seek(start)
            tensor.raw_data = file.read(length if length <= room else 0)
    except (OSError, ValueError) as error:
        raise InputError(f"tensor {tensor.name} is in {location!r}: {first_line(error)}") from None
    tensor.ClearField("external_data")
    tensor.ClearField("data_location")
    return length


def _comparable(model: onnx.ModelProto, graph: OperatorGraph) -> bytes:
    """The model as it came, but for dictionaries as outputs and inputs that nothing reads."""
    read = {each.name for each in (*graph.inputs, *graph.tensors)}
    unread = any(port.name not in read for port in model.graph.input)
    if unread or any(node.op_type == "ZipMap" for node in model.graph.node):
        model = onnx.load_model_from_string(model.SerializeToString())
        for port in [port for port in model.graph.input if port.name not in read]:
            model.graph.input.remove(port)
        for node in (node for node in model.graph.node if node.op_type == "ZipMap"):
            node.CopyFrom(onnx.helper.make_node("Identity", node.input, node.output))
            for port in (port for port in model.graph.output if port.name in node.output):
                port.type.CopyFrom(onnx.helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, None))
    return bytes(model.SerializeToString())


def _labels(model: onnx.ModelProto, graph: OperatorGraph) -> tuple[object, ...] | None:
    for node in reversed([node for node in model.graph.node if node.op_type in ML_OPERATORS]):
        for each in (each for each in node.attribute if each.name in _LABEL_LISTS):
            return tuple(each.ints) or tuple(text.decode(errors="replace") for text in each.strings)
    # skl2onnx looks the label up in a stored list where no operator of its own has one.
    stored = {tensor.name: tensor for tensor in graph.tensors}
    for operator in graph.operators:
        if operator.op_type == "ArrayFeatureExtractor" and operator.inputs[:1] == ("classes",):
            return tuple(stored["classes"].array().tolist()) if "classes" in stored else None
    return () if any(each.op_type.endswith("Regressor") for each in graph.operators) else None


def _own(binding: str, graph: OperatorGraph) -> Knowledge:
    """The domain that the file was exported from, without its rules."""
    try:
        source = triples.Source(parse(json.loads(binding), RdfFormat.N_TRIPLES))
        (knowledge,) = (decode(source, node) for node in domain_nodes(source))
    except (SyntaxError, ValueError, TypeError, RecursionError) as error:
        raise InputError(f"its metadata {BINDING!r} is damaged: {first_line(error)}") from None
    if knowledge.network is None:
        raise InputError(f"its metadata {BINDING!r} describes no network")
    if knowledge.network.output is None:
        graph = replace(graph, inputs=(), outputs=())
    network = replace(knowledge.network, graph=graph)
    return Knowledge(knowledge.name, knowledge.inputs, knowledge.outcome, network=network)
