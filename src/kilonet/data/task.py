"""Whether a target is a class or a quantity."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from kilonet.data.labels import read_labels
from kilonet.data.table import Column
from kilonet.errors import InputError

Task = Literal["classify", "regress"]


def choose_task(
    targets: list[Column], usable: NDArray[np.bool_], asked: str | None
) -> tuple[Task, tuple[str, ...], tuple[str, ...]]:
    values = np.unique(targets[0].numbers[np.isfinite(targets[0].numbers)])
    few = len(values) <= 20 and bool((values % 1 == 0).all())
    if asked == "regress" or (asked is None and (len(targets) > 1 or not few)):
        return "regress", (), ()
    classes = read_labels(targets[0]).classes
    if len(classes) < 2:
        raise InputError(f"{targets[0].name!r} holds only one class. Log at least two.")
    return "classify", classes, ()
