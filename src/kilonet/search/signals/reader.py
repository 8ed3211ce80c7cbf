"""What convolutions read: rows of normalised samples, or of the powers in mel bands."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kilonet.graph import Sensor
from kilonet.graph.arrays import Floats
from kilonet.graph.ops.series import Series
from kilonet.graph.signal.mel import SILENCE, Mel
from kilonet.learn.views import Logarithm

FRAMES_AT_ONCE = 1024


@dataclass(frozen=True, eq=False)
class SeriesReader:
    sensors: tuple[Sensor, ...]
    series: Series  # the model's op. Its outputs reach to ±1.
    # (inputs,): those outputs, times these, are what training reads. A constant channel has 0, or
    # its idle weights would set the steps of int8.
    scales: Floats
    vectors: list[list[int]]  # the axes of each sensor that can be turned. They share one scale.
    logarithm: Logarithm | None  # for sound

    @property
    def zero(self) -> Floats:
        """The row of a sample that reads 0 on every channel."""
        return self.normalised(np.zeros(len(self.sensors), np.float32))

    def normalised(self, samples: Floats) -> Floats:
        levels, gains = np.array([self.series.levels, self.series.gains], np.float32)
        return np.asarray((samples - levels) * (gains * self.scales))

    def samples(self, rows: Floats) -> Floats:
        """The way back, as far as the guard accepts."""
        factors = np.array(self.series.gains) * self.scales
        x = self.series.levels + rows / np.where(factors > 0, factors, np.inf)
        return np.clip(
            x.astype(np.float32), *np.transpose([s.exact_ends for s in self.sensors]).astype("f4")
        )


def band_powers(samples: Floats, mel: Mel, sensors: Sequence[Sensor]) -> Floats:
    """(frames, channels x BANDS), in units of SILENCE."""
    advance, blocks = FRAMES_AT_ONCE * mel.step, []
    for start in range(0, len(samples) - mel.frame + 1, advance):
        block = samples[start : start + advance + mel.frame - mel.step]
        logs = [mel.logs(block[:, at, None], each)[0] for at, each in enumerate(sensors)]
        blocks.append(as_powers(np.hstack(logs)))
    return np.concatenate(blocks)


def as_powers(logs: Floats) -> Floats:
    """In units of SILENCE."""
    return np.maximum(np.exp(logs) / np.float32(SILENCE) - 1, 0)
