"""Run the model's own formulas on names instead of numbers, and get their C."""

from collections.abc import Callable
from dataclasses import dataclass, field

from kilonet.codegen.text import float_literal


@dataclass
class Listing:
    """The statements so far. Each result gets a name, and none is computed twice."""

    prefix: str
    names: dict[str, str] = field(default_factory=dict)

    def value(self, text: str) -> "Value":
        return Value(self, text)

    def call(self, routine: str, *arguments: "Value | float") -> "Value":
        texts = (a.text if isinstance(a, Value) else float_literal(a) for a in arguments)
        call = f"{self.prefix}_{routine}({', '.join(texts)})"
        return Value(self, self.names.setdefault(call, f"t{len(self.names)}"))

    def __getattr__(self, routine: str) -> Callable[..., "Value"]:
        """Stands in for the module `routines`."""
        return lambda *arguments: self.call(routine, *arguments)

    def statements(self, start: int = 0) -> list[str]:
        return [f"const float {name} = {call};" for call, name in self.names.items()][start:]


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
