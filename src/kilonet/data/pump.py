"""A made-up centrifugal pump with a flow meter and a pressure sensor: the worked example."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

# The share of the rated pressure that the pump delivers in each state, in percent.
HEAD_RANGES = {"normal": (92, 104), "severe": (50, 66), "wear": (74, 88)}
STATES = tuple(HEAD_RANGES)
FLOW_RANGE = (5, 50)  # l/min
FLOW_NOISE = 0.6  # l/min
PRESSURE_NOISE = 0.05  # bar


@dataclass(frozen=True)
class PumpLog:
    readings: NDArray[np.float32]  # (rows, 2): flow in l/min, pressure in bar
    states: NDArray[np.int64]  # indices into STATES
    head: NDArray[np.float64]  # percent of the rated pressure

    def csv(self) -> str:
        rows = zip(self.readings.tolist(), self.states, strict=True)
        lines = (f"{flow:.2f},{pressure:.3f},{STATES[state]}\n" for (flow, pressure), state in rows)
        return "flow,pressure,state\n" + "".join(lines)


def rated_pressure(flow: NDArray[np.float64]) -> NDArray[np.float64]:
    return 4.0 * (1 - (flow / 60) ** 2)


def pump_log(rows: int, seed: int) -> PumpLog:
    """Equal classes, in random order."""
    rng = np.random.default_rng(seed)
    states = rng.permutation(np.arange(rows) % len(STATES))
    low, high = np.array(list(HEAD_RANGES.values()))[states].T
    head = rng.uniform(low, high)
    flow = rng.uniform(*FLOW_RANGE, rows)
    true_readings = np.column_stack([flow, rated_pressure(flow) * head / 100])
    readings = rng.normal(true_readings, (FLOW_NOISE, PRESSURE_NOISE))
    return PumpLog(readings.astype(np.float32), states, head)
