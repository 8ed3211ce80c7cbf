"""kilonet import FILE.tflite, and the other commands on its models."""

import re
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from commands import answers, kilonet, snapshot, write_log
from proving import proven
from random_graphs import model_of, random_graph, random_inputs
from tools import ROOT, need

import kilonet as library
from benchmarks.tflite_files import Writer, micro_outputs, schema
from kilonet import InputError, load

FIXTURES = ROOT / "tests" / "fixtures"
IMU = ROOT / "examples" / "imu.tflite"
KERAS = sorted(path.name for path in FIXTURES.glob("keras_*.tflite"))
CALLER = """
#include <stdio.h>
#include "imu.h"
static imu_arena arena;
int main(void)
{
    const int shape[IMU_INPUT_RANK] = IMU_INPUT_SHAPE;
    printf("%d %d %.9g ", shape[1], shape[2], IMU_INPUT_SCALE);
    printf("%d %d\\n", IMU_INPUT_ZERO_POINT, imu_self_test(&arena));
    while (fread(imu_input(&arena), 1, IMU_INPUTS, stdin) == IMU_INPUTS) {
        const int8_t *y = imu_invoke(&arena);
        for (int i = 0; i < IMU_OUTPUTS; i++) printf("%d ", y[i]);
    }
}
"""


@pytest.fixture(scope="module")
def imu(tmp_path_factory):
    folder = tmp_path_factory.mktemp("imu")
    command = (
        "import",
        IMU,
        "--name",
        "imu",
        "--out",
        folder,
        "--classes",
        "a,b,c,d,e,f",
        "--json",
    )
    return folder, kilonet(*command).report


def written(layers, shape, dtype="int8", seed=0):
    w = Writer(shape, dtype, seed)
    Path("net.tflite").write_bytes(w.content(layers(w)))
    return "net.tflite"


def small_dense(w):
    return w.curve("SOFTMAX", w.dense(w.dense(w.input, 8, "relu"), 3))


def small_conv(w):
    return w.dense(w.pool(w.conv(w.input, 4, (1, 3)), "MAX", (1, 4)), 2)


def test_firmware_gets_the_bits_of_tflite_micro(imu):
    folder, report = imu
    model = load(folder / "imu.kilonet")
    x = random_inputs(model, 20)
    Path("main.c").write_text(CALLER)
    subprocess.run(
        [need("gcc"), "-I", folder, "main.c", folder / "imu.c", "-o", "main"], check=True
    )
    header, printed = subprocess.check_output(["./main"], input=x.tobytes()).decode().split("\n")
    given = report["tensors"]["input"]
    assert header.split() == ["128", "3", f"{given['scale']:.9g}", str(given["zero_point"]), "0"]
    expected = micro_outputs(IMU.read_bytes(), x)
    assert list(map(int, printed.split())) == expected.ravel().tolist()
    np.testing.assert_array_equal(model.invoke(x), expected)
    np.testing.assert_array_equal(model.invoke(x.reshape(20, -1)), expected)
    np.testing.assert_array_equal(model.invoke(x[0]), expected[:1])
    with pytest.raises(InputError, match="forward takes real numbers"):
        model.invoke(x / 2)
    with pytest.raises(InputError, match=r"\(rows, 1, 128, 3\)"):
        model.invoke(x.transpose(0, 1, 3, 2))


def test_the_report_has_a_table_of_layers(imu):
    folder, report = imu
    device = report["device"]
    assert device["function"] == "imu_invoke"
    assert 0 < device["ram_bytes"] - device["arena_bytes"] < 1000
    first = device["by_layer"][0]
    assert (first["name"], first["shape"], first["multiplies"]) == ("conv 1x5", [1, 128, 16], 30720)
    page = (folder / "report.html").read_text()
    assert all(
        f"<td>{first[key]:,}</td>" in page for key in ("cycles", "flash_bytes", "memory_bytes")
    )


def test_predict_takes_arrays_rows_and_samples(imu):
    file = imu[0] / "imu.kilonet"
    model = load(file)
    x = random_inputs(model, 6)
    real = model.input.bindings[0].qparams.dequantize(x)
    expected = [model.classes[index] for index in model.invoke(x).argmax(axis=1)]
    (
        np.save("own.npy", x),
        np.save("real.npy", real[:, 0]),
        np.save("samples.npy", real.reshape(-1, 3)),
    )
    write_log("rows.csv", **{f"v{at}": column for at, column in enumerate(real.reshape(6, -1).T)})
    write_log("samples.csv", **dict(zip("xyz", real.reshape(-1, 3).T, strict=True)))
    for log in ("own.npy", "real.npy", "samples.npy", "rows.csv", "samples.csv"):
        assert answers(file, log) == expected, log
    real[0, 0, 5, 1], real[1] = np.nan, 1000 * real[1]
    np.save("broken.npy", real)
    assert answers(file, "broken.npy") == ["unknown", "unknown", *expected[2:]]
    np.save("other.npy", real.transpose(0, 1, 3, 2))
    assert kilonet("predict", file, "other.npy").refused("(rows, 1, 128, 3)")
    assert kilonet("predict", file, write_log("two.csv", a=[1.5] * 300, b=[0.5, 1] * 150)).refused(
        "2 columns"
    )


def test_verify_export_and_budgets():
    file = "build/net/net.kilonet"
    device = kilonet("import", written(small_conv, (1, 16, 2)), "--json").report["device"]
    assert kilonet("verify", file, "--json").report["device"] == device
    before = snapshot(Path("build/net"))
    for option, figure in (
        ("flash", "flash_bytes"),
        ("ram", "ram_bytes"),
        ("cycles", "cycle_bound"),
    ):
        assert kilonet("export", file, f"--max-{option}", device[figure] - 1).refused(
            "does not fit", status=1
        )
    assert kilonet("export", file, "--precision", "float32").refused("came as int8")
    assert kilonet("export", file, "--format", "onnx").refused("dense network")
    assert snapshot(Path("build/net")) == before
    other = kilonet(
        "export", file, "--chip", "rp2040", "--portable", "--format", "cmake", "--json"
    ).report
    assert other["device"]["microseconds"] > 0
    assert "asm" not in Path("build/net/net.c").read_text()
    source = Path("build/net/net.c")
    source.write_text(source.read_text().replace("sum1 += product1", "sum1 += product0"))
    assert kilonet("verify", file).refused("differs from Python", status=1)
    assert library.export(load(file), "again", data=random_inputs(load(file), 3)).report["tensors"]


def test_the_data_shows_the_order_of_the_classes_and_a_wrong_scale():
    path, names = written(lambda w: w.dense(w.input, 3), (8,)), ["oak", "ash", "elm"]
    x = random_inputs(model := model_of(Path(path).read_bytes()), 200)
    np.savez("set.npz", X=x, y=np.array(names)[model.invoke(x).argmax(axis=1)])
    report = kilonet("import", path, "--data", "set.npz", "--target", "y", "--json").report
    assert (report["classes"], report["test"]["accuracy"]) == (names, 1)
    np.save("counts.npy", x.astype(float))
    assert kilonet("import", path, "--data", "counts.npy").refused("Scale the data")


def test_a_new_scale_is_reported_as_a_change():
    kilonet("import", written(small_conv, (1, 16, 2)))
    changes = kilonet("import", written(small_conv, (1, 20, 2)), "--json").report["changes"]
    assert "The input was 1 x 16 x 2 int8" in changes[0]


@pytest.mark.parametrize("dtype", ["int8", "float32"])
def test_a_dense_network_has_float_functions_and_a_guard(dtype):
    path = written(small_dense, (2,), dtype)
    x = np.random.default_rng(0).uniform(-1, 1, (200, 2))
    truth = np.array(["ash", "elm", "oak"])[
        model_of(Path(path).read_bytes()).forward(x).argmax(axis=1)
    ]
    log = write_log("log.csv", flow=x[:, 0], heat=x[:, 1], kind=truth)
    command = ("import", path, "--classes", "ash,elm,oak")
    report = kilonet(
        *command, "--data", log, "--target", "kind", "--limit", "heat=-1:1", "--json"
    ).report
    assert (report["inputs"], report["test"]["accuracy"]) == (["flow", "heat"], 1)
    header = Path("build/net/net.h").read_text()
    assert all(
        name in header
        for name in ("net_classify(const float", "net_forward", "NET_INPUT_HEAT", "net_invoke")
    )
    assert kilonet("import", path).status == 0  # the names and the guard stay
    odd = write_log("odd.csv", heat=[x[0, 1], 1.01, 0.0], flow=[x[0, 0], 0, 50])
    assert answers("build/net/net.kilonet", odd) == [truth[0], "unknown", "unknown"]


@pytest.mark.parametrize("name", KERAS)
def test_files_from_the_keras_converter(name):
    """The expected outputs are those of LiteRT's reference kernels, which run any batch shape."""
    model, expected = (
        model_of((FIXTURES / name).read_bytes()),
        np.load(FIXTURES / "keras_tflite.npz"),
    )
    x, y = expected[f"{name} x"], expected[f"{name} y"]
    np.testing.assert_allclose(model.invoke(x), y, rtol=0, atol=1e-6)
    assert sum(op.kind == "rearrange" for op in model.ops) <= 2  # pads and dilations fuse
    proven(model, most=4)


def test_a_dilation_with_other_operators_inside_is_computed_as_written():
    def layers(w):
        blocks, pads = w.integers([2, 3]), w.integers([[1, 1], [2, 0]])
        x = w.operator("SPACE_TO_BATCH_ND", [w.input, blocks, pads], w.like(w.input, (6, 4, 3, 2)))
        x = w.curve("TANH", w.conv(w.conv(x, 4, (2, 2), same=False), 1, (3, 3), depthwise=True))
        crops = w.integers([[0, 1], [1, 0]])
        return w.operator("BATCH_TO_SPACE_ND", [x, blocks, crops], w.like(x, (1, 5, 5, 4)))

    content = Path(written(layers, (6, 7, 2), "float32")).read_bytes()
    x = random_inputs(model := model_of(content), 3)
    np.testing.assert_allclose(model.invoke(x).reshape(3, -1), micro_outputs(content, x), atol=1e-5)
    proven(model, most=2)


def test_every_operator_that_is_lacking_is_named_at_once():
    def layers(w):
        x = w.input
        for name in ("LSTM", "TRANSPOSE_CONV", "LSTM", "GELU"):
            x = w.operator(name, [x], w.like(x, x.shape))
        return x

    assert kilonet("import", written(layers, (4,))).refused(": LSTM, TRANSPOSE_CONV, GELU.")
    assert not Path("build").exists()


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("m.h5", "from_keras_model"),
        ("m.keras", "from_keras_model"),
        ("m.pt", "torch.onnx.export"),
        ("m.tflite", "TFL3"),
    ],
)
def test_another_tool_s_own_file_gets_the_lines_that_convert_it(name, words):
    Path(name).write_bytes(b"PK\x03\x04" + bytes(100))
    refusal = kilonet("import", name)
    assert refusal.refused(words)
    compile("\n".join(re.findall(r"^    (.*)", refusal.err, re.MULTILINE)), name, "exec")


def test_inconsistent_and_oversized_files_are_refused():
    def changed(change):
        w = Writer((1, 16, 2))
        y = small_conv(w)
        change(w)
        Path("net.tflite").write_bytes(w.content(y))
        return kilonet("import", "net.tflite")

    assert changed(lambda w: setattr(w.tensors[3], "shape", [1, 1, 15, 4])).refused("works out as")
    assert changed(lambda w: setattr(w.tensors[1], "shape", [4, 1, 3, 2**30])).refused("damaged")
    assert changed(lambda w: setattr(w.tensors[0], "shape", [1, 2**20, 2**20, 2])).refused("limit")
    assert changed(lambda w: setattr(w.tensors[0].quantization, "scale", [0.0])).refused("scale 0")
    assert changed(lambda w: setattr(w.operators[0].builtinOptions, "strideW", 0)).refused(
        "damaged"
    )
    assert changed(lambda w: setattr(w.tensors[0], "type", schema.TensorType.INT16)).refused(
        "int16"
    )


def test_a_short_fuzz_run_finds_no_crash():
    rng, refused = np.random.default_rng(0), 0
    files = [(FIXTURES / name).read_bytes() for name in KERAS[::3]] + [
        random_graph(n) for n in range(4)
    ]
    started = time.process_time()
    for number in range(1200):
        content = bytearray(files[number % len(files)])
        for at in rng.integers(8, len(content), rng.integers(1, 6)):
            content[at] = rng.choice([0, 1, 2, 127, 128, 255, rng.integers(256)])
        try:
            model = model_of(
                bytes(content[: rng.integers(8, len(content))] if number % 10 == 0 else content)
            )
            model.invoke(random_inputs(model, 1))
        except InputError:
            refused += 1
    assert 200 < refused < 1100
    assert time.process_time() - started < 120  # so nothing was huge
