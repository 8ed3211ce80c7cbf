"""Stages name their inputs by how far back they lie. Code that rewires them numbers the tensors.

Tensor 0 is the model's input, and the op at index i makes tensor i + 1.
"""

from collections.abc import Sequence
from dataclasses import replace

from kilonet.graph.op import Op

Node = tuple[Op, tuple[int, ...]]  # an op, and the numbers of the tensors that it reads


def nodes_of(ops: Sequence[Op]) -> list[Node]:
    return [(s, tuple(made - back for back in s.reads)) for made, s in enumerate(ops, 1)]


def needed_tensors(nodes: Sequence[Node], output: int) -> dict[int, int]:
    """Those that lead to this one, each with the number that it has once the others are gone."""
    needed = {0, output}
    for made in range(output, 0, -1):
        if made in needed:
            needed.update(nodes[made - 1][1])
    return {old: number for number, old in enumerate(sorted(needed))}


def wired(nodes: Sequence[Node], output: int) -> tuple[Op, ...]:
    """The ops that lead to this tensor."""
    new = needed_tensors(nodes, output)
    return tuple(
        replace(op, reads=tuple(new[made] - new[each] for each in inputs))
        for made, (op, inputs) in enumerate(nodes, 1)
        if made in new
    )
