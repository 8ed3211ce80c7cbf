"""Search for the cheapest dense network that is as good as the best one that fits."""

from dataclasses import replace

from kilonet.errors import CheckError, DoesNotFitError
from kilonet.results.record import TrialSummary
from kilonet.search.budget import rules_out
from kilonet.search.context import Search
from kilonet.search.dense.sizing import Sizing
from kilonet.search.dense.strategy import EFFORTS, explore
from kilonet.search.dense.trials import DenseTrial, DenseTrials
from kilonet.search.learner import Fit, Learner, fit_to_budget
from kilonet.search.ranking import cheapest_good
from kilonet.search.run import divergence_error
from kilonet.search.validation import Validated


class DenseLearner(Learner):
    def __init__(self, search: Search) -> None:
        super().__init__(search)
        self.effort = EFFORTS[search.options.effort]
        self.trials = DenseTrials(search)

    def fit(self, rival: Fit | None) -> Fit:
        """Without a budget, cost decides only if the usual choice is too slow or too large."""
        if self.goal.budget:
            return self._fit_frugally()
        candidates = self._candidates(frugal=False)
        try:
            return self._best_of(candidates)
        except DoesNotFitError:
            usual = self.trials.describe(cheapest_good(candidates, _size))
            return replace(self._fit_frugally(), passed_over=usual)

    def listed(self, chosen: Validated | None) -> list[TrialSummary]:
        sound = (trial for trial in self.trials.done.values() if not trial.has_diverged)
        return [self.trials.describe(trial, trial is chosen) for trial in sound]

    def _candidates(self, frugal: bool) -> list[DenseTrial]:
        """The trials that learnt something, best first; or else one of those that did not."""
        trials = explore(self.trials, self.effort, frugal, self.goal.features)
        if trials[0].has_diverged:
            raise divergence_error(self.search.settings.learning_rate)
        usable = self.search.validation.usable_error
        return [trial for trial in trials if trial.error < usable] or [cheapest_good(trials, _size)]

    def _fit_frugally(self) -> Fit:
        trials, sizing = self._candidates(frugal=True), Sizing(self.trials)
        quickest = min(trials, key=sizing.work)
        smallest = min(trials, key=lambda trial: (trial.parameters, sizing.work(trial)))
        if (failure := sizing.misfit(quickest)) and sizing.misfit(smallest):
            raise failure
        candidates = [each for each in trials if not rules_out(self.goal.budget, each.parameters)]
        return self._best_of(candidates or [smallest], sizing)

    def _best_of(self, candidates: list[DenseTrial], sizing: Sizing | None = None) -> Fit:
        """Find the best trial that fits; of those as good as it, ship the cheapest."""
        failure, damaged = None, False
        while candidates:
            chosen = cheapest_good(candidates, _size)
            if sizing:
                chosen = cheapest_good(candidates, lambda each: (sizing.work(each), _size(each)))
                # Fewer operations do not always mean less memory, so for windows both are measured.
                judged = (candidates[0], chosen) if self.goal.features else (candidates[0],)
                if too_large := next(filter(sizing.misfit, judged), None):
                    failure = sizing.misfit(too_large)
                    candidates = sizing.cheaper(candidates, too_large)
                    continue
            try:
                return replace(self._trained(chosen), best=candidates[0])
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

    def _trained(self, chosen: DenseTrial) -> Fit:
        run = self.trials.finish(chosen, self.effort.restarts)
        fitted = fit_to_budget(run, self.goal, self.search.progress)
        return replace(fitted, chosen=chosen)


def _size(trial: DenseTrial) -> int:
    return trial.parameters
