"""Regressors: scaled and several targets, and arrays as cases."""

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.linear_model import LinearRegression

from nkdna_kg.model.errors import InputError, QueryError
from tests.networks.models import FEW, assert_travels, linear_onnx

RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame({"age": RANDOM.normal(size=160), "spend": RANDOM.normal(size=160)})
Z = 2 * TABLE.age + TABLE.spend
LINE = linear_onnx([[2], [1]], [0])
PRICES = {"data": TABLE.assign(p=Z * 1000 + 5000), "target": "p", **FEW}


@pytest.mark.parametrize("truth", [Z * 1000 + 5000, Z + 50, Z / 100, np.exp(Z / 4 + 5), Z[:8] * 9])
def test_a_missing_target_scale_is_refused(empty, truth):
    with pytest.raises(InputError, match=r"--target-std .*in Python: target_mean=, target_std="):
        empty.adopt("scaled", LINE, data=TABLE[: len(truth)].assign(p=truth), target="p")
    assert not list(empty)


def test_a_target_scale_goes_into_the_graph(empty, tmp_path):
    model = LinearRegression().fit(TABLE, Z)
    domain = empty.adopt("scaled", model, **PRICES, target_mean=5000, target_std=1000)
    assert domain.scores["R squared"].value == pytest.approx(1)
    assert domain.decide({"age": 1, "spend": 1}, using="network").value == pytest.approx(8000)
    assert_travels(empty, "scaled", {"age": 1, "spend": 1}, tmp_path)


def test_each_output_has_its_own_scale(empty):
    model, scale = linear_onnx(np.eye(2), [0, 0]), {"target_mean": [1, 2], "target_std": [10, 100]}
    assert empty.adopt("pair", model, **scale).decide({"x1": 1, "x2": 1}).value == [11, 102]
    for given, message in [
        ({"target_std": 0}, "--target-std finite numbers above 0"),
        ({"target_mean": [1, 2, 3]}, "one per output"),
        ({"target_mean": 1, "labels": ["a", "b"]}, "it gives classes"),
    ]:
        with pytest.raises(InputError, match=message):
            empty.adopt("other", model, **given)


def test_a_poor_networks_error_earns_its_rules_no_trust(empty):
    domain = empty.adopt("poor", LINE, **PRICES, target_mean=0, target_std=1)
    assert domain.scores["R squared"].value < 0
    gaps = np.array(domain.decide_all(TABLE).values) - Z
    assert np.mean(gaps**2) < 0.02 * Z.var()


def test_several_targets_are_refused_with_a_way_that_works(empty):
    both = TABLE.assign(a=Z, b=-Z)
    model = LinearRegression().fit(TABLE, both[["a", "b"]])
    with pytest.raises(InputError, match=r"names 2 columns.*ignore=\['a', 'b'\], labels=\[\]"):
        empty.adopt("pair", model, data=both, target=["a", "b"])
    with pytest.raises(InputError, match=r"shape \(160, 2\), but a domain has one outcome"):
        empty.adopt("pair", model, data=TABLE, target=both[["a", "b"]])
    domain = empty.adopt("pair", model, data=both, ignore=["a", "b"], labels=[])
    assert domain.decide({"age": 1, "spend": 1}).value == pytest.approx([3, -3])
    with pytest.raises(QueryError, match=r"nk:score: .* is an array"):
        empty.query('SELECT (nk:score("pair", nk:case("age", 1, "spend", 1)) AS ?s) {}')
    one = empty.adopt("one", LINE, data=both, target=["a"], ignore=["b"], **FEW)
    assert one.knowledge.outcome.name == "a"


def test_a_model_adopted_from_arrays_takes_arrays(empty):
    x, y = torch.tensor(TABLE.to_numpy()).float(), torch.tensor(Z.to_numpy())
    domain = empty.adopt("line", LINE, data=x, target=y, **FEW)
    for cases in (x, x.clone().requires_grad_(), x.numpy(), x.tolist(), list(x)):
        np.testing.assert_allclose(domain.decide_all(cases, using="network").values, y, atol=1e-5)
        assert domain.decide(cases[0], using="network").value == pytest.approx(Z[0], abs=1e-5)
        assert domain.outputs(cases[:1])["y"] == pytest.approx([Z[0]], abs=1e-5)
    np.testing.assert_allclose(domain.to_torch().encode(x), x, atol=1e-6)
    for call, given in [(domain.decide, x), (domain.decide_all, x[0]), (domain.decide_all, x.T)]:
        with pytest.raises(InputError, match="'x1', 'x2', not the shape"):
            call(given)


def test_an_array_is_in_the_models_order_or_else_refused(empty, learned):
    assert empty.adopt("line", LINE, columns=["b", "a"]).decide(np.array([1, 0])).value == 2
    hot = empty.adopt("hot", LINE, columns=["home=own", "home=rent"])
    coded = empty.adopt("coded", LINE, columns=["size", "a"], codes={"size": ["2", "1"]})
    for domain, name in [(hot, "home"), (coded, "size"), (learned["loans"], "age")]:
        with pytest.raises(InputError, match=f"by name.*'{name}'"):
            domain.decide(np.ones(len(domain.knowledge.inputs)))
