"""What an ONNX file's metadata says, and how far it can be trusted."""

import ast
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kilonet.codegen.onnx_marks import DESCRIPTION_KEY, Description, is_from_first_release
from kilonet.data.table.labels import label_of
from kilonet.graph import Model, Sensor, Target
from kilonet.graph.serial import MISMATCH, from_json

LONGEST_TEXT = 1 << 20
_UNREADABLE = (*MISMATCH, OverflowError, RecursionError)


@dataclass(frozen=True)
class Metadata:
    entries: Mapping[str, str]
    by_kilonet: bool  # it wrote the file, which another tool may have edited since
    from_first_release: bool

    @classmethod
    def of(cls, proto: Any) -> "Metadata":
        entries = {e.key: e.value for e in proto.metadata_props if isinstance(e.value, str)}
        signed = ".onnx: written by kilonet " in str(proto.doc_string)
        by_kilonet = signed or DESCRIPTION_KEY in entries or proto.producer_name == "kilonet"
        return cls(entries, by_kilonet, signed and is_from_first_release(proto))

    def own(self, network: Model) -> Description | None:
        """What kilonet wrote of this very network, if it did."""
        with suppress(*_UNREADABLE):
            if self.from_first_release:
                return self._from_plain_keys(network)
            found = json.loads(self.entries[DESCRIPTION_KEY])
            description: Description = from_json(Description, found["model"])
            if description.checksum(network) == found["checksum"]:
                return description
        return None

    def _from_plain_keys(self, network: Model) -> Description:
        inputs, targets, labels = (
            from_json(tuple[str, ...], json.loads(self.entries[key]))
            for key in ("inputs", "targets", "classes")
        )
        accepted = json.loads(self.entries["accepted"])
        sensors = map(_bounded, network.sensors, inputs, accepted)
        if not len(inputs) == len(accepted) == len(network.sensors):
            raise ValueError("it describes other inputs")
        return Description(tuple(sensors), tuple(map(Target, targets)), labels)

    def foreign_names(self, key: str, count: int) -> tuple[str, ...]:
        """Another tool's names for `count` things, by position. Empty if it gives none."""
        text = self.entries.get(key, "")
        if len(text) > LONGEST_TEXT or self._is_left_over(key):
            return ()
        with suppress(*_UNREADABLE):
            names = _in_order(_parsed(text))
            "".join(names).encode()
            if len(names) == len(set(names)) == count and all(names):
                return names
        return ()

    def _is_left_over(self, key: str) -> bool:
        """Whether kilonet wrote this entry, which an edit of the graph leaves as it was."""
        with suppress(*_UNREADABLE):
            names = json.loads(self.entries[key])
            if self.by_kilonet and isinstance(names, list):
                with suppress(*_UNREADABLE):
                    model = json.loads(self.entries[DESCRIPTION_KEY])["model"]
                    return names in (model["labels"], [each["name"] for each in model["sensors"]])
                return True
        return False


def _bounded(sensor: Sensor, name: str, accepted: list[float] | None) -> Sensor:
    """Version 0.1.0 gave only the accepted range, which becomes the sensor's limit."""
    if accepted is None or tuple(accepted) == sensor.limit:  # never read, or never guarded
        return replace(sensor, name=name)
    low, high = np.array(accepted, np.float32).tolist()
    if not low <= sensor.offset <= high:
        raise ValueError("the range is another network's")
    return replace(sensor, name=name, low=low, high=high, limit=(low, high))


def _parsed(text: str) -> Any:
    """A list or a map, from JSON, a Python literal, `a,b` or `a=0,b=1`."""
    for parse in (json.loads, ast.literal_eval):
        with suppress(SyntaxError, MemoryError, *_UNREADABLE):
            value = parse(text.strip())
            return _parsed(value) if isinstance(value, str) else value
    text = text.strip().strip("[]{}")
    separator = next((each for each in "\n;,|\t" if each in text), None)
    items = [item.strip().strip(",'\"") for item in text.split(separator) if item.strip()]
    pairs = [re.split(r"\s*[:=]\s*", item) for item in items]
    if all(len(pair) == 2 and any(map(str.isdecimal, pair)) for pair in pairs):
        return dict(pairs)
    return items


def _in_order(value: Any) -> tuple[str, ...]:
    """A map leads from names to positions or back, and counts from 0 or 1."""
    if not isinstance(value, dict):
        if not all(isinstance(item, str | int | float) for item in value):
            raise TypeError("it holds more than names")
        return tuple(map(label_of, value))
    keys, values = _in_order(list(value)), _in_order(list(value.values()))
    readings = set()
    for positions, names in ((keys, values), (values, keys)):
        for first in (0, 1):
            wanted = [str(first + index) for index in range(len(names))]
            if set(positions) == set(wanted):
                readings.add(
                    tuple(map(dict(zip(positions, names, strict=True)).__getitem__, wanted))
                )
    (only,) = readings
    return only
