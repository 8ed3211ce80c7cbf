"""Give a trained network the first form, in precision and code, that meets the goal."""

from dataclasses import dataclass

from kilonet.errors import CheckError, DoesNotFitError
from kilonet.model import Model
from kilonet.model.arrays import Doubles
from kilonet.model.record import Quantization, SearchSummary
from kilonet.progress import Progress
from kilonet.search.budget import Excess, Form, Goal
from kilonet.search.precision import to_int8
from kilonet.search.recall import with_recall
from kilonet.search.run import TrainingRun
from kilonet.search.trials import Validated


@dataclass(frozen=True)
class Fit:
    model: Model
    run: TrainingRun
    form: Form
    quantization: Quantization | None = None
    search: SearchSummary | None = None
    held_answers: Doubles | None = None  # of the chosen trial, for windows
    best: Validated | None = None  # the best trial of its kind that fits
    displaced: "Fit | None" = None  # the network that trees were clearly better than


def shaped_for(run: TrainingRun, goal: Goal, progress: Progress) -> Fit:
    """The first of the goal's forms in which the network is undamaged and within the budget."""
    plain, train = with_recall(run.scaling.freeze(run.network), run.recall), run.train
    failures: list[tuple[float, CheckError]] = []  # by how far each is from fitting
    for form in goal.forms:
        model, quantization = plain, None
        if form.precision == "int8":
            progress("Quantising", None)
            try:
                model, quantization = to_int8(plain, train.x, train.y, [run.validation])
            except CheckError as damage:
                failures.append((float("inf"), damage))
                continue
        if not (excess := goal.excess(model, form, train.x)):
            return Fit(model, run, form, quantization)
        failures.insert(0, (excess.ratio, over_budget("The", model, form, excess)))
    raise min(failures, key=lambda failure: failure[0])[1]


def over_budget(which: str, model: Model, form: Form, excess: Excess) -> CheckError:
    network = f"{which} {model.shape} {model.noun}"
    if excess.refusal:
        return DoesNotFitError(excess.refusal.replace("The model", network, 1))
    return DoesNotFitError(
        f"{network} does not fit: as {form.precision}, optimized for {form.optimize}, "
        f"it needs {excess.words}. Raise the budget."
    )
