"""The rows that the experiments learn from: the pump's, or the user's."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kilonet.data.examples import Examples
from kilonet.data.examples.schema import Schema
from kilonet.data.prepare import prepare
from kilonet.data.pump import STATES, pump_log
from kilonet.data.split import FEWEST_ROWS, VALIDATION_SHARE, hold_out
from kilonet.errors import InputError
from kilonet.graph import Task
from kilonet.learn.scaling import Signature
from kilonet.options import DataOptions
from kilonet.search.problem import Problem

PUMP_ROWS = (600, 300, 300)
MOST_ROWS = 1500  # of each part of a user's log, since the lab trains hundreds of networks
PUMP_STATES = (
    "The data is a simulated pump. From flow and pressure, the network must find its state: "
    "normal, wear or severe. Guessing gets one row in three correct."
)
PUMP_HEAD = (
    "The data is a simulated pump. From flow and pressure, the network must predict its head: "
    "the pressure as a percentage of the rated pressure at that flow."
)


@dataclass(frozen=True)
class Subject:
    signature: Signature
    train: Examples
    validation: Examples
    test: Examples


def pump(seed: int, task: Task = "classify") -> Subject:
    """Fresh readings. The target is the pump's state, or its head as a number."""
    classify = task == "classify"
    logs = [pump_log(rows, len(PUMP_ROWS) * seed + part) for part, rows in enumerate(PUMP_ROWS)]
    train, validation, test = (
        Examples(log.readings, log.states if classify else log.head[:, None], 0 * log.states)
        for log in logs
    )
    schema = Schema(
        task=task,
        inputs=("flow", "pressure"),
        input_units=("l/min", "bar"),
        targets=("state" if classify else "head",),
        target_units=("" if classify else "%",),
        classes=STATES if classify else (),
    )
    return Subject(Problem(schema, train).signature, train, validation, test)


def three_rows() -> Subject:
    x = np.array([[1, 0], [0, 0], [0, 1]], np.float32)
    train = Examples(x, np.array([1, 0, 0]), np.zeros(len(x), np.int64))
    schema = Schema(task="classify", inputs=("x1", "x2"), targets=("y",), classes=("0", "1"))
    return Subject(Problem(schema, train).signature, train, train.take(np.arange(0)), train)


def from_logs(logs: Sequence[Path], options: DataOptions) -> Subject:
    """Read and split as `train` does."""
    prepared = prepare(logs, options)
    problem = Problem.of(prepared)
    train, validation = hold_out(problem.weighted_examples, VALIDATION_SHARE)
    if not (validation and prepared.test):
        raise InputError(
            f"The log has too few usable rows to score an experiment on. Give at least "
            f"{2 * FEWEST_ROWS}, or leave --data out to use the pump."
        )
    parts = (part.thinned(MOST_ROWS) for part in (train, validation, prepared.test))
    return Subject(problem.signature, *parts)
