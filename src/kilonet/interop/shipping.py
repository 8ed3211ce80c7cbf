"""Export and verify from Python, in one call each."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from kilonet.codegen import model_name
from kilonet.data.table import ReadOptions
from kilonet.device.toolchain import Toolchain
from kilonet.errors import InputError
from kilonet.interop.formats import extra_files
from kilonet.model import Model, display
from kilonet.model.file_format import Build, SavedModel, read
from kilonet.pipeline import Delivery, ship
from kilonet.pipeline import saved as jobs
from kilonet.report.summary import summary
from kilonet.search.budget import Budget, Goal
from kilonet.search.precision import to_int8


@dataclass(frozen=True, repr=False)
class Result:
    """A model whose C has been built. It prints as the command's summary."""

    model: Model
    report: dict[str, Any]  # what report.json holds
    files: tuple[Path, ...] = ()  # those written
    model_file: Path | None = None
    checked: str = ""  # the C that verify ran
    notes: tuple[str, ...] = ()  # on what became of the folder's earlier files

    def _rows(self) -> list[tuple[str, str]]:
        rows = summary(self.report) + [("Warning", text) for text in self.report["warnings"]]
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
    model: Any,
    out: str | PathLike[str] | None = None,
    *,
    name: str | None = None,
    chip: str | None = None,
    precision: str | None = None,
    optimize: str | None = None,
    data: Any = None,
    format: str | Sequence[str] | None = "c",
    cc: str | None = None,
    cflags: str | None = None,
    emulator: str | None = None,
) -> Result:
    """Write a model's C into `out`, after proving it. The options are those of `kilonet export`.

    `model` is a Model, a fitted estimator, a .kilonet file or a Result. `data` is an array, a data
    frame or a log's path.
    """
    saved, path = _source(model)
    last = _last_build(saved, path, Path(out).absolute().name if out else "model")
    name = model_name(name or last.name)
    folder = Path(out) if out else Path("build", name)
    delivery = Delivery(
        name,
        folder,
        Goal(chip or last.chip, precision, optimize or last.optimize),
        Toolchain(cc, cflags, emulator),
        keep=path,
        extras=extra_files([format] if isinstance(format, str) else format or ()),
    )
    if isinstance(data, str | PathLike):
        shipment = jobs.export(saved, delivery, [Path(data)])
    else:
        delivery.check()
        readings = None if data is None else saved.model.network_rows(data)
        saved, delivery = jobs.resume(saved, delivery, readings)
        saved = _converted(saved, precision or saved.model.precision, data, delivery)
        shipment = ship(saved, delivery, _rows(saved.model, data))
    written = [file for file in shipment.written if file.suffix == ".kilonet"]
    files = (*written, *filter(None, [path]), folder / f"{name}.kilonet")
    model_file = next(f for f in files if read(f).model.digest == shipment.report["model"])
    model = read(model_file).model
    return Result(model, shipment.report, shipment.written, model_file, notes=shipment.notes)


def verify(
    model: Any,
    *,
    chip: str | None = None,
    data: Any = None,
    cc: str | None = None,
    cflags: str | None = None,
    emulator: str | None = None,
) -> Result:
    """Prove the C beside a .kilonet file or a Result, or else fresh C. Nothing is written.

    Raises CheckError if any bit differs from Python's.
    """
    saved, path = _source(model)
    build = _last_build(saved, path, "model")
    if isinstance(data, str | PathLike):
        rows = jobs.read_readings(saved, [Path(data)], ReadOptions())
    else:
        rows = _rows(saved.model, data)
    build, toolchain = replace(build, chip=chip or build.chip), Toolchain(cc, cflags, emulator)
    verdict = jobs.verify(saved, path.parent if path else None, build, toolchain, rows, Budget())
    checked = str(verdict.checked or "freshly generated C")
    return Result(saved.model, verdict.shipment.report, (), path, checked)


def _source(model: Any) -> tuple[SavedModel, Path | None]:
    if isinstance(model, Result):
        model = model.model_file or model.model
    if isinstance(model, str | PathLike):
        return read(Path(model)), Path(model)
    return SavedModel(model if isinstance(model, Model) else _model_of(model)), None


def _model_of(estimator: Any) -> Model:
    from kilonet.interop.estimators import Classifier, Regressor
    from kilonet.interop.from_sklearn import from_sklearn, steps_of

    *before, last = steps_of(getattr(estimator, "best_estimator_", estimator))
    if not isinstance(last, Classifier | Regressor):
        return from_sklearn(estimator)
    if before:
        raise InputError(
            f"The C would leave out the pipeline's {type(before[0]).__name__}. kilonet scales its "
            "own inputs, so fit the estimator alone, on the readings that the firmware will pass."
        )
    if not hasattr(last, "model_"):
        raise InputError(f"The {type(last).__name__} is not fitted. Call fit first.")
    return last.model_


def _last_build(saved: SavedModel, path: Path | None, name: str) -> Build:
    return jobs.last_build(saved, path) if path else Build(name, Goal.chip, "speed")


def _rows(model: Model, data: Any) -> Any:
    if data is None:
        return None
    rows = model.network_rows(data)  # refuses a wrong shape
    if model.front:
        return np.asarray(data, np.float32).reshape(len(rows), model.front.length, -1)
    return rows


def _converted(saved: SavedModel, precision: str, data: Any, delivery: Delivery) -> SavedModel:
    model = saved.model
    if precision == model.precision:
        return saved
    network, training = replace(model, integer=None, front=None), dict(saved.training)
    training |= {"test": None, "quantization": None}  # the score was another model's
    if "rows" in training:
        training["rows"] = training["rows"] | {"test": 0}
    if precision == "int8":
        if data is None:
            raise InputError("int8 is calibrated on rows. Give data=, such as the training rows.")
        network, loss = to_int8(network, model.network_rows(data), kept=delivery.scales_for(model))
        training["quantization"] = asdict(loss)
    return replace(saved, model=replace(network, front=model.front), training=training)
