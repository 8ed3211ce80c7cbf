"""Train an anomaly model on healthy rows, and set its threshold on rows that it has not seen."""

from dataclasses import dataclass, replace
from math import ceil

import numpy as np
from joblib import delayed

from kilonet.data.split import FEWEST_ROWS, cross_validation
from kilonet.errors import CheckError, DoesNotFitError, InputError
from kilonet.learn.contrast import Contrast
from kilonet.learn.descent import History
from kilonet.learn.gaps import patched
from kilonet.learn.network import Network
from kilonet.learn.scaling import Scaling
from kilonet.learn.settings import Settings
from kilonet.model.activations import Doubles
from kilonet.progress import Progress
from kilonet.search.budget import Goal
from kilonet.search.forms import Fit, shaped_for
from kilonet.search.options import LearningOptions
from kilonet.search.problem import Problem
from kilonet.search.run import Run, diverged, divergence_error, learn
from kilonet.search.trials import side_by_side

MOST_ROWS = 20_000
MOST_INPUTS = 512
FOLDS = 5
MOST_LESSON_VALUES = 4_000_000
EFFORTS = {"quick": (10_000, 3000), "normal": (30_000, 10_000), "thorough": (100_000, 40_000)}
STARTLED = 3  # in the score's unit, the log of the odds
SMALLER = ((32, 16), (16, 8), (16,), (8,), (4,))  # for a budget


@dataclass(frozen=True, eq=False)
class _Course:
    reach: Doubles
    culprits: np.ndarray
    outputs: int
    lessons: int
    settings: Settings

    def detector(self, healthy: Doubles, unseen: Doubles | None) -> tuple[Network, History]:
        contrast = Contrast.of(healthy, self.reach, self.culprits, self.outputs)
        rng = np.random.default_rng(self.settings.seed)
        lessons = contrast.lessons(self.lessons, rng)
        validation = None if unseen is None else replace(contrast, rows=unseen).lessons(1000, rng)
        network, history = learn(lessons, validation, True, self.settings)
        if diverged(network, history):
            raise divergence_error(self.settings.learning_rate)
        return contrast.detector(network), history


def fit_anomaly(problem: Problem, options: LearningOptions, goal: Goal, progress: Progress) -> Fit:
    inputs = len(problem.schema.inputs)
    if len(problem.examples) < FEWEST_ROWS:
        raise InputError(
            f"An anomaly model needs {FEWEST_ROWS} healthy rows or windows beside the test's, "
            f"and has {len(problem.examples)}. Log for longer."
        )
    if inputs > MOST_INPUTS:
        raise InputError(
            f"An anomaly model takes {MOST_INPUTS} inputs or features at most, not {inputs}. "
            "Choose some with --inputs or --features."
        )
    if options.loss == "mse" or not options.normalize:
        raise InputError("An anomaly model takes neither --loss mse nor --no-normalize.")
    roomy = (min(2 * inputs + 16, 64), 16)
    shapes = [roomy, *(each for each in SMALLER if goal.is_limited and sum(each) < sum(roomy))]
    for hidden in shapes if options.hidden is None else [options.hidden]:
        progress("Training", None)
        try:
            run = _run(problem, replace(options, hidden=hidden), goal, options.hidden is None)
            return shaped_for(run, goal, progress)
        except DoesNotFitError as error:
            failure: CheckError = error
    raise failure


def _run(problem: Problem, options: LearningOptions, goal: Goal, may_grow: bool) -> Run:
    examples, outline = problem.examples.thinned(MOST_ROWS), problem.outline
    sensors = outline.sensors
    channels = [each.channel for each in goal.front.features] if goal.front else range(len(sensors))
    lessons, steps = EFFORTS[options.effort]
    steps = max(steps, min(300 * len(sensors), EFFORTS["normal"][1]))  # many culprits take longer
    lessons = max(lessons, min(1000 * len(sensors), EFFORTS["normal"][0]))
    lessons = min(lessons, MOST_LESSON_VALUES // (2 * len(sensors)))
    settings = options.settle("classify", 2 * lessons)
    settings = replace(
        settings,
        epochs=options.epochs or ceil(steps * settings.rows_per_step(2 * lessons) / (2 * lessons)),
        weight_decay=settings.weight_decay and 0.1,
        early_stopping=False,
    )
    inputs = len(goal.front.channels) if goal.front else len(sensors)
    scaling = Scaling.of_detector(outline, examples.x, inputs, settings)
    reach = np.array([sensor.reach for sensor in sensors]) * scaling.input_gains
    course = _Course(reach, np.array(channels), scaling.outputs, lessons, settings)

    x, parts = scaling.inputs(examples.x), cross_validation(examples, FOLDS)
    if not parts:
        raise InputError("The healthy windows overlap too much to hold any out. Log for longer.")
    (network, _), *by_fold = side_by_side(
        [
            delayed(course.detector)(x, None),
            *(delayed(course.detector)(x[rest], x[held]) for held, rest in parts),
        ]
    )
    scores = [
        each.forward(x[held])[-1].max(axis=1)
        for (each, _), (held, _) in zip(by_fold, parts, strict=True)
    ]
    network.biases[-1] -= _threshold(_ordinary(scores, options.false_alarms), options.false_alarms)
    if may_grow:
        network = patched(network, x, course.culprits)
    return Run(
        network, scaling, settings, by_fold[0][1], problem.examples, examples.take(np.arange(0))
    )


def _ordinary(by_fold: list[Doubles], false_alarms: float) -> Doubles:
    """The folds' scores, but for any fold that holds something that no other has.

    A warm-up startles the network that never saw it. The shipped network has seen it, and a
    threshold set by that surprise would leave it blind.
    """
    tops = np.array([np.quantile(scores, 1 - max(false_alarms, 0.02)) for scores in by_fold])
    usual = tops <= np.median(tops) + STARTLED
    return np.concatenate([scores for scores, kept in zip(by_fold, usual, strict=True) if kept])


def _threshold(scores: Doubles, false_alarms: float) -> float:
    """A new healthy row passes the k-th highest of n scores with a chance of k / (n + 1).

    That holds only on average, to within about the root of k, so k is lowered by that much.
    """
    expected = false_alarms * (len(scores) + 1)
    rank = max(1, round(expected - expected**0.5))
    return round(float(np.sort(scores)[-rank]), 3)
