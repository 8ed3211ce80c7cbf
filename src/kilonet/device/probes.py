"""The inputs of the proof: held-out rows, and probes made from the model's ranges."""

from kilonet.device.interfaces import interface_of
from kilonet.device.interfaces.row_probes import edge_rows
from kilonet.graph import Model
from kilonet.graph.arrays import Floats
from kilonet.graph.inputs import Readings

__all__ = ["edge_rows", "proof_vectors"]


def proof_vectors(model: Model, rows: Readings | None = None, all_rows: bool = False) -> Floats:
    """Unless `all_rows`, a large network takes an even sample of `rows`."""
    return interface_of(model).vectors(rows, all_rows)
