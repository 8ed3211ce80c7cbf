"""NAME.build.json: what a run leaves for the next one into the same folder.

The model file cannot hold it. An export leaves that file alone, and it keeps no row of data.
"""

import json
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from kilonet.device.chips import find_chip
from kilonet.errors import InputError
from kilonet.graph.serial import MISMATCH, from_json, stored, to_json
from kilonet.options import Device
from kilonet.report.plot_data import PlotData
from kilonet.results.model_file import BuildSettings

SIGNATURE = '"kilonet_build": '


@dataclass(frozen=True)
class LastRun:
    build: BuildSettings = stored("kilonet_build")
    digest: str = stored("model")  # of the model whose C is in the folder
    plots: PlotData = stored("plots")  # the points that report.html shows

    def encode(self) -> bytes:
        return json.dumps(to_json(self)).encode()


def file_of(name: str) -> str:
    return f"{name}.build.json"


def last_run(folder: Path, name: str) -> LastRun | None:
    """None also for a file that is damaged. The next run writes it anew."""
    with suppress(OSError, RecursionError, InputError, *MISMATCH):
        note = json.loads((folder / file_of(name)).read_bytes())
        note.pop("network", None)  # a released note has a fingerprint there, of its own format
        last = from_json(LastRun, note)
        find_chip(last.build.chip, last.build.clock)
        return last
    return None


def retargeted(build: BuildSettings, device: Device) -> BuildSettings:
    """With the chip and the clock that the options give. Another chip drops the earlier clock."""
    chip = find_chip(device.chip or build.chip).name
    clock = device.clock or (build.clock if chip == build.chip else None)
    return replace(build, chip=chip, clock=clock)
