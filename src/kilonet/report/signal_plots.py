"""A windowed model's signals. The many small pictures need no figure, so they cost little time."""

import io
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.image import imsave

from kilonet.graph import Model
from kilonet.graph.arrays import Doubles
from kilonet.report.plot_data import PlotData
from kilonet.report.plots import Curve, Plot, colour, data_address, line_plot
from kilonet.report.window_data import Excerpt, Trace
from kilonet.report.wording import amount, counted, range_of, with_unit

DECIBELS = 70  # from the loudest band down to black
_LINE = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 -8 {width} 216" preserveAspectRatio="none">'
    '<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="1.1" '
    'stroke-linejoin="round" vector-effect="non-scaling-stroke"/></svg>'
)


@dataclass(frozen=True)
class Strip:
    channel: str
    scale: str  # from the bottom of the picture to its top
    picture: str


@dataclass(frozen=True)
class Card:
    title: str
    place: str
    strips: tuple[Strip, ...]


@dataclass(frozen=True)
class Gallery:
    cards: tuple[Card, ...]
    caption: str


def galleries(model: Model, data: PlotData) -> tuple[Gallery, Gallery]:
    """A window of each class, and the worst mistakes. A wild mistake must not flatten the first."""
    return _gallery(model, data.typical, ()), _gallery(model, data.worst, data.typical)


def _gallery(model: Model, shown: Sequence[Excerpt], also_on_scale: Sequence[Excerpt]) -> Gallery:
    traces = [trace for each in (*shown, *also_on_scale) for trace in each.traces]
    cards = (Card(each.title, each.place, strips_of(model, each.traces, traces)) for each in shown)
    return Gallery(tuple(cards), _caption(model, is_sound=any(trace.frames for trace in traces)))


def strips_of(model: Model, shown: Sequence[Trace], on_scale: Sequence[Trace]) -> tuple[Strip, ...]:
    units, strips = {sensor.name: sensor.unit for sensor in model.sensors}, []
    for at, trace in enumerate(shown):
        alike = [each for each in on_scale if each.channel == trace.channel]
        if trace.frames:
            strips.append(_spectrogram(trace, alike))
        elif trace.samples:
            strips.append(_line(trace, alike, units.get(trace.channel, ""), colour(at)))
    return tuple(strips)


def line_picture(shares: Doubles, stroke: str) -> str:
    """0 is at the bottom, and 1 at the top."""
    points = " ".join(f"{x},{200 * (1 - y):.0f}" for x, y in enumerate(shares))
    svg = _LINE.format(width=len(shares) - 1, points=points, colour=stroke)
    return data_address("svg+xml", svg.encode())


def mean_spectrum(model: Model, data: PlotData) -> Plot | None:
    if not data.signals:
        return None
    rate = model.dataset.rate
    spectra = [
        Curve(each.label, np.linspace(0, (rate or 1) / 2, len(each.power))[1:], each.power[1:])
        for each in data.signals
    ]
    across = "Hz" if rate else "cycles a sample"
    return line_plot(f"Mean spectrum of {data.channel}", across, "power", spectra, log=True)


def _caption(model: Model, is_sound: bool) -> str:
    samples, rate = model.dataset.window or 0, model.dataset.rate
    length = counted(samples, "sample")
    if rate:
        length = f"{amount(samples / rate, 's')} ({length})"
    if is_sound:
        return (
            f"Spectrograms of {length}. Pitch rises upwards, on the mel scale. Brighter is louder, "
            f"over {DECIBELS} dB, on one scale in these pictures."
        )
    which = "The channels that matter most, over" if len(model.sensors) > 1 else "Each is"
    return f"{which} {length}. A channel has the same scale in these pictures."


def _line(trace: Trace, alike: list[Trace], unit: str, stroke: str) -> Strip:
    every = np.concatenate([each.samples for each in alike])
    low, high = every.min(), every.max()
    shares = (np.array(trace.samples) - low) / (high - low) if high > low else 0 * every + 0.5
    name = with_unit(trace.channel, unit)
    return Strip(name, range_of([low, high]), line_picture(shares, stroke))


def _spectrogram(trace: Trace, alike: list[Trace]) -> Strip:
    loudest, png = max(np.max(each.frames) for each in alike if each.frames), io.BytesIO()
    ends = (loudest - DECIBELS, loudest)
    imsave(png, np.transpose(trace.frames), *ends, "magma", "png", "lower", metadata={})
    scale = " to ".join(f"{end:,.0f}" for end in trace.hertz)
    return Strip(trace.channel, f"{scale} Hz", data_address("png", png.getvalue()))
