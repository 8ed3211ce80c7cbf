"""The score of new people or machines against the examples that their device has learnt from."""

from dataclasses import dataclass

import numpy as np

from kilonet.graph import Model
from kilonet.report.document import Report
from kilonet.report.plots import Curve, Plot, line_plot
from kilonet.report.wording import amount, counted, percent
from kilonet.results.adapting import AdaptedScore, AdaptingCurve, Obstacle

_MEASURES = {"classify": "accuracy", "regress": "RMSE", "anomaly": "false alarms"}
_OBSTACLES: dict[Obstacle | None, tuple[str, str]] = {  # the cause, and the remedy
    None: (
        "no test has scored this form of the model",
        "Give export a new person's or machine's logs as --test, or give them to kilonet adapt.",
    ),
    "no-groups": (
        "the logs of training or of the test name no groups",
        "Name the people or machines with --group, or with {group} in --name-pattern. "
        "Or give a new one's logs to kilonet adapt.",
    ),
    "known-groups": (
        "training has seen every group of the test",
        "Give the logs of one that training lacks as --test.",
    ),
    "single-takes": (
        "no group has two takes of a class, one to learn from and one to score",
        "Record each class several times for each person or machine.",
    ),
    "too-few": (
        "no group has enough examples both to learn from and to score",
        "Log each person or machine for longer.",
    ),
}


def examples_of(model: Model, count: int) -> str:
    if model.task == "classify":
        return f"{counted(count, 'example')} of each class"
    healthy = "healthy window" if model.window else "healthy row"
    return counted(count, healthy if model.task == "anomaly" else "reference reading")


def change(model: Model, before: AdaptedScore, after: AdaptedScore) -> str:
    """Such as "accuracy from 75.0 % to 92.0 %"."""
    pairs = zip(_figures(model, before).items(), _figures(model, after).values(), strict=True)
    return ", and ".join(f"{measure} from {old} to {new}" for (measure, old), new in pairs)


def _figures(model: Model, point: AdaptedScore) -> dict[str, str]:
    figures, unit = {}, model.targets[0].unit if len(model.targets) == 1 else ""
    if point.score is not None:
        is_share = model.task != "regress"
        shown = percent(point.score) if is_share else amount(point.score, unit)
        figures[_MEASURES[model.task]] = shown
    return figures | ({} if point.caught is None else {"faults caught": percent(point.caught)})


@dataclass(frozen=True)
class AdaptingView:
    report: Report
    found: AdaptingCurve

    @property
    def summary(self) -> str:
        if not self.found.points:
            return f"not scored: {_OBSTACLES[self.found.obstacle][0]}"
        return f"{self._change} after {self._examples}, on {self._groups}"

    @property
    def finding(self) -> str:
        if not self.found.points:
            cause, remedy = _OBSTACLES[self.found.obstacle]
            return f"What learning on the device gains was not measured, since {cause}. {remedy}"
        finding = f"On {self._groups}, learning {self._examples} moves the {self._change}."
        first, last, task = self.found.points[0], self.found.points[-1], self.report.model.task
        gain = ((last.score or 0) - (first.score or 0)) * (1 if task == "classify" else -1)
        if gain <= 0 and (last.caught or 0) <= (first.caught or 0):
            finding += " So these groups gain nothing by it."
        return finding

    @property
    def headings(self) -> list[str]:
        measures = _figures(self.report.model, self.found.points[0])
        return ["examples", *measures, self.report.refusal]

    @property
    def rows(self) -> list[list[str]]:
        model = self.report.model
        return [
            [f"{each.examples:,}", *_figures(model, each).values(), percent(each.unknown)]
            for each in self.found.points
        ]

    @property
    def plot(self) -> Plot:
        model, points = self.report.model, self.found.points
        counts, is_share = np.array([each.examples for each in points]), model.task != "regress"
        columns = np.array([(each.score, each.caught) for each in points], float).T
        lines = [
            Curve(measure, counts, column * (100 if is_share else 1))
            for measure, column in zip(_figures(model, points[0]), columns, strict=False)
        ]
        across = examples_of(model, 0).removeprefix("0 ")
        unit, top = ("%", 100) if is_share else ("RMSE", columns[0].max())
        return line_plot("The score as it learns", across, unit, lines, top=top)

    @property
    def _change(self) -> str:
        return change(self.report.model, self.found.points[0], self.found.points[-1])

    @property
    def _examples(self) -> str:
        return examples_of(self.report.model, self.found.points[-1].examples)

    @property
    def _groups(self) -> str:
        found = self.found
        some = f"{found.groups:,} of the " * (found.groups < found.among)
        return f"{some}{counted(found.among, 'group')} that training never saw"


def adapting_view(report: Report) -> AdaptingView | None:
    model = report.model
    if not model.adaptation or model.has_learnt or model.task not in _MEASURES:
        return None
    return AdaptingView(report, report.training.adapting or AdaptingCurve())
