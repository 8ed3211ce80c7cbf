"""A signal and a spectrum for each class of a windowed model."""

import numpy as np

from kilonet.model import Model
from kilonet.report.plot_data import PlotData
from kilonet.report.plots import Curve, Plot, line_plot


def signal_plots(model: Model, data: PlotData) -> list[Plot]:
    if not (model.window and data.signals):
        return []
    rate = model.window.rate
    along, across = ("seconds", "Hz") if rate else ("sample", "cycles a sample")
    plots, spectra = [], []
    for each in data.signals:
        time = np.arange(len(each.samples)) / (rate or 1)
        frequency = np.linspace(0, (rate or 1) / 2, len(each.power))
        spectra.append(Curve(each.label, frequency[1:], each.power[1:]))
        signal = Curve(each.label, time, each.samples)
        plots.append(line_plot(f"A window of {each.label}", along, data.channel, [signal]))
    mean = line_plot(f"Mean spectrum of {data.channel}", across, "power", spectra, log=True)
    return [mean, *plots]
