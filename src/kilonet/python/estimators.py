"""Classifier and Regressor, by scikit-learn's conventions."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from kilonet.data.examples import Examples
from kilonet.data.examples.outliers import screen
from kilonet.data.examples.schema import Schema
from kilonet.data.table.labels import label_of, sort_classes
from kilonet.errors import InputError
from kilonet.graph import Task
from kilonet.graph.arrays import Doubles, Floats
from kilonet.graph.heads import probabilities_of, winners
from kilonet.options import LearningOptions, NetworkOptions
from kilonet.search.options import check_options
from kilonet.search.problem import Problem
from kilonet.search.select import fit


@dataclass(eq=False, repr=False)
class _Estimator(BaseEstimator, NetworkOptions):  # type: ignore[misc]
    _: KW_ONLY
    effort: str = "quick"
    random_state: int | np.random.RandomState | None = 0

    def _options(self) -> LearningOptions:
        given = self.get_params(deep=False)
        given.pop("class_weight", None)
        seed = given.pop("random_state")
        if not isinstance(seed, Integral):
            source = np.random.RandomState() if seed is None else check_random_state(seed)
            seed = source.randint(2**31)
        if self.hidden is not None:
            given["hidden"] = tuple(np.ravel(self.hidden).tolist())
        options = LearningOptions(**given, seed=int(seed), model="dense")
        check_options(options)
        return options

    def _learn(
        self,
        task: Task,
        x: Floats,
        y: NDArray[Any],
        weights: Doubles | None,
        targets: tuple[str, ...],
        classes: tuple[str, ...] = (),
    ) -> Self:
        names = tuple(getattr(self, "feature_names_in_", [f"x{i}" for i in range(x.shape[1])]))
        schema = Schema(task=task, inputs=names, targets=targets, classes=classes)
        examples = Examples(x, y, np.zeros(len(x), np.int64), importance=weights)
        screened = screen(examples, names, [f"target {name}" for name in targets])
        fitted = fit(Problem(schema, screened.kept, screened.limits), self._options())
        self.model_ = fitted.model
        self.loss_curve_ = list(fitted.run.history.train_loss)
        self.validation_curve_ = list(fitted.run.history.validation_loss)
        self.n_iter_ = len(self.loss_curve_)
        return self

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, str]:
        """What a notebook shows: scikit-learn's diagram, and the network once there is one."""
        bundle = super()._repr_mimebundle_(**kwargs)
        if "text/html" in bundle and hasattr(self, "model_"):
            bundle["text/html"] += self.model_._repr_html_()
        return bundle

    def _repr_html_(self) -> str | None:
        return self._repr_mimebundle_().get("text/html")

    def _outputs(self, X: ArrayLike) -> Floats:
        """Unguarded, since an estimator answers every finite row."""
        check_is_fitted(self)
        x = validate_data(self, X, reset=False, dtype=np.float32)
        offsets, reaches = np.array([(s.offset, s.reach) for s in self.model_.sensors]).T
        far = 1e9 * reaches  # only so that no sum overflows
        return self.model_.forward_unguarded(np.clip(x, offsets - far, offsets + far))


def _counted_rows(
    x: Floats, y: NDArray[Any], sample_weight: ArrayLike | None
) -> tuple[Floats, NDArray[Any], Doubles | None]:
    """Without the rows of weight 0. Equal weights are the same as none."""
    if sample_weight is None:
        return x, y, None
    weights = _check_sample_weight(sample_weight, x, dtype=np.float64, ensure_non_negative=True)
    if not (kept := weights > 0).any():
        raise InputError("Every row's weight is zero, so there is nothing to learn from.")
    return x[kept], y[kept], weights[kept] / weights.max() if np.ptp(weights[kept]) else None


@dataclass(eq=False, repr=False)
class Classifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """A small network that predicts a class. After fit, `model_` is the frozen model.

    The parameters are the learning options of `kilonet train`; None leaves the choice to kilonet.
    `class_weight` is "balanced" or a dict by label. Unless rows or classes are weighted, a rare
    class counts for more.
    """

    _: KW_ONLY
    class_weight: Mapping[Any, float] | str | None = None

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        target = str(getattr(y, "name", None) or "class")
        x, labels = validate_data(self, X, y, dtype=np.float32)
        check_classification_targets(labels)
        x, labels, weights = _counted_rows(x, labels, sample_weight)
        if self.class_weight is not None:
            x, labels, weights = _counted_rows(x, labels, self._weighed(labels, weights))
            weights = np.ones(len(x)) if weights is None else weights  # no boost for rare classes
        self.classes_, indices = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("y has only one class. A classifier needs rows of at least two.")
        names = [label_of(label) for label in self.classes_]
        if len(set(names)) < len(names):
            raise InputError("Some labels of y differ only in their spaces. Tidy them first.")
        # The model orders "2" before "10", as the C does; classes_ keeps numpy's order.
        classes = sort_classes(names)
        self._positions = np.array([classes.index(name) for name in names])
        return self._learn("classify", x, self._positions[indices], weights, (target,), classes)

    def _weighed(self, labels: NDArray[Any], weights: Doubles | None) -> Doubles:
        classes, indices = np.unique(labels, return_inverse=True)
        rows = np.ones(len(labels)) if weights is None else weights
        if self.class_weight == "balanced":
            return rows / np.bincount(indices, rows)[indices]
        if not isinstance(self.class_weight, Mapping):
            raise InputError(f'class_weight takes "balanced" or a dict, not {self.class_weight!r}.')
        try:
            factors = compute_class_weight(dict(self.class_weight), classes=classes, y=labels)
        except ValueError:  # its message names the classes, and not the key that is at fault
            known = classes.tolist()
            if not (strangers := [key for key in self.class_weight if key not in known]):
                raise
            raise InputError(
                f"class_weight names {', '.join(map(repr, strangers))}, which is no class of y. "
                f"The classes are {', '.join(map(repr, known))}."
            ) from None
        return rows * factors[indices]

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        logits = self._outputs(X)
        return np.asarray(self.classes_[np.argsort(self._positions)][winners(logits)])

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        logits = self._outputs(X)
        p = probabilities_of(logits)[:, self._positions].astype(np.float64)
        return np.asarray(p / p.sum(axis=1, keepdims=True))


class Regressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    """A small network that predicts one or more numbers. Its parameters are Classifier's,
    but for `class_weight`.
    """

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        given = getattr(y, "columns", [getattr(y, "name", None)])
        x, values = validate_data(self, X, y, dtype=np.float32, multi_output=True, y_numeric=True)
        x, values, weights = _counted_rows(x, values, sample_weight)
        self._flat = values.ndim == 1
        values = values.reshape(len(x), -1).astype(np.float64)
        named = len(given) == values.shape[1] and all(isinstance(n, str) and n for n in given)
        targets = tuple(given) if named else tuple(f"y{i}" for i in range(values.shape[1]))
        return self._learn("regress", x, values, weights, targets)

    def predict(self, X: ArrayLike) -> NDArray[np.float64]:
        values = self._outputs(X).astype(np.float64)
        return values[:, 0] if self._flat else values

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
