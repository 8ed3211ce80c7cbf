"""Plots of what a frozen model answers."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from numpy.typing import NDArray

from kilonet.graph import UNKNOWN, Model, Sensor, Target
from kilonet.report.plot_data import NO_PLOTS, WORK, Pair, PlotData
from kilonet.report.plots import COLOURS, GREY, INK, Key, Plot, colour, picture
from kilonet.report.wording import counted, natural_order, some_of, with_unit

_CROSS = Key("answered wrongly", INK, "cross")


def answer_plots(model: Model, data: PlotData, noun: str = "row") -> list[Plot]:
    if _has_a_plane(model):
        return [regions(model, data)]
    misses = data.misses or [()] * len(data.pairs)
    return [
        against_true(target, pairs, worst, some_of(len(pairs), data.test_rows, noun))
        for target, pairs, worst in zip(model.targets, data.pairs, misses, strict=False)
        if pairs
    ]


def regions(model: Model, data: PlotData = NO_PLOTS) -> Plot:
    """The class that a model of two inputs gives each point of the plane."""
    side = int(np.clip(np.sqrt(WORK / model.cost.weights), 16, 300))
    dots, worst = np.reshape(data.dots, (-1, 3)), np.reshape(data.mistakes, (-1, 3))
    every = np.vstack([dots, worst])
    across, up = (_axis(each, side, every[:, at]) for at, each in enumerate(model.sensors))
    grid = np.stack(np.meshgrid(across, up), axis=-1)
    classes = model.classify(grid.reshape(-1, 2)).reshape(side, side)
    wrong = worst if data.wrong_rows else dots[model.classify(dots[:, :2]) != dots[:, 2]]
    numbered, legend = len(model.classes) > len(COLOURS), _class_keys(model)
    if (classes == UNKNOWN).any():
        legend.append(Key(model.head.refusal, GREY, "dot"))
    caption = "Shading is the answer of the C."
    if data.dots:
        legend.append(_CROSS)
        caption += " " + _dots_caption(data, has_dots=not numbered)

    def draw(axes: Axes) -> None:
        extent = (across[0], across[-1], up[0], up[-1])
        shading = 0.78 + 0.22 * _palette(model)[classes]
        axes.imshow(shading, origin="lower", extent=extent, aspect="auto", interpolation="none")
        axes.grid(False)
        axes.autoscale(False)
        _draw_rows(axes, model, dots[:0] if numbered else dots, wrong)  # dots would hide numbers
        for label in np.unique(classes[classes != UNKNOWN]) if numbered else ():
            x, y = np.median(grid[classes == label], axis=0)
            axes.text(x, y, str(label), fontsize=7, ha="center", va="center")

    x_label, y_label = map(_named, model.sensors)
    return Plot("Decision regions", x_label, y_label, picture(draw), tuple(legend), caption)


def two_sensors(model: Model, data: PlotData) -> Plot | None:
    """For a model with more inputs than a plane has. Too many classes would share colours."""
    is_drawable = data.dots and max(data.axes) < len(model.sensors)
    if not is_drawable or _has_a_plane(model) or len(model.classes) > len(COLOURS):
        return None
    dots, wrong = np.reshape(data.dots, (-1, 3)), np.reshape(data.mistakes, (-1, 3))
    return Plot(
        "The two sensors that matter most",
        _named(model.sensors[data.axes[0]]),
        _named(model.sensors[data.axes[1]]),
        picture(lambda axes: _draw_rows(axes, model, dots, wrong)),
        (*_class_keys(model), _CROSS),
        _dots_caption(data),
    )


def against_true(
    target: Target, pairs: tuple[Pair, ...], misses: tuple[Pair, ...], sample: str
) -> Plot:
    true, predicted = np.array(pairs, float).T
    worst = np.array(misses, float).reshape(-1, 2)

    def draw(axes: Axes) -> None:
        axes.plot(true, predicted, ".", color=colour(0), markersize=5, alpha=0.55)
        axes.plot(*worst.T, "x", color=colour(1), markersize=6, markeredgewidth=1.3)
        ends = [true.min(), true.max()]
        axes.plot(ends, ends, "--", color=INK, linewidth=1)

    name, caption = _named(target), f"Dots are {sample}."
    if unknown := int(np.isnan(predicted).sum()):
        caption += f" {unknown:,} of them got no answer and are not drawn."
    legend = [Key("a perfect answer", INK, "dashed")]
    if misses:
        legend.append(Key(f"the whole test's {len(misses)} largest errors", colour(1), "cross"))
    labels = (f"true {name}", f"predicted {name}")
    return Plot("Predicted against true", *labels, picture(draw), tuple(legend), caption)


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


def _has_a_plane(model: Model) -> bool:
    return bool(model.classes) and model.input.shape == (2,) and not model.has_history


def _palette(model: Model) -> NDArray[np.float64]:
    """The last colour serves both UNKNOWN and a label that training never saw."""
    return np.array([*(to_rgb(colour(at)) for at in range(len(model.classes))), to_rgb(GREY)])


def _class_keys(model: Model) -> list[Key]:
    labels, numbered = model.classes, len(model.classes) > len(COLOURS)
    return [
        Key(f"{at}: {labels[at]}" if numbered else labels[at], colour(at), "dot")
        for at in natural_order(labels)
    ]


def _draw_rows(
    axes: Axes, model: Model, dots: NDArray[np.float64], wrong: NDArray[np.float64]
) -> None:
    """Each is (rows, 3): two readings and the true class."""
    palette = _palette(model)
    true = np.minimum(dots[:, 2], len(model.classes)).astype(int)
    for label in np.unique(true):
        axes.plot(*dots[true == label, :2].T, ".", color=palette[label], markersize=5)
    size = 5 if len(wrong) < 50 else 3.5
    axes.plot(*wrong[:, :2].T, "x", color=INK, markersize=size, markeredgewidth=size / 6)


def _dots_caption(data: PlotData, has_dots: bool = True) -> str:
    sample, drawn = some_of(len(data.dots), data.test_rows), len(data.mistakes)
    crosses = "Crosses are the mistakes among " + ("them." if has_dots else f"{sample}.")
    if drawn < data.wrong_rows:
        crosses = f"Crosses are the worst {drawn:,} of the test's {data.wrong_rows:,} mistakes."
    elif drawn:
        crosses = f"Crosses are the whole test's {counted(drawn, 'mistake')}."
    return f"Dots, by true class, are {sample}. {crosses}" if has_dots else crosses


def _axis(sensor: Sensor, points: int, readings: NDArray[np.float64]) -> NDArray[np.float64]:
    """Over the range of training and the rows that are drawn, but not far past the guard."""
    ends = np.append(np.clip(readings, *sensor.accepted), [sensor.low, sensor.high])
    margin = 0.06 * max(sensor.span, np.ptp(ends))
    return np.linspace(ends.min() - margin, ends.max() + margin, points)


def _named(column: Sensor | Target) -> str:
    return with_unit(column.name, column.unit)
