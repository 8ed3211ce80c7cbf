"""How the C's table holds trees: in the narrowest types, and with what repeats stored once."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kilonet.graph.arrays import Integers
from kilonet.graph.forest import Forest
from kilonet.graph.integer import INT32_MIN


@dataclass(frozen=True, eq=False)
class TreeTable:
    """An index that would save nothing is left out, and its items then stand in their order."""

    forest: Forest
    arrays: dict[str, NDArray[Any]]  # the widest first, so that no compiler pads between them
    width: int  # the values in a leaf
    column: int  # the output that the first of them adds to, unless `columns` says

    @classmethod
    def of(cls, forest: Forest, keys: Integers, leaves: Integers) -> "TreeTable":
        sizes = _narrow(forest.sizes)
        arrays = {"sizes": sizes, "lefts": forest.lefts.astype(sizes.dtype)}
        features, thresholds = _narrow(forest.features), keys.astype("<i4")
        kept, tests = _shared(np.column_stack([features, keys]), features.itemsize + 4)
        arrays |= {"tests": tests, "features": features[kept], "thresholds": thresholds[kept]}

        is_touched = np.add.reduceat(leaves != 0, forest.first_leaves) > 0
        if (is_touched.sum(axis=1) <= 1).all():  # boosting often gives each tree one output
            leaves, columns = leaves.sum(axis=1, keepdims=True), is_touched.argmax(axis=1)
        else:
            touched = np.flatnonzero(is_touched.any(axis=0))
            leaves, columns = leaves[:, touched[0] : touched[-1] + 1], touched[:1]
        if np.ptp(columns):
            arrays["columns"] = _narrow(columns)
        size = _narrow(leaves, signed=True).itemsize
        kept, arrays["leaves"] = _shared(leaves, size * leaves.shape[1])
        values = leaves[kept].reshape(-1, 1)
        kept, arrays["entries"] = _shared(values, size)
        arrays["values"] = _narrow(values[kept, 0], signed=True)
        ordered = sorted(arrays.items(), key=lambda item: -item[1].itemsize)
        present = {name: array for name, array in ordered if array.size}
        return cls(forest, present, leaves.shape[1], int(columns[0]))

    @property
    def size(self) -> int:
        return sum(array.nbytes for array in self.arrays.values())

    def patch_to_slowest(self) -> tuple[bytes, bytes]:
        """Its bytes, and others with which any row takes as many steps as each tree is deep."""
        forest, slow = self.forest, dict(self.arrays)
        if len(forest.lefts):
            has_splits = forest.sizes > 0
            slow["thresholds"] = np.full_like(slow["thresholds"], INT32_MIN)
            slow["lefts"] = np.zeros_like(slow["lefts"])
            slow["lefts"][forest.roots[has_splits]] = (forest.sizes - forest.depths)[has_splits]
        old, new = (b"".join(a.tobytes() for a in each.values()) for each in (self.arrays, slow))
        return old, new


def _narrow(values: Integers, signed: bool = False) -> NDArray[Any]:
    largest = np.abs(values).max(initial=0) << signed
    size = next(size for size in (1, 2, 4) if largest < 256**size)
    return values.astype(f"<{'i' if signed else 'u'}{size}")


def _shared(items: Integers, item_bytes: int) -> tuple[Integers, NDArray[Any]]:
    """Which items to store, and each one's place among those; empty if all are stored."""
    _, firsts, places = np.unique(items, axis=0, return_index=True, return_inverse=True)
    index = _narrow(places.ravel())
    if index.nbytes + len(firsts) * item_bytes < len(items) * item_bytes:
        return firsts, index
    return np.arange(len(items)), index[:0]
