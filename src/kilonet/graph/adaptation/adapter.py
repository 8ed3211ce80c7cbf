"""The twin of the C's NAME_adaptation: a state that learns from one call to the next."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from kilonet.errors import InputError
from kilonet.graph.adaptation.classes import ClassAdaptation
from kilonet.graph.adaptation.examples import LARGEST_OUTPUT, Examples, whole_outputs
from kilonet.graph.adaptation.kind import BAD_LABEL, MOST_EXAMPLES, Adaptation
from kilonet.graph.adaptation.layout import WORD_BYTES, Layout, sealed
from kilonet.graph.arrays import Integers
from kilonet.graph.events import UNKNOWN, WAIT
from kilonet.graph.heads import Outputs
from kilonet.graph.inputs import Readings
from kilonet.graph.ood import BROKEN
from kilonet.graph.op import Tensor, require

if TYPE_CHECKING:
    from kilonet.graph.model import Given, Model

SEAL_BYTES = 2 * WORD_BYTES  # the digest and the checksum


class Adapter:
    """It starts as NAME_adaptation_init does, or from the bytes that a device has saved."""

    def __init__(self, model: "Model", saved: bytes | None = None) -> None:
        if not model.adaptation:
            raise InputError(
                "This model cannot learn on the device. Train or export it with --adapt."
            )
        self.base, self.kind = model, model.adaptation
        self.layout = Layout(self.kind.fresh(model))
        content = bytes.fromhex(self.kind.learnt) or self.layout.pack(0, self.layout.fresh)
        if saved is not None:
            content = bytes(saved)[SEAL_BYTES:]
            if len(saved) != self.layout.size or bytes(saved) != sealed(model.digest, content):
                raise InputError(
                    f"These bytes are no state of model {model.digest}. They are damaged, cut "
                    "short, or another model's."
                )
        self.examples, self.state = self.layout.unpack(content)

    def adapt(self, X: "Given", y: ArrayLike | None = None) -> Integers:
        """Call NAME_adapt for each row in turn, and give what it returns.

        `y` holds classes, by index or by name, or reference values. An anomaly model takes none.
        For a detector, X holds a recording for each event, and None in `y` stands for nothing.
        """
        x: Any = X if self.base.task == "detect" else self.base.readings(X)
        seen = self.kind.observe(self.base, x, as_integers=False)
        return self.learn(seen, self.labels(y, len(seen.usable), as_integers=False))

    def adapt_int(self, X: ArrayLike, y: ArrayLike | None = None) -> Integers:
        """The same for NAME_adapt_int."""
        seen = self.kind.observe(self.base, self.base.readings(X, True), as_integers=True)
        return self.learn(seen, self.labels(y, len(seen.usable), as_integers=True))

    def learn(self, seen: Examples, labels: Any) -> Integers:
        """From examples that `observe` has made, with labels as the kind takes them."""
        model, returned = self.base, np.full(len(labels), UNKNOWN)
        has_classes = model.task in ("classify", "detect")
        for at in np.flatnonzero(seen.usable):
            if has_classes and labels[at] not in range(max(model.outputs, 2)):
                returned[at] = BAD_LABEL
                continue
            state, returned[at] = self.kind.learn(
                model, self.state, seen.values[at], seen.outputs[at], labels[at]
            )
            if returned[at] >= 0:
                self.state, self.examples = state, min(self.examples + 1, MOST_EXAMPLES)
        return returned

    def __bytes__(self) -> bytes:
        """Those of the C's struct."""
        return sealed(self.base.digest, self.layout.pack(self.examples, self.state))

    @property
    def model(self) -> "Model":
        """The model that answers as the `_adapted` functions do now."""
        learnt = self.layout.pack(self.examples, self.state).hex() if self.examples else ""
        if learnt == self.kind.learnt:
            return self.base
        return replace(self.base, adaptation=replace(self.kind, learnt=learnt))

    def outputs(self, x: Readings, as_integers: bool) -> Outputs:
        """What the head answers from, once something has been learnt."""
        if self.base.in_arena:
            return self._image_outputs(x)
        return self.outputs_for(self.kind.observe(self.base, x, as_integers), x)

    def outputs_for(self, seen: Examples, x: Readings) -> Outputs:
        """The same, where `observe` has made these examples of `x`."""
        model, usable, width = self.base, seen.usable, self.base.output_spec.size
        whole, notes = np.zeros_like(seen.outputs), np.full(len(usable), UNKNOWN)
        if usable.any():
            whole[usable], notes[usable] = self.kind.answer(
                model, self.state, seen.values[usable], seen.outputs[usable]
            )
        scales = np.resize(self.kind.scales(model), width)
        if not seen.plain:  # the culprit's logit is the score, and the others lie below it
            whole = np.where(np.arange(width) == notes[:, None], whole, -2 * LARGEST_OUTPUT + 1)
        values = whole.astype(np.float32) * (1 / scales).astype(np.float32)
        raw = whole if model.output_spec.scales else values
        if not seen.plain:
            return Outputs(raw, values, notes >= 0, x, model.sensors, None, notes < 0)
        strangeness = seen.plain.strangeness
        if strangeness is not None:
            strangeness = np.where(usable, notes, strangeness)
        return replace(seen.plain, raw=raw, values=values, strangeness=strangeness)

    def arena_logits(self, x: Readings) -> Tensor:
        """Those that the C leaves in the arena, once something has been learnt."""
        assert isinstance(self.kind, ClassAdaptation)
        return self.kind.arena_logits(self.base, self.state, x)

    def _image_outputs(self, x: Readings) -> Outputs:
        model, raw = self.base, self.arena_logits(x)
        accepted, values = (
            np.asarray(model.passes_input(x)),
            model.head.values([raw], model.output_spec),
        )
        doubt = model.tensor_output.strangeness(raw) if model.margin_check else None
        strangeness = None if doubt is None else np.where(accepted, doubt, BROKEN)
        return Outputs(
            raw, values, accepted, x, model.sensors, strangeness, np.zeros_like(accepted)
        )

    def labels(self, y: ArrayLike | None, rows: int, as_integers: bool) -> Any:
        """As `learn` takes them."""
        model = self.base
        if (y is None) != (model.task == "anomaly"):
            raise InputError(
                "Give y, the true answer of each row."
                if y is None
                else "An anomaly model learns from normal rows alone. Leave y out."
            )
        if y is None:
            return [None] * rows
        given, width = np.asarray(y), model.outputs if model.task == "regress" else 1
        if given.size != rows * width:
            raise InputError(f"y has {given.size} values, and {rows} rows need {rows * width}.")
        if model.task == "detect":  # whose first logit is for nothing
            outputs: dict[Any, int] = {None: 0, WAIT: 0}
            for at, name in enumerate(model.classes):
                outputs |= {at: at + 1, name: at + 1}
            return [outputs.get(each, UNKNOWN) for each in np.array(y, object).ravel()]
        is_whole = given.dtype.kind in "iu" or not given.size
        if model.task == "classify" and not is_whole:
            indices = {name: at for at, name in enumerate(model.classes)}
            return [indices.get(str(each), UNKNOWN) for each in given.ravel().tolist()]
        if model.task == "classify":
            return given.ravel().tolist()
        if not (is_whole or (given.dtype.kind == "f" and not as_integers)):
            raise InputError(f"y must hold {'integers' if as_integers else 'numbers'}.")
        given = given.reshape(rows, width)
        if as_integers:
            return given.astype(np.int64)
        with np.errstate(over="ignore"):
            return whole_outputs(given.astype(np.float32), self.kind.scales(model))


def check_adaptation(model: "Model", kind: Adaptation) -> None:
    require(model.task in kind.tasks and len(kind.scales(model)) == model.outputs)
    require(all(1e-37 <= scale <= 1e37 for scale in kind.scales(model)))
    kind.check(model)
    for tap in kind.taps(model):
        tap.check(model)
    if learnt := bytes.fromhex(kind.learnt):
        require(SEAL_BYTES + len(learnt) == Layout(kind.fresh(model)).size and any(learnt[:4]))
