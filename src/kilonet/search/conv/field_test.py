"""Judge models on the validation windows as they are, and also as the field may change them.

Clean windows cannot show that one model is sturdier than another.
"""

from functools import cached_property

import numpy as np

from kilonet.data.prepare.disturbances import DisturbedWindows
from kilonet.graph.arrays import Doubles, Floats
from kilonet.graph.indices import evenly_spread
from kilonet.learn.views import LabelledWindows
from kilonet.search.context import Search
from kilonet.search.conv.augmenting import Changes
from kilonet.search.conv.trials import ConvTrial, ConvTrials
from kilonet.search.validation import BLOCKS, RowTrial, Validated

MOST_WINDOWS, MOST_SAMPLES = 1500, 8_000_000  # that are disturbed


class FieldTest:
    def __init__(self, search: Search, trials: ConvTrials, changes: Changes) -> None:
        signals, validation = search.problem.signals, trials.validation
        assert signals
        self.search, self.trials = search, trials
        _, length, channels = signals.train.shape
        most = int(np.clip(MOST_SAMPLES // (length * channels), BLOCKS, MOST_WINDOWS))
        self.rows = validation.scored[evenly_spread(len(validation.scored), most)]
        self.disturbed = DisturbedWindows(
            signals.train.take(trials.sampled[self.rows]),
            signals.window.sensors,
            trials.augmenter.disturbance(changes),
            is_sound=bool(signals.mel),
        )

    def of_convolutions(self, trial: ConvTrial) -> Validated:
        return self._both(trial, self.trials.answers(trial.networks, self._windows, self.rows))

    def of_features(self, trial: RowTrial) -> Validated:
        """Its own score counts noise on the features, so it is judged again.

        A window that the guard refuses counts as a guess.
        """
        search, validation = self.search, self.trials.validation
        assert search.problem.extractor
        x, disturbed = search.examples.x[self.trials.sampled], self._features
        is_refused = np.isnan(disturbed[:, 0])
        disturbed = np.where(is_refused[:, None], x[self.rows], disturbed)
        clean = validation.answered(
            lambda fold, at: trial.answers(fold, search.scaling.inputs(x[at]))
        )
        answers = validation.answered(
            lambda fold, at: trial.answers(fold, search.scaling.inputs(disturbed[at])), self.rows
        )
        answers[self.rows[is_refused]] = validation.rows.targets.mean(axis=0)
        return self._both(validation.judge(clean), answers)

    def _both(self, clean: Validated, answers: Doubles) -> Validated:
        """The mean of the clean score, and that of these answers to the disturbed windows."""
        disturbed, accuracy = self.trials.validation.on(self.rows).judge(answers), None
        if clean.accuracy is not None and disturbed.accuracy is not None:
            accuracy = (clean.accuracy + disturbed.accuracy) / 2
        errors = (clean.errors + disturbed.errors) / 2
        return Validated(errors, accuracy, clean.rows, clean.folds, clean.temperature)

    @cached_property
    def _windows(self) -> LabelledWindows:
        return self.trials.series.windows_of(self.trials.sampled[self.rows], self.disturbed)

    @cached_property
    def _features(self) -> Floats:
        assert self.search.problem.extractor
        return self.search.problem.extractor.features(self.disturbed)
