"""Leave broken readings out of both parts, and find the limits that keep them outside the guard."""

import numpy as np

from kilonet.data.examples import Examples
from kilonet.data.examples.healthy import steady_limits
from kilonet.data.examples.outliers import Codes, known_broken, screen
from kilonet.data.examples.ranges import MOST_MARGIN, guarding_of
from kilonet.data.examples.schema import Schema
from kilonet.data.prepare.record import PreparationRecord
from kilonet.data.split import can_learn
from kilonet.data.table.names import listed
from kilonet.errors import InputError
from kilonet.options import Limits

RARE_FRAMES = 0.02


def screened(
    train: Examples, test: Examples, schema: Schema, preparation: PreparationRecord
) -> tuple[Examples, Examples, Limits]:
    """Only the training rows decide what is broken."""
    if schema.has_pictures:  # no byte is broken
        return train, test, {}
    train, limits = _screened(train, schema, preparation)
    if schema.task == "anomaly" and (steady := steady_limits(train.x, schema.inputs)):
        limits = {**limits, **steady}
        preparation.notes.append(f"{listed(steady)} never changed, so any change is an anomaly.")
    return train, _without_broken(test, schema, preparation), limits


def _screened(
    examples: Examples, schema: Schema, preparation: PreparationRecord
) -> tuple[Examples, Limits]:
    limits = preparation.limits
    length = preparation.samples_as_one or 1
    guarding = guarding_of(schema.task, bool(preparation.samples_as_one))
    found = screen(
        examples,
        schema.inputs,
        schema.targets,
        {**_pixel_limits(examples, schema), **limits},
        length,
        preparation.fills,
        guarding,
    )
    lost = len(examples) - len(found.kept)
    if lost and (2 * lost > len(examples) or not can_learn(found.kept, examples)):
        name = max(found.lost, key=found.lost.__getitem__)
        if name in limits:
            raise InputError(
                f"--limit leaves out {lost} of {len(examples)} rows, or a whole class. "
                "Give each sensor's physical range, in the log's units."
            )
        if 2 * lost > len(examples):
            raise InputError(
                f"{_fault(name, found.codes, limits)} in {found.lost[name]} of {len(examples)} "
                "rows. Leave it out with --ignore, or give a --limit that takes those readings in."
            )
    preparation.codes = found.codes
    for name, count in found.lost.items():
        remedy = " If they are real, give a --limit that takes them in."
        preparation.warnings.append(
            f"{_fault(name, found.codes, limits)} in {count} of the training rows, which were "
            f"left out as glitches.{remedy if name in schema.inputs and name not in limits else ''}"
        )
    return found.kept, found.limits


def _pixel_limits(examples: Examples, schema: Schema) -> Limits:
    """A shape may come to any pixel of a frame, so each accepts what its whole channel has seen.

    A pixel that has read far past that gets no limit, and is judged like any other column.
    """
    if not (image := schema.image) or schema.task == "anomaly":
        return {}
    values = image.channels_last(examples.x)
    # The ends of a usual frame, which one small shape in it reaches and a rare glitch does not.
    low = np.quantile(values.min(axis=1), RARE_FRAMES, axis=0)
    high = np.quantile(values.max(axis=1), 1 - RARE_FRAMES, axis=0)
    room = MOST_MARGIN * (high - low)
    lows, highs = (
        np.repeat(each, image.pixels).astype(np.float32) for each in (low - room, high + room)
    )
    fits = (lows < examples.x.min(axis=0)) & (examples.x.max(axis=0) < highs)
    return {schema.inputs[at]: (float(lows[at]), float(highs[at])) for at in np.flatnonzero(fits)}


def _fault(name: str, codes: Codes, limits: Limits) -> str:
    if name in codes:
        values = " or ".join(f"{value:.7g}" for value in codes[name])
        return f"{name} holds an error code ({values}) or another far reading"
    return f"{name} is {'outside its --limit' if name in limits else 'far from its other values'}"


def _without_broken(test: Examples, schema: Schema, preparation: PreparationRecord) -> Examples:
    """An error code is no more a reading than NaN is. A fault may well pass a limit, though."""
    broken = known_broken(test, schema.inputs, schema.targets, preparation.codes, {})
    impossible = known_broken(test, schema.inputs, schema.targets, {}, preparation.limits)
    broken |= impossible & preparation.is_healthy(test, schema)
    return test.take(~broken)
