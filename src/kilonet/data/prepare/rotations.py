"""Rotations in space, as matrices that a row of three readings is multiplied by."""

import numpy as np

from kilonet.graph.arrays import Doubles


def rotations(angles: Doubles, rng: np.random.Generator) -> Doubles:
    """(len(angles), 3, 3), each by that angle in radians about a random axis."""
    return np.eye(3) + moves_about(rng.standard_normal((len(angles), 3)), angles)


def moves_about(axes: Doubles, angles: Doubles) -> Doubles:
    """Rotations less the identity, by Rodrigues' formula. The `axes` may have any length."""
    units = axes / np.linalg.norm(axes, axis=1, keepdims=True)
    cross, angles = np.cross(units[:, None], np.eye(3)), angles[:, None, None]
    return np.asarray(np.sin(angles) * cross + (1 - np.cos(angles)) * cross @ cross)
