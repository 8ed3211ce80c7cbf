"""What each exported function must answer, according to the Python model."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kilonet.device.build import TEMPLATES
from kilonet.device.calls import Answers, Array, Function, Job, State
from kilonet.graph import UNKNOWN, Model
from kilonet.graph.arrays import Floats
from kilonet.graph.inputs import ScaledInput
from kilonet.graph.integer import NO_READING, round_readings
from kilonet.graph.state import struct_bytes
from kilonet.graph.stream import stream_state

# The arguments of NAME_stream_set_debounce, some of them out of range.
TRIED_RULES = ((0, -5, -32767, 3), (3, 45, 4, -1), (1, 32767, 2, 0), (1, 0, 32767, 32767))


@dataclass(frozen=True, eq=False)
class TestCase(Job):
    __test__ = False  # so that pytest does not collect it

    expected: Answers

    @classmethod
    def of(cls, name: str, like: Function, rows: NDArray[Any], expected: Answers) -> "TestCase":
        """The function takes its x and its y from these arrays, and all else from `like`."""
        x, y = (Array(each.dtype.type, each.shape[1]) for each in (rows, expected.y))
        return cls(replace(like, name=name, x=x, y=y), rows, expected)

    @property
    def on_vectors(self) -> bool:
        return bool(self.function.x.count) and not (self.function.gives_text or self.function.state)

    def only(self, rows: NDArray[np.int64]) -> "TestCase":
        expected = Answers(self.expected.returned[rows], self.expected.y[rows])
        return TestCase(self.function, self.rows[rows], expected)

    def differences(self, got: Answers) -> NDArray[np.bool_]:
        """(rows, outputs + 1): where the bits differ. The last column is the return value."""
        returned = got.returned != self.expected.returned
        return np.column_stack([_bits(got.y) != _bits(self.expected.y), returned])

    def describe(self, got: Answers, row: int, column: int) -> str:
        name, expected = self.function.name, self.expected
        if self.function.gives_text:
            c, python = (
                bytes(y[row]).rstrip(b"\0").decode(errors="replace") for y in (got.y, expected.y)
            )
            return f"{name}({self.rows[row, 0]}) gives {c!r} in C and {python!r} in Python"
        if not self.function.x.count:
            return f"{name} returns {got.returned[row]}, not {expected.returned[row]}"
        if column == self.function.y.count:
            what, c, python = "the return value", got.returned[row], expected.returned[row]
        else:
            what, c, python = f"output {column}", got.y[row, column], expected.y[row, column]
        x = np.array2string(self.rows[row], separator=", ", threshold=8, formatter={"all": str})
        return (
            f"row {row}, {what} of {name} is {_shown(c)} in C and {_shown(python)} in Python, "
            f"for x = {x}"
        )


def as_integers(model: Model, vectors: Floats) -> NDArray[Any]:
    """What the `_int` functions take. NaN and overflow become INT32_MIN, or an end of int16."""
    scales = np.resize(np.array(model.input_scales, np.float32), vectors.shape[1])
    whole = round_readings(vectors, scales)
    assert isinstance(model.input, ScaledInput)
    ends = np.iinfo(model.input.integer_type)
    return whole.clip(ends.min, ends.max).astype(ends.dtype)


def row_case(
    model: Model, name: str, suffix: str, rows: NDArray[Any], like: Function, method: str = ""
) -> TestCase:
    """The C function NAME_suffix is the twin of the model's method, by default of that name."""
    return TestCase.of(f"{name}_{suffix}", like, rows, expected_of(model, method or suffix, rows))


def closing_cases(model: Model, name: str, like: Function) -> list[TestCase]:
    """What every interface has: the labels, if any, and last the self-test."""
    self_test = _returning(replace(like, name=f"{name}_self_test"), 0)
    return [_label_case(model, name), self_test] if model.classes else [self_test]


def stream_of(model: Model, name: str, int_bytes: int) -> State:
    return State(f"{name}_stream_init", struct_bytes(stream_state(model), int_bytes))


def size_case(name: str, stream: State) -> TestCase:
    """It needs the `stream_shim`."""
    return _returning(Function(f"{name}_stream_size"), stream.size)


def stream_shim(
    model: Model, name: str, shows_outputs: bool = False, block: int = 0, on_board: bool = False
) -> str:
    return TEMPLATES.get_template("stream_shim.c.j2").render(
        model=model,
        name=name,
        shows_outputs=shows_outputs,
        block=block,
        on_board=on_board,
        rules=TRIED_RULES,
    )


def _returning(function: Function, value: int) -> TestCase:
    return TestCase(function, no_values(1), Answers(np.array([value], np.int32), no_values(1)))


def expected_of(model: Model, method: str, rows: NDArray[Any]) -> Answers:
    values = getattr(model, method)(rows)
    if method.startswith("examine"):
        return Answers(*values)
    if method.startswith(("classify", "explain")):
        return Answers(values, no_values(len(rows)))
    known = values[:, 0] != NO_READING if method.endswith("_int") else ~np.isnan(values[:, 0])
    return Answers(np.where(known, 0, UNKNOWN), values)


def _label_case(model: Model, name: str) -> TestCase:
    labels = {
        **dict(enumerate(model.classes)),
        **dict.fromkeys((UNKNOWN, len(model.classes)), model.head.refusal),
    }
    encoded = [label.encode() for label in labels.values()]
    width = max(map(len, encoded)) + 1
    texts = np.array(encoded, f"S{width}").view(np.uint8).reshape(-1, width)
    return TestCase(
        Function(f"{name}_label", Array(np.int32, 1), Array(np.uint8, width), gives_text=True),
        np.array(list(labels), np.int32)[:, None],
        Answers(np.zeros(len(labels), np.int32), texts),
    )


def no_values(rows: int) -> NDArray[np.uint8]:
    return np.empty((rows, 0), np.uint8)


def _bits(values: Any) -> Any:
    return values.view(f"u{values.itemsize}")


def _shown(value: Any) -> str:
    return f"{value!s} (0x{_bits(value):08X})" if value.dtype.kind == "f" else str(value)
