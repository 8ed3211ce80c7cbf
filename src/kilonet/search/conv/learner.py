"""Which convolutional networks the search tries, and when they take the features' place.

It starts from one recipe that does well on many kinds of signal, and leaves that only on clear
evidence. With a few dozen examples there seldom is any, and the best of many trials would be luck.
"""

from dataclasses import replace

import numpy as np

from kilonet.errors import CheckError
from kilonet.graph.extractor import FeatureExtractor
from kilonet.learn.conv_design import WindowDesign
from kilonet.results.record import TrialSummary
from kilonet.search.conv.augmenting import Changes
from kilonet.search.conv.field_test import FieldTest
from kilonet.search.conv.trials import ConvRecipe, ConvTrial, ConvTrials
from kilonet.search.learner import Fit, Learner, fit_to_budget
from kilonet.search.network_trials import beats_rival
from kilonet.search.ranking import as_good, is_unbeatable, is_worse, is_worth_more, ranked
from kilonet.search.run import TrainingRun
from kilonet.search.validation import RowTrial, Validated

TINY, NARROW, USUAL, WIDE = (
    WindowDesign("separable", each) for each in ((4, 8, 8), (8, 16, 16), (12, 24, 32), (24, 32, 48))
)
DILATED, PLAIN = WindowDesign("dilated", (24,)), WindowDesign("plain", (8, 12, 16))
CONVINCING_WINDOWS = 400  # among fewer, the best of many trials is often right by luck
FEW_EXAMPLES = 150  # so few cannot show that two models are equally good.


class ConvLearner(Learner):
    trials: ConvTrials  # made only when needed, since frames take long

    def fit(self, rival: Fit | None) -> Fit | None:
        search = self.search
        # Convolutions cost more than features, so they cannot run where those had to be cut down.
        if not (search.needs_convolutions or (rival and rival.chosen and not rival.passed_over)):
            return None
        trials = self.trials = ConvTrials(search.problem, search.options, search.progress)
        if not trials.validation.parts:
            return self._fitted(*trials.finish(ConvRecipe(usual_design(trials)), None))
        if rival and self._is_settled(rival):
            return None
        first = self._augmented(usual_design(trials))
        field = FieldTest(search, trials, first.recipe.changes)
        trial = self._shaped(first, field)
        while not rival or self._beats(field.of_convolutions(trial), rival, field):
            try:
                fitted = self._fitted(*trials.finish(trial.recipe, trial))
                return replace(fitted, chosen=trial, best=trial)
            except CheckError:
                if not (cheaper := self._cheaper(trial.recipe)):
                    raise
                (trial,) = trials.run(cheaper)
        return None

    def listed(self, chosen: Validated | None) -> list[TrialSummary]:
        return self.trials.listed(chosen) if hasattr(self, "trials") else []

    @property
    def _has_few_examples(self) -> bool:
        """Windows that overlap count as one, as do those of one group."""
        examples = self.search.problem.examples
        places = np.arange(len(examples)) if examples.place is None else examples.place
        units = [places // examples.extent, *([] if examples.group is None else [examples.group])]
        return min(len(np.unique(each)) for each in units) < FEW_EXAMPLES

    def _is_settled(self, rival: Fit) -> bool:
        """Whether features leave nothing to gain. A quick search does not look at the field."""
        is_quick = self.search.options.effort == "quick"
        field = FieldTest(
            self.search, self.trials, () if is_quick else self.trials.augmenter.changes
        )
        score = _score(rival, field)
        return is_unbeatable(score) and (is_quick or score.rows >= CONVINCING_WINDOWS)

    def _augmented(self, design: WindowDesign) -> ConvTrial:
        """Every change stays unless that hurts. If it does, each must show that it does no harm."""

        def tried(*each: Changes) -> list[ConvTrial]:
            return self.trials.run(*(ConvRecipe(design, own) for own in each))

        changes = self.trials.augmenter.changes
        (full,) = tried(changes)
        if is_unbeatable(full):
            return full
        (plain,) = tried(())
        if not is_worse(full, plain):
            return full
        if self.search.options.effort == "quick":
            return plain
        harmless = [one for one in tried(*((each,) for each in changes)) if as_good(one, plain)]
        (together,) = tried(tuple(one.recipe.changes[0] for one in harmless))
        return together if as_good(together, plain) else ranked(harmless)[0]

    def _shaped(self, first: ConvTrial, field: FieldTest) -> ConvTrial:
        """From the cheapest design up, each must be clearly better than the choice so far."""
        chosen, score = first, field.of_convolutions(first)
        for design in self._other_designs(first.recipe.design, is_unbeatable(score)):
            (trial,) = self.trials.run(replace(first.recipe, design=design))
            own = field.of_convolutions(trial)
            if is_unbeatable(own) if is_unbeatable(score) else is_worth_more(own, score):
                chosen, score = trial, own
            if is_unbeatable(score):
                break
        return chosen

    def _other_designs(self, usual: WindowDesign, is_perfect: bool) -> list[WindowDesign]:
        """Only a perfect score on many examples shows that a smaller network may do."""
        effort = self.search.options.effort
        if effort == "quick" or (is_perfect and self._has_few_examples):
            return []
        if usual.family == "dilated":
            return [USUAL] if is_perfect else [replace(usual, filters=(32,))]
        narrow, *dearer = (
            replace(each, difference_gain=usual.difference_gain) for each in (NARROW, WIDE, DILATED)
        )
        return [narrow] if is_perfect else [PLAIN, USUAL, *dearer]

    def _cheaper(self, recipe: ConvRecipe) -> ConvRecipe | None:
        gain, work = recipe.design.difference_gain, self.trials.work
        smaller = (replace(each, difference_gain=gain) for each in (WIDE, USUAL, NARROW, TINY))
        recipes = (replace(recipe, design=design) for design in smaller)
        return next((each for each in recipes if work(each) < work(recipe)), None)

    def _beats(self, score: Validated, rival: Fit, field: FieldTest) -> bool:
        """On few examples convolutions do better as a rule, so features must prove their case."""
        if self._has_few_examples and self.search.problem.classify:
            own = _score(rival, field)
            return not (is_unbeatable(own) or is_worse(score, own) or 2 * own.error < score.error)
        return beats_rival(score, rival, lambda each: _score(each, field))

    def _fitted(self, run: TrainingRun, extractor: FeatureExtractor) -> Fit:
        goal = replace(self.search.goal, extractor=extractor)
        return fit_to_budget(run, goal, self.search.progress)


def usual_design(trials: ConvTrials) -> WindowDesign:
    """For sound, the frames cost more than any of these networks."""
    if trials.series.logarithm:
        return DILATED
    return replace(USUAL, difference_gain=trials.difference_gain)


def _score(rival: Fit, field: FieldTest) -> Validated:
    assert isinstance(rival.chosen, RowTrial)
    return field.of_features(rival.chosen)
