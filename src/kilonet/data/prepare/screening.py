"""Leave broken readings out of both parts, and find the limits that keep them outside the guard."""

from kilonet.data.examples import Examples
from kilonet.data.examples.healthy import steady_limits
from kilonet.data.examples.outliers import Codes, known_broken, screen
from kilonet.data.examples.ranges import guarding_of
from kilonet.data.examples.schema import Schema
from kilonet.data.prepare.record import PreparationRecord
from kilonet.data.split import can_learn
from kilonet.data.table.names import listed
from kilonet.errors import InputError
from kilonet.options import Limits


def screened(
    train: Examples, test: Examples, schema: Schema, preparation: PreparationRecord
) -> tuple[Examples, Examples, Limits]:
    """Only the training rows decide what is broken."""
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
        examples, schema.inputs, schema.targets, limits, length, preparation.fills, guarding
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
