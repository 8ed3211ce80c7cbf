"""Hashes of a few short runs of a log, by which a longer or shorter copy of it is known again."""

from collections.abc import Collection, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from kilonet.data.examples import Examples
from kilonet.data.examples.copies import row_hashes, run_hashes
from kilonet.graph.arrays import Floats, Integers

ROWS = 16  # in an excerpt; a power of two. At least half must differ, or any log might hold them.
IN_ALL, FEWEST, MOST = 256, 2, 16  # excerpts of all the files, and of each
BITS = 52  # which any reader of JSON keeps


def excerpts_of(train: Examples, files: Sequence[str]) -> dict[str, tuple[int, ...]]:
    """By file name. A file without training rows has none; one too plain to tell is absent."""
    assert train.place is not None
    found: dict[str, tuple[int, ...]] = {}
    plain, count = set(), int(np.clip(IN_ALL // len(files), FEWEST, MOST))
    if (np.diff(train.recording) < 0).any():  # their clocks put the files in another order
        return excerpts_of(train.take(np.argsort(train.recording, kind="stable")), files)
    edges = np.searchsorted(train.recording, np.arange(len(files) + 1))
    for file, (first, end) in zip(files, pairwise(edges.tolist()), strict=True):
        name, own = Path(file).name, []
        for start in np.unique(np.linspace(first, end - ROWS, count).astype(int)):
            rows = slice(start, start + ROWS)
            if end - first < ROWS or 2 * len(set(row_hashes(train.x[rows]))) < ROWS:
                continue
            if np.ptp(train.place[rows]) < ROWS:
                own.append(int(_short_hashes(train.x[rows])[0]))
        found[name] = (*found.get(name, ()), *own)
        if end > first and not own:
            plain.add(name)
    return {name: own for name, own in found.items() if name not in plain}


def holds_any(x: Floats, excerpts: Collection[int]) -> bool:
    return bool(np.isin(_short_hashes(x), list(excerpts)).any())


def _short_hashes(x: Floats) -> Integers:
    """Of the ROWS rows from each row on."""
    return (run_hashes(row_hashes(x), ROWS) >> np.uint64(64 - BITS)).astype(np.int64)
