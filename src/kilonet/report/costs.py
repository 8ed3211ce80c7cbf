"""What the model costs on its chip, as short phrases."""

from kilonet.report.wording import Report, amount


def cycles_by_part(report: Report) -> str:
    features, network = (report["device"][f"{part}_cycles"] for part in ("feature", "network"))
    return "" if features is None else f"{features:,} for the features, {network:,} for the network"


def cost(report: Report) -> str:
    device = report["device"]
    if not device["verified"]:
        return "not measured"
    parts = [f"{device['flash_bytes']:,} B flash", f"{device['ram_bytes']:,} B RAM"]
    if device["instructions"] is not None:
        parts.append(f"{device['instructions']:,} instructions")
    if device["cycles"] is not None:
        parts.append(f"{device['cycles']:,} modelled cycles")
    if device["microseconds"] is not None:
        parts.append(
            f"at least {amount(device['microseconds'], 'µs')} at {device['megahertz']} MHz"
        )
    return ", ".join(parts)
