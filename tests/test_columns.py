"""Which columns become inputs, which task is chosen, and which rows are dropped."""

import numpy as np
import polars as pl
import pytest

from kilonet.data.examples.schema import (
    Schema,
    Selection,
    choose_schema,
    select_examples,
    select_readings,
)
from kilonet.data.files.read import read_table
from kilonet.data.table.labels import label_of, sort_classes
from kilonet.errors import InputError

ROWS = 120
N = np.arange(ROWS)
NOISE = np.random.default_rng(0).normal(size=ROWS).round(2)
JITTER = np.random.default_rng(1).integers(0, 3, ROWS)
STATE = ["ok", "worn"] * (ROWS // 2)


@pytest.fixture
def table(tmp_path):
    def table(**columns):
        columns = {"flow": NOISE, "state": STATE} | columns
        frame = pl.DataFrame({name: cells for name, cells in columns.items() if cells is not None})
        frame.write_csv(tmp_path / "log.csv")
        return read_table([tmp_path / "log.csv"])

    return table


def choose(table, target="state", **selection):
    return choose_schema(table, Selection(targets=(target,), **selection))


def spoil(values, rows, cell):
    return [cell if i in rows else str(value) for i, value in enumerate(values)]


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("millis", 100 * N + JITTER, "clock"),
        ("t_ms", 100 * (N % 50) + JITTER, "clock"),
        ("t", N / 50, "clock"),
        ("Time (s)", N // 10, "clock"),
        ("time", 1000 - 5 * N, "clock"),
        ("timestamp", 1772442895 + 1000 * NOISE, "clock"),
        ("logged", 1772442895000 + 37 * N * N, "clock"),
        ("deviceTime", 20 * N + JITTER, "clock"),
        ("when", [f"2026-03-02T10:00:{i % 60:02}.5+01:00" for i in N], "clock"),
        ("when", [f"3/2/2026 1:{i % 60:02} PM" for i in N], "clock"),
        ("when", [f"Mon Mar  2 10:00:{i % 60:02} 2026" for i in N], "clock"),
        ("sample", N % 7, "counter"),
        ("zeile", N % 40 + 1, "counter"),
        ("packet", (N + 200) % 256, "counter"),
        ("id", np.argsort(NOISE), "counter"),
        ("temp", 20 + N / 100, "number"),
        ("T", 20 + N / 100, "number"),
        ("level", N, "number"),
        ("x", 3 * N + 500, "number"),
        ("lift (mm)", N, "number"),
        ("counts", np.sort(1000 * NOISE).astype(int), "number"),
        ("viscosity", np.sort(NOISE), "number"),
        ("echo_time", np.sort(NOISE), "number"),
        ("rise time (ms)", NOISE + 9, "number"),
        ("gear", N % 5, "number"),
        ("supply", np.full(ROWS, 5), "number"),
        ("temp", spoil(NOISE, {0, 50}, "sensor fault"), "number"),
        ("temp", spoil(NOISE, range(20, 110), "no reply"), "number"),
        ("site", ["north", "south", "7"] * 40, "text"),
        ("spare", ["nan"] * ROWS, "empty"),
    ],
)
def test_kinds(table, name, cells, kind):
    assert table(**{name: cells}).columns[-1].kind == kind


def test_a_date_in_parts_is_a_clock(table):
    schema = choose(table(year=N * 0 + 2026, month=N // 60 + 1, day=N // 4 % 28 + 1))
    assert schema.inputs == ("flow",)


def test_a_counter_may_restart_in_each_file(tmp_path):
    for name in "abc":
        frame = pl.DataFrame({"k": N[:8], "flow": NOISE[:8], "state": STATE[:8]})
        frame.write_csv(tmp_path / f"{name}.csv")
    assert choose(read_table([tmp_path])).inputs == ("flow",)


def test_a_steady_rise_stays_an_input_with_a_note(table):
    schema = choose(table(drift=N / 7))
    assert schema.inputs == ("flow", "drift")
    assert "'drift' rises steadily" in schema.notes[0]


def test_inputs_override_the_judgement_and_set_the_order(table):
    schema = choose(table(millis=100 * N, temp=NOISE + 1), inputs=("MILLIS, flow",))
    assert schema.inputs == ("millis", "flow")
    assert [(c.name, c.reason) for c in schema.left_out] == [("temp", "not among --inputs")]


def test_an_ignored_column_stays_out_even_among_the_inputs(table):
    schema = choose(table(temp=NOISE + 1), inputs=("flow,temp",), ignore=("temp",))
    assert schema.inputs == ("flow",)


def test_names_may_hold_units_and_commas(table):
    log = table(**{"acc_x[g]": NOISE + 1, "p, outlet (bar)": NOISE + 2, "ch[0]": NOISE + 3})
    schema = choose(log, inputs=("acc_x,ch[0]", "p, outlet"))
    assert schema.inputs == ("acc_x[g]", "ch[0]", "p, outlet (bar)")
    assert schema.input_units == ("g", "", "bar")
    with pytest.raises(InputError, match=r"no column 'acc_x\[mg\]'.*Did you mean 'acc_x\[g\]'"):
        select_readings(log, ["acc_x[mg]"])


@pytest.mark.parametrize(
    ("cells", "asked", "task", "classes"),
    [
        (np.array([10.0, 2.0, -1.0] * 40), None, "classify", ("-1", "2", "10")),
        (N % 18, None, "classify", tuple(map(str, range(18)))),
        (["none", "Leak", "dry"] * 40, None, "classify", ("dry", "Leak", "none")),
        (["50Hz", "60Hz"] * 60, None, "classify", ("50Hz", "60Hz")),
        (["0", "1", "fault"] * 40, None, "classify", ("0", "1", "fault")),
        (spoil(N % 2, {9}, "glitch"), None, "classify", ("0", "1")),
        (N % 2 + 0.5, "classify", "classify", ("0.5", "1.5")),
        (N % 2, "regress", "regress", ()),
        (N % 2 + 0.5, None, "regress", ()),
        (ROWS - N, None, "regress", ()),
    ],
)
def test_the_task_follows_the_target(table, cells, asked, task, classes):
    schema = choose(table(state=cells), task=asked)
    assert (schema.task, schema.classes) == (task, classes)


def test_several_targets_regress(table):
    log = table(a=N % 2, b=N % 3)
    schema = choose(log, "b,a")
    assert (schema.task, schema.targets) == ("regress", ("b", "a"))
    assert select_examples(log, schema)[0].y[5].tolist() == [2, 1]


@pytest.mark.parametrize(
    ("columns", "selection", "message"),
    [
        ({}, {"target": ""}, "No target.*--target.*'flow', 'state'"),
        ({}, {"target": "stat"}, "no column 'stat'.*Did you mean 'state'"),
        ({}, {"ignore": ("flwo",)}, "Did you mean 'flow'"),
        ({"p (bar)": NOISE, "p (psi)": NOISE * 14}, {"target": "p"}, "could mean"),
        ({"state": ["ok"] * ROWS}, {}, "only one class, 'ok'"),
        ({"state": N * 0 + 0.5}, {}, "0.5 in every usable row"),
        ({"state": [None] * ROWS}, {}, "empty in every row"),
        ({"state": spoil(STATE, range(9, 99), None)}, {}, "empty in 90 of 120 rows"),
        ({"flow": None, "millis": N * 10}, {}, "no numeric inputs.*'millis' is a clock"),
        ({"id": N}, {"target": "id"}, "an id or a row counter"),
        ({"state": [f"s{i}" for i in N]}, {}, "120 different values.*an id"),
        ({}, {"task": "regress"}, "does not hold numbers"),
        ({}, {"task": "cluster"}, "not a task"),
        ({"b": N % 2}, {"target": "state,b", "task": "classify"}, "one target"),
        ({}, {"inputs": ("state",)}, "is the target"),
        ({"site": ["north"] * ROWS}, {"inputs": ("site",)}, "'north'.*--inputs"),
        ({"temp": spoil(NOISE, range(9, 99), "ovf")}, {}, "90 of 120.*'temp'.*line 11.*--ignore"),
    ],
)
def test_refusals_name_the_cause(table, columns, selection, message):
    with pytest.raises(InputError, match=message):
        choose(table(**columns), **selection)


def test_naming_the_inputs_accepts_the_loss(table):
    log = table(temp=spoil(NOISE, range(9, 99), "ovf"))
    examples, dropped = select_examples(log, choose(log, inputs=("flow,temp",)))
    assert (len(examples), len(dropped)) == (30, 90)


def test_dropped_rows_say_why(table):
    log = table(flow=spoil(NOISE, {3}, "1e39"), state=spoil(STATE, {5}, None))
    assert [(row.line, row.reason) for row in select_examples(log, choose(log))[1]] == [
        (5, "flow is '1e39', too large for float32"),
        (7, "state is empty"),
    ]


def test_a_test_table_is_matched_as_forgivingly(table):
    log = table(run=N // 30)
    schema = choose(log, group="run")
    assert schema.inputs == ("flow",)
    assert select_examples(log, schema)[0].group.tolist() == (N // 30).tolist()
    other = table(flow=None, state=None, STATE=["Worn ", "OK", "new"] * 40, Flow=NOISE)
    examples, _ = select_examples(other, schema)
    assert (examples.y[:3].tolist(), examples.group) == ([1, 0, 2], None)


def test_a_saved_model_reads_a_column_that_looks_like_a_counter(table):
    schema = Schema(task="classify", inputs=("n",), targets=("state",), classes=("ok", "worn"))
    assert select_examples(table(n=N), schema)[0].x[:, 0].tolist() == N.tolist()


def test_labels():
    values = [1.0, np.float32(0.1), np.int64(7), True, " a  b "]
    assert [label_of(value) for value in values] == ["1", "0.1", "7", "True", "a b"]
    assert sort_classes(["10", "9", "-1", "9"]) == ("-1", "9", "10")
