"""A signal and a spectrum for each class of a windowed model."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kilonet.model import Model
from kilonet.model.signal.spectrum import fft_length, power_spectrum, taper
from kilonet.report.plots import Line, Plot, line_plot

MOST_CLASSES = 8
MOST_WINDOWS = 50  # averaged in one spectrum


def signal_plots(model: Model, windows: Any, answers: NDArray[Any]) -> list[Plot]:
    """`windows` are the training windows; they are drawn in the channel that is used most."""
    front = model.front
    assert front
    channel = int(np.bincount([front.features[i].channel for i in model.positions]).argmax())
    sensor, rate = front.channels[channel], front.rate
    time = np.arange(front.length) / (rate or 1)
    frequency = np.fft.rfftfreq(fft_length(front.length), 1 / (rate or 1))
    plots, spectra = [], []
    for label, rows in _kinds(model, answers):
        picked = rows[np.linspace(0, len(rows) - 1, min(len(rows), MOST_WINDOWS)).astype(int)]
        samples = windows[picked][:, :, channel].T
        swings = (samples - samples.mean(axis=0, dtype=np.float64)) / sensor.span
        rising, falling = power_spectrum(swings.astype(np.float32) * taper(front.length)[:, None])
        power = np.concatenate([rising[:-1], falling[::-1]]).mean(axis=1, dtype=np.float64)
        spectra.append(Line(label, frequency[1:], power[1:] * sensor.span**2))
        signal = Line(label, time, samples[:, len(picked) // 2])
        plots.append(
            line_plot(
                f"A window of {label}", "seconds" if rate else "sample", sensor.name, [signal]
            )
        )
    across = "Hz" if rate else "cycles a sample"
    return [
        line_plot(f"Mean spectrum of {sensor.name}", across, "power", spectra, log=True),
        *plots,
    ]


def _kinds(model: Model, answers: NDArray[Any]) -> list[tuple[str, NDArray[np.int64]]]:
    if model.task == "anomaly":
        return [("normal", np.arange(len(answers)))]
    if model.labels:
        present = np.unique(answers)[:MOST_CLASSES].tolist()
        return [(model.labels[index], np.flatnonzero(answers == index)) for index in present]
    thirds = np.array_split(np.argsort(answers[:, 0], kind="stable"), min(3, len(answers)))
    names = (f"{level} {model.targets[0].name}" for level in ("low", "middle", "high"))
    return list(zip(names, thirds, strict=False))
