"""A detector's pictures: its stream, and what its thresholds trade."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes

from kilonet.graph.events import CERTAIN
from kilonet.report.all_day import duration
from kilonet.report.detections import worst_first
from kilonet.report.document import ScoredModel
from kilonet.report.plot_data import PlotData
from kilonet.report.plots import INK, Key, Plot, colour, picture
from kilonet.report.signal_plots import Strip, line_picture, strips_of
from kilonet.report.stream_data import Mark, Stretch
from kilonet.report.wording import rounded
from kilonet.results.detection_score import CurvePoint, DetectionScore, EventCounts
from kilonet.results.event_scores import HOUR

MOST_CURVES = 6  # of single classes
NUMBERS_APART = 0.08  # of the picture, between two thresholds that are written on the curve
LEAST_SPAN = 5  # points of the share caught


@dataclass(frozen=True)
class Placed:
    """A mark in its lane, in percent of the width. Its name may reach to the next mark."""

    mark: Mark
    left: float
    width: float
    room: float


@dataclass(frozen=True)
class StreamCard:
    title: str
    place: str
    length: str
    strips: tuple[Strip, ...]
    probability: str  # a picture
    labels: tuple[Placed, ...]
    events: tuple[Placed, ...]


def stream_cards(report: ScoredModel, data: PlotData) -> tuple[list[StreamCard], list[StreamCard]]:
    """Stretches from all over the test, and the mistakes close up. They share their scales."""
    every = [trace for each in (*data.stretches, *data.close_ups) for trace in each.traces]

    def card(stretch: Stretch) -> StreamCard:
        return StreamCard(
            stretch.title,
            stretch.place,
            duration(report, stretch.samples),
            strips_of(report.model, stretch.traces, every),
            line_picture(np.divide(stretch.probability, CERTAIN), INK),
            _placed(stretch.labels),
            _placed(stretch.events),
        )

    return list(map(card, data.stretches)), list(map(card, data.close_ups))


def _placed(marks: Sequence[Mark]) -> tuple[Placed, ...]:
    placed = []
    for mark, limit in zip(marks, [*(mark.start for mark in marks[1:]), 1], strict=False):
        shares = (mark.start, mark.end - mark.start, max(limit, mark.end) - mark.start)
        placed.append(Placed(mark, *(round(100 * each, 2) for each in shares)))
    return tuple(placed)


def threshold_curves(report: ScoredModel) -> Plot | None:
    """Events caught against false ones, as the threshold moves."""
    test = report.training.test
    if not (isinstance(test, DetectionScore) and test.overall.events):
        return None
    classes = [name for name in worst_first(test) if test.classes[name].events]
    classes = classes[:MOST_CURVES] if len(test.classes) > 1 else []
    curves = [(Key("all events", INK), test.overall)]
    curves += [(Key(name, colour(at)), test.classes[name]) for at, name in enumerate(classes)]
    one = HOUR / test.seconds if test.seconds else 1  # what a single false event counts for

    def points(counts: EventCounts, at: Sequence[CurvePoint | EventCounts]) -> np.ndarray:
        return np.array([(one * p.false_events, 100 * p.caught / counts.events) for p in at])

    def draw(axes: Axes) -> None:
        for key, counts in reversed(curves):
            width = 1.8 if counts is test.overall else 1
            line, shipped = points(counts, counts.curve), points(counts, [counts])
            axes.plot(*line.T, ".-", color=key.colour, linewidth=width, markersize=3 * width)
            axes.plot(*shipped.T, "o", color=key.colour, markersize=10, markerfacecolor="none")
        axes.set_xscale("symlog", linthresh=one, linscale=0.5)
        axes.set_xlim(-0.15 * one, 1.6 * max(axes.dataLim.x1, 3 * one))
        axes.set_xticks(_ticks(one, axes.get_xlim()[1]))
        axes.set_xticks([], minor=True)
        axes.xaxis.set_major_formatter("{x:,.8g}")
        span = max(100 - axes.dataLim.y0, LEAST_SPAN)
        axes.set_ylim(100 - 1.1 * span, 100 + 0.07 * span)
        _number(axes, points(test.overall, test.overall.curve), test.overall.curve)

    caption = (
        "Along a line, all classes have one threshold; the numbers give it in percent. A ring is "
        "the result with the thresholds that ship, which the test played no part in choosing."
    )
    if test.seconds:
        caption += f" One false event in this test is {rounded(one)} an hour."
    if len(test.classes) > max(len(classes), 1):
        caption += " Only the classes that are caught least are drawn."
    across = "false events an hour" if test.seconds else "false events in the test"
    legend = tuple(key for key, _ in curves)
    return Plot("What the threshold trades", across, "caught, %", picture(draw), legend, caption)


def _ticks(first: float, last: float) -> list[float]:
    """Zero, and round numbers from the first step of the axis on."""
    steps = (1,) if last > 100 * first else (1, 3)
    rounds = (step * 10.0**power for power in range(-3, 9) for step in steps)
    return [0, *(each for each in rounds if 0.7 * first <= each <= last)]


def _number(axes: Axes, points: np.ndarray, curve: Sequence[CurvePoint]) -> None:
    """Write the thresholds where there is room."""
    written: list[np.ndarray] = []
    in_picture = (axes.transData + axes.transAxes.inverted()).transform(points)
    for point, at, each in zip(points, in_picture, curve, strict=True):
        if all(np.hypot(*(at - other)) > NUMBERS_APART for other in written):
            written.append(at)
            last = max(p.threshold for p, xy in zip(curve, points, strict=True) if all(xy == point))
            words = f"{each.threshold}" + f" to {last}" * (last > each.threshold)
            axes.annotate(words, point, (7, -12), textcoords="offset points", size=8)
