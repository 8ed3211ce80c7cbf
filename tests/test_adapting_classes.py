"""A classifier learns a new user on the device."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
from proving import assert_same_bits
from test_portable_c import REMARKS, findings, listed_deviations

import kilonet
from benchmarks.made_up import (
    as_int8,
    convolutional_model,
    familiar_with,
    random_model,
    random_rows,
    random_signal,
    with_layers,
)
from kilonet.codegen import generate
from kilonet.errors import InputError
from kilonet.graph.adaptation.classes import descent_losses
from kilonet.graph.ops.dense import Dense
from kilonet.jobs.adaptation import with_adaptation
from kilonet.passes.quantize import quantize

CLASSES, SENSORS = 8, 24
_RNG = np.random.default_rng(0)
_BLANK = random_model((SENSORS, CLASSES), spread=0)
OFFSETS, SPANS = np.array([(each.offset, each.span) for each in _BLANK.sensors]).T
CENTRES = _RNG.normal(size=(CLASSES, SENSORS))
# The new user's classes lie closer together, each in its own way, and all to one side.
ACCENT = 0.4 * CENTRES + 0.4 * _RNG.normal(size=CENTRES.shape) + 0.6 * _RNG.normal(size=SENSORS)


def rows_of(centres, count, seed, noise=0.4):
    y = np.arange(count * CLASSES) % CLASSES
    spread = centres[y] + noise * np.random.default_rng(seed).normal(size=(len(y), SENSORS))
    return (OFFSETS + spread * SPANS / 8).astype(np.float32), y


def nearest_centre():
    weights = CENTRES.T / (SPANS[:, None] / 8)
    return with_layers(_BLANK, [Dense(weights / 2, -np.square(CENTRES).sum(axis=1) / 4)])


PLAIN, KNOWN = nearest_centre(), rows_of(CENTRES, 50, 1)
MODEL = with_adaptation(PLAIN, *KNOWN)
(LESSONS, LABELS), (NEW, TRUTH) = rows_of(ACCENT, 5, 2), rows_of(ACCENT, 100, 3)


def accuracy(model, among=...):
    return np.mean((model.classify(NEW) == TRUTH)[among])


@pytest.mark.parametrize(
    "model",
    [MODEL, with_adaptation(PLAIN), with_adaptation(quantize(PLAIN, KNOWN[0]), KNOWN[0])],
    ids=["float32", "without data", "int8"],
)
def test_five_examples_of_each_class_teach_a_new_user(model):
    assert accuracy(model) < 0.8
    assert accuracy(model.adapted(LESSONS, LABELS)) > 0.97


def test_the_order_matters_little():
    in_turn, together = np.arange(len(LABELS)), np.argsort(LABELS, kind="stable")
    first, *others = (
        MODEL.adapted(LESSONS[order], LABELS[order]).classify(NEW)
        for order in (in_turn, together, together[::-1])
    )
    assert np.mean(np.equal(others, first)) > 0.97


def test_the_classes_that_were_not_shown_are_not_swallowed():
    shown, rest = LABELS < 3, TRUTH >= 3
    adapted = MODEL.adapted(LESSONS[shown], LABELS[shown])
    assert accuracy(adapted, ~rest) > accuracy(MODEL, ~rest) + 0.1
    assert accuracy(adapted, rest) > accuracy(MODEL, rest) - 0.02
    assert np.mean(adapted.classify(KNOWN[0]) == KNOWN[1]) > 0.98


def test_one_wrong_label_does_little_harm():
    wrong = [(LABELS + 3 * (np.arange(len(LABELS)) == at)) % CLASSES for at in (0, 21, 38)]
    right, *misled = (accuracy(MODEL.adapted(LESSONS, each)) for each in (LABELS, *wrong))
    assert np.mean(misled) > right - 0.03


def test_the_new_user_is_no_longer_refused_but_other_input_is():
    model = with_adaptation(familiar_with(PLAIN, KNOWN[0], "strict"), *KNOWN)
    adapted = model.adapted(LESSONS, LABELS)
    other, _ = rows_of(np.random.default_rng(4).normal(size=CENTRES.shape), 20, 5)
    assert np.mean(model.classify(NEW) < 0) > 0.5
    assert np.mean(adapted.classify(NEW) < 0) < 0.1
    assert np.mean(adapted.classify(other) < 0) > 0.95


def test_a_long_run_of_one_class_keeps_its_latest_example_and_some_old_ones():
    layer = MODEL.adaptation.layer
    memory = layer.fresh()
    for count in range(300):
        layer.keep(memory, 0, np.zeros(CLASSES, int), count, 2)
        assert count in memory.strangeness[2] and memory.seen.max() < 256
    assert 299 - 4 * layer.slots < memory.strangeness[2].min() < 299 - 3 * layer.slots


def test_weights_at_their_ends_come_back():
    layer, adapter = MODEL.adaptation.layer, MODEL.adapter()
    adapter.adapt(LESSONS, LABELS)
    wild = deepcopy(adapter.state)
    wild.weights[:] = 32767 * np.sign(np.random.default_rng(0).normal(size=wild.weights.shape))
    for _ in range(40):
        list(layer.descend(wild))
    assert np.abs(wild.weights - adapter.state.weights).max() < 0.2 * wild.weights.max()


def test_the_loss_falls_within_each_call():
    losses = descent_losses(MODEL, LESSONS[:16], LABELS[:16])
    assert losses.shape == (16, 1 + 24 * CLASSES)
    assert losses[:, -1].mean() < 0.75 * losses[:, 0].mean()


def test_what_was_learnt_is_saved():
    adapted = MODEL.adapted(LESSONS[:4], LABELS[:4])
    adapted.save("learnt.kilonet")
    assert np.array_equal(kilonet.load("learnt.kilonet").forward(NEW), adapted.forward(NEW))


def test_a_damaged_adaptation_is_refused():
    layer = MODEL.adaptation.layer
    for change in ({"slots": 9}, {"typical_features": 9 * layer.typical_features}):
        with pytest.raises(InputError):
            replace(MODEL, adaptation=replace(MODEL.adaptation, layer=replace(layer, **change)))


def familiar(model):
    return familiar_with(model, random_rows(model), "strict")


SIGNAL = random_signal(32, 2)
PROVEN = {
    "hidden": lambda: familiar(random_model((4, 6, 3))),
    "one logit": lambda: random_model((3, 1)),
    "counts": lambda: as_int8(familiar(random_model((4, 6, 3)))),
    "convolutions": lambda: quantize(familiar_with(convolutional_model(SIGNAL, 8), SIGNAL), SIGNAL),
}


@pytest.mark.parametrize(
    ("name", "chip"),
    [
        ("hidden", "cortex-m4f"),
        ("one logit", "host"),
        ("counts", "atmega328p"),
        ("convolutions", "cortex-m0plus"),
    ],
)
def test_the_state_in_c_is_pythons_byte_for_byte(name, chip):
    model = with_adaptation(PROVEN[name]())
    assert_same_bits(model, cflags="-O2 -ffast-math -Wall -Wextra -Werror", chip=chip, most=40)


def test_misra_reports_only_the_listed_deviations():
    source = generate(with_adaptation(PROVEN["counts"]()), "net", cores=None)
    assert findings("net", source) - REMARKS <= listed_deviations()
