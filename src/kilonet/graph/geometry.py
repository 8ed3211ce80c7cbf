"""How a kernel slides over images. Channels come last, and a 1-D signal is an image of one row."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from math import prod

import numpy as np

from kilonet.errors import InputError
from kilonet.graph.arrays import Integers
from kilonet.graph.op import Spec, Tensor, require
from kilonet.graph.serial import stored

MOST_VALUES = 1 << 22  # in one tensor
NARROW = 8  # outputs in a row: with fewer, a kernel does better to slide down the columns


def check_size(*shape: int) -> None:
    require(all(size > 0 for size in shape))
    if prod(shape) > MOST_VALUES:
        raise InputError(
            f"The network has a tensor of {prod(shape):,} values, and the limit is "
            f"{MOST_VALUES:,}. Use a smaller network."
        )


@dataclass(frozen=True)
class Axis:
    size: int = stored("size")  # of the input
    outputs: int = stored("outputs")
    taps: int = stored("taps", 1)
    stride: int = stored("stride", 1)
    dilation: int = stored("dilation", 1)
    before: int = stored("before", 0)  # places of padding

    @classmethod
    def padded(
        cls, size: int, taps: int, stride: int, dilation: int, before: int, after: int
    ) -> "Axis":
        require(stride > 0)
        outputs = (before + size + after - (taps - 1) * dilation - 1) // stride + 1
        return cls(size, outputs, taps, stride, dilation if taps > 1 else 1, before)

    @classmethod
    def each(cls, size: int) -> "Axis":
        return cls(size, size)

    @classmethod
    def whole(cls, size: int) -> "Axis":
        return cls(size, 1, size)

    @property
    def reach(self) -> int:
        """How many places the kernel passes over, padding included."""
        return (self.outputs - 1) * self.stride + (self.taps - 1) * self.dilation + 1

    @property
    def inside(self) -> int:
        """How many of those hold the input."""
        return max(min(self.size, self.reach - self.before), 0)

    @property
    def pads(self) -> bool:
        return self.inside < self.reach

    @property
    def taps_inside(self) -> Integers:
        """(outputs,) for a kernel that is not dilated."""
        starts = np.arange(self.outputs) * self.stride - self.before
        return np.minimum(starts + self.taps, self.size) - np.maximum(starts, 0)

    @property
    def runs(self) -> list[tuple[int, int]]:
        """The places that lie a dilation apart are one run. Each length, and how many have it."""
        length, longer = divmod(self.size, self.dilation)
        found = [(length + 1, longer), (length, self.dilation - longer)]
        return [each for each in found if all(each)]

    def places(self, tap: int) -> slice:
        """Those of the padded input that one tap meets."""
        first = tap * self.dilation
        return slice(first, first + (self.outputs - 1) * self.stride + 1, self.stride)


@dataclass(frozen=True)
class Geometry:
    down: Axis = stored("down")
    across: Axis = stored("across")
    images: int = stored("images", 1)

    @classmethod
    def pointwise(cls, positions: int) -> "Geometry":
        return cls(Axis.each(1), Axis.each(positions))

    @property
    def positions(self) -> int:
        return self.images * self.down.outputs * self.across.outputs

    @property
    def taps(self) -> tuple[int, int]:
        return self.down.taps, self.across.taps

    @property
    def pads(self) -> bool:
        return self.down.pads or self.across.pads

    @property
    def is_pointwise(self) -> bool:
        return all(axis == Axis.each(axis.size) for axis in (self.down, self.across))

    @property
    def is_line(self) -> bool:
        return self.images == 1 and self.down == Axis.each(1)

    @property
    def reads_in_place(self) -> bool:
        """Whether each output's inputs lie side by side, at one distance from the next one's."""
        return self.is_pointwise or (self.is_line and self.across.dilation == 1 and not self.pads)

    @property
    def slides_down(self) -> bool:
        return self.across.outputs < min(NARROW, self.down.outputs)

    @property
    def order(self) -> list[tuple[int, int]]:
        """The taps in the order of summing: across the way that the kernel slides, then along."""
        rows, columns = map(range, self.taps)
        if self.slides_down:
            return list(product(rows, columns))
        return [(row, column) for column in columns for row in rows]

    def channels_of(self, x: Spec) -> int:
        return x.size // (self.images * self.down.size * self.across.size)

    def output_shape(self, x: Spec, inputs: int, outputs: int) -> tuple[int, ...]:
        """Raises InputError unless `x` holds such images, with `inputs` channels."""
        down, across = self.down, self.across
        for axis in (down, across):
            require(min(axis.outputs, axis.taps, axis.stride, axis.dilation, axis.inside) > 0)
            require(max(axis.stride, axis.dilation) <= MOST_VALUES)
        require(x.size == self.images * down.size * across.size * inputs)
        check_size(self.images, down.reach, across.reach, inputs)
        check_size(self.positions, outputs)
        images = (self.images,) if self.images > 1 else ()
        return (*images, down.outputs, across.outputs, outputs)

    def patches(self, x: Tensor, padding: float) -> Iterator[tuple[tuple[int, int], Tensor]]:
        """Each tap in turn, with the (images, down, across, channels) values that it meets."""
        down, across = self.down, self.across
        channels = prod(x.shape[1:]) // (self.images * down.size * across.size)
        images = x.reshape(-1, down.size, across.size, channels)[:, : down.inside, : across.inside]
        if self.pads:
            ends = [(a.before, a.reach - a.before - a.inside) for a in (down, across)]
            images = np.pad(images, [(0, 0), *ends, (0, 0)], constant_values=padding)
        for row, column in self.order:
            yield (row, column), images[:, down.places(row), across.places(column)]
