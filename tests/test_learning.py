"""Every method trains, and backpropagation is right."""

import numpy as np
import pytest
from commands import PUMP, train

import kilonet
from kilonet.data.pump import pump_log
from kilonet.graph.ops import ACTIVATIONS

ROWS = np.random.default_rng(0).normal(size=(6, 3))
ANSWERS = {
    "softmax": ("cross-entropy", [0, 1, 2, 0, 1, 2]),
    "sigmoid": ("mse", ["a", "b", "a", "b", "b", "a"]),
    "numbers": ("mse", ROWS[:, :2] ** 2),
}


@pytest.mark.parametrize("more", [{}, {"l2": 0.01}, {"dropout": 0.3}])
@pytest.mark.parametrize("output", ANSWERS)
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_gradients_match_central_differences(activation, output, more):
    loss, y = ANSWERS[output]
    assert kilonet.gradient_check(ROWS, y, (5, 4), activation=activation, loss=loss, **more) < 1e-6


@pytest.mark.parametrize("activation", ["relu", "sigmoid", "tanh"])
def test_the_check_catches_a_derivative_left_out(activation, monkeypatch):
    monkeypatch.setattr(type(ACTIVATIONS[activation]), "slope", lambda _, a: np.ones_like(a))
    assert kilonet.gradient_check(ROWS, ANSWERS["softmax"][1], activation=activation) > 0.1


@pytest.mark.parametrize(
    ("options", "least"),
    [
        ("--activation sigmoid", 0.9),
        ("--activation tanh", 0.93),
        ("--activation identity", 0.8),
        ("--activation step", 0.5),
        ("--hidden none", 0.8),
        ("--loss mse", 0.93),
        ("--optimizer sgd", 0.9),
        ("--optimizer momentum", 0.9),
        ("--optimizer full-batch --epochs 600", 0.88),
        ("--init xavier --l2 0.001 --dropout 0.1", 0.9),
        ("--init normal:0.5 --no-shuffle --batch-size 7", 0.93),
        ("--no-normalize --epochs 200", 0.9),
    ],
)
def test_every_method_trains_and_exports(options, least):
    report = train(PUMP, "--hidden", "16", "--epochs", "60", *options.split())
    assert report["test"]["accuracy"] >= least


def test_first_net():
    net = kilonet.Classifier(
        hidden=(2,),
        activation="sigmoid",
        loss="mse",
        optimizer="sgd",
        learning_rate=0.1,
        batch_size=1,
        epochs=10000,
        normalize=False,
        early_stopping=False,
    ).fit([[1, 0], [0, 0], [0, 1]], [1, 0, 0])
    assert net.model_.widths == [2, 2, 1]
    assert net.predict([[1, 1], [0, 1]]).tolist() == [1, 0]
    assert net.model_.classify([[1, 1], [0, 1]]).tolist() == [1, 0]


def test_early_stopping_restores_the_best_epoch():
    log = pump_log(60, seed=0)
    options = {"hidden": (64, 64), "learning_rate": 0.01}
    long = kilonet.Classifier(epochs=600, **options).fit(log.readings, log.states)
    best = int(np.argmin(long.validation_curve_)) + 1
    assert best < long.n_iter_
    short = kilonet.Classifier(epochs=best, **options).fit(log.readings, log.states)
    assert long.model_.digest == short.model_.digest
