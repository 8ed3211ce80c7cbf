"""Train and cross-validate networks of images."""

from dataclasses import dataclass, replace
from functools import partial
from math import ceil, sqrt

import numpy as np
from joblib import delayed

from kilonet.graph import Model
from kilonet.graph.arrays import Doubles
from kilonet.learn.conv_compiled import BATCH, CompiledNetwork
from kilonet.learn.conv_descent import Schedule, descend, epoch_steps
from kilonet.learn.descent import History
from kilonet.learn.image_design import design
from kilonet.learn.image_network import ImageNetwork, ImageScaling
from kilonet.learn.image_views import ImageAugmentation
from kilonet.learn.initial import he_with_bias
from kilonet.learn.losses import loss_for
from kilonet.learn.network import Layers, Sequential
from kilonet.learn.scaling import Scaling
from kilonet.learn.views import LabelledWindows
from kilonet.results.record import TrialSummary
from kilonet.search.context import Search
from kilonet.search.conv.trials import SHARPER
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

STEPS = {"quick": 200, "normal": 1000, "thorough": 3000}  # of a trial
TRIAL_PASSES, TRIAL_LONGER = 20, 2  # many images get so many passes, in at most twice the steps
USUAL_WORK = 150_000  # multiplications for an image; a larger network takes fewer steps
PASSES, LONGER = 120, 6  # of the final training, which takes at most so many times a trial's steps
RATE = 0.01  # batch normalisation allows a high one
MANY_PICTURES = 1000  # with so many, three folds tell as much as five


@dataclass(frozen=True)
class ImageRecipe:
    filters: tuple[int, ...]
    is_global: bool
    augmentation: ImageAugmentation


@dataclass(frozen=True, eq=False)
class ImageTrial(Validated):
    recipe: ImageRecipe
    history: History  # of the first fold
    held_answers: Doubles


class ImageTrials:
    def __init__(self, search: Search) -> None:
        problem, options, examples = search.problem, search.options, search.examples
        assert problem.schema.image
        self.search, self.image = search, problem.schema.image
        self.settings = replace(
            search.settings,
            hidden=(),
            learning_rate=options.learning_rate or RATE,
            batch_size=BATCH,
            early_stopping=False,
            anneal=True,
            weight_decay=Schedule.weight_decay,
        )
        self.loss = loss_for(self.settings.loss, problem.classify)
        self.scaling = ImageScaling.of(self.image, examples.x)
        # This one scales only the targets.
        self.targets = Scaling.of_targets(problem.signature, examples.y, self.settings)
        rows = self.targets.batch(examples.x, examples.y, examples.importance)
        self.windows = self.scaling.windows(rows)
        # Each image's `x` is its number. A frame's folds are then those of the other learners.
        numbers = np.arange(len(examples), dtype=np.float32)[:, None]
        sample = replace(examples, x=numbers).thinned(MOST_ROWS)
        self.sampled = sample.x[:, 0].astype(np.int64)
        if self.image.is_picture and len(sample) >= MANY_PICTURES and options.effort == "normal":
            options = replace(options, effort="quick")
        setup = TrialSetup(problem.classify, self.settings, set())
        self.validation = CrossValidation(
            replace(rows, x=rows.x[:, :0])[self.sampled],
            sample,
            options,
            setup,
            (*SHARPER, *TEMPERATURES),
        )
        self.done: list[ImageTrial] = []

    def layers(self, recipe: ImageRecipe) -> Layers:
        return design(self.image, recipe.filters, recipe.is_global, self.targets.outputs)

    def run(self, *recipes: ImageRecipe) -> list[ImageTrial]:
        validation = self.validation
        self.search.progress("Searching: convolutions", None)
        jobs = (
            delayed(self._try)(recipe, fold)
            for recipe in recipes
            for fold in range(len(validation.parts))
        )
        results = iter(list(side_by_side(jobs)))
        for recipe in recipes:
            answers, histories = zip(*(next(results) for _ in validation.parts), strict=True)
            held = validation.gathered(answers)
            score = vars(validation.judge(held))
            self.done.append(
                ImageTrial(**score, recipe=recipe, history=histories[0], held_answers=held)
            )
        return self.done[-len(recipes) :]

    def describe(self, trial: ImageTrial, chosen: bool) -> TrialSummary:
        weighted = [layer for layer in self.layers(trial.recipe) if layer.weight_count]
        pooling = ", global pooling" * trial.recipe.is_global
        return TrialSummary(
            [self.image.size, *(layer.output_shape[-1] for layer in weighted)],
            sum(layer.parameter_count for layer in weighted),
            trial.score,
            f"2-D convolutions{pooling}, {trial.recipe.augmentation.name}",
            chosen,
        )

    def finish(self, recipe: ImageRecipe, trial: ImageTrial | None) -> tuple[TrainingRun, Model]:
        """Train on every image. The model is in float32."""
        self.search.progress("Training the chosen network", None)
        least = self._steps(recipe)
        steps = int(np.clip(PASSES * len(self.windows) / BATCH, least, LONGER * least))
        network, history = self._train(
            recipe, self.windows, None, steps, len(self.validation.parts)
        )
        if history.blew_up:
            raise divergence_error(self.settings.learning_rate)
        temperature = trial.temperature if trial else 1.0
        network.parameters[-network.layers[-1].parameter_count :] /= temperature
        learnt, train = ImageNetwork(self.scaling, network), self.search.examples
        settings = replace(self.settings, epochs=len(history.train_loss))
        history, none = trial.history if trial else history, train.take(np.arange(0))
        run = TrainingRun(learnt, self.targets, settings, history, train, none)
        run = self.validation.completed(
            run, None, trial.held_answers if trial else None, temperature
        )
        moved = {each.label: each.shift for each in run.recall}
        shifts = [moved.get(label, 0.0) for label in self.targets.signature.head.labels]
        return run, learnt.frozen(self.windows, self.targets, shifts or self.targets.target_means)

    def _steps(self, recipe: ImageRecipe) -> int:
        work = sum(layer.multiplications for layer in self.layers(recipe))
        least = STEPS[self.search.options.effort]
        steps = np.clip(TRIAL_PASSES * len(self.windows) / BATCH, least, TRIAL_LONGER * least)
        return ceil(steps * min(1, sqrt(USUAL_WORK / work)))

    def _train(
        self,
        recipe: ImageRecipe,
        train: LabelledWindows,
        held: LabelledWindows | None,
        steps: int,
        attempt: int,
    ) -> tuple[Sequential, History]:
        options = self.search.options
        steps = options.epochs * epoch_steps(len(train)) if options.epochs else steps
        rng = np.random.default_rng([options.seed, attempt])
        network = Sequential(self.layers(recipe)).initialize(he_with_bias, rng)
        schedule = Schedule(steps, rate=self.settings.learning_rate, seed=int(rng.integers(2**63)))
        draw = partial(recipe.augmentation.views, self.image.width)
        with np.errstate(all="ignore"):
            return network, descend(network, self.loss, train, held, schedule, draw=draw)

    def _try(self, recipe: ImageRecipe, fold: int) -> tuple[Doubles, History]:
        held, rest = (self.windows.take(self.sampled[rows]) for rows in self.validation.parts[fold])
        network, history = self._train(
            recipe, rest, None if fold else held, self._steps(recipe), fold
        )
        with np.errstate(all="ignore"):
            outputs = CompiledNetwork(network, self.loss).outputs(held)
            return as_answers(outputs, self.search.problem.classify), history
