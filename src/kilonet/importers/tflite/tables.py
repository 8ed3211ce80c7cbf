"""The tables of a .tflite file, which remember what was read. The rest must be at its default."""

import re
from dataclasses import dataclass
from functools import cache
from inspect import getmodule
from itertools import pairwise
from typing import Any

from flatbuffers.number_types import SOffsetTFlags, VOffsetTFlags

# The fields that cannot change an answer, by their table.
HARMLESS = {
    "Tensor": {"Name", "HasRank"},
    "QuantizationParameters": {"Min", "Max"},  # the scale and the zero point were made from them
    # Only variable tensors can mutate, and those are refused.
    "Operator": {"DebugMetadataIndex", "CustomOptionsFormat", "MutatingVariableInputs"},
    "OperatorCode": {"Version", "CustomCode"},  # a version sums up the types and options in use
    # The tensors state these types and sizes too.
    "Conv2DOptions": {"QuantizedBiasType"},
    "DepthwiseConv2DOptions": {"DepthMultiplier"},
    "ReshapeOptions": {"NewShape"},
    "PackOptions": {"ValuesCount"},
    "ShapeOptions": {"OutType"},
    "CastOptions": {"InDataType", "OutDataType"},
    # A float network's activations are never rounded here.
    "FullyConnectedOptions": {"QuantizedBiasType", "AsymmetricQuantizeInputs"},
    "AddOptions": {"PotScaleInt16"},  # int16 is refused
    "SubOptions": {"PotScaleInt16"},
}
# The names of fields that are newer than the `tflite` package, by their slots.
NEWER = {("Tensor", 10): "external_buffer", ("FullyConnectedOptions", 5): "quant_spec"}
FIRST_SLOT, SLOT_BYTES = 4, 2  # in a table's list of offsets, which starts with two sizes


@dataclass(frozen=True)
class Field:
    name: str
    default: Any


class Table:
    """It has the methods of the generated reader that it wraps."""

    def __init__(self, reader: Any) -> None:
        self.kind, self._reader, self._read = type(reader).__name__, reader, set[str]()

    def __getattr__(self, method: str) -> Any:
        self._read.add(method.removesuffix("AsNumpy").removesuffix("Length"))
        return getattr(self._reader, method)

    def stored(self, name: str, flags: Any) -> Any:
        """A number as the file holds it, past any logic in the reader's method."""
        self._read.add(name)
        ((slot, field),) = (each for each in self._fields.items() if each[1].name == name)
        return self._reader._tab.GetSlot(FIRST_SLOT + SLOT_BYTES * slot, field.default, flags)

    def unread(self) -> list[str]:
        """The fields that are set and were passed over, named as in TFLite's schema."""
        passed, names = self._read | HARMLESS.get(self.kind, set()), []
        for slot, content in self._contents().items():
            if (field := self._fields.get(slot)) is None:
                if any(content):
                    names.append(
                        NEWER.get((self.kind, slot), f"the field number {slot} of {self.kind}")
                    )
            elif field.name not in passed and self._is_set(field):
                names.append(re.sub(r"(?<=.)(?=[A-Z])", "_", field.name).lower())
        return names

    @property
    def _fields(self) -> dict[int, Field]:
        kind: type = type(self._reader)
        return _fields_of(kind)

    def _is_set(self, field: Field) -> bool:
        if length := getattr(self._reader, f"{field.name}Length", None):
            return bool(length())
        return getattr(self._reader, field.name)() not in (None, field.default)

    def _contents(self) -> dict[int, bytes]:
        """By slot, the bytes of each field that is present."""
        table = self._reader._tab
        vtable = table.Pos - table.Get(SOffsetTFlags, table.Pos)
        end, size = (table.Get(VOffsetTFlags, vtable + at) for at in (0, SLOT_BYTES))
        starts = [table.Offset(at) for at in range(FIRST_SLOT, end, SLOT_BYTES)]
        ends = dict(pairwise(sorted({*starts, size})))
        return {
            slot: table.Bytes[table.Pos + start : table.Pos + ends.get(start, start)]
            for slot, start in enumerate(starts)
            if start
        }


class _SlotFinder:
    """It stands in for a builder, whose Prepend...Slot methods are told a field's slot."""

    def __getattr__(self, method: str) -> Any:
        return self._note

    def _note(self, slot: int, value: Any, default: Any) -> None:
        self.slot, self.default = slot, default


@cache
def _fields_of(reader: type) -> dict[int, Field]:
    """By slot. The generated code has no list of them, but a function that writes each."""
    prefix, fields = f"{reader.__name__}Add", {}
    for name, add in vars(getmodule(reader)).items():
        if name.startswith(prefix):
            add(finder := _SlotFinder(), 0)
            fields[finder.slot] = Field(name.removeprefix(prefix), finder.default)
    return fields
