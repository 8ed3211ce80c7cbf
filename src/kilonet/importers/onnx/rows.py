"""An ONNX graph that folds into dense layers or trees: its task, its names and its comparison."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from kilonet.data.table.labels import label_of
from kilonet.errors import InputError
from kilonet.graph import Model, Task
from kilonet.graph.arrays import Doubles, Floats
from kilonet.graph.heads import Classes
from kilonet.graph.indices import numbered
from kilonet.importers.agreement import Comparison, comparison_rows
from kilonet.importers.files import distrusting
from kilonet.importers.imported import Imported, Stated
from kilonet.importers.onnx.file import RowInputs
from kilonet.importers.onnx.folding import Decision, Folded
from kilonet.importers.onnx.metadata import Metadata
from kilonet.importers.onnx.source import Source
from kilonet.importers.rows import model_of_rows
from kilonet.importers.runtimes import Compared
from kilonet.importers.runtimes.rounding import MARGIN, STEPS, Noise, rounding_noise
from kilonet.passes.fold_affine import Chain

EDITED = (
    "Another tool has changed this network since kilonet wrote it, so the names and the "
    "guard that kilonet left in its metadata are not used."
)


@dataclass(frozen=True)
class RowNetwork:
    path: Path
    source: Source
    readings: RowInputs
    values: dict[str, Folded]  # of every tensor that depends on the readings
    outputs: tuple[str, ...]

    @property
    def answer(self) -> Folded:
        """The output that says most."""
        return max((self.values[name] for name in self.outputs), key=_is_decision)

    @property
    def is_one_vs_rest(self) -> bool:
        """Whether a sigmoid for each class gives its probabilities."""
        answer, decisions = self.answer, self._decisions_without_softmax
        by_sigmoids = any(each.by_sigmoids or each.kind == "sigmoids" for each in decisions)
        return by_sigmoids and isinstance(answer, Decision) and answer.logits.width > 1

    @property
    def _decisions_without_softmax(self) -> list[Decision]:
        """All that follows from the logits, unless an output is their softmax."""
        ends = [self.values[name] for name in self.outputs]
        if not isinstance(self.answer, Decision) or any(
            isinstance(end, Decision) and end.kind.endswith("probabilities") for end in ends
        ):
            return []
        return [value for value in self.values.values() if isinstance(value, Decision)]

    @property
    def notes(self) -> list[str]:
        """A warning, where the file gives no probabilities beside its class."""
        decisions = self._decisions_without_softmax
        if self.is_one_vs_rest:
            if any(each.kind == "shares" for each in decisions):
                return []
            return [
                "The file gives a sigmoid for each class (one-vs-rest). kilonet's probabilities "
                "are those divided by their sum, so they differ from the file's numbers."
            ]
        if any(each.kind == "scores" for each in decisions):
            return [
                "The file gives scores, not probabilities. kilonet's probabilities are a softmax "
                "of those scores: they rank the classes the same, but may not be calibrated."
            ]
        return []

    @property
    def task(self) -> Task | None:
        """Where the graph's last step shows it."""
        if isinstance(self.answer, Decision):
            return "classify"
        logits = self.answer.before("sigmoid")
        return None if logits is None else "classify" if logits.width == 1 else "regress"

    def chain(self, task: Task | None) -> Chain:
        """A classifier's ends in its logits."""
        answer = self.answer
        if isinstance(answer, Decision):
            if task == "regress":
                raise InputError("The network ends in classes. Leave --task regress out.")
            return answer.logits
        if task != "classify":
            return answer
        if self.task == "regress":
            raise InputError(
                "The network ends in a Sigmoid for each output, so its classes do not exclude each "
                "other. Import it as numbers, with --task regress."
            )
        return answer.before("sigmoid") or answer

    def for_task(self, task: Task) -> Model:
        chain, inputs = self.chain(task), numbered("x", self.readings.width)
        model = model_of_rows(chain, task, inputs, numbered("", max(chain.width, 2)))
        if type(model.head) is Classes and self.is_one_vs_rest:
            return replace(model, head=replace(model.head, one_vs_rest=True))
        return model

    def imported(self, proto: onnx.ModelProto) -> Imported:
        metadata, ports, width = Metadata.of(proto), self.readings.ports, self.readings.width
        model = model_of_rows(self.chain(self.task), "regress", numbered("x", width))
        columns = tuple(port.name for port in ports if len(port.columns) == 1)
        ends = [end for name in self.outputs if isinstance(end := self.values[name], Decision)]
        stated = Stated(
            self.task,
            ends_in_classes=bool(ends),
            inputs=columns if len(columns) == width > 1 else (),
            labels=next((end.labels for end in ends if end.labels), ()),
            tensors=tuple(port.name for port in ports),
            guessed_inputs=metadata.foreign_names("inputs", width),
            guessed_labels=metadata.foreign_names("classes", max(model.outputs, 2)),
            by_kilonet=metadata.by_kilonet,
            from_first_release=metadata.from_first_release,
            own=metadata.own(model),
        )
        notes = ([EDITED] if metadata.by_kilonet and not stated.own else []) + self.notes
        return Imported(model, self.compare, tuple(notes), stated=stated, for_task=self.for_task)

    def compare(self, model: Model, data: Floats | None) -> Compared:
        """Hold the model to every output of onnxruntime."""
        with distrusting(self.path):
            return self._compare(model, self.readings.as_fed(comparison_rows(model, data)))

    def _compare(self, model: Model, rows: Floats) -> Compared:
        # A saturated softmax would hide wrong logits, so those are compared too.
        logits = self.answer.logits if isinstance(self.answer, Decision) else None
        inner = (name for name, value in self.values.items() if value is logits)
        names = list(dict.fromkeys([*self.outputs, *inner]))
        comparison, rounds = Comparison(model, rows, self.source.runtime), self.source.rounds
        moves = Noise(0.0, 0.0)
        for name, theirs in zip(names, self._answers(model, rows, names), strict=True):
            value = self.values[name]
            if rounds:  # the runtime rounds activations that stay floats here
                if isinstance(value, Decision) and value.kind in ("label", "index"):
                    continue
                moves |= (noise := self._noise(model, rows, name))
                comparison.allowance = MARGIN * noise.largest
            if isinstance(value, Chain):
                is_chance = model.classes and value is not logits and value.before("sigmoid")
                (comparison.sigmoids if is_chance else comparison.values)(theirs)
            elif value.kind == "label":
                indices = [value.labels.index(label_of(label)) for label in theirs[:, 0]]
                comparison.classes(np.array(indices), value.by_sigmoids)
            elif value.kind == "index":
                comparison.classes(theirs[:, 0].astype(np.int64), value.by_sigmoids)
            elif value.kind == "log probabilities":
                comparison.probabilities(np.exp(theirs))
            else:
                {
                    "probabilities": comparison.probabilities,
                    "scores": comparison.scores,
                    "sigmoids": comparison.sigmoids,
                    "shares": comparison.shares,
                }[value.kind](theirs)
        return comparison.result._replace(remark=moves.remark if rounds else "")

    def _answers(self, model: Model, rows: Floats, names: list[str]) -> list[NDArray[Any]]:
        step = self.source.rows_per_call(max(self.readings.width, *model.widths))
        found = self.source.answers(self.readings.ports, rows, names, step)
        return [_in_columns(*pair) for pair in zip(found, map(self.values.get, names), strict=True)]

    def _noise(self, model: Model, rows: Floats, name: str) -> Noise:
        def run(rows: Floats) -> Doubles:
            return self._answers(model, rows, [name])[0].astype(np.float64)

        return rounding_noise(run, rows, np.ptp(rows, axis=0) / STEPS, is_guess=True)


def _in_columns(theirs: NDArray[Any], value: Folded | None) -> NDArray[Any]:
    """ZipMap gives a dictionary for each row."""
    if not (isinstance(value, Decision) and isinstance(theirs[0, 0], dict)):
        return theirs
    rows = [{label_of(key): each for key, each in row.items()} for row in theirs[:, 0]]
    return np.array([[row[label] for label in value.labels] for row in rows])


def _is_decision(value: Folded) -> tuple[bool, bool]:
    return isinstance(value, Decision), isinstance(value, Chain) and bool(value.before("sigmoid"))
