"""The C that learns on the device. frame/ serves every kind, and each kind has its own template."""

import sys
from dataclasses import dataclass

import numpy as np

from kilonet.codegen.adaptation import self_test
from kilonet.codegen.text import float_literal
from kilonet.graph import Model
from kilonet.graph.adaptation import kind, layout
from kilonet.graph.adaptation.calls import answering_calls, example_members
from kilonet.graph.adaptation.examples import LARGEST_OUTPUT, Tap


@dataclass(frozen=True)
class TapColumn:
    """An argument of NAME_to_steps, for each of a tap's values. Only one that varies is stored."""

    name: str
    c_type: str
    literals: list[str]

    @property
    def varies(self) -> bool:
        return len(set(self.literals)) > 1

    @property
    def reader(self) -> str:
        """The macro that reads it from flash."""
        bits = {"float": "FLOAT", "int32_t": "32", "uint32_t": "U32", "uint16_t": "U16"}
        return f"READ_{bits[self.c_type]}"


def tap_columns(model: Model, tap: Tap, in_integers: bool) -> list[TapColumn]:
    """The widest first, so that little pads between them."""
    quantizer = tap.quantizer
    if in_integers:
        lows, widths, shifts, multipliers = quantizer.for_integers(tap.scales(model)).T.tolist()
        columns = [
            TapColumn("low", "int32_t", [f"{each}L" for each in lows]),
            TapColumn("width", "uint32_t", [f"{each}u" for each in widths]),
            TapColumn("multiplier", "uint32_t", [f"{each}u" for each in multipliers]),
            TapColumn("shift", "uint16_t", [f"{each}u" for each in shifts]),
        ]
    else:
        numbers = {"low": quantizer.lows, "high": quantizer.highs, "gain": quantizer.gains}
        columns = [
            TapColumn(name, "float", list(map(float_literal, own.tolist())))
            for name, own in numbers.items()
        ]
    if tap.positions != list(range(len(tap.ends))):
        columns.append(TapColumn("position", "uint16_t", [f"{at}u" for at in tap.positions]))
    return columns


@dataclass(frozen=True)
class Push:
    """A stream's function NAME_stream_<verb><form>. Its twin takes a state after the stream."""

    verb: str
    form: str
    parameters: str  # those that follow

    @property
    def arguments(self) -> str:
        return ", ".join(each.split()[-1].lstrip("*") for each in self.parameters.split(", "))


def pushes_of(model: Model) -> list[Push]:
    floats, integers = ("", "") if model.classes else (", float *y", ", int32_t *y")
    pushes = [Push("push", "", f"const float *sample{floats}")]
    if model.has_history and model.classes:
        pushes.append(Push("forward", "", "const float *sample, float *y"))
    if model.has_int_functions:
        block = f"const int16_t *samples, int count, int *taken{integers}"
        pushes.append(Push("push", "_int", f"const int16_t *sample{integers}"))
        pushes.append(Push("push_block", "_int", block))
    return pushes


def adaptation_context(model: Model, name: str) -> dict[str, object]:
    """What its templates need."""
    if not (own := model.adaptation):
        return dict.fromkeys(("ADAPTED", "STATE_PARAMETER", "STATE_ARGUMENT", "taps_hidden"), "")
    return {
        # The push that does the work takes a state, and the plain one calls it.
        "ADAPTED": "_adapted",
        "STATE_PARAMETER": f", const {name}_adaptation *a",
        "STATE_ARGUMENT": ", a",
        "taps_hidden": any(tap.source == "hidden" for tap in own.taps(model)),
        "kind": own,
        "kind_module": sys.modules[type(own).__module__],
        "layout": layout.Layout(own.fresh(model)),
        "sealing": layout,
        "statuses": kind,
        "answering_calls": answering_calls,
        "example_members": example_members,
        "lessons": self_test,
        "pushes_of": pushes_of,
        "tap_columns": tap_columns,
        "LARGEST_OUTPUT": LARGEST_OUTPUT,
        "start_words": np.frombuffer(bytes(model.adapter()), "<u4").tolist(),
    }
