"""What runs in the runtimes' process. Only this file imports them."""

import os
import re
from collections.abc import Callable, Sequence
from importlib import import_module
from tempfile import TemporaryFile
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")

MOST_REASON = 200  # characters
# A code, a file and a C++ function, which can fill a message before its reason starts.
_PLACE_IN_SOURCE = re.compile(
    r"\[ONNXRuntimeError\] : \d+ : \w+ : |\S+\.(cc|h):\d+ (.*?::\w+\(.*?\) )?"
)
ARENA_BYTES = 256 << 20  # holds any network that imports; pages that it never touches cost nothing


class NotComparedError(Exception):
    """Its text says why no runtime gave the file's answers."""


def quietly(function: Callable[..., T], *arguments: Any) -> T:
    """A runtime prints why it fails. That becomes the error's text, and stays off the terminal."""
    with TemporaryFile() as printed:
        for stream in (1, 2):
            os.dup2(printed.fileno(), stream)
        try:
            return function(*arguments)
        except Exception as error:
            printed.seek(0)
            reason = printed.readline().decode(errors="replace").strip() or str(error)
            reason = " ".join(_PLACE_IN_SOURCE.sub("", reason).split())
            raise NotComparedError(reason[:MOST_REASON].rstrip(".")) from None


def version_of(package: str) -> str:
    return str(import_module(package).__version__).partition("-")[0]


def run_onnx(
    content: bytes, feeds: Sequence[dict[str, NDArray[Any]]], names: list[str], fuses: bool
) -> list[list[Any]]:
    """The named tensors for each feed. Unless it `fuses`, each node runs as it is written."""
    try:
        session = _session(content, fuses, unsigned_weights=True)
    except Exception:  # it changes the weights beside int8 inputs too, and then finds no kernel
        session = _session(content, fuses, unsigned_weights=False)
    return [session.run(names, feed) for feed in feeds]


def _session(content: bytes, fuses: bool, unsigned_weights: bool) -> Any:
    """AVX2's sums saturate on uint8 inputs with int8 weights, and not with uint8 weights."""
    import onnxruntime

    levels, options = onnxruntime.GraphOptimizationLevel, onnxruntime.SessionOptions()
    options.graph_optimization_level = levels.ORT_ENABLE_ALL if fuses else levels.ORT_DISABLE_ALL
    options.add_session_config_entry("session.x64quantprecision", str(int(unsigned_weights)))
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    onnxruntime.disable_telemetry_events()
    return onnxruntime.InferenceSession(
        content, options, providers=["CPUExecutionProvider"], enable_fallback=False
    )


def run_tflite(
    content: bytes, inputs: Sequence[NDArray[Any]], tensor: int | str | None, outputs: int
) -> list[NDArray[Any]]:
    """(rows, values) of each output, or of this inner tensor, in the file's own type."""
    from tflite_micro import runtime

    keeping = runtime.InterpreterConfig.kPreserveAllTensors  # else later tensors overwrite it
    interpreter = runtime.Interpreter.from_bytes(
        content, arena_size=ARENA_BYTES, intrepreter_config=keeping
    )
    found = []
    for row in zip(*inputs, strict=True):
        for at, x in enumerate(row):
            shape = interpreter.get_input_details(at)["shape"]
            interpreter.set_input(np.ascontiguousarray(x).reshape(shape), at)
        interpreter.invoke()
        if tensor is None:
            found.append([interpreter.get_output(at).flatten() for at in range(outputs)])
        else:
            found.append([interpreter.GetTensor(tensor, 0)["tensor_data"].flatten()])
    return [np.array(each) for each in zip(*found, strict=True)]
