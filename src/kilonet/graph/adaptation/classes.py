"""Labelled examples correct a classifier's logits. last_layer.py has the learning itself."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from math import frexp
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from kilonet.errors import InputError
from kilonet.graph.adaptation import arena, last_layer
from kilonet.graph.adaptation.class_survey import FEATURE_BITS, fitted_layer, source_of, survey
from kilonet.graph.adaptation.examples import LARGEST_OUTPUT, Examples, Tap, ends_in_arena
from kilonet.graph.adaptation.kind import Adaptation
from kilonet.graph.adaptation.last_layer import LastLayer, Memory, corrections, held
from kilonet.graph.arrays import Doubles, Floats, Integers
from kilonet.graph.events import GAPS, for_each_class
from kilonet.graph.heads import Shares, winners
from kilonet.graph.inputs import Readings
from kilonet.graph.min_max import STEPS
from kilonet.graph.ood import FAMILIAR
from kilonet.graph.op import Tensor, require
from kilonet.graph.ops.conv import Filters
from kilonet.graph.serial import stored

if TYPE_CHECKING:
    from kilonet.graph.model import Given, Model

FLOAT_SCALE = 4096.0  # of a float32 network's logits
GAIN_BITS = 14  # at least, of the multiplier from a correction to the outputs
MOST_CLASSES = 64  # the state grows with their square, and a 16-bit core must hold it


@dataclass(frozen=True, eq=False)
class ClassAdaptation(Adaptation, kind="classes"):
    tap: Tap = stored("tap")
    layer: LastLayer = stored("layer")

    tasks = ("classify", "detect")

    @classmethod
    def prepare(
        cls, model: "Model", x: Readings | None, y: Floats | Integers | None, earlier: Self | None
    ) -> Self:
        if isinstance(model.head, Shares):
            raise InputError(
                "--adapt corrects logits, and a forest's votes are none. Leave it out."
            )
        if len(model.classes) > MOST_CLASSES:
            raise InputError(
                f"--adapt serves up to {MOST_CLASSES} classes, and this model has "
                f"{len(model.classes)}."
            )
        if model.in_arena and not model.image:
            raise InputError("An imported network of tensors cannot learn. Leave --adapt out.")
        scales = () if model.output_spec.scales else (_logit_scale(model),) * model.outputs
        if earlier and x is None and source_of(model) == "features":  # alike at both precisions
            return cls(earlier.tap, earlier.layer, float_scales=scales)
        return cls(*fitted_layer(survey(model, x, y)), float_scales=scales)

    def check(self, model: "Model") -> None:
        self.layer.check(max(model.outputs, 2), len(self.tap.ends))
        if ends_in_arena(model):
            require(model.outputs > 1 and self.tap.source == "hidden")
            require(isinstance(model.ops[-1], Filters) and (model.image or not model.in_arena))
            require(model.output_spec.dtype in ("int8", "float32"))
        require(len(model.classes) <= MOST_CLASSES and len(set(self.scales(model))) == 1)
        require(0 < self.gain(model)[0] < LARGEST_OUTPUT and not isinstance(model.head, Shares))

    def fresh(self, model: "Model") -> Memory:
        return self.layer.fresh()

    def busiest(self, model: "Model") -> Memory:
        return self.fresh(model)  # with one example, the weights decay in every round

    def taps(self, model: "Model") -> tuple[Tap, ...]:
        return (self.tap,)

    def observe(self, model: "Model", x: Any, as_integers: bool) -> Examples:
        """A detector's examples are recordings, each of which ends after its event."""
        if not ends_in_arena(model):
            return super().observe(model, x, as_integers)
        examples = arena.arena_examples if model.in_arena else arena.event_examples
        return examples(model, self.tap, self.scales(model), x)

    def latest_event(self, model: "Model") -> arena.LatestEvent:
        return arena.LatestEvent.of(model, self.scales(model)[0])

    def arena_logits(self, model: "Model", state: Any, x: Readings) -> Tensor:
        """The corrected ones, in their own type: of each image, or each step of good samples."""
        seen = arena.arena_examples(model, self.tap, self.scales(model), x)
        logits, _ = self.answer(model, state, seen.values, seen.outputs)
        return arena.in_own_type(model, logits, self.scales(model)[0])

    def gain(self, model: "Model") -> tuple[int, int]:
        """The multiplier and the shift that bring a correction to the outputs' scale."""
        ratio = self.scales(model)[0] / last_layer.LOGIT
        shift = int(np.clip(GAIN_BITS + 1 - frexp(ratio)[1], 0, 30))
        return round(ratio * 2**shift), shift

    def learn(
        self, model: "Model", state: Memory, values: Integers, outputs: Integers, label: Any
    ) -> tuple[Memory, int]:
        *_, memory = self.steps(model, state, values, outputs, label)
        return memory, 0

    def steps(
        self, model: "Model", state: Memory, values: Integers, outputs: Integers, label: int
    ) -> Iterator[Memory]:
        """A copy of the state, once it has the example and again after each step of descent."""
        memory, logits = deepcopy(state), for_each_class(outputs[None])[0]
        gaps = GAPS.steps(logits.max() - logits, self.scales(model)[:1])
        strangeness = values[-1] if model.ood else 0
        self.layer.keep(memory, self._features(values[None])[0], gaps, strangeness, label)
        yield memory
        yield from (memory for _ in self.layer.descend(memory))

    def answer(
        self, model: "Model", state: Memory, values: Integers, outputs: Integers
    ) -> tuple[Integers, Integers]:
        features, (multiplier, shift) = self._features(values), self.gain(model)
        added = corrections(state.weights, features)
        added = np.diff(added) if model.outputs == 1 else added
        added = held(added, (LARGEST_OUTPUT - 1) // multiplier) * multiplier >> shift
        logits = held(held(outputs, LARGEST_OUTPUT) + added, LARGEST_OUTPUT)
        strangeness, answers = values[:, -1] * bool(model.ood), winners(logits)
        # A class that was never shown loses an answer only close to the winner's examples.
        is_taken = (state.seen[winners(outputs)] == 0) & (state.seen[answers] > 0)
        for at in np.flatnonzero(is_taken | (strangeness > FAMILIAR)):
            vouched = self.layer.vouched(state, features[at], answers[at])
            if is_taken[at] and vouched < 0:
                logits[at] = held(outputs[at], LARGEST_OUTPUT)
            if FAMILIAR < strangeness[at] <= vouched:
                strangeness[at] = FAMILIAR
        return logits, strangeness

    def _features(self, values: Integers) -> Integers:
        centred = (values[:, : len(self.tap.ends)] >> FEATURE_BITS) - (
            STEPS + 1 >> FEATURE_BITS + 1
        )
        constant = np.full(len(values), last_layer.CONSTANT)
        return np.column_stack([held(centred, last_layer.LARGEST_FEATURE), constant])


def _logit_scale(model: "Model") -> float:
    return float(getattr(model.head, "logit_scale", 0) or FLOAT_SCALE)


def descent_losses(model: "Model", X: "Given", y: Integers) -> Doubles:
    """(examples, 1 + steps): the loss as each example arrives, and after each step of its call.

    It is the mean over the examples that the device then keeps. A broken example has no row.
    """
    adapter = model.adapter()
    if not isinstance(kind := adapter.kind, ClassAdaptation) or model.task != "classify":
        raise InputError("Only a classifier learns by gradient descent on the device.")
    seen = kind.observe(model, model.readings(X), as_integers=False)
    state, losses = adapter.state, list[list[float]]()
    for at in np.flatnonzero(seen.usable):
        steps = kind.steps(model, state, seen.values[at], seen.outputs[at], y[at])
        losses.append([kind.layer.loss(state := next(steps))])
        losses[-1] += [kind.layer.loss(state) for _ in steps]
    return np.array(losses)
