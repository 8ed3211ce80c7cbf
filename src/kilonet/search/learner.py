"""What every kind of model offers to the search, and the trained model that it gives."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from kilonet.errors import CheckError, DoesNotFitError
from kilonet.graph import Model
from kilonet.graph.arrays import Doubles
from kilonet.graph.extractor import FeatureExtractor
from kilonet.progress import Progress
from kilonet.results.record import Quantization, SearchSummary, TrialSummary
from kilonet.search.budget import BuildVariant, Excess, Goal
from kilonet.search.context import Search
from kilonet.search.precision import to_int8
from kilonet.search.recall import with_recall
from kilonet.search.run import TrainingRun
from kilonet.search.validation import Validated


@dataclass(frozen=True)
class Fit:
    """A trained model that meets the goal."""

    model: Model  # takes the extractor's features, if there is one
    run: TrainingRun
    variant: BuildVariant
    extractor: FeatureExtractor | None
    quantization: Quantization | None = None
    search: SearchSummary | None = None  # the trials of every learner, as the report lists them
    # The rest is known only of a model that cross-validation chose.
    chosen: Validated | None = None
    held_answers: Doubles | None = None  # of the chosen trial, for windows
    best: Validated | None = None  # the best trial of its kind that fits
    passed_over: TrialSummary | None = None  # the usual choice, if the chip cannot run it
    displaced: "Fit | None" = None  # the rival that it was clearly better than


@dataclass(eq=False)
class Learner(ABC):
    """One kind of model."""

    search: Search

    @abstractmethod
    def fit(self, rival: Fit | None) -> Fit | None:
        """The best model of this kind that meets the goal, or None if it does not beat the rival.

        Raises CheckError if no candidate meets the goal.
        """

    def listed(self, chosen: Validated | None) -> list[TrialSummary]:
        """Its trials, for the report. `chosen` is None if it lost."""
        return []


def fit_to_budget(run: TrainingRun, goal: Goal, progress: Progress) -> Fit:
    """In the first of the goal's variants in which the model is undamaged and within the budget."""
    plain, train = with_recall(run.scaling.freeze(run.network), run.recall), run.train
    failures: list[tuple[float, CheckError]] = []  # by how far each is from fitting
    for variant in goal.variants:
        model, quantization = plain, None
        if variant.precision == "int8":
            progress("Quantising", None)
            try:
                model, quantization = to_int8(plain, train.x, train.y, [run.validation])
            except CheckError as damage:
                failures.append((float("inf"), damage))
                continue
        if not (excess := goal.excess(model, variant, train.x)):
            return Fit(model, run, variant, goal.extractor, quantization)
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
