"""Reference readings correct each output's offset and gain.

The correction is the ridge regression of the errors on the outputs. The state holds its exact sums,
so the order of the readings does not matter. The ridge holds only the gain back: one reading moves
just the offset, and readings that lie close together hardly change the gain.
"""

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from kilonet.graph.adaptation.examples import LARGEST_OUTPUT
from kilonet.graph.adaptation.kind import BAD_LABEL, Adaptation
from kilonet.graph.adaptation.layout import member
from kilonet.graph.arrays import Doubles, Floats, Integers
from kilonet.graph.inputs import Readings
from kilonet.graph.integer import NO_READING
from kilonet.graph.op import RangeCheck, require
from kilonet.graph.serial import Signed, stored

if TYPE_CHECKING:
    from kilonet.graph.model import Model

# The sums count in steps, of which an output's usual range has at most 2^RANGE_BITS.
RANGE_BITS = 16
FURTHEST = 2**19  # steps: of an output from its middle, and of a reference from the output
MOST_READINGS = 1024  # then the sums are halved. With FURTHEST, every product stays below 2^59.
GAIN_BITS = 16
LEAST_GAIN, MOST_GAIN = (
    -3 << GAIN_BITS - 2,
    3 << GAIN_BITS,
)  # added to 1: from a quarter to fourfold
FLOAT_BITS = 24  # a float32 model's largest usual output is rounded to so many
# The ridge is (error / USUAL_GAIN)^2, where the error is the model's own, as a share of the range.
USUAL_GAIN = 0.25
LEAST_ERROR, USUAL_ERROR, MOST_ERROR = 0.0125, 0.02, 0.05
PROBES = 512


@dataclass(frozen=True, eq=False)
class Calibration:
    """Each member has a value for each output."""

    squares: Integers = member("uint32_t", "the sum of squared outputs: low word, high word")
    products: Integers = member("uint32_t", "the same of output times error")
    outputs: Integers = member("int32_t", "their sum, in steps from the middle of their range")
    errors: Integers = member("int32_t", "the sum of reference less output, in steps")
    count: Integers = member("int32_t", "of the readings in those sums")
    centre: Integers = member("int32_t", "their mean output")
    offset: Integers = member("int32_t", "the correction there")
    gain: Integers = member("int32_t", f"and its slope, times 2^{GAIN_BITS}")


@dataclass(frozen=True, eq=False)
class NumberAdaptation(Adaptation, kind="numbers"):
    middles: tuple[Signed, ...] = stored("middles")  # of the whole outputs' usual ranges
    shifts: tuple[int, ...] = stored("shifts")  # from whole outputs to steps
    ridges: tuple[int, ...] = stored("ridges")  # in squared steps

    tasks = ("regress",)

    @classmethod
    def prepare(
        cls, model: "Model", x: Readings | None, y: Floats | Integers | None, earlier: Self | None
    ) -> Self:
        low, high, errors = _usual_outputs(model, x, y)
        largest = np.maximum(np.maximum(np.abs(low), np.abs(high)), 1e-20)
        own = np.ldexp(1.0, FLOAT_BITS - np.frexp(largest)[1])
        scales = np.array(model.output_spec.scales or own)
        widths = np.maximum((high - low) * scales, 1)
        shifts = np.clip(np.frexp(widths)[1] - RANGE_BITS, 0, RANGE_BITS)
        ridges = np.square(np.ldexp(widths, -shifts) * errors / USUAL_GAIN)
        middles = np.clip((low + high) / 2 * scales, -LARGEST_OUTPUT, LARGEST_OUTPUT)
        return cls(
            *(
                tuple(map(round, each.tolist()))
                for each in (middles, shifts, np.maximum(ridges, 1))
            ),
            float_scales=() if model.output_spec.scales else tuple(own.tolist()),
        )

    def check(self, model: "Model") -> None:
        require(len(self.middles) == len(self.shifts) == len(self.ridges) == model.outputs)
        require(max(map(abs, self.middles)) <= LARGEST_OUTPUT and max(self.shifts) <= RANGE_BITS)
        require(min(self.ridges) > 0 and max(self.ridges) < 2**31)

    def fresh(self, model: "Model") -> Calibration:
        wide = (np.zeros((model.outputs, 2), np.int64) for _ in range(2))
        return Calibration(*wide, *np.zeros((6, model.outputs), np.int64))

    def busiest(self, model: "Model") -> Calibration:
        return self.fresh(model)  # no loop depends on the state

    def learn(
        self, model: "Model", state: Calibration, values: Integers, outputs: Integers, label: Any
    ) -> tuple[Calibration, int]:
        given = np.flatnonzero(label != NO_READING)
        places = _nearest(outputs - self.middles, 1 << np.array(self.shifts))
        errors = _nearest(label - outputs, 1 << np.array(self.shifts))
        if not len(given) or np.abs([places[given], errors[given]]).max() > FURTHEST:
            return state, BAD_LABEL
        new = Calibration(*(getattr(state, each.name).copy() for each in fields(state)))
        for at in given.tolist():
            self._add(new, at, int(places[at]), int(errors[at]))
        return new, 0

    def answer(
        self, model: "Model", state: Calibration, values: Integers, outputs: Integers
    ) -> tuple[Integers, Integers]:
        slopes = _nearest((outputs - state.centre) * state.gain, 1 << GAIN_BITS)
        return _held(outputs + state.offset + slopes), np.zeros(len(outputs), np.int64)

    def _add(self, state: Calibration, at: int, place: int, error: int) -> None:
        sums = [state.count[at], state.outputs[at], state.errors[at]]
        sums += [_joined(state.squares[at]), _joined(state.products[at])]
        kept = _nearest(np.array(sums), 2 if sums[0] == MOST_READINGS else 1)
        added = kept + np.array([1, place, error, place * place, place * error])
        count, places, errors, squares, products = added.tolist()
        state.count[at], state.outputs[at], state.errors[at] = count, places, errors
        state.squares[at], state.products[at] = _parted(squares), _parted(products)
        unit = 1 << self.shifts[at]
        state.centre[at] = _held(self.middles[at] + _nearest(places * unit, count))
        state.offset[at] = _held(_nearest(errors * unit, count))
        spread = max(count * squares - places * places, 0) + count * self.ridges[at]
        covariance = count * products - places * errors
        gain = min(abs(covariance << GAIN_BITS) // spread, MOST_GAIN)
        state.gain[at] = max(-gain, LEAST_GAIN) if covariance < 0 else gain


def _usual_outputs(
    model: "Model", x: Readings | None, y: Floats | Integers | None
) -> tuple[Doubles, Doubles, Doubles]:
    """For each output: its ends, and the model's error as a share of the distance between them."""
    errors = np.full(model.outputs, USUAL_ERROR)
    outputs = np.empty((0, model.outputs)) if x is None else model.forward(x).astype(np.float64)
    known = np.isfinite(outputs).all(axis=1)
    if known.sum() < PROBES // 16:  # too few to show the range
        outputs, y = _made_up_outputs(model), None
    else:
        outputs = outputs[known]
    low, high = np.percentile(outputs, [1, 99], axis=0)
    if y is not None:
        missed = np.nan_to_num(
            np.asarray(y, np.float64).reshape(-1, model.outputs)[known] - outputs
        ).std(axis=0)
        errors = np.clip(missed / np.maximum(high - low, 1e-30), LEAST_ERROR, MOST_ERROR)
    return low, high, errors


def _made_up_outputs(model: "Model") -> Doubles:
    """For rows spread over the ranges of the network's inputs."""
    floats = model.as_float
    low, high = np.array([(each.low, each.high) for each in model.network_inputs]).T
    shares = np.arange(PROBES * len(low)).reshape(PROBES, -1) ** 2 * (5**0.5 - 1) / 2 % 1
    network = floats.graph.part(floats.graph.nodes_of(RangeCheck)[0].inputs)
    raw = network.run((low + shares * (high - low)).astype(np.float32)).tensors[network.outputs[0]]
    return floats.head.values([raw], floats.output_spec).astype(np.float64)


def _nearest(value: Any, divisor: Any) -> Any:
    """value / divisor, with halves rounded away from zero."""
    return np.sign(value) * ((np.abs(value) + divisor // 2) // divisor)


def _held(value: Any) -> Any:
    return np.clip(value, -LARGEST_OUTPUT, LARGEST_OUTPUT)


def _joined(words: Integers) -> int:
    return int(words.astype("<u4").view("<i8")[0])


def _parted(value: int) -> Any:
    return np.array([value], "<i8").view("<u4")
