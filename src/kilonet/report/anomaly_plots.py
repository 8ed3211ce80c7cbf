"""Plots of an anomaly model's scores on the test."""

from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes

from kilonet.report import wording
from kilonet.report.plot_data import PlotData
from kilonet.report.plots import GREY, Curve, Key, Plot, colour, line_plot, picture
from kilonet.results.record import Histogram

KINDS = ("healthy", "faulty")


def score_histogram(counts: Histogram, row: str) -> Plot:
    middles = [(low + high) / 2 for low, high in pairwise(counts.edges)]
    parts = zip(KINDS, (counts.healthy, counts.faulty), strict=True)
    lines = [Curve(kind, middles, rows) for kind, rows in parts if any(rows)]
    caption = "A score above the threshold is an alarm. The last point takes every higher one too."
    rows = f"test {row}s"
    return line_plot("Scores", "score", rows, lines, mark=("the threshold", 0), caption=caption)


def scores_by_row(counts: Histogram, row: str, data: PlotData) -> Plot | None:
    if not data.scores:
        return None
    rows, scores, kinds = np.array(data.scores).T
    scores = np.minimum(scores, counts.edges[-1])
    present = [at for at in range(len(KINDS)) if at in kinds]

    def draw(axes: Axes) -> None:
        for at in present:
            axes.plot(rows[kinds == at], scores[kinds == at], ".", color=colour(at), markersize=4)
        axes.axhline(0, color=GREY, linestyle="--", linewidth=1)

    legend = [Key(KINDS[at], colour(at), "dot") for at in present]
    legend.append(Key("the threshold", GREY, "dashed"))
    caption = (
        f"Dots are {wording.some_of(len(rows), data.test_rows, row)}, with the worst mistakes. "
        "Healthy ones above the line are false alarms, and faulty ones below it are missed."
    )
    across = f"test {row}, in the order of the logs"
    return Plot(f"The score of each {row}", across, "score", picture(draw), tuple(legend), caption)
