"""What the user asked of the learning, and the defaults that fill the gaps."""

from dataclasses import dataclass
from math import ceil
from typing import Any

from kilonet.errors import InputError
from kilonet.learn.settings import Settings
from kilonet.model import Task

STEPS = 6000  # of the optimiser, unless the epochs are given
DEFAULT_RATES = {"adam": 0.01, "sgd": 0.1, "momentum": 0.02, "full-batch": 0.5}


@dataclass(frozen=True)
class LearningOptions:
    """None leaves the choice to kilonet."""

    hidden: tuple[int, ...] | None = None
    activation: str | None = None
    loss: str | None = None
    optimizer: str | None = None
    learning_rate: float | None = None
    batch_size: int | None = None
    epochs: int | None = None
    init: str | None = None
    l2: float | None = None
    dropout: float | None = None
    seed: int = 0
    normalize: bool = True
    shuffle: bool = True
    early_stopping: bool = True
    effort: str = "normal"
    false_alarms: float = 0.01  # the share of healthy rows that an anomaly model may flag

    def __post_init__(self) -> None:
        Settings(**self.given)  # refuses a bad value before any work is done
        if not 1e-6 <= self.false_alarms <= 0.5:
            raise InputError(f"--false-alarms takes a share such as 0.01, not {self.false_alarms}.")
        if self.effort not in ("quick", "normal", "thorough"):
            raise InputError(f"The effort must be quick, normal or thorough, not {self.effort!r}.")

    @property
    def given(self) -> dict[str, Any]:
        chosen = {name: value for name, value in vars(self).items() if value is not None}
        del chosen["effort"], chosen["false_alarms"]
        return chosen

    def settle(self, task: Task, rows: int) -> Settings:
        """The settings for this many training rows."""
        if task == "regress" and self.loss == "cross-entropy":
            raise InputError("The cross-entropy loss is for classes. A numeric target takes mse.")
        optimizer = self.optimizer or "adam"
        batch_size = self.batch_size or (32 if rows < 2000 else 128)
        batches = 1 if optimizer == "full-batch" else ceil(rows / batch_size)
        defaults: dict[str, Any] = {
            "loss": "cross-entropy" if task == "classify" else "mse",
            "learning_rate": DEFAULT_RATES[optimizer],
            "batch_size": batch_size,
            "epochs": min(max(ceil(STEPS / batches), 2), 1000),
            "anneal": self.learning_rate is None,
            "weight_decay": 0.01 if optimizer == "adam" and self.l2 is None else 0.0,
        }
        return Settings(**(defaults | self.given))
