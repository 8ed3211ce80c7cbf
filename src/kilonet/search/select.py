"""Which kinds of model compete for a problem, and which of them wins. Read this file first."""

from collections.abc import Sequence
from dataclasses import replace

from kilonet.errors import CheckError
from kilonet.options import LearningOptions
from kilonet.progress import Progress, silent
from kilonet.results.record import SearchSummary, TrialSummary
from kilonet.search.anomaly import AnomalyLearner
from kilonet.search.budget import Goal
from kilonet.search.context import Search
from kilonet.search.conv.learner import ConvLearner
from kilonet.search.dense.fixed import FixedLearner
from kilonet.search.dense.learner import DenseLearner
from kilonet.search.images.learner import ImageLearner, check_for_images, flags_against_convolutions
from kilonet.search.learner import Fit, Learner
from kilonet.search.options import network_options
from kilonet.search.problem import Problem
from kilonet.search.trees.learner import TreeLearner
from kilonet.search.windows import check_for_windows, with_finer_bands

ANY_COST = Goal(precision="float32")


def fit(
    problem: Problem, options: LearningOptions, goal: Goal = ANY_COST, progress: Progress = silent
) -> Fit:
    """The best model that the options allow and that meets the goal."""
    search = Search.of(problem, options, goal, progress)
    if problem.signals:
        check_for_windows(search)
        search = with_finer_bands(search)
    if problem.schema.image:
        check_for_images(search)
    return select(search, learners_for(search))


def learners_for(search: Search) -> list[type[Learner]]:
    """In the order of preference: a later one must be clearly better to win."""
    options, signals = search.options, search.problem.signals
    if search.problem.schema.task == "anomaly":
        return [AnomalyLearner]
    if search.needs_convolutions:
        return [ConvLearner if signals else ImageLearner]
    if options.model == "trees":
        return [TreeLearner]
    if options.hidden is not None or not search.validation.parts:
        return [FixedLearner]
    if options.model != "auto" or network_options(options):
        return [DenseLearner]
    if signals and not signals.has_chosen_features:
        return [DenseLearner, TreeLearner, ConvLearner]
    if search.problem.schema.image and not flags_against_convolutions(search):
        return [DenseLearner, TreeLearner, ImageLearner]
    return [DenseLearner, TreeLearner]


def select(search: Search, kinds: Sequence[type[Learner]]) -> Fit:
    """Each learner in turn challenges the best model so far. If all fail, the first says why."""
    best: Fit | None = None
    trials: list[TrialSummary] = []
    failures: list[CheckError] = []
    for kind in kinds:
        learner, winner = kind(search), None
        try:
            winner = learner.fit(rival=best)
        except CheckError as error:  # too large, too slow, or damaged by int8
            failures.append(error)
        if winner:
            best = replace(winner, displaced=best)
            trials = [replace(trial, chosen=False) for trial in trials]
        if best:
            trials += learner.listed(best.chosen if winner else None)
    if not best:
        raise failures[0]
    return replace(best, search=_summary(search, best, trials))


def _summary(search: Search, best: Fit, trials: list[TrialSummary]) -> SearchSummary | None:
    if not (chosen := best.chosen):
        return None
    has_own_features = best.extractor is not search.goal.extractor
    unused = [] if has_own_features else [s.name for s in best.model.sensors if not s.used]
    effort = search.options.effort
    return SearchSummary(effort, chosen.folds, chosen.measure, unused, trials, best.passed_over)
