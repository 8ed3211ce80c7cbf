"""The search as a whole: cross-validate recipes, then train the chosen one on every row."""

from dataclasses import dataclass, replace

import numpy as np
from joblib import delayed

from kilonet.learn.losses import loss_for
from kilonet.learn.network import Batch, Network
from kilonet.learn.pruning import prune
from kilonet.learn.scaling import Scaling
from kilonet.model import Model
from kilonet.model.activations import Doubles
from kilonet.model.signal.front import Front
from kilonet.progress import Progress
from kilonet.search.options import LearningOptions
from kilonet.search.problem import Problem
from kilonet.search.recipe import Recipe
from kilonet.search.run import Run, diverged, divergence_error
from kilonet.search.strategy import EFFORTS, explore, preferred
from kilonet.search.trials import Bench, Course, Trial, side_by_side

MOST_ROWS = 20_000  # that trials see, so that the search's cost levels off
MOST_FINAL_VALUES = 20_000_000
MOST_JITTER = 0.5
USABLE = 0.9  # of the error of guessing


@dataclass(frozen=True)
class TrialSummary:
    layers: list[int]
    parameters: int
    score: float
    method: str
    chosen: bool


@dataclass(frozen=True)
class SearchSummary:
    """What report.json says of the search."""

    effort: str
    folds: int
    measure: str  # what a trial's score is
    unused_inputs: list[str]
    trials: list[TrialSummary]
    passed_over: TrialSummary | None = None  # the usual choice, if the part cannot run it


class Search:
    def __init__(self, problem: Problem, options: LearningOptions, progress: Progress) -> None:
        self.options, self.progress = options, progress
        self.effort = EFFORTS[options.effort]
        self.examples = problem.weighted_examples
        outline, sample = problem.outline, self.examples.thinned(MOST_ROWS)
        base = options.settle(outline.task, len(sample))
        self.scaling = Scaling.of(outline, self.examples.x, self.examples.y, base)
        rows = self.scaling.batch(sample.x, sample.y, sample.importance)
        classify = outline.task == "classify"
        jitter = (
            _jitter(rows.x, sample.y) if classify and sample.extent > 1 and base.normalize else None
        )
        self.course = Course(classify, base, set(options.given), jitter)
        self.bench = Bench(rows, sample, self.effort.folds, self.course, progress)

    @property
    def can_validate(self) -> bool:
        return bool(self.bench.held)

    def explore(self, frugal: bool, front: Front | None = None) -> list[Trial]:
        """The trials that learnt something, or else the best of those that did not."""
        varying = tuple(np.flatnonzero(self.scaling.input_gains).tolist()) or (0,)
        trials = explore(self.bench, self.effort, varying, frugal, front)
        if trials[0].error > 1e29:
            raise divergence_error(self.course.base.learning_rate)
        usable = USABLE * self.bench.guessing_error
        useful = [trial for trial in trials if trial.error < usable]
        return useful or preferred(trials)[:1]

    def draft(self, trial: Trial) -> Model:
        """A model of the trial's shape, to learn its cost from."""
        scaling, network = self._pruned(trial.recipe, trial.network, self.bench.rows)
        return scaling.freeze(network)

    def finish(self, trial: Trial) -> Run:
        """Train on every row from several starts, and keep the start that did best."""
        recipe, course = trial.recipe, self.course
        most_rows = MOST_FINAL_VALUES // max(recipe.widths(1)[:2])
        examples = self.examples.thinned(max(most_rows, MOST_ROWS))
        rows = self.scaling.batch(examples.x, examples.y, examples.importance)
        self.progress("Training the chosen network", None)
        train = course.teach(rows, rows.x[:1])[0] if recipe.taught else course.drilled(recipe, rows)
        jobs = [(train, None, attempt) for attempt in range(self.effort.restarts)]
        # One fold again, for the curves: the final run has no rows left to validate on.
        fold_rows = (self.bench.lessons if recipe.taught else self.bench.trains)[0]
        fold_rows = course.drilled(recipe, fold_rows)
        jobs.append((fold_rows, self.bench.rows[self.bench.held[0]], 0))  # type: ignore[arg-type]
        *attempts, (_, curves) = side_by_side(
            delayed(recipe.cook)(
                each, held, course.classify, course.settings(recipe, each, attempt)
            )
            for each, held, attempt in jobs
        )
        if not (sound := [attempt for attempt in attempts if not diverged(*attempt)]):
            raise divergence_error(course.base.learning_rate)
        network = min(sound, key=lambda pair: pair[1].train_loss[-1])[0]
        scaling, network = self._pruned(recipe, network, rows)
        network.weights[-1] /= trial.temperature
        network.biases[-1] /= trial.temperature
        settings = replace(
            course.settings(recipe, train, 0), hidden=network.widths[1:-1], seed=self.options.seed
        )
        return Run(network, scaling, settings, curves, self.examples, examples.take(np.arange(0)))

    def _pruned(self, recipe: Recipe, network: Network, rows: Batch) -> tuple[Scaling, Network]:
        rows = recipe.select(rows)
        sample = np.arange(0, len(rows), 1 + len(rows) // MOST_ROWS)
        sample = np.concatenate([sample, rows.x.argmin(axis=0), rows.x.argmax(axis=0)])
        loss = loss_for(self.course.base.loss, self.course.classify)
        network, kept = prune(network, rows[sample], loss)
        return self.scaling.keeping(np.array(recipe.inputs)[kept].tolist()), network

    def describe(self, trial: Trial, chosen: bool = False) -> TrialSummary:
        return TrialSummary(
            list(trial.recipe.widths(self.scaling.outputs)),
            trial.parameters,
            round(trial.error**0.5 if trial.accuracy is None else trial.accuracy, 5),
            _method(trial.recipe),
            chosen,
        )

    def summary(self, chosen: Trial, model: Model) -> SearchSummary:
        trials = [
            self.describe(trial, trial is chosen)
            for trial in self.bench.trials.values()
            if trial.error < 1e29
        ]
        unused = [sensor.name for sensor in model.sensors if not sensor.used]
        measure = "validation accuracy" if self.course.classify else "validation RMSE / deviation"
        return SearchSummary(self.options.effort, len(self.bench.held), measure, unused, trials)


def _jitter(x: Doubles, classes: np.ndarray) -> Doubles:
    """Noise that stays small beside the gaps between classes, however narrow those are."""
    spreads = np.mean([x[classes == label].std(axis=0) for label in np.unique(classes)], axis=0)
    return np.minimum(4 * spreads, MOST_JITTER).round(3)


def _method(recipe: Recipe) -> str:
    parts = (
        "taught by boosted trees" * recipe.taught,
        f"{recipe.bins} bins to an input" * bool(recipe.bins),
        f"lasso {recipe.lasso:g}" * bool(recipe.lasso),
        "noise on the features" * recipe.shaken,
        f"dropout {recipe.dropout:g}" * bool(recipe.dropout),
        f"weight decay {recipe.weight_decay:g}",
        f"{recipe.steps:,} steps",
    )
    return ", ".join(filter(None, parts))
