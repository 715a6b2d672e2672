"""How finely some weights tell solutions apart: exactly if they lie on a grid, and else to a tolerance."""

import math
from typing import NamedTuple

import numpy as np

from exactml.base.arrays import EPSILON, Floats, blocks, largest_size
from exactml.weights.outliers import NO_OUTLIERS, Outliers, find_offset, find_outliers
from exactml.weights.storage import Weights, middle, thinned

TOLERANCE = 1e-9  # of the typical weight, off a grid
MAX_TOTAL = 2.0**49  # engines form sums of up to 16 times the total, and float64 is exact to 2^53
_DECIMAL_DIGITS = 13  # few enough that a float drawn at random does not pass for a short decimal
_MOST_PLACES = 22  # larger powers of ten are not floats
_SPREAD = 16_384  # weights among which a common step is looked for
_MOST_PARTS = 12  # into which a common step may divide the least gap between two weights
_OUTLYING = 100  # times the typical size: below it, looking for outliers is not worth a sort


class Resolution(NamedTuple):
    """Solutions are in the order of the sums of their `counted` weights, and tie within the tolerance."""

    outliers: Outliers
    on_grid: bool = True  # whether the counted weights are whole, so that the tolerance is 0
    scale: float = 1.0  # the power of ten that makes decimals whole
    levels: tuple[float, float] | None = None  # the only two weights, which are counted as one apart
    tolerance: float = 0.0
    likely_step: float = 0.0  # off a grid, one of which the weights seem to be multiples but for rounding

    def counted(self, values: Floats) -> Floats:
        """A weight of 0 stays 0."""
        values = self.outliers.shrink(values)
        if self.levels:
            return (values == self.levels[1]) - float(self.levels[1] == 0)
        return values if self.scale == 1 else np.rint(values * self.scale)

    @property
    def decimal_error(self) -> float:
        """How far a weight's float may be from its decimal value."""
        return EPSILON * 10.0**_DECIMAL_DIGITS / self.scale if self.scale > 1 else 0.0

    def worth(self, count: float) -> float:
        """A difference of counted sums in the objective's units, if it is within the faithful gap."""
        return count * (self.levels[1] - self.levels[0]) if self.levels else count / self.scale


def resolve(
    pairs: Weights, vertex: Floats, terms: int, *, integral: bool, fixed_terms: bool = True
) -> Resolution:
    """For an objective that adds up at most `terms` weights.

    With `fixed_terms`, every solution has as many of either kind, so only their differences count. Which
    solutions tie must not depend on whether the weights are held dense or sparse.
    """
    outliers = NO_OUTLIERS
    largest = largest_size(pairs.values, vertex)
    if terms and largest > _OUTLYING * integral and largest > _OUTLYING * _typical_size(pairs, vertex):
        outliers = find_outliers(np.concatenate([pairs.within(), vertex]), terms)
        pairs, vertex = pairs.with_values(outliers.shrink(pairs.values)), outliers.shrink(vertex)
        largest = largest_size(pairs.values, vertex)
    if not integral and (scale := _decimal_scale(pairs, vertex, largest)):
        return Resolution(outliers, scale=scale)
    offset_is_harmless = fixed_terms or (integral and largest * (pairs.edge_count + pairs.n) <= MAX_TOTAL)
    if not offset_is_harmless and outliers is NO_OUTLIERS:
        outliers = find_offset(np.concatenate([pairs.within(), vertex]), terms)
        pairs, vertex = pairs.with_values(outliers.shrink(pairs.values)), outliers.shrink(vertex)
        largest = largest_size(pairs.values, vertex)
    if integral and largest < 2**52:  # so that centring rounds none of them
        return Resolution(outliers)
    if levels := (_two_levels if fixed_terms else _one_level)(pairs, vertex):
        return Resolution(outliers, levels=levels)
    if integral:
        return Resolution(outliers)
    spread, typical = (_spread if fixed_terms else _unshifted_spread)(pairs, vertex)
    # The tenth taken off leaves room for rounding in the gap. A difference past the faithful gap might be
    # one of shrunken outliers, which is far more than it seems.
    tolerance = min(0.9 * TOLERANCE * typical, outliers.faithful_gap / 2)
    return Resolution(outliers, on_grid=False, tolerance=tolerance, likely_step=_nearly_common_step(spread))


def _typical_size(pairs: Weights, vertex: Floats) -> float:
    sample = pairs.sample()
    if 2 * np.count_nonzero(sample) < len(sample):  # take the one that sparse weights would give
        sample = thinned(pairs.values[pairs.values != 0])
    sizes = np.abs(np.concatenate([sample, vertex]))
    sizes = np.unique(sizes[sizes > 0])
    return sizes[(len(sizes) - 1) // 2] if len(sizes) else 0.0


def _decimal_scale(pairs: Weights, vertex: Floats, largest: float) -> float | None:
    scale = 10.0 ** min(_MOST_PLACES, max(0, _DECIMAL_DIGITS - math.ceil(math.log10(largest))))
    # Dividing by an exact power of ten gives the float nearest to the decimal.
    exact = (np.array_equal(np.rint(block * scale) / scale, block) for block in blocks(pairs.values, vertex))
    return scale if all(exact) else None


def _two_levels(pairs: Weights, vertex: Floats) -> tuple[float, float] | None:
    if np.ptp(vertex) > 0 or len(np.unique(pairs.sample())) > 2:
        return None
    values = np.unique(np.append(pairs.within(), pairs.centre)).tolist()
    if len(values) == 1:
        return 0.0, 1.0  # all solutions tie, however the one weight is counted
    return (values[0], values[1]) if len(values) == 2 else None


def _one_level(pairs: Weights, vertex: Floats) -> tuple[float, float] | None:
    """0 and the only other weight, of pairs and vertices alike."""
    if len(np.unique(pairs.sample())) > 2:
        return None
    values = np.unique(np.concatenate([pairs.within(), vertex, [0.0]])).tolist()
    return (values[0], values[1]) if len(values) == 2 else None


def _unshifted_spread(pairs: Weights, vertex: Floats) -> tuple[Floats, float]:
    """A sample of the non-zero weights, and a typical weight that suits two sizes as well as one."""
    weights = np.concatenate([pairs.within(), vertex])
    weights = weights[weights != 0]
    typical = min(-middle(-np.abs(weights)), _spread(pairs, vertex)[1])
    # Sparse weights may have few that are the vertices', and those are often another number altogether.
    return np.append(weights[:: 1 + len(weights) // _SPREAD], thinned(vertex)), typical


def _spread(pairs: Weights, vertex: Floats) -> tuple[Floats, float]:
    """A sample of the non-zero distances from the median, and the typical weight."""
    every, own = pairs.within(), vertex - middle(vertex)
    count, median = pairs.n * (pairs.n - 1) // 2, 0.0
    if 2 * len(every) >= count > 0:
        every = np.pad(every, (0, count - len(every))) if len(every) < count else every
        # Between two clusters of nearly equal size, the median of a sample could be far from this one.
        median = middle(every)
    others = every[every != median]
    spread = np.concatenate([others - median, own[own != 0]])
    typical = -middle(-np.abs(spread)) if len(spread) else math.inf  # of two middle values, the less
    # Where many weights are one large penalty, the typical weight is that of the rest before centring.
    if 4 * len(others) < 3 * count and len(rest := others[others != 0]):
        typical = min(typical, middle(np.abs(rest)))
    return spread[:: 1 + len(spread) // _SPREAD], typical


def _nearly_common_step(values: Floats) -> float:
    """A step of which the values are multiples but for rounding, such as thirds; 0 if none is evident."""
    distinct = np.unique(np.append(values, 0.0))
    span = distinct[-1] - distinct[0]
    gaps = np.diff(distinct)
    least = gaps[gaps >= 1e-12 * span].min()
    for parts in range(1, _MOST_PARTS + 1) if least > 1e-4 * span else ():
        step = span / round(parts * span / least)
        if step > 0 and np.abs(distinct / step - np.rint(distinct / step)).max() < 1e-10:
            return float(step)
    return 0.0
