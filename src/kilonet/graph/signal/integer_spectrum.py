"""The power spectrum in 32-bit integers, by a complex FFT of half the signal's length.

This defines the bits. codegen/ops/integer_spectrum.c.j2 restates it. The samples go in so far
below the top of int32 that no pass has to scale them down.
"""

from functools import cache

import numpy as np

from kilonet.graph.arrays import Integers
from kilonet.graph.signal.spectrum import fft_length

TURN_BITS = 14  # the binary places of a sine
TAPER_TOP = 2**15 - 1


@cache
def taper(window: int) -> Integers:
    """Hann's window."""
    hann = np.sin(np.pi * (np.arange(window) + 0.5) / window) ** 2
    return np.rint(hann * TAPER_TOP).astype(np.int64)


def taper_shift(window: int) -> int:
    """It keeps the sum of the tapered samples, each of up to 16 bits and a sign, under 2^28."""
    return fft_length(window).bit_length() + 1


def power_unit(window: int) -> float:
    """What a power of 1 is worth, where the powers add up to the samples' variance."""
    return float(4.0 ** taper_shift(window) / (2 * fft_length(window) * (taper(window) ** 2).sum()))


@cache
def sines(length: int) -> Integers:
    """Of a quarter of a circle of `length` steps, with both ends."""
    angles = 2 * np.pi * np.arange(length // 4 + 1) / length
    return np.rint(np.sin(angles) * 2**TURN_BITS).astype(np.int64)


def places(points: int) -> Integers:
    """Where the passes leave each frequency: at its bits, reversed."""
    bits = np.arange(points.bit_length() - 1)
    return np.asarray((np.arange(points)[:, None] >> bits & 1) @ (1 << bits[::-1]))


def roots(length: int) -> Integers:
    """(2, length / 2): the cosine and the sine of each step of half a circle."""
    table, past = sines(length), np.arange(length // 2) - length // 4
    return np.array([-np.sign(past) * table[np.abs(past)], table[length // 4 - np.abs(past)]])


def _turned(real: Integers, imaginary: Integers, steps: Integers, length: int) -> list[Integers]:
    """Clockwise by so many steps, under half a circle. Each product rounds down."""
    cosine, sine = roots(length)[:, steps, None]
    return [
        (real * cosine >> TURN_BITS) + (imaginary * sine >> TURN_BITS),
        (imaginary * cosine >> TURN_BITS) - (real * sine >> TURN_BITS),
    ]


def power_spectrum(centred: Integers) -> tuple[Integers, Integers]:
    """From (window, n) samples to the powers from 0 up, and from the top down, to the middle."""
    window, count = centred.shape
    length = fft_length(window)
    points = half = length // 2
    tapered = centred * taper(window)[:, None] >> taper_shift(window)
    padded = np.pad(tapered, ((0, length - window), (0, 0)))
    z = [padded[0::2].copy(), padded[1::2].copy()]
    while half := half // 2:
        real, imaginary = parts = [part.reshape(-1, 2, half, count) for part in z]
        differences = real[:, 0] - real[:, 1], imaginary[:, 0] - imaginary[:, 1]
        turned = _turned(*differences, np.arange(half) * (points // half), length)
        for part, difference in zip(parts, turned, strict=True):
            part[:, 0] += part[:, 1]
            part[:, 1] = difference
    k, place = np.arange(points // 2 + 1), places(points)
    low, high = ((z[0][place[at]], z[1][place[at]]) for at in (k, -k))
    even = low[0] + high[0], low[1] - high[1]
    odd = _turned(low[1] + high[1], high[0] - low[0], k, length)
    return (
        (even[0] + odd[0]) ** 2 + (even[1] + odd[1]) ** 2,
        (even[0] - odd[0]) ** 2 + (even[1] - odd[1]) ** 2,
    )
