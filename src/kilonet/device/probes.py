"""The inputs of the proof: held-out rows, and probes made from the model's ranges."""

from kilonet.device.interfaces import interface_of
from kilonet.graph import Model
from kilonet.graph.arrays import Floats
from kilonet.graph.inputs import Readings


def proof_vectors(model: Model, rows: Readings | None = None, all_rows: bool = False) -> Floats:
    """Unless `all_rows`, a large network takes an even sample of `rows`."""
    return interface_of(model).vectors(rows, all_rows)
