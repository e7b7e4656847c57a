"""Training a torch module to answer as a network does (Hinton, Vinyals and Dean 2015)."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from torch.nn.functional import cross_entropy, mse_loss

from nkdna_kg.learn.dense import reproducibly
from nkdna_kg.learn.progress import progress
from nkdna_kg.model.errors import InputError
from nkdna_kg.model.experience import Floats, Indices
from nkdna_kg.model.network import Array

_RATE = 0.003
_BATCH = 64
_STEPS = 2000


def teach(
    student: torch.nn.Module,
    batch_of: Callable[[Indices], Sequence[Array]],
    wanted: Floats,
    *,
    classes: bool,
    epochs: int | None,
    seed: int,
) -> None:
    """`wanted` has the teacher's scores for each case, and `batch_of` gives some cases' inputs."""
    trained = [parameter for parameter in student.parameters() if parameter.requires_grad]
    if not trained:
        raise InputError("the student has no parameters to train")
    like, device, random = trained[0], trained[0].device, np.random.default_rng(seed)
    steps = epochs * math.ceil(len(wanted) / _BATCH) if epochs else _STEPS
    optimiser = torch.optim.Adam(trained, _RATE)
    student.train()
    with reproducibly(), _seeded(device, seed):
        targets = torch.tensor(wanted).to(like)
        for step in progress(range(steps), f"Distilling on {len(wanted):,} cases"):
            rows = random.integers(len(wanted), size=_BATCH)
            # Converted on the way, since Apple's GPUs hold no doubles.
            inputs = map(torch.as_tensor, batch_of(rows))
            got = student(*(x.to(like) if x.is_floating_point() else x.to(device) for x in inputs))
            if got.numel() != targets[rows].numel():
                raise InputError(f"the student must give {wanted.shape[1]} outputs for each case")
            loss = (cross_entropy if classes else mse_loss)(got.reshape(_BATCH, -1), targets[rows])
            optimiser.param_groups[0]["lr"] = _RATE * (1 - step / steps)
            optimiser.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            optimiser.step()
    student.eval()


@contextmanager
def _seeded(device: torch.device, seed: int) -> Iterator[None]:
    """For the student's dropout. `torch.manual_seed` would change every other device's state."""
    others = [] if device.type == "cpu" else [device]
    with torch.random.fork_rng(others, device_type=device.type):
        torch.default_generator.manual_seed(seed)
        for other in others:
            state = torch.Generator(other).manual_seed(seed).get_state()
            torch.get_device_module(other).set_rng_state(state, other)
        yield
