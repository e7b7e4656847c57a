"""A Keras 3 model as a source."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import keras
import numpy as np

from nkdna_kg.exchange.networks.from_onnx import onnx_source
from nkdna_kg.exchange.networks.source import Conversion, Source, first_line
from nkdna_kg.model.errors import InputError
from nkdna_kg.model.network import Array
from nkdna_kg.runtime.feeding import Batch

_TRIAL_LENGTH = 8


def keras_source(model: Any, examples: tuple[Array, ...], width: int) -> Source:
    try:
        ports = list(model.inputs or ())
    except (AttributeError, ValueError):
        ports = []
    if not model.built or not (ports or examples or width):
        raise InputError("it does not say what it reads; build it, and give `example`")
    examples = examples or tuple(
        np.zeros([size or _TRIAL_LENGTH for size in port.shape], port.dtype) for port in ports
    )
    examples = examples or (np.zeros((2, width), np.float32),)
    if keras.backend.backend() != "torch":
        return Source("Keras", keras.__version__, _exported(model))
    from nkdna_kg.exchange.networks.from_torch import conversions
    from nkdna_kg.exchange.networks.keras_in_torch import Predicting

    free = [[at for at, size in enumerate(port.shape) if at and not size] for port in ports]
    names = [] if ports[1:] == [] or "keras_tensor" in ports[0].name else [x.name for x in ports]
    return Source("Keras", keras.__version__, conversions(Predicting(model), examples, names, free))


def _exported(model: Any) -> Iterator[Conversion | InputError]:
    """By Keras's own exporter, which for these backends needs tf2onnx."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        try:
            model.export(str(path), format="onnx", verbose=False)
        except Exception as error:
            raise InputError(
                f"Keras cannot export it: {first_line(error)}; load it with KERAS_BACKEND=torch"
            ) from None
        conversion = next(onnx_source(path).conversions)
    assert isinstance(conversion, Conversion)
    graph = conversion.graph

    def run(batch: Batch) -> Batch:
        inputs = list(batch.values())
        results = keras.tree.flatten(model.predict_on_batch(inputs if inputs[1:] else inputs[0]))
        return {port.name: values for port, values in zip(graph.outputs, results, strict=True)}

    yield Conversion(graph, run)
