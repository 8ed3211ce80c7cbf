"""What the C's stream keeps between one sample and the next."""

import numpy as np

from kilonet.graph.arrays import Floats, Integers, Mask
from kilonet.graph.integer import INT16_ENDS, NO_READING
from kilonet.graph.model import Model
from kilonet.graph.ood import FAR
from kilonet.graph.op import Tensor
from kilonet.graph.ops.convolutions import Convolutions
from kilonet.graph.ops.front import IntegerFront
from kilonet.graph.signal.mel import Mel

FRAME_COUNTERS = 4
EVENT_BYTES = 18


def kept_frames(model: Model) -> Mel | None:
    """A stream keeps frames in place of samples where every window's frames fall alike."""
    mel = model.front.mel if model.window and isinstance(model.front, Convolutions) else None
    return mel if mel and model.window and not model.window.hop % mel.step else None


def as_readings(model: Model, integers: Tensor) -> Floats:
    """What the numbers that the `_int` functions take stand for."""
    return (integers / np.resize(model.input_scales, integers.shape[-1])).astype(np.float32)


def is_refused(model: Model, rows: Tensor) -> Mask:
    """For features or outputs in the stream's own number type."""
    return np.asarray(rows[:, 0] == NO_READING if model.has_int_functions else np.isnan(rows[:, 0]))


def kept_by_stream(model: Model, windows: Tensor) -> tuple[Integers, Tensor]:
    """The strangeness and the outputs of windows in the stream's own number type."""
    whole = model.has_int_functions
    if model.ood:
        return model.examine_int(windows) if whole else model.examine(windows)
    outputs = model.forward_int(windows) if whole else model.forward(windows)
    return FAR * is_refused(model, outputs), outputs


def culprits_of(model: Model, windows: Tensor) -> Integers:
    """The values of NAME_stream_explain, for windows in the stream's own number type."""
    if not model.has_int_functions:
        return model.explain(windows)
    least, most = blame_ends(model).T
    samples = windows.reshape(len(windows), -1, len(least)).astype(np.int64)
    excess = np.maximum(least - samples, samples - most).max(axis=1).clip(0)
    # Equal fractions of 16 bits give equal doubles, and unequal ones keep their order.
    furthest = (excess / (most - least + 1)).argmax(axis=1)
    readings = as_readings(model, windows)
    return np.where(model.accepts(readings), model.explain(readings), furthest)


def blame_ends(model: Model) -> Integers:
    """(channels, 2): a sample outside these can be blamed. So can one at an end of int16."""
    front = model.find(IntegerFront)[0]  # type: ignore[type-abstract]
    ends = np.clip(front.sample_ends, INT16_ENDS[0] + 1, INT16_ENDS[1] - 1)
    return np.where([[sensor.guarded] for sensor in model.sensors], ends, INT16_ENDS)


def stream_bytes(model: Model, int_bytes: int) -> int:
    """sizeof NAME_stream, for a model of windows."""
    sample, band = (2, 1) if model.has_int_functions else (4, 4)
    if isinstance(front := model.front, Convolutions) and (mel := kept_frames(model)):
        size = mel.frame * len(model.sensors) * sample + front.specs[0].size * band
        size += 4 * (FRAME_COUNTERS + bool(model.ood) + bool(front.stuck))
    else:
        size = model.specs[0].size * sample
        counters = 1 + model.has_int_functions * (1 + (model.task == "anomaly"))
        size += -size % int_bytes + counters * int_bytes
    if model.has_events:
        size += 4 * model.outputs + EVENT_BYTES
    return size + -size % int_bytes
