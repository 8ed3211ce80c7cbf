"""Run a model's graph on any number of rows, a block at a time."""

from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

import numpy as np

from kilonet.graph.arrays import Floats, Integers, Mask
from kilonet.graph.graph import Graph, Run
from kilonet.graph.heads import Outputs, winners
from kilonet.graph.inputs import Input, Readings, Recording
from kilonet.graph.integer import INT16_ENDS
from kilonet.graph.ood import BROKEN, FAR
from kilonet.graph.op import Tensor
from kilonet.graph.ops.window import IntegerWindowOp, WindowOp

if TYPE_CHECKING:
    from kilonet.graph.model import Model


def runs(
    graph: Graph,
    given: Input,
    x: Readings,
    rows_per_block: int,
    as_integers: bool = False,
    kept: Collection[str] | None = None,
) -> Iterator[Run]:
    """`x` holds readings, or else the integers that the `_int` functions take."""
    if isinstance(x, Recording):  # the op with state must see all the rows at once
        first = graph.nodes[0]
        x, graph = x.through(first.op), graph.part(first.outputs)
    for at in range(0, len(x) or 1, rows_per_block):
        # Not every op can take no rows, so a row of zeros stands in, and is cut off again.
        block = x[at : at + rows_per_block] if len(x) else np.zeros((1, *x.shape[1:]), np.float32)
        inputs = [block.astype(np.int64)] if as_integers else given.encoded(block)
        run = graph.run(*inputs, kept=kept)
        if not len(x):
            run = Run({name: each[:0] for name, each in run.tensors.items()}, run.accepted[:0])
        yield run


def output_rows(graph: Graph, given: Input, x: Readings, rows_per_block: int) -> Floats:
    """The float output of a graph, with NaN in the rows that it refuses."""
    blocks = (
        np.where(run.accepted[:, None], run.tensors[graph.outputs[0]], np.float32(np.nan))
        for run in runs(graph, given, x, rows_per_block, kept=())
    )
    return np.concatenate(list(blocks))


def outputs_of(model: "Model", x: Readings, as_integers: bool = False) -> Outputs:
    """Only the guard refuses here, and not yet the strangeness."""
    graph = model.integer_graph if as_integers else model.graph
    kept = [model.ood_tensor, *(node.input for node in graph.nodes_of(WindowOp, IntegerWindowOp))]
    kept += filter(None, [model.last_ood_tensor])
    blocks = [
        (
            run.accepted,
            _strangeness(model, graph, run),
            _last_distance(model, graph, run),
            _is_stuck(model, graph, run),
            *(run.tensors[name].reshape(-1, model.specs[name].size) for name in graph.outputs),
        )
        for run in runs(graph, model.input, x, model.rows_per_block, as_integers, kept)
    ]
    accepted, strangeness, distance, stuck, *raw = map(np.concatenate, zip(*blocks, strict=True))
    with np.errstate(all="ignore"):
        values = model.head.values(raw, model.output_spec)
    accepted &= model.passes_input(x)
    if model.margin_check:
        so_far = strangeness if model.ood else np.where(accepted, 0, BROKEN)
        last = np.minimum(distance + _doubt(model, raw[0], values, as_integers), FAR)
        strangeness = np.where(accepted, np.maximum(so_far, last), so_far)
    measured = strangeness if model.has_strangeness else None
    return Outputs(raw[0], values, accepted, x, model.sensors, measured, stuck)


def _doubt(model: "Model", raw: Tensor, values: Floats, as_integers: bool) -> Integers:
    """The C of int8 windows always checks integer logits, and that of rows in its `_int` forms."""
    assert model.margin_check
    if model.in_arena:
        return model.tensor_output.strangeness(raw)
    is_whole = as_integers or (model.window and model.has_int_functions)
    logits, scale = (raw, model.output_scales[0]) if is_whole else (values, 0)
    return model.margin_check.strangeness(logits, scale, winners(raw))


def _strangeness(model: "Model", graph: Graph, run: Run) -> Integers:
    if not model.ood:
        return np.zeros(0, np.int64)
    classes, name = winners(run.tensors[graph.outputs[0]]), model.ood_tensor
    found = model.ood.strangeness(run.tensors[name], model.specs[name].scales, classes)
    is_broken: Mask | bool = True  # a row is refused for nothing else
    for node in graph.nodes:
        if isinstance(node.op, WindowOp | IntegerWindowOp):
            is_broken = node.op.has_bad_reading(run.tensors[node.input])
    return np.where(run.accepted, found, np.where(is_broken, BROKEN, FAR))


def _last_distance(model: "Model", graph: Graph, run: Run) -> Integers:
    if not (model.last_ood and (name := model.last_ood_tensor)):
        return np.zeros(len(run.accepted), np.int64)
    classes = winners(run.tensors[graph.outputs[0]])
    return model.last_ood.strangeness(run.tensors[name], model.specs[name].scales, classes)


def _is_stuck(model: "Model", graph: Graph, run: Run) -> Mask:
    """Only an anomaly model tells a stuck window from the others that it refuses."""
    if not (model.task == "anomaly" and (nodes := graph.nodes_of(WindowOp, IntegerWindowOp))):
        return np.zeros(len(run.accepted), bool)
    samples = run.tensors[nodes[0].input]
    is_stuck = model.window_op.is_stuck(samples.transpose(2, 1, 0))
    if nodes[0] is graph.nodes[0]:
        return is_stuck
    return is_stuck & (samples == samples.clip(*INT16_ENDS)).all(axis=(1, 2))  # rounded floats
