"""A stack of ReLU layers in torch, with its optimiser."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import pairwise

import numpy as np
import torch
from torch.optim.adamw import adamw

from nkdna_kg.model.errors import InputError
from nkdna_kg.model.layers import Layer

FRAMEWORK = "PyTorch"
FRAMEWORK_VERSION = str(torch.__version__)


class Dense:
    """Starts from `random` alone, so that a seed gives the same network on every device."""

    def __init__(
        self, sizes: Sequence[int], random: np.random.Generator, device: torch.device
    ) -> None:
        self.parameters: list[torch.Tensor] = []
        for inputs, outputs in pairwise(sizes):
            weights = random.normal(0, (3 * inputs) ** -0.5, (inputs, outputs))
            for start in (weights, np.zeros(outputs)):
                tensor = torch.tensor(start, dtype=torch.float32, device=device)
                self.parameters.append(tensor.requires_grad_())
        self._means = [torch.zeros_like(tensor) for tensor in self.parameters]
        self._squares = [torch.zeros_like(tensor) for tensor in self.parameters]
        self._steps = [tensor.new_zeros(()) for tensor in self.parameters]

    def __call__(
        self, values: torch.Tensor, parameters: Sequence[torch.Tensor] | None = None
    ) -> torch.Tensor:
        """Run on (rows, features), with the current parameters or a `copy` of earlier ones."""
        parameters = parameters or self.parameters
        for at in range(0, len(parameters), 2):
            values = torch.addmm(
                parameters[at + 1], values.relu() if at else values, parameters[at]
            )
        return values

    def descend(self, loss: torch.Tensor, rate: float, decay: float = 0.0) -> None:
        gradients = list(torch.autograd.grad(loss, self.parameters))
        # The functional form: torch.optim's classes import the compiler, which takes seconds.
        with torch.no_grad():
            adamw(
                self.parameters, gradients, self._means, self._squares, [], self._steps,
                fused=True, amsgrad=False, maximize=False,
                beta1=0.9, beta2=0.999, eps=1e-8, lr=rate, weight_decay=decay,
            )  # fmt: skip

    def restart(self, parameters: Sequence[torch.Tensor]) -> None:
        """Go on from a `copy`, with the optimiser as new."""
        for tensor, values in zip(self.parameters, parameters, strict=True):
            tensor.detach().copy_(values)
        for state in (*self._means, *self._squares, *self._steps):
            state.zero_()

    def copy(self) -> list[torch.Tensor]:
        return [tensor.detach().clone() for tensor in self.parameters]


def as_layers(parameters: Sequence[torch.Tensor], last_activation: str) -> list[Layer]:
    arrays = [tensor.detach().cpu().numpy().copy() for tensor in parameters]
    if not all(np.isfinite(array).all() for array in arrays):
        raise InputError("training diverged; look for extreme values in the target or rewards")
    activations = ["relu"] * (len(arrays) // 2 - 1) + [last_activation]
    return list(map(Layer, arrays[::2], arrays[1::2], activations))


def choose_device(name: str | None) -> torch.device:
    """The named device, or else a GPU where there is one."""
    try:
        device = torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"cannot train on {name!r}: {str(error).splitlines()[0]}") from None
    return device


@contextmanager
def reproducibly() -> Iterator[None]:
    """On one thread: the order of sums would otherwise depend on the number of cores.

    Whatever modes the caller has set are out of force meanwhile.
    """
    # torch has no getter for the flushing.
    threads, flushes = torch.get_num_threads(), not sys.float_info.min / 2
    torch.set_num_threads(1)
    # Weights of unused features decay into denormal numbers, which are very slow.
    torch.set_flush_denormal(True)
    try:
        with torch.inference_mode(False), torch.enable_grad(), in_own_precision():
            yield
    finally:
        torch.set_flush_denormal(flushes)
        torch.set_num_threads(threads)


@contextmanager
def in_own_precision() -> Iterator[None]:
    """Outside any `torch.autocast` of the caller's."""
    with ExitStack() as stack:
        for kind in filter(torch.is_autocast_enabled, ("cpu", "cuda", "mps", "xpu")):
            stack.enter_context(torch.autocast(kind, enabled=False))
        yield
