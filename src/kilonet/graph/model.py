"""A model: its answers, which are those of its C, and its file."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kilonet.errors import InputError
from kilonet.files import may_replace, replace_files
from kilonet.graph import container, display
from kilonet.graph.adaptation.adapter import Adapter, check_adaptation
from kilonet.graph.adaptation.kind import Adaptation
from kilonet.graph.arrays import Floats, Integers, Mask
from kilonet.graph.checks import check_model
from kilonet.graph.detecting import detections, good_samples
from kilonet.graph.detection import Detections
from kilonet.graph.events import CERTAIN, UNKNOWN, Debouncer, Events, confidence_of
from kilonet.graph.graph import Graph, Run
from kilonet.graph.heads import Outputs
from kilonet.graph.inputs import (
    Readings,
    Sliceable,
    by_name,
)
from kilonet.graph.ood import FAMILIAR
from kilonet.graph.running import output_rows, outputs_of, runs
from kilonet.graph.serial import stored, to_json
from kilonet.graph.structure import Structure

Given = ArrayLike | Sliceable


@dataclass(frozen=True, eq=False, repr=False)
class Model(Structure):
    """A trained or imported network. Its methods give the same bits as the exported C."""

    adaptation: Adaptation | None = stored("adaptation", None)  # how it learns on the device

    def __post_init__(self) -> None:
        check_model(self)
        if self.adaptation:
            check_adaptation(self, self.adaptation)

    def forward(self, X: Given) -> Floats:
        """(rows, outputs) logits or values: the bits of NAME_forward, NaN for unknown."""
        return self.head.forward(self._outputs(X))

    def classify(self, X: Given) -> Integers:
        """The values of NAME_classify: class indices, -1 for unknown."""
        return self.head.classify(self._outputs(X))

    def probabilities(self, X: Given) -> Floats:
        """(rows, classes): the bits of NAME_probabilities, NaN for unknown."""
        return self.head.probabilities(self._outputs(X))

    def explain(self, X: Given) -> Integers:
        """The values of NAME_explain: the input that is most to blame, -1 for unknown."""
        return self.head.explain(self._outputs(X))

    def invoke(self, X: Any) -> Any:
        """(rows, *output shape): the bits of NAME_invoke, for inputs of the model's own type.

        With several inputs or outputs, it takes or gives a list in the file's order.
        """
        if not self.in_arena:
            raise InputError("Only a network of tensors or images has invoke(). Call forward().")
        x, step = self.tensor_input.tensors(X), self.rows_per_block
        if self.has_learnt:
            logits = self.adapter().arena_logits(self.input.readings(x[0]))
            return logits.reshape(-1, *self.tensor_output.bindings[0].shape)
        found = [[np.empty((0, *each.shape), each.dtype)] for each in self.tensor_output.bindings]
        for at in range(0, len(x[0]), step):
            tensors = self.graph.run(*(each[at : at + step] for each in x), kept=()).tensors
            for blocks, name in zip(found, self.graph.outputs, strict=True):
                blocks.append(tensors[name].reshape(-1, *blocks[0].shape[1:]))
        return list(map(np.concatenate, found)) if len(found) > 1 else np.concatenate(found[0])

    def forward_int(self, X: ArrayLike) -> NDArray[np.int32]:
        """The values of NAME_forward_int, with INT32_MIN for unknown."""
        return self.head.forward_int(self._outputs(X, as_integers=True)).astype(np.int32)

    def classify_int(self, X: ArrayLike) -> Integers:
        """The values of NAME_classify_int."""
        return self.head.classify_int(self._outputs(X, as_integers=True))

    def examine(self, X: Given) -> tuple[Integers, Floats]:
        """What NAME_examine returns, the strangeness, and the logits that it gives."""
        y = self._examined(X)
        return _strangeness(y), self.head.forward(y)

    def examine_int(self, X: ArrayLike) -> tuple[Integers, NDArray[np.int32]]:
        y = self._examined(X, as_integers=True)
        return _strangeness(y), self.head.forward_int(y).astype(np.int32)

    def detect(self, X: ArrayLike) -> Detections:
        """The events that a detector's fresh stream returns for these samples."""
        return detections(self, np.asarray(self.input.readings(X)))

    def events(self, X: Given) -> Events:
        """What a fresh stream reports, if these are its windows."""
        return self.events_of(*self.votes(X))

    def votes(self, X: Given) -> tuple[Integers, Integers]:
        """Each window's answer, and the confidence in that. An anomaly model is always sure."""
        y = self._outputs(X)
        answers = self.head.classify(y)
        logits, scale = (y.raw, self.output_scales[0]) if self.has_int_functions else (y.values, 0)
        sure = CERTAIN if self.task == "anomaly" else confidence_of(logits, scale)
        return answers, np.where(answers == UNKNOWN, 0, sure)

    def events_of(self, answers: Integers, confidence: Integers) -> Events:
        fired, state = Debouncer([self.stream_rule()], self.head.silent).run(answers, confidence)
        return Events(fired[0], state[0], confidence)

    def adapter(self, saved: bytes | None = None) -> Adapter:
        """The twin of a NAME_adaptation: as init leaves it, or with a device's saved bytes."""
        return Adapter(self, saved)

    def adapted(self, X: Given, y: ArrayLike | None = None) -> "Model":
        """The model that a device has once NAME_adapt has been given each of these rows."""
        adapter = self.adapter()
        adapter.adapt(X, y)
        return adapter.model

    def forward_unguarded(self, X: Given) -> Floats:
        """The graph's outputs for any rows, also those that the guard refuses."""
        return self._examined(X).values

    def network_rows(self, X: Given) -> Floats:
        """(rows, network_inputs). A window that is refused gives NaN."""
        entry = self.as_float.graph.part(outputs=[self._network_tensor])
        entry = entry.mapped(lambda node: None if node.op.passes_on else node.op)
        return output_rows(entry, self.input, self.input.readings(X), self.rows_per_block)

    def accepts(self, X: Given) -> Mask:
        """Which rows pass the guard; for a detector, which samples."""
        x = self.readings(X)
        if self.task == "detect":
            return good_samples(self, x[:])
        if not (guards := [node for node in self.graph.nodes if node.op.refuses]):
            return np.asarray(self.passes_input(x))
        guarded = self.graph.part(outputs=guards[-1].outputs)
        return np.concatenate([run.accepted for run in self.runs(x, guarded)])

    def passes_input(self, x: Readings) -> Mask | bool:
        """An imported network has no guard among its nodes, so its input stands in for one."""
        return not self.in_arena or self.tensor_input.accepts(x[:], self.has_float_functions)

    def runs(self, x: Readings, graph: Graph | None = None) -> Iterator[Run]:
        """Every tensor of its graph, or of a part of that, for a block of readings at a time."""
        return runs(graph or self.graph, self.input, x, self.rows_per_block)

    def _outputs(self, X: Given, as_integers: bool = False) -> Outputs:
        y = self._examined(X, as_integers)
        if y.strangeness is None:
            return y
        return replace(y, accepted=y.accepted & (y.strangeness <= FAMILIAR))

    def _examined(self, X: Any, as_integers: bool = False) -> Outputs:
        if self.task == "detect":
            raise InputError("A detector answers with events. Call detect() on samples in order.")
        x = self.readings(X, as_integers)
        if self.has_learnt:
            return self.adapter().outputs(x, as_integers)
        return outputs_of(self, x, as_integers)

    def readings(self, X: Any, as_integers: bool = False) -> Readings:
        """An imported network's values may have names in its logs, though they are no sensors."""
        if as_integers:
            return self._integer_input().integers(X)
        names = list(self.described.input_names)
        if hasattr(X, "columns") and len(self.sensors) < len(names) == self.input.size:
            X = by_name(X, names)
        return self.input.readings(X)

    # The model as a whole.

    @property
    def has_learnt(self) -> bool:
        """Whether it answers with a state that was learnt as a device would."""
        return bool(self.adaptation and self.adaptation.learnt)

    @cached_property
    def plain(self) -> Self:
        """The model as it was trained, which cannot learn on the device."""
        return replace(self, adaptation=None) if self.adaptation else self

    @cached_property
    def as_float(self) -> Self:
        """An adaptation belongs to one precision."""
        return self.plain.as_float if self.adaptation and self.float_graph else super().as_float

    @cached_property
    def fingerprint(self) -> str:
        """Equal for models that compute alike."""
        tree = to_json(self)
        tree.pop("dataset", None)
        return container.fingerprint(tree)

    @cached_property
    def digest(self) -> str:
        """Eight hex digits that name the model in its C. An opened file keeps those that it had."""
        return self.fingerprint[:8]

    def known_as(self, digest: str) -> "Model":
        """The same model under this digest. Any change to it gives a new one."""
        same = replace(self)
        object.__setattr__(same, "digest", digest)
        return same

    def save(self, path: str | PathLike[str]) -> None:
        """Write a .kilonet file, whole or not at all."""
        path = Path(path)
        if not may_replace(path, container.SIGNATURE) and path.stat().st_size:
            raise InputError(f"{path} exists and is not a kilonet model, so it is left alone.")
        content = container.pack({"digest": self.digest, "model": to_json(self)})
        replace_files(path.parent, {path.name: content})

    def __repr__(self) -> str:
        return display.model_text(self)

    def _repr_html_(self) -> str:
        return display.model_html(self)


def _strangeness(y: Outputs) -> Integers:
    if y.strangeness is None:
        raise InputError("This model does not measure strangeness. Train it with --unknown.")
    return y.strangeness
