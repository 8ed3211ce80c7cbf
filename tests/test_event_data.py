"""From labels of every form to a detector's runs and its test, without training."""

import json
from pathlib import Path

import numpy as np
import pytest
from commands import kilonet, write_log
from event_logs import LENGTH, stream, write_clips, write_labels, write_streams
from scipy.io import wavfile

from benchmarks.made_up_detector import random_detector
from kilonet.data.prepare import events as preparing
from kilonet.data.prepare import long_background, prepare
from kilonet.errors import InputError
from kilonet.options import DataOptions, Labelling, Selection

X, EVENTS = stream()
MIDDLES = [(start + LENGTH // 2, label) for start, _, label in EVENTS]
POINTS = [(at, at + 1, label) for at, label in MIDDLES]
INTERVALS = "file,start_sample,end_sample,label"


def prepared(logs="log.csv", labels=None, target=None, task="detect", group=None, **options):
    labelling = options.pop("labelling", Labelling(labels=labels))
    selection = Selection((target,) if target else (), task=task, group=group)
    return prepare([Path(logs)], DataOptions(selection, labelling, **options))


def labelled(found):
    log, names = found.events.log, found.schema.classes
    return [(*span, names[at]) for span, at in zip(log.events, log.classes, strict=True)]


def count_tested(found):
    return int(found.events.test_spans.hold(found.events.test_log.middles).sum())


def count_learnt(found):
    return sum(len(run.classes) for run in found.events.runs)


def column_of(events, nothing=""):
    cells = np.full(len(X), nothing, "U8")
    for start, end, label in events:
        cells[start:end] = label
    return cells


@pytest.mark.parametrize(
    "header, rows",
    [
        ("file,sample,label", [("log", *each) for each in MIDDLES]),
        ("sample,label", MIDDLES),
        ("time_ms,label", [(20 * at + 7, label) for at, label in MIDDLES]),
        ("label,time", [(label, at / 50 - 0.004) for at, label in MIDDLES]),
        ("onset_s,label", [(at / 50, label) for at, label in MIDDLES]),
        (",sample,label", [(line, *each) for line, each in enumerate(MIDDLES)]),
        ("index,time_s,label", [(n, at / 50, label) for n, (at, label) in enumerate(MIDDLES)]),
        ("onset,duration,label", [(at / 50, 0, label) for at, label in MIDDLES]),
        ("event_time,kind", [(at / 50, label) for at, label in MIDDLES]),
        ("samples,label", MIDDLES),
        ("sample label", [(f"{at} {label}",) for at, label in MIDDLES]),
        ("", [("log.csv", *each) for each in MIDDLES]),
        ("", [(f"{at / 50:.6f}\t{at / 50:.6f}\t{label}",) for at, label in MIDDLES]),  # Audacity
    ],
)
def test_points_make_detection_the_task(header, rows):
    write_log("log.csv", x=X)
    rate = 50 if "\t" in str(rows[0][0]) or "sample" not in header else None
    labelling = Labelling(labels=write_labels(header, rows))
    found = prepared(
        labelling=labelling, task=None, rate=rate if header or not rows[0][1:] else None
    )
    assert found.schema.task == "detect"
    assert labelled(found) == POINTS


def test_the_points_of_other_logs_may_outnumber_the_rows():
    write_log("log.csv", x=X)
    rows = [
        (name, *each) for name in ["log", *(f"other{n}" for n in range(99))] for each in MIDDLES
    ]
    assert labelled(prepared(labels=write_labels("file,sample,label", rows), task=None)) == POINTS


def test_points_need_no_class():
    write_log("log.csv", x=X)
    found = prepared(labels=write_labels("sample", [(at,) for at, _ in MIDDLES]), task=None)
    assert labelled(found) == [(start, end, "event") for start, end, _ in POINTS]
    assert labelled(prepared(labels=write_labels("beat,kind", MIDDLES))) == POINTS


def test_labels_of_rows_or_states_are_no_points():
    write_log("log.csv", x=X)
    every_tenth = [(at, "on" if at < 700 else "off") for at in range(0, len(X), 10)]
    changes = [(at, ("on", "off")[index % 2]) for index, (at, _) in enumerate(MIDDLES)]
    for header, rows in [("sample,label", every_tenth), ("start,label", changes)]:
        result = kilonet("inspect", "log.csv", "--labels", write_labels(header, rows))
        assert result.refused("--task detect")
    rows = [(at, "on" if at < 700 else "off") for at in range(len(X))]
    result = kilonet("inspect", "log.csv", "--labels", write_labels("sample,label", rows), "--json")
    assert result.report["task"] == "classify"


def test_a_label_for_each_file_is_no_point_whatever_its_name():
    write_streams("logs", 6)
    labels = write_labels("file,position", [(f"log{at}", 900 + at % 2) for at in range(6)])
    assert prepared("logs", labels, task=None, window=32).schema.classes == ("900", "901")
    twice = [(f"log{at}", 7 + at**2 / 9, "ab"[at % 2]) for at in (*range(6), 5)]
    labels = write_labels("file,time_s,label", twice)
    assert prepared("logs", labels, task=None, window=32, rate=50).schema.task == "classify"


def test_labels_without_text_are_one_class_or_are_counted():
    write_log("log.csv", x=X)
    track = [(f"{start / 50:.6f}\t{end / 50:.6f}\t",) for start, end, _ in EVENTS]
    found = prepared(labels=write_labels("", track), rate=50)
    assert labelled(found) == [(start, end, "event") for start, end, _ in EVENTS]
    found = prepared(labels=write_labels("sample,label", [(5, ""), (9, "?"), *MIDDLES]))
    assert "2 lines of labels.csv name no class, first line 2" in " ".join(found.preparation.notes)


@pytest.mark.parametrize("header", ["", "start,end,label"])
def test_a_class_may_be_named_like_its_log(header):
    write_log("up.csv", x=X)
    assert labelled(prepared("up.csv", write_labels(header, EVENTS))) == EVENTS


def test_a_number_before_a_name_still_labels_that_file():
    write_log("up.csv", x=X)
    labels = write_labels("", [(3, "up"), (4, "down")])
    assert "label: 3 (" in kilonet("inspect", "up.csv", "--labels", labels, "--task", "detect").out


def test_a_point_without_a_time_is_named():
    write_log("log.csv", x=X)
    with pytest.raises(InputError, match=r"line 22 of labels\.csv"):
        prepared(labels=write_labels("sample,label", [*MIDDLES, ("n/a", "up")]), task=None)


def test_intervals_that_overlap_are_an_event_each():
    write_log("log.csv", x=X)
    header, inner = "start_sample,end_sample,label", [(a + 8, b - 8, "z") for a, b, _ in EVENTS]
    found = prepared(labels=write_labels(header, inner[:2] + EVENTS))
    assert labelled(found) == EVENTS
    assert "first line 2 within line 4" in " ".join(found.preparation.notes)
    with pytest.raises(InputError, match="one event at a time"):
        prepared(labels=write_labels(header, inner + EVENTS))
    wide = [(at, at + 100, "ab"[at % 120 == 0]) for at in range(1200, 0, -60)]
    found = labelled(prepared(labels=write_labels(header, wide)))
    assert found[1:-1] == [(a + 20, b - 20, label) for a, b, label in wide[::-1]][1:-1]


@pytest.mark.parametrize("lost, by_file, count", [(3, False, 20), (50, False, 21), (50, True, 20)])
def test_lost_samples_do_not_make_two_events_of_one(lost, by_file, count):
    time = 20 * (np.arange(len(X)) + lost * (np.arange(len(X)) >= EVENTS[0][0] + LENGTH // 2))
    write_log("log.csv", time_ms=time, x=X, **({} if by_file else {"mark": column_of(EVENTS)}))
    labels = write_labels("start_sample,end_sample,label", EVENTS)
    found = prepared(labels=labels) if by_file else prepared(target="mark")
    assert len(labelled(found)) == count
    assert count_learnt(found) + count_tested(found) == (19 if count == 20 else count)


def test_the_label_for_nothing_is_found_in_a_label_file_and_in_short_logs():
    write_log("log.csv", x=X)
    assert labelled(prepared(labels=write_labels("label", zip(column_of(EVENTS, "0"))))) == EVENTS
    Path("falls").mkdir()
    for at in range(12):  # a fall ends its log, and the last logs have none
        x = stream(1, at)[0][: 60 + LENGTH]
        write_log(f"falls/{at}.csv", x=x, fall=(np.arange(len(x)) >= 60) * (at < 9) * 1)
    assert [label for *_, label in labelled(prepared("falls", target="fall"))] == ["1"] * 9


def test_intervals_that_touch_stay_apart():
    x, events = stream(12, names=("up",), pauses=(0, 1))
    write_log("log.csv", x=x)
    assert (
        labelled(prepared(labels=write_labels("start_sample,end_sample,label", events))) == events
    )


@pytest.mark.parametrize(
    "events, nothing, options",
    [
        (EVENTS, "", {}),
        (POINTS, "", {"task": None}),
        (EVENTS, "0", {}),
        (POINTS, "calm", {}),
        (EVENTS, "calm", {"background": ("calm",)}),
    ],
)
def test_a_column_marks_runs_or_rows(events, nothing, options):
    write_log("log.csv", x=X, mark=column_of(events, nothing))
    found = prepared(target="mark", **options)
    assert (found.schema.task, found.schema.classes) == ("detect", ("down", "up"))
    assert labelled(found) == events
    assert not found.usage.left_out


def test_a_class_0_among_takes_or_beside_a_background_is_told_from_nothing():
    takes = np.repeat(np.arange(12), LENGTH)
    x = np.tile(np.hanning(LENGTH), 12) + np.random.default_rng(0).normal(0, 0.05, len(takes))
    write_log("log.csv", take=takes, x=x, digit=takes % 2)
    assert prepared(target="digit", group="take").schema.classes == ("0", "1")
    write_log("log.csv", x=X, mark=column_of(EVENTS, "0"))
    assert prepared(target="mark", background=("down",)).schema.classes == ("up",)


def test_rows_may_end_before_their_empty_label():
    cells = (f"{x},{mark}".rstrip(",") for x, mark in zip(X, column_of(POINTS), strict=True))
    Path("log.csv").write_text(
        "\n".join(["y,x,mark", *(f"{y},{c}" for y, c in zip(X[::-1], cells, strict=True))]) + "\n"
    )
    assert labelled(prepared(target="mark")) == POINTS


def test_dated_points_also_label_the_test():
    rows = []
    for day, name in enumerate(("log.csv", "next.csv")):
        x, events = stream(seed=day)
        times = np.datetime64("2024-03-04T10:00") + np.arange(len(x)) * np.timedelta64(20, "ms")
        times = (times + np.timedelta64(day, "D")).astype(str)
        write_log(name, time=times, x=x)
        rows += [(times[start + 12], label) for start, _, label in events]
    found = prepared(labels=write_labels("time,label", rows), task=None, test=(Path("next.csv"),))
    assert (labelled(found), count_tested(found)) == (POINTS, 20)


def test_a_fill_a_limit_and_a_background_recording_apply():
    y = np.where(np.arange(len(X)) % 7, X[::-1].astype(str), "")
    write_log("log.csv", x=np.where(np.arange(len(X)) == 10, 1.9, X), y=y, mark=column_of(EVENTS))
    noise = np.random.default_rng(0).normal(0, 0.1, (2, 500))
    write_log("room.csv", x=noise[0], y=noise[1])
    options = {"fills": {"y": 0}, "limits": {"x": (-1.5, 1.5)}, "background": ("room.csv",)}
    found = prepared(target="mark", **options)
    assert (found.schema.classes, found.usage.left_out) == (("down", "up"), 1)
    assert [len(run.x) for run in found.events.runs if run.file == "room.csv"] == [400]
    assert found.events.sensors[0].limit == (-1.5, 1.5)


def test_inspect_counts_no_empty_label_as_a_bad_row():
    write_log("log.csv", x=X, mark=column_of(POINTS))
    report = kilonet("inspect", "log.csv", "--target", "mark", "--json").report
    assert (report["task"], report["usable_rows"]) == ("detect", len(X))


def test_edge_impulse_ranges_are_events():
    Path("logs").mkdir()
    x, events = stream(12, names=("up",), pauses=(0, 1))
    ranges = [{"startIndex": a, "endIndex": b - 1, "label": label} for a, b, label in events]
    payload = {"interval_ms": 20, "sensors": [{"name": "x", "units": "g"}]}
    payload |= {"values": x[:, None].tolist(), "structured_labels": ranges}
    Path("logs/up.1.json").write_text(json.dumps({"protected": {}, "payload": payload}))
    assert labelled(prepared("logs")) == events
    assert labelled(prepared("logs", labelling=Labelling(target_from_filename=True))) == events


def test_whole_recordings_are_held_out_and_one_without_labels_is_nothing():
    rows = write_streams("logs", 5)
    write_log("logs/walk.csv", x=np.random.default_rng(0).normal(0, 0.3, 1000).round(4))
    found = prepared("logs", write_labels(INTERVALS, rows))
    assert (count_learnt(found), count_tested(found)) == (40, 10)
    assert (found.preparation.split_by, found.preparation.unproven) == ("in whole recordings", None)
    (quiet,) = [run for run in found.events.runs if not len(run.classes)]
    assert (Path(quiet.file).name, len(quiet.x)) == ("walk.csv", 800)
    assert len({run.group for run in found.events.runs}) == 5


@pytest.mark.parametrize("is_sorted", [False, True])
def test_one_recording_is_cut_in_pauses_and_unproven(is_sorted):
    x, events = stream(40)
    if is_sorted:  # its end then lacks a class
        events = [(a, b, "ab"[at >= 20]) for at, (a, b, _) in enumerate(events)]
    write_log("log.csv", x=x)
    found = prepared(labels=write_labels("start_sample,end_sample,label", events))
    data = found.events
    assert (count_learnt(found), count_tested(found)) == (32, 8)
    assert set(data.log.classes[data.test_spans.hold(data.log.middles)]) == {0, 1}
    assert not data.test_spans.overlap(data.spans).any()
    assert not data.log.events.hold(data.test_spans.edges).any()
    assert "unproven" in found.preparation.unproven


def test_people_in_the_names_stay_whole():
    Path("logs").mkdir()
    rows = []
    for at, name in enumerate(f"{who}_{take}" for who in ("ann", "bob", "cy") for take in (1, 2)):
        x, events = stream(6, at)
        write_log(f"logs/{name}.csv", x=x)
        rows += [(name, *event) for event in events]
    labels = write_labels(INTERVALS, rows)
    found = prepared("logs", labelling=Labelling(labels=labels, name_pattern="{group}_#"))
    assert len({Path(run.file).name.split("_")[0] for run in found.events.runs}) == 2
    assert count_tested(found) == 12
    assert "new person" in prepared("logs", labels).preparation.unproven


def test_a_test_file_among_the_logs_is_not_trained_on():
    labels = write_labels(INTERVALS, write_streams("logs", 3))
    Path("copy.csv").write_bytes(Path("logs/log2.csv").read_bytes())
    test_labels = write_labels("start_sample,end_sample,label", stream(10, 2)[1], "test_labels.csv")
    labelling = Labelling(labels=labels, test_labels=test_labels)
    found = prepared("logs", labelling=labelling, test=(Path("copy.csv"),))
    assert (count_learnt(found), count_tested(found)) == (20, 10)


def test_clips_are_joined_for_the_test_and_keep_their_places():
    found = prepared(write_clips("clips"), labelling=Labelling(target_from_folder=True))
    assert all(run.is_clip for run in found.events.runs)
    test = found.events.test(random_detector(1, 2, classes=2, size=2))
    (joined,) = test.streams
    pauses = joined.run.starts[1:] - joined.run.ends[:-1]
    assert (test.kind, len(joined.run.classes), count_learnt(found)) == ("joined", 4, 16)
    assert pauses.min() < LENGTH / 4 < LENGTH < pauses.max()
    for start, label in zip(joined.run.starts, joined.run.classes, strict=True):
        place = joined.place(start + 5)
        assert (place.sample, place.line) == (6, 7)
        assert place.file.startswith(found.schema.classes[label])


def test_bad_readings_codes_and_gaps_break_the_runs():
    x, time = X.copy(), 20 * np.arange(len(X))
    x[EVENTS[1][0] + LENGTH // 2] = np.nan
    x[[EVENTS[at][1] + 15 for at in (3, 5, 7)]] = -999
    time[EVENTS[9][1] + 15 :] += 5000
    write_log("log.csv", time_ms=time, x=x)
    found = prepared(labels=write_labels("start_sample,end_sample,label", EVENTS))
    runs = found.events.runs
    assert (found.preparation.rate, found.preparation.codes) == (50, {"x": [-999]})
    assert all(np.abs(run.x).max() < 2 for run in runs)
    assert (len(runs), count_learnt(found) + count_tested(found)) == (6, len(EVENTS) - 1)
    assert "1 of the 20 labelled events hold a bad" in " ".join(found.preparation.notes)
    # Neither half of the broken event is learnt as nothing.
    assert (len(runs[0].x), runs[1].first) == EVENTS[1][:2]
    assert not found.events.sensors[0].accepts(np.float32([-999]))


def test_spikes_that_are_the_events_are_no_glitches():
    x = np.random.default_rng(0).normal(0, 0.001, len(X))
    x[[at for at, _ in MIDDLES]] = np.linspace(5, 6, len(MIDDLES))
    write_log("log.csv", x=x)
    found = prepared(labels=write_labels("sample", [(at + 2,) for at, _ in MIDDLES]))
    assert (count_learnt(found), found.usage.left_out) == (16, 0)


def test_a_long_sound_keeps_its_events_and_excerpts_of_the_rest(monkeypatch):
    for module in (preparing, long_background):
        monkeypatch.setattr(module, "MOST_SAMPLES", 20_000)
    monkeypatch.setattr(long_background, "FEWEST", 4)
    sound = np.random.default_rng(0).normal(0, 100, 4000 * 200)
    wavfile.write("room.wav", 4000, sound.astype(np.int16))
    found = prepared("room.wav", write_labels("time_s", [(at,) for at in range(10, 200, 19)]))
    assert found.events.is_sound
    assert (count_learnt(found), count_tested(found), len(found.events.test_spans)) == (8, 2, 1)
    assert sum(len(run.x) for run in found.events.runs) < len(sound) / 4


def test_the_labels_of_a_long_sound_keep_their_samples():
    sound = np.random.default_rng(0).normal(0, 100, 1_100_000)
    wavfile.write("room.wav", 4000, sound.astype(np.int16))
    events = [(at, at + 20_001, "ab"[at % 2]) for at in range(7, 1_000_000, 111_111)]
    labels = write_labels("start_sample,end_sample,label", events)
    assert labelled(prepared("room.wav", labels)) == events


def test_window_and_hop_give_the_length_and_the_step():
    write_log("log.csv", x=X, mark=column_of(EVENTS))
    found = prepared(target="mark", window=30, hop=3)
    assert found.preparation.event_size == (30, 3)
    with pytest.raises(InputError, match="--hop takes 1 to 30"):
        prepared(target="mark", window=30, hop=31)


@pytest.mark.parametrize(
    "options",
    ["--history", "--ahead 3", "--features rms", "--normal up", "--hidden 8", "--unknown strict"],
)
@pytest.mark.parametrize("task", [("--task", "detect"), ()])
def test_options_that_make_no_sense_are_refused_by_name(options, task):
    write_log("log.csv", x=X)
    labels = write_labels("sample,label", MIDDLES)
    result = kilonet("train", "log.csv", "--labels", labels, *task, *options.split())
    assert result.refused("no use for", options.split()[0])


def test_too_few_events_and_lasting_states_are_explained():
    write_log("log.csv", x=X)
    with pytest.raises(InputError, match="needs 3 events"):
        prepared(labels=write_labels("sample,label", MIDDLES[:2]))
    states = np.repeat(np.resize([0, 1, 2], 12), 100)
    noise = np.random.default_rng(0).normal(0, 0.1, len(states))
    write_log("log.csv", x=states + noise, state=np.array(["sit", "lie", "stand"])[states])
    with pytest.raises(InputError, match="states and no events"):
        prepared(target="state")
    write_clips("clips").joinpath("idle").mkdir()
    write_log("clips/idle/0.csv", x=noise)
    by_folder = Labelling(target_from_folder=True)
    with pytest.raises(InputError, match="--background idle"):
        prepared("clips", labelling=by_folder)
    found = prepared("clips", labelling=by_folder, background=("idle",))
    assert found.preparation.dataset(found.schema).background == ("idle",)
