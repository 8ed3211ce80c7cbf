"""A graph as the steps of C: which op reads and writes where.

Tensors lie in a function's own arrays, one for each type, or else all in one arena.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from kilonet.codegen.kernel import Kernels, LayerKernel, TunedKernel
from kilonet.codegen.memory import Buffer, plan_memory
from kilonet.codegen.ops.dense import stored_length
from kilonet.graph.graph import Graph, Node, Specs
from kilonet.graph.op import Op, Spec
from kilonet.graph.state import c_type

ARENA = "arena"
WORD_BYTES = 4  # in the arena, every tensor starts on a word
ARRAYS = {"float32": "values", "int32": "integers", "int16": "activations"}


@dataclass(eq=False)
class Place:
    """Where a tensor lies."""

    array: str
    spec: Spec
    start: int = 0  # in values

    @property
    def c_type(self) -> str:
        return c_type(self.spec.dtype)

    @property
    def pointer(self) -> str:
        return f"&{self.array}[{self.start}]" if self.start else self.array

    def pointer_to(self, dtype: str) -> str:
        """The same bytes of the arena, as another type."""
        start = self.start * _bytes(self.spec.dtype) // _bytes(dtype)
        return Place(_in_arena(dtype), self.spec, start).pointer

    def at(self, index: int | str) -> str:
        if isinstance(index, int):
            return f"{self.array}[{self.start + index}]"
        return f"{self.array}[{self.start} + {index}]" if self.start else f"{self.array}[{index}]"


@dataclass(frozen=True, eq=False)
class Step:
    number: int  # from 1
    node: Node
    spec: Spec  # of its first input
    inputs: tuple[Place, ...]
    y: Place
    then: Op | None = None  # an elementwise op that this one must apply as it stores its outputs
    # In the arena, each step is a function, with its kernels and their scratch memory.
    kernel: LayerKernel | None = None
    tuned: TunedKernel | None = None
    scratch: Place | None = None

    @property
    def op(self) -> Op:
        return self.node.op

    @property
    def x(self) -> Place:
        return self.inputs[0]


@dataclass(frozen=True)
class Section:
    """The steps of one C function, or those that share the arena."""

    steps: list[Step] = field(default_factory=list)
    inputs: tuple[Place, ...] = ()
    outputs: tuple[Place, ...] = ()
    arrays: dict[str, int] = field(default_factory=dict)  # lengths by type; the ARENA's in words
    bytes_in_use: tuple[int, ...] = ()  # of the arena, during each step

    @property
    def result(self) -> Place:
        return self.outputs[0]

    @property
    def arena_bytes(self) -> int:
        return WORD_BYTES * self.arrays[ARENA]

    @property
    def declarations(self) -> list[str]:
        return [f"{c_type(dtype)} {ARRAYS[dtype]}[{size}];" for dtype, size in self.arrays.items()]


def lay_out(
    graph: Graph,
    specs: Specs,
    kernels: Mapping[Node, Kernels] | None = None,
    result: str | None = None,
    room: int = 0,
) -> Section:
    """With `kernels`, in the arena. Without, from the argument x to local arrays.

    The output goes to the argument `result` if there is one. It has `room` for more values.
    """
    reads = {name: at for at, node in enumerate(graph.nodes, 1) for name in node.inputs}
    reads |= dict.fromkeys(graph.outputs, len(graph.nodes) + 1)
    memory, steps = _Memory(in_arena=bool(kernels)), list[Step]()
    places = {
        name: memory.add(specs[name], specs[name].size, 0) if kernels else Place("x", specs[name])
        for name in graph.inputs
    }
    for name, place in places.items():
        memory.keep(place, reads.get(name, 0))
    for number, node in enumerate(graph.nodes, 1):
        op, inputs = node.op, tuple(places[name] for name in node.inputs)
        if steps and steps[-1].number == number - 1 and steps[-1].then:
            place = inputs[0]
        elif kernels:
            own = kernels[node]
            scratch, place = memory.add_for(own, inputs, specs[node.output], number)
            tuned = own.tuned
            steps.append(
                Step(
                    number, node, inputs[0].spec, inputs, place, None, own.portable, tuned, scratch
                )
            )
        else:
            then = next((n for n in graph.nodes[number:][:1] if _is_fused(n, specs)), None)
            stored = (then or node).output  # the tensor that this step leaves in memory
            is_last = stored in graph.outputs
            if op.passes_on or (op.elementwise and memory.last_read(inputs[0]) == number):
                place = inputs[0]
            elif result and is_last:
                place = Place(result, specs[stored])
            else:
                length = stored_length(op, specs[stored].size) + room * is_last
                place = memory.add(specs[stored], length, number)
            steps.append(
                Step(number, node, specs[node.input], inputs, place, then.op if then else None)
            )
        memory.keep(place, reads[node.output])
        places[node.output] = place
    arrays = memory.settle()
    ends = (tuple(places[name] for name in names) for names in (graph.inputs, graph.outputs))
    in_use = tuple(memory.bytes_in_use(step.number) for step in steps if kernels)
    return Section(steps, next(ends), next(ends), arrays, in_use)


def _is_fused(node: Node, specs: Specs) -> bool:
    """32-bit sums become 16-bit activations at once, and are never stored."""
    return node.op.elementwise and specs[node.input].dtype != specs[node.output].dtype


@dataclass
class _Memory:
    """The tensors that need a place. Those are settled once all are known."""

    in_arena: bool
    buffers: dict[Place, Buffer] = field(default_factory=dict)  # in the order of writing

    def add(self, spec: Spec, length: int, written: int) -> Place:
        place = Place(_in_arena(spec.dtype) if self.in_arena else ARRAYS[spec.dtype], spec)
        size = _words(length * _bytes(spec.dtype)) if self.in_arena else length
        self.buffers[place] = Buffer(size, written, written)
        return place

    def add_for(
        self, kernels: Kernels, inputs: tuple[Place, ...], y: Spec, written: int
    ) -> tuple[Place, Place]:
        """Scratch memory and the output, which may land on an input as far as the kernels allow."""
        scratch = self.add(y, -(-kernels.scratch_bytes // _bytes(y.dtype)), written)
        place, order = self.add(y, y.size, written), list(self.buffers)
        offsets = {
            order.index(each): _words(offset)
            for each, offset in zip(inputs, kernels.overlap_offsets, strict=False)
            if offset is not None
        }
        size = self.buffers[place].size
        self.buffers[place] = Buffer(size, written, written, offsets, kernels.is_exact)
        return scratch, place

    def last_read(self, place: Place) -> int | None:
        return self.buffers[place].last_read if place in self.buffers else None

    def keep(self, place: Place, until: int) -> None:
        if old := self.buffers.get(place):
            self.buffers[place] = replace(old, last_read=max(old.last_read, until))

    def settle(self) -> dict[str, int]:
        """Give each place its start. Returns the arrays' lengths."""
        arrays: dict[str, list[Place]] = {}
        for place in self.buffers:
            arrays.setdefault(ARENA if self.in_arena else place.spec.dtype, []).append(place)
        lengths = {}
        for name, places in arrays.items():
            plan = plan_memory([self.buffers[each] for each in places])
            for each, start in zip(places, plan.starts, strict=True):
                each.start = start * (WORD_BYTES // _bytes(each.spec.dtype) if self.in_arena else 1)
            lengths[name] = plan.size
        return lengths

    def bytes_in_use(self, step: int) -> int:
        spans = (
            (start := place.start * _bytes(place.spec.dtype), start + WORD_BYTES * buffer.size)
            for place, buffer in self.buffers.items()
            if buffer.written <= step <= buffer.last_read
        )
        total = reached = 0
        for start, end in sorted(spans):
            total += max(end - max(start, reached), 0)
            reached = max(reached, end)
        return total


def _in_arena(dtype: str) -> str:
    return f"a->memory.{dtype}"


def _bytes(dtype: str) -> int:
    return np.dtype(dtype).itemsize


def _words(size: int) -> int:
    return -(-size // WORD_BYTES)
