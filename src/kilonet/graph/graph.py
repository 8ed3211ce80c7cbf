"""A graph: nodes in the order of execution, each naming the tensors that it reads and writes."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from kilonet.graph.arrays import Mask
from kilonet.graph.op import Cost, Op, Spec, Tensor, require
from kilonet.graph.serial import stored
from kilonet.graph.state import Variable

T = TypeVar("T")
Specs = Mapping[str, Spec]  # by a tensor's name


@dataclass(frozen=True, eq=False)
class Node:
    op: Op = stored("op")
    inputs: tuple[str, ...] = stored("inputs")
    outputs: tuple[str, ...] = stored("outputs")

    @property
    def input(self) -> str:
        return self.inputs[0]

    @property
    def output(self) -> str:
        return self.outputs[0]


@dataclass(frozen=True, eq=False)
class Run:
    """What a graph gave for some rows."""

    tensors: dict[str, Tensor]
    accepted: Mask  # (rows,) by every node


@dataclass(frozen=True, eq=False)
class Graph:
    inputs: tuple[str, ...] = stored("inputs")
    nodes: tuple[Node, ...] = stored("nodes")
    outputs: tuple[str, ...] = stored("outputs")

    @classmethod
    def chain(cls, ops: Iterable[Op]) -> "Graph":
        """Each op reads the one before."""
        builder = GraphBuilder()
        (tensor,) = builder.inputs
        for op in ops:
            tensor = builder.add(op, tensor)
        return builder.graph(tensor)

    @property
    def ops(self) -> tuple[Op, ...]:
        return tuple(node.op for node in self.nodes)

    @property
    def state(self) -> tuple[Variable, ...]:
        """What its ops keep from one call to the next."""
        return tuple(variable for op in self.ops for variable in op.state)

    @property
    def memory(self) -> int:
        """At least as many calls as the outputs depend on, beside the latest."""
        return sum(op.memory for op in self.ops)

    def find(self, kind: Callable[..., T]) -> list[T]:
        """The ops of a class."""
        return [node.op for node in self.nodes_of(kind)]  # type: ignore[misc]

    def nodes_of(self, *kinds: Callable[..., object]) -> list[Node]:
        return [node for node in self.nodes if isinstance(node.op, kinds)]  # type: ignore[arg-type]

    def specs(self, given: Sequence[Spec]) -> dict[str, Spec]:
        """Of every tensor, from those of the inputs. Raises InputError unless all fit together."""
        require(len(given) == len(set(self.inputs)) == len(self.inputs))
        specs = dict(zip(self.inputs, given, strict=True))
        for node in self.nodes:
            require(node.inputs and all(name in specs for name in node.inputs))
            made = node.op.output_specs(*(specs[name] for name in node.inputs))
            require(len(made) == len(set(node.outputs) - specs.keys()) == len(node.outputs))
            specs.update(zip(node.outputs, made, strict=True))
        require(self.outputs and all(name in specs for name in self.outputs))
        return specs

    def cost(self, specs: Specs) -> Cost:
        return sum((node.op.cost(specs[node.input]) for node in self.nodes), Cost())

    def run(self, *given: Tensor, kept: Collection[str] | None = None) -> Run:
        """Every tensor, or else its outputs and the `kept` ones. Refused rows are computed too."""
        last_readers = {name: node for node in self.nodes for name in node.inputs}
        tensors, accepted = dict(zip(self.inputs, given, strict=True)), np.ones(len(given[0]), bool)
        with np.errstate(all="ignore"):
            for node in self.nodes:
                made, passes = node.op.apply(*(tensors[name] for name in node.inputs))
                tensors.update(zip(node.outputs, made, strict=True))
                accepted &= passes
                for name in () if kept is None else {*node.inputs} - {*kept, *self.outputs}:
                    if last_readers[name] is node:
                        del tensors[name]
        return Run(tensors, accepted)

    # Other graphs, made from this one.

    def part(self, inputs: Sequence[str] = (), outputs: Sequence[str] = ()) -> "Graph":
        """The nodes that lead from these tensors to those. By default, they are its own ends."""
        inputs, outputs = tuple(inputs or self.inputs), tuple(outputs or self.outputs)
        needed, nodes = set(outputs) - set(inputs), []
        for node in reversed(self.nodes):
            if needed.intersection(node.outputs):
                needed |= set(node.inputs) - set(inputs)
                nodes.append(node)
        return Graph(inputs, tuple(reversed(nodes)), outputs)

    def then(self, other: "Graph") -> "Graph":
        """The other reads this one's outputs."""
        builder = GraphBuilder(len(self.inputs))
        return builder.graph(*builder.extend(other, builder.extend(self, builder.inputs)))

    def mapped(self, change: Callable[[Node], Op | None]) -> "Graph":
        """With another op in each node. Where there is None, the node's input takes its place."""
        nodes, aliases = [], dict[str, str]()

        def resolved(names: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(aliases.get(name, name) for name in names)

        for node in self.nodes:
            if op := change(node):
                nodes.append(Node(op, resolved(node.inputs), node.outputs))
            else:
                aliases[node.output] = resolved(node.inputs)[0]
        return Graph(self.inputs, tuple(nodes), resolved(self.outputs))

    def replacing(self, old: Op, new: Op) -> "Graph":
        return self.mapped(lambda node: new if node.op is old else node.op)

    def with_branch(self, source: Node, op: Op) -> "Graph":
        """With a node that reads this one's output, right after it. No other node reads it."""
        at, branch = self.nodes.index(source) + 1, Node(op, (source.output,), (f"{op.kind} 1",))
        return replace(self, nodes=(*self.nodes[:at], branch, *self.nodes[at:]))

    def renamed(self) -> "Graph":
        """With the names that a builder gives, so that equal graphs have equal files."""
        return self.then(Graph(self.outputs, (), self.outputs))


class GraphBuilder:
    """It names each tensor after the op that makes it, such as "dense 2"."""

    def __init__(self, inputs: int = 1) -> None:
        self.inputs: tuple[str, ...] = ()
        self.nodes: list[Node] = []
        self._counts: Counter[str] = Counter()
        for _ in range(inputs):
            self.add_input()

    def add_input(self) -> str:
        self.inputs += (f"input {len(self.inputs) + 1}",)
        return self.inputs[-1]

    def add(self, op: Op, *inputs: str) -> str:
        """Returns the name of the op's first output."""
        self._counts[op.kind] += 1
        name = f"{op.kind} {self._counts[op.kind]}"
        self.nodes.append(Node(op, inputs, (name, *(f"{name} {each}" for each in op.also_gives))))
        return name

    def extend(self, graph: Graph, inputs: Sequence[str]) -> list[str]:
        """Add all its nodes, reading these tensors. Returns the names of its outputs."""
        names = dict(zip(graph.inputs, inputs, strict=True))
        for node in graph.nodes:
            self.add(node.op, *(names[name] for name in node.inputs))
            names.update(zip(node.outputs, self.nodes[-1].outputs, strict=True))
        return [names[name] for name in graph.outputs]

    def graph(self, *outputs: str) -> Graph:
        return Graph(self.inputs, tuple(self.nodes), outputs)
