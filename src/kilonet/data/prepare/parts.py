"""From a table to its examples, and from those to the training part and the test."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from kilonet.data.examples import Examples
from kilonet.data.examples.clips import are_clips
from kilonet.data.examples.copies import copied_from
from kilonet.data.examples.picture_copies import picture_originals
from kilonet.data.examples.schema import Schema, select_examples
from kilonet.data.examples.timing import placed, with_clips
from kilonet.data.examples.windows import stretches, unused_samples
from kilonet.data.files.targets.patterns import GROUP
from kilonet.data.prepare.groups import (
    crossed_classes,
    group_values,
    groups_in_names,
    held_out_note,
    known_groups,
    mostly_in,
    shared_name_groups,
    trained_groups,
    with_name_groups,
)
from kilonet.data.prepare.record import PreparationRecord
from kilonet.data.split import TEST_SHARE, can_learn, hold_out, holdout
from kilonet.data.split.recordings import hold_out_samples, sections, with_units
from kilonet.data.table import Table
from kilonet.errors import InputError
from kilonet.graph.arrays import Mask

HoldOut = Callable[[Examples, Examples | None], tuple[Examples, Examples]]  # with any --test

FEW_COPIES = 0.01  # of the rows: so few are coincidences, and no sign of a mistake


def examples_of(
    table: Table, schema: Schema, preparation: PreparationRecord, is_test: bool = False
) -> Examples:
    """In time order. For windows, their places jump wherever the signal breaks."""
    examples, dropped = select_examples(table, schema)
    preparation.skipped += table.skipped
    preparation.dropped += dropped
    if is_test:
        preparation.known_groups = known_groups(preparation.group_values, table, schema.group)
    else:
        preparation.group_values = group_values(table, schema.group)
    if not (length := preparation.window):
        return holdout.in_time_order(examples, table)
    if schema.task != "classify":
        return placed(examples, table, preparation.timing)
    examples = with_clips(examples, table, preparation.timing, length, preparation.background)
    if not is_test:
        preparation.has_clips = are_clips(examples, stretches(examples), length)
    return examples if preparation.has_clips else replace(examples, clip=None)


def split_examples(
    everything: Examples,
    given: Examples | None,
    shared_ids: str | None,
    schema: Schema,
    preparation: PreparationRecord,
) -> tuple[Examples, Examples]:
    """`given` are the examples of --test. Faults are never trained on, so all of them test."""
    assert everything.place is not None
    fingerprints = everything.take(np.argsort(everything.place)).fingerprints()  # as logged
    if preparation.window:
        preparation.warnings += filter(None, [unused_samples(everything, preparation.window)])
    if preparation.has_clips:
        preparation.notes.append(
            "A take that is shorter than the window is put at a random place in it, in faint noise."
        )
    if preparation.labels.is_path and schema.classes:
        preparation.notes.append(_files_by_class(everything, schema))
        preparation.warnings += filter(None, [crossed_classes(schema, preparation)])
    is_healthy = preparation.is_healthy(everything, schema)
    hold = partial(_hold_out_windows if preparation.window else _hold_out_rows, schema, preparation)
    train, test = split_with(hold, everything.take(is_healthy), given, schema, preparation)
    preparation.fingerprints = [fingerprints[file] for file in np.unique(train.recording).tolist()]
    if (faulty := int((~is_healthy).sum())) and preparation.test_files:
        preparation.notes.append(f"The {faulty:,} faulty rows outside --test are not used.")
    elif faulty:
        assert test.place is not None
        test = everything.take(~is_healthy | np.isin(everything.place, test.place))
    if not (schema.group or preparation.test_files):
        preparation.warnings += filter(None, [shared_ids])
    return train, test


def _files_by_class(examples: Examples, schema: Schema) -> str:
    files = (np.unique(examples.recording[examples.y == k]) for k in range(len(schema.classes)))
    found = (f"{name} ({len(own)})" for name, own in zip(schema.classes, files, strict=True))
    return f"The classes, and their numbers of files, are {', '.join(found)}."


def split_with(
    hold: HoldOut,
    examples: Examples,
    test: Examples | None,
    schema: Schema,
    preparation: PreparationRecord,
) -> tuple[Examples, Examples]:
    """Copies go and the groups in the names are found, before `hold` parts the rest."""
    if test is not None:
        copied = _copied_from(test, examples, schema, preparation)
        if copied.all():
            test, preparation.test_files = None, ()
            preparation.warnings.append(
                "The --test rows are the training rows, so some were held out instead."
            )
        elif copied.any():
            examples = examples.take(~copied)
            said = (
                preparation.warnings if copied.sum() > FEW_COPIES * len(test) else preparation.notes
            )
            said.append(f"{copied.sum()} rows are also in --test, so training left them out.")
    # Copies of single rows stay, and follow their originals.
    if length := preparation.samples_as_one:
        examples = _without_copies(examples, length, preparation)
    suspects = groups_in_names(examples, schema, preparation)
    # An anomaly model must know each machine that it is to watch.
    may_choose = test is None and not schema.group and schema.task != "anomaly"
    chosen = next((each for each in suspects if each.is_sure and may_choose), None)
    if chosen:
        examples = with_name_groups(examples, chosen, preparation)
    train, test = hold(examples, test)
    preparation.groups = trained_groups(
        [chosen] if chosen else suspects, train, schema, preparation
    )
    if chosen or schema.group:
        is_named = chosen or GROUP in (preparation.labels.pattern or "")
        preparation.split_by = f"in whole groups of {'the names' if is_named else schema.group}"
        if not preparation.test_files:
            preparation.known_groups = mostly_in(train, test)
            known, values = set(preparation.known_groups), enumerate(preparation.group_values)
            preparation.group_values = [each for at, each in values if at in known]
    elif train.group is not None and schema.task != "detect":
        preparation.split_by = "in whole recordings"
    if chosen and test:
        preparation.notes.append(held_out_note(chosen, test, preparation))
    elif test and (shared := shared_name_groups(suspects, train, test, schema, preparation)):
        preparation.unproven = (
            f"{preparation.unproven} {shared}" if preparation.unproven else shared
        )
    return train, test


def _copied_from(
    test: Examples, examples: Examples, schema: Schema, preparation: PreparationRecord
) -> Mask:
    if not schema.has_pictures:
        return copied_from(test, examples, preparation.samples_as_one or 1)
    x, classes = np.concatenate([test.x, examples.x]), np.append(test.classes, examples.classes)
    return picture_originals(x, classes)[len(test) :] < len(test)


def _without_copies(examples: Examples, length: int, preparation: PreparationRecord) -> Examples:
    own = holdout.without_copied_samples(examples, length)
    if copies := len(examples) - len(own):
        preparation.notes.append(f"{copies:,} samples are copies of others, and were used once.")
    return own


def _hold_out_windows(
    schema: Schema, preparation: PreparationRecord, samples: Examples, given: Examples | None
) -> tuple[Examples, Examples]:
    length = preparation.window
    assert length
    found = sections(samples, length, preparation.background, by_stretch=not preparation.layout)
    samples, preparation.split_by = with_units(samples, found), "from the end of each recording"
    if given is not None:
        return samples, given
    rest, test = hold_out_samples(samples, length, found)
    by_time = np.zeros(len(samples), bool)
    for at, each in enumerate(found):
        if each.units is not None:
            continue
        if at and (label := samples.classes[each.rows.argmax()]) in preparation.background:
            preparation.notes.append(
                f"The background {schema.classes[label]} has too few recordings to hold one out, "
                "so it is tested on their ends."
            )
        else:
            by_time |= each.rows
    preparation.unproven = None
    if test and by_time.any():
        cut_in_two = replace(samples, group=None).take(by_time)
        preparation.unproven = holdout.unproven(cut_in_two, schema, not preparation.layout)
    return rest, test


def _hold_out_rows(
    schema: Schema, preparation: PreparationRecord, rows: Examples, given: Examples | None
) -> tuple[Examples, Examples]:
    every, rows = rows, holdout.ready_to_split(rows, schema, preparation.limits)
    if lost := len(every) - len(rows):
        preparation.notes.append(f"{lost:,} pictures copy one of another group, and are left out.")
    copies = 0 if rows.original is None else len(rows) - len(np.unique(rows.original))
    if schema.has_pictures and not can_learn(holdout.without_copies(rows), every):
        raise InputError(
            "Once scaled, all the pictures of a class are copies of another class's. Check the "
            "labels, or give a larger --size."
        )
    if copies > FEW_COPIES * len(rows):
        preparation.notes.append(
            f"{copies:,} rows are copies of others. Each stays with its original in the split."
        )
    if given is not None:
        return rows, given
    preparation.split_from = holdout.fingerprint(rows, schema)
    rest, test = hold_out(rows, TEST_SHARE, keep_groups=2)
    preparation.unproven = holdout.unproven(rows, schema, False) if test else None
    return rest, test
