"""What the C's stream keeps between one sample and the next."""

import numpy as np

from kilonet.model.arrays import Floats, Integers, Mask
from kilonet.model.familiarity import FAR
from kilonet.model.integer import NO_READING
from kilonet.model.model import Model
from kilonet.model.signal.mel import Mel
from kilonet.model.stage import Tensor
from kilonet.model.stages.convolutions import Convolutions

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
    if model.familiarity:
        return model.examine_int(windows) if whole else model.examine(windows)
    outputs = model.forward_int(windows) if whole else model.forward(windows)
    return FAR * is_refused(model, outputs), outputs


def stream_bytes(model: Model, int_bytes: int) -> int:
    """sizeof NAME_stream, for a model of windows."""
    sample, band = (2, 1) if model.has_int_functions else (4, 4)
    if isinstance(front := model.front, Convolutions) and (mel := kept_frames(model)):
        size = mel.frame * len(model.sensors) * sample + front.specs[0].size * band
        size += 4 * (FRAME_COUNTERS + bool(model.familiarity))
    else:
        size = model.specs[0].size * sample
        counters = 1 + model.has_int_functions * (1 + (model.task == "anomaly"))
        size += -size % int_bytes + counters * int_bytes
    if model.has_events:
        size += 4 * model.outputs * (model.task == "classify") + EVENT_BYTES
    return size + -size % int_bytes
