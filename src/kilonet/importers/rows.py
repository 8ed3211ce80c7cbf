"""A folded chain of dense layers, or trees, as a model of rows like a trained one."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kilonet.errors import InputError
from kilonet.graph import Model, Sensor, Target, Task
from kilonet.graph.arrays import Doubles
from kilonet.graph.compose import chained, of_rows
from kilonet.graph.graph import Graph
from kilonet.graph.heads import Classes, Head, Shares, head_for
from kilonet.graph.indices import numbered
from kilonet.graph.op import Op, OverflowRiskError, Spec
from kilonet.graph.ops.dense import Dense
from kilonet.graph.ops.offset import Offset
from kilonet.importers.trees import Branching
from kilonet.passes.fold_affine import Chain

# With no rows to measure, probes lie within this many of the scaler's units of the offset.
GUESSED_REACH = 2.0
WIDEST_LIMIT = 2.0**99


def model_of_rows(
    chain: Chain, task: Task, inputs: Sequence[str], labels: Sequence[str] = ()
) -> Model:
    """With the widest guard under which no sum can overflow."""
    chain = chain.linear()
    targets = numbered("y", chain.width) if task == "regress" else ["class"]
    head = head_for(task, tuple(map(Target, targets)), tuple(labels))
    if isinstance(chain.layers[0], Branching):
        return _frozen_trees(chain, inputs, head)
    if len(set(chain.columns.tolist())) < len(chain.columns):
        raise InputError("The network takes one input twice. Export it with each input once.")
    order = np.argsort(chain.columns)
    dense = list(chain.layers)
    dense[0] = replace(dense[0], weights=dense[0].weights[order])
    last: list[Op] = []
    if task == "regress":  # a large mean stays out of the sums, as it does for the inputs
        added_last = dense[-1].biases.astype(np.float32).astype(np.float64)
        dense[-1] = replace(dense[-1], biases=dense[-1].biases - added_last)
        last = [Offset(tuple(added_last.tolist()))]
    layers = [Dense(each.weights, each.biases) for each in dense]  # type: ignore[arg-type]
    numbers: list[NDArray[Any]] = [
        chain.offsets,
        *(part for each in layers for part in (each.weights, each.biases)),
    ]
    if not all(np.isfinite(part).all() for part in numbers):
        raise InputError(
            "The network holds NaN or infinite numbers, or divides by zero. Train it again."
        )
    ops = chained(layers, [each.activation for each in dense[:-1]])
    return of_rows(_sensors(chain, inputs, ops), [*ops, *last], head)


def _frozen_trees(chain: Chain, names: Sequence[str], head: Head) -> Model:
    trees, *more = chain.layers
    assert isinstance(trees, Branching)
    if more:
        raise InputError("The model computes on after its trees. Export the trees alone.")
    if isinstance(head, Classes) and trees.are_votes:
        head = Shares(head.target, head.names)
    op = trees.op(len(chain.columns), bool(head.labels))
    ends = np.array([[-1.0], [1.0]]).repeat(len(names), axis=1)
    ends[:, chain.columns] = trees.spans(len(chain.columns))
    sensors = _guessed(chain, names, np.array([*ends, ends.mean(axis=0)]), WIDEST_LIMIT)
    return of_rows(sensors, [op], head)


def _sensors(chain: Chain, names: Sequence[str], ops: list[Op]) -> tuple[Sensor, ...]:
    offsets, gains = np.zeros(len(names)), np.ones(len(names))
    offsets[chain.columns], gains[chain.columns] = chain.offsets, np.abs(chain.first_gains)
    reaches = GUESSED_REACH / np.where(gains > 1e-20, gains, 1)
    limit, needed = WIDEST_LIMIT, (np.abs(offsets) + reaches).max()
    while _can_overflow(ops, limit + np.abs(offsets[np.sort(chain.columns)])):
        limit /= 16
        if limit < needed:
            raise InputError("The network's weights are so large that float32 could overflow.")
    return _guessed(chain, names, np.array([offsets - reaches, offsets + reaches, offsets]), limit)


def _guessed(
    chain: Chain, names: Sequence[str], guesses: Doubles, limit: float
) -> tuple[Sensor, ...]:
    """`guesses` are (3, inputs): the lows, the highs and the offsets."""
    ranges, used = guesses.astype(np.float32).T.tolist(), set(chain.columns.tolist())
    return tuple(
        Sensor(
            name,
            "",
            low,
            high,
            offset,
            (-limit, limit),
            used=index in used,
            guessed=True,
            always_guarded=True,
        )
        for index, (name, (low, high, offset)) in enumerate(zip(names, ranges, strict=True))
    )


def _can_overflow(ops: list[Op], largest: Doubles) -> bool:
    try:
        Graph.chain(ops).specs([Spec(largest.shape, "float32", largest)])
    except OverflowRiskError:
        return True
    return False
