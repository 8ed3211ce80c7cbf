"""predict, export, verify and the model file."""

import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import safetensors
import safetensors.numpy
from commands import PUMP, QUICK, kilonet, pump_columns, snapshot, train, write_log
from tools import ROOT

import kilonet as api
from kilonet.jobs.output_files import last_build
from kilonet.results.model_file import BuildSettings, read

MODEL = Path("build/pump/pump.kilonet")


@pytest.fixture(autouse=True)
def copy_of_the_pump(in_scratch_folder, pump_folder):
    shutil.copytree(pump_folder, MODEL.parent)


@pytest.mark.parametrize("precision", ["int8", "float32"])
def test_a_released_folder_keeps_the_chip_of_its_last_export(precision):
    """The release's note has a fingerprint of the network, which a later format does not give."""
    model = Path("old/net.kilonet")
    model.parent.mkdir()
    shutil.copy(ROOT / "tests/released/format2-activations-int8.kilonet", model)
    name = (read(model).build or BuildSettings("net")).name
    model = model.rename(model.with_stem(name))
    where = ("--out", "old", "--json")
    last = kilonet("export", model, "--chip", "cortex-m3", "--precision", precision, *where).report
    note = {
        "kilonet_build": {"name": name, "chip": "cortex-m3"},
        "model": last["model"],
        "network": "0123456789abcdef" * 4,
        "plots": {},
    }
    Path(f"old/{name}.build.json").write_text(json.dumps(note))
    assert last_build(read(model), model).chip == "cortex-m3"
    shutil.copy(ROOT / "tests/released/format2-recall-int8.kilonet", model)
    another = replace(read(model), build=BuildSettings(name))
    assert last_build(another, model).chip == "cortex-m4f"


def test_predict_matches_columns_by_name_and_answers_every_row():
    Path("new.csv").write_text("pressure,extra,flow\n3.5,1,20\nnan,1,20\n40,1,20\n2.0,1,20\n")
    result = kilonet("predict", MODEL, "new.csv")
    assert result.out.split() == ["prediction", "normal", "unknown", "unknown", "severe"]


def test_predict_names_a_missing_column():
    Path("new.csv").write_text("flow,level\n20,1\n")
    assert kilonet("predict", MODEL, "new.csv").refused("pressure")


def test_predict_keeps_labels_as_text():
    columns = pump_columns()
    renamed = {"normal": "=1+1", "wear": 'a,"b"', "severe": "-1"}
    train(
        write_log("odd.csv", **columns | {"state": [renamed[s] for s in columns["state"]]}), *QUICK
    )
    answers = set(kilonet("predict", "build/odd/odd.kilonet", PUMP).out.splitlines()[1:])
    assert answers == {"'=1+1", '"a,""b"""', "-1"}


def test_export_repeats_trains_files():
    before = snapshot(MODEL.parent)
    report = kilonet("export", MODEL, "--out", "again", "--json").report
    assert report["test"] == json.loads(before["report.json"])["test"]
    assert all(snapshot(Path("again"))[name] == before[name] for name in ("pump.c", "pump.kilonet"))


def test_export_never_changes_the_model():
    before = snapshot(MODEL.parent)
    assert kilonet("export", MODEL, "--optimize", "size").status == 0
    after = snapshot(MODEL.parent)
    assert after["pump.kilonet"] == before["pump.kilonet"]
    assert after["pump.c"] != before["pump.c"]


def test_verify_takes_the_users_rows_and_writes_nothing():
    before = snapshot(MODEL.parent)
    assert kilonet("verify", MODEL, "--data", PUMP, "--json").report["device"]["vectors"] > 1200
    assert snapshot(MODEL.parent) == before


def test_one_corrupted_weight_fails_the_proof():
    code = MODEL.with_suffix(".c")
    before, layer, after = code.read_text().partition("/* Layer 2:")
    weight = re.findall(r"\d\.\d{8}e[+-]\d\d", after)[7]
    code.write_text(before + layer + after.replace(weight, f"{float(weight) * 1.0001:.8e}", 1))
    assert kilonet("verify", MODEL).refused("row", "pump_forward", status=1)


def test_a_model_saved_from_python_exports():
    x = np.random.default_rng(0).normal(size=(100, 3))
    net = api.Regressor(4, epochs=2).fit(x, x.sum(axis=1))
    net.model_.save("adder.kilonet")
    assert np.array_equal(api.load("adder.kilonet").forward(x), net.model_.forward(x))
    assert kilonet("export", "adder.kilonet").status == 0
    assert Path("build/adder/adder.c").exists()


def with_description(**changes):
    with safetensors.safe_open(MODEL, "numpy") as file:
        description = json.loads(file.metadata()["kilonet"]) | changes
    tensors = safetensors.numpy.load_file(MODEL)
    return safetensors.numpy.save(tensors, {"kilonet": json.dumps(description)})


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (lambda: MODEL.read_bytes()[:-9], "cut short"),
        (lambda: MODEL.read_bytes()[:-1] + b"\x01", "damaged"),
        (lambda: b"", "not a kilonet model"),
        (PUMP.read_bytes, "not a kilonet model"),
        (lambda: safetensors.numpy.save({"w": np.zeros(3)}), "not a kilonet model"),
        (lambda: with_description(training={}), "damaged"),
        (lambda: with_description(format_version=99), "Upgrade kilonet"),
    ],
)
def test_a_cut_foreign_or_newer_file_is_refused(content, words):
    Path("bad.kilonet").write_bytes(content())
    assert kilonet("predict", "bad.kilonet", PUMP).refused(words)


def test_export_does_not_replace_a_newer_model():
    shutil.copy(MODEL, "old.kilonet")
    train(PUMP, *QUICK)
    before = snapshot(MODEL.parent)
    assert kilonet("export", "old.kilonet").refused("another model")
    assert snapshot(MODEL.parent) == before


def test_verify_follows_the_last_export():
    kilonet("export", MODEL, "--optimize", "size", "--chip", "cortex-m7")
    device = kilonet("verify", MODEL, "--json").report["device"]
    assert (device["optimize"], device["chip"]) == ("size", "cortex-m7")


def test_verify_notices_a_renumbered_or_missing_header():
    header = MODEL.with_suffix(".h")
    header.write_text(header.read_text().replace("CLASS_NORMAL,", "CLASS_NORMAL = 1,"))
    assert kilonet("verify", MODEL).refused("pump_label", status=1)
    header.write_text(header.read_text().replace("pump_probabilities(", "pump_gone("))
    assert kilonet("verify", MODEL).refused("lacks pump_probabilities", "export", status=1)
    header.unlink()
    assert kilonet("verify", MODEL).refused("not both there", status=1)


def test_a_frame_is_matched_by_name_or_refused():
    model, frame = api.load(MODEL), pl.read_csv(PUMP)
    assert np.array_equal(model.forward(frame[:, ::-1]), model.forward(frame[:, :2].to_numpy()))
    with pytest.raises(api.InputError, match="flow"):
        model.forward(frame.select("pressure", Flow="flow"))


def test_save_replaces_only_a_model():
    Path("mine.c").write_text("int x;")
    with pytest.raises(api.InputError, match="left alone"):
        api.load(MODEL).save("mine.c")
