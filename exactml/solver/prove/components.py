"""Sets that cut no edge at all are unions of components, so finding one of a size is a knapsack problem."""

import numpy as np

from exactml.base.arrays import Mask
from exactml.solver.core.graph import rows_of
from exactml.solver.core.selection import Selection


def union_of_components(selection: Selection) -> Mask | None:
    """A set of an allowed size with no positive weight to the rest, or None if there is none."""
    from scipy.sparse.csgraph import connected_components

    _, component = connected_components(rows_of(selection) > 0, directed=False)
    sizes = np.bincount(component)
    bundles = []  # of 1, 2, 4, … components of one size, and the rest of them: any number is a sum of those
    for size in np.unique(sizes).tolist():
        alike = np.flatnonzero(sizes == size)
        bundles += [
            (size * len(part), part)
            for part in np.split(alike, 2 ** np.arange(1, len(alike).bit_length()) - 1)
        ]
    reachable = [1]  # bit s says that the bundles so far have a union of size s
    for size, _ in bundles:
        reachable.append((reachable[-1] | reachable[-1] << size) & ((2 << selection.high) - 1))
    if (wanted := reachable.pop().bit_length() - 1) < selection.low:
        return None
    taken = np.zeros(len(sizes), dtype=bool)
    for size, part in reversed(bundles):
        if not reachable.pop() >> wanted & 1:
            taken[part] = True
            wanted -= size
    return taken[component]
