"""What the user asked of the learning, and the defaults that fill the gaps."""

from math import ceil
from typing import Any

from kilonet.errors import InputError
from kilonet.learn.settings import Settings
from kilonet.options import LearningOptions

STEPS = 6000  # of the optimiser, unless the epochs are given
MOST_EPOCHS = 1000  # so that a tiny log does not get all those steps
SMALL_BATCH, LARGE_BATCH, MANY_ROWS = 32, 128, 2000  # a large batch is quicker, where rows allow it
WEIGHT_DECAY = 0.01  # AdamW's usual one
DEFAULT_RATES = {"adam": 0.01, "sgd": 0.1, "momentum": 0.02, "full-batch": 0.5}


def check_options(options: LearningOptions) -> None:
    """Refuse a bad value before any work is done."""
    Settings(**given_settings(options))
    if (share := options.false_alarms) is not None and not 1e-6 <= share <= 0.5:
        raise InputError(f"--false-alarms takes a share such as 0.01, not {share}.")
    if options.model not in ("auto", "dense", "conv", "trees"):
        raise InputError(f"--model takes auto, dense, conv or trees, not {options.model!r}.")
    if options.model == "trees" and (given := network_options(options)):
        raise InputError(f"--model trees does not go with {given[0]}. Leave one of them out.")
    if options.unknown not in (None, "off", "loose", "normal", "strict"):
        raise InputError(f"--unknown takes off, loose, normal or strict, not {options.unknown!r}.")
    if options.effort not in ("quick", "normal", "thorough"):
        raise InputError(f"The effort must be quick, normal or thorough, not {options.effort!r}.")


def given_settings(options: LearningOptions) -> dict[str, Any]:
    given = {name: value for name, value in vars(options).items() if value is not None}
    return {
        name: value
        for name, value in given.items()
        if name not in ("effort", "false_alarms", "model", "recall", "unknown")
    }


def network_options(options: LearningOptions) -> list[str]:
    """The flags among those given that only a network has a use for."""
    usual = given_settings(LearningOptions())
    return [
        f"--{'no-' * (value is False)}{name.replace('_', '-')}"
        for name, value in given_settings(options).items()
        if name != "seed" and value != usual.get(name)
    ]


def dense_options(options: LearningOptions) -> list[str]:
    """Those of them that convolutions have no use for either."""
    return [
        each for each in network_options(options) if each not in ("--epochs", "--learning-rate")
    ]


def settings_for(options: LearningOptions, classify: bool, rows: int) -> Settings:
    """With kilonet's choices for this many training rows."""
    if not classify and options.loss == "cross-entropy":
        raise InputError("The cross-entropy loss is for classes. A numeric target takes mse.")
    optimizer = options.optimizer or "adam"
    batch_size = options.batch_size or (SMALL_BATCH if rows < MANY_ROWS else LARGE_BATCH)
    batches = 1 if optimizer == "full-batch" else ceil(rows / batch_size)
    defaults: dict[str, Any] = {
        "loss": "cross-entropy" if classify else "mse",
        "learning_rate": DEFAULT_RATES[optimizer],
        "batch_size": batch_size,
        "epochs": min(max(ceil(STEPS / batches), 2), MOST_EPOCHS),
        "anneal": options.learning_rate is None,
        "weight_decay": WEIGHT_DECAY if optimizer == "adam" and options.l2 is None else 0.0,
    }
    return Settings(**(defaults | given_settings(options)))
