"""The compiled trainer does what the numpy one defines, and the same on every processor."""

import os
import platform
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from kilonet.learn import losses
from kilonet.learn.compiled import descend_compiled
from kilonet.learn.descent import descend
from kilonet.learn.initial import initial_rule
from kilonet.learn.network import Batch, Network
from kilonet.learn.settings import Settings

BASE = Settings(hidden=(19, 5), batch_size=23, epochs=3)
CASES = [
    {},
    {"hidden": ()},
    {"activation": "sigmoid", "optimizer": "momentum"},
    {"activation": "tanh", "optimizer": "sgd", "batch_size": 1, "epochs": 1},
    {"activation": "leaky-relu"},
    {"activation": "identity", "shuffle": False},
    {"activation": "step", "optimizer": "sgd"},
    {"optimizer": "full-batch", "dropout": 0.3, "learning_rate": 0.3},
    {"l2": 0.01, "dropout": 0.2},
    {"anneal": True, "weight_decay": 0.5, "lasso": 0.01},
    {"lasso": 0.01, "lasso_group": 3, "batch_size": 200},
]
FIT = """
import numpy as np, kilonet
rng = np.random.default_rng(0)
x = rng.normal(size=(500, 21)); y = (x[:, 0] * x[:, 1] > 0) + (x[:, 2] > 1) * 1
for options in ({"hidden": (37, 9), "dropout": 0.1}, {"hidden": 7, "activation": "tanh"}, {}):
    print(kilonet.Classifier(epochs=20, **options).fit(x, y).model_.digest)
"""


def both(settings, loss, rows=300):
    rng = np.random.default_rng(0)
    targets = np.eye(3)[rng.integers(3, size=rows + 50)]
    data = Batch(rng.normal(size=(rows + 50, 6)), targets, rng.uniform(0.5, 1.5, rows + 50))
    for trainer in (descend, descend_compiled):
        network = Network((6, *settings.hidden, 3), settings.activation)
        network.initialize(initial_rule("auto", settings.activation), np.random.default_rng(1))
        yield network, trainer(network, loss, data[:rows], data[rows:], settings, 7)


@pytest.mark.parametrize(
    "loss", [losses.cross_entropy, losses.squared_error, losses.sigmoid_squared_error]
)
@pytest.mark.parametrize("changes", CASES)
def test_both_trainers_agree(changes, loss):
    (defined, expected), (compiled, got) = both(replace(BASE, **changes), loss)
    assert np.allclose(compiled.parameters, defined.parameters, atol=2e-4)
    assert got.first_loss == pytest.approx(expected.first_loss, rel=1e-5)
    assert got.train_loss == pytest.approx(expected.train_loss, rel=1e-4)
    assert got.validation_loss == pytest.approx(expected.validation_loss, rel=1e-4)
    assert got.kept_epoch == expected.kept_epoch


@pytest.mark.parametrize("steps", range(1, 6))
def test_they_agree_after_each_step(steps):
    settings = replace(BASE, epochs=steps, early_stopping=False)
    (defined, _), (compiled, _) = both(settings, losses.cross_entropy, rows=23)
    assert np.allclose(compiled.parameters, defined.parameters, atol=3e-6)


def test_they_stop_early_at_the_same_epoch():
    (_, expected), (_, got) = both(replace(BASE, epochs=100), losses.cross_entropy, rows=60)
    assert len(got.train_loss) == len(expected.train_loss) < 100
    assert got.kept_epoch == expected.kept_epoch


def fitting(**environment):
    command = [sys.executable, "-c", FIT]
    return subprocess.Popen(
        command, env=os.environ | environment, stdout=subprocess.PIPE, text=True
    )


def digests(process):
    printed = process.communicate()[0].split()
    assert process.returncode == 0
    assert len(printed) == 3
    return printed


def test_any_vector_width_and_core_count_gives_the_same_weights():
    narrower = ["baseline"] + ["x86_64_v3"] * (platform.machine() == "x86_64")
    expected = digests(fitting())
    for cpu in narrower:
        assert digests(fitting(KILONET_CPU=cpu, LOKY_MAX_CPU_COUNT="1")) == expected


def test_two_first_runs_at_once_and_then_a_damaged_cache(tmp_path):
    cache = {"XDG_CACHE_HOME": str(tmp_path)}
    first, second = map(digests, [fitting(**cache), fitting(**cache)])
    (library,) = tmp_path.glob("kilonet/trainer-*")
    whole = library.read_bytes()
    library.write_bytes(whole[:3000])
    assert first == second == digests(fitting(**cache))
    assert len(library.read_bytes()) == len(whole)
