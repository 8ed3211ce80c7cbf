"""Run a file in the runtime of its own format, which shares no code with kilonet's reading of it.

A runtime is native code, and can crash or hang on an odd file. So it has a process of its own.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from typing import Any, NamedTuple, TypeVar

from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from kilonet.importers.runtimes import worker
from kilonet.importers.runtimes.worker import NotComparedError

T = TypeVar("T")

MOST_SECONDS = 300  # the largest network that imports takes a few
IDLE_SECONDS = 30  # then the process ends, and the next call starts another


class Compared(NamedTuple):
    """The last fields of `Origin`."""

    rows: int
    difference: float | None
    runtime: str
    remark: str = ""


def name_and_version(package: str) -> str:
    """Raises NotComparedError if the runtime is not there."""
    name = package.replace("_", "-")
    with suppress(ImportError):
        if find_spec(package):
            return f"{name} {run_apart(name, worker.version_of, package)}"
    raise NotComparedError(f"{name} is not installed")


def run_apart(runtime: str, function: Callable[..., T], *arguments: Any) -> T:
    """Call one of the worker's functions. Raises NotComparedError if that fails in any way."""
    try:
        return _process().submit(worker.quietly, function, *arguments).result(MOST_SECONDS)
    except NotComparedError as reason:
        raise NotComparedError(f"{runtime} cannot run the file ({reason})") from None
    except (BrokenProcessPool, TimeoutError) as error:
        _process().shutdown(kill_workers=True)
        _process.cache_clear()
        fate = "hung" if isinstance(error, TimeoutError) else "crashed"
        raise NotComparedError(f"{runtime} {fate} on the file") from None
    except (OSError, NotImplementedError) as error:  # a system without semaphores, for example
        raise NotComparedError(f"no process could be started for {runtime} ({error})") from None


@cache
def _process() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(max_workers=1, timeout=IDLE_SECONDS)
