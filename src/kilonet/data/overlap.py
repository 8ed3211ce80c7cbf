"""Find the training rows that are also test rows, as when a test file lies in the log folder."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from kilonet.data.examples import Examples

RUN = 16  # this many changing rows in the same order are a copy, not chance


def copied_rows(examples: Examples, test: Examples) -> NDArray[np.bool_]:
    run = min(RUN, len(examples), len(test))
    ours, theirs = (sliding_window_view(_row_hashes(each), run) for each in (examples, test))
    weights = np.random.default_rng(0).integers(2**63, size=run, dtype=np.uint64) * 2 + 1
    starts = np.flatnonzero(np.isin(ours @ weights, theirs @ weights))
    # A machine at rest repeats a few rows in any log.
    distinct = 1 + (np.diff(np.sort(ours[starts], axis=1), axis=1) != 0).sum(axis=1)
    copied = np.zeros(len(examples), bool)
    for offset in range(run):
        copied[starts[distinct > RUN // 2] + offset] = True
    return copied


def _row_hashes(examples: Examples) -> NDArray[np.uint64]:
    words = np.ascontiguousarray(examples.x).view(np.uint32).reshape(len(examples), -1)
    hashes = np.zeros(len(words), np.uint64)
    for column in words.T:
        hashes = (hashes ^ column) * np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(29)
    return hashes
