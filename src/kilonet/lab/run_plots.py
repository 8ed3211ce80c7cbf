"""Plots of single runs. Each shows the median run, and says so."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import isfinite

import numpy as np

from kilonet.lab.bench import ScoredRun, Variants
from kilonet.report.answer_plots import answer_plots
from kilonet.report.plot_data import plot_data
from kilonet.report.plots import Curve, Plot, line_plot
from kilonet.results.scores import TestSet


def median_seed(values: Sequence[float]) -> int:
    """The seed of the middle value, or of the lower of two. As in the tables, NaN is left out."""
    seeds = [seed for seed, value in enumerate(values) if isfinite(value)] or [0]
    return sorted(seeds, key=lambda seed: values[seed])[(len(seeds) - 1) // 2]


def median_caption(figure: str, runs: int, seeds: Sequence[int]) -> str:
    """`seeds` has one seed for each curve."""
    if runs == 1:
        return "Only seed 0 was run."
    if len(seeds) == 1:
        return f"This is the median of {runs} runs by {figure} (seed {seeds[0]})."
    listed = ", ".join(map(str, seeds))
    return f"Each curve is the median of {runs} runs by {figure} (seeds {listed})."


@dataclass(frozen=True)
class Ranking:
    """The figure by which the median run is chosen."""

    figure: str
    measure: Callable[[ScoredRun], float]

    def median(self, runs: Sequence[ScoredRun]) -> ScoredRun:
        return runs[median_seed([self.measure(run) for run in runs])]

    def medians(self, variants: Variants) -> tuple[dict[str, ScoredRun], str]:
        """The median run of each variant, and the caption for a plot of them."""
        chosen = {label: self.median(runs) for label, runs in variants.items()}
        seeds = [run.seed for run in chosen.values()]
        return chosen, median_caption(self.figure, max(map(len, variants.values())), seeds)

    def caption(self, runs: Sequence[ScoredRun]) -> str:
        return median_caption(self.figure, len(runs), [self.median(runs).seed])


BY_SCORE = Ranking("test score", ScoredRun.score)
BY_TRAINING_LOSS = Ranking("final training loss", ScoredRun.train_loss)


def curve(label: str, losses: Sequence[float]) -> Curve:
    return Curve(label, np.arange(1, len(losses) + 1), losses)


def loss_curves(
    variants: Variants, title: str = "Training loss", by: Ranking = BY_TRAINING_LOSS, note: str = ""
) -> Plot:
    chosen, caption = by.medians(variants)
    lines = [curve(label, trial.run.history.train_loss) for label, trial in chosen.items()]
    return line_plot(title, "epoch", "loss", lines, log=True, caption=f"{caption} {note}".strip())


def answers(variants: Variants, *labels: str, by: Ranking = BY_SCORE) -> list[Plot]:
    """Decision regions, or predicted against true, where the rows allow either."""
    plots = []
    for label in labels:
        trial = by.median(variants[label])
        if not (model := trial.model):
            continue
        key = "The background is the network's answer. " if model.classes else ""
        caption = f"{key}Dots are test rows. {by.caption(variants[label])}"
        for plot in answer_plots(model, plot_data(model, TestSet.of(trial.test)))[:1]:
            plots.append(replace(plot, title=f"{plot.title}: {label}", caption=caption))
    return plots
