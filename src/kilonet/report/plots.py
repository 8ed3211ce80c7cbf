"""Plots for the pages, as SVG.

matplotlib draws only marks and numbers. Every name goes in the HTML around the picture, where it
stays text, wraps, and finds a font for any script.
"""

import base64
import io
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.layout_engine import TightLayoutEngine
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator
from numpy.typing import ArrayLike

# The first seven are Okabe and Ito's, which colour-blind readers can tell apart.
COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#30343b"),
    *("#7b52c7", "#8c6d31", "#98a818"),
)
GREY, INK = "#8a929c", "#1c2128"
_STYLE: dict[str, Any] = {
    "svg.hashsalt": "kilonet",  # ids are otherwise random
    "svg.fonttype": "none",
    "font.sans-serif": ["DejaVu Sans", "Arial"],
    "font.size": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-4, 8),
    "grid.color": "#e8ebef",
    "xtick.color": "#59616b",
    "ytick.color": "#59616b",
}
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))


@dataclass(frozen=True)
class Key:
    """An entry of a legend."""

    label: str
    colour: str
    mark: str = "line"  # or dashed, dot, cross


@dataclass(frozen=True)
class Plot:
    title: str
    x_label: str
    y_label: str
    picture: str  # a data: address
    legend: tuple[Key, ...] = ()
    caption: str = ""


@dataclass(frozen=True, eq=False)
class Curve:
    label: str
    x: ArrayLike
    y: ArrayLike | Sequence[float | None]  # None and NaN leave a gap


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def picture(draw: Callable[[Axes], object]) -> str:
    """What `draw` puts on fresh axes. The user's matplotlibrc has no say, and is left as it was."""
    svg = io.BytesIO()
    with matplotlib.style.context(["default", _STYLE]):
        figure = Figure(figsize=(4.8, 3.2))
        axes = figure.add_subplot()
        axes.locator_params(nbins=5)
        draw(axes)
        TightLayoutEngine().execute(figure)  # as the figure's own engine, it would draw all twice
        figure.savefig(svg, format="svg", metadata=_NO_METADATA)
    return data_address("svg+xml", svg.getvalue())


def data_address(image_type: str, content: bytes) -> str:
    return f"data:image/{image_type};base64,{base64.b64encode(content).decode()}"


def line_plot(
    title: str,
    x_label: str,
    y_label: str,
    lines: Sequence[Curve],
    *,
    log: bool = False,
    mark: tuple[str, float] | None = None,
    top: float | None = None,
    caption: str = "",
) -> Plot:
    """`mark` names one place on the x axis. With `top`, the y axis runs from 0 to there."""
    legend = [Key(line.label, colour(index)) for index, line in enumerate(lines)]
    heights = [np.array(line.y, float) for line in lines]
    log = log and any((y > 0).any() for y in heights)

    def draw(axes: Axes) -> None:
        for line, y, key in reversed(list(zip(lines, heights, legend, strict=True))):
            shown = np.where(y > 0, y, np.nan) if log else y
            marker, width = "o" if len(y) <= 12 else "", 1.6 if len(y) <= 300 else 0.9
            axes.plot(line.x, shown, color=key.colour, marker=marker, markersize=4, linewidth=width)
        if all(np.asarray(line.x).dtype.kind == "i" for line in lines):
            axes.locator_params("x", integer=True)
            if np.ptp(axes.get_xlim()) < 1:  # a single point
                axes.set_xlim(*np.add(axes.get_xlim(), (-1, 1)))
        if log:
            axes.set_yscale("log")
            log_ticks(axes.yaxis)
        if top:
            axes.set_ylim(-0.03 * top, 1.03 * top)
        if mark:
            axes.axvline(mark[1], color=GREY, linestyle="--", linewidth=1)

    drawn = picture(draw)
    marked = [Key(mark[0], GREY, "dashed")] if mark else []
    return Plot(title, x_label, y_label, drawn, (*legend, *marked), caption)


def bar_plot(title: str, x_label: str, values: Mapping[str, float]) -> Plot:
    """The labels are drawn into the picture, so they must be kilonet's own words."""

    def draw(axes: Axes) -> None:
        axes.bar_label(
            axes.barh(range(len(values)), list(values.values()), color=colour(0)), padding=3
        )
        axes.set_yticks(range(len(values)), values)
        axes.invert_yaxis()
        axes.margins(x=0.15)
        axes.grid(False, axis="y")

    return Plot(title, x_label, "", picture(draw))


def log_ticks(axis: Axis) -> None:
    """Two or more plain numbers on a logarithmic axis, however short it is."""
    low, high = axis.get_view_interval()
    steps = (1,) if high > 300 * low else (1, 2, 5)
    is_short = high < 10 * low
    axis.set_major_locator(MaxNLocator(4) if is_short else LogLocator(subs=steps, numticks=8))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter("{x:,.8g}")
