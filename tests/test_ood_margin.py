"""The check on the logits loses few right answers, and its C agrees."""

from dataclasses import replace

import numpy as np
import pytest
from commands import QUICK, kilonet, write_log
from shortcuts import without_proof

import kilonet as api
from benchmarks.made_up import familiar_with, random_model, random_rows
from kilonet.codegen import generate
from kilonet.data.examples import Examples
from kilonet.device.chips import find_chip
from kilonet.device.verify import prove
from kilonet.errors import InputError
from kilonet.graph.ood_margin import MarginCheck
from kilonet.passes.quantize import quantize
from kilonet.search.ood_margin import TOLERANCES, fitted_margin_check


def noisy_logits(y, noise, rng, classes=5):
    return (6 * np.eye(classes)[y] + noise * rng.standard_normal((len(y), classes))).astype("f4")


def fitted(logits, y):
    return fitted_margin_check(logits, Examples(logits, y, 0 * y), (), TOLERANCES["normal"])


def lost(check, logits, y):
    is_right = logits.argmax(axis=1) == y
    return np.mean(check.strangeness(logits[is_right], 0, y[is_right]) > 100)


@pytest.mark.parametrize(("rows", "least"), [(30, 0), (3000, 0.002)])
def test_few_right_answers_are_lost_however_few_set_the_limit(rows, least):
    rng, y, later = np.random.default_rng(0), np.arange(rows) % 5, np.arange(2000) % 5
    checks = (fitted(noisy_logits(y, 2, rng), y) for _ in range(20))
    losses = [lost(check, noisy_logits(later, 2, rng), later) for check in checks]
    assert least <= np.mean(losses) < 0.01


def test_a_rare_hard_class_does_not_bear_the_whole_loss():
    rng = np.random.default_rng(0)
    y = np.append(np.arange(20_000) % 4, np.full(100, 4))
    logits = noisy_logits(y, np.where(y == 4, 3, 0.5)[:, None], rng)
    assert lost(fitted(logits, y), logits[y == 4], y[y == 4]) < 0.05


@without_proof
def test_recall_keeps_its_unsure_answers():
    rng, state = np.random.default_rng(0), np.arange(900) % 3
    log = write_log("log.csv", a=state + rng.normal(0, 0.3, 900), b=rng.random(900), state=state)
    options = ("--target", "state", "--recall", "1=0.98", "--unknown", "strict", *QUICK)
    assert kilonet("train", log, *options).status == 0
    model, a = api.load("build/log/log.kilonet"), np.linspace(0, 2, 400)
    strangeness, logits = model.examine(np.column_stack([a, 0 * a + 0.5]))
    assert set(logits.argmax(axis=1)[strangeness > 100]) == {0, 2}


@pytest.mark.parametrize(("outputs", "is_int8"), [(1, False), (1, True), (2, True), (7, False)])
def test_the_c_gives_the_same_doubt(outputs, is_int8):
    plain = random_model((3, 4, outputs))
    x, classes = random_rows(plain, 100), len(plain.classes)
    first = familiar_with(plain, x)
    check = MarginCheck(4000, tuple(0 if at == 2 else 100 + at for at in range(classes)))
    model = replace(first, head=replace(first.head, margin_check=check))
    assert (model.examine(x)[0] > first.examine(x)[0]).any()
    model = quantize(model, x) if is_int8 else model
    assert prove(model, generate(model, "net"), x[:40], find_chip("cortex-m0")).verified


@pytest.mark.parametrize(
    "check", [MarginCheck(5000, (99,) * 3), MarginCheck(99, (99,)), MarginCheck(99, (1, 1, 1))]
)
def test_numbers_that_could_overflow_are_refused(check):
    plain = random_model((3, 3))
    model = familiar_with(plain, random_rows(plain, 50))
    with pytest.raises(InputError):
        replace(model, head=replace(model.head, margin_check=check))
