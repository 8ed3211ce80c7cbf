"""A far reading is learnt where it agrees with its answer, and refused where it says nothing."""

import numpy as np
import pytest
from commands import QUICK, kilonet, pump_columns, tone, train, write_log, write_takes
from shortcuts import without_proof

import kilonet as api
from kilonet.data.examples import Examples
from kilonet.data.examples.outliers import screen

pytestmark = without_proof

MODEL = "build/log/log.kilonet"
FAST = ("--effort", "quick")


def spiky(rows, level, spread=0.2, burst=False, seed=0):
    """Most faults are hot. A few are not, and show only in the current."""
    rng = np.random.default_rng(seed)
    hot = rng.random(3000) < 0.06
    temp, current = rng.normal(np.where(hot, 70, 50), 3), rng.normal(10, 1, 3000)
    at = np.arange(500, 500 + rows) if burst else rng.choice(np.flatnonzero(~hot), rows, False)
    current[at], hot[at] = rng.normal(level, spread, rows), True
    return write_log("log.csv", temp=temp, current=current, state=np.where(hot, "fault", "ok"))


@pytest.mark.parametrize(
    ("rows", "level", "options"),
    [(6, 21.5, {}), (5, -40, {"burst": True}), (8, 4000, {"spread": 300}), (7, 255, {"spread": 0})],
)
def test_rare_faults_are_learnt(rows, level, options):
    report = train(spiky(rows, level, **options), *FAST)
    assert (report["rows"]["dropped"], report["test"]["accuracy"] > 0.99) == (0, True)
    assert api.load(MODEL).classify([[50, level], [50, 10], [70, 10]]).tolist() == [0, 1, 0]


@pytest.mark.parametrize("cause", ["high load", "either extreme"])
def test_rare_targets_that_follow_the_inputs_are_kept(cause):
    rng = np.random.default_rng(0)
    load, z = rng.uniform(0, 10, 4000), rng.normal(size=4000)
    rare = (load > 9.85) & (z > 1.3) if cause == "high load" else np.abs(z) > 3.1
    temp = 20 + load + rng.normal(0, 0.2, 4000) + (60 if cause == "high load" else -200) * rare
    assert 3 < rare.sum() < 9
    report = train(write_log("log.csv", load=load, z=z, temp=temp), *QUICK, target="temp")
    assert report["rows"]["dropped"] == 0


@pytest.mark.parametrize(
    ("codes", "share"),
    [
        ([65535], 0.08),
        ([65535, 65534], 0.03),
        ([-999, 9999], 0.2),
        ([32767], 0.4),
        ([-1], 0.08),  # the usual guard would take this one in
        ([1234.5, 77], 0.08),
        ([3.4e38], 0.05),
    ],
)
def test_error_codes_are_no_readings(codes, share):
    rng, columns = np.random.default_rng(1), pump_columns()
    broken = rng.random(1200) < share
    columns["pressure"][broken] = rng.choice(codes, broken.sum())
    report = train(write_log("log.csv", **columns), "--hidden", 16)
    assert report["rows"]["dropped"] == broken.sum()
    assert report["test"]["accuracy"] > 0.94
    assert api.load(MODEL).classify([[30, 3], *([30, code] for code in codes)]).tolist() == [
        0,
        *[-1] * len(codes),
    ]
    again = kilonet("export", MODEL, "--precision", "int8", "--data", "log.csv", "--json").report
    assert (again["test"]["rows"], again["test"]["unknown"]) == (report["test"]["rows"], 0)


@pytest.mark.parametrize("where", ["input", "target", "every column"])
@pytest.mark.parametrize("burst", [False, True])
def test_error_codes_in_a_slow_log_of_quantities(where, burst):
    rng = np.random.default_rng(0)
    volts = np.linspace(4.2, 3, 2000) + rng.normal(0, 0.005, 2000)
    columns = {"volts": volts, "amps": rng.normal(size=2000), "charge": 50 * (volts - 3) ** 2}
    broken = np.arange(2000) // 160 == 6 if burst else rng.random(2000) < 0.08
    for name in {"input": ["volts"], "target": ["charge"]}.get(where, columns):
        columns[name] = np.where(broken, -999, columns[name])
    report = train(write_log("log.csv", **columns), "--hidden", 16, target="charge")
    assert (report["rows"]["dropped"], report["test"]["rmse"] < 1) == (broken.sum(), True)


def test_a_code_in_an_anomaly_log_is_an_anomaly_and_a_rare_speed_is_not():
    rng = np.random.default_rng(0)
    rpm = rng.normal(np.where(rng.random(2000) < 0.008, 9000, 1000), 10)
    temp = np.where(rng.random(2000) < 0.08, -127, rng.normal(40, 2, 2000))
    write_log("log.csv", rpm=rpm, temp=temp)
    report = kilonet("train", "log.csv", "--task", "anomaly", *FAST, "--json").report
    assert [sensor["range"][0] > 30 for sensor in report["sensors"]] == [True, True]
    assert report["sensors"][0]["range"][1] > 9000
    assert api.load(MODEL).classify([[1000, 40], [1000, -127]]).tolist() == [0, 1]


@pytest.mark.parametrize(("codes", "each_file"), [([32767], 1), ([-32768, 32767], 6)])
def test_error_codes_in_windows(codes, each_file):
    takes = {}
    for seed in range(8):
        signal = (0.1, 0.3)[seed % 2] * tone(0.7, 1500, seed)
        places = np.random.default_rng(seed).choice(1500, each_file, replace=False)
        signal[places] = np.resize(codes, each_file)
        takes[f"{('ok', 'worn')[seed % 2]}_{seed}"] = signal
    options = ("--target-from-filename", "--window", 64, "--hidden", 8, "--json")
    assert kilonet("train", write_takes("log", **takes), *options).report["test"]["accuracy"] == 1
    worn = 0.3 * tone(0.7, 64)
    windows = [worn, np.full(64, 32767), np.where(np.arange(64) == 9, codes[0], worn), 7e4 * worn]
    assert api.load(MODEL).classify(np.array(windows)[..., None]).tolist() == [1, -1, -1, -1]


def test_a_reading_inside_its_limit_is_no_glitch():
    columns = pump_columns()
    columns["pressure"][[5, 20, 700]] = 55, 99.9, 101
    report = train(write_log("log.csv", **columns), *QUICK, "--limit", "pressure=0:100")
    assert (report["rows"]["dropped"], round(report["sensors"][1]["range"][1], 1)) == (1, 99.9)


def test_states_that_repeat_one_value_are_no_codes():
    rng = np.random.default_rng(0)
    off = np.arange(2000) // 100 == 7
    columns = {
        "mains": np.where(off, 0, rng.normal(230, 1, 2000)),
        "amps": np.abs(rng.normal(np.where(off, 0, 5), 0.3)),
        "echo": np.minimum(rng.uniform(0, 400, 2000).round(), 255),
        "valve": rng.choice([0, 255], 2000, p=[0.95, 0.05]),
        "gear": rng.choice([0, 10, 20, 90], 2000, p=[0.7, 0.1, 0.1, 0.1]),
        "dust": rng.lognormal(0, 1, 2000),
    }
    write_log("log.csv", **columns, state=rng.choice(["a", "b"], 2000))
    assert train("log.csv", *QUICK)["rows"]["dropped"] == 0


def test_a_sensor_that_mostly_failed_stops_the_run():
    columns = pump_columns()
    columns["pressure"][np.random.default_rng(0).random(1200) < 0.7] = 65535
    log = write_log("log.csv", **columns)
    assert kilonet("train", log, "--target", "state").refused("error code (65535)", "--ignore")


@pytest.mark.parametrize("seed", range(40))
def test_whatever_training_leaves_out_is_refused(seed):
    rng = np.random.default_rng(seed)
    x = rng.lognormal(0, rng.uniform(0.1, 1), (300, 1)) * rng.choice([-1, 1])
    odd = rng.choice(300, rng.integers(1, 30), replace=False)
    x[odd, 0] = rng.choice(np.ptp(x) * rng.normal(0, 4, rng.integers(1, 4)), len(odd))
    model = api.Classifier((), epochs=1).fit(x, rng.random(300) < 0.5).model_
    sensor, x = model.sensors[0], x.astype(np.float32)
    assert ((model.classify(x) >= 0) == ((x >= sensor.low) & (x <= sensor.high))[:, 0]).all()


@pytest.mark.parametrize("levels", [(20, 22, 25, 85), (60, 62, 64, 255)])
@pytest.mark.parametrize("in_turn", [False, True])
def test_a_set_point_that_looks_like_a_code_is_healthy(levels, in_turn):
    rng = np.random.default_rng(0)
    setting = np.repeat(levels, 300) if in_turn else rng.choice(levels, 1200)
    write_log("log.csv", setting=setting, temp=rng.normal(setting, 0.5))
    report = kilonet("train", "log.csv", "--task", "anomaly", *FAST, "--json").report
    assert report["rows"]["dropped"] == 0


@pytest.mark.parametrize(
    ("middle", "spread", "decimals", "codes", "share"),
    [
        (22, 1.5, 0, [0], 0.12),
        (50, 6, 1, [0], 0.08),
        (50, 5, 2, [8001, 8002, 8003], 0.06),
        (1013, 5, 1, [0], 0.3),
    ],
)
def test_unusual_codes_in_a_sensor_that_matters(middle, spread, decimals, codes, share):
    rng = np.random.default_rng(0)
    x, broken = rng.normal(middle, spread, 1000).round(decimals), rng.random(1000) < share
    log = write_log("log.csv", x=np.where(broken, rng.choice(codes, 1000), x), state=x > middle)
    assert train(log, *QUICK)["rows"]["dropped"] == broken.sum()
    assert (api.load(MODEL).classify(np.array(codes)[:, None]) == -1).all()


@pytest.mark.parametrize("spikes", ["clipped impacts", "garbage"])
def test_spikes_in_windows(spikes):
    takes, rng = {}, np.random.default_rng(0)
    for seed in range(6):
        signal, bad = tone(0.7, 2000, seed), seed >= 3
        if spikes == "garbage":
            signal[rng.choice(2000, 2)] = rng.uniform(5000, 30000, 2)
        elif bad:
            signal[rng.choice(2000, 14)] = np.resize([15.99951, -16], 14)
        takes[f"{'bad' if bad else 'ok'}_{seed}"] = signal
    options = ("--target-from-filename", "--window", 64, *QUICK, "--json")
    report = kilonet("train", write_takes("log", **takes), *options).report
    assert (report["sensors"][0]["range"][1] > 15) == (spikes == "clipped impacts")


def test_no_count_of_a_sound_that_is_mostly_silence_is_an_error_code():
    rng = np.random.default_rng(0)
    coarse = 256 * rng.integers(-3, 4, 3000)  # from a recorder with eight bits
    x = np.concatenate([np.zeros(30_000), rng.laplace(0, 200, 15_000).round(), coarse])
    zeros = np.zeros(len(x), np.int64)
    examples = Examples(x[:, None].astype(np.float32), zeros, recording=zeros)
    assert not screen(examples, ["sound"], window=100, guarding="peaks").lost
