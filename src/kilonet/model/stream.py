"""What the C's stream keeps between one sample and the next."""

from kilonet.model.model import Model
from kilonet.model.signal.mel import Mel
from kilonet.model.stages.convolutions import Convolutions

FRAME_COUNTERS = 4


def kept_frames(model: Model) -> Mel | None:
    """A stream keeps frames in place of samples where every window's frames fall alike."""
    mel = model.front.mel if model.window and isinstance(model.front, Convolutions) else None
    return mel if mel and model.window and not model.window.hop % mel.step else None


def stream_bytes(model: Model, int_bytes: int) -> int:
    """sizeof NAME_stream, for a model of windows."""
    sample, band = (2, 1) if model.has_int_functions else (4, 4)
    if isinstance(front := model.front, Convolutions) and (mel := kept_frames(model)):
        frames = front.specs[0].size * band
        return mel.frame * len(model.sensors) * sample + frames + 4 * FRAME_COUNTERS
    window = model.specs[0].size * sample
    counters = 1 + model.has_int_functions * (1 + (model.task == "anomaly"))
    return window + -window % int_bytes + counters * int_bytes
