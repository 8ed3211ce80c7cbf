"""The C's functions that answer with a state, and the struct in which an example waits."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from kilonet.graph.state import Variable

if TYPE_CHECKING:
    from kilonet.graph.model import Model


@dataclass(frozen=True)
class AnsweringCall:
    """NAME_<method>_adapted<form>. The model's method of that name and form is its plain twin."""

    method: str
    form: str = ""  # or "_int"

    @property
    def fills_y(self) -> bool:
        return self.method not in ("classify", "explain")


def answering_calls(model: "Model") -> list[AnsweringCall]:
    if model.in_arena or model.task == "detect":  # which have functions of their own
        return []
    methods, more = model.head.functions, ("examine",) if model.ood else ()
    whole = (*methods[:2], *more) if model.has_int_functions else ()
    floats = map(AnsweringCall, (*methods, *more))
    return [*floats, *(AnsweringCall(method, "_int") for method in whole)]


def example_members(model: "Model") -> list[Variable]:
    """Those of NAME_example."""
    assert model.adaptation
    kind, number = model.adaptation, "float" if model.output_spec.dtype == "float32" else "int32_t"
    members = [
        Variable("outputs", number, model.outputs, "the plain model's"),
        Variable("values", kind.value_type, max(kind.value_count(model), 1)),
        Variable("answer", "int16_t", meaning="below 0 if there is nothing to learn from"),
    ]
    if model.ood:
        members.append(Variable("strangeness", "int16_t"))
    return members[model.task == "anomaly" :]
