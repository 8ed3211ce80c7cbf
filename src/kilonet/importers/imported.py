"""What an importer gives, before the options and the data have their say."""

from collections.abc import Callable
from dataclasses import dataclass

from kilonet.codegen.onnx_marks import Description
from kilonet.graph import Model, Task
from kilonet.graph.arrays import Floats
from kilonet.importers.runtimes import Compared
from kilonet.importers.runtimes.worker import NotComparedError


@dataclass(frozen=True)
class Stated:
    """What a file says of its task and its names."""

    task: Task | None = None
    ends_in_classes: bool = False  # so that it cannot be read as numbers
    inputs: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    tensors: tuple[str, ...] = ()  # the names of its input tensors
    # From another tool's metadata, which may mean something else by them.
    guessed_inputs: tuple[str, ...] = ()
    guessed_labels: tuple[str, ...] = ()
    by_kilonet: bool = False
    from_first_release: bool = False
    own: Description | None = None  # what kilonet wrote of this very network


@dataclass(frozen=True)
class Imported:
    model: Model
    # Runs the source on probes and on these flat inputs. Raises CheckError if the model differs.
    comparison: Callable[[Model, Floats | None], Compared]
    notes: tuple[str, ...] = ()
    producer: str = ""
    stated: Stated = Stated()
    # Where the layers depend on the task, as a last sigmoid does. `model` then gives numbers.
    for_task: Callable[[Task], Model] | None = None

    def compare(self, model: Model, data: Floats | None) -> Compared:
        """Hold the model, as it has since been named and guarded, to its source."""
        try:
            return self.comparison(model, data)
        except NotComparedError as reason:
            return Compared(0, None, "", f"not compared, since {reason}")
