"""A model in, NAME.c and NAME.h out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from kilonet.codegen.emitter import Emitter, common_context
from kilonet.codegen.ops import dense, features, trees
from kilonet.codegen.ops.spectrum import spectrum_code
from kilonet.codegen.self_test import self_test_rows
from kilonet.codegen.steps import Steps, lay_out
from kilonet.codegen.stream_self_test import stream_self_test
from kilonet.codegen.targets import TARGETS, Layers
from kilonet.codegen.tensors.generate import add_program, generate_tensors
from kilonet.graph import Model, events, min_max, ood
from kilonet.graph.op import Layer, Op, RangeCheck, Spec, index_of, specs_of
from kilonet.graph.ops.averages import PATIENCE, Averages
from kilonet.graph.ops.convolutions import OOD_FLOOR, Convolutions
from kilonet.graph.ops.front import Front, IntegerFront
from kilonet.graph.ops.integer_convolutions import FEATURE_SHIFT, IntegerConvolutions
from kilonet.graph.signal import integer_spectrum, mel, scaled
from kilonet.graph.stream import blame_ends, kept_frames
from kilonet.graph.tensor_model import TensorModel
from kilonet.options import DEFAULT_OPTIMIZE
from kilonet.results.source import CSource

NETWORK_TEMPLATES = {"float32": "float_network", "int32": "integer_network"}  # by the sums' type
SIGNAL_CONTEXT = {
    "feature_code": features.feature_code,
    "integer_feature_code": features.integer_feature_code,
    "guard_code": features.guard_code,
    "spectrum_code": spectrum_code,
    "integer_spectrum": integer_spectrum,
    "scaled": scaled,
    "mel": mel,
    "FEATURE_SHIFT": FEATURE_SHIFT,
    "OOD_FLOOR": OOD_FLOOR,
    "events": events,
    "blame_ends": blame_ends,
    "min_max": min_max,
    "FAMILIAR": ood.FAMILIAR,
    "FAR": ood.FAR,
    "SHARE_BITS": ood.SHARE_BITS,
}

CYCLES_PER_WEIGHT, CYCLES_PER_CALL = 3, 200  # roughly what a kernel takes
# For speed, a kilobyte of code must save this share of the time, or at most these cycles.
SAVING_PER_KILOBYTE, MOST_CYCLES_PER_KILOBYTE = 0.03, 200
BYTES_PER_CALL = 22  # for size, so many bytes are worth as much as the whole time


@dataclass(frozen=True)
class Sections:
    """The model's ops, cut where one C function calls the next."""

    front: Steps  # NAME_run: features, which the self-test checks on their own
    entry: Steps  # NAME_network: guards and rounding
    layers: Steps  # what a core's kernel may take over
    integer_entry: Steps | None  # `entry` for the `_int` functions


def generate(
    model: Model,
    name: str,
    optimize: str = DEFAULT_OPTIMIZE,
    cores: Sequence[str] | None = ("vfp", "dsp", "thumb2"),
) -> CSource:
    """`name` is a C identifier, such as model_name() gives.

    The C holds the kernels of `cores` beside its portable code. With None it has no assembly.
    """
    if isinstance(model, TensorModel):
        return generate_tensors(model, name, optimize, cores)
    ops, specs = model.ops, _with_room_for_ood_features(model, model.ops, model.specs)
    start, end = index_of(ops, RangeCheck)[0], index_of(ops, Layer)[-1] + 1
    # An integer front is part of the entry, which the `_int` functions run too.
    features_count = int(isinstance(ops[0], Front))
    front = features_count + len(model.find(Averages))  # whose C is part of the stream's
    # A float classifier keeps its logits to itself, since the caller may want only the class.
    result = "sums" if specs[end].dtype == "int32" else None if model.classes else "y"
    sections = Sections(
        front=lay_out(ops[:features_count], specs),
        entry=lay_out(ops[front:start], (model.specs if front else specs)[front:]),
        layers=lay_out(ops[start:end], model.specs[start:], y=result),
        integer_entry=_integer_entry(model) if model.has_int_functions else None,
    )
    keeps_fractions = model.has_int_functions and model.integer_range_check.keeps_fractions
    layers = Layers(
        sections.layers, bool(model.classes), keeps_fractions, _byte_price(model, optimize)
    )
    chosen = [TARGETS[core] for core in cores or ()]
    kernel = next(filter(None, (core.match(layers) for core in chosen)), None)
    context = {
        **common_context(model, optimize, cores),
        "sections": sections,
        "exit": ops[end:],
        "keeps_fractions": keeps_fractions,
        "kernel": kernel,
        "table": dense.WeightTable(ops, kernel.tilings if kernel else ()),
        "feature_room": model.window and len(model.front.features) + _ood_count(model),
        "tree_forms": trees,
        "PATIENCE": PATIENCE,
        "kept_frames": kept_frames(model),
        "reading_type": "int16_t" if model.window else "int32_t",  # of the `_int` functions
        "TIMES_INPUTS": f" * {name.upper()}_INPUTS" if len(model.sensors) > 1 else "",
        **SIGNAL_CONTEXT,
        **{name: helper for core in chosen for name, helper in core.helpers.items()},
        "probes": stream_self_test(model) if model.window else self_test_rows(model),
    }
    emitter = Emitter(name, [core.template for core in chosen], context)
    for each in ops:
        if isinstance(each, Convolutions | IntegerConvolutions):
            emitter.context["front"] = each
            add_program(emitter, each.layers, each.specs, each.specs, cores)
    emitter.context["network"] = emitter.module(
        f"templates/{NETWORK_TEMPLATES[specs[end].dtype]}.c.j2"
    )
    emitter.context["head"] = emitter.module(f"heads/{model.head.kind}.c.j2")
    return CSource(
        name, emitter.render("templates/model.c.j2"), emitter.render("templates/model.h.j2")
    )


def _integer_entry(model: Model) -> Steps:
    ops = model.integer_ops
    specs = _with_room_for_ood_features(model, ops, specs_of(ops, model.integer_spec))
    return lay_out(ops[: index_of(ops, RangeCheck)[0]], specs)


def _ood_count(model: Model) -> int:
    return len(model.ood.features) if model.ood else 0


def _with_room_for_ood_features(model: Model, ops: Sequence[Op], specs: list[Spec]) -> list[Spec]:
    """A front leaves them after its features."""
    return specs[:1] + [
        replace(spec, shape=(spec.size + _ood_count(model),))
        if isinstance(op, Front | IntegerFront)
        else spec
        for op, spec in zip(ops, specs[1:], strict=True)
    ]


def _byte_price(model: Model, optimize: str) -> float:
    """What a byte of code is worth, in cycles of one call."""
    cycles = CYCLES_PER_WEIGHT * model.cost.weights + CYCLES_PER_CALL
    if optimize == "speed":
        return min(SAVING_PER_KILOBYTE * cycles, MOST_CYCLES_PER_KILOBYTE) / 1000
    return cycles / BYTES_PER_CALL
