"""Plots of what a frozen model answers."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from numpy.typing import NDArray

from kilonet.model import UNKNOWN, Model, Sensor, Target
from kilonet.report.plot_data import NO_PLOTS, WORK, PlotData
from kilonet.report.plots import COLOURS, GREY, Key, Plot, colour, picture
from kilonet.report.wording import counted

INK = "#1c2128"


def answer_plots(model: Model, data: PlotData) -> list[Plot]:
    if model.classes and model.specs[0].shape == (2,) and not model.has_history:
        return [regions(model, data)]
    pairs = zip(model.targets, data.pairs, strict=False)
    return [against_true(target, points, data.test_rows) for target, points in pairs if points]


def regions(model: Model, data: PlotData = NO_PLOTS) -> Plot:
    """The class that a model of two inputs gives each point of the plane."""
    side = int(np.clip(np.sqrt(WORK / model.cost.weights), 16, 300))
    across, up = (_axis(sensor, side) for sensor in model.sensors)
    grid = np.stack(np.meshgrid(across, up), axis=-1)
    classes = model.classify(grid.reshape(-1, 2)).reshape(side, side)
    # The last colour serves both UNKNOWN and a label that training never saw.
    palette = np.array([*(to_rgb(colour(i)) for i in range(len(model.classes))), to_rgb(GREY)])
    numbered = len(model.classes) > len(COLOURS)
    legend = [
        Key(f"{index}: {label}" if numbered else label, colour(index), "dot")
        for index, label in enumerate(model.classes)
    ]
    if (classes == UNKNOWN).any():
        legend.append(Key(model.head.refusal, GREY, "dot"))
    caption = "Shading is the answer of the C."
    dots = np.array(data.dots).reshape(-1, 3)
    points, true = dots[:, :2], np.minimum(dots[:, 2], len(model.classes)).astype(int)
    if data.dots:
        legend.append(Key("answered wrongly", INK, "cross"))
        marks = "Crosses are the mistakes among" if numbered else "Dots, by true class, are"
        caption += f" {marks} {_how_many(len(dots), data.test_rows)}."

    def draw(axes: Axes) -> None:
        extent = (across[0], across[-1], up[0], up[-1])
        shading = 0.78 + 0.22 * palette[classes]
        axes.imshow(shading, origin="lower", extent=extent, aspect="auto", interpolation="none")
        axes.grid(False)
        axes.autoscale(False)
        if data.dots:
            for label in () if numbered else np.unique(true):  # dots would hide the numbers
                axes.plot(*points[true == label].T, ".", color=palette[label], markersize=5)
            wrong = points[model.classify(points) != true]
            axes.plot(*wrong.T, "x", color=INK, markersize=5, markeredgewidth=0.9)
        for label in np.unique(classes[classes != UNKNOWN]) if numbered else ():
            x, y = np.median(grid[classes == label], axis=0)
            axes.text(x, y, str(label), fontsize=7, ha="center", va="center")

    x_label, y_label = map(_named, model.sensors)
    return Plot("Decision regions", x_label, y_label, picture(draw), tuple(legend), caption)


def against_true(target: Target, pairs: tuple[tuple[float, float | None], ...], rows: int) -> Plot:
    true, predicted = np.array(pairs, float).T

    def draw(axes: Axes) -> None:
        axes.plot(true, predicted, ".", color=colour(0), markersize=5, alpha=0.55)
        ends = [true.min(), true.max()]
        axes.plot(ends, ends, "--", color=INK, linewidth=1)

    name = _named(target)
    caption = f"Dots are {_how_many(len(pairs), rows)}."
    if unknown := int(np.isnan(predicted).sum()):
        caption += f" {unknown:,} of them got no answer and are not drawn."
    legend = (Key("a perfect answer", INK, "dashed"),)
    title = "Predicted against true"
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


def _axis(sensor: Sensor, points: int) -> NDArray[np.float64]:
    margin = 0.06 * sensor.span
    return np.linspace(sensor.low - margin, sensor.high + margin, points)


def _how_many(shown: int, rows: int) -> str:
    part = f"{shown:,} of " if shown < rows else ""
    return f"{part}the {counted(rows, 'test row')}"


def _named(column: Sensor | Target) -> str:
    has_unit = column.unit and not column.name.rstrip(")]").endswith(column.unit)
    return f"{column.name} ({column.unit})" if has_unit else column.name
