"""What each exported function must answer, according to the Python model."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kilonet.device.build import TEMPLATES
from kilonet.device.calls import POISON, Answers, Array, Function, Job, State
from kilonet.device.chips import Chip
from kilonet.device.probes import as_integers, integer_probes
from kilonet.device.recordings import answer_rows, proof_recording, windows_in
from kilonet.graph import UNKNOWN, Model
from kilonet.graph.arrays import Floats, Integers
from kilonet.graph.events import WAIT
from kilonet.graph.integer import NO_READING
from kilonet.graph.ops.conv import Filters
from kilonet.graph.ops.series import Series
from kilonet.graph.state import struct_bytes
from kilonet.graph.stream import as_readings, culprits_of, kept_by_stream, stream_state

# Several times what soft float at -O0 needs.
INSTRUCTIONS_PER_WEIGHT, INSTRUCTIONS_PER_NEURON = 1_000, 20_000
SELF_TEST_CALLS = 100
BLOCK = 37  # samples: a prime, so that answers fall all over the blocks


@dataclass(frozen=True, eq=False)
class TestCase(Job):
    __test__ = False  # so that pytest does not collect it

    expected: Answers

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


def cases_of(model: Model, name: str, vectors: Floats, chip: Chip) -> list[TestCase]:
    """A test case for every exported function. Users call the first; the last is the self-test."""
    limit = INSTRUCTIONS_PER_WEIGHT * model.cost.operations + INSTRUCTIONS_PER_NEURON * sum(
        model.widths
    )
    # Room for a stream, and for the features and neurons.
    stack = Function.stack_limit + 4 * vectors.shape[1] + 16 * model.input.shape[0]
    stack += 8 * max(model.widths)
    for series in model.as_float.find(Series):  # an arena, and no FFT
        layers = model.graph.nodes_of(Filters)
        sizes = (model.specs[name].size for node in layers for name in (node.input, node.output))
        stack += 8 * max(sizes) - 16 * series.length

    like = Function("", instruction_limit=limit, stack_limit=stack)
    more = ("examine",) if model.ood else ()
    suffixes = () if model.has_history else (*model.head.functions, *more)
    rows: dict[str, NDArray[Any]] = dict.fromkeys(suffixes, vectors)
    if model.has_int_functions:
        integers = as_integers(model, vectors)
        if not model.window:  # whose vectors hold the ends of int16 already
            integers = np.concatenate([integers, integer_probes(model)])
        rows = {f"{suffix}_int": integers for suffix in (*suffixes[:2], *more)} | rows
    self_test = TestCase(
        Function(f"{name}_self_test", instruction_limit=SELF_TEST_CALLS * limit, stack_limit=stack),
        no_values(1),
        Answers(np.zeros(1, np.int32), no_values(1)),
    )
    labels = [label_case(model, name)] if model.classes else []
    cases = [row_case(model, name, suffix, each, like) for suffix, each in rows.items()]
    streams = _streams(model, name, vectors, chip, cases[0].function) if model.window else []
    if model.has_history:
        streams = _history_cases(model, name, vectors, like)
    return [*streams, *cases, *labels, self_test]


def row_case(model: Model, name: str, suffix: str, rows: NDArray[Any], like: Function) -> TestCase:
    expected = _expected(model, suffix, rows)
    takes, gives = (Array(values.dtype.type, values.shape[1]) for values in (rows, expected.y))
    return TestCase(replace(like, name=f"{name}_{suffix}", x=takes, y=gives), rows, expected)


def witnesses(model: Model, name: str, only_outputs: bool = False) -> dict[str, str]:
    """The C that some test cases need beside the model's own."""
    template = TEMPLATES.get_template("stream_shim.c.j2")
    return (
        {
            "kilonet-shim.c": template.render(
                model=model,
                name=name,
                only_outputs=only_outputs,
                block=model.window and _block_length(model),
            )
        }
        if model.window or model.has_history
        else {}
    )


def _streams(
    model: Model, name: str, vectors: Floats, chip: Chip, like: Function
) -> list[TestCase]:
    """Each row is one push. One that waits must leave y alone."""
    assert model.window
    state = State(f"{name}_stream_init", struct_bytes(stream_state(model), 2 if chip.is_avr else 4))

    def case(suffix: str, rows: NDArray[Any], expected: Answers) -> TestCase:
        takes, gives = (Array(each.dtype.type, each.shape[1]) for each in (rows, expected.y))
        function = replace(like, name=f"{name}_{suffix}", x=takes, y=gives, state=state)
        return TestCase(function, rows, expected)

    def pushes(samples: NDArray[Any], form: str, shows_outputs: bool) -> list[TestCase]:
        full = _pushed(model, samples, form, shows_outputs)
        if not model.classes:
            return [case(f"stream_push{form}", samples, full)]
        plain = case(f"stream_push{form}", samples, replace(full, y=no_values(len(samples))))
        return [plain, case("stream_push_outputs", samples, full)] if shows_outputs else [plain]

    samples, size = proof_recording(model, vectors), _stream_size(name, state)
    if not model.has_int_functions:
        return [*pushes(samples, "", True), size]
    whole = pushes(as_integers(model, samples), "_int", True)
    block = _block_length(model)
    count = len(samples) // block
    answers = whole[0].expected.returned[: count * block].reshape(count, block).max(axis=1)
    rows = whole[0].rows[: count * block].reshape(count, -1)
    blocks = case("stream_push_blocks", rows, Answers(answers, no_values(count)))
    floats = pushes(samples, "", False)
    if model.task == "anomaly":
        shown = _on_pushes(model, len(samples), _scored_floats(model, samples))
        floats.append(case("stream_push_floats", samples, replace(floats[0].expected, y=shown)))
    return [*whole, *floats, blocks, size]


def window_case(model: Model, like: TestCase, vector: Floats) -> TestCase:
    """The same function, on a fresh stream of just this window."""
    samples = vector.reshape(-1, len(model.sensors))
    form = "_int" if model.has_int_functions else ""
    samples = as_integers(model, samples) if form else samples
    return TestCase(like.function, samples, _pushed(model, samples, form, True))


def _block_length(model: Model) -> int:
    """At most one of its samples gets an answer."""
    assert model.window
    return min(model.window.hop, BLOCK)


def _pushed(model: Model, samples: NDArray[Any], form: str, shows_outputs: bool) -> Answers:
    """What each push returns, and the outputs of the window that it ends."""
    assert model.window
    windows, answering = windows_in(model.window, samples), answer_rows(model.window, len(samples))
    first = _expected(model, model.head.functions[0] + form, windows)
    outputs = _shimmed(model, windows) if model.classes and shows_outputs else first.y
    returned = np.full(len(samples), WAIT)
    returned[answering] = first.returned
    if not outputs.shape[1]:
        return Answers(returned, no_values(len(samples)))
    return Answers(returned, _on_pushes(model, len(samples), outputs))


def _on_pushes(model: Model, pushes: int, outputs: NDArray[Any]) -> NDArray[Any]:
    """Each window's outputs, in the row of the push that ends it."""
    assert model.window
    y = np.full((pushes, outputs.shape[1]), POISON, np.uint32).view(outputs.dtype)
    y[answer_rows(model.window, pushes)] = outputs
    return y


def _scored_floats(model: Model, samples: Floats) -> NDArray[np.int32]:
    """`_scored`, for the floats that are pushed into a stream of integers."""
    assert model.window
    windows = windows_in(model.window, samples)
    return _scored(model, windows, culprits_of(model, as_integers(model, windows)))


def _scored(model: Model, readings: Floats, culprits: Integers) -> NDArray[np.int32]:
    """An anomaly stream's culprit, and the status and the bits of its score."""
    score = _expected(model, "forward", readings)
    culprits = np.where(score.returned == UNKNOWN, UNKNOWN, culprits)
    return np.column_stack([culprits, score.returned, score.y.view(np.int32)]).astype(np.int32)


def _shimmed(model: Model, windows: NDArray[Any]) -> NDArray[np.int32]:
    """What stream_shim.c.j2 writes down after each answer."""
    whole = model.has_int_functions
    readings = as_readings(model, windows) if whole else windows
    events, (strangeness, logits) = model.events(readings), kept_by_stream(model, windows)
    sure, strangeness = events.confidence, strangeness * bool(model.ood)
    counts = [events.fired, sure * (events.fired != WAIT), events.state, sure, strangeness]
    if model.task == "classify":
        numbers = [logits, model.probabilities(readings)]
    else:
        numbers = [_scored(model, readings, culprits_of(model, windows))]
    numbers.append(model.forward_int(windows) if whole else model.forward(windows))
    bits = [np.ascontiguousarray(each).view(np.int32) for each in numbers]
    return np.column_stack([*counts, *bits]).astype(np.int32)


def _history_cases(model: Model, name: str, vectors: Floats, like: Function) -> list[TestCase]:
    """The vectors are one recording, and each is a push."""
    state = State(f"{name}_stream_init", struct_bytes(stream_state(model), 4))
    suffixes = {"stream_push": model.head.functions[0]} | (
        {"stream_forward": "forward"} if model.classes else {}
    )
    cases = []
    for suffix, method in suffixes.items():
        case = row_case(model, name, method, vectors, like)
        cases.append(
            replace(case, function=replace(case.function, name=f"{name}_{suffix}", state=state))
        )
    return [*cases, _stream_size(name, state)]


def _stream_size(name: str, state: State) -> TestCase:
    expected = Answers(np.array([state.size]), no_values(1))
    return TestCase(Function(f"{name}_stream_size"), no_values(1), expected)


def _expected(model: Model, suffix: str, rows: NDArray[Any]) -> Answers:
    """The C function NAME_suffix is the twin of the method model.suffix."""
    values = getattr(model, suffix)(rows)
    if suffix.startswith("examine"):
        return Answers(*values)
    if suffix.startswith(("classify", "explain")):
        return Answers(values, no_values(len(rows)))
    known = values[:, 0] != NO_READING if suffix.endswith("_int") else ~np.isnan(values[:, 0])
    return Answers(np.where(known, 0, UNKNOWN), values)


def label_case(model: Model, name: str) -> TestCase:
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
