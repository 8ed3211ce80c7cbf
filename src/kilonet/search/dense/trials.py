"""Cross-validate recipes side by side, and train the chosen one on every row."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from joblib import delayed

from kilonet.graph import Model
from kilonet.graph.arrays import Doubles
from kilonet.graph.ops import ACTIVATIONS
from kilonet.learn.losses import loss_for
from kilonet.learn.network import Batch, Network
from kilonet.learn.pruning import prune
from kilonet.learn.scaling import Scaling
from kilonet.learn.settings import Settings
from kilonet.learn.teacher import Teacher
from kilonet.results.record import TrialSummary
from kilonet.search.context import Search
from kilonet.search.dense.recipe import Recipe
from kilonet.search.run import TrainingRun, diverged, divergence_error, parameter_count
from kilonet.search.validation import MOST_ROWS, RowTrial, TrialSetup, as_answers, side_by_side

MOST_FINAL_VALUES = 20_000_000  # rows x inputs of the last training, to bound its memory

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
class DenseTrial(RowTrial):
    recipe: Recipe
    parameters: int
    reliance: Doubles  # for each of the recipe's inputs, how much the answers move with it
    networks: tuple[Network, ...]  # one from each fold
    setup: TrialSetup
    held_answers: Doubles | None  # for windows, without the noisy copies

    def answers(self, fold: int, x: Doubles) -> Doubles:
        return _answers(self.setup, self.networks[fold], x[:, self.recipe.inputs])


class DenseTrials:
    def __init__(self, search: Search) -> None:
        self.search, self.validation = search, search.validation
        self.setup = search.validation.setup
        self.varying = tuple(np.flatnonzero(search.scaling.input_gains).tolist()) or (0,)  # inputs
        self.lessons: list[Batch] = []  # a teacher's, for each fold
        self.done: dict[Recipe, DenseTrial] = {}

    def train_teacher(self) -> float:
        """Prepare lessons for the distilled recipes, and return the teacher's own error."""
        validation = self.validation
        self.search.progress("Searching: a teacher of boosted trees", None)
        distilled = side_by_side(
            delayed(_teach)(self.setup, train, validation.rows.x[held])
            for train, held in zip(validation.trains, validation.held, strict=True)
        )
        self.lessons, answers = map(list, zip(*distilled, strict=True))
        return validation.error(validation.gathered(answers))

    def run(self, activity: str, recipes: Iterable[Recipe]) -> list[DenseTrial]:
        validation, recipes = self.validation, list(dict.fromkeys(recipes))
        new = [recipe for recipe in recipes if recipe not in self.done]
        unseen = [validation.rows[held] for held in validation.held]
        results = side_by_side(
            delayed(_try)(self.setup, recipe, train, unseen[fold], fold)
            for recipe in new
            for fold, train in enumerate(self._trains(recipe))
        )
        for at, recipe in enumerate(new):
            self.search.progress(f"Searching: {activity}", at / len(new))
            networks, answers, reliances = zip(*(next(results) for _ in unseen), strict=True)
            gathered = validation.gathered(answers)
            kept = gathered[: validation.real_rows].copy() if validation.keeps_answers else None
            self.done[recipe] = DenseTrial(
                **vars(validation.judge(gathered)),
                recipe=recipe,
                parameters=parameter_count(recipe.widths(gathered.shape[1])),
                reliance=np.mean(reliances, axis=0),
                networks=networks,
                setup=self.setup,
                held_answers=kept,
            )
        next(results, None)  # lets joblib finish
        return [self.done[recipe] for recipe in recipes]

    def draft(self, trial: DenseTrial) -> Model:
        """A model of the trial's shape, to learn its cost from."""
        scaling, network = self._pruned(trial.recipe, trial.networks[0], self.validation.rows)
        return scaling.freeze(network)

    def finish(self, trial: DenseTrial, restarts: int) -> TrainingRun:
        """Train on every row from several starts, and keep the start that did best."""
        recipe, search, validation, setup = trial.recipe, self.search, self.validation, self.setup
        most_rows = MOST_FINAL_VALUES // max(recipe.widths(1)[:2])
        rows = search.batch(max(most_rows, MOST_ROWS))
        search.progress("Training the chosen network", None)
        train = (
            _teach(setup, rows, rows.x[:1])[0]
            if recipe.distilled
            else _training_rows(setup, recipe, rows)
        )
        jobs: list[tuple[Batch, Batch | None, int]]
        jobs = [(train, None, attempt) for attempt in range(restarts)]
        # One fold again, for the curves: the final run has no rows left to validate on.
        fold_rows = _training_rows(setup, recipe, self._trains(recipe)[0])
        jobs.append((fold_rows, validation.rows[validation.held[0]], 0))
        *attempts, (fold_network, curves) = side_by_side(
            delayed(recipe.fit)(each, held, setup.classify, _settings(setup, recipe, each, attempt))
            for each, held, attempt in jobs
        )
        if not (sound := [attempt for attempt in attempts if not diverged(*attempt)]):
            raise divergence_error(setup.base.learning_rate)
        network = min(sound, key=lambda pair: pair[1].train_loss[-1])[0]
        scaling, network = self._pruned(recipe, network, rows, trial.temperature)

        def frozen_fold() -> tuple[Model, None]:
            own, pruned = self._pruned(recipe, fold_network, rows, trial.temperature)
            return own.freeze(pruned), None

        settings = replace(
            _settings(setup, recipe, train, 0), hidden=network.widths[1:-1], seed=setup.base.seed
        )
        examples = search.examples
        run = TrainingRun(network, scaling, settings, curves, examples, examples.take(np.arange(0)))
        return validation.completed(run, frozen_fold, trial.held_answers, trial.temperature)

    def describe(self, trial: DenseTrial, chosen: bool = False) -> TrialSummary:
        widths = list(trial.recipe.widths(self.search.scaling.outputs))
        return TrialSummary(widths, trial.parameters, trial.score, trial.recipe.method, chosen)

    def _trains(self, recipe: Recipe) -> list[Batch]:
        return self.lessons if recipe.distilled else self.validation.trains

    def _pruned(
        self, recipe: Recipe, network: Network, rows: Batch, temperature: float = 1
    ) -> tuple[Scaling, Network]:
        rows = recipe.select(rows)
        sample = np.arange(0, len(rows), 1 + len(rows) // MOST_ROWS)
        sample = np.concatenate([sample, rows.x.argmin(axis=0), rows.x.argmax(axis=0)])
        loss = loss_for(self.setup.base.loss, self.setup.classify)
        network, kept = prune(network, rows[sample], loss)
        network.weights[-1] /= temperature
        network.biases[-1] /= temperature
        return self.search.scaling.keeping(np.array(recipe.inputs)[kept].tolist()), network


def _try(
    setup: TrialSetup, recipe: Recipe, train: Batch, validation: Batch, fold: int
) -> tuple[Network, Doubles, Doubles]:
    train = _training_rows(setup, recipe, train)
    is_plain = not (recipe.bins or recipe.distilled)
    tiny = is_plain and 0 < sum(recipe.hidden) <= TINY_NEURONS and len(train) < FEW_ROWS
    seeds = (fold + SEEDS_PER_START * start for start in range(TINY_STARTS if tiny else 1))
    starts = [_settings(setup, recipe, train, seed) for seed in seeds]
    attempts = [recipe.fit(train, None, setup.classify, settings) for settings in starts]
    network, history = min(attempts, key=lambda attempt: attempt[1].train_loss[-1])
    if diverged(network, history):
        return network, np.full(validation.targets.shape, np.nan), np.zeros(len(recipe.inputs))
    answers = _answers(setup, network, recipe.select(validation).x)
    some = recipe.select(train[:: 1 + len(train) // RELIANCE_ROWS])
    return network, answers, _reliance(setup, network, some.x)


def _reliance(setup: TrialSetup, network: Network, x: Doubles) -> Doubles:
    """How far the answers move when each input is taken from another row."""
    if x.shape[1] > MOST_SWAPPED_INPUTS:
        return np.linalg.norm(network.weights[0], axis=1)  # far quicker, and nearly as good
    swapped = np.repeat(x[None], x.shape[1], axis=0)
    others = x[np.random.default_rng(0).permutation(len(x))]
    swapped[np.arange(x.shape[1]), :, np.arange(x.shape[1])] = others.T
    moved = _answers(setup, network, swapped.reshape(-1, x.shape[1]))
    moved = moved.reshape(x.shape[1], len(x), -1)
    return ((moved - _answers(setup, network, x)) ** 2).mean(axis=(1, 2)).astype(np.float32)


def _training_rows(setup: TrialSetup, recipe: Recipe, rows: Batch) -> Batch:
    """What a recipe trains on."""
    if recipe.distilled or not recipe.augmented:
        return rows
    copies = np.clip(AUGMENTED_ROWS // len(rows), FEWEST_COPIES, MOST_COPIES)
    return setup.with_noise(rows, int(copies))


def _settings(setup: TrialSetup, recipe: Recipe, rows: Batch, attempt: int) -> Settings:
    base = setup.base
    if recipe.distilled and "batch_size" not in setup.given:
        base = replace(base, batch_size=LESSON_BATCH)
    settings = recipe.settings(base, setup.given, len(rows), rows.targets.shape[1])
    return replace(settings, seed=(base.seed * SEEDS_PER_RUN + attempt) % 2**63)


def _answers(setup: TrialSetup, network: Network, x: Doubles) -> Doubles:
    with np.errstate(all="ignore"):
        outputs = network.forward(x)[-1]
        if setup.classify and setup.base.loss == "mse":
            return ACTIVATIONS["sigmoid"].value(outputs)
        return as_answers(outputs, setup.classify)


def _teach(setup: TrialSetup, rows: Batch, asked: Doubles) -> tuple[Batch, Doubles]:
    """A teacher's lessons, and its own answers for `asked`."""
    rng, inputs = np.random.default_rng(setup.base.seed), rows.x.shape[1]
    sample = rows[rng.permutation(len(rows))[: TEACHER_VALUES // inputs]]
    rounds = TEACHER_ROUNDS["classes" if setup.classify else "values"]
    teacher = Teacher(sample, setup.classify, rounds)
    count = min(LESSON_VALUES // inputs, MOST_LESSONS, LESSONS_PER_ROW * len(rows))
    return teacher.lessons(rows, count, rng), teacher.answer(asked)
