"""Which trials fit the goal, found with as few builds as may be."""

from kilonet.device.chips import find_chip
from kilonet.errors import CheckError
from kilonet.quantize import quantize
from kilonet.search import feature_costs
from kilonet.search.budget import Excess, Goal
from kilonet.search.choice import Search
from kilonet.search.forms import over_budget
from kilonet.search.trials import Trial

SLACK = 1.75  # how far the estimate of a trial's time may be out
SMALLER = 0.95  # of a misfit's parameters: a network nearer its size would not fit either
MEASURED_ROWS = 50  # enough for a draft's cost
INTEGER_WEIGHT = 0.05  # its time, in operations of software floating point


class Sizing:
    def __init__(self, search: Search, goal: Goal) -> None:
        self.search, self.goal = search, goal
        self._misfits: dict[Trial, tuple[Excess, CheckError] | None] = {}
        integers = goal.forms[0].precision == "int8" and not find_chip(goal.chip).has_fpu
        self._weight = INTEGER_WEIGHT if integers else 2

    def work(self, trial: Trial) -> float:
        """Orders trials by cost. A windowed model's lies mostly in its features."""
        if not (stage := self.goal.features):
            return trial.parameters
        features = feature_costs.operations(stage, trial.recipe.inputs)
        return features + self._weight * trial.parameters

    def misfit(self, trial: Trial) -> CheckError | None:
        """Why a network of this trial's shape fits in no form."""
        if trial not in self._misfits:
            self._misfits[trial] = self._measure(trial)
        return found[1] if (found := self._misfits[trial]) else None

    def cheaper(self, trials: list[Trial], misfit: Trial) -> list[Trial]:
        """Those that may still fit, where this one does not."""
        stage, found = self.goal.features, self._misfits[misfit]
        assert found
        if not stage:
            return [each for each in trials if each.parameters < SMALLER * misfit.parameters]
        needed = feature_costs.passes(stage, misfit.recipe.inputs)

        def may_fit(trial: Trial) -> bool:
            if found[0].slowness * self.work(trial) > SLACK * self.work(misfit):
                return False
            fewer = trial.parameters < SMALLER * misfit.parameters
            return fewer or not needed <= feature_costs.passes(stage, trial.recipe.inputs)

        return list(filter(may_fit, trials))

    def _measure(self, trial: Trial) -> tuple[Excess, CheckError] | None:
        search, goal = self.search, self.goal
        search.progress("Measuring the candidates", None)
        draft, x = search.draft(trial), search.examples.thinned(MEASURED_ROWS).x
        misfits = []
        # The most frugal form first: int8, and small code unless only cycles count.
        small = "speed" if goal.budget.flash_bytes is None else "size"
        for form in sorted(goal.forms, key=lambda f: (f.precision != "int8", f.optimize != small)):
            model = quantize(draft, x) if form.precision == "int8" else draft
            if not (excess := goal.excess(model, form, x)):
                return None
            misfits.append((excess, over_budget("Even the smallest usable", model, form, excess)))
        return min(misfits, key=lambda misfit: misfit[0].ratio)
