"""Plots of what a frozen model answers."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from numpy.typing import NDArray

from kilonet.model import UNKNOWN, Model, Sensor, Target
from kilonet.model.routines import Floats
from kilonet.report.plots import COLOURS, GREY, Key, Plot, colour, picture
from kilonet.report.wording import counted

MOST_POINTS = 500
MOST_TARGETS = 4
WORK = 2e8  # multiplications for one plot, which coarsens it for a large network
INK = "#1c2128"


class Rows(Protocol):
    """Readings with their true answers: class indices, or (rows, targets) values."""

    @property
    def x(self) -> Floats: ...

    @property
    def y(self) -> NDArray[Any]: ...


@dataclass(frozen=True, eq=False)
class _Sample:
    x: Floats
    y: NDArray[Any]


def answer_plots(model: Model, test: Rows | None) -> list[Plot]:
    if model.task == "anomaly":  # its rows are labelled by kind of fault, not by its classes
        return [regions(model, None)] if len(model.sensors) == 2 else []
    if model.labels:
        return [regions(model, test)] if len(model.sensors) == 2 else []
    targets = range(min(len(model.targets), MOST_TARGETS))
    return [against_true(model, test, index) for index in targets] if test else []


def regions(model: Model, rows: Rows | None, title: str = "Decision regions") -> Plot:
    """The class that a model of two inputs gives each point of the plane."""
    side = int(np.clip(np.sqrt(WORK / _weights(model)), 16, 300))
    across, up = (_axis(sensor, side) for sensor in model.sensors)
    grid = np.stack(np.meshgrid(across, up), axis=-1)
    classes = model.classify(grid.reshape(-1, 2)).reshape(side, side)
    # The last colour serves both UNKNOWN and a label that training never saw.
    palette = np.array([*(to_rgb(colour(i)) for i in range(len(model.labels))), to_rgb(GREY)])
    numbered = len(model.labels) > len(COLOURS)
    legend = [
        Key(f"{index}: {label}" if numbered else label, colour(index), "dot")
        for index, label in enumerate(model.labels)
    ]
    if (classes == UNKNOWN).any():
        legend.append(Key(model.refusal, GREY, "dot"))
    caption = "Shading is the answer of the C."
    shown = rows and _thinned(model, rows)
    if rows and shown:
        legend.append(Key("answered wrongly", INK, "cross"))
        marks = "Crosses are the mistakes among" if numbered else "Dots, by true class, are"
        caption += f" {marks} {_how_many(shown, rows)}."

    def draw(axes: Axes) -> None:
        extent = (across[0], across[-1], up[0], up[-1])
        shading = 0.78 + 0.22 * palette[classes]
        axes.imshow(shading, origin="lower", extent=extent, aspect="auto", interpolation="none")
        axes.grid(False)
        axes.autoscale(False)
        if shown:
            for label in () if numbered else np.unique(shown.y):  # dots would hide the numbers
                axes.plot(*shown.x[shown.y == label].T, ".", color=palette[label], markersize=5)
            wrong = shown.x[model.classify(shown.x) != shown.y]
            axes.plot(*wrong.T, "x", color=INK, markersize=5, markeredgewidth=0.9)
        for label in np.unique(classes[classes != UNKNOWN]) if numbered else ():
            x, y = np.median(grid[classes == label], axis=0)
            axes.text(x, y, str(label), fontsize=7, ha="center", va="center")

    x_label, y_label = map(_named, model.sensors)
    return Plot(title, x_label, y_label, picture(draw), tuple(legend), caption)


def against_true(
    model: Model, rows: Rows, index: int = 0, title: str = "Predicted against true"
) -> Plot:
    shown = _thinned(model, rows)
    true, predicted = shown.y[:, index], model.forward(shown.x)[:, index]

    def draw(axes: Axes) -> None:
        axes.plot(true, predicted, ".", color=colour(0), markersize=5, alpha=0.55)
        ends = [true.min(), true.max()]
        axes.plot(ends, ends, "--", color=INK, linewidth=1)

    name = _named(model.targets[index])
    caption = f"Dots are {_how_many(shown, rows)}."
    if unknown := int(np.isnan(predicted).sum()):
        caption += f" {unknown:,} of them got no answer and are not drawn."
    legend = (Key("a perfect answer", INK, "dashed"),)
    return Plot(title, f"true {name}", f"predicted {name}", picture(draw), legend, caption)


def confusion_map(confusion: list[list[int]]) -> Plot:
    """For more classes than a table can show."""
    counts = np.array(confusion)[:, :-1]
    shares = counts / np.maximum(np.sum(confusion, axis=1, keepdims=True), 1)

    def draw(axes: Axes) -> None:
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="none")
        axes.locator_params(integer=True)
        axes.grid(False)

    caption = "The darker a cell, the more of the true class's rows it holds."
    labels = ("predicted class, by number", "true class, by number")
    return Plot("Confusion matrix", *labels, picture(draw), caption=caption)


def _weights(model: Model) -> int:
    return sum(layer.weights.size for layer in model.layers)


def _axis(sensor: Sensor, points: int) -> NDArray[np.float64]:
    margin = 0.06 * sensor.span
    return np.linspace(sensor.low - margin, sensor.high + margin, points)


def _thinned(model: Model, rows: Rows) -> Rows:
    most = int(np.clip(WORK / _weights(model), 50, MOST_POINTS))
    picked = np.random.default_rng(0).permutation(len(rows.x))[:most]
    return _Sample(rows.x[picked], rows.y[picked])


def _how_many(shown: Rows, rows: Rows) -> str:
    part = f"{len(shown.x):,} of " if len(shown.x) < len(rows.x) else ""
    return f"{part}the {counted(len(rows.x), 'test row')}"


def _named(column: Sensor | Target) -> str:
    has_unit = column.unit and not column.name.rstrip(")]").endswith(column.unit)
    return f"{column.name} ({column.unit})" if has_unit else column.name
