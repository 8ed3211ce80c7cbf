"""A model restated in C: what codegen writes and device proves."""

from collections.abc import Callable
from dataclasses import dataclass

from kilonet.graph.model import Model
from kilonet.results.measurement import LayerCost


@dataclass(frozen=True)
class CSource:
    name: str  # a C identifier: the files are NAME.c and NAME.h, the functions NAME_*
    code: str
    header: str
    layers: tuple[LayerCost, ...] = ()  # of a tensor model, as far as they are known unbuilt

    @property
    def files(self) -> dict[str, str]:
        return {f"{self.name}.c": self.code, f"{self.name}.h": self.header}


@dataclass(frozen=True)
class ExtraFile:
    """What a --format adds to the usual files. In both texts, {name} stands for the model's."""

    file: str
    signature: str  # what its first 400 bytes hold if kilonet wrote it
    content: Callable[[Model, CSource], bytes]
    is_edited: Callable[[bytes], bool] = lambda content: False  # by another tool, since

    def file_for(self, name: str) -> str:
        return self.file.format(name=name)

    def signature_for(self, name: str) -> str:
        return self.signature.format(name=name)
