"""The weights that learning starts from.

They must differ, or all the neurons of a layer learn the same thing. And their spread should keep
signals the same size from layer to layer, or gradients vanish or explode.
"""

from collections.abc import Callable
from contextlib import suppress
from math import isfinite, sqrt

import numpy as np

from kilonet.errors import InputError
from kilonet.graph.arrays import Doubles
from kilonet.graph.ops import ACTIVATIONS

Rule = Callable[[np.random.Generator, int, int], Doubles]


def he(rng: np.random.Generator, inputs: int, outputs: int) -> Doubles:
    """Variance 2 / inputs: the 2 makes up for the half of the signal that ReLU drops."""
    return rng.normal(0, sqrt(2 / inputs), (inputs, outputs))


def he_with_bias(rng: np.random.Generator, inputs: int, outputs: int) -> Doubles:
    """He's rule, with the bias counted as one more input. Convolutional networks start so."""
    return rng.standard_normal((inputs, outputs)) * sqrt(2 / (inputs + 1))


def xavier(rng: np.random.Generator, inputs: int, outputs: int) -> Doubles:
    """Variance 2 / (inputs + outputs): between what the two directions of flow would like."""
    return rng.normal(0, sqrt(2 / (inputs + outputs)), (inputs, outputs))


def initial_rule(init: str, activation: str) -> Rule:
    """`init` is auto, he, xavier, zeros, constant:VALUE or normal:SPREAD."""
    if init == "auto":
        return he if ACTIVATIONS[activation].rectifies else xavier
    if init in ("he", "xavier"):
        return he if init == "he" else xavier
    kind, _, number = ("constant:0" if init == "zeros" else str(init)).partition(":")
    with suppress(ValueError):
        value = float(number)
        if kind == "constant" and isfinite(value):
            return lambda rng, inputs, outputs: np.full((inputs, outputs), value)
        if kind == "normal" and isfinite(value) and value >= 0:
            return lambda rng, inputs, outputs: rng.normal(0, value, (inputs, outputs))
    raise InputError(
        f"init must be auto, he, xavier, zeros, constant:VALUE or normal:SPREAD, not {init!r}."
    )
