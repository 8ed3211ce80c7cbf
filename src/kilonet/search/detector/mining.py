"""Hard negatives: look now and then for background that fools the network, and show that more."""

from dataclasses import dataclass, replace

import numpy as np

from kilonet.graph.arrays import Integers
from kilonet.learn.conv_compiled import BATCH
from kilonet.learn.network import Sequential
from kilonet.learn.stream_network import CompiledStreams
from kilonet.learn.views import Views
from kilonet.search.detector.tape import Tape
from kilonet.search.signals.distortion import Augmentation

EVERY = 100  # steps of training
SEARCHED, KEPT = 20 * BATCH, 32  # views, each time
REMEMBERED = 12  # searches


@dataclass(eq=False)
class Miner:
    """It draws the views of one training run, while that changes `network`."""

    tape: Tape
    network: Sequential
    steps: int  # in a view
    by: Augmentation
    share: float  # of the views that are cut around a hard negative
    rng: np.random.Generator

    def __post_init__(self) -> None:
        self._compiled, self._drawn = CompiledStreams(self.network), 0
        self._found: list[Integers] = []
        self._current = self.tape

    def draw(self, count: int) -> Views:
        if self.share and self._drawn >= EVERY * BATCH:
            self._drawn, self._found = 0, [self._hardest(), *self._found][:REMEMBERED]
            hard, usual = np.hstack(self._found), self.tape.chances
            more = usual[-1] * (1 + self.share * np.arange(1, hard.shape[1] + 1) / hard.shape[1])
            anchors = np.hstack([self.tape.anchors, hard])
            self._current = replace(self.tape, anchors=anchors, chances=np.append(usual, more))
        self._drawn += count
        return self._current.views(count, self.steps, self.by, self.rng)

    def _hardest(self) -> Integers:
        """(3, KEPT): anchors at the steps that came nearest to an event."""
        quiet, lookahead = self.tape.quiet_anchors, self.tape.reader.timing.lookahead
        anchors = quiet[:, self.rng.integers(quiet.shape[1], size=SEARCHED)]
        views = self.tape.views_around(anchors, self.steps, self.by, self.rng)
        logits = self._compiled.logits(views)[:, lookahead:]
        margins = logits[..., 1:].max(axis=2) - logits[..., 0]
        worst = np.argsort(-margins.max(axis=1), kind="stable")[:KEPT]
        times = views.times[margins[worst].argmax(axis=1), worst]
        return np.vstack([views.starts[worst] + times.astype(np.int64), anchors[1:, worst]])
