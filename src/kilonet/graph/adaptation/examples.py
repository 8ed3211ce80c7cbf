"""What the learning on the device sees of a row or a window. All of it is whole numbers."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np

from kilonet.graph.arrays import Floats, Integers, Mask
from kilonet.graph.graph import Graph
from kilonet.graph.heads import Outputs
from kilonet.graph.inputs import Readings
from kilonet.graph.integer import NO_READING
from kilonet.graph.min_max import MinMaxQuantizer
from kilonet.graph.op import FeatureOp, RangeCheck, Tensor, require
from kilonet.graph.ops.dense import Dense, IntegerDense
from kilonet.graph.running import outputs_of, runs

if TYPE_CHECKING:
    from kilonet.graph.model import Model

LARGEST_OUTPUT = 2**30
# "features" are what the first layer's guard reads, or all of a row's readings, in the log's units.
# "hidden" are the last dense layer's inputs, which in int8 are its 16-bit activations themselves.
Source = Literal["features", "hidden"]


@dataclass(frozen=True)
class Tap:
    """Values of one tensor, each as the steps of a MinMaxQuantizer."""

    source: Source
    ends: tuple[tuple[float, float], ...]  # of each value. If all are alike, the C needs no table.
    chosen: tuple[int, ...] = ()  # which of the source's values; by default the first few

    @property
    def quantizer(self) -> MinMaxQuantizer:
        return MinMaxQuantizer.of(self.ends)

    @property
    def positions(self) -> list[int]:
        return list(self.chosen or range(len(self.ends)))

    def scales(self, model: "Model") -> list[float]:
        """Of its values, where they are integers."""
        known = model.specs[tensor_of(model, self.source)].scales
        if self.source == "features" and model.has_int_functions:
            known = _feature_scales(model)
        is_scaled = known and self.source != "hidden"
        return [known[at] if is_scaled else 1 for at in self.positions]

    def check(self, model: "Model") -> None:
        require(len(self.positions) == len(self.ends) > 0 and np.abs(self.ends).max() < 1e37)
        require((self.quantizer.highs - self.quantizer.lows > 1e-30).all())
        require(max(self.positions) < model.specs[tensor_of(model, self.source)].size)


@dataclass(frozen=True, eq=False)
class Examples:
    values: Integers  # (rows, values)
    outputs: Integers  # (rows, outputs)
    usable: Mask  # (rows,)
    plain: Outputs | None = None  # None if the kind stands in for the network


def ends_in_arena(model: "Model") -> bool:
    """Whether its last layer works there, as that of images and that of a detector do."""
    return model.in_arena or model.task == "detect"


def tensor_of(model: "Model", source: Source) -> str:
    """Its name in the model's graph."""
    graph = model.graph
    if source == "hidden" and ends_in_arena(model):
        return graph.nodes[-1].input
    if source == "hidden":
        require(layers := graph.nodes_of(Dense, IntegerDense))
        return layers[-1].input
    if model.window and model.has_int_functions:
        return graph.nodes_of(RangeCheck)[0].input
    return next((node.output for node in graph.nodes_of(FeatureOp)), graph.inputs[0])


def tapped_tensors(
    model: "Model", sources: list[Source], x: Readings, as_integers: bool = False
) -> list[Tensor]:
    """(rows, values) each, in their own number types. Those of a refused row mean nothing."""
    graph: Graph = model.integer_graph if as_integers else model.graph
    names = [tensor_of(model, source) for source in sources]
    found = runs(graph, model.input, x, model.rows_per_block, as_integers, names) if names else ()
    blocks = ([run.tensors[name] for name in names] for run in found)
    return list(map(np.concatenate, zip(*blocks, strict=True)))


def tapped_examples(
    model: "Model", taps: tuple[Tap, ...], scales: tuple[float, ...], x: Readings, as_integers: bool
) -> Examples:
    plain = outputs_of(model, x, as_integers)
    tensors = tapped_tensors(model, [tap.source for tap in taps], x, as_integers)
    values = [np.empty((len(plain.raw), 0), np.int64)]
    with np.errstate(all="ignore"):
        for tap, tensor in zip(taps, tensors, strict=True):
            own = tensor[:, tap.positions]
            values.append(tap.quantizer.steps(own, tap.scales(model)))
    if plain.strangeness is not None:
        values.append(plain.strangeness[:, None])
    outputs = whole_outputs(plain.raw, scales) if plain.raw.dtype == np.float32 else plain.raw
    outputs = np.where(plain.accepted[:, None], outputs, 0).astype(np.int64)
    return Examples(np.hstack(values), outputs, plain.accepted, plain)


def whole_outputs(values: Floats, scales: tuple[float, ...]) -> Integers:
    """Halves round away from zero, sizes stop at LARGEST_OUTPUT, and NaN is NO_READING."""
    with np.errstate(all="ignore"):
        scaled = values * np.array(scales, np.float32)
        sizes = np.minimum(np.abs(scaled) + np.float32(0.5), LARGEST_OUTPUT).astype(np.int64)
    return np.where(np.isfinite(values), np.where(scaled < 0, -sizes, sizes), NO_READING)


def _feature_scales(model: "Model") -> tuple[float, ...]:
    if not model.window:
        return tuple(model.input_scales)
    return next(op.feature_scales for op in model.ops if hasattr(op, "feature_scales"))
