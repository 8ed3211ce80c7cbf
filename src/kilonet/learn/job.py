"""What Python hands to the compiled trainer. The C's struct and enums are written from this."""

import ctypes
from collections.abc import Sequence
from ctypes import POINTER, c_double, c_float, c_int32, c_int64, c_uint8, c_uint64, c_void_p
from typing import Any

from kilonet.graph.ops import ACTIVATIONS
from kilonet.learn import optimizers
from kilonet.learn.descent import FIRST_LOSS_ROWS
from kilonet.learn.layers import layer_kinds
from kilonet.learn.layers.batch_norm import LEAST_VARIANCE, TRACKING
from kilonet.learn.losses import LOSSES
from kilonet.learn.optimizers import OPTIMIZERS
from kilonet.learn.settings import MOST_LAYERS
from kilonet.learn.views import PARTNERS

Fields = Sequence[tuple[str, Any, str]]  # a type in C and in ctypes, and the members that have it


def _members(fields: Fields) -> list[tuple[str, Any]]:
    return [(name, kind) for _, kind, names in fields for name in names.split()]


# A row of `train` and `validation` is its inputs, its targets and its importance. `parameters` is
# laid out as in network.py, and `memory` is zeroed.
_FIELDS = (
    ("int64_t ", c_int64, "layers activation loss optimizer batch_size epochs shuffle patience"),
    ("int64_t ", c_int64, "train_rows validation_rows lasso_group anneal dropout_below"),
    ("uint64_t ", c_uint64, "seed"),
    ("double ", c_double, "learning_rate l2 weight_decay lasso dropout_gain"),
    ("int64_t *", POINTER(c_int64), "widths"),
    ("float *", POINTER(c_float), "train validation parameters"),
    ("double *", POINTER(c_double), "train_losses validation_losses"),
    ("void *", c_void_p, "memory"),
    ("int64_t ", c_int64, "epoch best_epoch finished"),
    ("double ", c_double, "first_loss"),
)
# conv_compiled.py fills in the next three. `pitch` counts the vectors of one part of a batch.
_TENSOR_FIELDS = (
    ("int32_t ", c_int32, "steps channels pitch needs_errors"),
    ("Lanes *", c_void_p, "values errors"),
)


class TensorJob(ctypes.Structure):
    _fields_ = _members(_TENSOR_FIELDS)


_LAYER_FIELDS = (
    ("int64_t ", c_int64, "kernel weight_count"),
    ("const int64_t *", POINTER(c_int64), "settings"),
    ("const TensorJob *", POINTER(TensorJob), "x y"),
    ("float *", c_void_p, "parameters gradient"),
)


class LayerJob(ctypes.Structure):
    _fields_ = _members(_LAYER_FIELDS)


# views.py describes these. A `log_gain` of 0 stands for no logarithm.
_STREAM_FIELDS = (
    ("int64_t ", c_int64, "stride length"),
    ("double ", c_double, "log_level log_gain"),
    ("int64_t *", POINTER(c_int64), "partners"),
    ("float *", POINTER(c_float), "times mixes lifts noise_levels labels shares weights"),
)


class StreamJob(ctypes.Structure):
    _fields_ = _members(_STREAM_FIELDS)


# Each of Adam's decays is kept to the power of the steps so far. `width` is 0 but for images.
_CONV_FIELDS = (
    ("int64_t ", c_int64, "layer_count vectors parts loss views width"),
    ("double ", c_double, "weight_decay mean_decay square_decay total_loss"),
    ("const LayerJob *", POINTER(LayerJob), "layers"),
    ("const StreamJob *", POINTER(StreamJob), "streams"),
    ("Lanes *", c_void_p, "parameters gradient mean mean_square"),
    ("int64_t *", POINTER(c_int64), "starts noise_starts"),
    ("float *", POINTER(c_float), "values warps noise_table targets rates answers"),
)
# boosting.py lays these out. The C counts what it has written in the last three.
_TREE_FIELDS = (
    ("int64_t ", c_int64, "rows inputs outputs levels classify most_leaves most_depth fewest_rows"),
    ("double ", c_double, "rate l2"),
    ("uint8_t *", POINTER(c_uint8), "binned"),
    ("float *", POINTER(c_float), "targets importance sums slopes bends histograms leaves scratch"),
    ("int64_t *", POINTER(c_int64), "nodes"),
    ("int32_t *", POINTER(c_int32), "order sizes lefts features cuts"),
    ("int64_t ", c_int64, "trees splits leaf_count"),
)
LANES = 16  # floats in a vector of lanes.h
CONV_BATCH = 32
LARGEST_STEP = 4.0  # of a logit in a leaf, before the rate
NODE_WORDS = 5  # of 64 bits, for each node of the tree that is growing
LEAST_GAIN = 1e-6  # for which a tree splits
_OPTIMIZER_CONSTANTS = "MOMENTUM MEAN_DECAY MEAN_WEIGHT SQUARE_DECAY SQUARE_WEIGHT EPSILON"
# A job gives each choice by its place in these.
CHOICES = {
    "activation": [kind.replace("-", "_") for kind in ACTIVATIONS],
    "loss": [loss.__name__ for loss in LOSSES],
    "optimizer": list(dict.fromkeys(each.__name__ for each in OPTIMIZERS.values())),
}


class TrainerJob(ctypes.Structure):
    _fields_ = _members(_FIELDS)


class ConvJob(ctypes.Structure):
    _fields_ = _members(_CONV_FIELDS)


class TreeJob(ctypes.Structure):
    _fields_ = _members(_TREE_FIELDS)


def kernel_names() -> list[str]:
    """A layer's job gives its kernel by its place in these."""
    return sorted({kind.kernel for kind in layer_kinds() if kind.kernel})


def _each(title: str, names: Sequence[str]) -> str:
    calls = " ".join(f"DO({at}, {name})" for at, name in enumerate(names))
    return f"#define {title}(DO) {calls}"


def _struct(title: str, fields: Fields) -> str:
    members = (f"{kind}{name};" for kind, _, names in fields for name in names.split())
    return f"typedef struct {{ {' '.join(members)} }} {title};"


def header() -> str:
    """job.h"""
    enums = (
        f"enum {{ {', '.join(f'{choice}_{name}'.upper() for name in CHOICES[choice])} }};"
        for choice in ("loss", "optimizer")
    )
    settings = (
        f"#define {kind.kernel.upper()}_{name.upper()} {at}"
        for kind in layer_kinds()
        for at, name in enumerate(kind.kernel_settings)
    )
    constants = (
        f"#define {name.upper()}_{parameter.upper()} {value}f"
        for name, activation in zip(CHOICES["activation"], ACTIVATIONS.values(), strict=True)
        for parameter, value in activation.parameters.items()
    )
    lines = [
        _struct("Job", _FIELDS),
        _struct("TensorJob", _TENSOR_FIELDS),
        _struct("LayerJob", _LAYER_FIELDS),
        _struct("StreamJob", _STREAM_FIELDS),
        _struct("ConvJob", _CONV_FIELDS),
        _struct("TreeJob", _TREE_FIELDS),
        f"#define JOB_LANES {LANES}",
        f"#define CONV_BATCH {CONV_BATCH}",
        f"#define LARGEST_STEP {LARGEST_STEP}",
        f"#define NODE_WORDS {NODE_WORDS}",
        f"#define LEAST_GAIN {LEAST_GAIN}f",
        f"#define PARTNERS {PARTNERS}",
        f"#define LEAST_VARIANCE {LEAST_VARIANCE}",
        f"#define TRACKING {TRACKING}",
        *enums,
        f"#define MOST_LAYERS {MOST_LAYERS + 1}",
        f"#define FIRST_LOSS_ROWS {FIRST_LOSS_ROWS}",
        *(f"#define {name} {getattr(optimizers, name)}" for name in _OPTIMIZER_CONSTANTS.split()),
        _each("EACH_ACTIVATION", CHOICES["activation"]),
        *constants,
        _each("EACH_LAYER", kernel_names()),
        *settings,
    ]
    return "\n".join(lines) + "\n"
