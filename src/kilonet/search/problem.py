"""What there is to learn: the rows that training may see, and the names that go with them."""

from dataclasses import dataclass, field, replace

import numpy as np

from kilonet.data.examples import Examples
from kilonet.data.ranges import Limits, measure_sensors
from kilonet.data.schema import Schema
from kilonet.learn.scaling import Outline
from kilonet.model import Target

# A rare class's rows count for more, until the class weighs this much beside the commonest.
LEAST_CLASS_WEIGHT = 0.1


@dataclass(frozen=True)
class Problem:
    schema: Schema
    examples: Examples  # no test row and no glitch
    limits: Limits = field(default_factory=dict)

    @property
    def outline(self) -> Outline:
        schema = self.schema
        input_units = schema.input_units or ("",) * len(schema.inputs)
        target_units = schema.target_units or ("",) * len(schema.targets)
        sensors = measure_sensors(self.examples.x, schema.inputs, input_units, self.limits)
        targets = tuple(map(Target, schema.targets, target_units))
        return Outline(schema.task, sensors, targets, schema.classes)

    @property
    def weighted_examples(self) -> Examples:
        """Left alone, a network finds it cheapest never to predict a rare class."""
        examples = self.examples
        if self.schema.task != "classify" or examples.importance is not None:
            return examples
        counts = np.bincount(examples.y)
        boost = np.maximum(1, LEAST_CLASS_WEIGHT * counts.max() / np.maximum(counts, 1))
        return replace(examples, importance=boost[examples.y])
