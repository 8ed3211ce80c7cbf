"""Train and cross-validate convolutional networks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import ceil

import numpy as np
from joblib import delayed

from kilonet.graph import Model
from kilonet.graph.arrays import Doubles
from kilonet.graph.extractor import FeatureExtractor
from kilonet.learn.conv_compiled import BATCH, CompiledNetwork
from kilonet.learn.conv_descent import Schedule, descend, epoch_steps
from kilonet.learn.conv_design import WindowDesign
from kilonet.learn.descent import History
from kilonet.learn.initial import he_with_bias
from kilonet.learn.losses import loss_for
from kilonet.learn.network import Layers, Sequential
from kilonet.learn.scaling import Scaling
from kilonet.learn.settings import Settings
from kilonet.learn.views import Augmentation, LabelledWindows
from kilonet.options import LearningOptions
from kilonet.progress import Progress
from kilonet.results.record import TrialSummary
from kilonet.search.conv.freezing import freeze
from kilonet.search.conv.series import prepare_series
from kilonet.search.problem import Problem
from kilonet.search.run import TrainingRun, divergence_error
from kilonet.search.validation import (
    MOST_ROWS,
    TEMPERATURES,
    CrossValidation,
    TrialSetup,
    Validated,
    as_answers,
    side_by_side,
)

TINY, NARROW, WIDE = (
    WindowDesign("plain", each) for each in ((4, 8, 8), (8, 12, 16), (16, 24, 32))
)
FIRST_WIDTH, FIRST_WIDTH_OF_FRAMES = 7, 3
STEPS = {"quick": 400, "normal": 1500, "thorough": 4000}
LONGER = 4  # times the steps, at most, where there are windows for as many passes as these:
PASSES = 30
MOST_WORK = 700_000  # multiplications for a window; a larger network takes fewer steps
SHARPER = (0.5, 0.7)  # temperatures, since smoothed labels make a network too unsure


@dataclass(frozen=True)
class ConvRecipe:
    design: WindowDesign
    augmentation: Augmentation


@dataclass(frozen=True, eq=False)
class ConvTrial(Validated):
    recipe: ConvRecipe
    history: History  # of the first fold, as is the network
    network: Sequential
    held_answers: Doubles


class ConvTrials:
    def __init__(self, problem: Problem, options: LearningOptions, progress: Progress) -> None:
        self.problem, self.options, self.progress = problem, options, progress
        self.classify = problem.schema.task == "classify"
        self.settings = Settings(
            hidden=(),
            loss="cross-entropy" if self.classify else "mse",
            learning_rate=options.learning_rate or Schedule.rate,
            batch_size=BATCH,
            seed=options.seed,
            early_stopping=False,
            anneal=True,
            weight_decay=Schedule.weight_decay,
        )
        self.loss = loss_for(self.settings.loss, self.classify)
        # Each window's `x` is its number, so that the folds are those of the features' search.
        numbers = np.arange(len(problem.examples), dtype=np.float32)[:, None]
        schema = replace(problem.schema, inputs=("",), input_units=())
        numbered = Problem(schema, replace(problem.examples, x=numbers))
        examples = numbered.weighted_examples
        scaling = Scaling.of(numbered.signature, numbers, examples.y, self.settings)
        rows = scaling.batch(numbers, examples.y, examples.importance)
        self.series = prepare_series(problem, rows, progress)
        self.reader, self.windows = self.series.reader, self.series.windows
        sample = examples.thinned(MOST_ROWS)
        self.sampled = sample.x[:, 0].astype(np.int64)
        setup = TrialSetup(self.classify, self.settings, set())
        self.validation = CrossValidation(
            rows[self.sampled], sample, options, setup, (*SHARPER, *TEMPERATURES)
        )
        self.done: list[ConvTrial] = []

    def layers(self, recipe: ConvRecipe) -> Layers:
        width = FIRST_WIDTH_OF_FRAMES if self.reader.mel else FIRST_WIDTH
        return recipe.design.layers(self.reader.shape, width, self.windows.targets.shape[1])

    def work(self, recipe: ConvRecipe) -> int:
        """The multiplications for one window, without those of the small last layer."""
        return sum(layer.multiplications for layer in self.layers(recipe)[:-1])

    def run(self, recipes: Sequence[ConvRecipe]) -> list[ConvTrial]:
        validation = self.validation
        results = side_by_side(
            delayed(self._try)(recipe, self.sampled[rest], self.sampled[held], fold)
            for recipe in recipes
            for fold, (held, rest) in enumerate(validation.parts)
        )
        for at, recipe in enumerate(recipes):
            self.progress("Searching: convolutions", at / len(recipes))
            tried = (next(results) for _ in validation.parts)
            answers, histories, networks = zip(*tried, strict=True)
            gathered = validation.gathered(answers)
            self.done.append(
                ConvTrial(
                    **vars(validation.judge(gathered)),
                    recipe=recipe,
                    history=histories[0],
                    network=networks[0],
                    held_answers=gathered,
                )
            )
        next(results, None)  # lets joblib finish
        return self.done[-len(recipes) :]

    def describe(self, trial: ConvTrial, chosen: bool) -> TrialSummary:
        weighted = [layer for layer in trial.network.layers if layer.weight_count]
        method = "convolutions on log-mel frames" if self.reader.mel else "convolutions"
        return TrialSummary(
            [self.reader.shape[1], *(layer.output_shape[-1] for layer in weighted)],
            trial.network.parameters.size,
            trial.score,
            f"{method}, {trial.recipe.augmentation.name}",
            chosen,
        )

    def finish(
        self, recipe: ConvRecipe, trial: ConvTrial | None
    ) -> tuple[TrainingRun, FeatureExtractor]:
        """Train on every window. The run is that of the dense layer, on the learnt features."""
        self.progress("Training the chosen network", None)
        network, history = self._train(recipe, self.windows, None, len(self.validation.parts))
        if history.blew_up:
            raise divergence_error(self.settings.learning_rate)
        temperature, history = (trial.temperature, trial.history) if trial else (1, history)
        frozen = freeze(network, temperature, self.problem, self.series, self.settings)
        settings = replace(self.settings, epochs=len(history.train_loss))
        train, validation = frozen.examples, frozen.examples.take(np.arange(0))
        run = TrainingRun(frozen.dense, frozen.scaling, settings, history, train, validation)
        fold = partial(self._frozen_fold, trial) if trial else None
        answers = trial.held_answers if trial else None
        return self.validation.completed(run, fold, answers, temperature), frozen.extractor

    def _frozen_fold(self, trial: ConvTrial) -> tuple[Model, FeatureExtractor]:
        frozen = freeze(trial.network, trial.temperature, self.problem, self.series, self.settings)
        return frozen.scaling.freeze(frozen.dense), frozen.extractor

    def _train(
        self, recipe: ConvRecipe, train: LabelledWindows, held: LabelledWindows | None, attempt: int
    ) -> tuple[Sequential, History]:
        least = STEPS[self.options.effort]
        steps = int(np.clip(PASSES * len(self.windows) / BATCH, least, LONGER * least))
        steps = min(steps, ceil(least * MOST_WORK / self.work(recipe)))
        if self.options.epochs:
            steps = self.options.epochs * epoch_steps(len(train))
        rng = np.random.default_rng([self.options.seed, attempt])
        network = Sequential(self.layers(recipe)).initialize(he_with_bias, rng)
        rate, seed = self.settings.learning_rate, int(rng.integers(2**63))
        with np.errstate(all="ignore"):
            schedule = Schedule(steps, recipe.augmentation, rate, seed=seed)
            return network, descend(network, self.loss, train, held, schedule)

    def _try(
        self, recipe: ConvRecipe, rest: np.ndarray, held: np.ndarray, fold: int
    ) -> tuple[Doubles, History, Sequential]:
        unseen = self.windows.take(held)
        network, history = self._train(
            recipe, self.windows.take(rest), None if fold else unseen, fold
        )
        outputs = CompiledNetwork(network, self.loss).outputs(unseen)
        with np.errstate(all="ignore"):
            return as_answers(outputs, self.classify), history, network
