"""What there is to learn: the rows that training may see, and the names that go with them."""

from dataclasses import dataclass, field, replace

import numpy as np

from kilonet.data.examples import Examples
from kilonet.data.examples.ranges import Guarding, guarding_of, measure_sensors
from kilonet.data.examples.schema import Schema
from kilonet.data.prepare import Prepared
from kilonet.data.prepare.features import Signals, features_of
from kilonet.data.table import PICTURE
from kilonet.graph import Sensor
from kilonet.graph.extractor import FeatureExtractor
from kilonet.graph.heads import Target, head_for
from kilonet.learn.scaling import Signature
from kilonet.options import Limits

# A rare class's rows count for more, until the class weighs this much beside the commonest.
LEAST_CLASS_WEIGHT = 0.1
# So do rows with a rare far reading, or the search would find it cheapest to do without them.
LEAST_RARE_WEIGHT = 0.05
PICTURE_SENSOR = Sensor(PICTURE, "", 0.0, 255.0, 128.0, (0.0, 255.0), whole=True)


@dataclass(frozen=True)
class Problem:
    schema: Schema
    examples: Examples  # no test row and no glitch
    limits: Limits = field(default_factory=dict)
    are_readings: bool = True  # and not features, which need no guard where they are not used
    stated: tuple[str, ...] = ()  # the inputs whose limits the user gave
    signals: Signals | None = None  # for windows: their samples, and the streams that they lie in
    extractor: FeatureExtractor | None = None  # what made the examples' inputs of the readings
    background: tuple[int, ...] = ()  # the classes that stand for nothing

    @classmethod
    def of(cls, prepared: Prepared) -> "Problem":
        """For windows and history, the network's inputs are their features."""
        schema, signals, history = prepared.schema, prepared.signals, prepared.history
        extractor: FeatureExtractor | None = None
        if signals and signals.features:
            extractor = FeatureExtractor.of(signals.window, signals.features)
            schema = replace(schema, inputs=signals.features.names, input_units=())
        if history:
            extractor = history.extractor
            names = (each.name(extractor.input.sensors) for each in extractor.op.features)
            schema = replace(schema, inputs=tuple(names), input_units=())
        are_readings, stated = not (signals or history), tuple(prepared.preparation.limits)
        limits = signals.limits if signals else prepared.limits
        problem = cls(schema, prepared.train, limits, are_readings, stated, signals, extractor)
        return replace(problem, background=prepared.preparation.background)

    def with_bands(self, bands: int) -> "Problem":
        """The same windows, with this many bands among their features."""
        signals = self.signals
        assert signals
        op, x = features_of(signals.window, signals.train, self.schema, (), bands)
        op = replace(op, stuck=signals.stuck)
        return replace(
            self,
            schema=replace(self.schema, inputs=op.names),
            examples=replace(self.examples, x=x),
            signals=replace(signals, features=op),
            extractor=FeatureExtractor.of(signals.window, op),
        )

    @property
    def classify(self) -> bool:
        return self.schema.task == "classify"

    @property
    def guarding(self) -> Guarding:
        if self.are_readings:
            return guarding_of(self.schema.task, is_windowed=False)
        return "peaks" if self.schema.task == "regress" else "wide"  # the others' are clamped

    @property
    def signature(self) -> Signature:
        schema = self.schema
        input_units = schema.input_units or ("",) * len(schema.inputs)
        target_units = schema.target_units or ("",) * len(schema.targets)
        sensors = (
            (PICTURE_SENSOR,)
            if schema.has_pictures
            else measure_sensors(
                self.examples.x,
                schema.inputs,
                input_units,
                self.limits,
                self.are_readings,
                self.guarding,
            )
        )
        targets = tuple(map(Target, schema.targets, target_units))
        classes = range(len(schema.classes) if self.classify else 0)
        absent = np.setdiff1d(classes, self.examples.classes).tolist()
        return Signature(sensors, head_for(schema.task, targets, schema.classes), tuple(absent))

    @property
    def weighted_examples(self) -> Examples:
        """Left alone, a network finds it cheapest never to predict a rare class."""
        examples = self.examples
        if not self.classify or examples.importance is not None:
            return examples
        counts = np.bincount(examples.y)
        boost = np.maximum(1, LEAST_CLASS_WEIGHT * counts.max() / np.maximum(counts, 1))
        importance = boost[examples.y]
        if examples.rare is not None and examples.rare.any():
            least = LEAST_RARE_WEIGHT * counts.max() / examples.rare.sum()
            importance = np.maximum(importance, least * examples.rare)
        return replace(examples, importance=importance)
