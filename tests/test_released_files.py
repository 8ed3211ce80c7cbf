"""A model file that a release saved opens in every later one. Never write these files again."""

import json

import numpy as np
import pytest
from tools import ROOT

import kilonet

FOLDER = ROOT / "tests" / "released"
ANSWERS = json.loads((FOLDER / "answers.json").read_text())


@pytest.mark.parametrize("file", ANSWERS)
def test_it_opens_and_gives_the_same_bits(file):
    model, expected = kilonet.load(FOLDER / file), ANSWERS[file]
    assert model.digest == expected["digest"]
    assert model.forward(expected["x"]).view(np.uint32).tolist() == expected["bits"]
