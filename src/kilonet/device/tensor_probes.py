"""The inputs of a tensor model's proof, in real units."""

import numpy as np

from kilonet.graph import Model
from kilonet.graph.arrays import Floats
from kilonet.graph.inputs import Readings

WORK = 60_000_000  # multiplications, for all the probes together
FEWEST, MOST = 4, 200
MOST_VALUES = 1_000_000
ALL_ROWS = 10  # times the allowance: a call is costly, so even `all_rows` has a limit


def tensor_vectors(model: Model, rows: Readings | None, all_rows: bool) -> Floats:
    """The user's rows; then noise of several strengths, slow waves, and both ends of the range."""
    size = model.input.size
    count = int(
        np.clip(min(WORK // max(model.cost.operations, 1), MOST_VALUES // size), FEWEST, MOST)
    )
    rng, shape = np.random.default_rng(0), (count, size)
    shares = rng.uniform(-1, 1, shape)
    shares[1::4] = np.sign(shares[1::4])
    shares[2::4] = np.sin(np.cumsum(0.2 * shares[2::4], axis=1))
    shares[3::4] *= rng.uniform(0.02, 0.5, (len(shares[3::4]), 1))
    if count > FEWEST:
        shares[-2:] = [[-1], [1]]
    low, high = np.array([(sensor.low, sensor.high) for sensor in model.sensors]).T
    probes = (low + (shares + 1) / 2 * (high - low)).astype(np.float32)
    if rows is None:
        return probes
    given = rows[:][model.accepts(rows)]
    step = -(-len(given) // ((ALL_ROWS if all_rows else 1) * count))
    return np.concatenate([given[:: max(step, 1)], probes])
