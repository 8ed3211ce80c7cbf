"""From a problem to a frozen model that meets the goal."""

from dataclasses import dataclass, replace

from kilonet.data.split import VALIDATION_SHARE, hold_out
from kilonet.errors import CheckError, DoesNotFitError
from kilonet.learn.quantize import quantize
from kilonet.model import Model
from kilonet.progress import Progress, silent
from kilonet.search.budget import Excess, Form, Goal
from kilonet.search.choice import Search, SearchSummary
from kilonet.search.options import LearningOptions
from kilonet.search.precision import Quantization, to_int8
from kilonet.search.problem import Problem
from kilonet.search.run import Run, diverged, divergence_error, train_network
from kilonet.search.strategy import preferred
from kilonet.search.trials import Trial

ANY_COST = Goal(precision="float32")


@dataclass(frozen=True)
class Fit:
    model: Model
    run: Run
    form: Form
    quantization: Quantization | None = None
    search: SearchSummary | None = None


def fit(
    problem: Problem, options: LearningOptions, goal: Goal = ANY_COST, progress: Progress = silent
) -> Fit:
    if options.hidden is None and (search := Search(problem, options, progress)).can_validate:
        return _best_within(search, goal)
    share = VALIDATION_SHARE if options.early_stopping else 0
    train, validation = hold_out(problem.weighted_examples, share)
    settings = options.settle(problem.schema.task, len(train))
    run = train_network(problem.outline, train, validation, settings, progress)
    if diverged(run.network, run.history):
        raise divergence_error(settings.learning_rate)
    return _shaped_for(run, goal, progress)


def _shaped_for(run: Run, goal: Goal, progress: Progress) -> Fit:
    """The first of the goal's forms in which the network is undamaged and within the budget."""
    plain, train = run.scaling.freeze(run.network), run.train
    failures: list[CheckError] = []
    for form in goal.forms:
        model, quantization = plain, None
        if form.precision == "int8":
            progress("Quantising", None)
            try:
                model, quantization = to_int8(plain, train.x, train.y, [run.validation])
            except CheckError as damage:
                failures.insert(0, damage)
                continue
        if not (excess := goal.excess(model, form, train.x)):
            return Fit(model, run, form, quantization)
        failures.append(_over_budget("The", model, form, excess))
    raise failures[-1]


def _over_budget(which: str, model: Model, form: Form, excess: Excess) -> CheckError:
    return DoesNotFitError(
        f"{which} network, {'-'.join(map(str, model.widths))}, does not fit: as {form.precision}, "
        f"optimized for {form.optimize}, it needs {excess.words}. Raise the budget."
    )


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
            fitted = _shaped_for(search.finish(chosen), goal, search.progress)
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
        misfits.append(
            (excess.ratio, _over_budget("Even the smallest usable", model, form, excess))
        )
    return min(misfits, key=lambda misfit: misfit[0])[1]
