"""One small log that the tests of reading write in many forms, and what it must give."""

from pathlib import Path

import numpy as np

from kilonet.data.examples.schema import choose_schema, select_examples
from kilonet.data.files.read import read_table
from kilonet.data.table import ReadOptions
from kilonet.options import Selection

LOGS = Path(__file__).parent / "logs"
CLEAN = (LOGS / "clean.csv").read_text()
HEADER, *LINES = CLEAN.splitlines()
ROWS = [line.split(",") for line in LINES]
BODY = CLEAN.partition("\n")[2]
CLASSES = ("normal", "severe", "wear")
X = np.array([row[:2] for row in ROWS], np.float64).astype(np.float32)
Y = [CLASSES.index(row[2]) for row in ROWS]
NAMES = ReadOptions(columns=("flow,pressure,state",))


def each(form, header=""):
    return header + "".join(form.format(*row, n=i + 1) + "\n" for i, row in enumerate(ROWS))


def midway(text, at=20):
    return "\n".join([HEADER, *LINES[:at], text, *LINES[at:], ""])


def assert_clean(table):
    schema = choose_schema(table, Selection(targets=("state",)))
    examples, dropped = select_examples(table, schema)
    assert [name.split(" ")[0].lower() for name in schema.inputs] == ["flow", "pressure"]
    assert schema.classes == CLASSES
    assert examples.x.tolist() == X.tolist()
    assert examples.y.tolist() == Y
    return schema, dropped


def read(content, **options):
    path = Path("log.csv")
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table([path], ReadOptions(**options))
