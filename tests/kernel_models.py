"""A small model for each kernel in assembly."""

from functools import cache

import numpy as np
from random_graphs import model_of
from sklearn.ensemble import GradientBoostingRegressor, RandomForestClassifier

from benchmarks.made_up import (
    as_int8,
    convolutional_model,
    random_model,
    random_signal,
    windowed_model,
)
from benchmarks.tflite_files import Writer
from kilonet import from_sklearn
from kilonet.learn.conv_design import WindowDesign
from kilonet.passes.quantize import quantize

X = np.random.default_rng(0).normal(size=(200, 5))
SIGNAL = random_signal(16, 2)


def _separable(dtype):
    w = Writer((4, 4, 3), dtype, seed=1)
    x = w.conv(w.conv(w.input, 8, (3, 3)), 1, (3, 3), depthwise=True)
    return model_of(w.content(w.dense(w.arithmetic("ADD", x, w.conv(x, 8, (1, 1))), 3)))


def _wide_pointwise():
    """Its kernel widens the inputs onto the stack, and walks them with the stack pointer."""
    w = Writer((2, 2, 96), seed=1)
    return model_of(w.content(w.conv(w.input, 32, (1, 1))))


def _residual():
    return convolutional_model(SIGNAL, 8, design=WindowDesign("dilated", (8,), 2))


def _forest():
    forest = RandomForestClassifier(3, max_depth=5, random_state=0)
    return from_sklearn(forest.fit(X, (X[:, 0] > 0) + 2 * (X[:, 1] > X[:, 2])), X)


def _boosted():
    boosted = GradientBoostingRegressor(n_estimators=4, random_state=0)
    return from_sklearn(boosted.fit(X, X[:, 0] * X[:, 1]), X)


MAKERS = {
    "float dense": lambda: random_model((5, 40, 3)),
    "int8 dense": lambda: as_int8(random_model((5, 12, 3))),
    "forest": _forest,
    "int8 boosted": lambda: quantize(_boosted(), np.float32(X)),
    "float stream": lambda: windowed_model(SIGNAL, (4, 2), 8),
    "int8 stream": lambda: quantize(windowed_model(SIGNAL, (4, 2), 8), SIGNAL),
    "convolution stream": lambda: convolutional_model(SIGNAL, 8),
    "float residual": _residual,
    "int8 residual": lambda: quantize(_residual(), SIGNAL),
    "float tensors": lambda: _separable("float32"),
    "int8 tensors": lambda: _separable("int8"),
    "wide pointwise": _wide_pointwise,
}


@cache
def kernel_model(kind):
    return MAKERS[kind]()
