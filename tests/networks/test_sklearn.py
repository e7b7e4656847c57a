import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingRegressor, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.svm import SVC

from nkdna_kg.model.errors import InputError
from tests.networks.models import FEW, assert_travels
from tests.support import loan_rows

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
LOANS = pd.DataFrame(loan_rows(300)).rename(columns={"amount": "amount (EUR)"})
INPUTS = LOANS.drop(columns=["rate", "verdict"])
NUMBERS = ["months", "amount (EUR)"]


def imputing(estimator, texts=None, coded=("housing", "purpose")):
    texts = texts or make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder())
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    columns = make_column_transformer((numbers, ["age", "amount (EUR)"]), (texts, list(coded)))
    return make_pipeline(columns, estimator)


def test_a_pipeline_that_imputes_missing_strings_gets_rules_and_travels(empty, tmp_path):
    model = imputing(MLPClassifier((8,), max_iter=40, random_state=0)).fit(INPUTS, LOANS.verdict)
    domain = empty.adopt("loans", model, data=LOANS, target="verdict", **FEW)
    decisions = domain.decide_all(LOANS, using="network")
    assert decisions.values == model.predict(INPUTS).tolist()
    np.testing.assert_allclose(decisions.confidences, model.predict_proba(INPUTS).max(1), atol=1e-5)
    assert domain.knowledge.network.framework == "scikit-learn"
    assert list(domain.knowledge.variables) == ["age", "amount (EUR)", "housing", "purpose"]
    assert domain.scores["fidelity"].measured_on == "test rows"
    assert np.isnan(model[0].transformers_[1][1][0].missing_values)
    with pytest.raises(InputError, match="did you mean 'rent'"):
        domain.decide({"housing": "rnet"})
    assert_travels(empty, "loans", {"age": 30, "housing": "own"}, tmp_path)


@pytest.mark.parametrize(
    ("model", "target"),
    [
        (imputing(RandomForestClassifier(4, random_state=0)), LOANS.verdict == "good"),
        (imputing(SVC(), OneHotEncoder(handle_unknown="ignore")), LOANS.months // 24 + 1),
        (imputing(LogisticRegression(), OneHotEncoder(drop="first"), ["months"]), LOANS.housing),
        (
            imputing(GradientBoostingRegressor(n_estimators=5), OrdinalEncoder(), ["housing"]),
            LOANS.rate,
        ),
        (
            imputing(Ridge(), make_pipeline(SimpleImputer(strategy="constant"), OneHotEncoder())),
            LOANS.rate,
        ),
    ],
    ids=["forest", "svm", "coded numbers", "boosting", "constant"],
)
def test_estimators_answer_as_they_did_even_without_data(empty, model, target):
    domain = empty.adopt("model", model.fit(INPUTS, target))
    got, wanted = domain.decide_all(LOANS).values, model.predict(INPUTS).tolist()
    assert got == (pytest.approx(wanted, abs=1e-4) if target.name == "rate" else wanted)
    assert type(got[0]) is type(wanted[0])


def test_arrays_serve_as_data_and_target(empty):
    x, y = LOANS[NUMBERS].to_numpy(), LOANS.rate.to_numpy()
    model = Ridge().fit(x, y)
    domain = empty.adopt("rate", model, data=x, target=y, columns=["months", "amount"], **FEW)
    assert domain.decide_all(
        {"months": [6], "amount": [9]}, using="network"
    ).values == pytest.approx(model.predict([[6, 9]]))
    assert domain.scores["R squared"].value > 0.4
    with pytest.raises(InputError, match="needs a value of amount"):
        domain.decide({"months": 6}, using="network")


def test_what_cannot_be_converted_is_refused(empty):
    model = make_pipeline(FunctionTransformer(lambda x: x**2), Ridge())
    with pytest.raises(InputError, match="not been fitted"):
        empty.adopt("odd", model)
    with pytest.raises(InputError, match="cannot be converted"):
        empty.adopt("odd", model.fit(LOANS[NUMBERS], LOANS.rate))
    with pytest.raises(InputError, match="a dict cannot be adopted"):
        empty.adopt("odd", {})
