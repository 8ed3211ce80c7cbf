"""The tables of spectrum.c.j2."""

from dataclasses import dataclass

import numpy as np

from kilonet.graph.signal import spectrum


@dataclass(frozen=True)
class FftPass:
    radix: int
    step: int  # between a butterfly's points
    twiddles: list[float]  # for each butterfly of a block but the first; none in the last pass


@dataclass(frozen=True)
class SpectrumCode:
    points: int  # of the complex FFT
    taper: list[float]
    passes: list[FftPass]
    mirrors: list[tuple[int, int, float, float]]  # two places in the FFT's array, and a root


def spectrum_code(length: int) -> SpectrumCode:
    points = spectrum.fft_length(length) // 2
    place, roots = 2 * spectrum.places(points), spectrum.roots(2 * points)
    mirrors = [(place[k], place[-k], *roots[k]) for k in range(points // 2 + 1)]
    return SpectrumCode(points, spectrum.taper(length).tolist(), _passes(points), mirrors)


def _passes(points: int) -> list[FftPass]:
    passes, step = [], points
    for radix in spectrum.radices(points):
        step //= radix
        twiddles = spectrum.roots(radix * step)[np.outer(np.arange(1, step), np.arange(1, radix))]
        passes.append(FftPass(radix, step, twiddles.ravel().tolist()))
    return passes
