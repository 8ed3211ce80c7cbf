"""Seeded random .tflite graphs: odd sizes, one channel, full-scale weights, ties and skips."""

from math import prod
from pathlib import Path

import numpy as np

from benchmarks.tflite_files import Writer
from kilonet.importers.tflite.network import read_tflite

CHANNELS = (1, 2, 3, 4, 5, 7, 8, 12, 16, 18)
STYLES = ("usual", "usual", "usual", "full", "ties", "dead", "dead", "strong")
CURVES = ("RELU", "RELU6", "LEAKY_RELU", "LOGISTIC", "TANH")
MOST_VALUES = 2500


def random_graph(seed, dtype="int8", layers=5):
    rng = np.random.default_rng(seed)

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    def fused():
        return pick(None, None, "relu", "relu", "relu", "relu6", "relu1")

    def window(x, most_dilation):
        taps = [pick(1, 1, 2, 3, 3, 3, 4, 5, 9) if size > 1 else 1 for size in x.shape[1:3]]
        dilations = [pick(1, 1, 1, 2, most_dilation) if most_dilation > 1 else 1 for _ in taps]
        spans = np.multiply(np.subtract(taps, 1), dilations) + 1
        same = (spans > x.shape[1:3]).any() or pick(True, False)
        return taps, [pick(1, 1, 1, 2, 3) for _ in taps], same, dilations

    def conv(x, depthwise=False, channels=None):
        taps, strides, same, dilations = window(x, 3)
        if channels:
            strides, same = (1, 1), True
        channels = channels or (pick(1, 1, 1, 2, 3) if depthwise else pick(*CHANNELS))
        more = {"dilations": dilations, "style": pick(*STYLES), "per_channel": pick(1, 1, 1, 0)}
        return w.conv(x, channels, taps, strides, same, fused(), depthwise=depthwise, **more)

    def pool(x):
        return w.pool(x, pick("MAX", "AVERAGE"), *window(x, 1)[:3], pick(None, None, fused()))

    def skip(x):
        branch = conv(x, channels=x.shape[3])
        return w.arithmetic(
            pick("ADD", "ADD", "SUB", "MUL"), *pick((x, branch), (branch, x)), fused()
        )

    def with_constant(x):
        constant = w.constant(pick(x.shape[3:], (1,), x.shape, (*x.shape[2:3], 1)))
        return w.arithmetic(pick("ADD", "SUB", "MUL"), *pick((x, constant), (constant, x)), fused())

    def range_checked(x):
        return w.arithmetic("MUL", x, w.curve("LOGISTIC", w.reduce("MEAN", x, [1, 2])))

    def padded(x):
        return w.pad(x, [(0, 0), *rng.integers(0, 3, (2, 2)).tolist(), (0, pick(0, 0, 1))])

    steps = [
        *[conv] * 4,
        *[lambda x: conv(x, depthwise=True)] * 4,
        *[lambda x: w.conv(x, pick(*CHANNELS), (1, 1), activation=fused(), style=pick(*STYLES))]
        * 3,
        *(pool, pool, skip, skip, with_constant, range_checked),
        lambda x: conv(padded(x), pick(True, False)),
        lambda x: w.curve(pick(*CURVES), x),
        lambda x: w.curve("QUANTIZE" if dtype == "int8" else "RELU", x),
        lambda x: w.concatenate([x, w.pool(x, "MAX", (2, 2), (1, 1), True)], pick(1, 2, 3)),
        lambda x: w.transpose(x, [0, *(rng.permutation(3) + 1).tolist()]),
        lambda x: w.reduce(pick("MEAN", "REDUCE_MAX"), x, pick([1], [2], [3], [1, 3])),
        lambda x: w.reshape(x, (x.shape[1], 1, *x.shape[2:]) if x.shape[0] == 1 else x.shape),
    ]
    size = pick((1, pick(9, 20, 41)), (pick(9, 30), 1), *rng.integers(2, 14, (3, 2)).tolist())
    w = Writer((*size, pick(*CHANNELS)), dtype, seed)
    x = conv(w.input, pick(True, False))
    for _ in range(layers - 1):
        x = pick(*steps)(x) if prod(x.shape) <= MOST_VALUES else w.pool(x, "MAX", (2, 2), same=True)
    if pick(True, False):
        x = w.dense(x, pick(1, 2, 5, 10, 13), fused(), pick(*STYLES), pick(0, 1), pick(0, 1, 1))
    return w.content(w.curve("SOFTMAX", x) if pick(0, 0, 1) else x)


def model_of(content):
    """As `import` reads it, but without building it."""
    Path("graph.tflite").write_bytes(content)
    return read_tflite(Path("graph.tflite")).model


def random_inputs(model, rows, seed=0):
    rng, shape = np.random.default_rng(seed), (rows, *model.input.shape)
    if model.input.bindings[0].dtype == "float32":
        return rng.normal(size=shape).astype(np.float32)
    x = rng.integers(0, 256, shape).astype(model.input.bindings[0].dtype)
    ends = np.iinfo(model.input.bindings[0].dtype)
    x[1::4] = rng.choice([ends.min, ends.max], x[1::4].shape)
    x[2::4] //= 8
    return x
