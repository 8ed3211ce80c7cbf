"""The window and the hop in samples: as given, from times, or from the lengths of sound clips."""

from datetime import timedelta
from math import ceil

import numpy as np

from kilonet.data.table import Table
from kilonet.data.table.names import is_wav
from kilonet.errors import InputError
from kilonet.graph.arrays import Integers
from kilonet.graph.inputs import LONGEST, LONGEST_FOR_FEATURES, LONGEST_HOP, SHORTEST
from kilonet.graph.signal.mel import STEP_SECONDS
from kilonet.options import DataOptions

MOST_CLIPS = 0.95  # fit the window that is chosen for them
GRAIN_SECONDS = 0.25
# Longer clips hold a steady sound, such as a machine's, of which one second says enough.
LONGEST_EVENT_SECONDS, STEADY_SECONDS = 2.0, 1.0
HOPS_PER_CLIP = 4  # so that some window holds all of a word


def is_sound(table: Table) -> bool:
    return all(map(is_wav, table.files))


def check_window_size(length: int | None, hop: int | None) -> None:
    if length is not None and not SHORTEST <= length <= LONGEST:
        raise InputError(f"--window takes {SHORTEST} to {LONGEST:,} samples, not {length}.")
    if hop is not None and not 1 <= hop <= (most := max(LONGEST_HOP, length or LONGEST)):
        raise InputError(f"--hop takes 1 to {most} samples, not {hop}.")


def window_size(
    options: DataOptions, sizes: Integers, rate: float | None, task: str
) -> tuple[int, int]:
    """`sizes` are the samples in each file."""
    length, hop = (_samples(each, rate) for each in (options.window, options.hop))
    if length is None:
        assert rate
        most = LONGEST_FOR_FEATURES if task == "anomaly" or options.features else LONGEST
        length = int(
            np.clip(round(_clip_seconds(sizes, rate, task == "classify") * rate), SHORTEST, most)
        )
        step = max(round(STEP_SECONDS * rate), 1)
        hop = hop or step * max(round(length / HOPS_PER_CLIP / step), 1)
    check_window_size(length, hop)
    return length, hop or length // 2


def event_size(options: DataOptions, rate: float | None) -> tuple[int | None, int | None]:
    """A detector's length of an event and its step. None leaves one to the search."""
    length, hop = (_samples(each, rate) for each in (options.window, options.hop))
    check_window_size(length, None)
    if hop is not None and not 1 <= hop <= (most := min(length or LONGEST, LONGEST_FOR_FEATURES)):
        raise InputError(f"A detector's --hop takes 1 to {most:,} samples, not {hop:,}.")
    return length, hop


def _samples(given: int | timedelta | None, rate: float | None) -> int | None:
    if not isinstance(given, timedelta):
        return given
    if not rate:
        raise InputError(
            "--window and --hop take a time only where the rate is known, and these logs do not "
            "state it. Give --rate, or a number of samples."
        )
    return round(given.total_seconds() * rate)


def _clip_seconds(sizes: Integers, rate: float, may_pad: bool) -> float:
    if not may_pad:
        return min(float(np.quantile(sizes, 1 - MOST_CLIPS, method="lower")) / rate, STEADY_SECONDS)
    seconds = float(np.quantile(sizes, MOST_CLIPS, method="lower")) / rate
    if seconds > LONGEST_EVENT_SECONDS:
        return STEADY_SECONDS
    return ceil(seconds / GRAIN_SECONDS) * GRAIN_SECONDS if seconds > GRAIN_SECONDS else seconds
