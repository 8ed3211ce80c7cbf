"""The header's figure for the whole stack, which is known only once the C has been built."""

import re
from dataclasses import replace

from kilonet.codegen.text import comment
from kilonet.results.measurement import Measurement
from kilonet.results.source import CSource


def with_measured_stack(source: CSource, measured: Measurement) -> CSource:
    """It follows the assembly's share. A chip whose costs were not measured gets none."""
    if measured.stack_bytes is None:
        return source
    prefix, build = source.name.upper(), comment(f"{measured.compiler} {measured.cflags}".strip())
    lines = (
        f"/* The whole stack of any call, with the assembly; {source.name}_self_test takes "
        f"{measured.self_test_stack_bytes}. It was measured\n"
        f" * on {measured.chip} with {build}. Export with --cc and --cflags for your build's. */\n"
        f"#define {prefix}_STACK_BYTES {measured.stack_bytes}\n"
    )
    if (stack := measured.state_stack_bytes) is not None:
        kind, calls = ("INVOKE", "invoke") if measured.arena_bytes else ("STREAM", "stream_*")
        lines += (
            f"#define {prefix}_{kind}_STACK_BYTES {stack} /* of {source.name}_{calls} alone */\n"
        )
    share = re.compile(rf"^#define {prefix}_ASM_STACK_BYTES .*\n", re.MULTILINE)
    return replace(source, header=share.sub(lambda found: found[0] + lines, source.header))
