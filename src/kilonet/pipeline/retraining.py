"""Keep the C interface of the model that a run replaces, and say what could not be kept."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

from kilonet.data.labels import label_key
from kilonet.data.names import listed, matches
from kilonet.data.schema import Schema, Selection
from kilonet.errors import InputError
from kilonet.learn.quantize import FREE_SCALES, Scales
from kilonet.model import Model
from kilonet.model.c_names import constant_names
from kilonet.model.file_format import SavedModel, read
from kilonet.pipeline.ownership import model_files
from kilonet.search.forms import Fit
from kilonet.search.precision import to_int8

NEW_COLUMN = "new since the earlier model"
_LEFT_OUT_BY_THE_USER = ("ignored", "not among --inputs")


@dataclass(frozen=True)
class Earlier:
    """What a folder holds already."""

    saved: SavedModel  # the model whose C is there
    integers: Model | None  # the latest with `_int` functions

    def new_columns(self, schema: Schema, selection: Selection) -> list[str]:
        """The inputs that today's firmware does not fill, and that the user has not asked for."""
        model, record = self.saved.model, self.saved.training.get("data", {})
        kept = _order(schema.inputs, model.inputs)
        if selection.inputs or not self._is_same_job(schema) or len(kept) < len(model.inputs):
            return []
        left_out = record.get("left_out", ())
        released = [each["name"] for each in left_out if each["reason"] in _LEFT_OUT_BY_THE_USER]
        new = (name for index, name in enumerate(schema.inputs) if index not in kept)
        return [name for name in new if name not in released]

    def arranged(self, schema: Schema, selection: Selection) -> Schema:
        """Inputs, targets and classes where they were, and new ones last. --inputs has its say."""
        model = self.saved.model
        if not selection.inputs:
            inputs, units = _arranged(schema.inputs, schema.input_units, model.inputs)
            schema = replace(schema, inputs=inputs, input_units=units)
        if not self._is_same_job(schema):
            return schema
        if schema.task == "regress":
            names = [target.name for target in model.targets]
            targets, units = _arranged(schema.targets, schema.target_units, names)
            return replace(schema, targets=targets, target_units=units)
        if schema.task == "classify":
            now = {label_key(label): label for label in schema.classes}
            slots = {label_key(label): label for label in model.labels}
            return replace(schema, classes=tuple((slots | now).values()))
        return schema

    def lost_classes(self, schema: Schema) -> list[str]:
        """Those that the earlier model could answer, and that the log no longer has."""
        model = self.saved.model
        if model.task != "classify" or not self._is_same_job(schema):
            return []
        gone = {*map(label_key, self.saved.training.get("data", {}).get("absent_classes", ()))}
        known = gone | {*map(label_key, schema.classes)}
        return [label for label in model.labels if label_key(label) not in known]

    def _is_same_job(self, schema: Schema) -> bool:
        model = self.saved.model
        if model.task != schema.task or model.task == "anomaly":
            return model.task == schema.task
        if model.task == "classify":
            return bool({*map(label_key, model.labels)} & {*map(label_key, schema.classes)})
        return bool(_order(schema.targets, [target.name for target in model.targets]))

    def scales_for(self, model: Model) -> Scales:
        if not (before := self.integers) or model.front:
            return FREE_SCALES
        inputs = {
            model.inputs[found[0]]: scale
            for sensor, scale in zip(before.sensors, before.input_scales, strict=True)
            if sensor.guarded and (found := matches(sensor.name, model.inputs))
        }
        if before.task != model.task or (not model.labels and _outputs(before) != _outputs(model)):
            return Scales(inputs)
        return Scales(inputs, tuple(before.output_scales[: 1 if model.labels else None]))


def earlier_in(folder: Path, name: str) -> Earlier | None:
    found = []
    for file in model_files(name):
        with suppress(InputError):  # a missing or damaged file has no interface to keep
            found.append(read(folder / file))
    header = folder / f"{name}.h"
    banner = header.read_text("utf-8", errors="replace") if header.is_file() else ""
    found.sort(key=lambda saved: saved.model.digest not in banner)
    integers = next((saved.model for saved in found if saved.model.has_int_functions), None)
    return Earlier(found[0], integers) if found else None


def with_scales(fitted: Fit, kept: Scales) -> Fit:
    """The same network, quantised again if that keeps more of the earlier scales."""
    if not fitted.model.integer or kept == FREE_SCALES:
        return fitted
    plain, run = replace(fitted.model, integer=None), fitted.run
    model, quantization = to_int8(plain, run.train.x, run.train.y, [run.validation], kept)
    return replace(fitted, model=model, quantization=quantization)


def interface_changes(before: Model, after: Model) -> list[str]:
    """Whatever firmware that calls `before` must know about `after`."""
    if before.task != after.task:
        return [f"The task was {before.task} and is now {after.task}, so the functions differ."]
    noun = "class" if after.labels else "output"
    return [
        *_moves("input", before.inputs, after.inputs),
        *_moves(noun, _outputs(before), _outputs(after)),
        *_unit_changes(before, after),
        *_window_changes(before, after),
        *_scale_changes(before, after),
    ]


def _order(names: Sequence[str], earlier: Sequence[str]) -> list[int]:
    """Where in `names` each of the earlier ones is, if it is there."""
    return list(dict.fromkeys(found[0] for name in earlier if (found := matches(name, names))))


def _arranged(
    names: tuple[str, ...], units: tuple[str, ...], earlier: Sequence[str]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    order = dict.fromkeys([*_order(names, earlier), *range(len(names))])
    return tuple(names[i] for i in order), tuple(units[i] for i in order)


def _outputs(model: Model) -> list[str]:
    return model.classes or [target.name for target in model.targets]


def _moves(noun: str, before: list[str], after: list[str]) -> Iterator[str]:
    """By their constants in the header, which are what firmware knows them by."""
    old, new = constant_names(before), constant_names(after)
    if gone := list(compress(before, (name not in new for name in old))):
        yield f"There is no {noun} {listed(gone)} any more."
    moved = [
        f"{after[at]!r} from {old.index(name)} to {at}"
        for at, name in enumerate(new)
        if name in old and old.index(name) != at
    ]
    if moved:
        yield f"The {noun} numbers changed: {', '.join(moved)}."
    if added := [f"{after[at]!r} is number {at}" for at, name in enumerate(new) if name not in old]:
        duty = "must now fill" if noun == "input" else "may now get"
        yield f"Firmware {duty} a new {noun}: {', '.join(added)}."


def _unit_changes(before: Model, after: Model) -> Iterator[str]:
    old, new = (
        {each.name: each.unit for each in model.channels} | {t.name: t.unit for t in model.targets}
        for model in (before, after)
    )
    for name, unit in new.items():
        if unit and old.get(name) and old[name] != unit:
            yield f"{name!r} was in {old[name]} and is now in {unit}."


def _window_changes(before: Model, after: Model) -> Iterator[str]:
    def takes(model: Model, with_rate: bool) -> str:
        if not (front := model.front):
            return "single rows"
        rate = f" at {front.rate:.3g} Hz" if with_rate else ""
        return f"windows of {front.length} samples{rate}, every {front.hop}"

    rated = all(model.front and model.front.rate for model in (before, after))
    if takes(before, rated) != takes(after, rated):
        yield f"The model took {takes(before, rated)}, and now takes {takes(after, rated)}."


def _scale_changes(before: Model, after: Model) -> Iterator[str]:
    if not before.has_int_functions:
        return
    if not after.has_int_functions:
        yield "The _int functions are gone. --precision int8 gives a model of rows its own."
        return
    old, new = _scales(before), _scales(after)
    changed = [
        f"{name} from {old[name]:.7g} to {scale:.7g}"
        for name, scale in new.items()
        if old.get(name, scale) != scale
    ]
    if changed:
        yield (
            f"These scales could not be kept: {', '.join(changed)}. Firmware that uses the "
            "header's macros only needs compiling again."
        )


def _scales(model: Model) -> dict[str, float]:
    inputs = zip(constant_names(model.inputs), model.input_scales, strict=True)
    outputs = [""] if model.labels else [f"_{name}" for name in constant_names(_outputs(model))]
    return {f"SCALE_X_{name}": scale for name, scale in inputs} | {
        f"SCALE_Y{name}": scale for name, scale in zip(outputs, model.output_scales, strict=False)
    }
