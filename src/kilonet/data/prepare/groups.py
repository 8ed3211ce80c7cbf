"""Keep the people or machines that the names show out of the test, or say that it has them."""

import shlex
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from kilonet.data.examples import Examples
from kilonet.data.examples.schema import Schema
from kilonet.data.prepare.record import PreparationRecord
from kilonet.data.split.name_groups import (
    NameGroups,
    find_groups,
    groups_in_classes,
    names_a_group,
    names_in,
)
from kilonet.data.split.recordings import ENOUGH_RECORDINGS
from kilonet.data.table import Table
from kilonet.data.table.labels import label_key, read_labels
from kilonet.data.table.names import listed, matches

_UNPROVEN = "The score is unproven for a new person or machine"
_OTHER_TEST = "Give the logs of one that training lacks"


def groups_in_names(
    examples: Examples, schema: Schema, preparation: PreparationRecord
) -> list[NameGroups]:
    """Files that hold only a background need not be named like the others."""
    if preparation.labels.has_group:
        return []
    classes = _classes_of_files(examples, preparation.files, schema, preparation)
    return find_groups(classes, preparation.labels.pattern) if len(classes) > 1 else []


def crossed_classes(schema: Schema, preparation: PreparationRecord) -> str | None:
    """A warning where the classes that were guessed, such as walk_ann, may hold people."""
    own = [name for at, name in enumerate(schema.classes) if at not in preparation.background]
    is_guess = preparation.labels.is_guess and not preparation.labels.has_group
    if not (is_guess and (found := groups_in_classes(own))):
        return None
    heads, tails, sign = found
    return (
        f"The classes pair each of {listed(heads)} with each of {listed(tails)}. If one half is a "
        f"person or machine, no new one was tested: give --name-pattern '{{class}}{sign}{{group}}"
        f"{sign}#' or '{{group}}{sign}{{class}}{sign}#'. If not, give '{{class}}{sign}#'."
    )


def with_name_groups(
    examples: Examples, groups: NameGroups, preparation: PreparationRecord
) -> Examples:
    """A background's file goes with its person, or else is a group of its own."""
    known = set(groups.of_files.values())
    found = (groups.of_files.get(file) or groups.group_of(file, ()) for file in preparation.files)
    names = [own if own in known else f"/{at}" for at, own in enumerate(found)]
    return replace(examples, group=np.unique(names, return_inverse=True)[1][examples.recording])


def held_out_note(groups: NameGroups, test: Examples, preparation: PreparationRecord) -> str:
    held, count = _groups_of(test, groups, preparation), len(set(groups.of_files.values()))
    note = (
        f"The names seem to hold {count} people or machines, so the test is on {listed(held)}, "
        "which training never saw."
    )
    has_takes = count < len(groups.of_files)
    return note + (" To test on new takes of the same ones, give --group file." * has_takes)


def shared_name_groups(
    found: Sequence[NameGroups],
    train: Examples,
    test: Examples,
    schema: Schema,
    preparation: PreparationRecord,
) -> str | None:
    """Why the score says little of a new person or machine, if it does."""
    for groups in found:
        known = _groups_of(train, groups, preparation)
        tested: Collection[str | None]
        if preparation.test_files:
            classes = _classes_of_files(test, preparation.test_files, schema, preparation)
            tested = {groups.group_of(file, own) for file, own in classes.items()}
        else:
            tested = _groups_of(test, groups, preparation)
        if not (shared := [each for each in known if each in tested]):
            continue
        remedy = f"{_OTHER_TEST} as --test."
        if groups.pattern and len(known) >= ENOUGH_RECORDINGS and not preparation.test_files:
            remedy = (
                f"To measure that, train again with --name-pattern {shlex.quote(groups.pattern)}"
            )
            remedy += " in place of --group." if schema.group else "."
        where = "folders" if groups.place[0] == "folder" else "files' names"
        return (
            f"{_UNPROVEN}: the {where} seem to say who or what was recorded, and both training "
            f"and the test have {listed(shared)}. {remedy}"
        )
    return None


def groups_in_columns(table: Table, group: str | None, others: Collection[str] = ()) -> list[str]:
    """Such as "subject 3". `group` is the column of {group}; `others` are inputs and targets."""
    found = []
    for column in table.columns:
        if column.name == group or (column.name not in others and names_a_group(column.name)):
            found += [_entry(column.name, each) for each in read_labels(column).classes]
    return found


def trained_groups(
    found: Sequence[NameGroups], train: Examples, schema: Schema, preparation: PreparationRecord
) -> list[str]:
    """Those of the columns and of the names, without any that only the test has."""
    own = preparation.groups
    if schema.group and train.group is not None:  # its column numbers them in the same order
        listed_in_order = [each for each in own if each.startswith(_entry(schema.group, ""))]
        held = np.setdiff1d(np.arange(len(listed_in_order)), train.group)
        own = sorted(set(own) - {listed_in_order[at] for at in held})
    return [*own, *(_groups_of(train, found[0], preparation) if found else ())]


def met_again(
    known: Collection[str], test: Table, group: str | None, option: str = "--test"
) -> str | None:
    """Why a test says little of a new person or machine, if it has any that are `known`."""
    if not known:
        return None
    tested = {*groups_in_columns(test, group), *(n for file in test.files for n in names_in(file))}
    if not (shared := [each for each in known if each in tested]):
        return None
    return f"{_UNPROVEN}: both training and {option} have {listed(shared)}. {_OTHER_TEST}."


def group_values(table: Table, group: str | None) -> list[str]:
    """Those of the column of --group, in the order of their numbers."""
    found = matches(group, table.names)[:1] if group else ()
    return [label_key(each) for at in found for each in read_labels(table.columns[at]).classes]


def known_groups(learnt: Collection[str], table: Table, group: str | None) -> list[int] | None:
    """The numbers that those values have in this table. None where either has no groups."""
    own = group_values(table, group)
    return [at for at, each in enumerate(own) if each in learnt] if own and learnt else None


def mostly_in(train: Examples, test: Examples) -> list[int]:
    """The groups of training. A few rows of the test's may be there too, as copies."""
    learnt, held = (
        Counter(() if each.group is None else each.group.tolist()) for each in (train, test)
    )
    return sorted(learnt - held)


def _entry(column: str, value: str) -> str:
    return f"{column.casefold()} {label_key(value)}"


def _groups_of(examples: Examples, groups: NameGroups, preparation: PreparationRecord) -> list[str]:
    files = (preparation.files[at] for at in np.flatnonzero(np.bincount(examples.recording)))
    return sorted({groups.of_files[file] for file in files if file in groups.of_files})


def _classes_of_files(
    examples: Examples, files: Sequence[str], schema: Schema, preparation: PreparationRecord
) -> dict[str, list[str]]:
    """But for the backgrounds."""
    recording, classes = examples.recording, examples.classes
    changes = np.append(True, (recording[1:] != recording[:-1]) | (classes[1:] != classes[:-1]))
    names, found = dict(enumerate(schema.classes)), dict[str, list[str]]()
    for file, label in np.unique([recording[changes], classes[changes]], axis=1).T.tolist():
        if label not in preparation.background:
            found.setdefault(files[file], []).append(names.get(label, ""))
    return found
