"""Classifier and Regressor, by scikit-learn's conventions."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from kilonet.data.examples import Examples
from kilonet.data.labels import label_of, sort_classes
from kilonet.data.ranges import find_outliers
from kilonet.data.schema import Schema
from kilonet.errors import InputError
from kilonet.model import Task
from kilonet.model.routines import Floats
from kilonet.search.fit import fit
from kilonet.search.options import LearningOptions
from kilonet.search.problem import Problem


class _Estimator(BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        hidden: Sequence[int] | int | None = None,
        *,
        activation: str | None = None,
        loss: str | None = None,
        optimizer: str | None = None,
        learning_rate: float | None = None,
        batch_size: int | None = None,
        epochs: int | None = None,
        init: str | None = None,
        l2: float | None = None,
        dropout: float | None = None,
        normalize: bool = True,
        shuffle: bool = True,
        early_stopping: bool = True,
        effort: str = "quick",
        random_state: Any = 0,
    ) -> None:
        self.hidden = hidden
        self.activation = activation
        self.loss = loss
        self.optimizer = optimizer
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.epochs = epochs
        self.init = init
        self.l2 = l2
        self.dropout = dropout
        self.normalize = normalize
        self.shuffle = shuffle
        self.early_stopping = early_stopping
        self.effort = effort
        self.random_state = random_state

    def _options(self) -> LearningOptions:
        given = self.get_params(deep=False)
        seed = given.pop("random_state")
        if not isinstance(seed, Integral):
            source = np.random.RandomState() if seed is None else check_random_state(seed)
            seed = source.randint(2**31)
        if self.hidden is not None:
            given["hidden"] = tuple(np.ravel(self.hidden).tolist())
        return LearningOptions(**given, seed=int(seed))

    def _learn(
        self,
        task: Task,
        x: Floats,
        y: NDArray[Any],
        targets: tuple[str, ...],
        classes: tuple[str, ...] = (),
    ) -> Self:
        names = tuple(getattr(self, "feature_names_in_", [f"x{i}" for i in range(x.shape[1])]))
        schema = Schema(task=task, inputs=names, targets=targets, classes=classes)
        examples = Examples(x, y, np.zeros(len(x), np.int64))
        examples = examples.take(~find_outliers(examples, names, {}).any(axis=1))
        fitted = fit(Problem(schema, examples), self._options())
        self.model_ = fitted.model
        self.loss_curve_ = list(fitted.run.history.train_loss)
        self.validation_curve_ = list(fitted.run.history.validation_loss)
        self.n_iter_ = len(self.loss_curve_)
        return self

    def _outputs(self, X: ArrayLike) -> Floats:
        """Unguarded, since an estimator answers every finite row."""
        check_is_fitted(self)
        x = validate_data(self, X, reset=False, dtype=np.float32)
        offsets, reaches = np.array([(s.offset, s.reach) for s in self.model_.sensors]).T
        far = 1e9 * reaches  # only so that no sum overflows
        return self.model_.forward_unguarded(np.clip(x, offsets - far, offsets + far))


class Classifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """A small network that predicts a class. After fit, `model_` is the frozen model.

    The parameters are the learning options of `kilonet train`; None leaves the choice to kilonet.
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        target = str(getattr(y, "name", None) or "class")
        x, labels = validate_data(self, X, y, dtype=np.float32)
        check_classification_targets(labels)
        self.classes_, indices = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("y has only one class. A classifier needs rows of at least two.")
        names = [label_of(label) for label in self.classes_]
        if len(set(names)) < len(names):
            raise InputError("Some labels of y differ only in their spaces. Tidy them first.")
        # The model orders "2" before "10", as the C does; classes_ keeps numpy's order.
        classes = sort_classes(names)
        self._positions = np.array([classes.index(name) for name in names])
        return self._learn("classify", x, self._positions[indices], (target,), classes)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        logits = self._outputs(X)
        return np.asarray(self.classes_[np.argsort(self._positions)][self.model_.winners(logits)])

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        logits = self._outputs(X)
        p = self.model_.probabilities_of(logits)[:, self._positions].astype(np.float64)
        return np.asarray(p / p.sum(axis=1, keepdims=True))


class Regressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    """A small network that predicts one or more numbers. Its parameters are Classifier's."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        given = getattr(y, "columns", [getattr(y, "name", None)])
        x, values = validate_data(self, X, y, dtype=np.float32, multi_output=True, y_numeric=True)
        self._flat = values.ndim == 1
        values = values.reshape(len(x), -1).astype(np.float64)
        named = len(given) == values.shape[1] and all(isinstance(n, str) and n for n in given)
        targets = tuple(given) if named else tuple(f"y{i}" for i in range(values.shape[1]))
        return self._learn("regress", x, values, targets)

    def predict(self, X: ArrayLike) -> NDArray[np.float64]:
        values = self._outputs(X).astype(np.float64)
        return values[:, 0] if self._flat else values

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
