"""Train and cross-validate lists of layers. Windows and images each say what to train, and how."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import ceil, sqrt
from typing import ClassVar, Generic, TypeVar

import numpy as np
from joblib import delayed

from kilonet.graph.arrays import Doubles, Integers
from kilonet.learn.conv_compiled import BATCH, CompiledNetwork
from kilonet.learn.conv_descent import Draw, Schedule, descend, epoch_steps
from kilonet.learn.descent import History
from kilonet.learn.initial import he_with_bias
from kilonet.learn.layers.layer import WeightedLayer
from kilonet.learn.losses import loss_for
from kilonet.learn.network import Layers, Sequential
from kilonet.learn.scaling import Scaling
from kilonet.learn.settings import Settings
from kilonet.learn.views import LabelledWindows
from kilonet.options import LearningOptions
from kilonet.progress import Progress
from kilonet.results.record import TrialSummary
from kilonet.search.learner import Fit
from kilonet.search.problem import Problem
from kilonet.search.ranking import clearly_beats, far_outscores
from kilonet.search.run import divergence_error
from kilonet.search.validation import (
    MOST_ROWS,
    TEMPERATURES,
    CrossValidation,
    TrialSetup,
    Validated,
    as_answers,
    side_by_side,
)

RATE = 0.01  # batch normalisation allows a high one
SHARPER = (0.5, 0.7)  # temperatures, since smoothed labels make a network too unsure

TRIAL_PASSES, TRIAL_TIMES = 20, 2  # many examples get so many passes, in at most twice the steps
FINAL_PASSES = 120

Recipe = TypeVar("Recipe")


@dataclass(frozen=True)
class Length:
    """Of training."""

    steps: Mapping[str, int]  # of a trial, by the effort
    usual_work: int  # multiplications for an example. A larger network takes fewer steps.
    final_times: tuple[
        int, int
    ]  # the last training takes from and to so many times a trial's steps


@dataclass(frozen=True, eq=False)
class NetworkTrial(Validated, Generic[Recipe]):
    recipe: Recipe
    history: History  # of the first fold
    networks: tuple[Sequential, ...]  # one from each fold
    held_answers: Doubles


class NetworkTrials(ABC, Generic[Recipe]):
    length: ClassVar[Length]
    windows: LabelledWindows  # a subclass makes them of `rows`

    def __init__(
        self, problem: Problem, options: LearningOptions, progress: Progress, folds: str = ""
    ) -> None:
        """`folds` is the effort that sets their number, if that is not the search's own."""
        self.problem, self.options, self.progress = problem, options, progress
        self.settings = Settings(
            hidden=(),
            loss="cross-entropy" if problem.classify else "mse",
            learning_rate=options.learning_rate or RATE,
            batch_size=BATCH,
            seed=options.seed,
            early_stopping=False,
            anneal=True,
            weight_decay=Schedule.weight_decay,
        )
        self.loss = loss_for(self.settings.loss, problem.classify)
        # Each example's `x` is its number, so that the folds are those of the other learners.
        numbers = np.arange(len(problem.examples), dtype=np.float32)[:, None]
        examples = replace(problem.weighted_examples, x=numbers)
        schema = replace(problem.schema, inputs=("",), input_units=())
        signature = Problem(schema, examples, are_readings=False).signature
        self.targets = Scaling.of_targets(signature, examples.y, self.settings)
        self.rows = self.targets.batch(numbers, examples.y, examples.importance)
        sample = examples.thinned(MOST_ROWS)
        self.sampled = sample.x[:, 0].astype(np.int64)
        self.validation = CrossValidation(
            self.rows[self.sampled],
            sample,
            replace(options, effort=folds or options.effort),
            TrialSetup(problem.classify, self.settings, set()),
            (*SHARPER, *TEMPERATURES),
        )
        self.done: dict[Recipe, NetworkTrial[Recipe]] = {}

    @property
    def inputs(self) -> int:
        """As the report counts them."""
        return int(self.windows.values.shape[1])

    @abstractmethod
    def layers(self, recipe: Recipe) -> Layers: ...

    @abstractmethod
    def draw(self, recipe: Recipe) -> Draw:
        """How its views are distorted."""

    @abstractmethod
    def method(self, recipe: Recipe) -> str:
        """What the report calls it."""

    def run(self, *recipes: Recipe) -> list[NetworkTrial[Recipe]]:
        new = [recipe for recipe in dict.fromkeys(recipes) if recipe not in self.done]
        folds = range(len(self.validation.parts))
        results = side_by_side(delayed(self._try)(each, fold) for each in new for fold in folds)
        for at, recipe in enumerate(new):
            self.progress("Searching: convolutions", at / len(new))
            networks, histories = zip(*(next(results) for _ in folds), strict=True)
            answers = self.answers(networks, self.windows.take(self.sampled))
            self.done[recipe] = NetworkTrial(
                **vars(self.validation.judge(answers)),
                recipe=recipe,
                history=histories[0],
                networks=networks,
                held_answers=answers,
            )
        next(results, None)  # lets joblib finish
        return [self.done[recipe] for recipe in recipes]

    def answers(
        self, networks: Sequence[Sequential], windows: LabelledWindows, rows: Integers | None = None
    ) -> Doubles:
        """There is a window for each of these rows of validation, or for all of them."""

        def answer(fold: int, places: Integers) -> Doubles:
            outputs = CompiledNetwork(networks[fold], self.loss).outputs(windows.take(places))
            return as_answers(outputs, self.problem.classify)

        with np.errstate(all="ignore"):
            return self.validation.answered(answer, rows)

    def work(self, recipe: Recipe) -> int:
        """The multiplications for one example."""
        return sum(layer.multiplications for layer in self.layers(recipe))

    def listed(self, chosen: Validated | None) -> list[TrialSummary]:
        return [self._describe(trial, trial is chosen) for trial in self.done.values()]

    def trained(self, recipe: Recipe) -> tuple[Sequential, History]:
        """On every window."""
        least, wanted = self._steps(recipe), FINAL_PASSES * len(self.windows) / BATCH
        steps = int(np.clip(wanted, *np.multiply(self.length.final_times, least)))
        self.progress("Training the chosen network", None)
        network, history = self._train(
            recipe, self.windows, None, steps, len(self.validation.parts)
        )
        if history.blew_up:
            raise divergence_error(self.settings.learning_rate)
        return network, history

    def _describe(self, trial: NetworkTrial[Recipe], chosen: bool) -> TrialSummary:
        layers = [each for layer in trial.networks[0].layers for each in layer.unrolled()]
        mixing = [each for each in layers if isinstance(each, WeightedLayer)]
        return TrialSummary(
            [self.inputs, *(layer.output_shape[-1] for layer in mixing)],
            sum(layer.parameter_count for layer in layers if layer.weight_count),
            trial.score,
            self.method(trial.recipe),
            chosen,
        )

    def _steps(self, recipe: Recipe) -> int:
        """Of a trial."""
        least = self.length.steps[self.options.effort]
        steps = np.clip(TRIAL_PASSES * len(self.windows) / BATCH, least, TRIAL_TIMES * least)
        return ceil(steps * min(1, sqrt(self.length.usual_work / self.work(recipe))))

    def _try(self, recipe: Recipe, fold: int) -> tuple[Sequential, History]:
        held, rest = (self.windows.take(self.sampled[rows]) for rows in self.validation.parts[fold])
        return self._train(recipe, rest, None if fold else held, self._steps(recipe), fold)

    def _train(
        self,
        recipe: Recipe,
        train: LabelledWindows,
        held: LabelledWindows | None,
        steps: int,
        attempt: int,
    ) -> tuple[Sequential, History]:
        options = self.options
        steps = options.epochs * epoch_steps(len(train)) if options.epochs else steps
        rng = np.random.default_rng([options.seed, attempt])
        network = Sequential(self.layers(recipe)).initialize(he_with_bias, rng)
        schedule = Schedule(steps, self.settings.learning_rate, seed=int(rng.integers(2**63)))
        with np.errstate(all="ignore"):
            return network, descend(network, self.loss, train, held, schedule, self.draw(recipe))


def beats_rival(trial: Validated, rival: Fit, score_of: Callable[[Fit], Validated]) -> bool:
    """Convolutions must clearly beat the dense network. Trees must far outscore any network."""
    if not rival.displaced:
        return clearly_beats(trial, score_of(rival))
    return not far_outscores(score_of(rival), trial) and beats_rival(
        trial, rival.displaced, score_of
    )
