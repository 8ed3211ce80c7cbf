"""What the C keeps from one call to the next. It gives the header's struct, and its size."""

from collections.abc import Iterable
from dataclasses import dataclass

TYPE_BYTES = {"float": 4} | {
    f"{u}int{bits}_t": bits // 8 for u in ("", "u") for bits in (8, 16, 32)
}


@dataclass(frozen=True)
class Variable:
    """A member of the caller's struct."""

    name: str
    c_type: str  # one of TYPE_BYTES, int, or a struct without the model's prefix
    count: int | None = None  # of an array
    meaning: str = ""
    members: tuple["Variable", ...] = ()  # of a struct, whose widest has four bytes


def c_type(dtype: str) -> str:
    return "float" if dtype == "float32" else f"{dtype}_t"


def struct_bytes(state: Iterable[Variable], int_bytes: int) -> int:
    """A chip whose int has two bytes is an AVR, which aligns nothing."""
    size, widest = 0, 1
    for variable in state:
        each = TYPE_BYTES.get(variable.c_type, int_bytes)
        alignment = each if int_bytes > 2 else 1
        if variable.members:
            each = struct_bytes(variable.members, int_bytes)
        size += -size % alignment + each * (variable.count or 1)
        widest = max(widest, alignment)
    return size + -size % widest
