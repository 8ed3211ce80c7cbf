"""A list of layers in the compiled trainer, which works in float32 and without the GIL."""

import ctypes
from dataclasses import dataclass
from math import ceil, prod
from typing import Any

import numpy as np

from kilonet.graph.arrays import Doubles, Floats
from kilonet.learn import losses
from kilonet.learn.freezer import Peaks
from kilonet.learn.image_views import ImageViews
from kilonet.learn.job import (
    CONV_BATCH,
    LANES,
    ConvJob,
    LayerJob,
    StreamJob,
    TensorJob,
    kernel_names,
)
from kilonet.learn.layers.convolution import FILTER_TILE
from kilonet.learn.layers.layer import TrainableLayer
from kilonet.learn.library import trainer_library
from kilonet.learn.network import Sequential
from kilonet.learn.views import LabelledWindows, StepTargets, Views

BATCH = CONV_BATCH


@dataclass(frozen=True)
class Survey:
    """What freezing needs to know of a network's values."""

    features: Floats  # (windows, ...): what the last layer read
    peaks: Peaks


class CompiledNetwork:
    """It owns all the memory of the C, and keeps Adam's state from one `step` to the next."""

    def __init__(self, network: Sequential, loss: losses.Loss, weight_decay: float = 0) -> None:
        self.network, self.library = network, trainer_library()
        self.layers = [each for layer in network.layers for each in layer.unrolled()]
        count = network.parameters.size
        self.parameters, self.gradient, self.mean, self.mean_square = (
            _vectors(ceil((count + FILTER_TILE) / LANES)) for _ in range(4)
        )
        self.job = ConvJob(
            layer_count=len(self.layers),
            vectors=len(self.parameters) // LANES,
            # Fewer windows at once stay in the cache better.
            parts=BATCH // LANES if any(each.whole_batch for each in self.layers) else 1,
            loss=losses.LOSSES.index(loss),
            weight_decay=weight_decay,
            parameters=self.parameters.ctypes.data,
            gradient=self.gradient.ctypes.data,
            mean=self.mean.ctypes.data,
            mean_square=self.mean_square.ctypes.data,
            mean_decay=1,
            square_decay=1,
        )
        self._streams = StreamJob()
        self.job.streams = ctypes.pointer(self._streams)
        self._arrays: dict[str, Any] = {}
        self._memory: list[Floats] = []
        self._tensors = self._lay_out()
        self.job.layers = self._describe()

    def step(self, views: Views | ImageViews, rates: Doubles) -> float:
        """A step of training at each rate, each on BATCH of the views. Returns the mean loss."""
        self._show(views)
        if isinstance(views.targets, StepTargets):
            self._point(self._streams, **vars(views.targets))
        else:
            self._point(self.job, targets=np.asarray(views.targets, np.float32))
        self._point(self.job, rates=rates.astype(np.float32))
        self.parameters[: self.network.parameters.size] = self.network.parameters
        self.library.conv_train(ctypes.byref(self.job))
        with np.errstate(invalid="ignore"):
            self.network.parameters[:] = self.parameters[: self.network.parameters.size]
        return float(self.job.total_loss / self.job.views)

    def outputs(self, windows: LabelledWindows) -> Doubles:
        self._show(_in_whole_batches(windows))
        return self._answers(len(self.layers), None)[: len(windows)].astype(np.float64)

    def survey(self, windows: LabelledWindows) -> Survey:
        self._show(_in_whole_batches(windows))
        survey = self._surveyed()
        return Survey(survey.features[: len(windows)], survey.peaks)

    def features(self, views: Views) -> Floats:
        """What the last layer reads. The views come in whole batches."""
        self._show(views)
        return self._surveyed().features

    # These two work on the views that were shown last.

    def _surveyed(self) -> Survey:
        *body, _ = self.layers
        ends = np.cumsum([layer.output_shape[-1] for layer in body])
        peaks = np.zeros(ends[-1], np.float32)
        features = self._answers(len(body), peaks)
        return Survey(features, dict(zip(body, np.split(peaks, ends[:-1]), strict=True)))

    def _answers(self, depth: int, peaks: Floats | None) -> Floats:
        """What the first `depth` layers give. Their channels' largest outputs go into `peaks`."""
        answers = np.zeros((self.job.views, *self.layers[depth - 1].output_shape), np.float32)
        self._point(self.job, answers=answers)
        self.parameters[: self.network.parameters.size] = self.network.parameters
        to_peaks = None if peaks is None else np.ctypeslib.as_ctypes(peaks)
        self.library.conv_run(ctypes.byref(self.job), ctypes.c_int64(depth), to_peaks)
        return answers

    def _lay_out(self) -> "ctypes.Array[TensorJob]":
        """The input, and then each layer's output."""
        margin = max(layer.margin for layer in self.layers)
        tensors = [self._tensor(self.layers[0].shape, margin, needs_errors=False)]
        before: TrainableLayer | None = None
        for layer in self.layers:
            needs_errors = bool(tensors[-1].needs_errors or layer.parameter_count)
            if layer.elementwise and before and before.spares_output:
                tensors.append(TensorJob.from_buffer_copy(tensors[-1]))
                tensors[-1].needs_errors = needs_errors
            else:
                tensors.append(self._tensor(layer.output_shape, margin, needs_errors))
            before = layer
        return (TensorJob * len(tensors))(*tensors)

    def _tensor(self, shape: tuple[int, ...], margin: int, needs_errors: bool) -> TensorJob:
        steps, channels = prod(shape[:-1]), shape[-1]
        pitch = (steps + 2 * margin) * channels
        self._memory += [_vectors(self.job.parts * pitch) for _ in range(2)]
        values, errors = (each[margin * channels * LANES :] for each in self._memory[-2:])
        return TensorJob(
            steps=steps,
            channels=channels,
            pitch=pitch,
            needs_errors=needs_errors,
            values=values.ctypes.data,
            errors=errors.ctypes.data,
        )

    def _describe(self) -> "ctypes.Array[LayerJob]":
        described, start = (LayerJob * len(self.layers))(), 0
        for at, layer in enumerate(self.layers):
            settings = [getattr(layer, name) for name in layer.kernel_settings]
            described[at] = LayerJob(
                kernel=kernel_names().index(layer.kernel),
                weight_count=layer.weight_count,
                settings=(ctypes.c_int64 * len(settings))(*settings),
                x=ctypes.pointer(self._tensors[at]),
                y=ctypes.pointer(self._tensors[at + 1]),
                parameters=self.parameters[start:].ctypes.data,
                gradient=self.gradient[start:].ctypes.data,
            )
            start += layer.parameter_count
        return described

    def _show(self, views: Views | ImageViews) -> None:
        job, own = self.job, self._streams
        if isinstance(views, ImageViews):
            job.views, job.width = len(views.warps), views.width
            self._point(job, values=views.windows.values, starts=views.windows.starts)
            self._point(job, warps=views.warps)
            return
        by, log = views.distortion, views.logarithm
        assert len(views.starts) % BATCH == 0
        job.views, job.width = len(views.starts), 0
        own.stride, own.length = views.stride, views.length
        own.log_level, own.log_gain = (log.level, log.gain) if log else (0, 0)
        self._point(job, values=views.values, starts=views.starts)
        self._point(job, noise_table=by.noise_table, noise_starts=by.noise_starts)
        self._point(own, times=views.times, partners=by.partners, mixes=by.mixes)
        self._point(own, lifts=by.lifts, noise_levels=by.noise_levels)

    def _point(self, job: ctypes.Structure, **arrays: Any) -> None:
        for name, array in arrays.items():
            kept = self._arrays[name] = np.ascontiguousarray(array)
            setattr(job, name, np.ctypeslib.as_ctypes(kept.reshape(-1)))


def _in_whole_batches(windows: LabelledWindows) -> Views:
    """The last window repeats."""
    rows = np.arange(ceil(len(windows) / BATCH) * BATCH)
    return windows.take(np.minimum(rows, len(windows) - 1)).views()


def _vectors(count: int) -> Floats:
    """Zeros for so many of the C's vectors, which must start at a multiple of their size."""
    room = np.zeros((count + 1) * LANES, np.float32)
    return room[-room.ctypes.data // room.itemsize % LANES :][: count * LANES]
