"""A torch module as a source. It is left as it was, and no file is written."""

import contextlib
import inspect
import io
import logging
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import onnx
import torch

from nkdna_kg.exchange.networks.onnx_graph import graph_of
from nkdna_kg.exchange.networks.source import Conversion, Source, first_line
from nkdna_kg.learn.dense import in_own_precision
from nkdna_kg.learn.torch_graph import GraphModule
from nkdna_kg.model.errors import InputError
from nkdna_kg.model.network import Array
from nkdna_kg.model.notes import note
from nkdna_kg.model.positions import as_array
from nkdna_kg.runtime.feeding import Batch

_OPSET = 18
# The names of the axes that can vary, by their places.
Axes = dict[int, str]


def torch_source(module: torch.nn.Module, examples: tuple[Array, ...], width: int) -> Source:
    version = str(torch.__version__)
    if isinstance(module, GraphModule):
        return Source("PyTorch", version, iter(()), own=module.knowledge())
    if not examples:
        first = next((x for x in module.modules() if list(x.parameters(recurse=False))), None)
        width = getattr(first, "in_features", 0) or getattr(first, "num_features", 0) or width
        if not width:
            raise InputError("it does not say what it reads; give `example`, a batch of its input")
        examples = (np.zeros((2, width)),)
    try:
        names = [x for x in inspect.signature(module.forward).parameters if "args" not in x]
    except ValueError:
        names = []
    return Source("PyTorch", version, conversions(module, examples, names))


def conversions(
    module: torch.nn.Module,
    examples: tuple[Array, ...],
    names: Sequence[str],
    free: Sequence[Sequence[int]] | None = None,
) -> Iterator[Conversion | InputError]:
    """`free` has each input's axes of any length; without it they are found by trying."""
    if len(names) < len(examples):
        names = [f"input{place + 1}" for place in range(len(examples))]
    inputs = list(names[: len(examples)])
    flat = _Flat(module)
    batch = [np.resize(example, (2, *example.shape[1:])) for example in examples]
    try:
        two, three = (flat.answers([x[np.arange(n) % 2] for x in batch]) for n in (2, 3))
    except Exception as error:
        shapes = ", ".join(str(example.shape) for example in batch)
        raise InputError(
            f"it fails on a batch of shape {shapes}: {first_line(error)}; "
            "give `example`, a batch of its input, or the `columns` that it reads"
        ) from None
    outputs = ["output", *(f"output{place}" for place in range(2, len(two) + 1))]
    places = [_changed(*pair) for pair in zip(two, three, strict=True)]
    if not places or any(len(each) != 1 for each in places):
        raise InputError("it must read cases along its first axis, and give a result for each")
    axes = [
        {0: "batch"} | {at: f"length{at}" for at in each} for each in free or _free(flat, batch)
    ]

    def run(given: Batch) -> Batch:
        count = len(given[next(iter(given))])
        # An input that the graph does not read still has to be passed.
        filled = [given.get(n, x[[0] * count]) for n, x in zip(inputs, batch, strict=True)]
        results = zip(outputs, flat.answers(filled), two, places, strict=True)
        return {
            name: np.moveaxis(values, at, 0) if values.ndim == usual.ndim else values[None]
            for name, values, usual, (at,) in results
        }

    varying = {name: {at: "batch"} for name, (at,) in zip(outputs, places, strict=True)}
    # Tracing takes milliseconds, but can freeze an axis; the newer exporter takes seconds.
    ways = [(_traced, axes), (_compiled, axes)]
    ways += [(_traced, [{0: "batch"}] * len(axes))] if any(len(x) > 1 for x in axes) else []
    for export, chosen in ways:
        if chosen is not axes:
            note("It cannot be converted for sequences of any length, so it keeps its example's.")
        try:
            with _evaluating(flat), _quietly():
                model = export(
                    flat, flat.tensors(batch), dict(zip(inputs, chosen, strict=True)), varying
                )
            for port, (at,) in zip(model.graph.output, places, strict=True):
                for axis in port.type.tensor_type.shape.dim[at : at + 1]:
                    axis.dim_param = "batch"
            yield Conversion(graph_of(model), run)
        except Exception as error:
            yield InputError(f"it cannot be converted to ONNX: {first_line(error)}")


class _Flat(torch.nn.Module):
    """Gives a plain tuple of tensors, whatever the module puts them in."""

    def __init__(self, module: torch.nn.Module) -> None:
        super().__init__()
        self.model = module

    def forward(self, *inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return tuple(_leaves(self.model(*inputs)))

    def tensors(self, arrays: Sequence[Array]) -> tuple[torch.Tensor, ...]:
        like = next((x for x in self.parameters() if x.is_floating_point()), torch.zeros(0))
        return tuple(
            torch.tensor(x, device=like.device, dtype=like.dtype if x.dtype.kind == "f" else None)
            for x in map(np.ascontiguousarray, arrays)
        )

    def answers(self, arrays: Sequence[Array]) -> list[Array]:
        with _evaluating(self), torch.no_grad():
            return list(map(as_array, self(*self.tensors(arrays))))


def _leaves(value: Any) -> Iterator[torch.Tensor]:
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _leaves(item)


def _changed(one: Array, other: Array) -> list[int]:
    pairs = zip(one.shape, other.shape, strict=False)
    return [at for at, sizes in enumerate(pairs) if sizes == (2, 3)]


def _free(flat: _Flat, batch: list[Array]) -> list[list[int]]:
    """The axes of sequences that the module takes at another length. An image keeps its size."""
    free: list[list[int]] = [[] for _ in batch]
    for axis in (1, 2):
        chosen = [x.ndim == 3 or (x.ndim == 2 and axis == 1 and x.dtype.kind != "f") for x in batch]
        for step in (1, -1) if any(chosen) else ():
            with contextlib.suppress(Exception):
                flat.answers([
                    x.take(np.arange(x.shape[axis] + step), axis, mode="wrap") if pick else x
                    for x, pick in zip(batch, chosen, strict=True)
                ])  # fmt: skip
                free = [[*each, axis] if x else each for each, x in zip(free, chosen, strict=True)]
                break
    return free


def _traced(
    flat: _Flat,
    tensors: tuple[torch.Tensor, ...],
    inputs: dict[str, Axes],
    outputs: dict[str, Axes],
) -> onnx.ModelProto:
    file: Any = io.BytesIO()
    # The exporter's own tracing cannot call TorchScript, which is what `torch.jit.load` gives.
    if any(isinstance(part, torch.jit.ScriptModule) for part in flat.modules()):
        flat = torch.jit.trace(flat, tensors, check_trace=False)  # type: ignore[no-untyped-call]
    torch.onnx.export(
        flat, tensors, file, dynamo=False, opset_version=_OPSET,
        input_names=list(inputs), output_names=list(outputs), dynamic_axes=inputs | outputs,
    )  # fmt: skip
    return onnx.load_model_from_string(file.getvalue())


def _compiled(
    flat: _Flat,
    tensors: tuple[torch.Tensor, ...],
    inputs: dict[str, Axes],
    outputs: dict[str, Axes],
) -> onnx.ModelProto:
    program = torch.onnx.export(
        flat, tensors, dynamo=True, verbose=False,
        input_names=list(inputs), output_names=list(outputs),
        dynamic_shapes=(tuple(inputs.values()),),
    )  # fmt: skip
    assert program
    return program.model_proto


@contextlib.contextmanager
def _evaluating(module: torch.nn.Module) -> Iterator[None]:
    modes = [(part, part.training) for part in module.modules()]
    fused = torch.backends.mha.get_fastpath_enabled()
    module.eval()
    # The fused form of attention has no ONNX operator.
    torch.backends.mha.set_fastpath_enabled(False)
    try:
        with in_own_precision():
            yield
    finally:
        torch.backends.mha.set_fastpath_enabled(fused)
        # By `train`, in which a layer may undo what it did for evaluation. Parents come first.
        for part, training in modes:
            if part.training != training:
                part.train(training)


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """The exporters warn of what may go wrong, which the comparison then settles."""
    earlier = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
            yield
    finally:
        logging.disable(earlier)
