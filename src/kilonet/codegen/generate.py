"""A model in, NAME.c and NAME.h out."""

from collections.abc import Sequence

from kilonet.codegen.adaptation import adaptation_context
from kilonet.codegen.api import INTERFACES
from kilonet.codegen.emitter import Emitter
from kilonet.codegen.lower import lower
from kilonet.codegen.ops import features, layer_kernels, sliding, trees
from kilonet.codegen.ops.spectrum import spectrum_code
from kilonet.codegen.tables import ProgramTables
from kilonet.codegen.targets import TARGETS
from kilonet.codegen.targets.functions import AssemblyFunctions
from kilonet.graph import Model, detection, events, fixed_point, min_max, ood, routines
from kilonet.graph.detector_state import longest_memory
from kilonet.graph.integer import IntegerRangeCheck
from kilonet.graph.ops import arithmetic, averages, clip, filter_pool, softmax
from kilonet.graph.signal import integer_spectrum, mel, scaled
from kilonet.graph.stream import blame_ends, kept_frames, stream_state
from kilonet.options import DEFAULT_OPTIMIZE
from kilonet.results.source import CSource
from kilonet.version import __version__

NETWORK_TEMPLATES = {"float32": "float_network", "int32": "integer_network"}  # by the sums' type
# What the templates take from the Python that defines the bits.
DEFINITIONS = {
    "feature_code": features.feature_code,
    "integer_feature_code": features.integer_feature_code,
    "guard_code": features.guard_code,
    "spectrum_code": spectrum_code,
    "blame_ends": blame_ends,
    "stream_state": stream_state,
    "longest_memory": longest_memory,
    "detection": detection,
    "events": events,
    "fixed_point": fixed_point,
    "integer_spectrum": integer_spectrum,
    "mel": mel,
    "min_max": min_max,
    "numerics": routines,
    "portable": layer_kernels,
    "scaled": scaled,
    "sliding": sliding,
    "tree_forms": trees,
    "ADDING_SHIFT": arithmetic.ADDING_SHIFT,
    "FAMILIAR": ood.FAMILIAR,
    "FAR": ood.FAR,
    "FEATURE_SHIFT": filter_pool.FEATURE_SHIFT,
    "LARGEST": clip.LARGEST,
    "OOD_FLOOR": filter_pool.OOD_FLOOR,
    "PATIENCE": averages.PATIENCE,
    "SHARE_BITS": ood.SHARE_BITS,
    "SUM_BITS": softmax.SUM_BITS,
}


def generate(
    model: Model,
    name: str,
    optimize: str = DEFAULT_OPTIMIZE,
    cores: Sequence[str] | None = ("vfp", "dsp", "thumb2"),
) -> CSource:
    """`name` is a C identifier, such as model_name() gives.

    The C holds the kernels of `cores` beside its portable code. With None it has no assembly.
    """
    targets, interface = [TARGETS[core] for core in cores or ()], INTERFACES[model.input.kind]
    program = lower(model, targets, optimize)
    context = DEFINITIONS | {
        "model": model,
        "program": program,
        "interface": interface.name,
        "probes": interface.self_test(model, program),
        "version": __version__,
        "optimize": optimize,
        "targets": targets,
        "has_assembly": cores is not None,
        "functions": AssemblyFunctions(),
        "kernel": program.dense_kernel,
        "table": program.table,
        "keeps_fractions": any(each.keeps_fractions for each in model.find(IntegerRangeCheck)),
        "kept_frames": kept_frames(model),
        "reading_type": "int16_t" if model.window else "int32_t",  # of the `_int` functions
        "TIMES_INPUTS": f" * {name.upper()}_INPUTS" if len(model.sensors) > 1 else "",
        **adaptation_context(model, name),
        **{name: helper for target in targets for name, helper in target.helpers.items()},
    }
    emitter = Emitter(name, [target.routines for target in targets], context)
    if program.arena.steps:
        emitter.share(shared="templates/arena_routines.c.j2")
    if program.layers.steps:
        network = NETWORK_TEMPLATES[program.layers.result.spec.dtype]
        emitter.share(network=f"templates/{network}.c.j2")
    if not model.in_arena:
        emitter.share(head=f"heads/{model.head.kind}.c.j2")
    code = emitter.render("templates/model.c.j2")
    header = emitter.render(f"api/{interface.name}.h.j2")
    return CSource(name, code, header, program.costs, ProgramTables(program, name, optimize))
