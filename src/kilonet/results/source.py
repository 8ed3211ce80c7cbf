"""A model restated in C: what codegen writes and device proves."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from kilonet.graph.arrays import Floats, Integers
from kilonet.graph.model import Model
from kilonet.results.measurement import LayerCost


@dataclass(frozen=True)
class Patch:
    """Some bytes of a constant table, and as many to take their place in the linked program."""

    table: str  # its name in the C
    offset: int
    old: bytes
    new: bytes
    is_needed: bool = True  # or else a build may lack the table, and then has no loop to steer


class Tables(Protocol):
    """Patches that give other numbers to the function that users call."""

    def with_widths(self, widths: Integers) -> Patch:
        """Of each input's range, as the range check counts them."""

    def with_biases(self, layer: int, biases: Floats | Integers) -> Patch:
        """The dense layers count from 0."""

    def with_deepest_trees(self) -> Patch:
        """Any row then takes as many steps as each tree is deep."""


@dataclass(frozen=True)
class CSource:
    name: str  # a C identifier: the files are NAME.c and NAME.h, the functions NAME_*
    code: str
    header: str
    layers: tuple[LayerCost, ...] = ()  # of a tensor model, as far as they are known unbuilt
    tables: Tables | None = field(default=None, compare=False, repr=False)  # the proof needs them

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
