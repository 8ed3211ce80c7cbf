"""An anomaly model learns made-up machines that are unlike the one that it was trained on."""

import ctypes
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from commands import kilonet, write_log
from numpy.lib.stride_tricks import sliding_window_view
from proving import assert_same_bits, proven
from test_detector_examples import run_example
from test_portable_c import REMARKS, findings, listed_deviations
from tools import need

from benchmarks.made_up import as_int8, random_model, random_rows, windowed_model
from kilonet import load
from kilonet.codegen import generate
from kilonet.data.examples.ranges import measure_sensors
from kilonet.data.pump import STATES, pump_log
from kilonet.graph import UNKNOWN
from kilonet.graph.compose import with_graphs, with_sensors
from kilonet.graph.graph import Graph
from kilonet.graph.heads import Anomaly
from kilonet.passes.quantize import FREE_SCALES, quantize
from kilonet.search.adapting_anomalies import prepare_anomalies, with_room_to_shake

LENGTH, HOP = 64, 32
MIXING = np.array([[1, 0.9, 0, 0], [0, 0.3, 0.5, 0], [0, 0, 1, 0.4], [0, 0, 0, 1]])


def shaking(windows, size=1.0, pitch=0.5, noise=(0.3, 0.3), seed=0):
    """The samples of so many windows, in two channels."""
    turns = pitch * np.arange((windows + 1) * HOP)[:, None] + [0, 1]
    return (size * np.random.default_rng(seed).normal(np.sin(turns), noise)).astype(np.float32)


def cut(samples):
    return sliding_window_view(samples, LENGTH, axis=0)[::HOP].transpose(0, 2, 1)


def fan(*arguments, **options):
    return cut(shaking(*arguments, **options))


def plant(rows, size=1.0, offset=0.0, seed=0):
    """Rows of four sensors that vary together."""
    return size * np.random.default_rng(seed).normal(size=(rows, 4)) @ MIXING + offset


def adapting(model, x=None, false_alarms=None):
    return replace(model, adaptation=prepare_anomalies(model, x, None, false_alarms))


def as_anomaly(model):
    """Its network is random, since a state that has learnt never runs it."""
    return replace(model, graph=Graph.chain(model.ops[:-1]), head=Anomaly())


def of_rows(x, limits=None):
    names = [f"x{at}" for at in range(x.shape[1])]
    sensors = measure_sensors(x.astype(np.float32), names, [""] * len(names), limits or {})
    plain = random_model((len(names), 4, max(len(names), 2)), task="regress")
    return as_anomaly(with_sensors(plain, sensors))


def of_windows(x):
    """It refuses a stuck channel."""
    model = windowed_model(x, (4, 2), HOP, task="regress")
    op = replace(model.window_op, strongest=(), stuck=((0,), (1,)))
    return as_anomaly(with_graphs(model, lambda graph: graph.replacing(model.window_op, op)))


DESK, DESK_ROWS = fan(40, seed=9), plant(500, seed=9).astype(np.float32)
WINDOWS, ROWS = of_windows(DESK), of_rows(DESK_ROWS, {"x3": (-500.0, 500.0)})
MODELS = {
    "windows": adapting(WINDOWS, DESK),
    "whole_windows": adapting(
        quantize(WINDOWS, DESK, kept=with_room_to_shake(WINDOWS, DESK, FREE_SCALES))
    ),
    "rows": adapting(ROWS, DESK_ROWS),
    "counts": adapting(as_int8(ROWS)),
}
FANS, PLANTS = ["windows", "whole_windows"], ["rows", "counts"]


def alarms(model, x):
    answers = model.classify(x)
    assert (answers != UNKNOWN).all()
    return answers.mean()


@pytest.mark.parametrize("size", [1 / 20, 40])
@pytest.mark.parametrize("name", FANS)
def test_thirty_windows_teach_a_far_stronger_or_weaker_fan(name, size):
    adapter = MODELS[name].adapter()
    progress = adapter.adapt(fan(30, size, 1.3))
    assert progress[0] == 0 < progress[-1] < 100 and len(bytes(adapter)) <= 1024
    assert alarms(adapter.model, fan(200, size, 1.3, seed=1)) <= 0.02
    rattling = fan(40, size, 1.3, (0.3, 0.8), seed=2)
    assert alarms(adapter.model, rattling) > 0.9
    assert np.mean(adapter.model.explain(rattling) == 1) > 0.9


def test_progress_stays_below_100_while_false_alarms_are_too_common():
    """The bursts are too rare to be learnt, and far more common than the rate that was asked."""
    x = plant(1500)
    assert MODELS["rows"].adapter().adapt(x[:500]).max() == 100
    x[::30] += 20 * np.random.default_rng(1).normal(size=(50, 4))
    adapter = MODELS["rows"].adapter()
    assert adapter.adapt(x).max() < 100 and alarms(adapter.model, x) > 0.02


def test_answers_are_the_plain_ones_then_unknown_then_the_sites():
    adapter, site = MODELS["windows"].adapter(), fan(6, 40)
    assert np.array_equal(adapter.model.forward(DESK), WINDOWS.forward(DESK))
    adapter.adapt(site[:4])
    assert (adapter.model.classify(site) == UNKNOWN).all()
    adapter.adapt(site[4:])
    assert (alarms(adapter.model, site), alarms(adapter.model, DESK)) == (0, 1)


def test_knocks_during_learning_are_not_learnt():
    samples = shaking(30)
    samples[[5, 300, 700]] += 30
    model = MODELS["windows"].adapted(cut(samples))
    assert alarms(model, cut(samples)[[0, 8, 9, 20, 21]]) == 1
    assert alarms(model, fan(40, noise=(0.3, 0.8), seed=2)) > 0.9
    assert alarms(model, fan(100, seed=1)) <= 0.02


def test_one_more_operating_point_leaves_the_earlier_ones_and_the_gaps():
    model, sizes = MODELS["windows"], (1, 6, 36)
    for size in sizes:
        assert size == 1 or alarms(model, fan(10, size)) == 1
        adapter = model.adapter()
        progress = adapter.adapt(fan(300, size, seed=size))
        assert progress[5] == 0 and progress.max() == 100
        model = adapter.model
    assert max(alarms(model, fan(100, size, seed=50)) for size in sizes) <= 0.02
    assert alarms(model, fan(20, 2.5)) > 0.9


def test_more_operating_points_than_places_are_merged_and_not_forgotten():
    offsets = 25 * np.arange(12)
    model = MODELS["rows"].adapted(np.vstack([plant(40, 1, each, each) for each in offsets]))
    assert max(alarms(model, plant(100, 1, each, 1)) for each in offsets) <= 0.05
    assert alarms(model, plant(100) + np.array([15, -15, 0, 0])) == 1


@pytest.mark.parametrize("asked", [0.01, 0.05])
def test_rows_get_the_false_alarms_that_were_asked_for(asked):
    model = adapting(ROWS, DESK_ROWS, asked).adapted(plant(1000, 40, 100))
    assert asked / 4 < alarms(model, plant(5000, 40, 100, seed=1)) < 1.3 * asked


@pytest.mark.parametrize("name", PLANTS)
@pytest.mark.parametrize("sensor", [0, 2])
def test_rows_name_the_sensor_that_leaves_the_others(name, sensor):
    model, faulty = MODELS[name].adapted(plant(200, 1, 50)), plant(200, 1, 50, seed=1)
    faulty[:, sensor] += 7
    assert alarms(model, faulty) > 0.9 and np.mean(model.explain(faulty) == sensor) > 0.9


def test_a_fault_that_only_breaks_a_curved_relation_is_found():
    log = pump_log(6000, seed=5)
    healthy, worn = (log.readings[log.states == STATES.index(each)] for each in ("normal", "wear"))
    other = np.float32([3, 2])  # a larger pump
    model = adapting(of_rows(healthy), healthy).adapted(healthy[:1000] * other)
    assert alarms(model, healthy[1000:] * other) <= 0.02 and alarms(model, worn * other) > 0.6


def test_a_warm_up_stays_normal():
    def day(seed):
        return plant(1200, seed=seed) + np.outer(np.exp(-np.arange(1200) / 100), [0, 0, 0, -30])

    model = MODELS["rows"].adapted(day(0))
    assert alarms(model, day(1)[:200]) <= 0.05
    assert alarms(model, day(1) + np.array([0, 4, 0, 0])) > 0.9


@pytest.mark.parametrize("name", MODELS)
def test_a_broken_reading_teaches_nothing_and_is_never_normal(name):
    site = fan(12) if name in FANS else plant(20)
    adapter, broken = MODELS[name].adapter(), site[:3].copy()
    adapter.adapt(site)
    broken[0].flat[1], broken[1].flat[0] = np.nan, 1e12
    broken[2, ..., -1] = 0.5 if name in FANS else 501  # stuck, or over its limit
    before = bytes(adapter)
    assert (adapter.adapt(broken) == UNKNOWN).all() and bytes(adapter) == before
    assert adapter.model.classify(broken).tolist() == [UNKNOWN, 1, UNKNOWN if name in FANS else 1]
    assert adapter.model.explain(broken)[1] == 0


class Device:
    """The model's C on this computer."""

    def __init__(self, model):
        for file, text in generate(model, "net", cores=None).files.items():
            Path(file).write_text(text)
        Path("loop.c").write_text(
            '#include "net.h"\nvoid adapt_all(net_adaptation *a, const float *x, long n, long size)'
            "{ for (long i = 0; i < n; i++) net_adapt(a, &x[i * size]); }"
        )
        flags = [
            "-O1",
            "-shared",
            "-fPIC",
            "-fsanitize=undefined",
            "-fsanitize-undefined-trap-on-error",
        ]
        subprocess.run([need("cc"), *flags, "net.c", "loop.c", "-o", "net.so"], check=True)
        self.library = ctypes.CDLL(str(Path("net.so").resolve()))
        self.state = ctypes.create_string_buffer(len(bytes(model.adapter())))
        self.library.net_adaptation_init(self.state)

    def adapt(self, x):
        x = np.ascontiguousarray(x, np.float32)
        sizes = ctypes.c_long(len(x)), ctypes.c_long(x[0].size)
        self.library.adapt_all(self.state, ctypes.c_void_p(x.ctypes.data), *sizes)
        return self.state.raw


@pytest.mark.parametrize("name", ["rows", "whole_windows"])
def test_c_and_python_agree_through_splits_merges_and_wild_readings(name):
    model, rng = MODELS[name], np.random.default_rng(0)
    if model.window:
        stages = [fan(14, 1.8**each, each / 3, seed=each) for each in range(9)]
    else:
        stages = [plant(300), *(plant(20, 1, 30 * each, each) for each in range(1, 9))]
        stages += [rng.normal(size=(150, 4)) * 10 ** rng.uniform(0, 5, (150, 4)) * [1, 1, 1, 0]]
        stages += [np.zeros((40, 4))]
    device, adapter = Device(model), model.adapter()
    for stage in stages:
        adapter.adapt(stage)
        assert device.adapt(stage) == bytes(adapter)


def test_calls_without_end_move_nothing():
    """Knocks come all the while. Every counter has reached its end by the second round."""
    model, kept = MODELS["rows"], []
    device = Device(model)
    for seed in range(4):
        x = plant(70_000, seed=seed)
        x[::500] *= 50
        adapter = model.adapter(device.adapt(x))
        kept.append(adapter.state.means[adapter.state.counts > 100])
        assert 0.004 < alarms(adapter.model, plant(5000, seed=7)) < 0.013
    assert np.array_equal(kept[0], kept[-1])


@pytest.mark.parametrize(
    ("name", "chip"),
    [("rows", "cortex-m0plus"), ("counts", "atmega328p"), ("whole_windows", "rv32imc")],
)
def test_the_c_is_proven(name, chip):
    assert_same_bits(
        MODELS[name], cflags="-O2 -ffast-math -Wall -Wextra -Werror", chip=chip, most=40
    )


def test_only_explaining_pays_for_the_blame():
    x = np.random.default_rng(0).normal(size=(100, 8))
    assert proven(adapting(of_rows(x)), most=10).adaptation.answering_cycles < 17_000


def test_a_single_sensor_or_a_hundred_can_learn():
    for sensors in (1, 100):
        plain = of_rows(np.random.default_rng(0).normal(size=(50, sensors)))
        x = 3 * random_rows(plain, 160)
        model = adapting(plain).adapted(x[:100])
        assert alarms(model, x[100:]) <= 0.05 and alarms(model, 30 * x[100:]) > 0.9


@pytest.mark.parametrize("name", ["counts", "windows"])
def test_misra_reports_only_the_listed_deviations(name):
    source = generate(MODELS[name], name, cores=None)
    assert findings(name, source) - REMARKS <= listed_deviations()


def test_training_leaves_int8_room_for_a_stronger_machine_and_passes_on_the_false_alarms():
    log = write_log("desk.csv", level=shaking(100)[:, 0])
    options = f"--task anomaly --window {LENGTH} --hop {HOP} --precision int8 --false-alarms 0.1"
    quick = "--features bands --hidden 4 --epochs 1"
    assert kilonet("train", log, *options.split(), *quick.split(), "--adapt").status == 0
    model = load("build/desk/desk.kilonet")
    assert model.has_int_functions and 10 < model.adaptation.mixture.alarm_every < 20
    assert alarms(model.adapted(fan(30, 40)[..., :1]), fan(50, 40, seed=1)[..., :1]) < 0.2


def test_the_example_learns_restarts_and_finds_a_fault(tmp_path):
    first, second = " ".join(run_example("adapting", tmp_path)).split(" The second start: ")
    assert first == "state: none slow: learnt fast: learnt state: saved"
    assert second.endswith("state: found slow: normal fast: normal rattling: anomaly on y")
