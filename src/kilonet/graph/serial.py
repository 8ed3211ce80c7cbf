"""From frozen dataclasses to JSON values and back, with every value held to its type."""

from collections.abc import Callable
from dataclasses import MISSING, field, fields, is_dataclass
from typing import Annotated, Any, ClassVar, TypeVar

import cattrs
import numpy as np
from cattrs.errors import CattrsError
from cattrs.gen import make_dict_structure_fn, make_dict_unstructure_fn, override

from kilonet.graph.arrays import Floats, Integers

T = TypeVar("T")
Signed = Annotated[int, "may be below zero"]  # any other int in a file is a count or an index

LARGEST_NUMBER = 1e100  # far past float32, and safe to square or to plot
MISMATCH = (CattrsError, LookupError, TypeError, ValueError, AttributeError)


def stored(key: str, default: Any = MISSING) -> Any:
    """A field that files hold under `key`, whatever Python calls it. A default is left out."""
    return field(default=default, metadata={"key": key})


class Tagged:
    """Each direct subclass is a family, and files tell its members apart by their `kind`."""

    kind: ClassVar[str]
    kinds: ClassVar[dict[str, type[Any]]]

    def __init_subclass__(cls, kind: str = "") -> None:
        if Tagged in cls.__bases__:
            cls.kinds = {}
        if kind:
            cls.kind, cls.kinds[kind] = kind, cls


def to_json(value: object) -> Any:
    """Arrays stay arrays."""
    return map_leaves(_converter.unstructure(value), lambda path, leaf: leaf)


def from_json(kind: Callable[..., T], tree: object) -> T:
    """Raises one of MISMATCH unless `tree` is of that type."""
    return _converter.structure(tree, kind)  # type: ignore[arg-type]


def map_leaves(tree: Any, change: Callable[[str, Any], Any], path: str = "") -> Any:
    """`change` gets each leaf's path, such as ops.2.weights."""
    if isinstance(tree, dict):
        return {key: map_leaves(each, change, f"{path}.{key}") for key, each in tree.items()}
    if isinstance(tree, list | tuple):
        return [map_leaves(each, change, f"{path}.{index}") for index, each in enumerate(tree)]
    return change(path[1:], tree)


def _exactly(value: Any, kind: type[T]) -> T:
    """cattrs would take "3" for 3."""
    if type(value) is not kind and (type(value), kind) != (int, float):
        raise TypeError(f"a {type(value).__name__} stands for a {kind.__name__}")
    if (kind is int and not 0 <= value < 2**63) or (
        kind is float and not abs(value) < LARGEST_NUMBER
    ):
        raise ValueError("a number is out of range")
    if kind is str:
        value.encode()  # JSON can hold halves of characters, which no file could
    return kind(value)  # type: ignore[call-arg]


def _signed(value: Any, _: Any) -> int:
    return -_exactly(-value, int) if value < 0 else _exactly(value, int)


def _array(value: Any, kind: Any) -> Any:
    if value.dtype != (np.float32 if kind == Floats else np.int32):
        raise TypeError(f"a tensor is {value.dtype}")
    return value


def _keys(cls: Any) -> dict[str, Any]:
    return {
        each.name: override(rename=each.metadata["key"], omit_if_default=True)
        for each in fields(cls)
        if "key" in each.metadata
    }


def _reader(cls: Any) -> Callable[[Any, Any], Any]:
    if Tagged in cls.__bases__:
        return lambda tree, _: from_json(
            cls.kinds[tree["kind"]], {key: tree[key] for key in tree if key != "kind"}
        )
    keys = _keys(cls)
    return make_dict_structure_fn(cls, _converter, _cattrs_forbid_extra_keys=bool(keys), **keys)


def _writer(cls: Any) -> Callable[[Any], Any]:
    if Tagged in cls.__bases__:
        return lambda value: {"kind": value.kind, **_converter.unstructure(value)}
    return make_dict_unstructure_fn(cls, _converter, **_keys(cls))


_converter = cattrs.Converter(detailed_validation=False)
_converter.register_structure_hook_factory(is_dataclass, _reader)
_converter.register_unstructure_hook_factory(is_dataclass, _writer)
_converter.register_structure_hook_func(lambda kind: kind in (Floats, Integers), _array)
_converter.register_structure_hook_func(lambda kind: kind == Signed, _signed)
for _kind in (bool, int, float, str):
    _converter.register_structure_hook(_kind, _exactly)
