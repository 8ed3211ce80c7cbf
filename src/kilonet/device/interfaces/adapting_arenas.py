"""The proof of learning for images and detectors, and the calls that are timed for its cost."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kilonet.device.calls import Function
from kilonet.device.cases import TestCase, as_integers
from kilonet.device.interfaces import detector_probes
from kilonet.device.interfaces.adaptation import pushes
from kilonet.device.interfaces.adaptation_calls import (
    LEARNING_INSTRUCTIONS,
    Call,
    Do,
    Script,
    Shim,
)
from kilonet.graph import UNKNOWN, Model
from kilonet.graph.adaptation.kind import BAD_STATE
from kilonet.graph.arrays import Floats
from kilonet.graph.detecting import pushes as pushed
from kilonet.graph.events import WAIT

CLASSIFY, INVOKE = 0, 1  # the arguments of Do.ANSWER for images
LESSONS = 5


def with_room_to_learn(model: Model, self_test: Function) -> Function:
    """The self-test holds a state on its stack."""
    if not model.adaptation:
        return self_test
    return replace(
        self_test,
        instruction_limit=self_test.instruction_limit + LEARNING_INSTRUCTIONS,
        stack_limit=self_test.stack_limit + model.adapter().layout.size,
    )


def images_case(shim: Shim, vectors: Floats) -> TestCase:
    """Most labels are wrong. One is out of range, and one frame is broken."""
    model, script = shim.model, Script(shim)
    rows = list(model.input.encoded(vectors[np.arange(LESSONS) % len(vectors)])[0])
    labels = [at % 3 % len(model.classes) for at in range(LESSONS - 1)] + [len(model.classes)]

    def answer(row: NDArray[Any]) -> None:
        learnt = script.adapter.model
        script.note(Call(Do.ANSWER, CLASSIFY, row=row), learnt.classify(row[None])[0])
        y = learnt.invoke(row[None]).ravel()
        script.note(Call(Do.ANSWER, INVOKE, row=row), 0, _as_words(y))

    answer(rows[0])
    for row, label in zip(rows, labels, strict=True):
        script.learn(row, label)
    if model.has_float_functions:
        script.learn(np.full_like(rows[0], np.nan), 0)
    answer(rows[1])
    answer(rows[-1])
    script.flip()
    script.learn(rows[0], 0, is_damaged=True)
    for which in (CLASSIFY, INVOKE):
        script.note(Call(Do.ANSWER, which, row=rows[0]), UNKNOWN)
    script.flip()
    return script.case()


def detector_case(shim: Shim) -> TestCase:
    """Each lesson is a fresh stream. The first is too short, and the last label is out of range."""
    model, script = shim.model, Script(shim)
    hop, classes = model.input.shape[0], len(model.classes)
    steps = model.detection.first_step + 2 * model.detection.patience + 4
    lessons = [(1, 0), (steps, classes - 1), (steps, WAIT), (2 * steps, 0), (steps, classes)]
    for seed, (count, label) in enumerate(lessons):
        samples, readings = _bursts(model, count * hop, seed)
        found = pushed(script.adapter.model, readings)
        script.note(Call(Do.RESTART), 0)
        for end in range(hop, len(samples) + 1, hop):
            call = Call(Do.PUSH, hop, row=samples[end - hop : end])
            script.note(call, found.returned[end - 1], _as_words(found.logits[end - 1]))
        status = script.adapter.adapt([readings], [label])[0] if count > 1 else WAIT
        for returned in (status, WAIT):
            script.note_learning(Call(Do.LEARN_LATEST, label), returned)
    script.flip()
    script.note(Call(Do.PUSH, hop, row=samples[:hop]), UNKNOWN)
    script.note_learning(Call(Do.LEARN_LATEST, 0), BAD_STATE)
    script.flip()
    return script.case()


def timed_lesson(model: Model, vectors: Floats) -> list[Call]:
    """One answer, and then one example. No loop of these networks depends on the data."""
    if model.in_arena:
        row = model.input.encoded(vectors[model.accepts(vectors)][:1])[0][0]
        return [Call(Do.ANSWER, CLASSIFY, row=row), Call(Do.LEARN, 0, row=row)]
    hop, steps = model.input.shape[0], model.detection.first_step + 1
    samples, _ = _bursts(model, steps * hop, 0)
    first, later = pushes(samples[:hop], hop), pushes(samples[hop:], hop)
    return [Call(Do.RESTART), *first, *later, Call(Do.LEARN_LATEST, 0)]


def _bursts(model: Model, count: int, seed: int) -> tuple[NDArray[Any], Floats]:
    """As the stream takes them, and as readings."""
    readings = detector_probes.bursts(model, count, seed)
    return as_integers(model, readings) if model.has_int_functions else readings, readings


def _as_words(logits: NDArray[Any]) -> NDArray[Any]:
    return logits if logits.dtype == np.float32 else logits.astype(np.int32)
