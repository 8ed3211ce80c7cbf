"""exp, log, roots and softmax in float32, one rounding per operation.

These define the bits. codegen/templates/routines.c.j2 restates them, with the constants below.
"""

import numpy as np

from kilonet.graph.arrays import Floats, Integers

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
# log(1 + u) / u from 0 to 1, interpolated at Chebyshev's points; highest power first
LOG_SERIES = tuple(
    np.float32(c) for c in (0.04066344, -0.15602953, 0.30539998, -0.49678875, 0.99993682)
)
LN2 = np.float32(np.log(2))
ROOT_GUESS = 0x5F3759DF  # less half a float's bits, this is within 4 % of 1 / its root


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


def softmax(logits: Floats) -> Floats:
    """Probabilities from (rows, classes) logits."""
    return _shares(decay(logits - logits.max(axis=1, keepdims=True)))


def sigmoid_shares(logits: Floats) -> Floats:
    """Each logit's sigmoid, divided by their sum. A common factor keeps small ones above zero."""
    negative = np.minimum(logits, np.float32(0))
    scaled = decay(negative - negative.max(axis=1, keepdims=True))
    return _shares(scaled * (ONE / (ONE + decay(logits))))


def _shares(amounts: Floats) -> Floats:
    total = amounts[:, 0]
    for column in amounts.T[1:]:
        total = total + column
    return amounts * (ONE / total)[:, None]


def log(x: Floats) -> Floats:
    """For normal x > 0, to within 1e-4."""
    bits = x.view(np.int32)
    u = (bits & 0x7FFFFF | 0x3F800000).view(np.float32) - ONE
    series = LOG_SERIES[0] * u
    for coefficient in LOG_SERIES[1:]:
        series = (series + coefficient) * u
    return ((bits >> 23) - 127).astype(np.float32) * LN2 + series


def inverse_root(x: Floats) -> Floats:
    """1 / sqrt(x) for normal x > 0, by two of Newton's steps, to 5 digits."""
    y, half = (ROOT_GUESS - (x.view(np.int32) >> 1)).view(np.float32), x * HALF
    for _ in range(2):
        y = y * (np.float32(1.5) - half * y * y)
    return y


def ordered(x: Floats) -> Integers:
    """Integers that order as the floats do, with NaN beyond either infinity. -0 gives 0."""
    bits = x.view(np.int32).astype(np.int64)
    return np.where(bits < 0, -(bits & 0x7FFFFFFF), bits)


def unordered(keys: Integers) -> Floats:
    return np.where(keys < 0, 0x80000000 - keys, keys).astype(np.uint32).view(np.float32)


def named(name: str, value: Floats) -> Floats:
    """In C the value gets this name, and is computed once."""
    return value


def larger(a: Floats, b: Floats) -> Floats:
    return np.maximum(a, b)
