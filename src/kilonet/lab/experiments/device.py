"""The trained network on a chip: plain loops beside kilonet's kernel."""

import shutil
from dataclasses import dataclass, replace

import numpy as np

from kilonet.codegen import generate
from kilonet.codegen.plain import plain_loops, textbook_form
from kilonet.device.calls import Array, Function
from kilonet.device.chips import find_chip
from kilonet.device.measure import Footprint, measure
from kilonet.errors import CheckError
from kilonet.graph import Model
from kilonet.graph.arrays import Floats
from kilonet.graph.heads import winners
from kilonet.lab.bench import Bench, Experiment, ScoredRun
from kilonet.lab.outcome import Outcome, ResultTable, Row, fixed
from kilonet.lab.run_plots import BY_SCORE, curve
from kilonet.learn.losses import log_softmax
from kilonet.options import Toolchain
from kilonet.report.plots import bar_plot, line_plot
from kilonet.results.source import CSource

CHIP = find_chip("cortex-m4f")
NAME = "net"
MOST_CALLS = 300
UNFUSED = "-ffp-contract=off"
PLAIN, KERNEL = "plain loops", "kilonet"
AGREEMENT_NOTE = (
    "The C must match the float32 model in Python bit for bit. Training uses float64, so a small "
    "rounding difference from float64 is normal. Logits are the outputs before softmax."
)


@dataclass(frozen=True)
class _Harness:
    model: Model
    x: Floats

    def run(self, source: CSource, tools: Toolchain, function: str = "forward") -> Footprint:
        x, y = (Array(np.float32, count) for count in (self.x.shape[1], self.model.outputs))
        return measure(source.files, Function(f"{NAME}_{function}", x, y), self.x, CHIP, tools)


def _device(bench: Bench) -> Outcome:
    variants = {"early stopping": bench.trials(epochs=200, early_stopping=True)}
    trial = BY_SCORE.median(variants["early stopping"])
    caption = BY_SCORE.caption(variants["early stopping"])
    if not (model := trial.model):
        raise CheckError("The network diverged, so there is nothing to put on a chip.")
    harness = _Harness(model, trial.test.x[model.accepts(trial.test.x)][:MOST_CALLS])
    if not len(harness.x):
        raise CheckError("Every test row is outside the training range, so none can be timed.")
    plain, kernel = plain_loops(model, NAME), generate(model, NAME, "speed")
    compilers = {"zig": None} | ({"gcc": CHIP.gcc} if shutil.which(CHIP.gcc) else {})
    costs = {
        f"{code}, {compiler} {level}": harness.run(source, Toolchain(cc, f"{level} {UNFUSED}"))
        for code, source, levels in ((PLAIN, plain, ("-O2", "-Os")), (KERNEL, kernel, ("-O2",)))
        for compiler, cc in compilers.items()
        for level in levels
    }
    counts = {label: _worst(cost.instructions) for label, cost in costs.items()}
    cycles = {label: _worst(cost.cycles) for label, cost in costs.items()}
    instructions = [
        fixed(label, count, bench.reference(677 if f"{PLAIN}," in label and "-O2" in label else ""))
        for label, count in counts.items()
    ]
    agreement = _agreement(bench, trial, harness, costs)
    if model.classes:
        softmax = harness.run(kernel, Toolchain(), "probabilities")
        label = f"{KERNEL}, with probabilities"
        instructions.append(fixed(label, _worst(softmax.instructions), bench.reference(903)))
        miss = np.abs(softmax.answers.y - np.exp(log_softmax(_float64(trial, harness.x)))).max()
        agreement.append(fixed("probabilities, from float64", miss, bench.reference("1.9e-6")))

    history = trial.run.history
    lines = [curve("training", history.train_loss), curve("validation", history.validation_loss)]
    kept = (f"epoch {history.kept_epoch}, which was kept", history.kept_epoch)
    note = bench.reference(
        "The example measured plain loops with another compiler, and also counted the calling loop."
    )
    bars = bar_plot("One call on a Cortex-M4F", "modelled cycles", cycles)
    tables = (
        ResultTable("instructions", "Instructions in the slowest call", tuple(instructions), note),
        ResultTable("cycles", "Modelled cycles", tuple(fixed(*item) for item in cycles.items())),
        ResultTable("flash", "Flash in bytes, weights included", _flash(bench, model, costs)),
        ResultTable(
            "agreement",
            f"Difference between C and Python on {len(harness.x)} rows",
            (*agreement,),
            AGREEMENT_NOTE,
        ),
        bench.scores(variants, {"early stopping": 292}),
    )
    plots = (
        replace(bars, caption=caption),
        line_plot("Learning curves", "epoch", "loss", lines, log=True, mark=kept, caption=caption),
    )
    return Outcome(tables, plots)


def _worst(counts: np.ndarray | None) -> float:
    assert counts is not None
    return float(counts.max())


def _float64(trial: ScoredRun, x: Floats) -> np.ndarray:
    """The logits of the network as it was trained, before freezing rounded it."""
    return trial.run.network.forward(trial.run.scaling.inputs(x))[-1]


def _flash(bench: Bench, model: Model, costs: dict[str, Footprint]) -> tuple[Row, ...]:
    textbook = textbook_form(model)
    arrays = [textbook.offsets, textbook.scales]
    arrays += [array for layer in textbook.layers for array in (layer.weights, layer.biases)]
    return (
        *(
            fixed(label, cost.flash_bytes, bench.reference(412 + 228 if "-Os" in label else ""))
            for label, cost in costs.items()
        ),
        fixed("the loops' weights alone", sum(a.nbytes for a in arrays), bench.reference(412)),
    )


def _agreement(
    bench: Bench, trial: ScoredRun, harness: _Harness, costs: dict[str, Footprint]
) -> list[Row]:
    model = harness.model
    outputs = {code: costs[f"{code}, zig -O2"].answers.y for code in (PLAIN, KERNEL)}
    frozen = model.forward(harness.x).view(np.uint32)
    rows = [
        fixed(f"rows with a wrong bit, {code}", (y.view(np.uint32) != frozen).any(axis=1).sum())
        for code, y in outputs.items()
    ]
    if model.classes:
        logits, y = _float64(trial, harness.x), outputs[KERNEL]
        differ = (winners(y) != logits.argmax(axis=1)).sum()
        rows += [
            fixed("classes unlike float64's", differ, bench.reference(0)),
            fixed("logits, from float64", np.abs(y - logits).max(), bench.reference("1.1e-5")),
        ]
    return rows


DEVICE = Experiment(
    name="device",
    question="What does the network cost on a chip?",
    method="A network with 16 hidden ReLU neurons trains for up to 200 epochs, with early "
    "stopping. It is written as plain C loops and as kilonet's C. Both run on an emulated "
    "Cortex-M4F, without fused multiply-add. The compilers are zig (clang), and gcc if it is "
    "installed.",
    lesson=(
        "Every build computes the same sums. The difference is in loads, loop counters and "
        "branches.",
        "The speed of plain loops depends on the compiler. At -O2, zig unrolls them, which saves "
        "cycles and costs flash.",
        "kilonet's C loads many weights at once and keeps the sums in registers. It is the "
        "fastest with both compilers, although it also checks its inputs. It needs more flash "
        "than loops that are not unrolled.",
    ),
    advice=(
        "Name your chip, such as `--chip cortex-m0`. kilonet then measures flash, RAM and cycles "
        "for it.",
        "Give your limits, such as `--max-flash 2k` or `--max-cycles 5000`. kilonet looks for a "
        "model that fits them.",
        "If flash matters more than speed, add `--optimize size`.",
    ),
    run=_device,
)
