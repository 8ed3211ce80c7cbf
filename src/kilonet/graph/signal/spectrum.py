"""The power spectrum of a real signal, by a complex FFT of half its length.

This defines the bits. codegen/ops/spectrum.c.j2 restates it, operation by operation.
"""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kilonet.graph.arrays import Floats

Complex = tuple[Any, Any]  # the real and the imaginary part

ROOT_HALF = np.float32(0.5**0.5)


def fft_length(window: int) -> int:
    """The window is padded with zeros to a power of two."""
    return 1 << (window - 1).bit_length()


@cache
def taper(window: int) -> Floats:
    """Hann's window, scaled so that the powers add up to the signal's variance."""
    hann = np.sin(np.pi * (np.arange(window) + 0.5) / window) ** 2
    return (hann / np.sqrt(2 * fft_length(window) * (hann**2).sum())).astype(np.float32)


@cache
def roots(count: int) -> Floats:
    """(count, 2): exp(-2 pi i k / count)."""
    angles = -2 * np.pi * np.arange(count) / count
    return np.column_stack([np.cos(angles), np.sin(angles)]).round(12).astype(np.float32)


def radices(points: int) -> list[int]:
    """The passes of an FFT. Eight at a time takes the fewest loads and stores."""
    eights, rest = divmod(points.bit_length() - 1, 3)
    return [8] * eights + ([2**rest] if rest else [])


def places(points: int) -> NDArray[np.int64]:
    """Where the passes leave each frequency."""
    frequency, place, size = np.arange(points), np.zeros(points, np.int64), points
    for radix in radices(points):
        size //= radix
        place += frequency % radix * size
        frequency //= radix
    return place


def times(a: Complex, b: Complex) -> Complex:
    real, cross, other_real, other_cross = a[0] * b[0], a[0] * b[1], a[1] * b[1], a[1] * b[0]
    return real - other_real, cross + other_cross


def butterfly(values: list[Complex]) -> list[Complex]:
    """The DFT of 1, 2, 4 or 8 values."""
    if len(values) == 1:
        return values
    half = len(values) // 2
    pairs = list(zip(values[:half], values[half:], strict=True))
    sums = [(a[0] + b[0], a[1] + b[1]) for a, b in pairs]
    turned = [_turned_difference(a, b, 4 * index // half) for index, (a, b) in enumerate(pairs)]
    return [
        value for pair in zip(butterfly(sums), butterfly(turned), strict=True) for value in pair
    ]


def _turned_difference(a: Complex, b: Complex, eighths: int) -> Complex:
    """(a - b), turned clockwise by this many eighths of a circle."""
    real, imaginary = (a[0] - b[0], a[1] - b[1]) if eighths < 2 else (a[1] - b[1], b[0] - a[0])
    if eighths % 2 == 0:
        return real, imaginary
    real, imaginary = real + imaginary, imaginary - real
    return real * ROOT_HALF, imaginary * ROOT_HALF


def mirrored_powers(low: Complex, high: Complex, root: Complex) -> tuple[Any, Any]:
    """The real signal's power at k and at points - k, from the complex FFT's values there."""
    odd = low[1] + high[1], high[0] - low[0]
    even = low[0] + high[0], low[1] - high[1]
    odd = times(odd, root)
    parts = even[0] + odd[0], even[1] + odd[1], even[0] - odd[0], even[1] - odd[1]
    squares = [part * part for part in parts]
    return squares[0] + squares[1], squares[2] + squares[3]


def power_spectrum(tapered: Floats) -> tuple[Floats, Floats]:
    """From (window, n) samples to the powers from 0 up, and from the top down, to the middle."""
    length, count = fft_length(len(tapered)), tapered.shape[1]
    points = size = length // 2
    padded = np.pad(tapered, ((0, length - len(tapered)), (0, 0)))
    z = [padded[0::2], padded[1::2]]
    for radix in radices(points):
        size //= radix
        parts = [part.reshape(-1, radix, size, count) for part in z]
        outputs = butterfly([(parts[0][:, index], parts[1][:, index]) for index in range(radix)])
        for index in range(1, radix if size > 1 else 0):
            twiddles = roots(radix * size)[index * np.arange(size), :, None]
            outputs[index] = times(outputs[index], (twiddles[:, 0], twiddles[:, 1]))
        z = [np.stack(part, axis=1).reshape(points, count) for part in zip(*outputs, strict=True)]
    k, place = np.arange(points // 2 + 1), places(points)
    low, high = ((z[0][place[at]], z[1][place[at]]) for at in (k, -k))
    return mirrored_powers(low, high, tuple(roots(length)[k].T[:, :, None]))
