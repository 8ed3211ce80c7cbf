"""report.html: a view of report.json, with plots of the frozen model.

To add a section, write templates/sections/NAME.html.j2 and list it in SECTIONS. It sees `report`
and whatever `report_page` adds to the context. One that renders to nothing is left out.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from markupsafe import Markup

from kilonet.model import Model
from kilonet.report import all_day
from kilonet.report.answer_plots import answer_plots, confusion_map
from kilonet.report.markup import templates
from kilonet.report.plot_data import PlotData
from kilonet.report.plots import Curve, Plot, line_plot
from kilonet.report.signal_plots import signal_plots
from kilonet.report.trials_plot import trials_plot
from kilonet.report.verdict import verdict
from kilonet.report.wording import Report

SECTIONS = {
    "learning": "Learning",
    "search": "Search",
    "answers": "Answers",
    "all_day": "Running all day",
    "signals": "Signals",
    "inputs": "Inputs",
    "data": "Data",
    "split": "Split",
    "diagnosis": "Diagnosis",
    "cost": "Cost on the chip",
    "layers": "Layers",
    "proof": "Proof",
    "usage": "Calling the C",
}
MOST_CLASSES_IN_A_MATRIX = 12
MOST_MISTAKES_LISTED = 10


@dataclass(frozen=True)
class PagePart:
    name: str
    title: str
    body: Markup


@dataclass(frozen=True)
class Mistake:
    true: str
    predicted: str
    rows: int


def report_page(report: Report, model: Model, plots: PlotData) -> str:
    confusion = (report["test"] or {}).get("confusion", [])
    too_wide = len(confusion) > MOST_CLASSES_IN_A_MATRIX
    context = {
        "report": report,
        "verdict": verdict(report),
        "curves": _curves(report),
        "alarms": _alarms(report),
        "trials": trials_plot(report),
        "answer_plots": answer_plots(model, plots),
        "all_day": all_day,
        "trade_offs": _trade_offs(report),
        "signal_plots": signal_plots(model, plots),
        "confusion_map": confusion_map(confusion) if too_wide else None,
        "mistakes": _mistakes(report, confusion),
    }

    def render(name: str, **more: object) -> str:
        return templates().get_template(f"{name}.html.j2").render(context | more)

    sections = [
        PagePart(name, title, Markup(render(f"sections/{name}")))
        for name, title in SECTIONS.items()
    ]
    return render("report", sections=[section for section in sections if section.body.strip()])


def _curves(report: Report) -> Plot | None:
    if not (curves := report.get("curves")):
        return None
    parts = {"training rows": curves["train_loss"], "validation rows": curves["validation_loss"]}
    lines = [Curve(label, curves["epochs"], losses) for label, losses in parts.items() if losses]
    kept = (f"epoch {curves['kept_epoch']:,}, which was kept", curves["kept_epoch"])
    caption = "The loss says how wrong the model is. It should fall, then level off."
    if curves["validation_loss"]:
        caption += " If it rises on validation rows alone, the model is memorising."
    if report.get("folds"):
        caption += " These are one fold's curves; the shipped model then learnt from every row."
    return line_plot(
        "Learning curves",
        "trees" if report["trees"] else "epoch",
        "loss",
        lines,
        log=True,
        mark=None if report.get("folds") or report["trees"] else kept,
        caption=caption,
    )


def _alarms(report: Report) -> Plot | None:
    if not (counts := (report["test"] or {}).get("histogram")):
        return None
    middles = [(low + high) / 2 for low, high in pairwise(counts["edges"])]
    lines = [
        Curve(kind, middles, counts[kind]) for kind in ("healthy", "faulty") if any(counts[kind])
    ]
    caption = "The last point takes every higher score too."
    return line_plot(
        "Scores", "score", "test rows", lines, mark=("the threshold", 0), caption=caption
    )


def _trade_offs(report: Report) -> list[Plot]:
    plots = []
    for each in report["recall_targets"]:
        false_alarms, caught = 100 * np.array(each["curve"]).T
        plots.append(
            line_plot(
                f"The cost of catching {each['label']}",
                "false alarms, %",
                "caught, %",
                [Curve(each["label"], false_alarms, caught)],
                mark=("the decision that ships", 100 * each["after"][0]),
                caption="On validation data. A false alarm is this answer for another class.",
            )
        )
    return plots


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
