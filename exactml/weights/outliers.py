"""Shrink weights that dwarf all the others, without changing the order of any two solutions.

Call the reach of some weights the most that they can contribute to the difference of two objectives. Weights
±h, with h above the reach of all smaller ones, act as a priority: any difference in their signed count
decides a comparison. So h may be replaced by any other value above that reach, provided that all larger
weights are priorities too. At over twice the reach, two solutions within one reach of each other agree on
every priority.

The same holds of an offset h that cannot be shifted away: a weight ±(h + r) is a priority and a small weight.
"""

import math
from typing import NamedTuple

import numpy as np

from exactml.base.arrays import Floats

_PRIORITY = 2.1  # reaches: over two, with room for the rounding of their sums
_SHRUNK_TO = 2.5  # reaches, before rounding up to a power of ten
_WORTH_SHRINKING = 30  # reaches


class Outliers(NamedTuple):
    sizes: Floats  # ascending
    shrunk: Floats  # what stands for each
    faithful_gap: float  # the largest difference of two objectives that shrinking leaves unchanged

    def shrink(self, values: Floats) -> Floats:
        if not len(self.sizes):
            return values
        outlying = np.abs(values) >= self.sizes[0]
        result = values.copy()
        sizes = np.abs(values[outlying])
        tiers = np.searchsorted(self.sizes, sizes, side="right") - 1
        result[outlying] = np.copysign(sizes - self.sizes[tiers] + self.shrunk[tiers], values[outlying])
        return result


NO_OUTLIERS = Outliers(np.zeros(0), np.zeros(0), math.inf)


def find_outliers(weights: Floats, terms: int) -> Outliers:
    """`weights` has each pair and vertex once, and an objective adds up at most `terms` of them."""
    sizes, counts = np.unique(np.abs(weights[weights != 0]), return_counts=True)
    reaches = np.minimum(np.cumsum(sizes * counts), 2 * terms * sizes)
    first = tier = len(sizes)
    while (tier := tier - 1) > 0 and sizes[tier] > _PRIORITY * reaches[tier - 1]:
        if sizes[tier] > _WORTH_SHRINKING * reaches[tier - 1]:
            first = tier
    if first == len(sizes):
        return NO_OUTLIERS

    reach = faithful_gap = float(reaches[first - 1])
    shrunk = sizes.copy()
    for tier in range(first, len(sizes)):
        # A power of ten keeps integers and short decimals on their grid.
        shrunk[tier] = min(sizes[tier], float(f"1e{math.ceil(math.log10(_SHRUNK_TO * reach))}"))
        reach += shrunk[tier] * min(counts[tier], 2 * terms)
    return Outliers(sizes[first:], shrunk[first:], faithful_gap)


def find_offset(weights: Floats, terms: int) -> Outliers:
    """Likewise, where the largest weights are all but equal.

    Shrinking rounds nothing: h + r is under 2h, so r is exact, and the power of two that stands for h is a
    multiple of h's last bit. It is at most 5 reaches and r at most one, so their sum is below h, which is
    over 30, and needs no more bits.
    """
    sizes = np.abs(weights)
    large = sizes > sizes.max() / 2
    offset = sizes[large].min()
    sizes[large] -= offset
    reach = float(min(sizes.sum(), 2 * terms * sizes.max()))
    if not sizes[large].any() or offset <= _WORTH_SHRINKING * reach:
        return NO_OUTLIERS
    shrunk = math.ldexp(1.0, math.frexp(_SHRUNK_TO * reach)[1])
    return Outliers(np.array([offset]), np.array([shrunk]), reach)
