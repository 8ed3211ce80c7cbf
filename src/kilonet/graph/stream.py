"""What the C's stream keeps between one sample and the next."""

from math import prod

import numpy as np

from kilonet.graph.adaptation.calls import example_members
from kilonet.graph.arrays import Floats, Integers, Mask
from kilonet.graph.detector_state import detector_state
from kilonet.graph.integer import INT16_ENDS, NO_READING
from kilonet.graph.model import Model
from kilonet.graph.ood import FAR
from kilonet.graph.op import Tensor
from kilonet.graph.ops.series import Series
from kilonet.graph.ops.window import IntegerWindowOp
from kilonet.graph.signal.mel import Mel
from kilonet.graph.state import Variable

_EVENT_STATE = {
    "confidence": "percent; 0 if the answer was unknown",
    "event": "the class that has fired and not yet been asked for",
    "event_confidence": "",
    "state": "the steady answer",
    "vote": "the latest window's",
    "agreed": "windows in a row with that vote",
    "missed": "windows in a row that differ from the steady answer",
    "resting": "windows until the next event may fire",
    "agree": "this and the next three are the rule",
    "sure": "",
    "release": "",
    "rest": "",
}


def kept_frames(model: Model) -> Mel | None:
    """A stream keeps frames in place of samples where every window's frames fall alike."""
    series, hop = model.as_float.find(Series), model.dataset.hop
    return mel if series and hop and (mel := series[0].mel) and not hop % mel.step else None


def stream_state(model: Model) -> list[Variable]:
    """The members of NAME_stream: its ops' state, then any window and what became of the last."""
    if model.task == "detect":
        return [*detector_state(model), *_example(model)]
    if not model.window:
        return [*model.graph.state, *_example(model)]
    number, latest = "int32_t" if model.has_int_functions else "float", "of the latest window"
    state = [*model.graph.state, *(_frames if kept_frames(model) else _samples)(model)]
    if model.task == "classify":
        state.append(Variable("logits", number, model.outputs, f"{latest}, as are the next two"))
        state.append(Variable("strangeness", "int16_t"))
    elif model.task == "anomaly":
        state.append(Variable("score", number, meaning=f"{latest}, as are the next two"))
        state.append(Variable("culprit", "int16_t"))
    if model.has_events:
        state += (Variable(name, "int16_t", meaning=each) for name, each in _EVENT_STATE.items())
    return [*state, *_example(model)]


def _example(model: Model) -> list[Variable]:
    if not model.adaptation:
        return []
    members = tuple(example_members(model))
    state = [Variable("example", "example", meaning="the latest, to learn from", members=members)]
    if model.task == "detect":
        state.append(Variable("strength", "int32_t", meaning="how much it is like an event"))
        state.append(Variable("age", "int", meaning="steps since it"))
    return state


def _samples(model: Model) -> list[Variable]:
    counters = {"count": "of samples in the window; below zero while samples are being skipped"}
    if whole := model.has_int_functions:
        which = "is not finite" if model.task == "anomaly" else "int16 cannot hold"
        counters["unreadable"] = f"pushes until a float that {which} has left the window"
        if model.task == "anomaly":
            counters["beyond"] = "the same for one that int16 cannot hold"
    window = Variable("window", "int16_t" if whole else "float", model.input.size)
    return [window, *(Variable(name, "int", meaning=each) for name, each in counters.items())]


def _frames(model: Model) -> list[Variable]:
    (series,), whole = model.as_float.find(Series), model.has_int_functions
    assert series.mel
    counters = {
        "count": "of samples in the frame; below zero before the first",
        "oldest": "where the ring starts",
        "due": "samples until the next answer",
        "unreadable": "pushes from the latest answer to a window that the guard passes",
    }
    if series.stuck:
        counters["flat"] = "frames in a row whose samples stood still"
    if model.ood:
        counters["broken"] = "above zero if the next window to be judged holds a bad reading"
    sample, band = ("int16_t", "int8_t") if whole else ("float", "float")
    frame = series.mel.frame * len(series.channels)
    return [
        Variable("samples", sample, frame, "of the frame that is being filled"),
        Variable("frames", band, prod(series.shape), "a ring that holds one window's"),
        *(Variable(name, "int32_t", meaning=each) for name, each in counters.items()),
    ]


def as_readings(model: Model, integers: Tensor) -> Floats:
    """What the numbers that the `_int` functions take stand for."""
    return (integers / np.resize(model.input_scales, integers.shape[-1])).astype(np.float32)


def is_refused(model: Model, rows: Tensor) -> Mask:
    """For outputs in the stream's own number type."""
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
    if model.has_learnt:
        return model.head.explain(model.adapter().outputs(model.readings(windows, True), True))
    least, most = blame_ends(model).T
    samples = windows.reshape(len(windows), -1, len(least)).astype(np.int64)
    excess = np.maximum(least - samples, samples - most).max(axis=1).clip(0)
    # Equal fractions of 16 bits give equal doubles, and unequal ones keep their order.
    furthest = (excess / (most - least + 1)).argmax(axis=1)
    readings = as_readings(model, windows)
    return np.where(model.accepts(readings), model.explain(readings), furthest)


def blame_ends(model: Model) -> Integers:
    """(channels, 2): a sample outside these can be blamed. So can one at an end of int16."""
    ends = np.clip(model.find(IntegerWindowOp)[0].sample_ends, INT16_ENDS[0] + 1, INT16_ENDS[1] - 1)
    return np.where([[sensor.guarded] for sensor in model.sensors], ends, INT16_ENDS)
