"""The few points of the user's rows that the page plots."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kilonet.graph import Model
from kilonet.graph.arrays import Integers
from kilonet.graph.inputs import Readings
from kilonet.graph.serial import stored
from kilonet.report.pictures import WrongImage, wrong_images
from kilonet.report.stream_data import Stretch, StretchPicker
from kilonet.report.window_data import Excerpt, Signal, WindowPicker
from kilonet.results.event_scores import StreamTest
from kilonet.results.misses import misses_of
from kilonet.results.record import Training
from kilonet.results.scores import TestSet

MOST_POINTS = 500
MOST_MISTAKES, MOST_MISSES = 300, 10  # of classes, and of each number
MOST_TARGETS = 4
WORK = 2e8  # multiplications for one plot, which coarsens it for a large network

Dot = tuple[float, float, int]  # two coordinates and the true class
Pair = tuple[float, float | None]  # the true and the predicted value, or None for no answer


@dataclass(frozen=True)
class PlotData:
    test_rows: int = stored("test_rows", 0)  # of which the points are a sample
    axes: tuple[int, int] = stored("axes", (0, 1))  # the sensors that the dots show
    dots: tuple[Dot, ...] = stored("dots", ())
    wrong_rows: int = stored("wrong_rows", 0)
    mistakes: tuple[Dot, ...] = stored("mistakes", ())  # the worst of those
    scores: tuple[Dot, ...] = stored("scores", ())  # of anomalies: the test row and its score
    pairs: tuple[tuple[Pair, ...], ...] = stored("pairs", ())  # for each target
    misses: tuple[tuple[Pair, ...], ...] = stored("misses", ())  # and its largest errors
    worst: tuple[Excerpt, ...] = stored("worst", ())  # of the test's windows
    stretches: tuple[Stretch, ...] = stored("stretches", ())  # of a detector's test
    close_ups: tuple[Stretch, ...] = stored("close_ups", ())  # of its misses and false events
    images: tuple[WrongImage, ...] = stored("images", ())  # of the test's pictures or frames
    # These come from the training windows.
    typical: tuple[Excerpt, ...] = stored("typical", ())
    channel: str = stored("channel", "")  # that the signals show
    signals: tuple[Signal, ...] = stored("signals", ())

    def completed_by(self, earlier: "PlotData") -> "PlotData":
        rows, learnt = self if self.test_rows else earlier, self if self.typical else earlier
        return replace(rows, typical=learnt.typical, channel=learnt.channel, signals=learnt.signals)


NO_PLOTS, _NO_RECORD = PlotData(), Training()


def plot_data(
    model: Model,
    test: TestSet | StreamTest | None,
    training: Training = _NO_RECORD,
    windows: tuple[Readings, NDArray[Any]] | None = None,
) -> PlotData:
    """`windows` are the training windows, with their answers."""
    if isinstance(test, StreamTest):
        streams, samples = StretchPicker(model, test), sum(len(s.run.x) for s in test.streams)
        return PlotData(samples, stretches=streams.evenly(), close_ups=streams.mistakes())
    found = NO_PLOTS
    if test:
        found = _of_classes(model, test, training) if model.classes else _of_numbers(model, test)
        found = replace(found, images=wrong_images(model, test))
    if not model.window:
        return found
    picker = WindowPicker(model, training)
    kinds = picker.kinds(*windows, test) if windows else []
    return replace(
        found,
        worst=picker.worst(test),
        typical=picker.typical(kinds),
        channel=model.inputs[picker.channels[0]],
        signals=picker.spectra(kinds),
    )


def _sample(test: TestSet) -> Integers:
    return np.random.default_rng(0).permutation(len(test.y))[:MOST_POINTS]


def _of_numbers(model: Model, test: TestSet) -> PlotData:
    pairs, misses = [], []
    for true, predicted in zip(test.y.T[:MOST_TARGETS], test.values(model).T, strict=False):
        errors = np.nan_to_num(np.abs(predicted - true))
        worst = np.argsort(-errors, kind="stable")[:MOST_MISSES]
        pairs.append(_pairs(true, predicted, _sample(test)))
        misses.append(_pairs(true, predicted, worst[errors[worst] > 0]))
    return PlotData(len(test.y), pairs=tuple(pairs), misses=tuple(misses))


def _pairs(true: NDArray[Any], predicted: NDArray[Any], rows: Integers) -> tuple[Pair, ...]:
    answers = [None if np.isnan(each) else each for each in predicted[rows].tolist()]
    return tuple(zip(true[rows].tolist(), answers, strict=True))


def _of_classes(model: Model, test: TestSet, training: Training) -> PlotData:
    found, axes = PlotData(len(test.y)), _axes(model, test, training)
    if not (axes or model.task == "anomaly"):
        return found
    misses = misses_of(model, test)

    def dots(points: NDArray[Any], rows: Integers) -> tuple[Dot, ...]:
        return tuple(zip(*points.T.tolist(), misses.truth[rows].tolist(), strict=True))

    if model.task == "anomaly":
        scores = test.values(model)[:, 0]
        rows = np.union1d(_sample(test), misses.worst(MOST_MISSES))
        rows = rows[~np.isnan(scores[rows])]
        found = replace(found, scores=dots(np.column_stack([rows + 1, scores[rows]]), rows))
    if not axes:
        return found
    sample, worst = (
        dots(test.x[rows][:, axes], rows) for rows in (_sample(test), misses.worst(MOST_MISTAKES))
    )
    wrong_rows = int(misses.is_wrong.sum())
    return replace(found, axes=axes, dots=sample, wrong_rows=wrong_rows, mistakes=worst)


def _axes(model: Model, test: TestSet, training: Training) -> tuple[int, int] | None:
    """The two sensors that matter most, for a model of single rows."""
    if model.has_history or model.image or len(test.x.shape) > 2 or test.x.shape[1] < 2:
        return None
    if test.x.shape[1] == 2:
        return 0, 1
    if not (shares := training.sensor_importance):
        return None
    order = np.argsort([-shares.get(name, 0) for name in model.inputs], kind="stable")
    return int(order[0]), int(order[1])
