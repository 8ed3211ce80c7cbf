"""Hard swish, from a .tflite or an ONNX file to proven C."""

import numpy as np
import onnx
import pytest
from commands import kilonet
from proving import assert_same_bits
from random_graphs import model_of

from benchmarks.tflite_files import Writer, micro_outputs
from kilonet import load

pytest.importorskip("tflite_micro")


def test_every_int8_entry_is_that_of_tflite_micro():
    x = np.arange(-128, 128, dtype=np.int8)[None]
    for seed in range(60):
        w = Writer((256,), seed=seed)
        w.input = w.tensor((1, 256), 1.2**seed / 5000, 4 * seed - 128)
        content = w.content(w.curve("HARD_SWISH", w.input))
        np.testing.assert_array_equal(model_of(content).invoke(x), micro_outputs(content, x))


@pytest.mark.parametrize(("chip", "cflags"), [("cortex-m4f", "-O3 -ffast-math"), ("host", "-O2")])
def test_floats_agree_with_tflite_micro_and_the_c_with_python(chip, cflags):
    w = Writer((5, 5, 2), "float32")
    content = w.content(w.curve("HARD_SWISH", w.conv(w.input, 4, (3, 3), activation=None)))
    model, x = model_of(content), np.random.default_rng(0).normal(0, 8, (9, 5, 5, 2)).astype("f4")
    found, wanted = model.invoke(x).reshape(9, -1), micro_outputs(content, x)
    assert (wanted == 0).any() and (wanted < 0).any() and (wanted > 3).any()
    np.testing.assert_allclose(found, wanted, atol=1e-4)
    assert_same_bits(model, None, cflags, chip, most=20)


@pytest.mark.parametrize("precision", ["float32", "int8"])
def test_an_onnx_file_imports(precision):
    x, y = (onnx.helper.make_tensor_value_info(name, 1, [1, 2, 8]) for name in "xy")
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node("HardSwish", ["x"], ["y"])], "g", [x], [y]
    )
    opsets = [onnx.helper.make_opsetid("", 14)]
    onnx.save(onnx.helper.make_model(graph, opset_imports=opsets, ir_version=8), "net.onnx")
    np.save("x.npy", rows := np.random.default_rng(0).uniform(-5, 5, (200, 2, 8)).astype("f4"))
    result = kilonet("import", "net.onnx", "--precision", precision, "--data", "x.npy")
    assert result.status == 0, result.err
    wanted = (rows * np.clip(rows + 3, 0, 6) / 6).reshape(200, -1)
    allowed = 0.05 if precision == "int8" else 1e-6
    np.testing.assert_allclose(load("build/net/net.kilonet").forward(rows), wanted, atol=allowed)
