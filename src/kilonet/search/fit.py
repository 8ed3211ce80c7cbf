"""From a problem to a frozen model that meets the goal."""

from dataclasses import replace

from kilonet.data.split import VALIDATION_SHARE, hold_out
from kilonet.errors import CheckError, DoesNotFitError
from kilonet.learn.quantize import quantize
from kilonet.progress import Progress, silent
from kilonet.search.anomaly import fit_anomaly
from kilonet.search.budget import Goal
from kilonet.search.choice import Search
from kilonet.search.forms import Fit, over_budget, shaped_for
from kilonet.search.options import LearningOptions
from kilonet.search.problem import Problem
from kilonet.search.run import diverged, divergence_error, train_network
from kilonet.search.strategy import preferred
from kilonet.search.trials import Trial

ANY_COST = Goal(precision="float32")


def fit(
    problem: Problem, options: LearningOptions, goal: Goal = ANY_COST, progress: Progress = silent
) -> Fit:
    if problem.schema.task == "anomaly":
        return fit_anomaly(problem, options, goal, progress)
    if options.hidden is None and (search := Search(problem, options, progress)).can_validate:
        return _best_within(search, goal)
    share = VALIDATION_SHARE if options.early_stopping else 0
    train, validation = hold_out(problem.weighted_examples, share)
    settings = options.settle(problem.schema.task, len(train))
    run = train_network(problem.outline, train, validation, settings, progress)
    if diverged(run.network, run.history):
        raise divergence_error(settings.learning_rate)
    return shaped_for(run, goal, progress)


def _best_within(search: Search, goal: Goal) -> Fit:
    """Find the best trial that fits; of those as good as it, ship the cheapest."""
    trials = search.explore(frugal=bool(goal.budget))
    smallest = min(trials, key=lambda trial: trial.parameters)
    if failure := _misfit(search, smallest, goal):
        raise failure
    candidates = [each for each in trials if not goal.budget.rules_out(each.parameters)] or [
        smallest
    ]
    damaged = False
    while candidates:
        best = candidates[0]
        if misfit := _misfit(search, best, goal):
            failure = misfit
            candidates = [each for each in candidates if each.parameters < 0.95 * best.parameters]
            continue
        chosen = preferred(candidates)[0]
        try:
            fitted = shaped_for(search.finish(chosen), goal, search.progress)
            return replace(fitted, search=search.summary(chosen, fitted.model))
        except CheckError as error:
            if damaged and not isinstance(error, DoesNotFitError):
                raise  # int8 has damaged a second network, so the fault lies in the data
            failure, damaged = error, damaged or not isinstance(error, DoesNotFitError)
            candidates = [each for each in candidates if each is not chosen]
    assert failure
    raise failure


def _misfit(search: Search, trial: Trial, goal: Goal) -> CheckError | None:
    """Why a network of this trial's shape fits in no form."""
    if not goal.budget:
        return None
    search.progress("Measuring the candidates", None)
    draft, x = search.draft(trial), search.examples.thinned(50).x
    misfits = []
    # The most frugal form first: int8, and small code unless only cycles count.
    small = "speed" if goal.budget.flash_bytes is None else "size"
    for form in sorted(goal.forms, key=lambda f: (f.precision != "int8", f.optimize != small)):
        model = quantize(draft, x[:, draft.positions]) if form.precision == "int8" else draft
        if not (excess := goal.excess(model, form, x)):
            return None
        misfits.append((excess.ratio, over_budget("Even the smallest usable", model, form, excess)))
    return min(misfits, key=lambda misfit: misfit[0])[1]
