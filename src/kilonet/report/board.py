"""Words for what `verify --port` found."""

from kilonet.report.document import Report
from kilonet.report.wording import counted


def on_the_port(report: Report) -> list[str]:
    if not (found := report.port):
        return []
    device = report.device
    lines = [f"every bit matches Python in {counted(found.calls, 'call')} through {found.name}"]
    if not (timing := found.timing):
        return [*lines, "not timed: the harness has neither a cycle counter nor a clock"]
    unit = timing.unit
    modelled = device.cycles if unit == "cycles" else device.microseconds
    source = "measured by the device" if found.is_device else "reported through a pseudo-terminal"
    lines.append(
        f"{timing.function}: {timing.median:,} {unit} usually and {timing.most:,} at most, {source}"
    )
    if not found.is_device:
        lines.append("that may be an emulator, so this is no measurement of a board")
    if modelled:
        how = "modelled" if device.cycles else "estimated"
        lines.append(f"{how} for {device.chip}: {modelled:,} {unit} at most")
    elif device.cycles:
        lines.append(f"modelled for {device.chip}: {device.cycles:,} cycles at most")
    return lines
