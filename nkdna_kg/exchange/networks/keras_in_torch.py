"""A Keras model on the torch backend as a torch module that can be traced."""

from functools import partial
from typing import Any

import keras
import numpy as np
import torch


class Predicting(torch.nn.Module):
    """Keras steps through a sequence in Python, which tracing would unroll to one length.

    So while it is traced, torch's own recurrent layers stand in, with the same weights.
    """

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model
        layers = _recurrent_layers(model)
        self._twins = [(layer, twin) for layer in layers if (twin := _twin(layer))]

    def forward(self, *inputs: torch.Tensor) -> Any:
        twins = self._twins if torch.jit.is_tracing() else []  # type: ignore[attr-defined, no-untyped-call]
        try:
            for layer, twin in twins:
                vars(layer)["inner_loop"] = partial(_steps, layer, twin)
            return self.model(list(inputs) if inputs[1:] else inputs[0], training=False)
        finally:
            for layer, _ in twins:
                del vars(layer)["inner_loop"]


def _recurrent_layers(layer: Any) -> list[Any]:
    # Keras has no public way to list the layers within a layer.
    return [x for x in layer._flatten_layers() if isinstance(x, keras.layers.RNN)]


def _twin(layer: Any) -> torch.nn.RNNBase | None:
    said = layer.get_config()
    usual = (said.get("activation"), said.get("recurrent_activation")) == ("tanh", "sigmoid")
    # Each with the places of Keras's gates in torch's order.
    make: Any
    if type(layer) is keras.layers.LSTM and usual:
        make, gates = torch.nn.LSTM, [0, 1, 2, 3]
    elif type(layer) is keras.layers.GRU and usual and said["reset_after"]:
        make, gates = torch.nn.GRU, [1, 0, 2]
    elif type(layer) is keras.layers.SimpleRNN and said["activation"] in ("tanh", "relu"):
        make, gates = partial(torch.nn.RNN, nonlinearity=said["activation"]), [0]
    else:
        return None
    kernel, recurrent, *given = layer.cell.get_weights()
    biases = np.zeros((2, kernel.shape[1]), kernel.dtype)
    for bias in map(np.atleast_2d, given):
        biases[: len(bias)] = bias
    with torch.random.fork_rng([]):
        twin: torch.nn.RNNBase = make(len(kernel), len(recurrent), batch_first=True)
    for own, values in zip(twin.parameters(), (kernel.T, recurrent.T, *biases), strict=True):
        parts = np.split(values, len(gates))
        own.data.copy_(torch.from_numpy(np.concatenate([parts[gate] for gate in gates])))
    return twin.requires_grad_(False).to(layer.cell.kernel.value.device)


def _steps(
    layer: Any, twin: Any, sequences: Any, initial_state: Any, mask: Any, training: bool = False
) -> Any:
    if any(each is not None for each in keras.tree.flatten(mask)):
        return type(layer).inner_loop(layer, sequences, initial_state, mask, training)
    first = tuple(state[None] for state in keras.tree.flatten(initial_state))
    steps = sequences.flip(1) if layer.go_backwards else sequences
    outputs, last = twin(steps, first if first[1:] else first[0])
    states = [state[0] for state in (last if first[1:] else [last])]
    return states[0], outputs, states
