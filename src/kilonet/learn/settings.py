"""Everything that decides one training run."""

from collections.abc import Collection
from dataclasses import dataclass
from math import isfinite
from numbers import Integral, Real

from kilonet.errors import InputError
from kilonet.graph.ops import ACTIVATIONS
from kilonet.learn.initial import initial_rule
from kilonet.learn.losses import LOSS_NAMES
from kilonet.learn.optimizers import OPTIMIZERS
from kilonet.results.record import Hyperparameters

MOST_LAYERS = 64
WIDEST_LAYER = 4096
MOST_EPOCHS = 1_000_000
LEAST_PATIENCE = 30  # epochs: the validation loss can stall for a while and then fall again


@dataclass(frozen=True)
class Settings(Hyperparameters):
    """Hyperparameters that have been checked."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "activation", str(self.activation).replace("_", "-"))
        _choose("activation", self.activation, ACTIVATIONS)
        _choose("loss", self.loss, LOSS_NAMES)
        _choose("optimizer", self.optimizer, OPTIMIZERS)
        initial_rule(self.init, self.activation)
        widths_fit = all(_whole(width, 1, WIDEST_LAYER) for width in self.hidden)
        _require(
            widths_fit and len(self.hidden) <= MOST_LAYERS,
            f"hidden takes up to {MOST_LAYERS} widths of 1 to {WIDEST_LAYER}",
            self.hidden,
        )
        rate, dropout = self.learning_rate, self.dropout
        _require(_finite(rate) and rate > 0, "The learning rate must be above 0", rate)
        _require(_finite(self.l2) and self.l2 >= 0, "l2 must be 0 or more", self.l2)
        _require(_finite(dropout) and 0 <= dropout < 1, "dropout must be 0 to under 1", dropout)
        _require(_whole(self.batch_size, 1), "The batch size must be 1 or more", self.batch_size)
        _require(
            _whole(self.epochs, 1, MOST_EPOCHS), f"epochs must be 1 to {MOST_EPOCHS}", self.epochs
        )
        _require(_whole(self.seed, 0), "The seed must be a whole number from 0", self.seed)

    def rows_per_step(self, rows: int) -> int:
        return rows if self.optimizer == "full-batch" else min(self.batch_size, rows)

    @property
    def patience(self) -> int:
        """How many epochs without a better validation loss end the run."""
        # An annealed run does its best work in the last epochs, so it is never cut short.
        return self.epochs if self.anneal else max(LEAST_PATIENCE, self.epochs // 4)


def _finite(value: object) -> bool:
    return isinstance(value, Real) and isfinite(value)


def _whole(value: object, low: int, high: int = 2**63 - 1) -> bool:
    return isinstance(value, Integral) and low <= int(value) <= high


def _require(holds: bool, rule: str, value: object) -> None:
    if not holds:
        raise InputError(f"{rule}, not {value!r}.")


def _choose(what: str, value: str, choices: Collection[str]) -> None:
    known = isinstance(value, str) and value in choices
    _require(known, f"The {what} must be one of {', '.join(choices)}", value)
