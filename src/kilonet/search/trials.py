"""Score recipes by cross-validation, side by side through joblib."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from kilonet.data.examples import Examples
from kilonet.data.split import cross_validation
from kilonet.learn.boosting import Teacher
from kilonet.learn.losses import log_softmax
from kilonet.learn.network import Batch, Network
from kilonet.learn.settings import Settings
from kilonet.model.activations import ACTIVATIONS, Doubles
from kilonet.progress import Progress
from kilonet.search.recipe import Recipe
from kilonet.search.run import diverged, parameter_count

BLOCKS = 20  # contiguous stretches, whose scores count as independent
TEMPERATURES = (1.0, 1.5, 2.5, 4.0)
LESSON_VALUES, MOST_LESSONS = 1_500_000, 60_000
TEACHER_VALUES = 200_000  # rows x inputs that a teacher learns from, at most


@dataclass(frozen=True, eq=False)
class Course:
    """What every trial shares."""

    classify: bool
    base: Settings
    given: set[str]  # the settings that the user chose
    jitter: Doubles | None = None  # (inputs,) in deviations; see shaken()

    def shaken(self, rows: Batch, copies: int) -> Batch:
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

    def drilled(self, recipe: Recipe, rows: Batch) -> Batch:
        """What a recipe trains on."""
        plain = recipe.taught or not recipe.shaken
        return rows if plain else self.shaken(rows, int(np.clip(30_000 // len(rows), 2, 8)))

    def settings(self, recipe: Recipe, rows: Batch, attempt: int) -> Settings:
        base = self.base
        if recipe.taught and "batch_size" not in self.given:
            base = replace(base, batch_size=128)
        settings = recipe.settings(base, self.given, len(rows), rows.targets.shape[1])
        return replace(settings, seed=(base.seed * 1000 + attempt) % 2**63)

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
        teacher = Teacher(sample, self.classify, rounds=30 if self.classify else 60)
        count = min(LESSON_VALUES // inputs, MOST_LESSONS, 20 * len(rows))
        return teacher.lessons(rows, count, rng), teacher.answer(asked)


@dataclass(frozen=True, eq=False)
class Trial:
    recipe: Recipe
    parameters: int
    errors: Doubles  # by block: the mean squared miss of the probabilities, or of the values
    accuracy: float | None  # None for numbers
    rows: int
    reliance: Doubles  # for each of the recipe's inputs, how much the answers move with it
    network: Network  # from the first fold
    temperature: float  # what the logits are best divided by

    @property
    def error(self) -> float:
        return float(self.errors.mean())


class Bench:
    """The folds, and every trial so far. Each row is scored by the fold that held it out."""

    def __init__(
        self, rows: Batch, examples: Examples, count: int, course: Course, progress: Progress
    ) -> None:
        """`rows` are the `examples` as the network sees them."""
        self.rows, self.course, self.progress = course.shaken(rows, 2), course, progress
        self.real_rows = len(rows)
        parts = cross_validation(examples, count)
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

    def hire_teacher(self) -> float:
        """Prepare lessons for the taught recipes, and return the teacher's own error."""
        self.progress("Searching: a teacher of boosted trees", None)
        jobs = zip(self.trains, self.held, strict=True)
        taught = side_by_side(delayed(self.course.teach)(t, self.rows.x[h]) for t, h in jobs)
        self.lessons, answers = map(list, zip(*taught, strict=True))
        return float(self._errors(self._gathered(answers)).mean())

    def run(self, activity: str, recipes: Iterable[Recipe]) -> list[Trial]:
        recipes = list(dict.fromkeys(recipes))
        new = [recipe for recipe in recipes if recipe not in self.trials]
        validations = [self.rows[held] for held in self.held]
        results = side_by_side(
            delayed(_try)(self.course, recipe, train, validations[fold], fold)
            for recipe in new
            for fold, train in enumerate(self.lessons if recipe.taught else self.trains)
        )
        for done, recipe in enumerate(new):
            self.progress(f"Searching: {activity}", done / len(new))
            networks, answers, reliances = zip(*(next(results) for _ in self.held), strict=True)
            gathered, targets = self._gathered(list(answers)), self.rows.targets
            temperature, gathered = self._calibrated(gathered)
            right = (_winners(gathered) == _winners(targets))[self.scored]
            accuracy = np.average(right, weights=self.rows.importance[self.scored])
            self.trials[recipe] = Trial(
                recipe,
                parameter_count(recipe.widths(targets.shape[1])),
                self._errors(gathered),
                float(accuracy) if self.course.classify else None,
                min(len(self.scored), self.real_rows),
                np.mean(reliances, axis=0),
                networks[0],
                temperature,
            )
        next(results, None)  # lets joblib finish
        return [self.trials[recipe] for recipe in recipes]

    def _calibrated(self, answers: Doubles) -> tuple[float, Doubles]:
        """Overconfidence is mended by one division, so it should not decide between trials."""
        if self.course.base.loss != "cross-entropy":
            return 1.0, answers
        softened = {each: (answers + 1e-300) ** (1 / each) for each in TEMPERATURES}
        scaled = [(each, p / p.sum(axis=1, keepdims=True)) for each, p in softened.items()]
        return min(scaled, key=lambda pair: self._errors(pair[1]).mean())

    def _gathered(self, answers: list[Doubles]) -> Doubles:
        gathered = np.zeros(self.rows.targets.shape)
        for held, each in zip(self.held, answers, strict=True):
            gathered[held] = each
        return gathered

    def _errors(self, answers: Doubles) -> Doubles:
        misses = (answers - self.rows.targets) ** 2 * self.rows.importance[:, None]
        if not self.course.classify:
            # Each target counts by its own relative error, or a noisy one would drown the others.
            levels = misses[self.scored].mean(axis=0) + 1e-9
            misses *= np.exp(np.log(levels).mean()) / levels
        blocks = np.array_split(misses[self.scored].mean(axis=1), min(BLOCKS, len(self.scored)))
        # Rounding keeps the last bits of numpy's own sums out of the choice.
        errors = np.array([block.mean() for block in blocks]).astype(np.float32)
        return np.nan_to_num(errors.astype(np.float64), nan=1e30, posinf=1e30)


def side_by_side(jobs: Iterable[object]) -> Iterator[Any]:
    """Results in order. The trainer frees the GIL, so joblib's default here is threads."""
    return Parallel(n_jobs=-1, prefer="threads", return_as="generator")(jobs)


def _winners(answers: Doubles) -> np.ndarray:
    return answers.argmax(axis=1) if answers.shape[1] > 1 else answers[:, 0] > 0.5


def _try(
    course: Course, recipe: Recipe, train: Batch, validation: Batch, fold: int
) -> tuple[Network, Doubles, Doubles]:
    train = course.drilled(recipe, train)
    # A tiny network often starts badly, and the final training will try several starts too.
    tiny = 0 < sum(recipe.hidden) <= 10 and not (recipe.bins or recipe.taught) and len(train) < 2000
    starts = [course.settings(recipe, train, fold + 20 * start) for start in range(1 + 2 * tiny)]
    attempts = [recipe.cook(train, None, course.classify, settings) for settings in starts]
    network, history = min(attempts, key=lambda attempt: attempt[1].train_loss[-1])
    if diverged(network, history):
        return network, np.full(validation.targets.shape, np.nan), np.zeros(len(recipe.inputs))
    answers = course.answers(network, recipe.select(validation).x)
    return (
        network,
        answers,
        _reliance(course, network, recipe.select(train[:: 1 + len(train) // 200]).x),
    )


def _reliance(course: Course, network: Network, x: Doubles) -> Doubles:
    """How far the answers move when each input is taken from another row."""
    if x.shape[1] > 100:
        return np.linalg.norm(network.weights[0], axis=1)  # far quicker, and nearly as good
    swapped = np.repeat(x[None], x.shape[1], axis=0)
    others = x[np.random.default_rng(0).permutation(len(x))]
    swapped[np.arange(x.shape[1]), :, np.arange(x.shape[1])] = others.T
    moved = course.answers(network, swapped.reshape(-1, x.shape[1])).reshape(x.shape[1], len(x), -1)
    return ((moved - course.answers(network, x)) ** 2).mean(axis=(1, 2)).astype(np.float32)
