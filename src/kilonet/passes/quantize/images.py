"""int8 for a network of images. It keeps its input: a picture's bytes, or a frame's floats."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from kilonet.graph import Model
from kilonet.graph.arrays import Floats
from kilonet.graph.bindings import BYTES, Binding, TensorInput
from kilonet.graph.fixed_point import INT8_ENDS, QuantParams
from kilonet.graph.graph import Graph
from kilonet.graph.ops.arithmetic import Arithmetic
from kilonet.graph.ops.conv import Conv
from kilonet.graph.ops.lookup import Lookup
from kilonet.graph.ops.quantize import Quantize
from kilonet.passes.quantize.affine import encoded
from kilonet.passes.quantize.calibration import calibrations


def image_forms(model: Model, rows: Floats) -> Iterator[Model]:
    """For each way to calibrate the layers from the first convolution on."""
    assert model.image
    first = model.graph.nodes_of(Conv)[0].input
    entry = model.graph.part(outputs=[first])
    x = entry.run(*model.input.encoded(rows)).tensors[first].reshape(len(rows), -1)
    given = TensorInput(model.sensors[:1], (Binding(x.shape[1:]),))
    layers = Model(given, model.graph.part([first]), model.head)
    for qparams in calibrations(layers, x):
        if model.image.is_picture:
            # A byte less 128 loses nothing, and the zero point then subtracts the level.
            level = int(entry.find(Arithmetic)[0].constants[0][0])
            exact = QuantParams(BYTES.scale, level + INT8_ENDS[0])
            qparams = replace(qparams, tensors={**qparams.tensors, first: exact})
            front = Graph.chain([Lookup(np.arange(256) + INT8_ENDS[0])])
        else:
            front = entry.then(Graph.chain([Quantize(qparams.tensors[first])]))
        whole = encoded(layers, qparams, takes_floats=False)
        yield replace(
            model, graph=front.then(whole.graph), head=whole.head, float_graph=model.graph
        )
