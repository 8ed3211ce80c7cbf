"""The few windows that the page draws: one of each class, and the worst mistakes."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from kilonet.graph import Model
from kilonet.graph.arrays import Floats, Integers
from kilonet.graph.indices import evenly_spread
from kilonet.graph.inputs import Readings
from kilonet.graph.ops.series import Series
from kilonet.graph.serial import stored
from kilonet.graph.signal.mel import SILENCE, Mel
from kilonet.graph.signal.spectrum import power_spectrum, taper
from kilonet.report import wording
from kilonet.results.record import Training
from kilonet.results.scores import TestSet

T = TypeVar("T")

MOST_CLASSES, MOST_SPECTRA, MOST_MISTAKES = 16, 10, 8
MOST_CHANNELS, LEAST_SHARE = 3, 0.1  # of the importance, for any channel but the first
MOST_WINDOWS = 50  # averaged in one spectrum
MOST_SAMPLES, FRAME_WIDTH = 400, 3  # in a picture; and how many of those a frame is as wide as
LEAST_SOUND_RATE, SHORTEST_SOUND = 2000, 512  # Hz, and samples in a window


@dataclass(frozen=True)
class Signal:
    """A class's spectrum."""

    label: str = stored("label")
    power: tuple[float, ...] = stored("power")  # the mean of several windows, from 0 Hz up


@dataclass(frozen=True)
class Trace:
    """One channel of a window: its samples, or for sound its spectrogram."""

    channel: str = stored("channel")
    samples: tuple[float, ...] = stored("samples", ())
    frames: tuple[tuple[int, ...], ...] = stored("frames", ())  # by band, in dB over silence
    hertz: tuple[float, ...] = stored("hertz", ())  # where the bands begin and end


@dataclass(frozen=True)
class Excerpt:
    title: str = stored("title")
    traces: tuple[Trace, ...] = stored("traces")
    place: str = stored("place", "")


@dataclass(frozen=True, eq=False)
class Kind:
    """The windows of a class, of a fault, or of a third of a target's range."""

    label: str
    windows: Readings
    rows: Integers


class WindowPicker:
    def __init__(self, model: Model, training: Training) -> None:
        self.model, self.training, self.mel = model, training, _mel(model, training)
        shares = [training.sensor_importance.get(name, 0) for name in model.inputs]
        first, *others = sorted(model.positions, key=lambda at: -shares[at])[:MOST_CHANNELS]
        self.channels = [first, *(at for at in others if shares[at] >= LEAST_SHARE)]

    def kinds(self, windows: Readings, answers: NDArray[Any], test: TestSet | None) -> list[Kind]:
        """Of the training windows. An anomaly model's faults are only in the test."""
        model, logs = self.model, self.training.logs
        if model.task == "anomaly":
            in_test = _by_class(list(logs.classes), test.x, test.y) if test else []
            faults = [each for each in in_test if each.label not in logs.normal]
            return [Kind("normal", windows, np.arange(len(answers))), *faults][:MOST_CLASSES]
        if model.classes:
            return _by_class(model.classes, windows, answers)[:MOST_CLASSES]
        thirds = np.array_split(np.argsort(answers[:, 0], kind="stable"), min(3, len(answers)))
        return [
            Kind(f"{level} {model.targets[0].name}", windows, rows)
            for level, rows in zip(("low", "middle", "high"), thirds, strict=False)
        ]

    def typical(self, kinds: list[Kind]) -> tuple[Excerpt, ...]:
        return tuple(
            Excerpt(each.label, self._traces(each.windows, each.rows[len(each.rows) // 2]))
            for each in kinds
        )

    def spectra(self, kinds: list[Kind]) -> tuple[Signal, ...]:
        """Of the channel that matters most. Sound has its spectrograms instead."""
        return () if self.mel else tuple(map(self._spectrum, kinds[:MOST_SPECTRA]))

    def worst(self, test: TestSet | None) -> tuple[Excerpt, ...]:
        if not (test and (places := test.places) and (mistakes := self.training.mistakes)):
            return ()
        excerpts = []
        for run in varied(mistakes.runs, lambda each: (each.label, each.answer))[:MOST_MISTAKES]:
            in_file = places.file == places.files.index(run.file)
            row = np.argmax(in_file & (places.line == run.worst_line))
            lines = wording.lines(run.file, run.worst_line, int(places.last_line[row]))
            title = f"{run.label}, answered as {run.answer}"
            if run.error is not None:
                title = f"{run.label} off by {run.error:+g}"
            excerpts.append(Excerpt(title, self._traces(test.x, row), f"{run.file}, {lines}"))
        return tuple(excerpts)

    def _traces(self, windows: Readings, row: np.integer[Any]) -> tuple[Trace, ...]:
        (window,) = windows[np.array([row])]
        return tuple(trace_of(self.model, self.mel, window[:, at], at) for at in self.channels)

    def _spectrum(self, kind: Kind) -> Signal:
        op, rows = self.model.window_op, kind.rows
        span = op.channels[self.channels[0]].span
        picked = rows[evenly_spread(len(rows), MOST_WINDOWS)]
        samples = kind.windows[picked][:, :, self.channels[0]].T
        centred = ((samples - samples.mean(axis=0, dtype=np.float64)) / span).clip(-1e6, 1e6)
        rising, falling = power_spectrum(centred.astype(np.float32) * taper(op.length)[:, None])
        power = np.concatenate([rising[:-1], falling[::-1]]).mean(axis=1, dtype=np.float64)
        return Signal(kind.label, tuple((power * span**2).tolist()))


def trace_of(
    model: Model, mel: Mel | None, samples: Floats, at: int, widest: int = MOST_SAMPLES
) -> Trace:
    channel = model.window_op.channels[at]
    if not mel:
        return Trace(channel.name, tuple(float(f"{x:.7g}") for x in _envelope(samples, widest)))
    with np.errstate(all="ignore"):  # a refused window may hold anything
        (logs,) = mel.logs(samples[:, None], channel)
    decibels = np.nan_to_num(10 * (logs - np.log(SILENCE)) / np.log(10)).clip(0, 200)
    parts = even_parts(decibels.round().astype(int), widest // FRAME_WIDTH)
    frames = tuple(tuple(part.max(axis=0).tolist()) for part in parts)
    hertz = tuple(mel.edges[end] * _rate(model) / mel.frame for end in (0, -1))
    return Trace(channel.name, frames=frames, hertz=hertz)


def _rate(model: Model) -> float:
    return model.dataset.rate or 1


def _mel(model: Model, training: Training) -> Mel | None:
    """The model's own bands, or the usual ones for sound that it takes in another way."""
    if isinstance(op := model.window_op, Series) and op.mel:
        return op.mel
    is_sound = any(map(wording.is_sound_file, training.logs.files))
    if is_sound and _rate(model) >= LEAST_SOUND_RATE and op.length >= SHORTEST_SOUND:
        return Mel.of(_rate(model), op.length, op.length // 8)
    return None


def _by_class(labels: list[str], windows: Readings, y: Integers) -> list[Kind]:
    order = wording.natural_order(labels)
    return [Kind(labels[at], windows, np.flatnonzero(y == at)) for at in order if at in y]


def varied(mistakes: Iterable[T], kind: Callable[[T], object]) -> list[T]:
    """The first of each kind of mistake, then the second of each, and so on."""
    seen: Counter[object] = Counter()

    def turn(mistake: T) -> int:
        seen[kind(mistake)] += 1
        return seen[kind(mistake)]

    return sorted(mistakes, key=turn)


def even_parts(values: NDArray[Any], most: int) -> list[NDArray[Any]]:
    """The longer ones are spread out, so that the axis of time stays straight."""
    count = min(len(values), most)
    return np.split(values, np.arange(1, count) * len(values) // count)


def _envelope(samples: Floats, most: int) -> list[float]:
    """A long signal keeps the least and the greatest sample of each short part, in their order."""
    if len(samples) <= most:
        return list(samples)
    parts = even_parts(samples, most // 2)
    return [part[at] for part in parts for at in sorted([part.argmin(), part.argmax()])]
