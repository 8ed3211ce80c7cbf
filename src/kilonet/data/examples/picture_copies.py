"""Find the copies of a picture, also those that were compressed anew or saved at another size."""

import numpy as np

from kilonet.graph.arrays import Doubles, Floats, Integers

DIRECTIONS = 128  # along which pictures are compared. They keep a distance to within about 6 %.
# A copy is this near: in levels, as a root mean square; and beside the usual distance in its class.
MOST_LEVELS, MOST_SHARE = 8, 0.15
MOST_COPIES = 0.25  # of a class: more are one still scene, so a copy must be nearer still
HALVINGS = 4


def picture_originals(x: Floats, classes: Integers) -> Integers:
    """(pictures,) the first that each one copies, or itself. Exact copies may differ in class."""
    signs = np.random.default_rng(0).choice(np.array([-1, 1], np.float32), (x.shape[1], DIRECTIONS))
    # Sums of bytes, which float32 holds exactly, so that every computer finds the same copies.
    points = (x @ signs).astype(np.float64)
    _, first, kind = np.unique(points, axis=0, return_index=True, return_inverse=True)
    source = np.arange(len(x))
    for label in np.unique(classes[first]):
        own = np.sort(first[classes[first] == label])
        source[own] = own[_near_originals(points[own], MOST_LEVELS * np.sqrt(signs.size))]
    return source[first[kind.ravel()]]


def _near_originals(points: Doubles, furthest: float) -> Integers:
    # Late, since they are slow to load and only pictures need them.
    from scipy.sparse.csgraph import connected_components
    from sklearn.neighbors import radius_neighbors_graph

    others = np.random.default_rng(0).permutation(points)
    radius = min(furthest, MOST_SHARE * np.median(np.linalg.norm(points - others, axis=1)))
    for halving in range(HALVINGS if radius else 0):
        kind = connected_components(radius_neighbors_graph(points, radius / 2**halving))[1]
        if np.bincount(kind).max() <= max(MOST_COPIES * len(points), 2):
            return np.unique(kind, return_index=True)[1][kind]
    return np.arange(len(points))
