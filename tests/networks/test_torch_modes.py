"""The modes that a caller has set in torch change no result, and are left as they were."""

import sys
from contextlib import contextmanager

import numpy as np
import pytest
import torch
from torch import nn

from nkdna_kg.learn.mlp.training import train_mlp
from nkdna_kg.learn.settings import Training
from nkdna_kg.model.experience import Experience
from nkdna_kg.model.knowledge import Knowledge
from nkdna_kg.model.variables import NumberVariable

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit")


@contextmanager
def in_doubles():
    torch.set_default_dtype(torch.float64)
    try:
        yield
    finally:
        torch.set_default_dtype(torch.float32)


def trained():
    inputs = np.linspace(0, 1, 100)[:, None]
    rows = Experience(inputs, inputs[:, 0] ** 2, np.zeros(100, np.uint8))
    knowledge = Knowledge("square", (NumberVariable("x", 0, 1),), NumberVariable("y", 0, 1))
    return train_mlp(knowledge, rows, rows.take(slice(0)), Training(0, epochs=5)).graph


@pytest.mark.parametrize("mode", [torch.inference_mode, lambda: torch.autocast("cpu"), in_doubles])
def test_training_gives_the_same_network(mode):
    with mode():
        within = trained()
    assert within == trained()


@pytest.mark.parametrize("flushing", [True, False])
def test_the_flushing_of_denormal_numbers_is_kept(flushing):
    if not torch.set_flush_denormal(flushing):
        pytest.skip("this processor has no such mode")
    try:
        trained()
        assert (sys.float_info.min / 2 == 0) is flushing
    finally:
        torch.set_flush_denormal(False)


def test_a_module_is_adopted_under_autocast_and_reads_bfloat16(empty):
    layer, case = nn.Linear(2, 1), torch.tensor([[0.5, 0.25]])
    with torch.autocast("cpu"):
        domain = empty.adopt("line", layer, example=case.bfloat16())
    assert domain.decide(case[0].bfloat16()).value == pytest.approx(layer(case).item(), abs=1e-6)


def test_a_layer_undoes_what_it_did_for_evaluation(empty):
    class Merging(nn.Linear):
        """As a low-rank adapter, which merges its weights for evaluation."""

        merged = False

        def train(self, mode=True):
            self.merged = not mode
            return super().train(mode)

    module = nn.Sequential(Merging(2, 2), Merging(2, 2).eval())
    empty.adopt("adapted", module)
    assert [(x.training, x.merged) for x in module] == [(True, False), (False, True)]


def test_torchscript_is_adopted(empty):
    script = torch.jit.script(nn.Sequential(nn.Linear(2, 1), nn.Dropout()))
    domain, case = empty.adopt("script", script), torch.tensor([0.5, 0.25])
    assert script.training
    assert domain.decide(case).value == pytest.approx(script.eval()(case).item(), abs=1e-6)
