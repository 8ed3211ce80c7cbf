"""The values that sensors and their drivers commonly give when they fail."""

from functools import lru_cache

import numpy as np

_REGISTER_BITS = (7, 8, 10, 12, 14, 15, 16, 23, 24, 31, 32)
_FULL_SCALES = [2**bits - less for bits in _REGISTER_BITS for less in (0, 1, 2)]
_OTHERS = (-1, -9, 85)  # 85 is what a DS18B20 reads before its first conversion
_OVERFLOW = 1e30  # such as FLT_MAX, or a bench meter's 9.9e37


def _digits(value: float) -> str:
    """Those that float32 holds, without the point: a driver may scale 65535 to 655.35."""
    return f"{abs(value):.6e}".partition("e")[0].replace(".", "").rstrip("0")


_FULL_SCALE_DIGITS = frozenset(_digits(float(np.float32(value))) for value in _FULL_SCALES)


@lru_cache(maxsize=4096)
def is_usual_code(value: float) -> bool:
    """A register's full scale, all nines, or one of a few others."""
    digits = _digits(value)
    all_nines = len(digits) > 1 and set(digits) == {"9"}
    return digits in _FULL_SCALE_DIGITS or all_nines or value in _OTHERS or abs(value) >= _OVERFLOW
