"""Run a classifier's ops, and measure how strange each row or window is on the way."""

from collections.abc import Sequence

import numpy as np

from kilonet.graph.arrays import Integers, Mask
from kilonet.graph.heads import winners
from kilonet.graph.ood import BROKEN, FAR, OodDetector
from kilonet.graph.op import Op, Tensor, run_ops
from kilonet.graph.ops.front import Front, IntegerFront


def examined(
    ood: OodDetector, ops: Sequence[Op], x: Tensor, scales: Sequence[float]
) -> tuple[Tensor, Mask, Integers]:
    """The logits, which rows pass the guard, and the strangeness. Integer rows have `scales`."""
    ood_features, is_broken = x, np.ones(len(x), bool)
    for at, op in enumerate(ops):
        if isinstance(op, Front | IntegerFront):
            samples = run_ops(ops[:at], x)[0]
            with np.errstate(all="ignore"):
                x, ood_features = op.run_with_ood_features(samples)
            scales = op.ood_scales if isinstance(op, IntegerFront) else ()
            ops, is_broken = ops[at + 1 :], op.has_bad_reading(samples)
            break
    logits, accepted = run_ops(ops, x)
    strangeness = ood.strangeness(ood_features, scales, winners(logits))
    return logits, accepted, np.where(accepted, strangeness, np.where(is_broken, BROKEN, FAR))
