"""A model file that a release saved opens in every later one. Never write these files again."""

import json

import numpy as np
import pytest
import safetensors
from tools import ROOT

import kilonet

FOLDER = ROOT / "tests" / "released"
ANSWERS = json.loads((FOLDER / "answers.json").read_text())
EVERY_METHOD = json.loads((FOLDER / "every-method.json").read_text())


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


@pytest.mark.parametrize("file", EVERY_METHOD)
def test_it_exports_with_its_record_of_training(file):
    with safetensors.safe_open(FOLDER / file, "numpy") as content:
        record = json.loads(content.metadata()["kilonet"])["training"]
    assert holds(kilonet.export(FOLDER / file, "out").report, record)


def holds(new, old):
    """Whether `new` has all that `old` has."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old
