"""What there is to learn: the rows that training may see, and the names that go with them."""

from dataclasses import dataclass, field

from kilonet.data.examples import Examples
from kilonet.data.ranges import Limits, measure_sensors
from kilonet.data.schema import Schema
from kilonet.learn.scaling import Outline
from kilonet.model import Target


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
