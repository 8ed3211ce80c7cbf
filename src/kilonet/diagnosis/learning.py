"""Checks of how the network learnt."""

from dataclasses import replace

import numpy as np

from kilonet.data.examples import Examples
from kilonet.diagnosis.case import Case
from kilonet.diagnosis.data import FEWEST_ROWS_TO_JUDGE, NOT_LEARNT, TOO_FEW_ROWS
from kilonet.diagnosis.outcome import NotChecked, Outcome
from kilonet.graph import Model
from kilonet.graph.arrays import Doubles
from kilonet.search.run import train_network

FEW_EPOCHS = 20  # a shorter run may have ended before it could learn
LATE_PART = 5  # the last fifth of the epochs shows where the loss ended
# Margins, as shares of the loss of guessing: a loss near zero doubles by noise alone.
CLIMB_MARGIN, OVERFIT_MARGIN = 0.2, 0.05
VANISHED = 1e-3  # of the last layer's gradient: a first layer with less barely moves
DEAD_SHARE = 0.6  # of a layer; some dead neurons are normal with ReLU
ROWS_COMPARED, DECIMALS_COMPARED = 200, 5  # neurons that agree so far are copies, rounding aside
STANDARD_ERRORS = 1.5  # taken off the loss on new rows, so that a few bad ones raise no warning
WORSE_THAN_CHANCE = 1.2  # times the loss of guessing, with room for an unlucky sample of rows
SAME_ERROR = 0.97  # of a straight line's error: a smaller gain is the luck of the run


def stuck(case: Case) -> str:
    if case.learnt:
        return ""
    settings = case.settings
    if diverging(case) or vanishing(case) or dead(case) or identical(case):
        remedy = "The next warning has the likely cause."
    elif settings.init not in ("auto", "he", "xavier"):
        remedy = f"Weights that start as {settings.init} may be the cause: leave --init to kilonet."
    elif settings.activation in ("identity", "step"):
        remedy = f"{settings.activation} layers cannot learn a curve: use --activation relu."
    elif not settings.normalize:
        remedy = "Raw readings are too large or small to learn from: leave --no-normalize out."
    elif not settings.anneal or settings.epochs < FEW_EPOCHS:
        remedy = "Leave --learning-rate and --epochs to kilonet, or raise them."
    else:
        remedy = "The inputs may say nothing about the target. Check the labels, or add sensors."
    return (
        f"The loss is stuck at chance ({case.train_loss:.3g}; guessing gives "
        f"{case.chance_loss:.3g}), so the model has learnt next to nothing. {remedy}"
    )


def diverging(case: Case) -> str:
    history = case.run.history
    losses = np.array(history.train_loss)
    late = np.median(losses[-max(1, len(losses) // LATE_PART) :])
    leapt = losses.max() > 2 * max(history.first_loss, case.chance_loss)
    climbed = late > 2 * losses.min() + CLIMB_MARGIN * case.chance_loss
    if not (leapt or climbed):
        return ""
    rate = case.settings.learning_rate
    return (
        f"Training began to diverge: the loss rose to {losses.max() if leapt else late:.3g}, "
        f"because steps of {rate:g} overshoot. Try --learning-rate {rate / 10:g}."
    )


def vanishing(case: Case) -> Outcome:
    if not case.settings.hidden:
        return _no_neurons(case)
    if case.settings.activation == "step":
        return (
            "The gradients vanish: the step activation has no slope, so the hidden layers never "
            "learn. Use --activation relu."
        )
    _, gradient = case.run.dense.loss_and_gradient(case.batch(case.train), case.loss)
    sizes = [np.sqrt(np.mean(layer**2)) for layer in case.run.dense.by_layer(gradient)[0]]
    if case.train_loss < case.chance_loss / 2 or not sizes[0] < VANISHED * sizes[-1]:
        return ""
    return (
        f"The gradients vanish on their way back: {sizes[-1]:.1e} at the last layer, "
        f"{sizes[0]:.1e} at the first, which barely learns. "
        "Use --activation relu with --init he, or fewer layers."
    )


def dead(case: Case) -> Outcome:
    if not case.settings.hidden:
        return _no_neurons(case)
    for number, outputs in enumerate(case.hidden_outputs, 1):
        count = int((np.ptp(outputs, axis=0) < 1e-9).sum())
        if count > DEAD_SHARE * outputs.shape[1]:
            return (
                f"{count} of the {outputs.shape[1]} neurons in layer {number} are dead: they give "
                "the same output for every row. Lower --learning-rate or --l2, "
                "and leave --init to kilonet."
            )
    return ""


def identical(case: Case) -> Outcome:
    if not case.settings.hidden:
        return _no_neurons(case)
    for number, outputs in enumerate(case.hidden_outputs, 1):
        alive = outputs[:ROWS_COMPARED, np.ptp(outputs, axis=0) >= 1e-9]
        distinct = np.unique(alive.round(DECIMALS_COMPARED), axis=1).shape[1] if alive.size else 0
        if 2 * distinct <= alive.shape[1] and alive.size and alive.any(axis=0).all():
            return (
                f"The {alive.shape[1]} neurons in layer {number} are identical copies of only "
                f"{distinct}: neurons that start alike stay alike. Leave --init to kilonet."
            )
    return ""


def overfitting(case: Case) -> Outcome:
    if not case.unseen:
        return NotChecked("No rows were held out of training.")
    batch = case.batch(case.unseen)
    losses = case.loss(case.network.forward(batch.x)[-1], batch.targets)[0]
    surely = losses.mean() - STANDARD_ERRORS * losses.std() / np.sqrt(len(losses))
    memorised = surely > 2 * case.train_loss + OVERFIT_MARGIN * case.chance_loss
    if not (memorised or (case.learnt and surely > WORSE_THAN_CHANCE * case.chance_loss)):
        return ""
    remedy = "Log more, in more conditions"
    if not (case.searched or case.run.boosting):  # which has tried the rest
        remedy += ", or try a smaller --hidden, --l2 0.001 or --dropout 0.2"
        remedy += "" if case.settings.early_stopping else ", and keep early stopping on"
    return (
        f"The loss is {case.train_loss:.3g} on training rows but {losses.mean():.3g} on new ones: "
        "the model is overfitting, or conditions changed between the two. "
        f"{remedy}."
    )


def no_better_than_linear(case: Case) -> Outcome:
    if not case.settings.hidden:
        return _no_neurons(case)
    if case.searched:
        return NotChecked("The search has already compared this network with a straight line.")
    if case.run.recall:
        return NotChecked("--recall adds errors on purpose, so the comparison would be unfair.")
    if len(case.unseen) < FEWEST_ROWS_TO_JUDGE:
        return TOO_FEW_ROWS
    if not case.learnt:
        return NOT_LEARNT
    # The very run that --hidden none would make.
    run, test = case.run, case.test or case.unseen
    straight = train_network(
        run.scaling.signature, run.train, run.validation, replace(case.settings, hidden=())
    )
    line = straight.frozen()
    ours, theirs = (_errors(model, test) for model in (case.model, line))
    if case.settings.activation == "identity" and ours[0] >= SAME_ERROR * theirs[0]:
        remedy = "Layers without an activation add up to one line: use --activation relu."
    elif (theirs <= ours).all():
        shown = "gets {:.1%} wrong" if case.classify else "has an RMSE of {:.3g} deviations"
        remedy = (
            f"It {shown.format(ours[0])}, and with --hidden none it {shown.format(theirs[0])}, "
            "for less; if that is too poor, add sensors."
        )
    else:
        return ""
    return f"The network is no better than a straight line on new rows. {remedy}"


def _no_neurons(case: Case) -> NotChecked:
    if case.run.boosting:
        return NotChecked("Trees have no neurons and no layers.")
    if case.train.extent > 1 or case.model.image:
        return NotChecked("No hidden layer follows the features or the convolutions.")
    return NotChecked("The network has no hidden layer.")


def _errors(model: Model, examples: Examples) -> Doubles:
    """The error that the score gives, then the same with each class or target counting alike."""
    if not model.classes:
        misses = np.nan_to_num(model.forward(examples.x) - examples.y)
        squares, variances = np.mean(misses**2, axis=0), examples.y.var(axis=0) + 1e-30
        return np.sqrt([squares.sum() / variances.sum(), np.mean(squares / variances)])
    wrong = model.classify(examples.x) != examples.y
    by_class = [wrong[examples.y == label].mean() for label in np.unique(examples.y)]
    return np.array([wrong.mean(), np.mean(by_class)])
