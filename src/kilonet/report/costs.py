"""What the model costs on its chip, as short phrases."""

from kilonet.report.document import Report
from kilonet.report.wording import counted, percent
from kilonet.results.measurement import duration

LITTLE_ROOM = 0.5  # of the processor


def cost(report: Report) -> str:
    device = report.device
    if not device.verified:
        return "not measured"
    if device.stand_in:
        return "; ".join(filter(None, ["not measured", declared(report)]))
    parts = [f"{device.flash_bytes:,} B flash", f"{device.ram_bytes:,} B RAM"]
    if device.stream_bytes:
        parts[-1] += f" with the {device.stream_bytes:,} B stream"
    if device.arena_bytes:
        parts[-1] += f" with the {device.arena_bytes:,} B arena"
    if device.instructions is not None:
        parts.append(f"{device.instructions:,} instructions")
    if device.cycles is not None:
        parts.append(f"{device.cycles:,} modelled cycles")
    return ", ".join(parts)


def declared(report: Report) -> str:
    """The memory that the caller provides, which needs no build to be known."""
    sizes = {"stream": report.device.stream_bytes, "arena": report.device.arena_bytes}
    return "".join(f"the {kind} takes {size:,} B of RAM" for kind, size in sizes.items() if size)


def cycles_by_part(report: Report) -> str:
    features, network = report.device.feature_cycles, report.device.network_cycles
    if features is None:
        return ""
    if report.window and report.window.convolutions:
        return f"{features:,} for the convolutions, {network:,} for the last layer"
    rest = "trees" if report.trees else "network"
    return f"{features:,} for the features, {network:,} for the {rest}"


def bound(report: Report) -> str:
    device = report.device
    if (cycles := device.cycle_bound) is None:
        return ""
    has_neurons = not (report.model.in_arena or report.trees or report.detector)
    firing = ", with every neuron firing" if has_neurons and len(report.model.widths) > 2 else ""
    push = " in one push" if report.detector else ""
    if device.bound_is_strict:
        return f"at most {cycles:,}{push} for any input{firing}"
    return f"an estimated {cycles:,}{push} at worst{firing}"


def time(report: Report) -> str:
    device = report.device
    if device.microseconds is None:
        return ""
    call = "push" if report.window or report.detector else "call"
    basis = f"modelled at {device.megahertz} MHz with no wait states"
    if device.cycles is None:
        basis = f"estimated at {device.megahertz} MHz from one instruction a cycle"
    if device.soft_float:
        basis += f" and the floating-point routines of {device.compiler}"
    return f"{duration(device.microseconds)} for the worst {call} seen, {basis}"


def load(report: Report) -> str:
    device, window = report.device, report.window or report.detector
    if device.hop_microseconds is None or not window:
        return ""
    work = f"{duration(device.hop_microseconds)} of work"
    if (share := device.processor_share) is None or not window.rate:
        return f"{work} for each hop; train with --rate to check that it keeps up"
    every = duration(1e6 * window.hop / window.rate)
    caution = ""
    if share > LITTLE_ROOM and device.cycles is None:
        caution = "; that is an estimate, so time it on a board"
    elif share > LITTLE_ROOM:
        caution = "; a board is slower than the model, so time it there"
    return f"{share_of(share)} of the processor, {work} every {every}{caution}"


def share_of(share: float) -> str:
    return percent(share) if share >= 0.001 else "under 0.1 %"


def pace(report: Report) -> str:
    """A detector's cycles, since one step does not say what its stream takes."""
    found, cycles = report.detector, report.device.cycles_per_second
    if not (found and found.rate and cycles):
        return ""
    return f"{cycles:,} a second, {cycles * found.hop / found.rate:,.0f} for a step's pushes"


def passed_over(report: Report) -> str:
    """What it cost to make the model fit the part."""
    if not ((search := report.training.search) and (usual := search.passed_over)):
        return ""
    chosen = next(trial for trial in search.trials if trial.chosen)
    return (
        f"the usual choice was too slow or too large for the part; its {search.measure} was "
        f"{usual.score:.3f}, and this one's {chosen.score:.3f}"
    )


def adapting(report: Report) -> str:
    if not (found := report.device.adaptation):
        return ""
    lines = [f"{report.name}_adaptation is a state of {found.state_bytes:,} B"]
    if report.model.has_learnt:
        lines[0] += f", which starts from {counted(report.model.adapter().examples, 'example')}"
    if found.flash_bytes:
        lines.append(
            f"with it and its calls: {found.flash_bytes:,} B flash, {found.ram_bytes:,} B RAM"
        )
    if found.learning_cycles:
        lines.append(
            f"{'at most' if found.is_strict else 'an estimated'} {found.learning_cycles:,} cycles "
            f"for {found.learning_function}, and {found.answering_cycles:,} for "
            f"{found.answering_function}"
        )
    return "\n".join(lines)


def self_test(report: Report) -> str:
    device = report.device
    if (stack := device.self_test_stack_bytes) is None:
        return ""
    beside = " beside your own stream" if device.stream_bytes else ""
    lack = "" if device.self_test_fits else f", more than the part has{beside}"
    return f"{report.name}_self_test takes {stack:,} B of stack{lack}"
