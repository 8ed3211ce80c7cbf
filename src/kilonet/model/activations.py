"""The activations. Each has a C twin of the same name in codegen/templates/routines.c.j2."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kilonet.model import routines
from kilonet.model.routines import Floats

Doubles = NDArray[np.float64]


@dataclass(frozen=True)
class Activation:
    """One curve, as training sees it and as the frozen model computes it."""

    value: Callable[[Doubles], Doubles]
    # The derivative, written in terms of the activation's own output, which is already at hand.
    slope: Callable[[Doubles], Doubles]
    exact: Callable[[Floats], Floats]  # float32, with the bits of the C
    bounded: bool  # the output stays within -1 to 1


ACTIVATIONS = {
    "relu": Activation(
        value=lambda z: np.maximum(z, 0),
        slope=lambda a: (a > 0).astype(a.dtype),
        exact=lambda z: np.maximum(z, np.float32(0)),
        bounded=False,
    ),
    "sigmoid": Activation(
        value=lambda z: 0.5 + 0.5 * np.tanh(0.5 * z),  # 1 / (1 + exp(-z)), without overflow
        slope=lambda a: a * (1 - a),
        exact=routines.sigmoid,
        bounded=True,
    ),
    "tanh": Activation(
        value=np.tanh,
        slope=lambda a: 1 - a * a,
        exact=routines.tanh,
        bounded=True,
    ),
    "identity": Activation(
        value=lambda z: z,
        slope=np.ones_like,
        exact=lambda z: z,
        bounded=False,
    ),
    "step": Activation(
        value=lambda z: (z > 0).astype(z.dtype),
        slope=np.zeros_like,
        exact=lambda z: (z > 0).astype(np.float32),
        bounded=True,
    ),
}
