"""What the proof must know of each way to call a model. codegen/api/ writes their C."""

from kilonet.device.interfaces.arena import ArenaInterface
from kilonet.device.interfaces.detector import DetectorInterface
from kilonet.device.interfaces.history import HistoryInterface
from kilonet.device.interfaces.interface import Interface
from kilonet.device.interfaces.rows import RowInterface
from kilonet.device.interfaces.stream import StreamInterface
from kilonet.graph import Model
from kilonet.results.measurement import LayerCost

__all__ = ["Interface", "interface_of"]

# By the kind of the model's input.
INTERFACES: dict[str, type[Interface]] = {
    "rows": RowInterface,
    "history": HistoryInterface,
    "windows": StreamInterface,
    "stream": DetectorInterface,
    "tensor": ArenaInterface,
}


def interface_of(
    model: Model,
    name: str = "model",
    layers: tuple[LayerCost, ...] = (),
    takes_floats: bool = False,
) -> Interface:
    return INTERFACES[model.input.kind](model, name, layers, takes_floats)
