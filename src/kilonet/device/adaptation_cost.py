"""What learning on the device costs: its calls' cycles, and the firmware's memory."""

from dataclasses import replace

import numpy as np

from kilonet.device import patches
from kilonet.device.build import Build
from kilonet.device.cases import as_integers
from kilonet.device.interfaces import Interface
from kilonet.device.interfaces.adaptation import labels_for, pace_of, pushes
from kilonet.device.interfaces.adaptation_calls import SHOWN_WORDS, Call, Do, Shim
from kilonet.device.interfaces.adapting_arenas import timed_lesson
from kilonet.device.runners import Run, Runner
from kilonet.device.worst_case import whole_path_rows
from kilonet.graph import Model
from kilonet.graph.adaptation.calls import AnsweringCall, answering_calls
from kilonet.graph.adaptation.layout import sealed
from kilonet.graph.arrays import Floats
from kilonet.results.measurement import AdaptationCost
from kilonet.results.source import Tables


def unmeasured_cost(model: Model, name: str) -> AdaptationCost:
    """The functions are those that firmware calls: a stream's, and in integers if it has those."""
    form = "_int" if model.has_int_functions else ""
    if model.task == "detect":
        learns, answers = "stream_adapt", "stream_push"
    elif model.window or model.has_history:
        learns, answers = f"stream_adapt{form}", "stream_push"
    else:
        learns, answers = f"adapt{form}", "classify" if model.in_arena else model.head.functions[0]
    size = model.adapter().layout.size
    return AdaptationCost(size, f"{name}_{learns}", f"{name}_{answers}_adapted{form}")


def adaptation_cost(
    built: Build, runner: Runner, interface: Interface, tables: Tables, vectors: Floats
) -> AdaptationCost:
    model, name, chip = interface.model, interface.name, built.chip
    cost, shim = unmeasured_cost(model, name), interface.learning_shims(chip)[0]
    if slow := interface.slow_calls(chip):
        rows, passes = whole_path_rows(model, slow.probes, vectors)
        lesson, raised = _lesson(shim, rows[:1]), patches.slowing(model, tables, rows[:1], chip)
        opening = [] if passes else [patches.guard(model, tables, refuses=False)]
    else:
        lesson, raised, opening = timed_lesson(model, vectors), [], []
    calls, is_busiest = _from_busiest(model, lesson)
    job = shim.job(calls)
    built.progress(f"Measuring {cost.learning_function}", None)
    run = (
        runner.bound(built, job, raised + opening)
        if runner.can_time
        else runner.measure(built, job)
    )
    starts = [f"{name}_adaptation_init", *[f"{name}_stream_init"] * shim.has_stream]
    image = built.link([cost.answering_function, cost.learning_function, *starts])
    ram = image.static_bytes + shim.state_bytes + run.stack_bytes
    cost = replace(cost, flash_bytes=image.flash_bytes, ram_bytes=ram)
    if not run.bound:
        return cost
    learning, answering, has_learnt = _bounds(calls, run)
    if not has_learnt:  # raised biases have moved the outputs too far from the reference
        learning, usual, has_learnt = _bounds(calls, runner.bound(built, job, opening))
        learning += 0 if shim.has_stream else max(answering - usual, 0)
    linked = built.link(job.function.entries)
    is_steered = all(linked.holds(patch) for patch in raised if patch.is_needed)
    is_strict = run.bound.strict and is_busiest and is_steered and has_learnt
    return replace(cost, learning_cycles=learning, answering_cycles=answering, is_strict=is_strict)


def _bounds(calls: list[Call], run: Run) -> tuple[int, int, bool]:
    """Of learning and of answering, and whether the last call did learn."""
    assert run.bound
    bounds = list(zip(calls, run.bound.by_call, strict=True))
    learning = max(cycles for call, cycles in bounds if call.what in (Do.LEARN, Do.LEARN_LATEST))
    answering = max(cycles for call, cycles in bounds if _is_one_answer(call))
    return learning, answering, bool(run.answers.returned[-1] >= 0)


def _is_one_answer(call: Call) -> bool:
    """A call that pushes several samples only leads up to the one that is timed."""
    return call.what == Do.ANSWER or (call.what, call.argument) == (Do.PUSH, 1)


def _lesson(shim: Shim, row: Floats) -> list[Call]:
    model = shim.model
    label = labels_for(model, shim.form, row)[0]
    x = (as_integers(model, row) if shim.form else row)[0]
    if shim.has_stream:
        length, hop = pace_of(model)
        window = x.reshape(length, -1)
        # The second answer also moves the samples on.
        samples = np.concatenate([np.resize(window, (hop, window.shape[1])), window])
        lesson = [Call(Do.RESTART), *pushes(samples[:length], hop), *pushes(samples[length:], hop)]
        lesson.append(Call.learning(Do.LEARN_LATEST, label))
    else:
        which = answering_calls(model).index(AnsweringCall(model.head.functions[0], shim.form))
        lesson = [Call(Do.ANSWER, which, row=x), Call.learning(Do.LEARN, label, x)]
    return lesson


def _from_busiest(model: Model, lesson: list[Call]) -> tuple[list[Call], bool]:
    """The calls to time, and whether they include the kind's busiest state."""
    adapter = model.adapter()
    if (busiest := adapter.kind.busiest(model)) is None:
        return 2 * lesson, False
    words = np.frombuffer(sealed(model.digest, adapter.layout.pack(1, busiest)), np.uint32)
    starts = range(0, len(words), SHOWN_WORDS)
    loading = (Call(Do.LOAD, at, row=words[at : at + SHOWN_WORDS]) for at in starts)
    # Only a fresh state runs an anomaly model's network, which may take longer than its points.
    return [*lesson * (model.task == "anomaly"), *loading, *lesson], True
