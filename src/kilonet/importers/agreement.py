"""Hold a converted network to the answers of the tool that it came from."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kilonet.device.probes import edge_rows
from kilonet.errors import CheckError
from kilonet.graph import Model
from kilonet.graph.arrays import Doubles, Floats
from kilonet.graph.heads import Shares, probabilities_of
from kilonet.graph.ops.trees import Trees

PROBES, MOST_ROWS = 64, 256
SHARE_OF_SPREAD, SHARE_OF_SIZE = 2e-4, 2e-6  # what float32 sums in another order may differ by
SIGMOID_TIE = 1e-6  # a runtime's sigmoid may be off by this, however small it is
SMALLEST_TOTAL = 1e-3  # a smaller sum of such sigmoids is too rough to divide by


def comparison_rows(model: Model, data: Floats | None) -> Floats:
    """Probes across the inputs' ranges and at any thresholds, then an even sample of the data."""
    low, high = np.array([(sensor.low, sensor.high) for sensor in model.sensors]).T
    rows = np.random.default_rng(0).uniform(low, high, (PROBES, len(low))).astype(np.float32)
    edges = edge_rows(model, MOST_ROWS)
    rows = np.concatenate([rows, edges[model.accepts(edges)]])
    if data is None:
        return rows
    known = data[model.accepts(data) & np.isfinite(data).all(axis=1)]
    return np.concatenate([rows, known[:: 1 + len(known) // MOST_ROWS]])


def _sigmoid(logits: Doubles) -> Doubles:
    return np.exp(-np.logaddexp(0, -logits))


class Comparison:
    """Each method raises CheckError unless the model gives those answers for the rows."""

    def __init__(self, model: Model, rows: Floats, tool: str) -> None:
        self.model, self.tool = model, tool
        self.outputs = model.forward_unguarded(rows).astype(np.float64)
        self.tolerance = self._of_trees() if model.find(Trees) else self._of_layers(rows)
        self.allowance = 0.0  # more, for a tool that rounds to 8 bits
        self.largest_difference = 0.0

    def _of_layers(self, rows: Floats) -> Doubles:
        # The other tool may scale a reading before it subtracts, and so lose its last bit.
        model = self.model
        signs = np.random.default_rng(0).choice(np.array([-4, 4], np.float32), rows.shape)
        nudged = model.forward_unguarded(rows + signs * np.spacing(rows))
        return (
            SHARE_OF_SPREAD * np.ptp(self.outputs, axis=0)
            + SHARE_OF_SIZE * np.abs(self.outputs).max(axis=None if model.classes else 0)
            + np.abs(nudged - self.outputs).max(axis=0)
            + 1e-7 * np.abs(model.layers[-1].weights).sum(axis=0)
        )

    def _of_trees(self) -> Doubles:
        """Every path must be the same. Only the sum may round, once for each tree."""
        (trees,), largest = self.model.find(Trees), self.model.output_spec.largest
        assert largest is not None
        return (
            SHARE_OF_SIZE * largest + len(trees.forest.sizes) * (2.0**-24 * largest + 1)
        ) / trees.scales

    def values(self, theirs: NDArray[Any]) -> None:
        self._hold("outputs", self.outputs, theirs, self.tolerance)

    def probabilities(self, theirs: NDArray[Any]) -> None:
        """One column is the second class's."""
        ours = self.outputs.astype(np.float32)
        ours = ours if isinstance(self.model.head, Shares) else probabilities_of(ours)
        ours = ours[:, -theirs.shape[1] :]
        self._hold("probabilities", ours, theirs, self.tolerance.max() + 1e-6)

    def scores(self, theirs: NDArray[Any]) -> None:
        """A score for each class. A single logit s stands for -s and s."""
        ours = self.outputs * [-1, 1] if self.model.outputs == 1 else self.outputs
        self._hold("scores", ours, theirs, self.tolerance)

    def sigmoids(self, theirs: NDArray[Any]) -> None:
        self._hold("probabilities", _sigmoid(self.outputs), theirs, self.tolerance.max() + 1e-6)

    def shares(self, theirs: NDArray[Any]) -> None:
        """Each logit's sigmoid, divided by the row's sum of them."""
        totals = _sigmoid(self.outputs).sum(axis=1, keepdims=True)
        if (rows := totals[:, 0] > SMALLEST_TOTAL).any():
            tolerance = self.tolerance.max() + SIGMOID_TIE * self.model.outputs / totals[rows]
            ours = probabilities_of(self.outputs[rows].astype(np.float32), one_vs_rest=True)
            self._hold("probabilities", ours, theirs[rows], tolerance)

    def classes(self, theirs: NDArray[Any], by_sigmoids: bool = False) -> None:
        """Class indices. Where logits tie to within the tolerance, either will do.

        So it will where the other tool chooses `by_sigmoids`, and they have saturated alike.
        """
        logits = self.outputs
        if self.model.outputs == 1:
            logits = np.column_stack([0 * logits, logits])
        best, chosen = logits.max(axis=1), logits[np.arange(len(logits)), theirs]
        behind = best - chosen
        if by_sigmoids:
            behind[_sigmoid(best) - _sigmoid(chosen) < SIGMOID_TIE] = 0
        if wrong := int((behind > 2 * self.tolerance.max()).sum()):
            raise self._failure(f"its class differs on {wrong} of {len(logits)} rows")

    def _hold(self, what: str, ours: NDArray[Any], theirs: NDArray[Any], tolerance: Any) -> None:
        differences = np.abs(ours - theirs)
        if not (differences <= tolerance + self.allowance).all():
            raise self._failure(f"its {what} differ by up to {differences.max():.3g}")
        self.largest_difference = max(self.largest_difference, float(differences.max()))

    def _failure(self, how: str) -> CheckError:
        return CheckError(
            f"The converted model does not agree with {self.tool}: {how}. It is not used. "
            "Give plain dense layers or trees, or train one with kilonet."
        )
