"""Train a network once for each seed, and set such runs side by side."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import nan
from typing import Any

import numpy as np

from kilonet.data.examples import Examples
from kilonet.errors import InputError
from kilonet.lab.outcome import Outcome, ResultTable, Row
from kilonet.lab.subjects import Subject, pump
from kilonet.learn.losses import Loss, loss_for
from kilonet.learn.settings import Settings
from kilonet.model import Model, Task
from kilonet.model.record import NumberScore
from kilonet.model.scores import TestSet, score
from kilonet.report.answer_plots import answer_plots
from kilonet.report.plot_data import plot_data
from kilonet.report.plots import Curve, Plot, line_plot
from kilonet.search.run import TrainingRun, train_network

# What every experiment uses unless it says otherwise. The product's defaults may move; these stay.
USUAL = Settings(
    hidden=(16,),
    activation="relu",
    optimizer="adam",
    learning_rate=0.01,
    batch_size=32,
    epochs=60,
    early_stopping=False,
)


@dataclass(frozen=True)
class ScoredRun:
    """One run, and the rows that score it."""

    run: TrainingRun
    test: Examples

    @cached_property
    def model(self) -> Model | None:
        """None if the weights grew past what float32 holds."""
        try:
            return self.run.scaling.freeze(self.run.network)
        except InputError:
            return None

    @property
    def loss(self) -> Loss:
        return loss_for(self.run.settings.loss, bool(self.run.scaling.outline.head.labels))

    def loss_on(self, rows: Examples) -> float:
        if labels := self.run.scaling.outline.head.labels:
            rows = rows.take(rows.y < len(labels))  # a test row may have a class of its own
        return self.run.network.loss(self.run.scaling.batch(rows.x, rows.y), self.loss)

    def train_loss(self) -> float:
        return self.loss_on(self.run.train)

    def test_loss(self) -> float:
        return self.loss_on(self.test)

    def score(self) -> float:
        """The frozen model's right answers, or its RMSE."""
        if self.model is None:
            return nan
        scored = score(self.model, self.test.x, self.test.y, self.run.train.y, self.test.sampling)
        if isinstance(scored, NumberScore):
            return scored.rmse
        return round(scored.accuracy * scored.rows)


Variants = Mapping[str, Sequence[ScoredRun]]  # by label, a trial for each seed


@dataclass(frozen=True)
class Bench:
    seeds: int
    log: Subject | None = None  # the user's; without it, each seed draws a pump log of its own

    def subjects(self, task: Task = "classify") -> list[Subject]:
        return [self.log or pump(seed, task) for seed in range(self.seeds)]

    def trials(self, subjects: Sequence[Subject] = (), **changes: Any) -> list[ScoredRun]:
        """Train with these changes to USUAL, once for each seed."""
        trials = []
        for seed, subject in enumerate(subjects or self.subjects()):
            loss = "cross-entropy" if subject.outline.head.labels else "mse"
            settings = replace(replace(USUAL, seed=seed, loss=loss), **changes)
            run = train_network(subject.outline, subject.train, subject.validation, settings)
            trials.append(ScoredRun(run, subject.test))
        return trials

    def reference(self, figure: object) -> str:
        """The reference figures are the pump's, and say nothing of another log."""
        return "" if self.log else str(figure)

    def table(
        self,
        name: str,
        title: str,
        variants: Variants,
        measure: Callable[[ScoredRun], float],
        references: Mapping[str, object] | None = None,
        tally: bool = False,
    ) -> ResultTable:
        known = references or {}
        assert known.keys() <= variants.keys()
        rows = (
            Row(label, tuple(map(measure, trials)), self.reference(known.get(label, "")), tally)
            for label, trials in variants.items()
        )
        return ResultTable(name, title, tuple(rows))

    def scores(
        self, variants: Variants, references: Mapping[str, object] | None = None
    ) -> ResultTable:
        first = next(iter(variants.values()))[0]
        classify = first.run.scaling.outline.head.task == "classify"
        title = f"Right answers of {len(first.test):,}" if classify else "RMSE on the test rows"
        return self.table("score", title, variants, ScoredRun.score, references)


@dataclass(frozen=True)
class Experiment:
    name: str
    question: str
    method: str
    lesson: str  # what to see, on the pump
    run: Callable[[Bench], Outcome]
    tasks: tuple[Task, ...] = ("classify", "regress")  # of the users' logs that it can run on


def loss_curves(variants: Variants, title: str = "Training loss") -> Plot:
    lines = [curve(label, trials[0].run.history.train_loss) for label, trials in variants.items()]
    return line_plot(title, "epoch", "loss", lines, log=True)


def curve(label: str, losses: Sequence[float]) -> Curve:
    return Curve(label, np.arange(1, len(losses) + 1), losses)


def answers(variants: Variants, *labels: str) -> list[Plot]:
    """Decision regions, or predicted against true, where the rows allow either."""
    firsts = {label: variants[label][0] for label in labels}
    return [
        replace(plot, title=f"{plot.title}: {label}", caption="")
        for label, trial in firsts.items()
        if trial.model
        for plot in answer_plots(trial.model, plot_data(trial.model, TestSet.of(trial.test)))[:1]
    ]
