"""An adopted estimator decides as its `predict` does, or is refused."""

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC, OneClassSVM

from nkdna_kg.exchange.networks.adoption import adopted
from nkdna_kg.model.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")
RANDOM = np.random.default_rng(0)
INPUTS = pd.DataFrame(RANDOM.normal(size=(200, 2)), columns=["a", "b"])
CLASSES = 10 * np.digitize(INPUTS.a + RANDOM.normal(size=200), [-0.5, 0.8])


def machine():
    return SVC(probability=True, random_state=0)


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(StandardScaler(), GridSearchCV(machine(), {"C": [1]}, cv=2)),
        SGDClassifier(loss="modified_huber", random_state=0),
        OneVsRestClassifier(SVC()),
        OneVsRestClassifier(LinearSVC()),
        KMeans(3, random_state=0),
        GaussianMixture(2, random_state=0),
        OneClassSVM(),
    ],
    ids=lambda model: type(model).__name__,
)
def test_it_decides_as_it_predicts(model):
    result = adopted("model", model.fit(INPUTS, CLASSES), INPUTS, None, {})
    decided = [result.knowledge.outcome.python_value(int(code)) for code in result.predicted]
    assert decided == model.predict(INPUTS).tolist()


@pytest.mark.parametrize(
    ("model", "target", "message"),
    [
        (TunedThresholdClassifierCV(LogisticRegression(), cv=2), CLASSES > 10, "the threshold"),
        (OneVsRestClassifier(machine()), CLASSES, "other labels"),
        (OneVsRestClassifier(LogisticRegression()), np.c_[CLASSES > 0, CLASSES > 10], "several"),
    ],
)
def test_one_that_would_decide_otherwise_is_refused(model, target, message):
    with pytest.raises(InputError, match=message):
        adopted("model", model.fit(INPUTS, target), INPUTS, None, {})


def test_the_self_check_holds_probabilities_to_predict():
    model = LogisticRegression().fit(INPUTS, CLASSES > 10)
    model.predict = lambda table: model.predict_proba(table)[:, 1] > 0.2
    with pytest.raises(InputError, match="not the likeliest class"):
        adopted("model", model, INPUTS, None, {})
