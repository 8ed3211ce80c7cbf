"""A run of `train` as TOML. Its keys are the flags, and its paths start from its own folder."""

import difflib
import inspect
import json
import os
import re
import tomllib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import MISSING, Field, dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args, get_origin

import typer

from kilonet.errors import InputError
from kilonet.files import check_writable, may_replace, replace_files
from kilonet.options import Interface
from kilonet.options.declare import flag_of, typed_as

if TYPE_CHECKING:
    from kilonet.results.model_file import BuildSettings

SIGNATURE = "# A run of kilonet train."
_FILES = {
    "config": "Take the logs and the options from this TOML file. Flags override it.",
    "save_config": "Write this run as TOML, with its interface pinned.",
}
FILE_PARAMETERS = [
    inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[Path | None, typer.Option(help=words, metavar="FILE")],
    )
    for name, words in _FILES.items()
]
_PIN_REMARKS = {
    "answers": "classes or targets",
    "units": "of the inputs, and then of any targets",
    "rate": "in hertz",
    "image": "its width, its height and its channels",
    "window": "its length and its hop",
}
_WORDS = {bool: "true or false", int: "a whole number", float: "a number"}


@dataclass(frozen=True)
class _Key:
    parameter: str
    kind: Any
    help: str


@dataclass(frozen=True)
class Config:
    pinned: Interface | None
    target: Path | None  # of --save-config
    keys: dict[str, _Key]
    given: dict[str, Any]  # by parameter

    def check(self) -> None:
        """Before any work is done."""
        if not self.target:
            return
        check_writable(self.target.parent)
        if not may_replace(self.target, SIGNATURE):
            raise InputError(
                f"{self.target} exists and kilonet did not write it, so it is left alone. Give "
                "--save-config another name."
            )
        if Path("-") in [*self.given["logs"], *(self.given["test"] or ())]:
            raise InputError("A run that reads standard input cannot be repeated. Name a file.")

    def save(self, interface: Interface, build: "BuildSettings") -> None:
        if self.target:
            # The folder remembers --portable, and a fresh clone would not.
            settled = {"name": build.name, "portable": build.portable}
            text = "\n".join(self._lines(self.given | settled, interface, self.target.parent))
            replace_files(self.target.parent, {self.target.name: text.encode()})

    def _lines(self, given: dict[str, Any], interface: Interface, folder: Path) -> Iterator[str]:
        def from_folder(path: Path) -> str:
            return _relative(path, folder).as_posix()

        yield f"{SIGNATURE} Repeat it with --config; flags override it."
        yield "# Each key is a flag without its dashes. Paths start from this file's folder.\n"
        for name, key in self.keys.items():
            if (value := given[key.parameter]) is not None and value != []:
                value = _with_paths(name, value, from_folder, Path.exists)
                yield f"{name} = {_toml(value)}  # {key.help.partition(' [')[0]}".rstrip(" #")
        yield "\n# What the firmware relies on. A run that cannot keep it stops.\n[interface]"
        for name, value in vars(interface).items():
            remark = f"  # {_PIN_REMARKS[name]}" if name in _PIN_REMARKS else ""
            if value:
                yield f"{name.replace('_', '-')} = {_toml(value)}{remark}"
        yield ""


def with_config(given: dict[str, Any], options: Sequence[Field[Any]]) -> dict[str, Any]:
    """The parameters, with those of --config where no flag gives them, and a Config."""
    keys = {"logs": _Key("logs", list[Path], "Logs, or folders of logs.")} | {
        flag_of(each): _Key(each.name, typed_as(each), each.metadata["option"].help)
        for each in options
    }
    given = {name: None if value in ([], ()) else value for name, value in given.items()}
    source, target, pinned = given.pop("config"), given.pop("save_config"), None
    if source:
        table = _read(source)
        if "interface" in table:
            pinned = _interface(table.pop("interface"), source)
        for name, value in table.items():
            key = keys[_known(name, [*keys], source)]
            typed = _typed(value, key.kind, f"{name} in {source}")
            if given[key.parameter] is None:
                given[key.parameter] = _rooted(name, typed, source.parent)
    return given | {"config": Config(pinned, target, keys, dict(given))}


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except ValueError as error:
        raise InputError(
            f"{path} is not TOML in UTF-8: {error}. Write a path with / or in single quotes."
        ) from None


def _known(name: str, names: list[str], source: Path) -> str:
    if name not in names:
        close = difflib.get_close_matches(name, names, 1)
        advice = (
            f"Did you mean {close[0]}?"
            if close
            else "The keys are train's options, without --json."
        )
        raise InputError(f"{source} has the key {name!r}, which kilonet does not know. {advice}")
    return name


def _interface(table: Any, source: Path) -> Interface:
    if not isinstance(table, dict):
        raise InputError(f"In {source}, interface must be a table. Write it with --save-config.")
    declared = {each.name.replace("_", "-"): each for each in fields(Interface)}
    values: dict[str, Any] = {}
    for name, value in table.items():
        if name not in declared and not difflib.get_close_matches(name, declared):
            raise InputError(f"In {source}, {name!r} stands under [interface]. Move it above.")
        own = declared[_known(name, [*declared], source)]
        kind = list[get_args(own.type)[0]] if get_origin(own.type) else own.type  # type: ignore[misc]
        typed = _typed(value, kind, f"{name} in {source}")
        values[own.name] = tuple(typed) if isinstance(typed, list) else typed
    needed = [each.name for each in declared.values() if each.default is MISSING]
    scales = [*values.get("input_scales", ()), *values.get("output_scales", ())]
    if (
        not all(values.get(name) for name in needed)
        or len(values.get("input_scales", ())) not in (0, len(values["inputs"]))
        or len(values.get("output_scales", ())) not in (0, 1, len(values["answers"]))
        or not all(0 <= scale < 1e38 for scale in scales)
        or 0 in values.get("output_scales", ())
        or len(values.get("fills", ())) not in (0, len(values["inputs"]))
        or not all(re.fullmatch(r"(-?\d+\.?\d*(e[-+]?\d+)?)?", v) for v in values.get("fills", ()))
    ):
        raise InputError(f"The [interface] of {source} is incomplete. Write it with --save-config.")
    return Interface(**values)


def _typed(value: Any, kind: Any, where: str) -> Any:
    """As the command line would give it."""
    if get_origin(kind) is list:
        if isinstance(value, dict):  # recall = { wear = 0.99 }
            value = [f"{name}={each}" for name, each in value.items()]
        items = value if isinstance(value, list) else [value]
        return [_typed(each, get_args(kind)[0], where) for each in items]
    if kind is str and isinstance(value, list):  # hidden = [20, 10]
        return ",".join(_typed(each, str, where) for each in value)
    takes = {str: (str, int, float), Path: (str,), float: (int, float)}.get(kind, (kind,))
    if type(value) not in takes:
        raise InputError(f"{where} takes {_WORDS.get(kind, 'text')}, not {_toml(value)}.")
    return kind(value)


def _relative(path: Path, start: Path) -> Path:
    """No relative path leads to another drive."""
    path, start = path.absolute(), start.absolute()
    return Path(os.path.relpath(path, start)) if path.drive == start.drive else path


def _rooted(name: str, value: Any, folder: Path) -> Any:
    def from_here(path: Path) -> Path:
        return path if path.is_absolute() else _relative(folder / path, Path())

    return _with_paths(name, value, from_here, lambda path: (folder / path).exists())


def _with_paths(
    name: str, value: Any, moved: Callable[[Path], Any], exists: Callable[[Path], bool]
) -> Any:
    if isinstance(value, list):
        return [_with_paths(name, each, moved, exists) for each in value]
    if name == "background" and exists(Path(value)):  # else it is a class
        return str(moved(Path(value)))
    return moved(value) if isinstance(value, Path) else value


def _toml(value: Any) -> str:
    """JSON's strings, numbers, booleans and lists are TOML's too."""
    return json.dumps(value, ensure_ascii=False, default=str).replace("\x7f", "\\u007f")
