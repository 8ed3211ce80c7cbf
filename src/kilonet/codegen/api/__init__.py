"""The functions that firmware calls. Each interface is a thin shell around the same program."""

from collections.abc import Callable
from dataclasses import dataclass

from kilonet.codegen.api import arena, detector, rows, stream
from kilonet.codegen.lower import Program
from kilonet.graph import Model


@dataclass(frozen=True)
class Interface:
    name: str  # of its templates, NAME.c.j2 and NAME.h.j2
    self_test: Callable[[Model, Program], object]  # what its NAME_self_test feeds in and expects


# By the kind of the model's input.
INTERFACES = {
    "rows": Interface("rows", rows.self_test),
    "history": Interface("history", rows.self_test),
    "windows": Interface("stream", stream.self_test),
    "stream": Interface("detector", detector.self_test),
    "tensor": Interface("arena", arena.self_test),
}
