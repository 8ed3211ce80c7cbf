"""report.html: a view of report.json, with plots of the frozen model.

To add a section, write templates/sections/NAME.html.j2 and list it in SECTIONS. It sees `report`
and whatever `report_page` adds to the context. One that renders to nothing is left out.
"""

import re
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

from markupsafe import Markup

from kilonet.model import Model
from kilonet.report.answer_plots import Rows, answer_plots, confusion_map
from kilonet.report.markup import templates
from kilonet.report.plots import Line, Plot, line_plot
from kilonet.report.signal_plots import signal_plots
from kilonet.report.trials_plot import trials_plot
from kilonet.report.verdict import verdict
from kilonet.report.wording import Report

SECTIONS = {
    "learning": "Learning",
    "search": "Search",
    "answers": "Answers",
    "signals": "Signals",
    "inputs": "Inputs",
    "data": "Data",
    "split": "Split",
    "diagnosis": "Diagnosis",
    "cost": "Cost on the chip",
    "proof": "Proof",
    "usage": "Calling the C",
}
MOST_CLASSES_IN_A_MATRIX = 12
MOST_MISTAKES_LISTED = 10


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    body: Markup


@dataclass(frozen=True)
class Mistake:
    true: str
    predicted: str
    rows: int


def report_page(
    report: Report,
    model: Model,
    test: Rows | None = None,
    earlier: Path | None = None,
    windows: tuple[Any, Any] | None = None,
) -> str:
    """`earlier` is where the page that this one replaces would be. Its plots of rows are kept."""
    confusion = (report["test"] or {}).get("confusion", [])
    too_wide = len(confusion) > MOST_CLASSES_IN_A_MATRIX
    network = replace(model, front=None)  # `test` holds features where there are windows
    context = {
        "report": report,
        "verdict": verdict(report),
        "curves": _curves(report),
        "alarms": _alarms(report),
        "trials": trials_plot(report),
        "answer_plots": _kept(
            "test rows", model, _figures(answer_plots(network, test)) if test else None, earlier
        )
        or Markup(_figures(answer_plots(network, None))),
        "signal_plots": _kept(
            "signals", model, windows and _figures(signal_plots(model, *windows)), earlier
        ),
        "confusion_map": confusion_map(confusion) if too_wide else None,
        "mistakes": _mistakes(report, confusion),
    }

    def render(name: str, **more: object) -> str:
        return templates().get_template(f"{name}.html.j2").render(context | more)

    sections = [
        Section(name, title, Markup(render(f"sections/{name}"))) for name, title in SECTIONS.items()
    ]
    return render("report", sections=[section for section in sections if section.body.strip()])


def _figures(plots: list[Plot]) -> str:
    figure = templates().get_template("parts.html.j2").module.figure  # type: ignore[attr-defined]
    return "".join(map(figure, plots))


def _kept(what: str, model: Model, figures: str | None, earlier: Path | None) -> Markup:
    """A model file keeps no rows, so plots of them are marked for `export` to find again."""
    start, end = f"<!-- {what} of {model.digest} -->", f"<!-- end of {what} -->"
    if figures is not None:
        return Markup(figures and f"{start}{figures}{end}")
    page = earlier.read_text("utf-8", errors="replace") if earlier and earlier.is_file() else ""
    kept = re.search(f"{start}.*?{end}", page, re.DOTALL)
    return Markup(kept[0] if kept else "")


def _curves(report: Report) -> Plot | None:
    if not (curves := report.get("curves")):
        return None
    parts = {"training rows": curves["train_loss"], "validation rows": curves["validation_loss"]}
    lines = [Line(label, curves["epochs"], losses) for label, losses in parts.items() if losses]
    kept = (f"epoch {curves['kept_epoch']:,}, which was kept", curves["kept_epoch"])
    caption = "The loss says how wrong the network is. It should fall, then level off."
    if curves["validation_loss"]:
        caption += " If it rises on validation rows alone, the network is memorising."
    if report.get("folds"):
        caption += " These are one fold's curves; the shipped network then learnt from every row."
    return line_plot(
        "Learning curves",
        "epoch",
        "loss",
        lines,
        log=True,
        mark=None if report.get("folds") else kept,
        caption=caption,
    )


def _alarms(report: Report) -> Plot | None:
    if not (counts := (report["test"] or {}).get("histogram")):
        return None
    middles = [(low + high) / 2 for low, high in pairwise(counts["edges"])]
    lines = [
        Line(kind, middles, counts[kind]) for kind in ("healthy", "faulty") if any(counts[kind])
    ]
    caption = "The last point takes every higher score too."
    return line_plot(
        "Scores", "score", "test rows", lines, mark=("the threshold", 0), caption=caption
    )


def _mistakes(report: Report, confusion: list[list[int]]) -> list[Mistake]:
    classes = report["classes"]
    answers = [*classes, report["refusal"]]
    mistakes = [
        Mistake(classes[true], answers[predicted], rows)
        for true, counts in enumerate(confusion)
        for predicted, rows in enumerate(counts)
        if rows and predicted != true
    ]
    return sorted(mistakes, key=lambda mistake: -mistake.rows)[:MOST_MISTAKES_LISTED]
