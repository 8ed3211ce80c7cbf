"""A detector's events in samples that come a few at a time."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from kilonet.graph import Model
from kilonet.graph.arrays import Floats, Integers
from kilonet.graph.detecting import good_samples, step_logits
from kilonet.graph.detection import SMOOTHING, WHOLE
from kilonet.graph.events import CERTAIN
from kilonet.report.predictions import events_csv


class LiveDetector:
    """It plays the kept samples from a reset, and drops those that no later event depends on."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.samples = np.empty((0, len(model.sensors)), np.float32)
        self.lines = np.empty(0, np.int64)
        self.dropped = 0

    def answers(self, x: Floats, lines: Integers) -> str:
        """CSV, with a header."""
        old = len(self.samples)
        self.samples, self.lines = np.vstack([self.samples, x]), np.append(self.lines, lines)
        found = self.model.detect(self.samples)
        is_new = found.fired >= old
        middles = found.middles[is_new]
        classes, confidence = found.classes[is_new], found.confidence[is_new]
        text = events_csv(
            self.model, classes, confidence, self.dropped + middles + 1, self.lines[middles]
        )
        spare = self._spare()
        self.samples, self.lines = self.samples[spare:], self.lines[spare:]
        self.dropped += spare
        return text

    def _spare(self) -> int:
        """The samples before a broken one, and those well before a calm.

        While the probability stays under half of every threshold for longer than a peak waits, no
        peak is left that could fire or block. The network needs only its memory before that.
        """
        model, head, hop = self.model, self.model.detection, self.model.input.shape[0]
        start = int(np.flatnonzero(~good_samples(model, self.samples)).max(initial=-1)) + 1
        lead, calm = model.graph.memory + len(SMOOTHING) + head.first_step, head.patience + 1
        if (len(self.samples) - start) // hop <= lead + calm:
            return start
        scores = head.smoothed(step_logits(model, self.samples[start:])).sum(axis=1)
        is_low = 2 * scores * CERTAIN < (min(head.thresholds) - 0.5) * WHOLE
        calms = np.flatnonzero(sliding_window_view(is_low[lead:], calm).all(axis=1))
        return start + int(calms.max(initial=0)) * hop
