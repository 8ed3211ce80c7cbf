"""A ConvNetwork in the compiled trainer, which works in float32 and without the GIL."""

import ctypes
from dataclasses import dataclass
from typing import Any

import numpy as np

from kilonet.graph.arrays import Doubles, Floats
from kilonet.learn import losses
from kilonet.learn.convolution import ConvNetwork
from kilonet.learn.job import CONV_BATCH, ConvJob
from kilonet.learn.library import trainer_library
from kilonet.learn.views import Series, Views

BATCH = CONV_BATCH
FILTER_TILE = 4  # the kernel works on so many filters at once


@dataclass(frozen=True)
class Seen:
    outputs: Doubles  # (windows, outputs)
    features: Floats  # (windows, 2 x filters): what the dense layer read
    peaks: list[Floats]  # for each layer, the largest output of each filter


class CompiledNetwork:
    """It keeps Adam's state from one call of `step` to the next."""

    def __init__(self, network: ConvNetwork, loss: losses.Loss, weight_decay: float = 0) -> None:
        assert not any(layer.filters % FILTER_TILE for layer in network.layers)
        self.network, self.library = network, trainer_library()
        self.job = ConvJob(
            layers=len(network.layers),
            outputs=network.outputs,
            loss=losses.LOSSES.index(loss),
            weight_decay=weight_decay,
        )
        self._arrays: dict[str, Any] = {}
        shapes = [(e.steps, e.inputs, e.filters, e.width, e.stride) for e in network.layers]
        self._give(shapes=np.array(shapes, np.int64))
        self.library.conv_memory_needed.restype = ctypes.c_int64
        self._memory = np.zeros(self.library.conv_memory_needed(ctypes.byref(self.job)), np.uint8)
        self.job.memory = self._memory.ctypes.data

    def step(self, views: Views, rates: Doubles) -> float:
        self._show(views, targets=views.targets.astype(np.float32), rates=rates.astype(np.float32))
        self.library.conv_train(ctypes.byref(self.job))
        with np.errstate(invalid="ignore"):
            self.network.parameters[:] = self._arrays["parameters"]
        return float(self.job.total_loss / len(views.starts))

    def run(self, series: Series) -> Seen:
        filters = [layer.filters for layer in self.network.layers]
        outputs = np.zeros((len(series), self.network.outputs), np.float32)
        features = np.zeros((len(series), 2 * filters[-1]), np.float32)
        peaks = np.zeros(sum(filters), np.float32)
        self._show(Views.plain(series), answers=outputs, features=features, peaks=peaks)
        self.library.conv_run(ctypes.byref(self.job))
        return Seen(outputs.astype(np.float64), features, np.split(peaks, np.cumsum(filters)[:-1]))

    def _show(self, views: Views, **more: Any) -> None:
        self.job.views, self.job.offset, self.job.noise = (
            len(views.starts),
            views.offset,
            views.noise,
        )
        self._give(
            parameters=self.network.parameters.astype(np.float32),
            values=views.series.values,
            starts=views.starts,
            warps=views.warps,
            noise_starts=views.noise_starts,
            noise_table=views.noise_table,
            **more,
        )

    def _give(self, **arrays: Any) -> None:
        for name, array in arrays.items():
            kept = self._arrays[name] = np.ascontiguousarray(array)
            setattr(self.job, name, np.ctypeslib.as_ctypes(kept.reshape(-1)))
