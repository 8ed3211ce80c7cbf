"""The options that say how a network learns."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass

from kilonet.options import grammar
from kilonet.options.declare import option

FALSE_ALARMS = 0.01  # the share of healthy rows that an anomaly model may flag


@dataclass(eq=False, repr=False)
class NetworkOptions:
    """They are the estimators' parameters too, which scikit-learn must be able to set."""

    hidden: Sequence[int] | int | None = option(
        "The hidden layers' widths, or none. [default: searched]", "20,10", parse=grammar.widths
    )
    _: KW_ONLY
    activation: str | None = option(
        "relu, leaky-relu, sigmoid, tanh, identity or step. [default: relu]", "NAME"
    )
    loss: str | None = option("cross-entropy or mse.", "NAME")
    optimizer: str | None = option("adam, sgd, momentum or full-batch.", "NAME")
    learning_rate: float | None = option("A constant step size.", "RATE")
    batch_size: int | None = option("Rows to a step.", "N")
    epochs: int | None = option("The most passes over the rows.", "N")
    init: str | None = option("he, xavier, zeros, constant:VALUE or normal:SPREAD.", "RULE")
    l2: float | None = option("The penalty on squared weights.", "STRENGTH")
    dropout: float | None = option("Neurons silenced at each step.", "SHARE")
    normalize: bool = option("Scale the inputs for learning.", default=True)
    shuffle: bool = option("Reorder the rows each epoch.", default=True)
    early_stopping: bool = option("Keep the epoch that validates best.", default=True)
    effort: str = option(
        "How much work to spend on learning.", "quick|normal|thorough", default="normal"
    )


@dataclass(eq=False)
class LearningOptions(NetworkOptions):
    _: KW_ONLY
    model: str = option(
        "The kind of model. auto takes the best by validation.",
        "auto|dense|conv|trees",
        default="auto",
    )
    seed: int = option("The same seed gives the same bytes.", "N", default=0)
    false_alarms: float | None = option(
        f"Healthy rows that may be flagged. [default: {FALSE_ALARMS}]", "SHARE"
    )
    recall: Mapping[str, float] = option(
        "Move the decision until so much of a class is caught.",
        "CLASS=SHARE",
        default={},
        parse=grammar.recalls,
    )
    unknown: str | None = option(
        "Refuse what is unlike training. [default: normal; loose for images; off for rows]",
        "off|loose|normal|strict",
    )
