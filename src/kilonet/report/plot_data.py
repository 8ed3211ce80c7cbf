"""The few points of the user's rows that the page plots."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kilonet.model import Model
from kilonet.model.inputs import Readings
from kilonet.model.scores import TestSet
from kilonet.model.serial import stored
from kilonet.model.signal.spectrum import power_spectrum, taper

MOST_POINTS = 500
MOST_TARGETS = 4
MOST_CLASSES = 8
MOST_WINDOWS = 50  # averaged in one spectrum
WORK = 2e8  # multiplications for one plot, which coarsens it for a large network


@dataclass(frozen=True)
class Signal:
    label: str = stored("label")
    samples: tuple[float, ...] = stored("samples")  # of one window
    power: tuple[float, ...] = stored("power")  # the mean spectrum of several, from 0 up


@dataclass(frozen=True)
class PlotData:
    test_rows: int = stored("test_rows", 0)  # of which the points are a sample
    dots: tuple[tuple[float, float, int], ...] = stored("dots", ())  # two readings and the class
    # For each target: true and predicted values, with None for no answer.
    pairs: tuple[tuple[tuple[float, float | None], ...], ...] = stored("pairs", ())
    channel: str = stored("channel", "")  # that the signals show
    signals: tuple[Signal, ...] = stored("signals", ())

    def completed_by(self, earlier: "PlotData") -> "PlotData":
        rows, signals = self if self.test_rows else earlier, self if self.signals else earlier
        return replace(rows, channel=signals.channel, signals=signals.signals)


NO_PLOTS = PlotData()


def plot_data(
    model: Model, test: TestSet | None, windows: tuple[Readings, NDArray[Any]] | None = None
) -> PlotData:
    """`windows` are the training windows, with their answers."""
    found = _of_test(model, test) if test else NO_PLOTS
    return _with_signals(found, model, *windows) if windows else found


def _of_test(model: Model, test: TestSet) -> PlotData:
    most = int(np.clip(WORK / model.cost.weights, 50, MOST_POINTS))
    picked = np.random.default_rng(0).permutation(len(test.y))[:most]
    x, y = test.x[picked], test.y[picked]
    if model.task == "regress":
        predicted = model.forward(x).astype(object)
        predicted[predicted != predicted] = None
        targets = zip(y.T[:MOST_TARGETS].tolist(), predicted.T.tolist(), strict=False)
        return PlotData(
            len(test.y), pairs=tuple(tuple(zip(*each, strict=True)) for each in targets)
        )
    if (
        model.task == "classify" and x.shape[1:] == (2,) and not model.has_history
    ):  # an anomaly's rows have other classes
        return PlotData(len(test.y), dots=tuple(zip(*x.T.tolist(), y.tolist(), strict=True)))
    return NO_PLOTS


def _with_signals(
    found: PlotData, model: Model, windows: Readings, answers: NDArray[Any]
) -> PlotData:
    """In the channel that the features use most."""
    stage, index = model.front, model.front.main_channel
    channel, signals = stage.channels[index], []
    for label, rows in _kinds(model, answers):
        picked = rows[np.linspace(0, len(rows) - 1, min(len(rows), MOST_WINDOWS)).astype(int)]
        samples = windows[picked][:, :, index].T
        centred = (samples - samples.mean(axis=0, dtype=np.float64)) / channel.span
        rising, falling = power_spectrum(centred.astype(np.float32) * taper(stage.length)[:, None])
        power = np.concatenate([rising[:-1], falling[::-1]]).mean(axis=1, dtype=np.float64)
        shown = samples[:, len(picked) // 2], power * channel.span**2
        signals.append(Signal(label, *(tuple(each.tolist()) for each in shown)))
    return replace(found, channel=channel.name, signals=tuple(signals))


def _kinds(model: Model, answers: NDArray[Any]) -> list[tuple[str, NDArray[np.int64]]]:
    if model.task == "anomaly":
        return [("normal", np.arange(len(answers)))]
    if model.classes:
        present = np.unique(answers)[:MOST_CLASSES].tolist()
        return [(model.classes[index], np.flatnonzero(answers == index)) for index in present]
    thirds = np.array_split(np.argsort(answers[:, 0], kind="stable"), min(3, len(answers)))
    names = (f"{level} {model.targets[0].name}" for level in ("low", "middle", "high"))
    return list(zip(names, thirds, strict=False))
