"""A background, or another class with few recordings, leaves the split of the others alone."""

from itertools import product
from pathlib import Path

import numpy as np
import pytest
from commands import tone, write_log, write_takes
from scipy.io import wavfile

from kilonet.data.prepare import prepare
from kilonet.data.split import cross_validation
from kilonet.options import DataOptions, Labelling, Selection

BY_NAME = Labelling(target_from_filename=True)


def write_gestures(in_one_file):
    """Ten takes of each."""
    Path("logs").mkdir()
    for name, step in (("flex", 0.3), ("punch", 1.2)):
        takes = ["".join(f"{x:.4f}\n" for x in tone(step, 40, seed)) for seed in range(10)]
        for at, text in enumerate(["\n".join(takes)] if in_one_file else takes):
            Path(f"logs/{name}_{at:02}.csv").write_text(f"x\n{text}")
    return [Path("logs")]


def places(prepared, examples, label):
    own = examples.take(examples.y == prepared.schema.classes.index(label))
    return {
        (prepared.preparation.files[f], n) for f, n in zip(own.recording, own.line, strict=True)
    }


def files(prepared, examples, label):
    return {file for file, _ in places(prepared, examples, label)}


@pytest.mark.parametrize("in_one_file", [True, False])
@pytest.mark.parametrize("recordings", [1, 5])
def test_a_background_leaves_the_split_of_the_others_unchanged(in_one_file, recordings):
    logs = write_gestures(in_one_file)
    write_takes("walks", **{f"w{at}": tone(2.5, 600, at) for at in range(recordings)})
    plain, both = (
        prepare(logs, DataOptions(labelling=BY_NAME, window=32, background=background))
        for background in ((), ("walks",))
    )
    for label in ("flex", "punch"):
        assert places(both, both.test, label) == places(plain, plain.test, label)
    assert (both.preparation.split_by, both.preparation.unproven) == ("in whole recordings", None)
    assert len(files(both, both.test, "nothing")) == 1
    assert len(files(both, both.train, "nothing")) == max(recordings - 1, 1)
    train, folds = both.train, cross_validation(both.train, 3)
    assert len(folds) == 3
    for held, rest in folds:
        is_gesture = train.y != both.schema.classes.index("nothing")
        assert not set(train.group[held & is_gesture]) & set(train.group[rest & is_gesture])
        assert (held & ~is_gesture).any()


@pytest.mark.parametrize("rooms", [1, 4])
def test_a_fifth_of_a_background_class_is_tested_beside_long_recordings(rooms):
    def write_wav(path, step, samples, seed):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        wavfile.write(path, 8000, (3000 * tone(step, samples, seed)).astype(np.int16))

    for at in range(10):
        for label, step, samples in (("up", 0.4, 1500), ("down", 0.9, 1500), ("quiet", 2, 2000)):
            write_wav(f"clips/{label}/{at}.wav", step, samples, at)
    for at in range(rooms):
        write_wav(f"room/{at}.wav", 3, 24000, at)
    options = DataOptions(
        labelling=Labelling(target_from_folder=True), background=("quiet", "room")
    )
    prepared = prepare([Path("clips")], options)
    assert prepared.preparation.window == 2000
    assert [len(files(prepared, prepared.test, each)) for each in ("up", "down", "quiet")] == [
        2
    ] * 3


def test_a_class_with_one_recording_is_unproven_and_the_others_are_split_whole():
    logs = write_gestures(in_one_file=False)
    write_log("logs/idle_01.csv", x=tone(2.5, 600))
    prepared = prepare(logs, DataOptions(labelling=BY_NAME, window=32))
    assert len(files(prepared, prepared.test, "flex")) == 2
    assert "'idle' has only one recording" in prepared.preparation.unproven


def test_a_background_in_one_stretch_of_the_same_log():
    labels = [*np.repeat(["flex", "punch"] * 10, 40), *["rest"] * 600]
    write_log("log.csv", x=tone(1, len(labels)), state=labels)
    options = DataOptions(Selection(("state",)), window=32, background=("rest",))
    prepared = prepare([Path("log.csv")], options)
    assert all(
        len(places(prepared, prepared.test, each)) >= 2 for each in ("flex", "punch", "rest")
    )
    assert not prepared.preparation.unproven


def test_a_background_that_the_same_people_recorded_stays_with_them():
    people, steps = ("ann", "bob", "cy", "di", "max"), {"yes": 0.3, "no": 1.2, "other": 2}
    for seed, (who, label, take) in enumerate(product(people, steps, (1, 2))):
        write_takes(label, **{f"{who}_{take}": tone(steps[label], 40, seed)})
    options = DataOptions(
        labelling=Labelling(target_from_folder=True), window=32, background=("other",)
    )
    prepared = prepare(list(map(Path, steps)), options)
    tested = {Path(file).stem for label in steps for file in files(prepared, prepared.test, label)}
    assert len(tested) == 2 and len(prepared.test) == 6
