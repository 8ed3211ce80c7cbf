"""The C that learns on the device. frame/ serves every kind, and each kind has its own template."""

import sys
from dataclasses import dataclass

import numpy as np

from kilonet.graph import Model
from kilonet.graph.adaptation import kind, layout
from kilonet.graph.adaptation.calls import answering_calls, example_members
from kilonet.graph.adaptation.examples import LARGEST_OUTPUT, Tap, tensor_of


@dataclass(frozen=True)
class TapTable:
    """The arguments of NAME_to_steps for each of a tap's values."""

    rows: list[list[float]]
    positions: list[int]  # in the C's array

    @property
    def is_uniform(self) -> bool:
        """Whether a loop with constants will do."""
        first = self.positions[0]
        in_turn = self.positions == list(range(first, first + len(self.rows)))
        return in_turn and all(row == self.rows[0] for row in self.rows)


def tap_table(model: Model, tap: Tap, in_integers: bool) -> TapTable:
    positions, quantizer = tap.columns(model), tap.quantizer
    if tap.source == "ood" and model.window:  # they follow the network's features
        positions = [model.specs[tensor_of(model, "features")].size + at for at in tap.positions]
    if in_integers:
        return TapTable(quantizer.for_integers(tap.scales(model)).tolist(), positions)
    rows = np.column_stack([quantizer.lows, quantizer.highs, quantizer.gains])
    return TapTable(rows.tolist(), positions)


def adaptation_context(model: Model) -> dict[str, object]:
    """What its templates need."""
    if not (own := model.adaptation):
        return {}
    return {
        "kind": own,
        "kind_module": sys.modules[type(own).__module__],
        "layout": layout.Layout(own.fresh(model)),
        "sealing": layout,
        "statuses": kind,
        "answering_calls": answering_calls,
        "example_members": example_members,
        "tap_table": tap_table,
        "LARGEST_OUTPUT": LARGEST_OUTPUT,
        "start_words": np.frombuffer(bytes(model.adapter()), "<u4").tolist(),
    }
