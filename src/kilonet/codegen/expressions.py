"""Run the model's own formulas on names instead of numbers, and get their C."""

from collections.abc import Callable
from dataclasses import dataclass, field

from kilonet.codegen.text import float_literal


@dataclass
class Listing:
    """Stands in for the module `routines`, and keeps the definitions of named values."""

    routine: Callable[[str], str]  # gives a routine's name in C
    c_type: str = "float"
    literal: Callable[[float], str] = float_literal
    statements: list[str] = field(default_factory=list)

    def value(self, text: str) -> "Value":
        return Value(self, text)

    def named(self, name: str, value: "Value | float") -> "Value | float":
        if not isinstance(value, Value) and value == 1:
            return value  # so that a product with it can be left out
        if (
            statement := f"const {self.c_type} {name} = {self._text(value)};"
        ) not in self.statements:
            self.statements.append(statement)
        return Value(self, name)

    def call(self, routine: str, *arguments: "Value | float") -> "Value":
        return Value(self, f"{self.routine(routine)}({', '.join(map(self._text, arguments))})")

    def _text(self, value: "Value | float") -> str:
        return value.text if isinstance(value, Value) else self.literal(value)

    def __getattr__(self, routine: str) -> Callable[..., "Value"]:
        return lambda *arguments: self.call(routine, *arguments)


@dataclass(frozen=True)
class Value:
    listing: Listing
    text: str

    __array_ufunc__ = None  # so that a numpy constant on the left leaves the work to us

    def __add__(self, other: "Value | float") -> "Value":
        return self.listing.call("add", self, other)

    def __sub__(self, other: "Value | float") -> "Value":
        return self.listing.call("sub", self, other)

    def __rsub__(self, other: float) -> "Value":
        return self.listing.call("sub", other, self)

    def __mul__(self, other: "Value | float") -> "Value":
        is_one = not isinstance(other, Value) and other == 1
        return self if is_one else self.listing.call("mul", self, other)
