"""Two quantities never share a column, and an ordinary table is never taken for a long one."""

import json
from pathlib import Path

import numpy as np
import pytest
from commands import answers, kilonet

from kilonet.data.files.read import read_table
from kilonet.data.table import ReadOptions
from kilonet.errors import InputError

RNG = np.random.default_rng(0)
X = (RNG.normal(0, 1, (40, 4)) + 100 * np.arange(4)).round(2)
COINS = RNG.integers(0, 2, (40, 2))
EPOCH = 1_700_000_000


def each(form, header="", rows=range(40)):
    """`block` changes once, `coin` and `label` at random."""
    return header + "".join(
        form.format(
            *X[i],
            ms=100 * i,
            unix=EPOCH + i,
            coarse=EPOCH + i // 15,
            block=["walk", "run"][i // 20],
            coin=COINS[i, 0],
            label=["ok", "bad"][COINS[i, 1]],
        )
        + "\n"
        for i in rows
    )


def write(*texts, folder="."):
    Path(folder).mkdir(parents=True, exist_ok=True)
    paths = [Path(folder, f"{i}.log") for i in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        path.write_text(text, "utf-8")
    return paths


def read(*texts, **options):
    return read_table(write(*texts), ReadOptions(**options))


def assert_holds(table, names, expected=X):
    found = {column.name: column.numbers for column in table.columns if column.kind == "number"}
    assert ",".join(found) == names
    np.testing.assert_array_equal(np.column_stack(list(found.values())), expected[:, : len(found)])


def series(make, start=EPOCH):
    return [
        make(name, [(start + i, x) for i, x in enumerate(X[:, k])]) for k, name in enumerate("ab")
    ]


def records(pairs):
    return [{"t": t, "v": v} for t, v in pairs]


ORDINARY = {
    "a label for each row": each("{ms},mq{coin},{0},{1},{label}", "time,sensor,value,temp,label\n"),
    "other readings": each("{unix},mq{coin},{0},{1}", "time,sensor,value,temp\n"),
    "volts": each("{ms},A,{0},{1}\n{ms},B,{1},{0}", "time,channel,V,I\n"),
    "sorted classes": each("{block},{0},{1},{2}", "name,x,y,z\n"),
    "classes, each from zero": each("{ms},a,{0},{1}", "time,name,x,y\n") + each("{ms},b,{2},{3}"),
    "a coarse clock": each("{coarse},{0},{1},{block}"),
    "a subject and a class": each("{coarse},{block},{ms},{0},{1}"),
    "machines": each("{ms},1,{0},{1}\n{ms},2,{2},{3}", "time,sensor_id,temp,hum\n"),
    "phones": each("{ms},p,{0},{1}\n{ms},q,{2},{3}", "time,device,x,y\n"),
    "units with their own labels": each(
        "{ms},p,{0},ok\n{ms},q,{1},{label}", "time,sensor,value,label\n"
    ),
    "a reading called signal": each("{ms},{coin},{0}", "time,signal,value\n"),
}


@pytest.mark.parametrize("form", ORDINARY)
def test_an_ordinary_table_stays_as_it_is(form):
    table, first = read(ORDINARY[form]), ORDINARY[form].partition("\n")[0]
    assert table.rows in (40, 80) and len(table.columns) == first.count(",") + 1
    assert first[0].isdigit() or ",".join(table.names) == first


LONG = {
    **{
        header: (each("{unix},a,{0}\n{unix},b,{1}", f"time,{header}\n"), "a,b")
        for header in ("tag,result", "parameter,measurement", "measure_name,measure_value::double")
    },
    "numbered": (
        each("{unix},1,{0}\n{unix},2,{1}", "time,sensor_id,value\n"),
        "sensor_id 1,sensor_id 2",
    ),
    "labelled": (
        each("{ms},a,{0},{label}\n{ms},b,{1},{label}", "time,sensor,value,label\n"),
        "a,b",
    ),
    "channels": (
        each("I ({ms}1) adc: Channel: 2, Value: {0}\nI ({ms}2) adc: Channel: 3, Value: {1}"),
        "Channel 2,Channel 3",
    ),
    "probes": (each("sensor=0 temp={0}\nsensor=1 temp={1}"), "sensor 0 temp,sensor 1 temp"),
    "types": (
        each('{{"ts":{ms},"type":"a","x":{0},"y":{1}}}\n{{"ts":{ms},"type":"g","x":{2},"y":{3}}}'),
        "a x,a y,g x,g y",
    ),
    "a quantity called time": (
        each("{ms},time,{0}\n{ms},b,{1}", "time,sensor,value\n"),
        "sensor time,b",
    ),
    "named series": (json.dumps(series(lambda n, p: {"name": n, "data": records(p)}, 0)), "a,b"),
    "Prometheus": (
        json.dumps({"result": series(lambda n, p: {"metric": {"__name__": n}, "values": p})}),
        "a,b",
    ),
    "Grafana": (
        json.dumps(series(lambda n, p: {"target": n, "datapoints": [e[::-1] for e in p]})),
        "a,b",
    ),
    "batches": (
        "".join(
            json.dumps({"ts": EPOCH + i + k, "sensor": name, "samples": [{"x": x} for x in part]})
            + "\n"
            for i in range(0, 40, 10)
            for k, (name, part) in enumerate(zip("ab", X[i : i + 10].T, strict=False))
        ),
        "a,b",
    ),
    "bursts": (
        "".join(
            each("acc: x={0} y={1}", rows=range(i, i + 4))
            + each("gyro: x={2} y={3}", rows=range(i, i + 4))
            for i in range(0, 40, 4)
        ),
        "acc x,acc y,gyro x,gyro y",
    ),
    "two units": (each("T = {0} *C\nT = {1} *F\nP = {2} hPa"), "T (°C),T (°F),P"),
    "an unknown unit": (each("d: {0} cm\nd: {1} inch"), "d (cm),d (inch)"),
}


@pytest.mark.parametrize("form", LONG)
def test_each_quantity_gets_a_column(form):
    text, names = LONG[form]
    assert_holds(read(text), names)


@pytest.mark.parametrize(
    ("text", "column", "names"),
    [
        (each("{ms},p,{0}\n{ms},q,{1}", "time,device,value\n"), "device", "p,q"),
        (
            json.dumps(
                [
                    {"name": name, "data": [{"x": x, "y": y} for x, y in X[:, k : k + 2]]}
                    for name, k in (("a", 0), ("g", 2))
                ]
            ),
            "name",
            "a x,a y,g x,g y",
        ),
    ],
    ids=["devices", "series"],
)
def test_names_in_doubt_are_settled_either_way(text, column, names):
    with pytest.raises(InputError, match=f"--inputs.*'{column}' as --target, --group or --ignore"):
        read(text)
    assert_holds(read(text, named=(names,)), names)
    assert read(text, named=(column,)).rows == 80


def test_long_batches_of_one_time_are_paired():
    batches = [
        {"ts": EPOCH + i, "sensor": name, "samples": X[:, k : k + 1].tolist()}
        for i in range(3)
        for k, name in enumerate("ab")
    ]
    assert_holds(read("\n".join(map(json.dumps, batches))), "a,b", np.tile(X, (3, 1)))


def test_a_file_for_each_named_series_is_joined():
    assert_holds(
        read(*map(json.dumps, series(lambda n, p: {"name": n, "data": records(p)}))), "a,b"
    )


def test_arrays_with_different_times_are_not_paired():
    one, other = (records((start + i, 1.5) for i in range(40)) for start in (EPOCH, EPOCH + 500))
    with pytest.raises(InputError, match=r"different times.*--sheet"):
        read(json.dumps({"a": one, "b": other}))
    assert read(json.dumps({"a": one, "b": other}), sheet="a").rows == 40
    assert read(json.dumps({"a": one, "b": one})).rows == 40


@pytest.mark.parametrize(
    "runs",
    [
        ("{ms},a,{0}\n{ms},b,{1}", "{ms},a,{2}\n{ms},b,{3}"),
        ("{ms},a,{0}", "{ms},a,{2}", "{ms},b,{1}", "{ms},b,{3}"),
    ],
)
def test_a_clock_that_restarts_begins_a_take(runs):
    table = read("millis,sensor,value\n" + "".join(map(each, runs)))
    assert_holds(table, "a,b", np.concatenate([X[:, :2], X[:, 2:]]))
    assert table.take.tolist() == [0] * 40 + [1] * 40


@pytest.mark.parametrize("clock", ["{ms}", "{unix}"])
def test_files_of_different_classes_are_never_joined(clock):
    for name, cell in (("idle", "{0}"), ("shake", "{1}")):
        write(each(f"{clock},{name}0,{cell}", "time,sensor,value\n"), folder=f"logs/{name}")
    report = kilonet("inspect", "logs", "--target-from-folder", "--json").report
    assert report["columns"][-1]["classes"] == {"idle": 40, "shake": 40}


def test_files_are_not_joined_on_a_clock_without_a_date():
    logs = [each(f"{{ms}},{name},{{0}},{{1}}", "time,name,x,y\n") for name in "pq"]
    assert read(*logs).rows == 80


ACC, GYRO = "acc: x={0} y={1}", "gyro: x={2} y={3}"


def test_one_name_under_two_tags_is_not_one_column():
    with pytest.raises(InputError, match=r"'acc x'.*'gyro x'.*--inputs"):
        read(each(ACC), each(GYRO))
    assert read(each(ACC), each(GYRO), named=("x,y",)).names == ("x", "y")
    assert read(each(ACC), each(f"{ACC}\n{GYRO}")).names == ("acc x", "acc y", "gyro x", "gyro y")
    assert read(each("d[412]: x={0}"), each("d[977]: x={0}")).names == ("x",)


def trained(form, header="", *options):
    for name in ("idle", "shake"):
        write(*[each(form, header)] * 3, folder=f"logs/{name}")
    small = ("--hidden", 4, "--epochs", 1, "--name", "m", "--json")
    assert kilonet("train", "logs", "--target-from-folder", *small, *options).report
    return "build/m/m.kilonet"


def test_a_model_of_tagged_inputs_takes_only_those_tags():
    model = trained(ACC, "", "--inputs", "acc x,acc y")
    alone, both, other = write(each(ACC), each(f"{ACC}\n{GYRO}"), each(GYRO))
    assert answers(model, alone) == answers(model, both)
    assert kilonet("predict", model, other).refused("no column 'acc x'")


def test_a_name_that_two_sensors_have_says_how_to_choose():
    model, (both,) = trained(ACC), write(each(f"{ACC}\n{GYRO}"))
    assert kilonet("predict", model, both).refused("'acc x', 'gyro x'", "--columns")
    assert kilonet("predict", model, both, "--columns", "x,y,gx,gy").status == 0


@pytest.mark.parametrize(
    ("form", "header"),
    [
        (f"I ({{ms}}1) {ACC}\nI ({{ms}}2) {GYRO}", ""),
        ("{unix},a,{0}\n{unix},b,{1}", "time,sensor,value\n"),
        ("{ms},a,{0},{1}\n{ms},g,{2},{3}", "time,sensor,x,y\n"),
        ("sensor=0 temp={0}\nsensor=1 temp={1}", ""),
    ],
)
def test_a_model_reads_one_sample(form, header):
    model = trained(form, header)
    one, whole = write(each(form, header, [0]), each(form, header))
    assert answers(model, one) == answers(model, whole)[:1]
