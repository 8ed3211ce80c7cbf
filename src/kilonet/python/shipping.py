"""Export and verify from Python, in one call each."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from numpy.typing import ArrayLike

from kilonet.errors import InputError
from kilonet.graph import Model, display
from kilonet.graph.inputs import Readings
from kilonet.jobs import exporting, verifying
from kilonet.jobs.output_files import last_build
from kilonet.jobs.shipping import ExportOptions
from kilonet.options import Device, LaterData, Output, Toolchain
from kilonet.options.clock import megahertz
from kilonet.report.document import Report
from kilonet.report.json_output import report_json
from kilonet.report.summary import summary
from kilonet.results.model_file import BuildSettings, SavedModel, read

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

FilePath: TypeAlias = str | PathLike[str]
AnyModel: TypeAlias = "Model | Result | BaseEstimator | FilePath"


@dataclass(frozen=True, repr=False)
class Result:
    """A model whose C has been built. It prints as the command's summary."""

    model: Model
    _report: Report
    files: tuple[Path, ...] = ()  # those written
    model_file: Path | None = None
    checked: str = ""  # the C that verify ran
    notes: tuple[str, ...] = ()  # on what became of the folder's earlier files

    @cached_property
    def report(self) -> dict[str, Any]:
        """What report.json holds."""
        return report_json(self._report)

    def _rows(self) -> list[tuple[str, str]]:
        rows = summary(self._report)
        rows += [("Warning", text) for text in self._report.training.warnings]
        rows += [("Note", text) for text in self.notes]
        if self.files:
            return [*rows, ("Wrote", "\n".join(map(str, self.files)))]
        return [*rows, ("Checked", self.checked)]

    def __repr__(self) -> str:
        lines = (f"{key:<10}{text}".replace("\n", "\n" + " " * 10) for key, text in self._rows())
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        return display.html_table(self._rows())


def export(
    model: AnyModel,
    out: FilePath | None = None,
    *,
    name: str | None = None,
    chip: str | None = None,
    clock: str | float | None = None,
    precision: str | None = None,
    optimize: str | None = None,
    portable: bool | None = None,
    data: ArrayLike | FilePath | None = None,
    adapt: bool | None = None,
    format: str | Sequence[str] | None = "c",
    cc: str | None = None,
    cflags: str | None = None,
    emulator: str | None = None,
) -> Result:
    """Write a model's C into `out`, after proving it. The options are those of `kilonet export`.

    `model` is a Model, a fitted estimator, a .kilonet file or a Result. `data` is an array, a data
    frame or a log's path.
    """
    saved, path = _source(model, data)
    folder = Path(out) if out else None
    fresh = BuildSettings(folder.absolute().name if folder else "model")
    export_options = ExportOptions.of(
        Device(chip, precision, optimize, portable, clock=_megahertz(clock)),
        Output(name, folder, (format,) if isinstance(format, str) else tuple(format or ()), adapt),
        Toolchain(cc, cflags, emulator),
        last_build(saved, path) if path else fresh,
        keep=path,
    )
    exported = exporting.export(saved, export_options, _given(saved.model, data))
    written = [file for file in exported.written if file.suffix == ".kilonet"]
    files = (
        *written,
        *filter(None, [path]),
        export_options.folder / f"{export_options.name}.kilonet",
    )
    model_file = next(f for f in files if read(f).model.digest == exported.report.model.digest)
    shipped = read(model_file).model
    return Result(shipped, exported.report, exported.written, model_file, notes=exported.notes)


def verify(
    model: AnyModel,
    *,
    chip: str | None = None,
    clock: str | float | None = None,
    data: ArrayLike | FilePath | None = None,
    cc: str | None = None,
    cflags: str | None = None,
    emulator: str | None = None,
) -> Result:
    """Prove the C beside a .kilonet file or a Result, or else fresh C. Nothing is written.

    Raises CheckError if any bit differs from Python's.
    """
    saved, path = _source(model, data)
    device, toolchain = Device(chip, clock=_megahertz(clock)), Toolchain(cc, cflags, emulator)
    verified = verifying.verify(saved, path, device, toolchain, _given(saved.model, data))
    checked = str(verified.source or "freshly generated C")
    return Result(saved.model, verified.report, (), path, checked)


def _given(model: Model, data: ArrayLike | FilePath | None) -> LaterData | Readings:
    if isinstance(data, str | PathLike):
        return LaterData((Path(data),))
    return LaterData() if data is None else model.input.readings(data)


def _megahertz(clock: str | float | None) -> float | None:
    return None if clock is None else megahertz(clock)


def _source(model: AnyModel, data: object) -> tuple[SavedModel, Path | None]:
    if isinstance(model, Result):
        model = model.model_file or model.model
    if isinstance(model, str | PathLike):
        return read(Path(model)), Path(model)
    return SavedModel(model if isinstance(model, Model) else _model_of(model, data)), None


def _model_of(estimator: "BaseEstimator", data: object) -> Model:
    from kilonet.importers.from_sklearn import steps_of
    from kilonet.python.estimators import Classifier, Regressor
    from kilonet.python.from_sklearn import converted, is_float32

    *before, last = steps_of(getattr(estimator, "best_estimator_", estimator))
    if not isinstance(last, Classifier | Regressor):
        return converted(estimator, None, is_float32(data))
    if before:
        raise InputError(
            f"The C would leave out the pipeline's {type(before[0]).__name__}. kilonet scales its "
            "own inputs, so fit the estimator alone, on the readings that the firmware will pass."
        )
    if not hasattr(last, "model_"):
        raise InputError(f"The {type(last).__name__} is not fitted. Call fit first.")
    return last.model_
