"""The evidence that the checks share."""

from functools import cached_property

import numpy as np

from kilonet.data.examples import Examples
from kilonet.graph.arrays import Doubles
from kilonet.learn.losses import loss_for
from kilonet.learn.network import Batch
from kilonet.search.learner import Fit

MOST_ROWS = 5000  # of each part, which is plenty to judge by
LEARNT = 0.95  # of the loss of guessing: a smaller gain may come from fitting noise


class Case:
    def __init__(self, fitted: Fit, test: Examples) -> None:
        self.model, self.run = fitted.model, fitted.run
        self.network, self.settings = fitted.run.network, fitted.run.settings
        self.classify = bool(self.model.classes)
        self.loss = loss_for(self.settings.loss, self.classify)
        self.test, self.searched = test, fitted.search is not None
        self.train = self.run.train.thinned(MOST_ROWS)
        usable = self.model.accepts(test.x)
        if self.classify:
            usable &= test.y < len(self.model.classes)
        # Rows that no step was taken on, and that the model answers.
        self.unseen = (test.take(usable) or self.run.validation).thinned(MOST_ROWS)

    def batch(self, examples: Examples) -> Batch:
        return self.run.scaling.batch(examples.x, examples.y, examples.importance)

    @cached_property
    def train_loss(self) -> float:
        return self.network.loss(self.batch(self.train), self.loss)

    @cached_property
    def chance_loss(self) -> float:
        """The training loss of the best answer that ignores the inputs."""
        batch = self.batch(self.train)
        mean = np.average(batch.targets, axis=0, weights=batch.importance)
        if self.settings.loss == "cross-entropy":
            return float(-mean @ np.log(np.maximum(mean, 1e-12)))
        return float(
            np.average(((batch.targets - mean) ** 2).mean(axis=1), weights=batch.importance)
        )

    @property
    def learnt(self) -> bool:
        return self.train_loss < LEARNT * self.chance_loss

    @cached_property
    def hidden_outputs(self) -> list[Doubles]:
        return self.network.forward(self.batch(self.train).x)[:-1]
