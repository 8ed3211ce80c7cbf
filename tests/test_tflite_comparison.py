"""A .tflite import is held to TFLite Micro, and passes over nothing that its file sets."""

import html
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from commands import kilonet
from manual import blocks
from tools import ROOT, need

pytest.importorskip("tflite_micro")

from test_onnx_comparison import assert_not_compared, imported

from benchmarks.tflite_files import Writer, schema
from kilonet import load
from kilonet.importers.tflite import layers, source
from kilonet.passes.quantize import requantizers as integer_layers


def written(w, y, cleared=None):
    """`cleared` is the field of each operator's code that the file leaves out."""
    model = schema.ModelT.InitFromPackedBuf(w.content(y))
    for code in model.operatorCodes if cleared else ():
        setattr(code, cleared, 0)
    builder = schema.flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    Path("net.tflite").write_bytes(builder.Output())
    return "net.tflite"


def arithmetic(name, dtype="float32"):
    w = Writer((3,), dtype)
    return w, w.arithmetic(name, w.input, w.tensor((3,), 0.05, values=[3, 4, 5]))


@pytest.mark.parametrize("cleared", ["deprecatedBuiltinCode", "builtinCode"])
@pytest.mark.parametrize(("name", "expected"), [("MUL", [6, 8, 10]), ("SUB", [-1, -2, -3])])
def test_either_field_names_an_operator(name, expected, cleared):
    origin, model = imported(written(*arithmetic(name), cleared))
    assert model.invoke(np.full((1, 3), 2)).tolist() == [expected]
    assert origin["runtime"].startswith("tflite-micro 0.") and origin["rows"] == 64


@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_a_pad_that_only_the_newer_field_names(dtype):
    w = Writer((3,), dtype)
    origin, model = imported(written(w, w.pad(w.input, [(0, 0), (1, 2)]), "deprecatedBuiltinCode"))
    assert (model.outputs, origin["difference"]) == (6, 0)


@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_a_misread_operator_is_caught_before_anything_is_written(dtype, monkeypatch):
    from kilonet.importers.tflite.network import OPERATORS

    monkeypatch.setitem(OPERATORS, "MUL", layers.LAYERS["ADD"])
    result = kilonet("import", written(*arithmetic("MUL", dtype)))
    assert result.refused("does not agree with tflite-micro", status=1)
    assert not Path("build").exists()


@pytest.mark.parametrize("ending", ["SOFTMAX", "LOGISTIC"])
def test_saturated_probabilities_hide_no_misreading(ending, monkeypatch):
    from kilonet.importers.tflite.network import OPERATORS

    w, y = arithmetic("MUL")
    y = w.arithmetic("SUB", y, w.tensor((3,), 0.05, values=[-90, 90, 90]))
    path = written(w, w.curve(ending, y))
    assert imported(path)[0]["rows"] == 64
    monkeypatch.setitem(OPERATORS, "MUL", layers.LAYERS["ADD"])
    assert kilonet("import", path).refused("does not agree with tflite-micro", status=1)


def test_one_step_is_a_disagreement_unless_the_build_rounds_otherwise(monkeypatch):
    w, exact = Writer((16,)), integer_layers.requantizer
    path = written(w, w.dense(w.input, 8))
    monkeypatch.setattr(
        integer_layers, "requantizer", lambda scales, *rest: exact(scales * 1.001, *rest)
    )
    assert kilonet("import", path).refused("differ by up to 0.05", status=1)
    monkeypatch.setattr(source, "name_and_version", lambda _: "tflite-micro 0.dev20260811145345")
    assert imported(path)[0]["difference"] == pytest.approx(0.05, rel=1e-3)


def test_without_tflite_micro_nothing_reads_as_a_pass(monkeypatch):
    monkeypatch.setitem(sys.modules, "tflite_micro", None)
    assert_not_compared(written(*arithmetic("MUL")), "tflite-micro is not installed")


def test_what_tflite_micro_lacks_or_mishandles_is_not_compared():
    w = Writer((3,), "float32")
    assert_not_compared(written(w, w.curve("RELU_N1_TO_1", w.input)), "RELU_N1_TO_1")
    w = Writer((4, 4, 1))
    w.input = w.tensor((1, 4, 4, 1), 0.05, 40)
    operands = [w.input, w.integers([2, 2]), w.integers([[1, 1], [0, 0]])]
    y = w.operator("SPACE_TO_BATCH_ND", operands, w.like(w.input, (4, 3, 2, 1)))
    assert_not_compared(written(w, y), "SPACE_TO_BATCH_ND that pads")
    w.buffers[-1].data = np.zeros(16, np.uint8)  # no padding, and the shape of an open batch
    vars(w.tensors[-1]).update(shape=[1, 2, 2, 1], shapeSignature=[-1, 2, 2, 1])
    assert_not_compared(written(w, y), "placeholders")


def changed(part, **fields):
    """A dense layer, with these fields set in one of its tables."""
    w = Writer((4,))
    y = w.dense(w.input, 4, per_channel=True)
    x, weights, biases = w.tensors[:3]
    tables = {
        "input": x,
        "input's scale": x.quantization,
        "weights": weights,
        "weights' scale": weights.quantization,
        "biases' scale": biases.quantization,
        "operator": w.operators[0],
        "options": w.operators[0].builtinOptions,
    }
    assert set(fields) <= set(vars(tables[part]))
    vars(tables[part]).update(fields)
    return written(w, y)


def table(kind, **fields):
    found = getattr(schema, f"{kind}T")()
    vars(found).update(fields)
    return found


@pytest.mark.parametrize(
    ("part", "fields", "words"),
    [
        ("weights", {"type": schema.TensorType.INT4}, "int4"),
        ("weights", {"type": schema.TensorType.BFLOAT16}, "bfloat16"),
        ("weights", {"sparsity": table("SparsityParameters", traversalOrder=[0, 1])}, "sparsity"),
        ("input", {"sparsity": table("SparsityParameters")}, "sparsity"),
        ("weights", {"isVariable": True}, "is_variable"),
        ("weights", {"externalBuffer": 7}, "external_buffer"),
        (
            "weights' scale",
            {"detailsType": 2, "details": table("BlockwiseQuantization", blockSize=2)},
            "quantization.details",
        ),
        ("weights' scale", {"quantizedDimension": 1}, "quantized_dimension"),
        ("biases' scale", {"zeroPoint": [5] * 4}, "zero_point"),
        ("input's scale", {"scale": [0.1, 0.2, 0.1, 0.3]}, "4 scales"),
        ("operator", {"customOptions": [1, 2]}, "custom_options"),
        ("operator", {"intermediates": [0]}, "intermediates"),
        (
            "operator",
            {
                "builtinOptionsType": schema.BuiltinOptions.AddOptions,
                "builtinOptions": table("AddOptions", fusedActivationFunction=1),
            },
            "fused_activation_function",
        ),
        ("options", {"quantSpec": [1]}, "quant_spec"),
    ],
)
def test_a_field_that_is_not_read_is_refused_by_name(part, fields, words):
    result = kilonet("import", changed(part, **fields))
    assert result.refused(words) and "damaged" not in result.err


@pytest.mark.parametrize(
    ("part", "fields"),
    [
        ("weights", {"name": "kernel", "hasRank": True, "variantTensors": []}),
        ("weights' scale", {"min": [-1.0], "max": [1.0]}),
        ("operator", {"debugMetadataIndex": 3, "mutatingVariableInputs": [False] * 3}),
        ("options", {"asymmetricQuantizeInputs": True, "quantizedBiasType": 2}),
    ],
)
def test_a_harmless_field_is_taken(part, fields, monkeypatch):
    builder = schema.flatbuffers.Builder

    def stating_defaults():
        (found := builder()).ForceDefaults(True)
        return found

    monkeypatch.setattr(schema.flatbuffers, "Builder", stating_defaults)
    assert imported(changed(part, **fields))[0]["difference"] == 0


def printed_by(program, name):
    Path("main.c").write_text(f"#include <stdio.h>\n{program}")
    folder = Path("build", name)
    command = [need("gcc"), "-I", folder, "main.c", folder / f"{name}.c", "-lm", "-o", "main"]
    subprocess.run(command, check=True)
    return list(map(int, subprocess.check_output(["./main"]).split()))


@pytest.mark.parametrize(
    "file", ["examples/imu.tflite", "tests/fixtures/keras_conv1d_uint8.tflite"]
)
def test_the_report_s_formula_for_an_input_clamps(file):
    assert kilonet("import", ROOT / file, "--name", "net", "--chip", "host").status == 0
    page = Path("build/net/report.html").read_text()
    code = next(each for each in re.findall(r"(?s)<pre>(.*?)</pre>", page) if "net_input" in each)
    lines = html.unescape(code).splitlines()
    includes, filling = lines[:2], lines[2 : lines.index("}") + 1]
    real = [27, -27, 1e9, -1e9, 0.3]
    program = [
        *includes,
        f"int main(void) {{ float real[NET_INPUTS] = {{{str(real)[1:-1]}}};",
        *filling,
        'for (int i = 0; i < 5; i++) printf("%d ", x[i]); }',
    ]
    expected = load("build/net/net.kilonet").input.encoded(np.float32([real]))[0][0]
    assert printed_by("\n".join(program), "net") == expected.tolist()


def test_the_guide_s_formula_for_an_input_clamps():
    assert kilonet("import", ROOT / "examples/imu.tflite", "--chip", "host").status == 0
    guide = (ROOT / "docs/guides/existing-model.md").read_text("utf-8")
    code = next(code for kind, code in blocks(guide) if kind == "c")
    main = """int main(void) {
        float real[IMU_INPUTS] = {27, -1e9f};
        gesture(real);
    }"""
    shown = code.replace("const int8_t *y =", 'printf("%d %d", x[0], x[1]); const int8_t *y =')
    assert printed_by(shown + main, "imu") == [127, -128]
