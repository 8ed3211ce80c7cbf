"""Recordings for a detector's proof, made from its channels' ranges or cut from the user's."""

import numpy as np

from kilonet.device.interfaces.row_probes import in_range, one_odd_reading
from kilonet.device.interfaces.window_probes import NOISE_SHARE, TONE_SHARE
from kilonet.graph import Model
from kilonet.graph.arrays import Floats
from kilonet.graph.detector_state import longest_memory

WORK, MOST_STEPS = 1_000_000, 200  # operations of the longest run, where no ring needs more
QUIETEST = 0.02  # of the bursts, in half spans
FLAT_STEPS = 3
SEARCHED = 20  # times as many of the user's samples as are taken, for a first event


def steps_of_a_run(model: Model) -> int:
    """Enough for every ring to turn, and for several events."""
    head = model.detection
    fewest = longest_memory(model) + head.first_step + 6 * (head.patience + 2)
    return max(fewest, min(WORK // model.cost.operations, MOST_STEPS))


def bursts(model: Model, count: int, seed: int = 0) -> Floats:
    """(count, channels): tones in noise, which change as often as events come."""
    rng, channels = np.random.default_rng(seed), len(model.sensors)
    length = (model.detection.patience + 2) * model.input.shape[0]
    shape = (count // length + 1, 1, channels)
    phases = np.arange(length)[:, None] * np.pi * rng.random(shape) ** 3 + rng.uniform(0, 6, shape)
    signals = TONE_SHARE * np.sin(phases) + NOISE_SHARE * rng.uniform(-1, 1, phases.shape)
    signals[1::2] *= QUIETEST ** rng.random((len(signals[1::2]), 1, 1))
    return in_range(model, signals).reshape(-1, channels)[:count]


def probe_recording(model: Model) -> Floats:
    """Long runs of bursts. Between them come broken samples, the guard's ends, and stillness."""
    hop, sensors = model.input.shape[0], model.sensors
    run, broken = steps_of_a_run(model) * hop, np.full((1, len(sensors)), np.nan)
    ends = np.transpose(
        model.accepted if model.has_int_functions else [sensor.exact_ends for sensor in sensors]
    )
    odd = [one_odd_reading(model)]
    if model.has_int_functions:  # one step past each end, in one channel at a time
        moves = np.diag(1 / np.array(model.input_scales))
        odd += [ends[0] - moves, ends[1] + moves]
    flat = (*ends, [sensor.offset for sensor in sensors], np.zeros(len(sensors)))
    parts = [bursts(model, hop + hop // 2, 1), broken, bursts(model, run), *odd, broken]
    parts += [ends[np.arange(FLAT_STEPS * hop) % 2]]
    parts += [np.tile(each, (FLAT_STEPS * hop, 1)) for each in flat]
    parts += [bursts(model, run // 2, 2), broken, bursts(model, run // 2, 3)]
    return np.concatenate(parts, dtype=np.float32)


def around_events(model: Model, samples: Floats, count: int) -> Floats:
    """So many of the samples, from a little before the first event that comes soon."""
    if len(samples) <= count:
        return samples
    middles = model.detect(samples[: SEARCHED * count]).middles
    start = max(min(middles[0] - count // 4, len(samples) - count), 0) if len(middles) else 0
    return samples[start : start + count]
