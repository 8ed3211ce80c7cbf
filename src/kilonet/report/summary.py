"""The summary that fits one screen."""

from kilonet.report import costs, wording
from kilonet.report.wording import Report, counted, listed, percent


def summary(report: Report) -> list[tuple[str, str]]:
    """(heading, text) pairs."""
    device = report["device"]
    rows = [
        ("Model", f"{wording.network(report)}; {wording.job(report)}"),
        ("Inputs", listed(report["inputs"])),
        ("Guard", wording.guard(report)),
        ("Imported", wording.origin(report)),
        ("Score", "\n".join(wording.scores(report)[:6]) if "imported" in report else ""),
        ("Window", wording.window(report)),
        *(_training(report) if "data" in report else []),
        ("int8", wording.quantization(report)),
        ("Chip", f"{device['chip']}, {device['function']}: {costs.cost(report)}"),
        ("Cycles", costs.cycles_by_part(report)),
        ("Proof", wording.proof(report)),
        ("Call it", "\n".join(wording.usage(report))),
    ]
    return [(heading, wording.printable(text)) for heading, text in rows if text]


def _training(report: Report) -> list[tuple[str, str]]:
    data, test = report["data"], report["test"] or {}
    left_out = [f"{column['name']} ({column['reason']})" for column in data["left_out"]]
    lost = {"row": report["rows"]["dropped"], "other line": data["skipped_lines"]}
    recall = sorted(test.get("recall", {}).items(), key=lambda item: item[1] or 0)
    unknown = test.get("unknown", 0)
    return [
        ("Left out", listed(left_out + [counted(n, noun) for noun, n in lost.items() if n])),
        ("Search", wording.search(report)),
        ("Split", wording.split(report)),
        ("Score", "\n".join(wording.scores(report)[:6])),
        ("Recall", listed([f"{label} {percent(share)}" for label, share in recall], 12)),
        ("Drill", wording.drill(report)),
        ("Unknown", f"{counted(unknown, 'test row')}, counted as wrong" if unknown else ""),
    ]
