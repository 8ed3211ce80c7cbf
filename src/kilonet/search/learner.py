"""What every kind of model offers to the search, and the trained model that it gives."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cache
from itertools import product

from kilonet.errors import CheckError, DoesNotFitError
from kilonet.graph import Model
from kilonet.graph.arrays import Floats
from kilonet.graph.extractor import FeatureExtractor
from kilonet.progress import Progress
from kilonet.results.record import PrecisionReason, Quantization, SearchSummary, TrialSummary
from kilonet.search.budget import BuildVariant, Excess, Goal
from kilonet.search.context import Search
from kilonet.search.precision import to_int8
from kilonet.search.precision_choice import Precisions, Quantizer
from kilonet.search.recall import with_recall
from kilonet.search.run import TrainingRun
from kilonet.search.validation import Validated


@dataclass(frozen=True)
class Built:
    """A model in a variant that meets the goal."""

    model: Model  # takes the extractor's features, if there is one
    variant: BuildVariant
    quantization: Quantization | None  # None at float32
    reason: PrecisionReason | None = field(default=None, kw_only=True)  # None if it was asked for


@dataclass(frozen=True)
class Fit(Built):
    """The same, with how it was trained and chosen."""

    run: TrainingRun
    extractor: FeatureExtractor | None
    # A learner adds these if validation chose the model.
    chosen: Validated | None = None
    best: Validated | None = None  # the best trial of its kind that fits, which a rival must beat
    passed_over: TrialSummary | None = None  # the usual choice, if the chip cannot run it
    # And `select` adds these.
    displaced: "Fit | None" = None  # the rival that it was clearly better than
    search: SearchSummary | None = None  # the trials of every learner, as the report lists them


class Learner(ABC):
    """One kind of model. To add one, give it a `fit`, and name it in `select.learners_for`.

    It may split and score as it likes: `search.validation` is only made for those that ask for it.
    A subclass of `Validated` gives a trial another score, and `build` meets the goal for any Model.
    """

    def __init__(self, search: Search) -> None:
        self.search, self.goal = search, search.goal

    @abstractmethod
    def fit(self, rival: Fit | None) -> Fit | None:
        """The best model of this kind that meets the goal, or None if it does not beat the rival.

        Raises CheckError if no candidate meets the goal.
        """

    def listed(self, chosen: Validated | None) -> list[TrialSummary]:
        """Its trials, for the report. `chosen` is None if it lost."""
        return []


def fit_to_budget(run: TrainingRun, goal: Goal, progress: Progress) -> Fit:
    """Freeze and build a network or an ensemble that answers one row at a time."""

    def quantize(model: Model) -> tuple[Model, Quantization]:
        progress("Quantising", None)
        return to_int8(model, run.train.x, run.train.y, [run.validation])

    plain = with_recall(run.frozen(), run.recall)
    built = build(plain, goal, run.train.x, quantize)
    return Fit(**vars(built), run=run, extractor=goal.extractor)


def build(plain: Model, goal: Goal, rows: Floats, quantize: Quantizer) -> Built:
    """In the first variant in which the model is undamaged and within the budget.

    Its cost is measured on the goal's readings, or else on `rows`.
    """
    failures: list[tuple[float, CheckError]] = []  # by how far each is from fitting
    precisions = Precisions(plain, goal, rows, quantize)
    measured = cache(lambda model, variant, floats: goal.excess(model, variant, rows, floats))
    for optimize, choice in product(goal.optimizations, precisions.choices()):
        made = precisions.int8 if choice.precision == "int8" else (plain, None)
        if isinstance(made, CheckError):
            failures.append((float("inf"), made))
            continue
        (model, quantization), variant = made, BuildVariant(choice.precision, optimize)
        excess = measured(model, variant, False)
        if not excess and choice.reason == "cheaper" and not model.in_arena:
            excess = measured(model, variant, True)  # firmware may not know of the `_int` functions
        if not excess:
            return Built(model, variant, quantization, reason=choice.reason)
        failures.insert(0, (excess.ratio, over_budget("The", model, variant, excess)))
    raise min(failures, key=lambda failure: failure[0])[1]


def over_budget(which: str, model: Model, variant: BuildVariant, excess: Excess) -> CheckError:
    network = f"{which} {model.shape} {model.noun}"
    if excess.refusal:
        return DoesNotFitError(excess.refusal.replace("The model", network, 1))
    return DoesNotFitError(
        f"{network} does not fit: as {variant.precision}, optimized for {variant.optimize}, "
        f"it needs {excess.words}. Raise the budget."
    )
