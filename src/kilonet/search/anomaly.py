"""Train an anomaly model on healthy rows, and set its threshold on rows that it has not seen."""

from dataclasses import dataclass, replace
from math import ceil

import numpy as np
from joblib import delayed

from kilonet.data.split import FEWEST_ROWS, cross_validation
from kilonet.errors import CheckError, DoesNotFitError, InputError
from kilonet.graph.arrays import Doubles
from kilonet.learn.contrast import Contrast
from kilonet.learn.descent import History
from kilonet.learn.gaps import patched
from kilonet.learn.network import Network
from kilonet.learn.scaling import Scaling
from kilonet.learn.settings import Settings
from kilonet.options import FALSE_ALARMS, LearningOptions
from kilonet.search.budget import Goal
from kilonet.search.learner import Fit, Learner, fit_to_budget
from kilonet.search.options import settings_for
from kilonet.search.problem import Problem
from kilonet.search.recall import safe_rank
from kilonet.search.run import Fold, TrainingRun, diverged, divergence_error, learn
from kilonet.search.validation import side_by_side

MOST_ROWS = 20_000
MOST_INPUTS = 512
FOLDS = 5
MOST_LESSON_VALUES = 4_000_000
# Made-up rows to learn from, and steps.
EFFORTS = {"quick": (10_000, 3000), "normal": (30_000, 10_000), "thorough": (100_000, 40_000)}
LESSONS_PER_INPUT, STEPS_PER_INPUT = 1000, 300  # each input is a culprit to be learnt
VALIDATION_LESSONS = 1000  # only for the curves
DECAY = 0.1  # strong, for a smooth boundary around the healthy rows
MOST_NEURONS = 64
OUTLIER_FOLD = 3  # above the other folds' top scores, in the log of the odds
TOP_SHARE = 0.02  # a fold's top score is no further out than this, or one row would decide
SMALLER = ((32, 16), (16, 8), (16,), (8,), (4,))  # for a budget


@dataclass(frozen=True, eq=False)
class _AnomalySetup:
    reach: Doubles
    culprits: np.ndarray
    outputs: int
    lessons: int
    settings: Settings

    def detector(self, healthy: Doubles, unseen: Doubles | None) -> tuple[Network, History]:
        contrast = Contrast.of(healthy, self.reach, self.culprits, self.outputs)
        rng = np.random.default_rng(self.settings.seed)
        lessons = contrast.lessons(self.lessons, rng)
        validation = (
            None
            if unseen is None
            else replace(contrast, rows=unseen).lessons(VALIDATION_LESSONS, rng)
        )
        network, history = learn(lessons, validation, True, self.settings)
        if diverged(network, history):
            raise divergence_error(self.settings.learning_rate)
        return contrast.detector(network), history


class AnomalyLearner(Learner):
    def fit(self, rival: Fit | None) -> Fit:
        problem, options, progress = self.search.problem, self.search.options, self.search.progress
        _check(problem, options)
        roomy = (min(2 * len(problem.schema.inputs) + 16, MOST_NEURONS), 16)
        smaller = SMALLER if self.goal.limits() else ()
        shapes = [roomy, *(each for each in smaller if sum(each) < sum(roomy))]
        for hidden in shapes if options.hidden is None else [options.hidden]:
            progress("Training", None)
            try:
                sized = replace(options, hidden=hidden)
                run = _run(problem, sized, self.goal, options.hidden is None)
                return fit_to_budget(run, self.goal, progress)
            except DoesNotFitError as error:
                failure: CheckError = error
        raise failure


def _check(problem: Problem, options: LearningOptions) -> None:
    if len(problem.examples) < FEWEST_ROWS:
        raise InputError(
            f"An anomaly model needs {FEWEST_ROWS} healthy rows or windows beside the test's, "
            f"and has {len(problem.examples)}. Log for longer."
        )
    if (inputs := len(problem.schema.inputs)) > MOST_INPUTS:
        raise InputError(
            f"An anomaly model takes {MOST_INPUTS} inputs or features at most, not {inputs}. "
            "Choose some with --inputs or --features."
        )
    if options.model == "trees":
        raise InputError("An anomaly model is a network. Leave --model trees out.")
    if options.loss == "mse" or not options.normalize:
        raise InputError("An anomaly model takes neither --loss mse nor --no-normalize.")


def _schedule(options: LearningOptions, inputs: int) -> tuple[int, Settings]:
    """How many made-up rows to learn from, and how. Each comes with a healthy one."""
    lessons, steps = EFFORTS[options.effort]
    usual_lessons, usual_steps = EFFORTS["normal"]
    steps = max(steps, min(STEPS_PER_INPUT * inputs, usual_steps))
    lessons = max(lessons, min(LESSONS_PER_INPUT * inputs, usual_lessons))
    lessons = min(lessons, MOST_LESSON_VALUES // (2 * inputs))
    settings = settings_for(options, True, rows := 2 * lessons)
    return lessons, replace(
        settings,
        epochs=options.epochs or ceil(steps * settings.rows_per_step(rows) / rows),
        weight_decay=settings.weight_decay and DECAY,
        early_stopping=False,
    )


def _run(problem: Problem, options: LearningOptions, goal: Goal, may_grow: bool) -> TrainingRun:
    examples, signature = problem.examples.thinned(MOST_ROWS), problem.signature
    sensors = signature.sensors
    features = goal.features
    channels = [each.channel for each in features.features] if features else range(len(sensors))
    lessons, settings = _schedule(options, len(sensors))
    inputs = len(features.channels) if features else len(sensors)
    scaling = Scaling.of_detector(signature, examples.x, inputs, settings)
    reach = np.array([sensor.reach for sensor in sensors]) * scaling.input_gains
    setup = _AnomalySetup(reach, np.array(channels), scaling.outputs, lessons, settings)

    x, parts = scaling.inputs(examples.x), cross_validation(examples, FOLDS)
    if not parts:
        raise InputError("The healthy windows overlap too much to hold any out. Log for longer.")
    (network, _), *by_fold = side_by_side(
        [
            delayed(setup.detector)(x, None),
            *(delayed(setup.detector)(x[rest], x[held]) for held, rest in parts),
        ]
    )
    scores = [
        each.forward(x[held])[-1].max(axis=1)
        for (each, _), (held, _) in zip(by_fold, parts, strict=True)
    ]
    false_alarms = options.false_alarms or FALSE_ALARMS
    for each in (network, by_fold[0][0]):
        each.biases[-1] -= _threshold(_ordinary(scores, false_alarms), false_alarms)
    fold = Fold(examples.take(parts[0][0]), lambda: (scaling.freeze(by_fold[0][0]), None))
    if may_grow:
        network = patched(network, x, setup.culprits)
    history, no_rows = by_fold[0][1], examples.take(np.arange(0))
    return TrainingRun(network, scaling, settings, history, problem.examples, no_rows, fold)


def _ordinary(by_fold: list[Doubles], false_alarms: float) -> Doubles:
    """The folds' scores, but for any fold that holds something that no other has.

    A warm-up scores far higher in the network that never saw it. The shipped network has seen it,
    and a threshold set by those scores would leave it blind.
    """
    tops = np.array([np.quantile(scores, 1 - max(false_alarms, TOP_SHARE)) for scores in by_fold])
    usual = tops <= np.median(tops) + OUTLIER_FOLD
    return np.concatenate([scores for scores, kept in zip(by_fold, usual, strict=True) if kept])


def _threshold(scores: Doubles, false_alarms: float) -> float:
    return round(float(np.sort(scores)[-safe_rank(false_alarms, len(scores))]), 3)
