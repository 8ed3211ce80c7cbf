"""What the naming of any imported network needs.

The options come first, then what the file or an earlier import states. Anything else is a guess,
which labelled data may correct.
"""

from collections.abc import Sequence
from typing import NamedTuple

from kilonet.data.table.names import listed
from kilonet.errors import InputError
from kilonet.graph import Model
from kilonet.graph.arrays import Floats, Integers
from kilonet.jobs.data import Data
from kilonet.jobs.importing import evidence
from kilonet.jobs.output_files import same_weights
from kilonet.results.scores import TestSet

IN_SORTED_ORDER = "The network names no classes, so they are taken in sorted order:"


class Named(NamedTuple):
    model: Model
    data: Data | None = None
    test: TestSet | None = None  # the part of that which scores it


def earlier_import(network: Model, earlier: Sequence[Model]) -> Model | None:
    """This very network, among the output folder's models."""
    alike = (each for each in earlier if type(each.input) is type(network.input))
    return next((each for each in alike if same_weights(each, network)), None)


def counted(flag: str, names: Sequence[str], count: int, what: str) -> list[str]:
    if len(names) != count or len(set(names)) < count:
        raise InputError(
            f"The network has {count} {what}, and the names are {listed(names)}. "
            f"Give {flag} a different name for each, in the network's order."
        )
    return list(names)


def taken_in_order(what: str, names: Sequence[str]) -> str:
    return f"The network names no {what}, so they are taken in order: {listed(names)}."


def tested_classes(
    network: Model, labels: Sequence[str], origin: str, x: Floats, y: Integers
) -> tuple[Sequence[str], str]:
    """The labels and where they came from, unless another order is clearly right more often.

    `y` indexes the labels, and is -1 for any other.
    """
    order = evidence.class_order(network, *evidence.sample(x, y))
    if order == sorted(order) or len(labels) != len(order):
        return labels, origin
    return [labels[at] for at in order], "The data shows that the classes' order is"


def guessed_classes(labels: Sequence[str], origin: str) -> str:
    return f"{origin} {listed(labels)}. If that is wrong, give --classes."
