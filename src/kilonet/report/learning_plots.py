"""The loss by epoch, and what ties it to the shipped model."""

from kilonet.report.document import Report
from kilonet.report.plots import Curve, Plot, line_plot
from kilonet.results.record import Curves


def learning_curves(report: Report) -> Plot | None:
    if not (curves := report.training.curves):
        return None
    parts = {"training": curves.train_loss, "validation": curves.validation_loss}
    noun = "stream" if report.detector else report.row
    lines = [
        Curve(f"{part} {noun}s", curves.epochs, losses) for part, losses in parts.items() if losses
    ]
    caption = "The loss says how wrong the model is. It should fall, then level off."
    if curves.validation_loss:
        caption += " If only the validation loss rises, the model is memorising."
    if report.detector:
        caption += " Training's streams are distorted, so their loss may be the higher one."
    if report.training.folds:
        caption += " These are one fold's curves; the shipped model learnt from all folds."
    kept = (f"epoch {curves.kept_epoch:,}, which was kept", curves.kept_epoch)
    return line_plot(
        "Learning curves",
        "trees" if report.trees else "epoch",
        "loss",
        lines,
        log=True,
        mark=None if report.training.folds or report.trees or report.detector else kept,
        caption=caption,
    )


def epochs(curves: Curves, planned: int, folds: int) -> str:
    drawn, kept = curves.epochs[-1], curves.kept_epoch
    if not folds:
        return f"{drawn:,} of at most {planned:,}; the weights are those of epoch {kept:,}"
    if drawn == planned:
        return f"{planned:,}"
    return f"{planned:,} for the shipped model; the fold in the plot ran for {drawn:,}"
