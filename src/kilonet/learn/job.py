"""What Python hands to the compiled trainer. The C's struct and enums are written from this."""

import ctypes
from ctypes import POINTER, c_double, c_float, c_int32, c_int64, c_uint8, c_uint64, c_void_p

from kilonet.graph.ops import ACTIVATIONS
from kilonet.learn import optimizers
from kilonet.learn.descent import FIRST_LOSS_ROWS
from kilonet.learn.losses import LOSSES
from kilonet.learn.optimizers import OPTIMIZERS
from kilonet.learn.settings import MOST_LAYERS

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
# `shapes` has each layer's steps, inputs, filters, width and stride. views.py describes the rest.
_CONV_FIELDS = (
    ("int64_t ", c_int64, "layers outputs loss views"),
    ("double ", c_double, "weight_decay offset noise total_loss"),
    ("int64_t *", POINTER(c_int64), "shapes starts noise_starts"),
    ("float *", POINTER(c_float), "parameters values warps noise_table targets rates"),
    ("float *", POINTER(c_float), "answers features peaks"),
    ("void *", c_void_p, "memory"),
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
    _fields_ = [(name, kind) for _, kind, names in _FIELDS for name in names.split()]


class ConvJob(ctypes.Structure):
    _fields_ = [(name, kind) for _, kind, names in _CONV_FIELDS for name in names.split()]


class TreeJob(ctypes.Structure):
    _fields_ = [(name, kind) for _, kind, names in _TREE_FIELDS for name in names.split()]


def _struct(title: str, fields: tuple[tuple[str, object, str], ...]) -> str:
    members = (f"{kind}{name};" for kind, _, names in fields for name in names.split())
    return f"typedef struct {{ {' '.join(members)} }} {title};"


def header() -> str:
    """job.h"""
    enums = (
        f"enum {{ {', '.join(f'{choice}_{name}'.upper() for name in CHOICES[choice])} }};"
        for choice in ("loss", "optimizer")
    )
    each = " ".join(f"DO({at}, {name})" for at, name in enumerate(CHOICES["activation"]))
    constants = (
        f"#define {name.upper()}_{parameter.upper()} {value}f"
        for name, activation in zip(CHOICES["activation"], ACTIVATIONS.values(), strict=True)
        for parameter, value in activation.parameters.items()
    )
    lines = [
        _struct("Job", _FIELDS),
        _struct("ConvJob", _CONV_FIELDS),
        _struct("TreeJob", _TREE_FIELDS),
        f"#define CONV_BATCH {CONV_BATCH}",
        f"#define LARGEST_STEP {LARGEST_STEP}",
        f"#define NODE_WORDS {NODE_WORDS}",
        f"#define LEAST_GAIN {LEAST_GAIN}f",
        *enums,
        f"#define MOST_LAYERS {MOST_LAYERS + 1}",
        f"#define FIRST_LOSS_ROWS {FIRST_LOSS_ROWS}",
        *(f"#define {name} {getattr(optimizers, name)}" for name in _OPTIMIZER_CONSTANTS.split()),
        f"#define EACH_ACTIVATION(DO) {each}",
        *constants,
    ]
    return "\n".join(lines) + "\n"
