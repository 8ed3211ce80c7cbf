"""A run of ops as the steps of one C function: which op reads and writes where."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from kilonet.codegen.memory import Buffer, plan_memory
from kilonet.codegen.ops.dense import stored_length
from kilonet.graph.op import Op, Spec

C_TYPES = {"float32": "float", "int32": "int32_t", "int16": "int16_t"}
ARRAYS = {"float32": "values", "int32": "integers", "int16": "activations"}


@dataclass(eq=False)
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
class PlacedOp:
    op: Op
    spec: Spec  # of its first input
    inputs: tuple[Place, ...]
    y: Place
    then: Op | None  # an elementwise op that this one must apply as it stores its outputs

    @property
    def x(self) -> Place:
        return self.inputs[0]


@dataclass
class Steps:
    steps: list[PlacedOp]
    result: Place
    arrays: dict[str, int] = field(default_factory=dict)  # their lengths, by the tensors' type

    @property
    def declarations(self) -> list[str]:
        return [f"{C_TYPES[kind]} {ARRAYS[kind]}[{size}];" for kind, size in self.arrays.items()]


@dataclass
class _Local:
    """A tensor in one of the function's own arrays. Its place is settled once all are known."""

    place: Place
    dtype: str
    length: int
    written: int
    last_read: int


def lay_out(ops: Sequence[Op], specs: Sequence[Spec], y: str | None = None) -> Steps:
    """`specs` begin with that of `x`. The last op writes to `y`, or else to a local array."""
    # Tensor 0 is x, and the op numbered `at` makes tensor at + 1.
    last_read = {at + 1 - back: at for at, op in enumerate(ops) for back in op.reads}
    last_read[len(ops)] = len(ops)
    fused = {at for at in range(1, len(ops)) if _is_fused(ops[at], specs[at], specs[at + 1])}
    places, steps, local = [Place("x")], [], dict[Place, _Local]()
    for at, op in enumerate(ops):
        first = at + 1 - op.reads[0]
        source, inputs = places[first], tuple(places[-back] for back in op.reads)
        then = ops[at + 1] if at + 1 in fused else None
        stored = at + 2 if then else at + 1  # the tensor that this step leaves in memory
        overwrites = op.elementwise and source in local and local[source].last_read == at
        if at in fused or op.passes_on or overwrites:
            place = source
        elif y and stored == len(ops):
            place = Place(y)
        else:
            spec = specs[stored]
            place = Place(ARRAYS[spec.dtype])
            local[place] = _Local(place, spec.dtype, stored_length(op, spec.size), at, at)
        if place in local:
            local[place].last_read = max(local[place].last_read, last_read.get(at + 1, at))
        places.append(place)
        if at not in fused:
            steps.append(PlacedOp(op, specs[first], inputs, place, then))
    return Steps(steps, places[-1], _settle(list(local.values())))


def _settle(tensors: list[_Local]) -> dict[str, int]:
    """Give each tensor its start. Returns the arrays' lengths."""
    lengths = {}
    for dtype in dict.fromkeys(each.dtype for each in tensors):
        own = [each for each in tensors if each.dtype == dtype]
        plan = plan_memory([Buffer(each.length, each.written, each.last_read) for each in own])
        for each, start in zip(own, plan.starts, strict=True):
            each.place.start = start
        lengths[dtype] = plan.size
    return lengths


def _is_fused(op: Op, takes: Spec, gives: Spec) -> bool:
    """32-bit sums become 16-bit activations at once, and are never stored."""
    return op.elementwise and takes.dtype != gives.dtype
