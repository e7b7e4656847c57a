import numpy as np
import pytest
import torch
from torch import nn

from nkdna_kg.model.errors import InputError
from tests.networks.models import FEW, assert_travels, layer_kinds


class Recurrent(nn.Module):
    def __init__(self, batch_first=True):
        super().__init__()
        self.lstm, self.last = nn.LSTM(3, 4, batch_first=batch_first), nn.Linear(4, 2)

    def forward(self, steps):
        return self.last(self.lstm(steps)[0][:, -1])


class Attending(nn.Module):
    def __init__(self):
        super().__init__()
        self.words, self.last = nn.Embedding(20, 8), nn.Linear(8, 3)
        self.block = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)

    def forward(self, tokens):
        return {"logits": self.last(self.block(self.words(tokens)).mean(1))}


def convolutional():
    layers = nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.Flatten(), nn.Linear(144, 5)
    return nn.Sequential(*layers)


def dense():
    return nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Dropout(), nn.Linear(8, 3))


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize(
    ("make", "batch_of", "kind"),
    [
        (convolutional, lambda length: torch.randn(1, 3, 8, 8), "convolutional"),
        (Recurrent, lambda length: torch.randn(1, length, 3), "recurrent"),
        (Attending, lambda length: torch.randint(20, (1, length)), "attention"),
    ],
)
def test_each_architecture_answers_as_it_did_and_travels(empty, tmp_path, make, batch_of, kind):
    module = make()
    domain = empty.adopt("net", module, example=batch_of(6))
    assert module.training
    module.eval()
    for batch in map(batch_of, (1, 6, 17)):
        wanted = module(batch)
        wanted = wanted["logits"] if isinstance(wanted, dict) else wanted
        np.testing.assert_allclose(
            domain.outputs(batch[0])["output"], wanted[0].detach(), atol=1e-5
        )
        assert domain.decide(batch[0]).confidence == pytest.approx(
            wanted.softmax(1).max().item(), abs=1e-5
        )
    assert domain.knowledge.network.framework == "PyTorch"
    assert kind in layer_kinds(empty, "net")
    assert_travels(empty, "net", batch[0], tmp_path)
    assert b"test_torch" not in (tmp_path / "net.onnx").read_bytes()


def test_a_dense_module_over_a_table_gets_rules(empty):
    module, x = dense().eval(), torch.randn(200, 4) * 9
    data = dict(zip("abcd", x.T.tolist(), strict=True))
    data["kind"] = np.array(["p", "q", "r"])[module(x).argmax(1)].tolist()
    domain = empty.adopt("net", module, data=data, target="kind", **FEW)
    assert domain.decide_all(data, using="network").values == data["kind"]
    assert len(domain.rules) > 1


def test_one_output_is_a_logit_or_a_probability_or_a_number(empty):
    line = nn.Linear(1, 1)
    line.weight.data[:], line.bias.data[:] = 2, 0
    for name, module in {"logit": line, "probability": nn.Sequential(line, nn.Sigmoid())}.items():
        decision = empty.adopt(name, module, labels=["no", "yes"]).decide({"x1": -1})
        assert (decision.value, decision.confidence) == ("no", pytest.approx(0.8808, abs=1e-4))
    assert empty.adopt("number", line).decide({"x1": -1}).value == -2


def test_an_export_that_freezes_a_branch_is_caught(empty):
    class Branching(nn.Module):
        def forward(self, x):
            return x * 2 if x.numpy().shape[0] > 0 and float(x.abs().sum()) == 0 else x

    with pytest.raises(InputError, match="its ONNX form fails on a batch of 64: output is off by"):
        empty.adopt("net", Branching(), columns=["a", "b"])


@pytest.mark.parametrize(
    ("module", "given", "message"),
    [
        (convolutional(), {}, "give `example`"),
        (dense(), {"example": torch.zeros(1, 5)}, "fails on a batch of shape"),
        (Recurrent(False), {"example": torch.zeros(1, 6, 3)}, "along its first axis"),
    ],
)
def test_a_refusal_says_what_to_supply(empty, module, given, message):
    with pytest.raises(InputError, match=message):
        empty.adopt("net", module, **given)


@pytest.mark.parametrize("name", ["loans", "rates"])
def test_our_own_network_loads_into_torch_and_trains_on(kb, loans_csv, name):
    module, decisions = kb[name].to_torch(), kb[name].decide_all(loans_csv, using="network")
    cases, targets = module.encode(loans_csv), module.targets(loans_csv)

    def answers():
        outputs = module(cases).detach()
        return outputs.argmax(1) if name == "loans" else outputs[:, 0]

    np.testing.assert_allclose(answers(), decisions.outcomes, atol=1e-4)
    loss = nn.functional.cross_entropy if name == "loans" else nn.functional.mse_loss
    optimiser, before = torch.optim.Adam(module.parameters()), loss(module(cases), targets).item()
    for _ in range(30):
        optimiser.zero_grad()
        loss(module(cases), targets).backward()
        optimiser.step()
    assert loss(module(cases), targets) < before
    domain = kb.adopt(name, module, replace=True, **FEW)
    got = domain.decide_all(loans_csv, using="network").outcomes
    np.testing.assert_allclose(got, answers(), atol=1e-4)
    assert domain.experience_count == 600
    assert domain.knowledge.extracted


def test_a_plain_dense_network_loads_back_with_shared_weights_still_shared(empty):
    layer = nn.Linear(3, 3)
    source = nn.Sequential(layer, nn.ReLU(), layer)
    module, x = empty.adopt("net", source).to_torch(), torch.randn(5, 3)
    assert sum(parameter.numel() for parameter in module.parameters()) == 12
    torch.testing.assert_close(module(x), source(x))


@pytest.mark.parametrize(
    "between",
    [
        lambda: [nn.BatchNorm1d(5), nn.ReLU(), nn.Dropout()],
        lambda: [nn.LayerNorm(5), nn.GELU(), nn.PReLU(5), nn.SiLU(), nn.Mish()],
        lambda: [nn.Hardswish(), nn.CELU(), nn.Softsign(), nn.ReLU6(), nn.Hardsigmoid()],
    ],
)
@pytest.mark.parametrize("used", [False, True])
def test_normalisation_dropout_and_activations_load_back_and_train_alike(empty, between, used):
    source, x = nn.Sequential(nn.Linear(4, 5), *between(), nn.Linear(5, 3)), torch.randn(9, 4)
    if used:
        source(x)
    module = empty.adopt("net", source.eval()).to_torch()
    torch.testing.assert_close(module(x), source(x))
    for each in (module, source):
        each(x).square().mean().backward()
        torch.optim.SGD(each.parameters(), 0.5).step()
    torch.testing.assert_close(module(x), source(x))
    outputs = empty.adopt("trained", module).outputs(
        {f"x{n + 1}": x[0, n].item() for n in range(4)}
    )
    np.testing.assert_allclose(outputs["output"], source(x)[0].detach(), atol=1e-5)


def test_any_other_network_is_distilled_into_a_student(empty):
    teacher = empty.adopt("net", Recurrent(), example=torch.zeros(1, 2, 3))
    with pytest.raises(InputError, match="distil"):
        teacher.to_torch()
    student = nn.Sequential(nn.Flatten(), nn.Linear(6, 16), nn.ReLU(), nn.Linear(16, 2))
    fresh = torch.randn(50, 2, 3)
    wanted = torch.tensor(np.array([teacher.outputs(case)["output"] for case in fresh])).softmax(1)
    before = (student(fresh).softmax(1) - wanted).abs().mean()
    teacher.distil(student, torch.randn(256, 2, 3), epochs=40)
    assert (student(fresh).softmax(1) - wanted).abs().mean() < before / 4


def test_named_variables_need_no_student(empty):
    from sklearn.tree import DecisionTreeClassifier

    x = np.random.default_rng(0).normal(size=(300, 2))
    tree = DecisionTreeClassifier().fit(x, (x > 0).all(axis=1))
    table = {"x1": x[:, 0], "x2": x[:, 1]}
    student = empty.adopt("student", empty.adopt("tree", tree).distil(cases=table, epochs=3))
    assert np.mean(student.decide_all(table).values == tree.predict(x)) > 0.95
    assert set(layer_kinds(empty, "student")) == {"dense"}
