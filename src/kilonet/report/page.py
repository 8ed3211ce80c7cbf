"""report.html: a view of the report, with plots of the frozen model.

To add a section, write templates/sections/NAME.html.j2 and list it in SECTIONS. It sees `report`
and whatever `report_page` adds to the context. One that renders to nothing is left out.
"""

from dataclasses import dataclass

import numpy as np
from markupsafe import Markup

from kilonet.report import all_day, costs, detections, phrases, tensors
from kilonet.report.adapting import adapting_view
from kilonet.report.anomaly_plots import score_histogram, scores_by_row
from kilonet.report.answer_plots import answer_plots, confusion_map, two_sensors
from kilonet.report.document import Report
from kilonet.report.inspection import lines_by_file
from kilonet.report.learning_plots import epochs, learning_curves
from kilonet.report.markup import templates
from kilonet.report.plot_data import PlotData
from kilonet.report.plots import Curve, Plot, line_plot
from kilonet.report.robustness import robustness_view
from kilonet.report.scores import score_view
from kilonet.report.signal_plots import galleries, mean_spectrum
from kilonet.report.stream_plots import stream_cards, threshold_curves
from kilonet.report.trials_plot import trials_plot
from kilonet.report.usage import class_lines, usage
from kilonet.report.verdict import verdict
from kilonet.results.detection_score import DetectionScore
from kilonet.results.record import AnomalyScore, ClassScore

SECTIONS = {
    "usage": "Calling the C",
    "answers": "Answers",
    "stream": "The stream",
    "missed": "Misses and false events",
    "mistakes": "Where it errs",
    "inputs": "Which sensor matters",
    "signals": "Signals",
    "robustness": "Under disturbance",
    "adapting": "Learning on the device",
    "all_day": "Running all day",
    "diagnosis": "Diagnosis",
    "cost": "Cost on the chip",
    "layers": "Layers",
    "proof": "Proof",
    "data": "Data",
    "split": "Split",
    "search": "Search",
    "learning": "Learning",
}
MOST_CLASSES_IN_A_MATRIX = 12
MOST_MISTAKES_LISTED = 10


@dataclass(frozen=True)
class PagePart:
    name: str
    title: str
    body: Markup


@dataclass(frozen=True)
class MixUp:
    true: str
    predicted: str
    rows: int


def report_page(report: Report, plots: PlotData) -> str:
    model, test = report.model, report.training.test
    confusion = test.confusion if isinstance(test, ClassScore | DetectionScore) else []
    counts = test.histogram if isinstance(test, AnomalyScore) else None
    too_wide = len(confusion) > MOST_CLASSES_IN_A_MATRIX
    typical, worst = galleries(model, plots)
    stretches, close_ups = stream_cards(report, plots)
    context = {
        "report": report,
        "model": model,
        "training": report.training,
        "score": score_view(report),
        "all_day": all_day,
        "costs": costs,
        "detections": detections,
        "phrases": phrases,
        "tensors": tensors,
        "usage": usage(report) + class_lines(report),
        "lost_lines": lines_by_file(report.training.logs),
        "verdict": verdict(report),
        "curves": learning_curves(report),
        "epochs": epochs,
        "alarms": counts and score_histogram(counts, report.row),
        "scores_by_row": counts and scores_by_row(counts, report.row, plots),
        "trials": trials_plot(report),
        "answer_plots": answer_plots(model, plots, report.row),
        "trade_offs": _trade_offs(report),
        "two_sensors": two_sensors(model, plots),
        "typical_windows": typical,
        "worst_windows": worst,
        "wrong_images": plots.images,
        "spectrum": mean_spectrum(model, plots),
        "stretches": stretches,
        "close_ups": close_ups,
        "threshold_curves": threshold_curves(report),
        "robustness": robustness_view(report),
        "adapting": adapting_view(report),
        "has_matrix": not too_wide,
        "confusion_map": confusion_map(confusion) if too_wide and not report.detector else None,
        "mix_ups": _mix_ups(report, confusion),
    }

    def render(name: str, **more: object) -> str:
        return templates().get_template(f"{name}.html.j2").render(context | more)

    sections = [
        PagePart(name, title, Markup(render(f"sections/{name}")))
        for name, title in SECTIONS.items()
    ]
    return render("report", sections=[section for section in sections if section.body.strip()])


def _trade_offs(report: Report) -> list[Plot]:
    plots = []
    across, caption = "false alarms, %", " A false alarm is this answer for another class."
    if report.detector:
        across, caption = "false events for every 100 labelled ones", ""
    for each in report.training.recall_targets:
        false_alarms, caught = 100 * np.array(each.curve).T
        plots.append(
            line_plot(
                f"The cost of catching {each.label}",
                across,
                "caught, %",
                [Curve(each.label, false_alarms, caught)],
                mark=("the decision that ships", 100 * each.after[0]),
                caption=f"On validation data.{caption}",
            )
        )
    return plots


def _mix_ups(report: Report, confusion: list[list[int]]) -> list[MixUp]:
    answers = [*report.model.classes, detections.NOTHING if report.detector else report.refusal]
    mistakes = [
        MixUp(answers[true], answers[predicted], rows)
        for true, counts in enumerate(confusion)
        for predicted, rows in enumerate(counts)
        if rows and predicted != true
    ]
    return sorted(mistakes, key=lambda mistake: -mistake.rows)[:MOST_MISTAKES_LISTED]
