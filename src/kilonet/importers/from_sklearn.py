"""A network or trees that scikit-learn trained, as a kilonet model."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.base import is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler
from sklearn.utils.validation import check_is_fitted

from kilonet.data.table.labels import label_of
from kilonet.errors import InputError
from kilonet.graph import Model
from kilonet.graph.arrays import Floats
from kilonet.graph.indices import numbered
from kilonet.graph.ops import ACTIVATIONS
from kilonet.importers.agreement import Comparison, comparison_rows
from kilonet.importers.imported import Imported
from kilonet.importers.rows import model_of_rows
from kilonet.importers.runtimes import Compared
from kilonet.importers.sklearn_trees import HISTOGRAM_BOOSTING, TREE_ESTIMATORS, nodes_of
from kilonet.importers.trees import with_trees
from kilonet.passes.fold_affine import Chain


def read_sklearn(estimator: Any, in_float32: bool) -> Imported:
    """scikit-learn's scalers round in the type of the rows, which decides ties with a threshold."""
    estimator = getattr(estimator, "best_estimator_", estimator)
    *scalers, network = steps = steps_of(estimator)
    if not isinstance(network, (MLPClassifier, MLPRegressor, *TREE_ESTIMATORS)):
        raise InputError(
            "from_sklearn takes an MLPClassifier or MLPRegressor, a decision tree, a random "
            f"forest, extra trees or gradient boosting, not a {type(network).__name__}. "
            "Fit one of those, or a kilonet.Classifier or kilonet.Regressor."
        )
    for step in steps:
        _check_step(step, is_last=step is network)
    width = steps[0].n_features_in_
    inputs = list(getattr(steps[0], "feature_names_in_", numbered("x", width)))
    are_trees, chain = isinstance(network, TREE_ESTIMATORS), Chain.of(range(width))
    dtype = np.float32 if are_trees and in_float32 else np.float64
    chain = (
        _trees(chain, scalers, network, dtype) if are_trees else _layers(chain, scalers, network)
    )
    return Imported(_frozen(chain, network, inputs), partial(_compare, estimator, dtype))


def _layers(chain: Chain, scalers: list[Any], network: Any) -> Chain:
    for scaler in scalers:
        chain = _scaled(chain, scaler)
    activation = ACTIVATIONS[network.activation.replace("logistic", "sigmoid")]
    for index, weights in enumerate(network.coefs_):
        chain = chain.activated(activation) if index else chain
        chain = chain.dense(weights.astype(np.float64)).plus(network.intercepts_[index])
    if network.out_activation_ == "exp":
        raise InputError(f"The {network.loss} loss cannot be converted. Use squared_error.")
    if network.out_activation_ == "logistic" and chain.width > 1:
        raise InputError("A multilabel classifier cannot be converted. Fit one for each label.")
    return chain


def _trees(chain: Chain, scalers: list[Any], estimator: Any, dtype: type) -> Chain:
    def scaled(rows: Floats) -> NDArray[Any]:
        x: Any = rows.astype(dtype)
        for scaler in scalers:
            x = scaler.transform(x)
        return np.asarray(x, None if isinstance(estimator, HISTOGRAM_BOOSTING) else np.float32)

    with config_context(assume_finite=True):  # one scaler may hand the next an overflow
        return with_trees(chain, *nodes_of(estimator), chain.width, scaled)


def steps_of(estimator: Any) -> list[Any]:
    if not isinstance(estimator, Pipeline):
        return [estimator]
    steps = [step for _, step in estimator.steps if step not in (None, "passthrough")]
    return [inner for step in steps for inner in steps_of(step)]


def _check_step(step: Any, is_last: bool) -> None:
    name = type(step).__name__
    if not (
        is_last or isinstance(step, StandardScaler | MinMaxScaler | RobustScaler | MaxAbsScaler)
    ):
        raise InputError(
            f"The pipeline's {name} cannot be converted. Only a StandardScaler, MinMaxScaler, "
            "MaxAbsScaler or RobustScaler may stand before the model."
        )
    if getattr(step, "clip", False):
        raise InputError(f"A {name} with clip=True cannot be converted. Fit it without.")
    try:
        check_is_fitted(step)
    except NotFittedError:
        raise InputError(f"The {name} is not fitted. Call fit first.") from None


def _scaled(chain: Chain, scaler: Any) -> Chain:
    if isinstance(scaler, MinMaxScaler):
        return chain.times(scaler.scale_).plus(scaler.min_)
    if isinstance(scaler, StandardScaler):
        centre = scaler.mean_ if scaler.with_mean else None
    else:
        centre = getattr(scaler, "center_", None)
    chain = chain if centre is None else chain.plus(-centre)
    return chain if scaler.scale_ is None else chain.times(1 / scaler.scale_.astype(np.float64))


def _frozen(chain: Chain, network: Any, inputs: list[str]) -> Model:
    if not is_classifier(network):
        return model_of_rows(chain, "regress", inputs)
    labels = [label_of(label) for label in network.classes_]
    if len(set(labels)) < max(len(labels), 2):
        raise InputError("The classifier needs two or more classes, which differ beyond spaces.")
    return model_of_rows(chain, "classify", inputs, labels)


def _compare(estimator: Any, dtype: type, model: Model, data: Floats | None) -> Compared:
    x: NDArray[Any] = comparison_rows(model, data).astype(dtype)
    comparison = Comparison(model, x.astype(np.float32), "scikit-learn")
    answers = estimator.predict(x.copy())  # a scaler may work in place
    if model.classes:
        comparison.probabilities(estimator.predict_proba(x))
        comparison.classes(np.array([model.classes.index(label_of(each)) for each in answers]))
    else:
        comparison.values(answers.reshape(len(x), -1))
    return comparison.result
