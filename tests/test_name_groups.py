"""People and machines in files' names stay whole in the split, or the verdict says they did not."""

import re
import shlex
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from commands import kilonet, tone, write_log
from shortcuts import without_proof

from kilonet.data.prepare import prepare
from kilonet.data.split import cross_validation
from kilonet.options import DataOptions, Labelling, Selection

pytestmark = without_proof

PEOPLE = ("ann", "bob", "cy", "di", "ed")
CLASSES = {"sit": 0.3, "run": 1.4}
BY_FOLDER, BY_NAME = {"target_from_folder": True}, {"target_from_filename": True}
SMALL = ("--window", 16, "--hidden", 8, "--epochs", 5, "--name", "m")


def record(form, people=PEOPLE, takes=(1, 2, 3), folder="logs", states=False):
    """Each person has an offset of their own, in the column who."""
    for who, (label, step), take in product(people, CLASSES.items(), takes):
        path = Path(folder, form.format(who=who, label=label, take=take) + ".csv")
        path.parent.mkdir(parents=True, exist_ok=True)
        number = people.index(who)
        x = tone(step, 48, [number, take, round(10 * step)])
        more = {"state": [label] * 48} if states else {}
        write_log(path, x=x, who=number + x / 100, **more)
    return [Path(folder)]


def people_in(prepared, examples):
    files = (prepared.preparation.files[at] for at in np.unique(examples.recording))
    return {who for file in files for who in PEOPLE if re.search(rf"\b{who}|_{who}", file)}


def assert_people_are_whole(prepared):
    train, test = prepared.train, prepared.test
    assert len(people_in(prepared, test)) == 1
    assert not people_in(prepared, train) & people_in(prepared, test)
    folds = cross_validation(train, 3)
    assert len(folds) > 1
    for held, rest in folds:
        assert not people_in(prepared, train.take(held)) & people_in(prepared, train.take(rest))
    assert not prepared.preparation.unproven


@pytest.mark.parametrize("window", [16, None])
@pytest.mark.parametrize(
    ("form", "pattern", "labels"),
    [
        ("{label}_{who}_{take}", "{class}_{group}_#", {}),
        ("{who}-{label}-{take}", "{group}-*", BY_NAME),
        ("{label}/{who}_{take}", "{group}_#", BY_FOLDER),
        ("{who}/{label}/{take}", "{group}/{class}/*", {}),
        ("{who}_{label}{take}", "{group}_*", {"labels": Path("labels.csv")}),
        ("{who}_{label}{take}", "{group}_*", None),
    ],
)
def test_a_pattern_keeps_each_group_whole(form, pattern, labels, window):
    logs = record(form, PEOPLE[:4], states=labels is None)
    lines = (
        f"{path.name},{'sit' if 'sit' in path.name else 'run'}\n" for path in logs[0].iterdir()
    )
    Path("labels.csv").write_text("file,label\n" + "".join(lines))
    selection = Selection(("state",) if labels is None else ())
    labelling = Labelling(name_pattern=pattern, **labels or {})
    prepared = prepare(logs, DataOptions(selection, labelling, window=window))
    assert (prepared.schema.classes, prepared.schema.inputs) == (("run", "sit"), ("x", "who"))
    assert_people_are_whole(prepared)


@pytest.mark.parametrize(
    ("names", "classes", "groups"),
    [
        ("low_speed_ann_1|low_speed_bob_1|off_ann_1|off_bob", "low_speed|off", "ann|bob"),
        ("on_mary_ann_1|on_bob_1|off_mary_ann_1|off_bob_1", "off|on", "bob|mary_ann"),
        ("on_20240304_1|off_20240305_1", "off|on", "20240304|20240305"),
    ],
)
def test_a_class_or_a_group_may_have_several_words(names, classes, groups):
    logs = [write_log(f"{name}.csv", x=tone(1, 12)) for name in names.split("|")]
    report = kilonet("inspect", *logs, "--name-pattern", "{class}_{group}_#", "--json").report
    found = {each["role"]: "|".join(each["classes"] or ()) for each in report["columns"]}
    assert (found["target"], found["group"]) == (classes, groups)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--name-pattern", "{class}_{group}_{group}"), "{group} once"),
        (("--name-pattern", "{class}+{group}"), "does not fit"),
        (("--name-pattern", "{class}_{group}", "--group", "file"), "not both"),
        (("--name-pattern", "{class}_{group}", "--target-from-folder"), "Give one of"),
    ],
)
def test_patterns_that_cannot_work(options, cause):
    assert kilonet("inspect", write_log("on_ann.csv", x=tone(1, 12)), *options).refused(cause)


def test_four_speakers_are_named_in_the_verdict_and_its_remedy_tests_a_new_one():
    record("{label}/{who}_{take}", PEOPLE[:4])
    first = kilonet("train", "logs", "--target-from-folder", *SMALL)
    assert first.out.startswith("Verdict   The score is unproven")
    said = " ".join((first.out + first.err).split())
    assert "new person or machine" in said and "'ann'" in said
    pattern = shlex.split(re.search(r"--name-pattern ('.*?')", said)[1])
    options = ("--target-from-folder", "--name-pattern", *pattern, *SMALL, "--out", "again")
    report = kilonet("train", "logs", *options, "--json").report
    assert report["data"]["split_by"] == "in whole groups of the names"
    assert not any("unproven" in each for each in report["warnings"])
    # The model keeps the pattern, and later names need not fit it.
    record("{label}/{take}", ["x"], (8, 9), "new")
    Path("new/run/9.csv").rename("new/run/_.csv")
    assert kilonet("evaluate", "again/m.kilonet", "new", "--json").report["test"]["rows"] == 20


@pytest.mark.parametrize("window", [16, None])
@pytest.mark.parametrize(
    ("form", "labels"),
    [
        ("{label}/{who}_{take}", BY_FOLDER),
        ("{label}/{who}{take}", BY_FOLDER),
        ("{who}/{label}/{take}", BY_FOLDER),
        ("{label}-{who}-{take}", {"name_pattern": "{class}-*"}),
    ],
)
def test_five_people_are_found_and_one_is_the_test(form, labels, window):
    prepared = prepare(record(form), DataOptions(labelling=Labelling(**labels), window=window))
    assert_people_are_whole(prepared)
    assert any("which training never saw" in note for note in prepared.preparation.notes)


def test_numbered_machines_are_found_beside_a_column_of_answers():
    for number in range(1, 7):
        x = tone(0.1, 60, number)
        write_log(f"machine_{number}.csv", x=x, y=x + number)
    prepared = prepare(sorted(Path().glob("*.csv")), DataOptions(Selection(("y",))))
    assert len(set(prepared.test.recording)) == 1
    assert not set(prepared.test.recording) & set(prepared.train.recording)


@pytest.mark.parametrize(
    ("form", "parts"),
    [
        ("{label}/{who}_{take}", ["25degC", "40degC", "n10degC"]),
        ("{label}/{who}_{take}", ["slow", "fast"]),
        ("{label}/rpm_{who}_{take}", ["900", "1200", "1500"]),
        ("day{who}/{label}/{take}", list("12345")),
        ("{label}/{label}_{take}{who}", list("12")),
        ("{label}/imu{take}{who}", list("12")),
    ],
)
def test_settings_days_and_takes_are_no_groups(form, parts):
    options = DataOptions(labelling=Labelling(**BY_FOLDER), window=16)
    preparation = prepare(record(form, parts), options).preparation
    assert (preparation.split_by, preparation.unproven) == ("in whole recordings", None)


@pytest.mark.parametrize("pattern", [None, "{group}_#"])
@pytest.mark.parametrize(("tested", "is_shared"), [(["ann", "fay"], True), (["fay"], False)])
def test_a_given_test_that_shares_a_person_is_unproven(pattern, tested, is_shared):
    form = "{label}/{who}_{take}"
    test = tuple(record(form, tested, (7,), "test"))
    labelling = Labelling(name_pattern=pattern, **BY_FOLDER)
    prepared = prepare(record(form), DataOptions(labelling=labelling, window=16, test=test))
    assert people_in(prepared, prepared.train) == set(PEOPLE)
    unproven = prepared.preparation.unproven or ""
    assert (bool(unproven), "ann'" in unproven, "fay" in unproven) == (is_shared, is_shared, False)


@pytest.mark.parametrize(("column", "is_unproven"), [("subject", True), ("take", False)])
def test_a_given_test_that_shares_the_ids_of_a_column(column, is_unproven):
    for seed, name in enumerate(("log.csv", "test.csv")):
        x = tone(0.3, 90, seed)
        write_log(name, x=x, y=2 * x, **{column: np.repeat(["a", "b", "c"], 30)})
    options = DataOptions(Selection(("y",), group=column), test=(Path("test.csv"),))
    assert bool(prepare([Path("log.csv")], options).preparation.unproven) == is_unproven


@pytest.mark.parametrize(("parts", "warns"), [(PEOPLE[:3], True), (("left", "right", "up"), False)])
def test_people_who_became_classes_get_a_warning(parts, warns):
    options = DataOptions(labelling=Labelling(**BY_NAME), window=16)
    warnings = prepare(record("{label}_{who}_{take}", parts), options).preparation.warnings
    assert any("'{class}_{group}_#'" in each for each in warnings) == warns


def test_an_export_is_unproven_as_long_as_its_test_has_a_person_of_training():
    form = "{label}/{who}_{take}"
    record(form, PEOPLE[:3])
    record(form, ["ann"], (7,), "same")
    record(form, ["fay"], (8,), "new")
    assert kilonet("train", "logs", "--target-from-folder", *SMALL).status == 0
    for test in ("same", "new"):
        options = ("--data", "logs", "--test", test, "--out", f"{test}_model", "--json")
        warnings = kilonet("export", "build/m/m.kilonet", *options).report["warnings"]
        assert any("new person or machine" in each for each in warnings) == (test == "same")
