"""A model in its own framework, to convert and to compare the result with."""

import os
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from nkdna_kg.model.errors import InputError
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.network import Array, OperatorGraph
from nkdna_kg.runtime.feeding import Batch


@dataclass(frozen=True)
class Conversion:
    """`run` gives the model's own outputs for a batch. Without it, `file` gives the model."""

    graph: OperatorGraph
    run: Callable[[Batch], Batch] | None = None
    file: Callable[[], bytes] | None = None


@dataclass(frozen=True)
class Source:
    """What the model says of itself. `conversions` are tried until one answers as it does.

    `columns` are the names that it reads, `categories` those that it knows for each, and `labels`
    its classes; none if it is known to give numbers. `own` is the domain that it came from.
    """

    framework: str
    version: str
    conversions: Iterator[Conversion | InputError]
    columns: tuple[str, ...] | None = None
    categories: Mapping[str, list[Any]] = field(default_factory=dict)
    labels: tuple[Any, ...] | None = None
    output: str | None = None
    own: Knowledge | None = None


def source_of(
    model: Any,
    examples: Callable[[], tuple[Array, ...]],
    columns: list[str],
    texts: Callable[[], set[str]],
) -> Source:
    """`examples` are batches of what it reads, or else it reads `columns`, some of them `texts`."""

    def is_a(library: str, kind: str) -> bool:
        # A model's own library is loaded already, and no other need be.
        return library in sys.modules and isinstance(model, getattr(sys.modules[library], kind))

    if isinstance(model, str | os.PathLike | bytes) or is_a("onnx", "ModelProto"):
        from nkdna_kg.exchange.networks.from_onnx import onnx_source

        return onnx_source(model)
    if is_a("keras", "Model"):
        from nkdna_kg.exchange.networks.from_keras import keras_source

        return keras_source(model, examples(), len(columns))
    if is_a("torch.nn", "Module"):
        from nkdna_kg.exchange.networks.from_torch import torch_source

        return torch_source(model, examples(), len(columns))
    if is_a("sklearn.base", "BaseEstimator"):
        from nkdna_kg.exchange.networks.from_sklearn import sklearn_source

        return sklearn_source(model, columns, texts())
    raise InputError(
        f"a {type(model).__name__} cannot be adopted; give a torch module, a scikit-learn "
        "estimator, a Keras model, or an ONNX model or its file"
    )


def first_line(error: BaseException) -> str:
    while error.__cause__:
        error = error.__cause__
    return str(error).strip().partition("\n")[0][:300] or type(error).__name__
