"""What all ops share: the tensors that they read, their memory and their keys in a file."""

import re
from dataclasses import dataclass, fields, replace
from itertools import combinations, pairwise

import numpy as np
import pytest
from tools import ROOT

from benchmarks.made_up import as_int8, random_model, random_rows
from kilonet import InputError
from kilonet.codegen.memory import Buffer, plan_memory
from kilonet.codegen.steps import lay_out
from kilonet.graph.graph import Graph, GraphBuilder
from kilonet.graph.heads import Head
from kilonet.graph.inputs import Input
from kilonet.graph.op import Op


@dataclass(frozen=True, eq=False)
class Sum(Op):
    kind = "sum"

    def output(self, x, other):
        return replace(x, largest=x.largest + other.largest)

    def run(self, x, other):
        return x + other


def test_a_skip_connection_runs_and_keeps_its_memory():
    plain = random_model((4, 4, 4), task="regress")
    centre, *layers, offset = plain.ops
    builder = GraphBuilder()
    centred = builder.add(centre, *builder.inputs)
    total = builder.add(Sum(), *builder.extend(Graph.chain(layers), [centred]), centred)
    model = replace(plain, graph=builder.graph(builder.add(offset, total)))
    x = random_rows(plain, 20)
    np.testing.assert_allclose(model.forward(x), plain.forward(x) + centre.run(x), atol=1e-4)
    steps = lay_out(model.graph.part(outputs=[total]), model.specs).steps
    kept, *later = (step.y.start for step in steps)
    assert all(abs(start - kept) >= 4 for start in later)
    with pytest.raises(InputError, match="no integer form"):
        as_int8(model)


@pytest.mark.parametrize(
    "change", [{"inputs": ("nowhere",)}, {"inputs": ("dense 1",)}, {"outputs": ("centre 1",)}]
)
def test_a_node_reads_only_what_is_made_before_it_and_overwrites_nothing(change):
    model = random_model((2, 3))
    centre, dense = model.graph.nodes
    dense = replace(dense, **change)
    with pytest.raises(InputError):
        replace(model, graph=Graph(model.graph.inputs, (centre, dense), dense.outputs))


@pytest.mark.parametrize("seed", range(20))
def test_buffers_that_live_together_never_overlap(seed):
    rng = np.random.default_rng(seed)
    buffers = [
        Buffer(int(rng.integers(1, 50)), step, step + int(rng.choice([1, 1, 1, 2, 5])))
        for step in range(12)
    ]
    plan = plan_memory(buffers)
    placed = list(zip(buffers, plan.starts, strict=True))
    assert all(0 <= start <= plan.size - buffer.size for buffer, start in placed)
    for (early, a), (late, b) in combinations(placed, 2):
        assert early.last_read < late.written or a + early.size <= b or b + late.size <= a


@pytest.mark.parametrize("seed", range(20))
def test_a_chain_needs_only_its_largest_two_neighbours(seed):
    sizes = np.random.default_rng(seed).integers(1, 100, 7)
    plan = plan_memory([Buffer(int(size), step, step + 1) for step, size in enumerate(sizes)])
    assert plan.size == (sizes[1:] + sizes[:-1]).max()


def test_the_manual_has_every_kind_with_its_keys():
    """So a key cannot change with a field's name, unseen."""
    manual = (ROOT / "docs/internals/model-file.md").read_text()
    rows = [re.findall(r"`(.*?)`", cell) for cell in re.findall(r"(?<=\|)[^|\n]*", manual)]
    listed = [(kind, keys) for kinds, keys in pairwise(rows) for kind in kinds]
    for kind, cls in (Input.kinds | Op.kinds | Head.kinds).items():
        keys = [each.metadata["key"] for each in fields(cls)]
        assert (kind, keys) in listed
