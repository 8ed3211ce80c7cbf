"""Sound as frames of the logarithm of its power, in bands that widen as the ear's do."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kilonet.graph import routines
from kilonet.graph.arrays import Floats, Integers, Mask
from kilonet.graph.integer import INT16_ENDS
from kilonet.graph.op import require
from kilonet.graph.sensor import Quantity
from kilonet.graph.serial import stored
from kilonet.graph.signal import integer_spectrum, scaled, spectrum

BANDS = 24
FRAME_SECONDS, STEP_SECONDS = 0.032, 0.02
SHORTEST_FRAME, LONGEST_FRAME = 128, 2048
LOWEST_HERTZ, MEL_KNEE = 60, 700
SHORTEST_STEP = 0.3  # of a frame
# The power of a band that counts as silence, in squared spans. In a 16-bit recording at full scale,
# that is noise of about two counts.
SILENCE = 1e-10
LOG_POINT = 10  # the binary places of an integer frame's logarithms
# A stream keeps no window of samples, and comparing each would slow every push. So a sound counts
# as stuck if so many samples in the middle of each frame are equal.
FLAT_SAMPLES = 8


@dataclass(frozen=True)
class Mel:
    frame: int = stored("frame")  # samples, a power of two
    step: int = stored("step")  # from one frame to the next
    edges: tuple[int, ...] = stored("edges")  # band b sums the bins from edge b up to edge b + 2

    @classmethod
    def of(cls, rate: float, hop: int, longest_frame: int) -> "Mel":
        """The step divides the hop if it can, so that a stream computes each frame once."""
        most = min(LONGEST_FRAME, max(longest_frame, SHORTEST_FRAME))
        wanted = np.clip(FRAME_SECONDS * rate, SHORTEST_FRAME, 1 << most.bit_length() - 1)
        frame = 1 << round(np.log2(wanted))
        usual = int(np.clip(round(STEP_SECONDS * rate), frame // 2, frame * 7 // 8))
        steps = [step for step in range(int(SHORTEST_STEP * frame), frame + 1) if not hop % step]
        step = min(steps, key=lambda step: abs(np.log(step / usual)), default=usual)
        hertz = np.geomspace(LOWEST_HERTZ + MEL_KNEE, rate / 2 + MEL_KNEE, BANDS + 2) - MEL_KNEE
        bins, order = np.maximum(np.rint(hertz * frame / rate), 1), np.arange(BANDS + 2)
        rising = np.maximum.accumulate(bins - order) + order  # so that no part is empty
        return cls(frame, step, tuple(rising.astype(int).tolist()))

    def check(self, length: int) -> None:
        require(self.frame == spectrum.fft_length(self.frame) and 0 < self.step <= self.frame)
        require(SHORTEST_FRAME <= self.frame <= min(LONGEST_FRAME, length))
        require(len(self.edges) == BANDS + 2 and self.edges[-1] <= self.frame // 2)
        require(all(low < high for low, high in pairwise(self.edges)))

    def count(self, length: int) -> int:
        """Of a window's frames."""
        return (length - self.frame) // self.step + 1

    def lead(self, length: int) -> int:
        """The samples before a window's first frame. Its last frame ends with it."""
        return (length - self.frame) % self.step

    @property
    def operations(self) -> int:
        """About how many multiplications and additions a frame takes."""
        return 2 * self.frame * self.frame.bit_length()

    @property
    def parts(self) -> Integers:
        """(bins from 0 to the middle, 2): the part that each bin and its mirror are added to.

        A band is two parts. The part numbered BANDS + 1 takes what belongs to none.
        """
        points = self.frame // 2
        part = (np.searchsorted(self.edges, np.arange(points + 1), side="right") - 1) % (BANDS + 2)
        found = np.column_stack([part[: points // 2 + 1], part[: points // 2 - 1 : -1]])
        found[-1, 1] = BANDS + 1  # the middle is its own mirror
        return found

    def is_flat(self, samples: NDArray[Any]) -> Mask:
        """(channels, rows) from (channels, length, rows). Floats are compared by their bits."""
        middles = self._starts(samples.shape[1]) + self.frame // 2
        runs = samples[:, middles[:, None] + np.arange(FLAT_SAMPLES)]
        runs = runs.view(np.uint32) if runs.dtype == np.float32 else runs
        return np.asarray((runs == runs[:, :, :1]).all(axis=(1, 2)))

    def logs(self, samples: Floats, channel: Quantity) -> Floats:
        """(rows, frames, BANDS) from (length, rows)."""
        shares = (samples - np.float32(channel.offset)) * np.float32(1 / channel.span)
        powers = spectrum.power_spectrum(self._frames(shares) * spectrum.taper(self.frame)[:, None])
        return self._by_row(routines.log(self._bands(powers) + np.float32(SILENCE)), samples)

    def integer_logs(self, samples: Integers, channel: Quantity, scale: float) -> Integers:
        """The same, less ln(`power_unit`), with LOG_POINT binary places."""
        centred = samples - self.integer_offset(channel, scale)
        powers = integer_spectrum.power_spectrum(self._frames(centred))
        logs = scaled.fixed_log(self._bands(powers) + self.integer_silence(channel, scale), 0)
        return self._by_row(logs >> scaled.POINT - LOG_POINT, samples)

    def power_unit(self, channel: Quantity, scale: float) -> float:
        """What an integer power of 1 is worth."""
        return integer_spectrum.power_unit(self.frame) / (channel.span * scale) ** 2

    @staticmethod
    def integer_offset(channel: Quantity, scale: float) -> int:
        return round(float(np.clip(channel.offset * scale, *INT16_ENDS)))

    def integer_silence(self, channel: Quantity, scale: float) -> int:
        return max(round(SILENCE / self.power_unit(channel, scale)), 1)

    def _starts(self, length: int) -> Integers:
        return np.arange(self.lead(length), length - self.frame + 1, self.step)

    def _frames(self, samples: NDArray[Any]) -> NDArray[Any]:
        """(frame, frames x rows)"""
        starts = self._starts(len(samples))
        return samples[np.arange(self.frame)[:, None] + starts].reshape(self.frame, -1)

    def _bands(self, powers: tuple[NDArray[Any], NDArray[Any]]) -> NDArray[Any]:
        sums = np.zeros((BANDS + 2, powers[0].shape[1]), powers[0].dtype)
        for (low, high), rising, falling in zip(self.parts.tolist(), *powers, strict=True):
            sums[low] += rising
            sums[high] += falling
        return np.asarray(sums[:BANDS] + sums[1 : BANDS + 1])

    @staticmethod
    def _by_row(bands: NDArray[Any], samples: NDArray[Any]) -> NDArray[Any]:
        return bands.reshape(BANDS, -1, samples.shape[1]).transpose(2, 1, 0)
