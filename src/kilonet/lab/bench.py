"""Train a network once for each seed, and set such runs side by side."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import nan
from typing import Any

from kilonet.data.examples import Examples
from kilonet.errors import InputError
from kilonet.graph import Model, Task
from kilonet.lab.outcome import Outcome, ResultTable, Row
from kilonet.lab.subjects import PUMP_STATES, Subject, pump
from kilonet.learn.losses import Loss, loss_for
from kilonet.learn.settings import Settings
from kilonet.options import LearningOptions
from kilonet.results.record import ClassScore, NumberScore
from kilonet.results.scores import TestSet, score_test
from kilonet.search.options import settings_for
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

    @property
    def seed(self) -> int:
        return self.run.settings.seed

    @cached_property
    def model(self) -> Model | None:
        """None if the weights grew past what float32 holds."""
        try:
            return self.run.frozen()
        except InputError:
            return None

    @property
    def loss(self) -> Loss:
        return loss_for(self.run.settings.loss, bool(self.run.scaling.signature.head.labels))

    def loss_on(self, rows: Examples) -> float:
        if labels := self.run.scaling.signature.head.labels:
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
        test = TestSet(self.test.x, self.test.y, self.test.sampling)
        scored = score_test(self.model, test, self.run.train.y)
        if isinstance(scored, NumberScore):
            return scored.rmse
        assert isinstance(scored, ClassScore)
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
            loss = "cross-entropy" if subject.signature.head.labels else "mse"
            settings = replace(replace(USUAL, seed=seed, loss=loss), **changes)
            run = train_network(subject.signature, subject.train, subject.validation, settings)
            trials.append(ScoredRun(run, subject.test))
        return trials

    def trials_as_train(self, learning_rate: float | None) -> list[ScoredRun]:
        """Train USUAL's layers with the settings that `kilonet train --hidden` would take."""
        trials = []
        for seed, subject in enumerate(self.subjects()):
            options = LearningOptions(USUAL.hidden, learning_rate=learning_rate, seed=seed)
            settings = settings_for(
                options, bool(subject.signature.head.labels), len(subject.train)
            )
            run = train_network(subject.signature, subject.train, subject.validation, settings)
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
        classify = first.run.scaling.signature.head.task == "classify"
        rows = f"{len(first.test):,} test rows"
        title = f"Correct answers on {rows}" if classify else f"RMSE on {rows}"
        return self.table("score", title, variants, ScoredRun.score, references)


@dataclass(frozen=True)
class Experiment:
    name: str
    question: str
    method: str
    lesson: tuple[str, ...]  # what happens on the pump
    advice: tuple[str, ...]  # what to do in `kilonet train`, with each option in backticks
    run: Callable[[Bench], Outcome]
    tasks: tuple[Task, ...] = ("classify", "regress")  # of the users' logs that it can run on
    data: str = PUMP_STATES  # describes the rows, unless the method does
