"""Shrink weights that dwarf all the others, without changing the order of any two solutions."""

import math

import numpy as np

from exactml.matrices import Floats


def tamed(pair: Floats, vertex: Floats, terms: int) -> tuple[Floats, Floats, float]:
    """Return the weights with their outliers shrunk, and the largest gap that shrinking leaves unchanged.

    `terms` is the number of weights in an objective. Call the reach of some weights the most that they
    can contribute to the difference of two objectives. Weights ±h, with h above the reach of all smaller
    ones, act as a priority: any difference in their signed count decides a comparison. So h may be
    replaced by any other value above that reach, provided that all larger weights are priorities too.
    At over twice the reach, two solutions within one reach of each other agree on every priority.
    """
    weights = np.concatenate([pair[np.tri(len(pair), k=-1, dtype=bool)], vertex])
    sizes, counts = np.unique(np.abs(weights[weights != 0]), return_counts=True)
    reaches = np.minimum(np.cumsum(sizes * counts), 2 * terms * sizes)
    first = tier = len(sizes)
    while (tier := tier - 1) > 0 and sizes[tier] > 2.1 * reaches[tier - 1]:
        if sizes[tier] > 30 * reaches[tier - 1]:  # else there is nothing to gain
            first = tier
    if first == len(sizes):
        return pair, vertex, math.inf

    reach = faithful_gap = float(reaches[first - 1])
    shrunk = sizes.copy()
    for tier in range(first, len(sizes)):
        # A power of ten keeps integers and short decimals on their grid.
        shrunk[tier] = min(sizes[tier], float(f"1e{math.ceil(math.log10(2.5 * reach))}"))
        reach += shrunk[tier] * min(counts[tier], 2 * terms)

    def shrink(values: Floats) -> Floats:
        outlying = np.abs(values) >= sizes[first]
        result = values.copy()
        tiers = np.searchsorted(sizes, np.abs(values[outlying]))
        result[outlying] = np.copysign(shrunk[tiers], values[outlying])
        return result

    return shrink(pair), shrink(vertex), faithful_gap
