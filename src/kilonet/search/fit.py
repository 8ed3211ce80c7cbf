"""From a problem to a frozen model that meets the goal."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from joblib import delayed

from kilonet.data.examples import Examples
from kilonet.data.split import VALIDATION_SHARE, cross_validation, hold_out
from kilonet.errors import CheckError, DoesNotFitError
from kilonet.learn.scaling import Scaling
from kilonet.learn.settings import Settings
from kilonet.model.arrays import Doubles
from kilonet.options import LearningOptions
from kilonet.progress import Progress, silent
from kilonet.search.anomaly import fit_anomaly
from kilonet.search.budget import Goal, rules_out
from kilonet.search.choice import MOST_ROWS, Search
from kilonet.search.forms import Fit, shaped_for
from kilonet.search.options import network_options, settings_for
from kilonet.search.problem import Problem
from kilonet.search.recall import recall_targets
from kilonet.search.run import diverged, divergence_error, train_network
from kilonet.search.sizing import Sizing
from kilonet.search.strategy import preferred
from kilonet.search.trees import challenge, fit_trees
from kilonet.search.trials import Trial, side_by_side

ANY_COST = Goal(precision="float32")
FOLDS = 5


def fit(
    problem: Problem, options: LearningOptions, goal: Goal = ANY_COST, progress: Progress = silent
) -> Fit:
    if problem.schema.task == "anomaly":
        return fit_anomaly(problem, options, goal, progress)
    if options.model == "trees":
        return fit_trees(Search(problem, options, progress), goal)
    if options.hidden is None and (search := Search(problem, options, progress)).can_validate:
        may_be_trees = options.model == "auto" and not network_options(options)
        return _best_of_either(search, goal) if may_be_trees else _best_within(search, goal)
    share = VALIDATION_SHARE if options.early_stopping else 0
    train, validation = hold_out(problem.weighted_examples, share)
    settings = settings_for(options, bool(problem.schema.classes), len(train))
    run = train_network(problem.outline, train, validation, settings, progress)
    if diverged(run.dense, run.history):
        raise divergence_error(settings.learning_rate)
    if options.recall:
        progress("Validating the recall", None)
        unseen = _unseen_logits(problem, settings)
        run = replace(run, recall=recall_targets(options.recall, problem.schema.classes, unseen))
    return shaped_for(run, goal, progress)


def _unseen_logits(problem: Problem, settings: Settings) -> tuple[Doubles, Examples]:
    """One held-out part has too few rows of a class to show a high recall, so each takes a turn."""
    outline, examples = problem.outline, problem.weighted_examples.thinned(MOST_ROWS)
    parts, share = cross_validation(examples, FOLDS), VALIDATION_SHARE * settings.early_stopping
    runs = side_by_side(
        delayed(train_network)(outline, *hold_out(examples.take(rest), share), settings)
        for _, rest in parts
    )
    logits = np.zeros(
        (len(examples), Scaling.of(outline, examples.x, examples.y, settings).outputs)
    )
    is_held = np.zeros(len(examples), bool)
    for run, (held, _) in zip(runs, parts, strict=True):
        logits[held], is_held[held] = (
            run.scaling.freeze(run.network).forward_unguarded(examples.x[held]),
            True,
        )
    return logits[is_held], examples.take(is_held)


def _best_of_either(search: Search, goal: Goal) -> Fit:
    try:
        network = _best_within(search, goal)
    except CheckError:  # no network fits, or int8 damages it
        with suppress(CheckError):
            return fit_trees(search, goal, must_learn=True)
        raise
    return challenge(search, goal, network)


def _best_within(search: Search, goal: Goal) -> Fit:
    """Without a budget, cost decides only once the usual choice turns out too slow or too large."""
    if goal.budget:
        return _best_that_fits(search, goal)
    trials = search.explore(frugal=False, features=goal.features)
    try:
        return _finished(search, goal, trials)
    except DoesNotFitError:
        fitted = _best_that_fits(search, goal)
    assert fitted.search
    passed_over = search.describe(preferred(trials)[0])
    return replace(fitted, search=replace(fitted.search, passed_over=passed_over))


def _best_that_fits(search: Search, goal: Goal) -> Fit:
    trials, sizing = search.explore(frugal=True, features=goal.features), Sizing(search, goal)
    quickest = min(trials, key=sizing.work)
    smallest = min(trials, key=lambda trial: (trial.parameters, sizing.work(trial)))
    if (failure := sizing.misfit(quickest)) and sizing.misfit(smallest):
        raise failure
    candidates = [each for each in trials if not rules_out(goal.budget, each.parameters)]
    return _finished(search, goal, candidates or [smallest], sizing)


def _finished(
    search: Search, goal: Goal, candidates: list[Trial], sizing: Sizing | None = None
) -> Fit:
    """Find the best trial that fits; of those as good as it, ship the cheapest."""
    failure, damaged = None, False
    while candidates:
        chosen = preferred(candidates)[0]
        if sizing:
            chosen = min(preferred(candidates), key=sizing.work)
            # Fewer operations do not always mean less memory, so for windows both are measured.
            judged = (candidates[0], chosen) if goal.features else (candidates[0],)
            if too_large := next(filter(sizing.misfit, judged), None):
                failure = sizing.misfit(too_large)
                candidates = sizing.cheaper(candidates, too_large)
                continue
        try:
            fitted = shaped_for(search.finish(chosen), goal, search.progress)
            summary = search.summary(chosen, fitted.model)
            return replace(
                fitted, search=summary, held_answers=chosen.held_answers, best=candidates[0]
            )
        except CheckError as error:
            fits = not isinstance(error, DoesNotFitError)
            if damaged and fits:
                raise  # int8 has damaged a second network, so the fault lies in the data
            if not (fits or sizing):
                raise
            failure, damaged = error, damaged or fits
            candidates = [each for each in candidates if each is not chosen]
    assert failure
    raise failure
