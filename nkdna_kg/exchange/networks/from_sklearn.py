"""A scikit-learn estimator or pipeline as a source. The estimator is left as it was."""

import copy
import importlib.util
import itertools
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import sklearn
from skl2onnx import convert_sklearn
from skl2onnx.common import data_types
from skl2onnx.operator_converters.imputer_op import convert_sklearn_imputer
from skl2onnx.sklapi import CastTransformer
from sklearn.base import is_classifier, is_outlier_detector
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import StackingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.impute import SimpleImputer
from sklearn.linear_model import SGDClassifier
from sklearn.mixture import BayesianGaussianMixture, GaussianMixture
from sklearn.model_selection import TunedThresholdClassifierCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import FeatureUnion, Pipeline, make_pipeline
from sklearn.svm import SVC, LinearSVC, NuSVC
from sklearn.utils.validation import check_is_fitted

from nkdna_kg.exchange.networks.onnx_graph import graph_of
from nkdna_kg.exchange.networks.source import Conversion, Source, first_line
from nkdna_kg.model.errors import InputError
from nkdna_kg.model.network import ELEMENT_TYPES, Array
from nkdna_kg.model.positions import unnamed
from nkdna_kg.runtime.feeding import Batch

_OPSETS = {"": 18, "ai.onnx.ml": 3}
_TIE = 1e-6


def sklearn_source(model: Any, columns: list[str], texts: set[str]) -> Source:
    model = getattr(model, "best_estimator_", model)
    try:
        check_is_fitted(model)
    except NotFittedError:
        raise InputError("it has not been fitted") from None
    if not hasattr(model, "predict"):
        raise InputError("it predicts nothing; put it in a pipeline that ends in an estimator")
    deciders = list(_deciders(model))
    if any(isinstance(each, TunedThresholdClassifierCV) for each in deciders):
        raise InputError(
            "skl2onnx leaves out the threshold of a TunedThresholdClassifierCV; adopt its "
            "`estimator_`, which answers with the likelier class"
        )
    first = next(iter(_steps(model)))
    named = getattr(first, "feature_names_in_", None)
    width = getattr(first, "n_features_in_", len(columns))
    names = list(map(str, named)) if named is not None else columns
    if len(names) != width:
        names = unnamed(width)
    categories = dict(_categories(model, names))
    texts = texts.union(name for name, known in categories.items() if _are_texts(known))
    labels: tuple[Any, ...] = ()
    output = "variable"
    if is_classifier(model):
        if np.ndim(model.classes_[0]):
            raise InputError("it predicts several targets, and a domain has one outcome")
        labels = tuple(np.asarray(model.classes_).tolist())
        sure = hasattr(model, "predict_proba") and not any(map(_decides_apart, deciders))
        output = "probabilities" if sure else "label"
    elif is_outlier_detector(model):
        labels, output = (-1, 1), "label"
    elif groups := _groups(deciders[-1]):
        labels, output = tuple(range(groups)), "label"
    conversions = _conversions(model, names, texts, output, named is not None)
    known = tuple(names) if named is not None else None
    return Source(
        "scikit-learn", sklearn.__version__, conversions, known, categories, labels, output
    )


def _deciders(model: Any) -> Iterator[Any]:
    """The estimator at its end, and those within that whose `predict` it passes on."""
    yield (last := _steps(model)[-1])
    if isinstance(last, OneVsRestClassifier):
        yield from _deciders(last.estimators_[0])
    for name in ("best_estimator_", "final_estimator_"):
        yield from _deciders(getattr(last, name)) if hasattr(last, name) else ()


def _decides_apart(estimator: Any) -> bool:
    """Its `predict` goes by margins, which its probabilities contradict or clip to a tie."""
    clips = getattr(estimator, "loss", None) == "modified_huber" and len(estimator.classes_) > 2
    return clips or isinstance(estimator, SVC | NuSVC)


def _groups(estimator: Any) -> int:
    """How many clusters it tells apart, if that is what it predicts."""
    if isinstance(estimator, GaussianMixture | BayesianGaussianMixture):
        return int(estimator.n_components)
    return len(getattr(estimator, "cluster_centers_", ()))


def _answers(model: Any, table: Any, output: str) -> Array:
    predicted = np.asarray(model.predict(table))
    if output != "variable" and predicted.size != len(predicted):
        raise InputError("it predicts several targets, and a domain has one outcome")
    if output != "probabilities":
        return predicted
    chances = np.asarray(model.predict_proba(table))
    chosen = (chances * (predicted.reshape(-1, 1) == model.classes_)).sum(axis=1)
    if (chosen < chances.max(axis=1) - _TIE).any():
        raise InputError("its `predict` is not the likeliest class of its `predict_proba`")
    return chances


def _conversions(
    model: Any, names: list[str], texts: set[str], output: str, by_name: bool
) -> Iterator[Conversion | InputError]:
    prepared = _with_empty_texts(model)
    by_column = isinstance(_steps(model)[0], ColumnTransformer) or 0 < len(texts & {*names}) < len(
        names
    )
    # The estimator computes in double precision, but not every operator has that. Trees round
    # their inputs to single precision, and any other rounding can flip a tie with a threshold.
    steps = _steps(prepared)
    rounding = make_pipeline(*steps[:-1], CastTransformer().fit(np.zeros((1, 1))), steps[-1])
    double, single = data_types.DoubleTensorType, data_types.FloatTensorType
    ways = [(prepared, double), (rounding, double), (prepared, single)]
    has_trees = type(steps[-1]).__module__.startswith(("sklearn.tree", "sklearn.ensemble"))
    maps = is_classifier(model) and not isinstance(steps[-1], LinearSVC)
    plain = {id(steps[-1]): {"zipmap": False} if maps else {}}
    # skl2onnx takes the label of these from their probabilities, unless it is asked for margins.
    margins = {
        id(each): plain.get(id(each), {}) | {"raw_scores": True}
        for each in (_deciders(prepared) if output == "label" else ())
        if isinstance(each, OneVsRestClassifier | StackingClassifier | SGDClassifier)
    }
    choices = [plain | margins, plain] if margins else [plain]
    for options, (estimator, number) in itertools.product(choices, ways[has_trees:]):
        kinds = [data_types.StringTensorType if name in texts else number for name in names]
        ports = [(name, kind([None, 1])) for name, kind in zip(names, kinds, strict=True)]
        try:
            with warnings.catch_warnings(action="ignore"):
                converted = convert_sklearn(
                    estimator,
                    "network",
                    ports if by_column else [("X", kinds[0]([None, len(names)]))],
                    target_opset=_OPSETS,
                    options=options,
                    custom_conversion_functions={SimpleImputer: _impute},
                    custom_shape_calculators={SimpleImputer: _imputed_shape},
                )
        except Exception as error:
            yield InputError(f"it cannot be converted to ONNX: {first_line(error)}")
            continue
        _route_missing(converted, steps[-1])
        spelt = [port.name for port in converted.graph.input]

        def run(batch: Batch, spelt: list[str] = spelt) -> Batch:
            unread = np.zeros((len(next(iter(batch.values()))), 1))
            matrices = [batch.get(name, unread) for name in spelt]
            table = _table(names, [column for x in matrices for column in x.T], by_name)
            with warnings.catch_warnings(action="ignore"):
                return {output: _answers(model, table, output)}

        yield Conversion(graph_of(converted), run)


def _impute(scope: Any, operator: Any, container: Any) -> None:
    """In double precision, which ONNX's own Imputer lacks."""
    imputer = operator.raw_operator
    if not isinstance(operator.inputs[0].type, data_types.DoubleTensorType):
        convert_sklearn_imputer(scope, operator, container)
        return
    values, gaps, fills, mark = map(scope.get_unique_variable_name, ("x", "gaps", "fills", "mark"))
    double, means = ELEMENT_TYPES["float64"], np.asarray(imputer.statistics_, float)
    container.add_initializer(fills, double, means.shape, means)
    container.add_node("Concat", operator.input_full_names, values, axis=1)
    if isinstance(imputer.missing_values, int | float) and not np.isnan(imputer.missing_values):
        container.add_initializer(mark, double, [], [imputer.missing_values])
        container.add_node("Equal", [values, mark], gaps)
    else:
        container.add_node("IsNaN", values, gaps)
    filled, flags, both, kept = map(
        scope.get_unique_variable_name, ("filled", "flags", "both", "kept")
    )
    container.add_node("Where", [gaps, fills, values], filled)
    container.add_node("Cast", gaps, flags, to=double)
    container.add_node("Concat", [filled, flags], both, axis=1)
    flagged = imputer.indicator_.features_ + len(means) if imputer.add_indicator else ()
    columns = [*np.flatnonzero(~np.isnan(means)), *flagged]
    container.add_initializer(kept, ELEMENT_TYPES["int64"], [len(columns)], columns)
    container.add_node("Gather", [both, kept], operator.output_full_names, axis=1)


def _imputed_shape(operator: Any) -> None:
    width = len(operator.raw_operator.get_feature_names_out())
    operator.outputs[0].type = type(operator.inputs[0].type)([None, width])


def _route_missing(converted: Any, estimator: Any) -> None:
    """A tree sends a missing value one way at each node, which the converter leaves out."""
    trees = getattr(estimator, "estimators_", [estimator])
    for node in (x for x in converted.graph.node if x.op_type.startswith("TreeEnsemble")):
        said = {attribute.name: attribute.ints for attribute in node.attribute}
        # Any other kind of ensemble keeps what it has, for the comparison to judge.
        with suppress(AttributeError, KeyError, IndexError):
            lefts = [tree.tree_.missing_go_to_left for tree in trees]
            places = zip(said["nodes_treeids"], said["nodes_nodeids"], strict=True)
            said["nodes_missing_value_tracks_true"][:] = [int(lefts[t][n]) for t, n in places]


def _table(names: list[str], columns: list[Array], by_name: bool) -> Any:
    columns = [
        np.where(x == "", np.nan, x) if x.dtype == object else x.astype(float) for x in columns
    ]
    if not by_name:
        return np.column_stack(columns)
    if importlib.util.find_spec("pandas"):
        import pandas

        return pandas.DataFrame(
            {n: pandas.Series(x, dtype=x.dtype) for n, x in zip(names, columns, strict=True)}
        )
    import polars

    cells = ([None if cell != cell else cell for cell in column.tolist()] for column in columns)
    return polars.DataFrame(dict(zip(names, cells, strict=True)))


def _steps(model: Any) -> list[Any]:
    if not isinstance(model, Pipeline):
        return [] if model is None or isinstance(model, str) else [model]
    return [inner for _, step in model.steps for inner in _steps(step)]


def _branches(step: Any) -> list[Any]:
    if isinstance(step, FeatureUnion):
        return [(inner, slice(None)) for _, inner in step.transformer_list]
    return [each[1:] for each in step.transformers_] if isinstance(step, ColumnTransformer) else []


def _categories(model: Any, names: Sequence[str]) -> Iterator[tuple[str, list[Any]]]:
    """What the encoders know of each column that reaches them as it is, or imputed."""
    for step in _steps(model):
        for inner, chosen in _branches(step):
            picked = np.atleast_1d(chosen)
            if picked.dtype.kind != "U" and picked.size:
                with np.errstate(all="ignore"):
                    picked = np.atleast_1d(np.array(names)[chosen])
            yield from _categories(inner, picked.tolist())
        for name, known in zip(names, getattr(step, "categories_", ()), strict=False):
            yield name, [label for label in known.tolist() if label is not None and label == label]
        if not isinstance(step, SimpleImputer):
            return


def _are_texts(values: Any) -> bool:
    return any(isinstance(value, str) for value in values)


def _with_empty_texts(model: Any) -> Any:
    """A copy for which a missing string is the empty one, since ONNX has no other."""
    model = copy.deepcopy(model)
    waiting = _steps(model)
    for step in waiting:
        waiting += [each for inner, _ in _branches(step) for each in _steps(inner)]
        imputes_texts = isinstance(step, SimpleImputer) and _are_texts(step.statistics_)
        if imputes_texts and not isinstance(step.missing_values, str):
            step.missing_values = ""
        for known in getattr(step, "categories_", ()):
            if _are_texts(known) and not isinstance(known[-1], str):
                known[-1] = ""
    return model
