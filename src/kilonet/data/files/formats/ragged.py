"""Takes of different lengths, which MATLAB keeps in a cell array or an array of structs."""

from dataclasses import replace

import numpy as np

from kilonet.data.files.formats.array_table import LABEL, array_table
from kilonet.data.files.formats.variables import Array, Variables, check_cells
from kilonet.data.files.log import Log
from kilonet.data.table import ReadOptions
from kilonet.errors import InputError


def read_variables(variables: Variables, options: ReadOptions) -> Log:
    """Ragged cells are joined end to end, and a value for each cell goes to all of its rows."""
    entries = [entry.strip() for entry in (options.sheet or "").split(",") if entry.strip()]
    named = [entry for entry in entries if ":" not in entry]
    ragged = {
        name: _samples_first(cells)
        for name, cells in variables.ragged.items()
        if not named or {name, *name.split(".")}.intersection(named)
    }
    variables.unread |= {name: "cells" for name in variables.ragged if name not in ragged}
    if not ragged:
        return array_table(variables, options)
    first = next(iter(ragged))
    lengths = [len(cell) for cell in ragged[first]]
    each = [name for name, array in variables.arrays.items() if array.shape == (len(lengths),)]
    labelled = any(LABEL.fullmatch(name.rpartition(".")[2]) for name in each)
    if not labelled and not any(entry.startswith("takes:") for entry in entries):
        raise InputError(
            f"{first!r} in {variables.file} has {len(lengths)} cells of different lengths. If each "
            "is a take of the same sensors, give --sheet takes:samples. If they are different "
            "sensors, save them as variables of their own."
        )
    check_cells(variables.file, sum(lengths) * len(each))
    arrays = {}
    for name, cells in ragged.items():
        if [len(cell) for cell in cells] != lengths:
            raise InputError(
                f"The cells of {first!r} and {name!r} in {variables.file} differ in length. "
                "Name the variables of one table with --sheet, with commas between them."
            )
        arrays[name] = np.concatenate(cells)
    for name, array in variables.arrays.items():
        arrays[name] = array.repeat(lengths) if name in each else array
    sheet = ",".join([*named, "samples:channels"])
    log = array_table(replace(variables, arrays=arrays), replace(options, sheet=sheet))
    if len(log.line) != sum(lengths):
        raise InputError(f"{variables.file} holds more than one table. Choose one with --sheet.")
    return replace(log, take=np.repeat(np.arange(len(lengths)), lengths))


def _samples_first(cells: list[Array]) -> list[Array]:
    """Time is the axis whose length differs."""
    sizes = zip(*(cell.shape for cell in cells), strict=True)
    axis = next(axis for axis, own in enumerate(sizes) if len(set(own)) > 1)
    return [np.moveaxis(cell, axis, 0) for cell in cells]
