"""A network that learnt turned windows answers those, and nothing far beyond them."""

import numpy as np
import pytest
from commands import train, write_log
from scipy.spatial.transform import Rotation
from shortcuts import without_proof

import kilonet
from kilonet.search.conv.learner import ConvLearner
from kilonet.search.conv.trials import ConvRecipe

pytestmark = without_proof

COUNT, LENGTH = 40, 32
TIME = np.arange(LENGTH)


@pytest.fixture
def shaken(monkeypatch):
    """Windows that shake along x, with gravity along z, and a model of how hard."""

    def only_turned(learner, design):
        return learner.trials.run(ConvRecipe(design, ("rotation",)))[0]

    monkeypatch.setattr(ConvLearner, "_augmented", only_turned)
    rng = np.random.default_rng(0)
    sizes, phases = rng.uniform(0.1, 0.2, COUNT), rng.uniform(0, 6, (COUNT, 1, 3))
    x = sizes[:, None, None] * np.sin(0.3 * TIME[:, None] + phases) * [1, 0.1, 0.1] + [0, 0, 1]
    columns = dict(zip(("acc_x", "acc_y", "acc_z"), x.reshape(-1, 3).T, strict=True))
    takes = np.arange(COUNT).repeat(LENGTH)
    log = write_log("log.csv", **columns, take=takes, state=sizes[takes])
    brief = ("--model", "conv", "--effort", "quick", "--epochs", 2, "--precision", "float32")
    train(log, "--group", "take", "--window", LENGTH, *brief)
    return x, kilonet.load("build/log/log.kilonet")


def test_the_guard_ends_soon_after_the_turned_windows(shaken):
    x, model = shaken

    def passes(windows):
        return model.window_op.apply(np.float32(windows))[1]

    slight, far = (x @ Rotation.from_euler("x", by, degrees=True).as_matrix() for by in (10, 35))
    assert passes(slight).all()
    assert not model.sensors[1].accepts(np.float32(far[..., 1])).any()
    whine = x + 0.03 * np.sin(2.8 * TIME[:, None]) * [0, 1, 0]
    assert not passes(whine).any()
