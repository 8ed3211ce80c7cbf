"""A run of stages as the steps of one C function: which stage reads and writes where."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from kilonet.codegen.memory import Buffer, plan_memory
from kilonet.codegen.stages.dense import stored_length
from kilonet.model.stage import Spec, Stage

C_TYPES = {"float32": "float", "int32": "int32_t", "int16": "int16_t"}
ARRAYS = {"float32": "values", "int32": "integers", "int16": "activations"}


@dataclass
class Place:
    """Where a tensor lies."""

    array: str
    start: int = 0

    @property
    def pointer(self) -> str:
        return f"&{self.array}[{self.start}]" if self.start else self.array

    def at(self, index: int | str) -> str:
        if isinstance(index, int):
            return f"{self.array}[{self.start + index}]"
        return f"{self.array}[{self.start} + {index}]" if self.start else f"{self.array}[{index}]"


@dataclass(frozen=True, eq=False)
class PlacedStage:
    stage: Stage
    spec: Spec  # of its first input
    inputs: tuple[Place, ...]
    y: Place
    then: Stage | None  # an elementwise stage that this one must apply as it stores its outputs

    @property
    def x(self) -> Place:
        return self.inputs[0]


@dataclass
class Steps:
    steps: list[PlacedStage]
    result: Place
    arrays: dict[str, int] = field(default_factory=dict)  # their lengths, by the tensors' type

    @property
    def declarations(self) -> list[str]:
        return [f"{C_TYPES[kind]} {ARRAYS[kind]}[{size}];" for kind, size in self.arrays.items()]


def lay_out(
    stages: Sequence[Stage], specs: Sequence[Spec], x: str = "x", y: str | None = None
) -> Steps:
    """`specs` begin with that of `x`. The last stage writes to `y`, or else to a local array."""
    last_read = {at + 1 - back: at for at, stage in enumerate(stages) for back in stage.reads}
    last_read[len(stages)] = len(stages)
    places, steps = [Place(x)], []
    owners: dict[int, tuple[Place, Spec, int, int]] = {}  # with the length, and the writing step
    for at, stage in enumerate(stages):
        inputs, made = tuple(places[-back] for back in stage.reads), specs[at + 1]
        if at and _is_fused(stage, specs[at], made):
            places.append(places[-1])
            continue
        after = stages[at + 1] if at + 1 < len(stages) else None
        then = after if after and _is_fused(after, made, specs[at + 2]) else None
        in_place = stage.elementwise and last_read[at] == at and inputs[0] is not places[0]
        if made is specs[at] or in_place:
            place = inputs[0]
        elif y and at + bool(then) == len(stages) - 1:
            place = Place(y)
        else:
            kept = specs[at + 1 + bool(then)]
            place = Place(ARRAYS[kept.dtype])
            owners[id(place)] = place, kept, stored_length(stage, kept.size), at
        places.append(place)
        steps.append(PlacedStage(stage, specs[at], inputs, place, then))
    laid = Steps(steps, places[-1])
    for kind in dict.fromkeys(spec.dtype for _, spec, _, _ in owners.values()):
        own = [entry for entry in owners.values() if entry[1].dtype == kind]
        buffers = [
            Buffer(
                length, at, max(last_read.get(i, at) for i, p in enumerate(places) if p is place)
            )
            for place, _, length, at in own
        ]
        plan = plan_memory(buffers)
        for (place, *_), start in zip(own, plan.starts, strict=True):
            place.start = start
        laid.arrays[kind] = plan.size
    return laid


def _is_fused(stage: Stage, takes: Spec, gives: Spec) -> bool:
    """32-bit sums become 16-bit activations at once, and are never stored."""
    return stage.elementwise and takes.dtype != gives.dtype
