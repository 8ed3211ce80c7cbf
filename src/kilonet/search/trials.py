"""Score recipes by cross-validation, side by side through joblib."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from kilonet.data.examples import Examples
from kilonet.data.split import cross_validation
from kilonet.learn.losses import log_softmax
from kilonet.learn.network import Batch, Network
from kilonet.learn.settings import Settings
from kilonet.learn.teacher import Teacher
from kilonet.model.arrays import Doubles
from kilonet.model.events import for_each_class
from kilonet.model.stages import ACTIVATIONS
from kilonet.progress import Progress
from kilonet.search.recipe import Recipe
from kilonet.search.run import diverged, parameter_count

BLOCKS = 20  # contiguous stretches, whose scores count as independent
TEMPERATURES = (1.0, 1.5, 2.5, 4.0)
FAILED = 1e30  # the error of a trial that diverged

# Distillation. The caps keep the teacher's time near that of the other trials.
TEACHER_VALUES = 200_000  # rows x inputs that a teacher learns from, at most
TEACHER_ROUNDS = {"classes": 30, "values": 60}
LESSON_VALUES, MOST_LESSONS, LESSONS_PER_ROW = 1_500_000, 60_000, 20
LESSON_BATCH = 128  # lessons are many, so a large batch is quicker

# Augmentation fills a log up to about this many rows, with 2 to 8 copies of each.
AUGMENTED_ROWS, FEWEST_COPIES, MOST_COPIES = 30_000, 2, 8

# A tiny network often starts badly. On few rows it is cheap to give it several starts.
TINY_NEURONS, FEW_ROWS, TINY_STARTS = 10, 2000, 3
SEEDS_PER_START, SEEDS_PER_RUN = 20, 1000  # so that no two folds, starts or runs share a seed

RELIANCE_ROWS, MOST_SWAPPED_INPUTS = 200, 100  # swapping costs rows x inputs^2


@dataclass(frozen=True, eq=False)
class TrialSetup:
    """What every trial shares."""

    classify: bool
    base: Settings
    given: set[str]  # the settings that the user chose
    jitter: Doubles | None = None  # (inputs,) in deviations; see with_noise()
    keeps_answers: bool = False  # as is always done for windows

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

    def training_rows(self, recipe: Recipe, rows: Batch) -> Batch:
        """What a recipe trains on."""
        if recipe.distilled or not recipe.augmented:
            return rows
        copies = np.clip(AUGMENTED_ROWS // len(rows), FEWEST_COPIES, MOST_COPIES)
        return self.with_noise(rows, int(copies))

    def settings(self, recipe: Recipe, rows: Batch, attempt: int) -> Settings:
        base = self.base
        if recipe.distilled and "batch_size" not in self.given:
            base = replace(base, batch_size=LESSON_BATCH)
        settings = recipe.settings(base, self.given, len(rows), rows.targets.shape[1])
        return replace(settings, seed=(base.seed * SEEDS_PER_RUN + attempt) % 2**63)

    def answers(self, network: Network, x: Doubles) -> Doubles:
        """Probabilities or values, to be compared with the targets."""
        with np.errstate(all="ignore"):
            outputs = network.forward(x)[-1]
            if self.classify and self.base.loss == "mse":
                return ACTIVATIONS["sigmoid"].value(outputs)
            return np.exp(log_softmax(outputs)) if self.classify else outputs

    def teach(self, rows: Batch, asked: Doubles) -> tuple[Batch, Doubles]:
        """A teacher's lessons, and its own answers for `asked`."""
        rng, inputs = np.random.default_rng(self.base.seed), rows.x.shape[1]
        sample = rows[rng.permutation(len(rows))[: TEACHER_VALUES // inputs]]
        rounds = TEACHER_ROUNDS["classes" if self.classify else "values"]
        teacher = Teacher(sample, self.classify, rounds)
        count = min(LESSON_VALUES // inputs, MOST_LESSONS, LESSONS_PER_ROW * len(rows))
        return teacher.lessons(rows, count, rng), teacher.answer(asked)


@dataclass(frozen=True, eq=False)
class Validated:
    """How well some answers did on the rows that their folds held out."""

    errors: Doubles  # by block: the mean squared miss of the probabilities, or of the values
    accuracy: float | None  # None for numbers
    rows: int
    temperature: float  # what the logits are best divided by

    @property
    def error(self) -> float:
        return float(self.errors.mean())

    @property
    def score(self) -> float:
        return round(self.error**0.5 if self.accuracy is None else self.accuracy, 5)


@dataclass(frozen=True, eq=False)
class Trial(Validated):
    recipe: Recipe
    parameters: int
    reliance: Doubles  # for each of the recipe's inputs, how much the answers move with it
    network: Network  # from the first fold
    held_answers: Doubles | None  # for windows, without the noisy copies


class CrossValidation:
    """The folds, and every trial so far. Each row is scored by the fold that held it out."""

    def __init__(
        self,
        rows: Batch,
        examples: Examples,
        count: int,
        setup: TrialSetup,
        progress: Progress,
        temperatures: tuple[float, ...] = TEMPERATURES,
    ) -> None:
        """`rows` are the `examples` as the network sees them."""
        self.rows, self.setup, self.progress = setup.with_noise(rows, 2), setup, progress
        self.real_rows, self.temperatures = len(rows), temperatures
        self.examples, self.keeps_answers = examples, examples.extent > 1 or setup.keeps_answers
        parts = self.parts = cross_validation(examples, count)
        self.held = [np.resize(held, len(self.rows)) for held, _ in parts]
        self.trains = [rows[rest] for _, rest in parts]
        scored = np.flatnonzero(np.any(self.held, axis=0))
        self.scored = scored[np.argsort(scored % len(rows), kind="stable")]  # each beside its copy
        self.lessons: list[Batch] = []
        self.trials: dict[Recipe, Trial] = {}

    @property
    def guessing_error(self) -> float:
        mean = np.average(self.rows.targets, axis=0, weights=self.rows.importance)
        return float(self._errors(np.broadcast_to(mean, self.rows.targets.shape)).mean())

    def train_teacher(self) -> float:
        """Prepare lessons for the distilled recipes, and return the teacher's own error."""
        self.progress("Searching: a teacher of boosted trees", None)
        jobs = zip(self.trains, self.held, strict=True)
        distilled = side_by_side(delayed(self.setup.teach)(t, self.rows.x[h]) for t, h in jobs)
        self.lessons, answers = map(list, zip(*distilled, strict=True))
        return float(self._errors(self.gathered(answers)).mean())

    def run(self, activity: str, recipes: Iterable[Recipe]) -> list[Trial]:
        recipes = list(dict.fromkeys(recipes))
        new = [recipe for recipe in recipes if recipe not in self.trials]
        validations = [self.rows[held] for held in self.held]
        results = side_by_side(
            delayed(_try)(self.setup, recipe, train, validations[fold], fold)
            for recipe in new
            for fold, train in enumerate(self.lessons if recipe.distilled else self.trains)
        )
        for done, recipe in enumerate(new):
            self.progress(f"Searching: {activity}", done / len(new))
            networks, answers, reliances = zip(*(next(results) for _ in self.held), strict=True)
            gathered = self.gathered(list(answers))
            self.trials[recipe] = Trial(
                **vars(self.judge(gathered)),
                recipe=recipe,
                parameters=parameter_count(recipe.widths(gathered.shape[1])),
                reliance=np.mean(reliances, axis=0),
                network=networks[0],
                held_answers=gathered[: self.real_rows].copy() if self.keeps_answers else None,
            )
        next(results, None)  # lets joblib finish
        return [self.trials[recipe] for recipe in recipes]

    def judge(self, answers: Doubles) -> Validated:
        temperature, answers = self._calibrated(answers)
        right = (_winners(answers) == _winners(self.rows.targets))[self.scored]
        accuracy = float(np.average(right, weights=self.rows.importance[self.scored]))
        rows = min(len(self.scored), self.real_rows)
        return Validated(
            self._errors(answers), accuracy if self.setup.classify else None, rows, temperature
        )

    def _calibrated(self, answers: Doubles) -> tuple[float, Doubles]:
        """Overconfidence is mended by one division, so it should not decide between trials."""
        if self.setup.base.loss != "cross-entropy":
            return 1.0, answers
        softened = {each: (answers + 1e-300) ** (1 / each) for each in self.temperatures}
        scaled = [(each, p / p.sum(axis=1, keepdims=True)) for each, p in softened.items()]
        return min(scaled, key=lambda pair: self._errors(pair[1]).mean())

    def unseen_logits(self, answers: Doubles, temperature: float) -> tuple[Doubles, Examples]:
        """From a classifier's `held_answers`, for the rows that some fold held out."""
        held = np.any([held for held, _ in self.parts], axis=0)
        logits = np.log(answers[held].clip(1e-300))
        if self.setup.base.loss == "mse":
            logits -= np.log((1 - answers[held]).clip(1e-16))
        return for_each_class(logits) / temperature, self.examples.take(held)

    def gathered(self, answers: list[Doubles]) -> Doubles:
        gathered = np.zeros(self.rows.targets.shape)
        for held, each in zip(self.held, answers, strict=True):
            gathered[held] = each
        return gathered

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


def _winners(answers: Doubles) -> np.ndarray:
    return answers.argmax(axis=1) if answers.shape[1] > 1 else answers[:, 0] > 0.5


def _try(
    setup: TrialSetup, recipe: Recipe, train: Batch, validation: Batch, fold: int
) -> tuple[Network, Doubles, Doubles]:
    train = setup.training_rows(recipe, train)
    is_plain = not (recipe.bins or recipe.distilled)
    tiny = is_plain and 0 < sum(recipe.hidden) <= TINY_NEURONS and len(train) < FEW_ROWS
    seeds = (fold + SEEDS_PER_START * start for start in range(TINY_STARTS if tiny else 1))
    starts = [setup.settings(recipe, train, seed) for seed in seeds]
    attempts = [recipe.fit(train, None, setup.classify, settings) for settings in starts]
    network, history = min(attempts, key=lambda attempt: attempt[1].train_loss[-1])
    if diverged(network, history):
        return network, np.full(validation.targets.shape, np.nan), np.zeros(len(recipe.inputs))
    answers = setup.answers(network, recipe.select(validation).x)
    return (
        network,
        answers,
        _reliance(setup, network, recipe.select(train[:: 1 + len(train) // RELIANCE_ROWS]).x),
    )


def _reliance(setup: TrialSetup, network: Network, x: Doubles) -> Doubles:
    """How far the answers move when each input is taken from another row."""
    if x.shape[1] > MOST_SWAPPED_INPUTS:
        return np.linalg.norm(network.weights[0], axis=1)  # far quicker, and nearly as good
    swapped = np.repeat(x[None], x.shape[1], axis=0)
    others = x[np.random.default_rng(0).permutation(len(x))]
    swapped[np.arange(x.shape[1]), :, np.arange(x.shape[1])] = others.T
    moved = setup.answers(network, swapped.reshape(-1, x.shape[1])).reshape(x.shape[1], len(x), -1)
    return ((moved - setup.answers(network, x)) ** 2).mean(axis=(1, 2)).astype(np.float32)
