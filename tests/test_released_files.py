"""A model file that a release saved opens in every later one. Never write these files again."""

import json
from dataclasses import fields, is_dataclass

import numpy as np
import pytest
import safetensors
from tools import ROOT

import kilonet
from kilonet.graph.serial import Tagged

FOLDER = ROOT / "tests" / "released"
ANSWERS = json.loads((FOLDER / "answers.json").read_text())
FORMAT_2 = json.loads((FOLDER / "format2.json").read_text())
FORMAT_1 = json.loads((FOLDER / "every-method.json").read_text())
EVERY_METHOD = FORMAT_1 | FORMAT_2
UNRELEASED_KINDS = {
    "hard-swish",
    "sliding",
    "stream",
    "events",
    "wide-conv",
    "wide-depthwise",
    "wide-sum",
    "numbers",
    "classes",
    "anomalies",
}


@pytest.mark.parametrize("file", ANSWERS)
def test_it_opens_and_gives_the_same_bits(file):
    model, expected = kilonet.load(FOLDER / file), ANSWERS[file]
    assert model.digest == expected["digest"]
    assert model.forward(expected["x"]).view(np.uint32).tolist() == expected["bits"]


@pytest.mark.parametrize("file", EVERY_METHOD)
def test_every_method_keeps_its_answers_also_when_saved_again(file):
    opened, expected = kilonet.load(FOLDER / file), EVERY_METHOD[file]
    opened.save("again.kilonet")
    for model in (opened, kilonet.load("again.kilonet")):
        for member in expected.keys() - {"x", "x_int", "answers"}:
            assert getattr(model, member) == expected[member]
        for method, answers in expected["answers"].items():
            y = getattr(model, method)(expected["x_int" if method.endswith("_int") else "x"])
            assert (y.view(np.uint32) if y.dtype.kind == "f" else y).tolist() == answers


def record_in(path):
    with safetensors.safe_open(path, "numpy") as content:
        return json.loads(content.metadata()["kilonet"]).get("training", {})


@pytest.mark.parametrize("file", FORMAT_1)
def test_it_exports_with_its_record_of_training(file):
    assert holds(kilonet.export(FOLDER / file, "out").report, record_in(FOLDER / file))


@pytest.mark.parametrize("file", FORMAT_2)
def test_an_export_proves_it_and_keeps_its_record(file):
    assert kilonet.export(FOLDER / file, "out", name="net").report["device"]["mismatches"] == 0
    assert holds(record_in("out/net.kilonet"), record_in(FOLDER / file))


def test_every_kind_of_input_op_and_head_is_pinned():
    """At a release, add files with the kinds that are new in it, and empty that list."""
    pinned = set().union(*(kinds_in(kilonet.load(FOLDER / file)) for file in FORMAT_2))
    known = {each for family in Tagged.__subclasses__() for each in family.kinds.values()}
    unpinned = {each for each in known if each.__module__.startswith("kilonet")} - pinned
    assert {each.kind for each in unpinned} == UNRELEASED_KINDS


def kinds_in(value):
    if is_dataclass(value):
        parts = tuple(getattr(value, each.name) for each in fields(value))
        return kinds_in(parts) | ({type(value)} if isinstance(value, Tagged) else set())
    return set().union(*map(kinds_in, value)) if isinstance(value, tuple) else set()


def holds(new, old):
    """Whether `new` has all that `old` has."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old
