"""What every kind of model offers to the search, and the trained model that it gives."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

from kilonet.errors import CheckError, DoesNotFitError
from kilonet.graph import Model
from kilonet.graph.arrays import Doubles, Floats
from kilonet.graph.extractor import FeatureExtractor
from kilonet.progress import Progress
from kilonet.results.record import Quantization, SearchSummary, TrialSummary
from kilonet.search.budget import BuildVariant, Excess, Goal
from kilonet.search.context import Search
from kilonet.search.precision import to_int8
from kilonet.search.recall import with_recall
from kilonet.search.run import TrainingRun
from kilonet.search.validation import Validated

Quantizer = Callable[[Model], tuple[Model, Quantization]]  # raises CheckError if int8 does damage


@dataclass(frozen=True)
class Built:
    """A model in a variant that meets the goal."""

    model: Model  # takes the extractor's features, if there is one
    variant: BuildVariant
    quantization: Quantization | None  # None at float32


@dataclass(frozen=True)
class Fit(Built):
    """The same, with how it was trained and chosen."""

    run: TrainingRun
    extractor: FeatureExtractor | None
    # A learner adds these if validation chose the model.
    chosen: Validated | None = None
    best: Validated | None = None  # the best trial of its kind that fits, which a rival must beat
    held_answers: Doubles | None = None  # of the chosen trial, for windows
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
    return Fit(built.model, built.variant, built.quantization, run, goal.extractor)


def build(plain: Model, goal: Goal, rows: Floats, quantize: Quantizer) -> Built:
    """In the first of the goal's variants in which the model is undamaged and within the budget.

    Its cost is measured on the goal's readings, or else on `rows`.
    """
    failures: list[tuple[float, CheckError]] = []  # by how far each is from fitting
    for variant in goal.variants:
        try:
            model, quantization = quantize(plain) if variant.precision == "int8" else (plain, None)
        except CheckError as damage:
            failures.append((float("inf"), damage))
            continue
        if not (excess := goal.excess(model, variant, rows)):
            return Built(model, variant, quantization)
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
