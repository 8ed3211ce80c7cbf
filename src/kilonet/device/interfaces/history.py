"""A stream that answers every row, from averages of those before it."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from kilonet.device.cases import TestCase, row_case, size_case, stream_of, stream_shim
from kilonet.device.chips import Chip
from kilonet.device.interfaces import row_probes as probes
from kilonet.device.interfaces.interface import MANY_ROWS
from kilonet.device.interfaces.rows import FEWEST_TIMED, RowInterface
from kilonet.graph.arrays import Floats
from kilonet.graph.inputs import Readings, Recording
from kilonet.graph.ops.averages import PATIENCE, Averages


class HistoryInterface(RowInterface):
    """The vectors are one recording, and each is a push."""

    def vectors(self, rows: Readings | None, all_rows: bool) -> Floats:
        """Long enough for the slowest average to settle, then with bad rows, alone and in runs."""
        model = self.model
        count, longest = probes.allowance(model), model.find(Averages)[0].longest
        across = probes.across_the_ranges(model)
        good = across[model.accepts(across)]
        bad = np.full((PATIENCE + 1, len(model.sensors)), np.nan, np.float32)
        parts = [np.resize(good, (longest + 2, good.shape[1])), probes.odd_rows(model, count // 2)]
        parts += [across, good[:1], bad[1:], good[:3], bad, good[:3]]
        if isinstance(rows, Recording) and len(rows):
            most = (MANY_ROWS if all_rows else 1) * count
            parts += [bad, rows.samples[rows.rows.min() :][:most]]
        return np.concatenate(parts)

    def calls(self, vectors: Floats, chip: Chip) -> list[TestCase]:
        model, state = self.model, stream_of(self.model, self.name, int_bytes=4)
        like = replace(self.limits(), state=state)
        cases = [row_case(model, self.name, "stream_push", vectors, like, model.head.functions[0])]
        if model.classes:
            cases.append(row_case(model, self.name, "stream_forward", vectors, like, "forward"))
        return [*cases, size_case(self.name, state)]

    def shim(self, only_costs: bool) -> str:
        return "" if only_costs else stream_shim(self.model, self.name) + super().shim(only_costs)

    def timed_without_fpu(self, calls: int, worth: int, vectors: Floats) -> NDArray[np.int64]:
        return np.arange(min(calls, max(FEWEST_TIMED, worth)))
