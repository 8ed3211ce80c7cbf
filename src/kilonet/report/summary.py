"""The summary that fits one screen."""

from kilonet.report import all_day, costs, wording
from kilonet.report.board import on_the_port
from kilonet.report.evaluation import suspects
from kilonet.report.tensors import described
from kilonet.report.usage import usage
from kilonet.report.verdict import judgement
from kilonet.report.wording import Report, counted, listed

STRONG_DOUBT = 0.85  # any model is a little wrong where two classes meet


def summary(report: Report) -> list[tuple[str, str]]:
    """(heading, text) pairs."""
    device = report["device"]
    rows = [
        ("Changed", "\n".join(report["changes"])),
        ("Verdict", judgement(report)[1] if report["test"] or "data" in report else ""),
        ("Model", f"{wording.network(report)}; {wording.job(report)}"),
        ("Inputs", listed(report["inputs"]) if wording.takes_readings(report) else ""),
        ("Input", described(report, "input")),
        ("Output", described(report, "output")),
        ("Unused", wording.unused(report)),
        ("Guard", wording.guard(report)),
        ("Imported", wording.origin(report)),
        ("Score", _scores(report) if "imported" in report else ""),
        ("History", wording.history(report)),
        ("Window", wording.window(report)),
        *(_training(report) if "data" in report else []),
        ("int8", wording.quantization(report)),
        ("Chip", f"{device['chip']}, {device['function']}: {costs.cost(report)}"),
        ("Cycles", "\n".join(filter(None, [costs.cycles_by_part(report), costs.bound(report)]))),
        ("Time", costs.time(report)),
        ("Load", costs.load(report)),
        ("To fit", costs.passed_over(report)),
        ("Self-test", costs.self_test(report)),
        ("Proof", wording.proof(report)),
        ("Port", "\n".join(on_the_port(report))),
        ("Call it", "\n".join(usage(report))),
    ]
    return [(heading, wording.printable(text)) for heading, text in rows if text]


def _scores(report: Report) -> str:
    return "\n".join(
        filter(
            None, [*wording.scores(report)[:6], wording.no_change(report), wording.interval(report)]
        )
    )


def _training(report: Report) -> list[tuple[str, str]]:
    data, test = report["data"], report["test"] or {}
    left_out = [f"{column['name']} ({column['reason']})" for column in data["left_out"]]
    dropped, unlabelled, skipped = (
        report["rows"]["dropped"],
        data["unlabelled_rows"],
        data["skipped_lines"],
    )
    if dropped:
        left_out.append(
            counted(dropped, "row") + f" ({unlabelled:,} without a label)" * bool(unlabelled)
        )
    if skipped:
        left_out.append(counted(skipped, "other line"))
    unknown = test.get("unknown", 0)
    refused = (
        f"{counted(unknown, f'test {wording.row(report)}')}, counted as wrong" if unknown else ""
    )
    is_doubted = any(each["doubt"] > STRONG_DOUBT for each in report["suspects"])
    return [
        ("Left out", listed(left_out)),
        ("Search", wording.search(report)),
        ("Split", wording.split(report)),
        ("Score", _scores(report)),
        ("Recall", listed(wording.recalls(test), 12)),
        ("Faults", wording.made_up_faults(report)),
        ("Moved", "\n".join(all_day.recall_targets(report))),
        (
            report["refusal"].capitalize(),
            "; ".join(filter(None, [all_day.ood(report), refused])),
        ),
        ("Suspects", "\n".join(suspects(report, 2)) if is_doubted else ""),
        ("Events", "\n".join(all_day.events(report))),
    ]
