"""The lab's files: a page and the figures of each experiment, and an index."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kilonet.errors import InputError
from kilonet.files import replace_files
from kilonet.lab.bench import Experiment
from kilonet.lab.outcome import Outcome
from kilonet.report.markup import templates

INDEX = "index.html"
_SIGNATURES = {".html": b'<meta name="kilonet-lab"', ".json": b'{\n  "kilonet_lab":'}
_HEAD_BYTES = 200


@dataclass(frozen=True)
class Lesson:
    experiment: Experiment
    outcome: Outcome
    seeds: int
    logs: tuple[str, ...]  # the user's files, if any

    def document(self) -> dict[str, Any]:
        return {
            "kilonet_lab": self.experiment.name,
            "seeds": self.seeds,
            "data": list(self.logs),
            "tables": {
                table.name: {
                    "title": table.title,
                    "rows": {row.label: row.document() for row in table.rows},
                }
                for table in self.outcome.tables
            },
        }


def refuse_foreign_files(folder: Path, experiments: Sequence[Experiment], index: bool) -> None:
    names = [each.name + suffix for each in experiments for suffix in _SIGNATURES]
    for name in [*names, INDEX] if index else names:
        _refuse_if_foreign(folder / name)


def write_result(folder: Path, result: Lesson) -> None:
    name = result.experiment.name
    figures = json.dumps(result.document(), indent=2) + "\n"
    _write(folder, {f"{name}.html": _render("experiment", result=result), f"{name}.json": figures})


def write_index(folder: Path, experiments: Sequence[Experiment]) -> None:
    _write(folder, {INDEX: _render("index", experiments=experiments)})


def _render(template: str, **context: object) -> str:
    return templates("kilonet.lab").get_template(f"{template}.html.j2").render(context)


def _write(folder: Path, texts: dict[str, str]) -> None:
    for name in texts:
        _refuse_if_foreign(folder / name)  # again: the work took a while
    replace_files(folder, {name: text.encode() for name, text in texts.items()})


def _refuse_if_foreign(path: Path) -> None:
    if path.is_file():
        with path.open("rb") as file:
            if _SIGNATURES[path.suffix] in file.read(_HEAD_BYTES):
                return
    if path.exists() or path.is_symlink():
        raise InputError(
            f"{path} exists and is not the lab's work, so it is left alone. "
            "Choose another --out, or move the file."
        )
