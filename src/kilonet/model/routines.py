"""exp, sigmoid, tanh and softmax in float32, one rounding per operation.

These define the bits. codegen/templates/routines.c.j2 restates them, with the constants below.
"""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

ONE = np.float32(1)
HALF = np.float32(0.5)
LOG2_E = np.float32(1.4426950408889634)
# ln 2 in two parts. The first has 9 bits, so its product with a small integer is exact.
LN2_HIGH = np.float32(355 / 512)
LN2_LOW = np.float32(np.log(2) - 355 / 512)
# Taylor's series of exp, highest power first: 1/6!, 1/5!, ... 1/0!
EXP_SERIES = tuple(np.float32(1 / factorial) for factorial in (720, 120, 24, 6, 2, 1, 1))
# Past this, exp(-x) is taken as 0, which keeps subnormal numbers out.
DECAY_END = np.float32(64)


def decay(x: Floats) -> Floats:
    """exp(-|x|), as 2^-k * exp(r) with |r| <= ln 2 / 2."""
    size = np.minimum(np.abs(x), DECAY_END)
    k = (size * LOG2_E + HALF).astype(np.int32)
    whole = k.astype(np.float32)
    r = (whole * LN2_HIGH - size) + whole * LN2_LOW
    series = np.full_like(r, EXP_SERIES[0])
    for coefficient in EXP_SERIES[1:]:
        series = series * r + coefficient
    return np.where(size < DECAY_END, np.ldexp(series, -k), np.float32(0))


def sigmoid(x: Floats) -> Floats:
    e = decay(x)
    upper = ONE / (ONE + e)
    return np.where(np.signbit(x), e * upper, upper)


def tanh(x: Floats) -> Floats:
    e = decay(x + x)
    return np.copysign((ONE - e) * (ONE / (ONE + e)), x)


def softmax(logits: Floats) -> Floats:
    """Probabilities from (rows, classes) logits."""
    e = decay(logits - logits.max(axis=1, keepdims=True))
    total = e[:, 0]
    for column in e.T[1:]:
        total = total + column
    return e * (ONE / total)[:, None]
