"""Change a saved model's precision, and keep its report true."""

from dataclasses import asdict, replace

from kilonet.data.examples import Examples
from kilonet.data.names import matches
from kilonet.data.schema import Schema, select_examples, select_readings
from kilonet.data.split import TEST_SHARE, hold_out
from kilonet.data.table import Table
from kilonet.errors import InputError
from kilonet.model import Model
from kilonet.model.file_format import SavedModel
from kilonet.model.scores import score
from kilonet.search.precision import to_int8


def schema_of(saved: SavedModel) -> Schema:
    model = saved.model
    return Schema(
        task=model.task,
        inputs=tuple(model.inputs),
        targets=tuple(target.name for target in model.targets),
        classes=model.labels,
        group=saved.training.get("data", {}).get("group"),
    )


def labelled_rows(saved: SavedModel, table: Table | None) -> Examples | None:
    """The table's examples, if it has the model's targets."""
    schema = schema_of(saved)
    if table is None or not all(matches(name, table.names) for name in schema.targets):
        return None
    return select_examples(table, schema)[0] or None


def convert(
    saved: SavedModel, precision: str, data: Table | None, test_table: Table | None
) -> tuple[SavedModel, Examples | None]:
    """The model at that precision, and the test rows that scored it, if there are any."""
    test = labelled_rows(saved, test_table)
    if test_table and not test:
        raise InputError("The --test files have no row with the model's inputs and target.")
    examples = labelled_rows(saved, data)
    if examples and examples.fingerprint == saved.training.get("data", {}).get("split_from"):
        examples, held_out = hold_out(examples, TEST_SHARE, keep_groups=2)  # as training did
        test = test or held_out
    if precision == saved.model.precision and not test_table:
        return saved, None

    model: Model = saved.model
    training = dict(saved.training)
    if precision != model.precision:
        model = replace(model, integer=None)
        training.pop("quantization", None)
    if precision != model.precision:
        if data is None:
            raise InputError(
                "Turning a float model into int8 needs rows, to calibrate it and to check what "
                "it loses. Add --data FILE, such as the log that it was trained on."
            )
        x, y = (examples.x, examples.y) if examples else (select_readings(data, model.inputs), None)
        model, quantization = to_int8(model, x, y)
        training["quantization"] = asdict(quantization)
    # The earlier score is another model's, so it stays only if it can be measured again.
    training["test"] = (test and asdict(score(model, test.x, test.y, (examples or test).y))) or None
    if "rows" in training:
        training["rows"] = training["rows"] | {"test": len(test or ())}
    return replace(saved, model=model, training=training), test
