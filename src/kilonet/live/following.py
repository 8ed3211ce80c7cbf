"""Answer a board's readings as they come, as `predict` would from a file of them."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from kilonet.data.examples.schema import select_readings
from kilonet.data.table import Table
from kilonet.errors import InputError
from kilonet.graph import Model
from kilonet.graph.arrays import Floats, Integers
from kilonet.graph.events import WAIT, Debouncer
from kilonet.graph.inputs import Recording
from kilonet.graph.ops.averages import Averages
from kilonet.jobs.data.columns import spec_for
from kilonet.jobs.data.logs import read_as_printed
from kilonet.jobs.predicting import prints_events
from kilonet.live.detecting import LiveDetector
from kilonet.options import Answering, Listening, Reading
from kilonet.port import HangUpError, Listener, Port
from kilonet.report.predictions import events_csv, predictions_csv

BATCH_SECONDS = 0.2
# The reader learns a log's layout from many lines, so new ones come after these first and latest.
FIRST_LINES, LATEST_LINES = 50, 100
PATIENCE_SECONDS = 10  # for a header, before lines that cannot be read are an error
SETTLED = 32  # time constants, after which an average has forgotten its start


def follow(model: Model, how: Listening, reading: Reading, wanted: Answering) -> Iterator[str]:
    """CSV, piece by piece. Raises at the end if the port went away."""
    assert how.port
    if model.dataset.has_pictures:
        raise InputError("This model takes pictures, so it cannot follow a port. Give it files.")
    if (model.in_arena and not model.image) or model.dataset.layout:
        raise InputError(
            "This model takes a whole window or tensor at once, so it cannot follow a port. Save "
            "a log with kilonet record, and predict from that."
        )
    is_detector = prints_events(model, wanted) and model.task == "detect"
    answerer, is_first = LiveDetector(model) if is_detector else _Answerer(model, wanted), True
    with tempfile.TemporaryDirectory() as folder, closing(Port(how.port, how.baud)) as port:
        listener, parser = Listener(port, how.seconds), _Parser(model, reading, Path(folder), port)
        for lines, is_last in _gathered(listener):
            if (found := parser.rows(lines, is_last)) and (text := answerer.answers(*found)):
                yield text if is_first else text.partition("\n")[2]
                is_first = False
    if listener.hung_up:
        raise HangUpError(port.name)


def _gathered(listener: Listener) -> Iterator[tuple[list[str], bool]]:
    lines, since = [], 0.0
    with suppress(KeyboardInterrupt):
        for batch in listener.batches():
            lines += batch
            if lines and time.monotonic() - since > BATCH_SECONDS:
                ready, lines, since = lines, [], time.monotonic()
                yield ready, False
    yield lines, True


@dataclass
class _Parser:
    model: Model
    reading: Reading
    folder: Path
    port: Port
    kept: list[tuple[int, str]] = field(default_factory=list)  # with their numbers
    answered: int = 0  # the line of the last row given out
    waiting_since: float | None = None
    head: int = 0  # how many of the first lines stay

    def rows(self, lines: list[str], is_last: bool) -> tuple[Floats, Integers] | None:
        """The new rows' readings and lines."""
        self.kept += enumerate(lines, self.kept[-1][0] + 1 if self.kept else 1)
        if not self.kept:
            raise InputError(f"No whole line came from {self.port.name}. Check --baud.")
        try:
            table, x = self._read()
        except InputError:
            self.waiting_since = self.waiting_since or time.monotonic()
            if is_last or time.monotonic() - self.waiting_since > PATIENCE_SECONDS:
                raise
            if not self.answered:  # the header may be yet to come, after a banner or a reset
                self.kept = self.kept[-LATEST_LINES:]
            return None
        self.waiting_since = None
        if not self.answered:
            self.head = int(table.line[0]) + FIRST_LINES
        numbers = np.array([number for number, _ in self.kept])[table.line - 1]
        is_new = numbers > self.answered
        is_new[-1] &= is_last or np.isfinite(x[-1]).all()  # its other lines may be on their way
        self.answered = numbers[is_new].max(initial=self.answered)
        recent = max(self.head, sum(n <= self.answered for n, _ in self.kept) - LATEST_LINES)
        self.kept = self.kept[: self.head] + self.kept[recent:]
        return x[is_new], numbers[is_new]

    def _read(self) -> tuple[Table, Floats]:
        path, model = self.folder / "port.txt", self.model
        path.write_text("".join(f"{line}\n" for _, line in self.kept), "utf-8")
        try:
            table = read_as_printed(model, [path], self.reading)
            return table, select_readings(table, spec_for(model, table).input_names)
        except InputError as error:
            advice = "If the board prints a header, reset it once kilonet is listening."
            if sum("\\x" in line for _, line in self.kept) > len(self.kept) / 2:
                advice = f"Most lines are garbled: is --baud {self.port.baud} right?"
            raise InputError(f"{str(error).replace(str(path), self.port.name)} {advice}") from None


class _Answerer:
    def __init__(self, model: Model, wanted: Answering) -> None:
        self.model, self.wanted = model, wanted
        self.samples = np.empty((0, len(model.sensors)), np.float32)
        self.lines = np.empty(0, np.int64)
        self.seen = 0  # samples, also those that are no longer kept
        if wanted.events:
            self.debouncer = Debouncer([model.stream_rule()], model.head.silent)

    def answers(self, x: Floats, lines: Integers) -> str:
        model, before = self.model, self.seen
        self.samples, self.lines = np.vstack([self.samples, x]), np.append(self.lines, lines)
        self.seen += len(x)
        dropped = self.seen - len(self.samples)
        if window := model.window:
            ends = np.arange(before, self.seen) + 1
            ends = ends[(ends >= window.length) & ((ends - window.length) % window.hop == 0)]
            text, reach = self._of_windows(ends, dropped, window.length), window.length
        else:
            reach = SETTLED * model.find(Averages)[0].longest if model.has_history else 0
            rows = Recording(self.samples, np.arange(before, self.seen) - dropped) if reach else x
            text = predictions_csv(model, rows, self.wanted.probabilities, {}) if len(x) else ""
        first = max(len(self.samples) - reach, 0)
        self.samples, self.lines = self.samples[first:], self.lines[first:]
        return text

    def _of_windows(self, ends: Integers, dropped: int, length: int) -> str:
        if not len(ends):
            return ""
        model, rows = self.model, ends[:, None] - dropped + np.arange(-length, 0)
        if not self.wanted.events:
            places = {"line": list(map(str, self.lines[rows[:, 0]]))}
            return predictions_csv(model, self.samples[rows], self.wanted.probabilities, places)
        answers, confidence = model.votes(self.samples[rows])
        (fired,), _ = self.debouncer.run(answers, confidence)
        at = fired != WAIT
        return events_csv(model, fired[at], confidence[at], ends[at], self.lines[rows[at, -1]])
