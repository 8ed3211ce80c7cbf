"""Which convolutional networks the search tries, and when they take the features' place."""

from dataclasses import replace

from kilonet.errors import CheckError
from kilonet.graph.extractor import FeatureExtractor
from kilonet.learn.views import AUGMENTED, NOT_AUGMENTED, OTHER_GAINS
from kilonet.results.record import TrialSummary
from kilonet.search.conv.trials import NARROW, TINY, WIDE, ConvRecipe, ConvTrial, ConvTrials
from kilonet.search.learner import Fit, Learner, fit_to_budget
from kilonet.search.ranking import (
    cheapest_good,
    clearly_beats,
    far_outscores,
    is_unbeatable,
    ranked,
)
from kilonet.search.run import TrainingRun
from kilonet.search.validation import CrossValidation, Validated

CONVINCING_WINDOWS = 400  # among fewer, the best of many trials is often right by luck


class ConvLearner(Learner):
    trials: ConvTrials | None = None  # made only when needed, since frames take long

    def fit(self, rival: Fit | None) -> Fit | None:
        search = self.search
        # Convolutions cost more than features, so they cannot run where those had to be cut down.
        can_challenge = rival and rival.held_answers is not None and not rival.passed_over
        if not (search.needs_convolutions or can_challenge):
            return None
        trials = self.trials = ConvTrials(search.problem, search.options, search.progress)
        if not trials.validation.parts:
            return self._fitted(*trials.finish(ConvRecipe(WIDE, NOT_AUGMENTED), None))
        if rival:
            score = _score(rival, trials.validation)
            is_convincing = score.rows >= CONVINCING_WINDOWS or search.options.effort == "quick"
            if is_convincing and is_unbeatable(score):
                return None
        return self._best_that_fits(trials, rival)

    def listed(self, chosen: Validated | None) -> list[TrialSummary]:
        trials = self.trials
        return [trials.describe(trial, trial is chosen) for trial in trials.done] if trials else []

    def _best_that_fits(self, trials: ConvTrials, rival: Fit | None) -> Fit | None:
        candidates = _explore(trials)
        while True:
            best = ranked(candidates)[0]
            if rival and not _beats(best, rival, trials.validation):
                return None
            chosen = cheapest_good(candidates, lambda trial: trials.work(trial.recipe))
            try:
                fitted = self._fitted(*trials.finish(chosen.recipe, chosen))
                return replace(fitted, chosen=chosen, best=best, held_answers=chosen.held_answers)
            except CheckError:
                work = trials.work(chosen.recipe)
                candidates = [trial for trial in candidates if trials.work(trial.recipe) < work]
                if chosen.recipe.design == NARROW:
                    candidates = trials.run([replace(chosen.recipe, design=TINY)])
                if not candidates:
                    raise

    def _fitted(self, run: TrainingRun, extractor: FeatureExtractor) -> Fit:
        goal = replace(self.search.goal, extractor=extractor)
        return fit_to_budget(run, goal, self.search.progress)


def _explore(trials: ConvTrials) -> list[ConvTrial]:
    """A narrow network with each augmentation, and then a wide one with the best of those."""
    gains = [] if trials.reader.mel else [OTHER_GAINS]  # log-mel frames are logarithms
    narrow = trials.run([ConvRecipe(NARROW, each) for each in (NOT_AUGMENTED, AUGMENTED, *gains)])
    if is_unbeatable(best := ranked(narrow)[0]):
        return narrow
    return narrow + trials.run([replace(best.recipe, design=WIDE)])


def _beats(trial: ConvTrial, rival: Fit, validation: CrossValidation) -> bool:
    """Convolutions must clearly beat the dense network. Trees must far outscore any network."""
    score = _score(rival, validation)
    if not rival.displaced:
        return clearly_beats(trial, score)
    return not far_outscores(score, trial) and _beats(trial, rival.displaced, validation)


def _score(rival: Fit, validation: CrossValidation) -> Validated:
    """The rival's own score counts noisy copies of the windows, so it is judged again."""
    assert rival.held_answers is not None
    return validation.judge(rival.held_answers)
