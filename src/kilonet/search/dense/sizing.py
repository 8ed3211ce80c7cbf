"""Which trials fit the goal, found with as few builds as may be."""

from kilonet.errors import CheckError
from kilonet.passes.quantize import quantize
from kilonet.search.budget import Excess
from kilonet.search.dense import feature_costs
from kilonet.search.dense.trials import DenseTrial, DenseTrials
from kilonet.search.learner import over_budget

SLACK = 1.75  # how far the estimate of a trial's time may be out
SMALLER = 0.95  # of a misfit's parameters: a network nearer its size would not fit either
MEASURED_ROWS = 50  # enough for a draft's cost
INTEGER_WEIGHT = 0.05  # its time, in operations of software floating point


class Sizing:
    def __init__(self, trials: DenseTrials) -> None:
        goal = self.goal = trials.search.goal
        self.trials = trials
        self._misfits: dict[DenseTrial, tuple[Excess, CheckError] | None] = {}
        integers = goal.variants[0].precision == "int8" and not goal.target.has_fpu
        self._weight = INTEGER_WEIGHT if integers else 2

    def work(self, trial: DenseTrial) -> float:
        """Orders trials by cost. A windowed model's lies mostly in its features."""
        if not (op := self.goal.features):
            return trial.parameters
        features = feature_costs.operations(op, trial.recipe.inputs)
        return features + self._weight * trial.parameters

    def misfit(self, trial: DenseTrial) -> CheckError | None:
        """Why a network of this trial's shape fits in no variant."""
        if trial not in self._misfits:
            self._misfits[trial] = self._measure(trial)
        return found[1] if (found := self._misfits[trial]) else None

    def cheaper(self, trials: list[DenseTrial], misfit: DenseTrial) -> list[DenseTrial]:
        """Those that may still fit, where this one does not."""
        op, found = self.goal.features, self._misfits[misfit]
        assert found
        if not op:
            return [each for each in trials if each.parameters < SMALLER * misfit.parameters]
        needed = feature_costs.passes(op, misfit.recipe.inputs)

        def may_fit(trial: DenseTrial) -> bool:
            if found[0].slowness * self.work(trial) > SLACK * self.work(misfit):
                return False
            fewer = trial.parameters < SMALLER * misfit.parameters
            return fewer or not needed <= feature_costs.passes(op, trial.recipe.inputs)

        return list(filter(may_fit, trials))

    def _measure(self, trial: DenseTrial) -> tuple[Excess, CheckError] | None:
        search, goal = self.trials.search, self.goal
        search.progress("Measuring the candidates", None)
        draft, x = self.trials.draft(trial), search.examples.thinned(MEASURED_ROWS).x
        misfits = []
        # The most frugal variant first: int8, and small code unless only cycles count.
        small = "speed" if goal.budget.flash_bytes is None else "size"
        variants = sorted(goal.variants, key=lambda v: (v.precision != "int8", v.optimize != small))
        for variant in variants:
            model = quantize(draft, x) if variant.precision == "int8" else draft
            if not (excess := goal.excess(model, variant, x)):
                return None
            error = over_budget("Even the smallest usable", model, variant, excess)
            misfits.append((excess, error))
        return min(misfits, key=lambda misfit: misfit[0].ratio)
