"""Declare an option once: its type and default, its flag, its help and the grammar of its value."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Option:
    help: str
    metavar: str | None
    flag: str | None  # without its dashes; None takes the field's name
    parse: Callable[[Any], Any] | None  # from the text, or the texts of a mapping


def option(
    help: str,
    metavar: str | None = None,
    *,
    default: Any = None,
    flag: str | None = None,
    parse: Callable[[Any], Any] | None = None,
) -> Any:
    """A dataclass field. None leaves the choice to kilonet. A tuple or a mapping is repeatable."""
    metadata = {"option": Option(help, metavar, flag, parse)}
    if isinstance(default, dict):
        return field(default_factory=dict, metadata=metadata)
    return field(default=default, metadata=metadata)
