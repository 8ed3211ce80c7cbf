"""Which inputs matter: how much worse the model gets when one is shuffled."""

import numpy as np

from kilonet.data.examples import Examples
from kilonet.diagnosis.case import Case
from kilonet.learn.network import Batch
from kilonet.search.forms import Fit

WORK = 2e9  # multiplications, at most
FEWEST_ROWS, MOST_ROWS = 20, 2000  # fewer give only noise, and more add little


def input_importance(fitted: Fit, test: Examples) -> dict[str, float]:
    """Each input's share of the summed rise in loss, on rows that training did not see."""
    case = Case(fitted, test)
    inputs = [sensor.name for sensor in case.model.network_inputs]
    rows = int(np.clip(WORK / (case.model.cost.operations * len(inputs)), FEWEST_ROWS, MOST_ROWS))
    batch = case.batch((case.unseen or case.train).thinned(rows))
    intact = case.network.loss(batch, case.loss)
    order = np.random.default_rng(0).permutation(len(batch))
    rises = np.zeros(len(inputs))
    for index in range(len(inputs)):
        x = batch.x.copy()
        x[:, index] = x[order, index]
        shuffled = case.network.loss(Batch(x, batch.targets, batch.importance), case.loss)
        rises[index] = max(shuffled - intact, 0)
    return dict(zip(inputs, (rises / (rises.sum() or 1)).round(4).tolist(), strict=True))
