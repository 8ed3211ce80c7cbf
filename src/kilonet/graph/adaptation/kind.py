"""What a kind of learning on the device must define. The frame around it does the rest."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

from kilonet.errors import InputError
from kilonet.graph.adaptation.examples import Examples, Tap, tapped_examples
from kilonet.graph.arrays import Floats, Integers
from kilonet.graph.inputs import Readings
from kilonet.graph.serial import Tagged, stored

if TYPE_CHECKING:
    from kilonet.graph.model import Model

# What NAME_adapt returns if it learnt nothing, beside UNKNOWN for a broken reading. -2 is WAIT.
BAD_STATE, BAD_LABEL = -3, -4
MOST_EXAMPLES = 2**32 - 1  # the count stops there


@dataclass(frozen=True, eq=False, kw_only=True)
class Adaptation(Tagged, ABC):
    """How a model learns on the device. A kind is a file here, and codegen/adaptation/KIND.c.j2.

    An **example** is what the kind sees of one row or window: whole `values`, and the plain model's
    outputs as whole numbers, round(output * scale). The frame makes the values from `taps`. A kind
    that stands in for the whole network, as that of anomalies does, overrides `observe` instead.

    The **state** is a frozen dataclass of int64 arrays, each declared with `member`. A fresh one is
    all zeros. The frame lays it out as the struct NAME_learnt, adds the digest, the checksum and a
    count of examples, and calls the kind only with a valid state and an example that is not broken.
    Until one example has been learnt, it answers as the plain functions do and skips `answer`.

    The kind's template has `kind` and `model` in its context. It sets `adapt_comment`, which ends
    the header's comment on NAME_adapt. Each macro defines a routine, and so gives its name:

        learn()        int f(NAME_learnt *state, const T *values, const int32_t *outputs, LABEL)
        answer()       int f(const NAME_learnt *state, const T *values, int32_t *outputs)
        observe(form)  int f(const X *x, T *values), which returns 0 or NAME_UNKNOWN

    T is `value_type`. LABEL is `int label`, a class in range; or `const int32_t *reference`, in the
    outputs' units and KN_NO_READING where there is none. For anomalies, `learn` takes only the
    state and the values, and `answer` only writes outputs[0], the score; its last argument says
    whether to find the culprit. Only they have `observe`, whose form is "" for floats or "_int".
    """

    # For each output of a float32 network. Any other gives integers, at scales of its own.
    float_scales: tuple[float, ...] = stored("scales", ())
    learnt: str = stored("learnt", "")  # in hex: what NAME_adaptation_init starts from, if anything

    tasks: ClassVar[tuple[str, ...]]
    value_type: ClassVar[str] = "int16_t"

    @classmethod
    def prepare(
        cls, model: "Model", x: Readings | None, y: Floats | Integers | None, earlier: Self | None
    ) -> Self:
        """For a finished model at its final precision. Raises InputError if it cannot learn.

        `x` and `y` are training's examples, or those of --data, or None. `earlier` was prepared for
        the same model at its other precision. A kind that needs more is prepared in `search`.
        """
        raise InputError("This model cannot learn on the device, so leave --adapt out.")

    @abstractmethod
    def check(self, model: "Model") -> None:
        """Raises InputError unless it fits the model. Its file may be damaged."""

    @abstractmethod
    def fresh(self, model: "Model") -> Any:
        """The state, all zeros. Its arrays' shapes are those of the struct's members."""

    def busiest(self, model: "Model") -> Any:
        """A state with which the C's loops turn most often. Without one, cycles are estimates."""
        return None

    def taps(self, model: "Model") -> tuple[Tap, ...]:
        return ()

    def value_count(self, model: "Model") -> int:
        """Where the model has an OOD detector, the plain model's strangeness is the last value."""
        return sum(len(tap.ends) for tap in self.taps(model)) + bool(model.ood)

    def observe(self, model: "Model", x: Readings, as_integers: bool) -> Examples:
        """`x` holds readings, or else the integers that the `_int` functions take."""
        return tapped_examples(model, self.taps(model), self.scales(model), x, as_integers)

    @abstractmethod
    def learn(
        self, model: "Model", state: Any, values: Integers, outputs: Integers, label: Any
    ) -> tuple[Any, int]:
        """From one example: a new state, and what NAME_adapt returns, such as its progress.

        Below zero (UNKNOWN or BAD_LABEL), the C must have left the state as it was.
        """

    @abstractmethod
    def answer(
        self, model: "Model", state: Any, values: Integers, outputs: Integers
    ) -> tuple[Integers, Integers]:
        """For many examples: new outputs, of at most 2^30 in size, and what the C returns.

        That is the strangeness for classes, the culprit or UNKNOWN for anomalies, and else 0.
        """

    def scales(self, model: "Model") -> tuple[float, ...]:
        """The kind's outputs are round(output * scale)."""
        return model.output_spec.scales[: model.outputs] or self.float_scales
