"""How well a frozen model answers rows whose answers are known."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from kilonet.graph.arrays import Doubles, Floats, Integers, Mask
from kilonet.graph.heads import UNKNOWN, Anomaly
from kilonet.graph.inputs import Readings
from kilonet.graph.model import Model
from kilonet.results.intervals import Sampling, share_interval
from kilonet.results.record import (
    AnomalyScore,
    ClassScore,
    Histogram,
    NumberScore,
    Score,
    TargetScore,
)


class Labelled(Protocol):
    @property
    def x(self) -> Floats: ...
    @property
    def y(self) -> NDArray[Any]: ...
    @property
    def current_y(self) -> NDArray[Any] | None: ...
    @property
    def sampling(self) -> Sampling: ...
    def places_in(self, files: Sequence[str]) -> "Places | None": ...


@dataclass(frozen=True, eq=False)
class Places:
    """Where the user finds each row or window."""

    files: tuple[str, ...]
    file: Integers  # (rows,) an index into them
    line: NDArray[np.signedinteger[Any]]
    last_line: NDArray[np.signedinteger[Any]]

    def take(self, rows: Mask) -> "Places":
        return Places(self.files, self.file[rows], self.line[rows], self.last_line[rows])


@dataclass(frozen=True, eq=False)
class Origins:
    """Which rows belong together. The arrays have a number for each row."""

    groups: Integers | None  # the people or machines, if the logs name any
    known: Sequence[int]  # the groups that training has seen
    takes: Integers  # unbroken runs of one class, or of numbers, counted in order
    originals: Integers  # the same for a row and its copies
    starts: Integers  # rising within a take
    extent: int  # windows whose starts are closer share samples

    def overlap(self, rows: Integers, run: Integers) -> Mask:
        """Which rows share a sample with that run of rows, from its first to its last."""
        first, last = self.starts[run[[0, -1]]]
        return (first - self.extent < self.starts[rows]) & (self.starts[rows] < last + self.extent)


@dataclass(frozen=True, eq=False)
class TestSet:
    """What a model takes, with the true answers. It has at least one row."""

    x: Readings
    y: NDArray[Any]  # class indices (rows,), or values (rows, targets)
    sampling: Sampling
    places: Places | None = None
    current_y: NDArray[Any] | None = None  # where `y` lies ahead: the answer in the row itself
    origins: Origins | None = None
    # The score, the mistakes and the plots share one pass of the model.
    _values: dict[Model, Floats] = field(default_factory=dict, init=False)
    _votes: dict[Model, tuple[Integers, Integers]] = field(default_factory=dict, init=False)

    @classmethod
    def of(
        cls,
        examples: Labelled,
        windows: Readings | None = None,
        files: Sequence[str] = (),
        origins: Origins | None = None,
    ) -> "TestSet | None":
        x = examples.x if windows is None else windows
        if not len(examples.y):
            return None
        places = examples.places_in(files)
        return cls(x, examples.y, examples.sampling, places, examples.current_y, origins)

    def values(self, model: Model) -> Floats:
        if model not in self._values:
            self._values[model] = model.forward(self.x)
        return self._values[model]

    def votes(self, model: Model) -> tuple[Integers, Integers]:
        if model not in self._votes:
            self._votes[model] = model.votes(self.x)
        return self._votes[model]

    def no_change(self, score: Score) -> float | None:
        """That of answering the current value. A class that the model lacks is wrong."""
        if self.current_y is None:
            return None
        if isinstance(score, NumberScore):
            return rms(np.array([each.no_change for each in score.targets]))
        assert isinstance(score, ClassScore)
        return float(np.mean((self.y == self.current_y) & (self.y < len(score.recall))))


def score_test(model: Model, test: TestSet, training_y: NDArray[Any]) -> Score:
    """`training_y` gives the baseline its answer.

    For an anomaly model, `y` indexes the kinds of health and fault that its logs had.
    """
    if model.task == "anomaly":
        scores, spec = test.values(model)[:, 0], model.dataset
        return score_anomalies(scores, test.y, spec.classes, spec.normal, test.sampling)
    if model.task == "classify":
        commonest = int(np.bincount(training_y).argmax())
        return _score_classes(model, test, commonest)
    return _score_numbers(model, test, training_y.mean(axis=0))


def is_healthy(y: NDArray[Any], classes: Sequence[str], normal: Sequence[str]) -> Mask:
    """Without --normal, every row is."""
    return np.isin([*classes, ""], normal)[y] if normal else np.ones(len(y), bool)


def true_answers(
    y: NDArray[Any], task: str, classes: Sequence[str], normal: Sequence[str]
) -> NDArray[Any]:
    """What the model should say. To an anomaly model, every kind of fault is class 1."""
    return 1 - is_healthy(y, classes, normal) if task == "anomaly" else y


def score_anomalies(
    scores: Floats,
    y: NDArray[np.int64],
    classes: Sequence[str],
    normal: Sequence[str],
    sampling: Sampling,
) -> AnomalyScore:
    """`y` indexes `classes`; one past them is a kind of fault that the training log lacks."""
    names = [*(classes or [""]), "unseen" if classes else ""]
    healthy = is_healthy(y, classes, normal)
    unknown = np.isnan(scores)
    scores = np.where(unknown, np.where(healthy, np.inf, -np.inf), scores)  # they count as wrong
    good, bad = np.sort(scores[healthy]), scores[~healthy]
    beaten = sum(np.searchsorted(good, bad, side).sum() for side in ("left", "right")) / 2
    shown = scores[np.abs(scores) < Anomaly.FAR_SCORE]
    low, high = np.quantile(np.append(shown, 0), [0, 0.98])
    edges = np.linspace(min(low, -1), max(high, 1), 41).round(3)
    counts = (np.histogram(part.clip(edges[0], edges[-1]), edges)[0] for part in (good, bad))
    flagged, faults = scores > 0, {names[k]: y == k for k in np.unique(y[~healthy])}
    auc = float(beaten / (len(good) * len(bad))) if len(good) and len(bad) else None
    sides = (sampling.among(side).stretches(flagged[side]) for side in (healthy, ~healthy))
    # False alarms are a rate in time, so one long healthy run says much about them.
    calm = sampling.among(healthy, by_episode=False)
    return AnomalyScore(
        rows=len(y),
        unknown=int(unknown.sum()),
        healthy_rows=len(good),
        false_alarms=float(np.mean(good > 0)) if len(good) else None,
        auc=auc,
        recall={name: float(flagged[rows].mean()) for name, rows in faults.items()},
        interval=None if auc is None else share_interval(auc, min(sides)),
        false_alarm_interval=calm.share_interval(flagged[healthy]) if len(good) else None,
        recall_intervals={
            name: sampling.among(rows).share_interval(flagged[rows])
            for name, rows in faults.items()
        },
        histogram=Histogram(edges.tolist(), *(each.tolist() for each in counts)),
    )


def mostly_missed(confusion: Sequence[Sequence[int]], background: Sequence[int]) -> list[int]:
    """The classes with under half of their rows right, the worst first.

    A background is only missed where it gets a class that fires.
    """
    shares = {
        at: sum(row[each] for each in ([*background, UNKNOWN] if at in background else [at]))
        / sum(row)
        for at, row in enumerate(confusion)
        if sum(row)
    }
    return sorted((at for at, share in shares.items() if share < 0.5), key=shares.__getitem__)


def _score_classes(model: Model, test: TestSet, commonest: int) -> ClassScore:
    predicted, y, sampling = test.votes(model)[0], test.y, test.sampling
    classes = len(model.classes)
    # The last row takes labels that training never saw, and the last column "unknown".
    confusion = np.zeros((classes + 1, classes + 1), int)
    np.add.at(confusion, (y, predicted), 1)
    right = predicted == y
    return ClassScore(
        rows=len(y),
        unknown=int((predicted == UNKNOWN).sum()),
        accuracy=float(right.mean()),
        baseline=float(np.mean(y == commonest)),
        recall={
            label: float(row[index] / row.sum()) if row.any() else None
            for index, (label, row) in enumerate(zip(model.classes, confusion, strict=False))
        },
        confusion=confusion[:classes].tolist(),
        interval=sampling.share_interval(right),
        stretches=round(sampling.stretches(right)),
        recall_intervals={
            label: sampling.among(y == index).share_interval(right[y == index])
            for index, label in enumerate(model.classes)
            if confusion[index].any()
        },
    )


def errors_of(predicted: Floats, y: NDArray[Any], means: Doubles) -> tuple[Doubles, Mask]:
    """And which rows got no answer. Those are charged the error of answering the `means`."""
    unknown = np.isnan(predicted[:, 0])
    return np.where(unknown[:, None], means, predicted) - y, unknown


def _score_numbers(model: Model, test: TestSet, means: NDArray[np.float64]) -> NumberScore:
    y, sampling = test.y, test.sampling
    errors, unknown = errors_of(test.values(model), y, means)
    changes = None if test.current_y is None else np.abs(y - test.current_y)
    if changes is not None:  # a value that the guard refuses may be an error code, and no forecast
        changes = np.where(unknown[:, None], np.minimum(changes, np.abs(errors)), changes)
    squares = np.mean(errors**2, axis=1)
    return NumberScore(
        rows=len(y),
        unknown=int(unknown.sum()),
        rmse=rms(errors),
        baseline=rms(means - y),
        targets=[
            TargetScore(
                target.name,
                target.unit,
                rms(error),
                rms(means[at] - y[:, at]),
                float(abs(error).max()),
                sampling.rmse_interval(error**2),
                None if changes is None else rms(changes[:, at]),
            )
            for at, (target, error) in enumerate(zip(model.targets, errors.T, strict=True))
        ],
        interval=sampling.rmse_interval(squares),
        stretches=round(sampling.error_stretches(squares)),
    )


def rms(errors: NDArray[np.float64]) -> float:
    return float(np.sqrt(np.mean(np.square(errors))))
