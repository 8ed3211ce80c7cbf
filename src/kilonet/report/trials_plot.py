"""The search's trials: score against cost."""

import numpy as np
from matplotlib.axes import Axes

from kilonet.report.document import Report
from kilonet.report.plots import GREY, Key, Plot, colour, log_ticks, picture


def trials_plot(report: Report) -> Plot | None:
    if not (search := report.training.search):
        return None
    row = "event" if report.detector else "row"
    classify = "accuracy" in search.measure
    costs, scores, chosen = np.array(
        [(trial.parameters, trial.score, trial.chosen) for trial in search.trials]
    ).T
    scores = scores * (100 if classify else 1)

    def draw(axes: Axes) -> None:
        axes.scatter(costs, scores, s=14, color=GREY)
        axes.scatter(costs[chosen > 0], scores[chosen > 0], s=70, color=colour(1))
        axes.set_xscale("log")
        axes.set_xlim(costs.min() / 1.3, costs.max() * 1.3)
        log_ticks(axes.xaxis)

    return Plot(
        "Score against cost",
        "parameters",
        search.measure + (", %" if classify else ""),
        picture(draw),
        (Key("a trial", GREY, "dot"), Key("the chosen one", colour(1), "dot")),
        f"Each trial is scored on {row}s that it did not train on. No test {row} played a part.",
    )
