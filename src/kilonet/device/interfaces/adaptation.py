"""The proof of learning on the device: sequences of calls, with the state's bytes after each."""

from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kilonet.device.calls import Answers
from kilonet.device.cases import TestCase, as_integers, expected_of
from kilonet.device.interfaces.adaptation_calls import Call, Do, Script, Shim, refused
from kilonet.graph import Model
from kilonet.graph.adaptation.calls import AnsweringCall
from kilonet.graph.adaptation.examples import whole_outputs
from kilonet.graph.adaptation.kind import BAD_STATE
from kilonet.graph.arrays import Floats, Integers
from kilonet.graph.events import WAIT
from kilonet.graph.indices import evenly_spread

ROUNDS = 3  # of learning and then answering
FEWEST_LESSONS, MOST_LESSONS = 4, 16  # in a round
LESSON_WORK = 1_000_000  # multiplications in a round, at most
STREAM_LESSONS, STREAM_ANSWERS = 5, 24


def rows_case(shim: Shim, vectors: Floats) -> TestCase:
    """Most lessons pass the guard. Their labels are often wrong, and some are out of range."""
    model, script = shim.model, Script(shim)
    rows, passes = as_integers(model, vectors) if shim.form else vectors, model.accepts(vectors)
    count = int(np.clip(LESSON_WORK // model.cost.operations, FEWEST_LESSONS, MOST_LESSONS))
    good, bad = (np.flatnonzero(each) for each in (passes | ~passes.any(), ~passes))
    lessons = np.resize(good[evenly_spread(len(good), ROUNDS * count)], (count, ROUNDS)).T
    odd = bad[evenly_spread(len(bad), count)] if len(bad) else bad
    labels = labels_for(model, shim.form, vectors)
    script.answer(rows[[good[0], *odd[:1]]])
    for turn, own in enumerate(lessons):
        for at in [*own, *odd[turn::ROUNDS]]:
            script.learn(rows[at], labels[at])
        script.answer(rows[[*lessons[turn - 1][: count // 4], *odd[turn::ROUNDS][: count // 4]]])
    script.flip()
    script.learn(rows[good[0]], labels[good[0]], is_damaged=True)
    script.answer(rows[good[:1]], is_damaged=True)
    script.flip()
    return script.case()


def stream_case(shim: Shim, recording: Floats) -> TestCase:
    """It learns from some of its answers. Its last comes from a damaged state."""
    model, script = shim.model, Script(shim)
    length, hop = pace_of(model)
    ends = np.arange(length, len(recording) + 1, hop)[:STREAM_ANSWERS]
    readings = np.stack([recording[end - length : end].ravel() for end in ends])
    samples, rows = (as_integers(model, x) if shim.form else x for x in (recording, readings))
    adapter, call = script.adapter, AnsweringCall(model.head.functions[0], shim.form)
    seen = adapter.kind.observe(model, model.readings(rows, bool(shim.form)), bool(shim.form))
    labels = labels_for(model, shim.form, readings)
    whole = adapter.labels(None if model.task == "anomaly" else labels, len(rows), bool(shim.form))
    script.note_learning(Call.learning(Do.LEARN_LATEST, labels[0]), WAIT)
    lessons = {*evenly_spread(len(rows) - 1, STREAM_LESSONS).tolist(), len(rows) - 1}
    expected: Answers | None = None
    for at, (start, end) in enumerate(pairwise([0, *ends])):
        expected = expected or expected_of(adapter.model, call.method + call.form, rows)
        if is_damaged := at == len(rows) - 1:
            script.flip()
            expected = refused(expected, call)
        *waiting, last = pushes(samples[start:end], hop)
        for each in waiting:
            script.note(each, WAIT)
        script.note(last, expected.returned[at], expected.y[at])
        if at in lessons:
            only = replace(seen, usable=seen.usable & (np.arange(len(rows)) == at))
            status = BAD_STATE if is_damaged else adapter.learn(only, whole)[at]
            for returned in (status, WAIT):
                script.note_learning(Call.learning(Do.LEARN_LATEST, labels[at]), returned)
            expected = None
    script.flip()
    return script.case()


def pace_of(model: Model) -> tuple[int, int]:
    """The samples up to a stream's first answer, and those from one answer to the next."""
    return (model.window.length, model.window.hop) if model.window else (1, 1)


def pushes(samples: NDArray[Any], most: int) -> list[Call]:
    """The last sample has a call to itself."""
    cuts: Integers = np.unique([*range(0, len(samples), most), len(samples) - 1, len(samples)])
    return [Call(Do.PUSH, end - start, row=samples[start:end]) for start, end in pairwise(cuts)]


def labels_for(model: Model, form: str, vectors: Floats) -> Any:
    """One for each vector, as the C takes it."""
    turns = np.arange(len(vectors))
    if model.task == "anomaly":
        return [None] * len(vectors)
    if model.task == "classify":
        classes = len(model.classes)
        labels = np.where(turns % 3, np.maximum(model.classify(vectors), 0), turns // 3 % classes)
        return np.where(turns % 11 == 10, turns % 2 * (classes + 1) - 1, labels).tolist()
    with np.errstate(all="ignore"):
        values = model.forward_unguarded(vectors)
        first = values[model.accepts(vectors).argmax()]
        values = values + (values - first) * (0.1 + 0.01 * (turns % 5))[:, None].astype(np.float32)
    values[6::7, 0], values[10::11, -1] = np.nan, 1e30
    assert model.adaptation
    whole = whole_outputs(values, model.adaptation.scales(model)).astype(np.int32)
    return whole if form else values
