"""The summary that fits one screen."""

from kilonet.report import all_day, costs, detections, phrases, wording
from kilonet.report.adapting import adapting_view
from kilonet.report.board import on_the_port
from kilonet.report.document import Report
from kilonet.report.evaluation import suspects
from kilonet.report.robustness import robustness_view
from kilonet.report.scores import ScoreView, score_view
from kilonet.report.tensors import tensor_facts
from kilonet.report.usage import usage
from kilonet.report.verdict import judgement
from kilonet.report.wording import counted, listed

MOST_SCORES = 6  # of a model with many targets
MOST_CLASSES, MOST_MISTAKES = 4, 2  # of a detector
CYCLES = (costs.pace, costs.cycles_by_part, costs.bound)
STRONG_DOUBT = 0.85  # any model is a little wrong where two classes meet


def summary(report: Report) -> list[tuple[str, str]]:
    """(heading, text) pairs."""
    model, training, device = report.model, report.training, report.device
    score = score_view(report)
    rows = [
        ("Changed", "\n".join(report.changes)),
        ("Verdict", judgement(report)[1] if training.test or training.data else ""),
        ("Model", f"{phrases.network(report)}; {phrases.job(report)}"),
        ("Inputs", listed(model.inputs) if model.has_float_functions else ""),
        *tensor_facts(model),
        ("Unused", phrases.unused(report)),
        ("Guard", phrases.guard(report)),
        ("Imported", phrases.origin(report)),
        ("Score", "\n".join(score.summary(MOST_SCORES)) if training.imported else ""),
        ("History", phrases.history(report)),
        ("Window", phrases.window(report)),
        ("Image", phrases.image(report)),
        ("Steps", detections.steps(report)),
        ("Threshold", detections.thresholds(report)),
        *(_training(report, score) if training.data else []),
        ("Adapted", adapted.summary if (adapted := adapting_view(report)) else ""),
        ("Precision", phrases.precision(report)),
        ("int8", phrases.quantization(report)),
        ("Chip", f"{device.chip}, {device.function}: {costs.cost(report)}"),
        ("Cycles", "\n".join(filter(None, (each(report) for each in CYCLES)))),
        ("Time", costs.time(report)),
        ("Load", costs.load(report)),
        ("Adapting", costs.adapting(report)),
        ("To fit", costs.passed_over(report)),
        ("Self-test", costs.self_test(report)),
        ("Proof", phrases.proof(report)),
        ("Port", "\n".join(on_the_port(report))),
        ("Call it", "\n".join(usage(report))),
    ]
    return [(heading, wording.printable(text)) for heading, text in rows if text]


def _training(report: Report, score: ScoreView) -> list[tuple[str, str]]:
    training, data = report.training, report.training.logs
    left_out = [f"{column.name} ({column.reason})" for column in data.left_out]
    if dropped := training.rows.dropped:
        unlabelled = f" ({data.unlabelled_rows:,} without a label)" if data.unlabelled_rows else ""
        left_out.append(counted(dropped, "row") + unlabelled)
    if data.skipped_lines:
        left_out.append(counted(data.skipped_lines, "other line"))
    which = "unlike all of training" if report.model.ood else "with a very unclear answer"
    refused = [f"any {report.row} {which}"] if report.model.has_strangeness else []
    if training.test and training.test.unknown:
        refused.append(counted(training.test.unknown, f"test {report.row}") + score.of_refused)
    trials = counted(len(training.search.trials), "trial") if training.search else ""
    is_doubted = any(each.doubt > STRONG_DOUBT for each in training.suspects)
    events = detections.summary_rows(report, MOST_CLASSES, MOST_MISTAKES, "report.html")
    return [
        ("Left out", listed(left_out)),
        ("Search", trials and f"the cheapest of the best in {trials}"),
        ("Split", phrases.split(report)),
        ("Score", "\n".join(score.summary(MOST_SCORES))),
        ("Recall", listed(score.recalls(), 12)),
        *((heading, "\n".join(lines)) for heading, lines in events),
        ("Disturbed", disturbed.summary if (disturbed := robustness_view(report)) else ""),
        ("Faults", phrases.made_up_faults(report)),
        ("Moved", "\n".join(all_day.recall_targets(report))),
        (report.refusal.capitalize(), "; ".join(refused)),
        ("Suspects", "\n".join(suspects(training.suspects, 2)) if is_doubted else ""),
        ("Events", "\n".join(all_day.events(report))),
    ]
