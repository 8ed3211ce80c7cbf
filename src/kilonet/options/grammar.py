"""From an option's text to its value."""

import math
import re
import struct
from datetime import timedelta

from kilonet.errors import InputError

SHORTEST_SIDE, LONGEST_SIDE = 2, 256  # of an image, in pixels


def names(text: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in text.split(",")) if text else ()


def widths(text: str) -> tuple[int, ...]:
    if text.strip().lower() in ("", "0", "none"):
        return ()
    try:
        return tuple(int(width) for width in text.split(","))
    except ValueError:
        raise InputError(
            f"--hidden takes widths such as 16 or 20,10, or none, not {text!r}."
        ) from None


def samples_or_time(flag: str, text: str) -> int | timedelta:
    if re.fullmatch(r"[-+]?\d{1,18}", text.strip()):
        return int(text)
    if not (
        parts := re.fullmatch(r"(\d{1,6}(?:\.\d*)?|\.\d+) *(ms|s|min|h)", text.strip().lower())
    ):
        raise InputError(
            f"{flag} takes samples, such as 128, or a time, such as 1s or 250ms, not {text!r}."
        )
    return timedelta(seconds=float(parts[1]) * {"ms": 1e-3, "s": 1, "min": 60, "h": 3600}[parts[2]])


def sides(flag: str, text: str) -> tuple[int, ...]:
    """The width, the height and perhaps the channels."""
    parts = re.fullmatch(r"(\d{1,4})x(\d{1,4})(?:x([1-9]\d?))?", text.strip().lower())
    found = tuple(int(each) for each in parts.groups() if each) if parts else ()
    if not (found and all(SHORTEST_SIDE <= side <= LONGEST_SIDE for side in found[:2])):
        raise InputError(
            f"{flag} takes a width and a height from {SHORTEST_SIDE} to {LONGEST_SIDE}, such as "
            f"32x24, or 32x24x1 with the channels, not {text!r}."
        )
    return found


def fills(entries: list[str]) -> dict[str, float]:
    """By column. The empty name stands for every input."""
    values = {}
    for entry in entries:
        name, _, text = entry.rpartition("=")
        values[name] = _float32(text)
        if not math.isfinite(values[name]):
            raise InputError(f"--fill takes VALUE or COL=VALUE, such as rssi=-100, not {entry!r}.")
    return values


def limits(entries: list[str]) -> dict[str, tuple[float, float]]:
    ranges = {}
    for entry in entries:
        name, _, ends = entry.rpartition("=")
        low, high = map(_float32, ends.partition(":")[::2])
        if not (name and low < high):
            raise InputError(f"--limit takes COL=LOW:HIGH, such as pressure=0:10, not {entry!r}.")
        ranges[name] = (low, high)
    return ranges


def recalls(entries: list[str]) -> dict[str, float]:
    shares = {}
    for entry in entries:
        name, _, text = entry.rpartition("=")
        parts = re.fullmatch(r"(\d{0,3}\.?\d{1,9}) *(%?)", text.strip())
        shares[name] = float(parts[1]) / (100 if parts[2] else 1) if parts else 0
        if not (name and 0 < shares[name] < 1):
            raise InputError(
                f"--recall takes a class and a share below 1, such as fault=0.99, not {entry!r}."
            )
    return shares


def amount(flag: str, thousand: int, text: str) -> int:
    parts = re.fullmatch(r"(\d{1,12}(?:\.\d+)?) *([km]?)i?b?", text.strip().lower())
    if not parts:
        raise InputError(f"{flag} takes a number such as 900, 2k or 1.5M, not {text!r}.")
    return int(float(parts[1]) * thousand ** ("", "k", "m").index(parts[2]))


def _float32(text: str) -> float:
    """NaN if it is none."""
    try:
        return struct.unpack("f", struct.pack("f", float(text)))[0]
    except (ValueError, OverflowError):
        return math.nan
