"""Score any kind of model by cross-validation."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from joblib import Parallel

from kilonet.data.examples import Examples
from kilonet.data.split import cross_validation
from kilonet.graph.arrays import Doubles, Integers
from kilonet.graph.events import for_each_class
from kilonet.learn.losses import log_softmax
from kilonet.learn.network import Batch
from kilonet.learn.settings import Settings
from kilonet.options import LearningOptions
from kilonet.search.recall import recall_targets
from kilonet.search.run import Fold, Frozen, TrainingRun

FOLDS = {"quick": 3, "normal": 5, "thorough": 10}
MOST_ROWS = 20_000  # that trials see, so that the search's cost levels off
BLOCKS = 20  # contiguous stretches, whose scores count as independent
TEMPERATURES = (1.0, 1.5, 2.5, 4.0)
FAILED = 1e30  # the error of a trial that diverged
USABLE = 0.9  # of the error of guessing


@dataclass(frozen=True, eq=False)
class TrialSetup:
    """What every trial shares."""

    classify: bool
    base: Settings
    given: set[str]  # the settings that the user chose
    jitter: Doubles | None = None  # (inputs,) in deviations; see with_noise()

    def with_noise(self, rows: Batch, copies: int) -> Batch:
        """The rows, and copies of them with noise on every input.

        Windows of one recording are far more alike than those of the next will be. Without the
        noise nearly every network validates perfectly, and the frailest would be chosen.
        """
        if self.jitter is None:
            return rows
        many = rows[np.tile(np.arange(len(rows)), copies)]
        noise = np.random.default_rng(0).standard_normal(many.x[len(rows) :].shape, np.float32)
        many.x[len(rows) :] += self.jitter.astype(np.float32) * noise
        return many


@dataclass(frozen=True, eq=False)
class Validated:
    """How well some answers did on the rows that their folds held out."""

    errors: Doubles  # by block: the mean squared miss of the probabilities, or of the values
    accuracy: float | None  # None for numbers
    rows: int
    folds: int
    temperature: float  # what the logits are best divided by

    @property
    def error(self) -> float:
        return float(self.errors.mean())

    @property
    def has_diverged(self) -> bool:
        return self.error >= FAILED / 10

    @property
    def score(self) -> float:
        return round(self.error**0.5 if self.accuracy is None else self.accuracy, 5)

    @property
    def measure(self) -> str:
        """What the report calls the score."""
        return "validation RMSE / deviation" if self.accuracy is None else "validation accuracy"


@dataclass(frozen=True, eq=False)
class RowTrial(Validated, ABC):
    """Of a kind of model that reads rows."""

    @abstractmethod
    def answers(self, fold: int, x: Doubles) -> Doubles:
        """Those of that fold's model, for scaled rows of all the inputs."""


class CrossValidation:
    """The folds. Each row is scored by the fold that held it out."""

    def __init__(
        self,
        rows: Batch,
        examples: Examples,
        options: LearningOptions,
        setup: TrialSetup,
        temperatures: tuple[float, ...] = TEMPERATURES,
    ) -> None:
        """`rows` are the `examples` as the network sees them."""
        self.examples, self.setup = examples, setup
        self.recall, self.temperatures = options.recall, temperatures
        is_checked = options.unknown not in (None, "off")
        self.keeps_answers = examples.extent > 1 or bool(options.recall) or is_checked
        self.rows = setup.with_noise(rows, 2)  # the real rows, and then any noisy copy of them
        self.real_rows = len(rows)
        # For each fold: masks of the real rows that it holds out, and of those that it trains on.
        self.parts = cross_validation(examples, FOLDS[options.effort])
        self.held = [np.resize(held, len(self.rows)) for held, _ in self.parts]  # with the copies
        self.trains = [rows[rest] for _, rest in self.parts]
        scored = np.flatnonzero(np.any(self.held, axis=0))
        self.scored = scored[np.argsort(scored % len(rows), kind="stable")]  # each beside its copy

    @property
    def usable_error(self) -> float:
        """A trial that errs less has learnt something."""
        mean = np.average(self.rows.targets, axis=0, weights=self.rows.importance)
        return USABLE * self.error(np.broadcast_to(mean, self.rows.targets.shape))

    def error(self, answers: Doubles) -> float:
        return float(self._errors(answers).mean())

    def judge(self, answers: Doubles) -> Validated:
        temperature, answers = self._calibrated(answers)
        accuracy = None
        if self.setup.classify:
            right = (_winners(answers) == _winners(self.rows.targets))[self.scored]
            accuracy = float(np.average(right, weights=self.rows.importance[self.scored]))
        rows = min(len(self.scored), self.real_rows)
        return Validated(self._errors(answers), accuracy, rows, len(self.parts), temperature)

    def _calibrated(self, answers: Doubles) -> tuple[float, Doubles]:
        """Overconfidence is mended by one division, so it should not decide between trials."""
        if self.setup.base.loss != "cross-entropy":
            return 1.0, answers
        softened = {each: (answers + 1e-300) ** (1 / each) for each in self.temperatures}
        # A row that no fold holds out has no answers, and so a sum of 0 once they are sharpened.
        scaled = [(t, p / p.sum(axis=1, keepdims=True).clip(1e-300)) for t, p in softened.items()]
        return min(scaled, key=lambda pair: self.error(pair[1]))

    def completed(
        self, run: TrainingRun, frozen: Frozen | None, answers: Doubles | None, temperature: float
    ) -> TrainingRun:
        """With what only folds can give: the first one's model, unseen logits, and so --recall."""
        if frozen:
            run = replace(run, fold=Fold(self.examples.take(self.parts[0][0]), frozen))
        if self.setup.classify and answers is not None:
            run = replace(run, unseen=self._unseen_logits(answers, temperature))
        labels = run.scaling.signature.head.labels
        return replace(run, recall=recall_targets(self.recall, labels, run.unseen))

    def _unseen_logits(self, answers: Doubles, temperature: float) -> tuple[Doubles, Examples]:
        """For the rows that some fold held out."""
        held = np.any([held for held, _ in self.parts], axis=0)
        logits = np.log(answers[held].clip(1e-300))
        if self.setup.base.loss == "mse":
            logits -= np.log((1 - answers[held]).clip(1e-16))
        return for_each_class(logits) / temperature, self.examples.take(held)

    def gathered(self, answers: Sequence[Doubles]) -> Doubles:
        gathered = np.zeros(self.rows.targets.shape)
        for held, each in zip(self.held, answers, strict=True):
            gathered[held] = each
        return gathered

    def answered(
        self, answer: Callable[[int, Integers], Doubles], rows: Integers | None = None
    ) -> Doubles:
        """`answer` takes a fold, and the places among `rows` of those that it holds out."""
        rows = np.arange(self.real_rows) if rows is None else rows
        gathered = np.zeros(self.rows.targets.shape)
        for fold, held in enumerate(self.held):
            if len(places := np.flatnonzero(held[rows])):
                gathered[rows[places]] = answer(fold, places)
        return gathered

    def on(self, rows: Integers) -> "CrossValidation":
        """The same, scoring only these of its rows."""
        narrowed = copy(self)
        narrowed.scored = rows
        return narrowed

    def _errors(self, answers: Doubles) -> Doubles:
        misses = (answers - self.rows.targets) ** 2 * self.rows.importance[:, None]
        if not self.setup.classify:
            # Each target counts by its own relative error, or a noisy one would drown the others.
            levels = misses[self.scored].mean(axis=0) + 1e-9
            misses *= np.exp(np.log(levels).mean()) / levels
        blocks = np.array_split(misses[self.scored].mean(axis=1), min(BLOCKS, len(self.scored)))
        # Rounding keeps the last bits of numpy's own sums out of the choice.
        errors = np.array([block.mean() for block in blocks]).astype(np.float32)
        return np.nan_to_num(errors.astype(np.float64), nan=FAILED, posinf=FAILED)


def side_by_side(jobs: Iterable[object]) -> Iterator[Any]:
    """Results in order. The trainer frees the GIL, so joblib's default here is threads."""
    return Parallel(n_jobs=-1, prefer="threads", return_as="generator")(jobs)


def as_answers(outputs: Doubles, classify: bool) -> Doubles:
    """Probabilities or values, to be compared with the targets."""
    return np.exp(log_softmax(outputs)) if classify else outputs


def _winners(answers: Doubles) -> np.ndarray:
    return answers.argmax(axis=1) if answers.shape[1] > 1 else answers[:, 0] > 0.5
