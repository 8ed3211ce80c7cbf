"""A tensor model takes the same way through export and evaluate as any other."""

from pathlib import Path

import numpy as np
import pytest
from commands import answers, kilonet, write_log

import kilonet as api

pytest.importorskip("tflite_micro")
from benchmarks.tflite_files import Writer

MODEL = "build/net/net.kilonet"
ROWS = np.random.default_rng(0).uniform(-1, 1, (300, 2))


@pytest.fixture
def network():
    """Two readings give three numbers."""
    w = Writer((2,), "float32", 0)
    Path("net.tflite").write_bytes(w.content(w.dense(w.dense(w.input, 8, "relu"), 3)))
    return "net.tflite"


def test_a_guard_from_one_export_outlives_the_next(network):
    assert kilonet("import", network).status == 0
    unguarded = api.load(MODEL)
    assert unguarded.accepts([[50, 0]])[0]
    assert api.export(MODEL, "build/net", data=ROWS).model.accepted[0][1] < 5
    assert not api.export(unguarded, "build/net").model.accepts([[50, 0]])[0]


def test_an_error_code_stays_out_of_the_guard(network):
    x = ROWS.copy()
    x[::25, 0] = -999
    log = write_log("log.csv", flow=x[:, 0], heat=x[:, 1])
    assert kilonet("import", network, "--task", "classify", "--data", log).status == 0
    assert [each == "unknown" for each in answers(MODEL, log)] == list(x[:, 0] == -999)


def test_evaluate_refuses_one_column_for_several_numbers(network):
    assert kilonet("import", network, "--inputs", "flow,heat").status == 0
    log = write_log("log.csv", flow=ROWS[:, 0], heat=ROWS[:, 1], y=ROWS.sum(axis=1))
    kilonet("evaluate", MODEL, log).refused("gives 3 numbers")


def test_import_refuses_too_few_columns_for_several_numbers(network):
    log = write_log("log.csv", flow=ROWS[:, 0], heat=ROWS[:, 1], a=ROWS.sum(1), b=ROWS.prod(1))
    options = ("--data", log, "--task", "regress")
    assert kilonet("import", network, *options, "--target", "a,b").refused("gives 3 numbers")
    assert not Path("build").exists()
    assert kilonet("import", network, *options, "--ignore", "a,b").status == 0


def test_several_inputs_take_arrays_with_classes_and_refuse_logs():
    w = Writer((1,), "float32", 0)
    both = w.arithmetic("ADD", w.dense(w.input, 4), w.dense(w.add_input((1,)), 4))
    Path("net.tflite").write_bytes(w.content(w.dense(both, 3)))
    log = write_log("log.csv", flow=ROWS[:, 0], heat=ROWS[:, 1])
    for options in (("--data", log), ("--inputs", "flow,heat")):
        kilonet("import", "net.tflite", *options).refused("has 2 inputs", "(rows, 2)")
    assert kilonet("import", "net.tflite", "--classes", "a,b,c").status == 0
    for command in (["predict"], ["evaluate"], ["verify", "--data"], ["export", "--test"]):
        kilonet(command[0], MODEL, *command[1:], log).refused("has 2 inputs")
    np.savez("test.npz", x=ROWS, **{"class": api.load(MODEL).classify(ROWS)})
    assert kilonet("evaluate", MODEL, "test.npz", "--json").report["test"]["accuracy"] == 1


def test_several_outputs_are_scored_on_a_log_as_numbers():
    w = Writer((2,), "float32", 0)
    Path("net.tflite").write_bytes(w.content(w.dense(w.input, 1), w.dense(w.input, 1)))
    assert kilonet("import", "net.tflite").status == 0
    y = api.load(MODEL).forward(ROWS)
    log = write_log("log.csv", flow=ROWS[:, 0], heat=ROWS[:, 1], u=y[:, 0], v=y[:, 1])
    command = ("import", "net.tflite", "--data", log, "--target")
    assert kilonet(*command, "u,v", "--json").report["test"]["rmse"] < 1e-5
    assert kilonet(*command, "u", "--ignore", "v").refused("gives 2 numbers")
    swapped = pytest.importorskip("pandas").DataFrame({"heat": ROWS[:, 1], "flow": ROWS[:, 0]})
    assert (api.load(MODEL).forward(swapped) == y).all()
