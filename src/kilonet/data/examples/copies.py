"""Find the rows that are copies of earlier ones, and tell them from rows that repeat by nature."""

import numpy as np
from numpy.typing import NDArray

from kilonet.data.examples import Examples
from kilonet.data.table.runs import run_starts
from kilonet.graph.arrays import Integers

Hashes = NDArray[np.uint64]

# So many rows in the same order, with so many changes among them, are no coincidence.
RUN, CHANGES_IN_A_RUN = 64, 24
# A row that fills this much of the log, or of its class, is a state such as "switched off".
STATE_SHARE, STATE_SHARE_OF_CLASS = 0.2, 2 / 3
ROWS_TO_SEE_DECIMALS, FEWEST_LEVELS = 16, 100
FLOAT32_DIGITS = 7  # more decimals than this cannot be told from full precision


def originals(examples: Examples, window: int = 1) -> Integers:
    """(rows,) the row that each one copies, or itself. Samples are copied only in whole runs."""
    return _originals(examples.x, examples.recording, examples.classes, window)


def copied_from(test: Examples, examples: Examples, window: int = 1) -> NDArray[np.bool_]:
    """Which of the examples are also test rows, as when a test file lies in the log folder."""
    source = _originals(
        np.concatenate([test.x, examples.x]),
        np.concatenate([-1 - test.recording, examples.recording]),
        np.concatenate([test.classes, examples.classes]),
        window,
    )
    return source[len(test) :] < len(test)


def _originals(x: NDArray[np.float32], files: Integers, classes: Integers, window: int) -> Integers:
    x = _at_common_precision(x, files)
    source, hashes = np.arange(len(x)), row_hashes(x)
    if np.diff(np.sort(hashes)).all():
        return source
    for copy, original in _copied_runs(hashes, window), _copied_files(hashes, files):
        source[copy] = original
    if window == 1:
        copy, original = _copied_rows(x, hashes, classes)
        source[copy] = original
    while (source != source[source]).any():  # a copy of a copy
        source = source[source]
    return source


def _at_common_precision(x: NDArray[np.float32], files: Integers) -> NDArray[np.float32]:
    """A copy may have been saved with fewer decimals, so all are rounded like the coarsest."""
    starts = run_starts(files)
    starts = starts[np.unique(files[starts], return_index=True)[1]]
    if len(starts) < 2:
        return x
    heads = x[np.minimum(starts[:, None] + np.arange(ROWS_TO_SEE_DECIMALS), len(x) - 1)]
    heads, rounded = heads.astype(np.float64), x
    exact = [
        (heads.round(n).astype(np.float32) == heads).all(axis=1) for n in range(FLOAT32_DIGITS)
    ]
    decimals = len(exact) - np.sum(exact, axis=0)  # (files, columns)
    for column, (fewest, most) in enumerate(zip(decimals.min(0), decimals.max(0), strict=True)):
        if fewest < most and np.ptp(heads[..., column]) * 10.0**fewest >= FEWEST_LEVELS:
            rounded = x.copy() if rounded is x else rounded
            rounded[:, column] = x[:, column].astype(np.float64).round(fewest)
    return rounded


def _copied_files(hashes: Hashes, files: Integers) -> tuple[Integers, Integers]:
    order = np.argsort(files, kind="stable")
    parts = sorted(np.split(order, np.flatnonzero(np.diff(files[order])) + 1), key=lambda p: p[0])
    first: dict[bytes, Integers] = {}
    earlier = np.concatenate([first.setdefault(hashes[rows].tobytes(), rows) for rows in parts])
    rows = np.concatenate(parts)
    return rows[earlier < rows], earlier[earlier < rows]


def _copied_runs(hashes: Hashes, window: int) -> tuple[Integers, Integers]:
    starts, lags = _repeats(run_hashes(hashes, RUN))
    changes = np.cumsum(np.diff(hashes, prepend=hashes[:1]) != 0)
    # A machine at rest repeats a few rows in any log, and a clean tone repeats every period.
    copied = changes[starts + RUN - 1] - changes[starts] >= CHANGES_IN_A_RUN
    copied &= lags >= max(RUN, 2 * window)
    starts, lags = starts[copied], lags[copied]
    lag = np.zeros(len(hashes), np.int64)
    for offset in range(RUN):
        lag[starts + offset] = lags
    rows = np.flatnonzero(lag)
    return rows, rows - lag[rows]


def _repeats(values: Hashes) -> tuple[Integers, Integers]:
    """Where a value comes again, and how far after the last time.

    Sorting values is several times quicker than sorting their places, so a sieve comes first.
    """
    ordered, sieve = np.sort(values), np.zeros(1 << 16, bool)
    sieve[ordered[1:][ordered[1:] == ordered[:-1]].astype(np.uint16)] = True
    del ordered
    order = np.flatnonzero(sieve[values.astype(np.uint16)])
    order = order[np.argsort(values[order], kind="stable")]
    again = np.flatnonzero(values[order][1:] == values[order][:-1])
    return order[again + 1], order[again + 1] - order[again]


def _copied_rows(
    x: NDArray[np.float32], hashes: Hashes, classes: Integers
) -> tuple[Integers, Integers]:
    """Coarse sensors repeat rows by chance. They then also give rows that differ by one step."""
    _, first, kind, counts = np.unique(
        hashes, return_index=True, return_inverse=True, return_counts=True
    )
    state = np.minimum(
        STATE_SHARE * len(x), STATE_SHARE_OF_CLASS * np.bincount(classes)[classes[first]]
    )
    suspects = np.flatnonzero((counts > 1) & (counts < np.maximum(state, 3)))
    steps = _mixed(np.arange(1, x.shape[1] + 1, dtype=np.uint64))  # of the key, for each column
    keys = np.zeros(len(first), np.uint64)
    for column, step in zip(x[first].T, steps, strict=True):
        keys += np.unique(column, return_inverse=True)[1].astype(np.uint64) * step
    known = np.sort(keys)
    for step in (*steps, *-steps):
        beside = keys[suspects] + step
        suspects = suspects[known[np.searchsorted(known, beside) % len(known)] != beside]
    rows = np.flatnonzero(np.isin(kind, suspects) & (first[kind] < np.arange(len(x))))
    return rows, first[kind[rows]]


def row_hashes(x: NDArray[np.float32]) -> Hashes:
    hashes = np.zeros(len(x), np.uint64)
    for column in np.ascontiguousarray(x + 0).view(np.uint32).T:
        hashes = _mixed(hashes ^ column)
    return hashes


def run_hashes(hashes: Hashes, rows: int) -> Hashes:
    """Of so many rows from each row on. `rows` is a power of two."""
    length = 1
    while length < rows:
        hashes, length = _mixed(_mixed(hashes[:-length]) + hashes[length:]), 2 * length
    return hashes


def _mixed(values: Hashes) -> Hashes:
    values = values * np.uint64(0x9E3779B97F4A7C15)
    values ^= values >> np.uint64(29)
    return values
