"""Observations as the weights that the solver sees."""

import math
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from exactml.base.arguments import MAX_DENSE
from exactml.base.arrays import Floats
from exactml.models.contrast import Contrast
from exactml.models.observations import FRACTION_ROUNDING, Observations
from exactml.weights import Dense, Sparse, Weights

_MAX_DENOMINATOR = 1000


def solver_weights(
    pair: Contrast, observed: Observations, outcomes: Floats, ratios: Floats, diagonal: bool, terms: int
) -> tuple[Weights, Floats]:
    """Pair and vertex weights that order sums of `terms` entries as L does, in integers where they can be.

    A rounded L would break true ties. Every solution sums the same number of entries, so bL + c serves as
    well for any b > 0. `outcomes` are those of the observations, and `ratios` their L.
    """
    weigh = _weigher(pair, outcomes, ratios, terms)
    if np.array_equal(weigh(outcomes), outcomes):
        return observed.pairs, observed.diagonal
    pairs, own = observed.pairs, weigh(observed.diagonal) if diagonal else observed.diagonal
    zero = weigh(np.zeros(1))[0] if isinstance(pairs, Sparse) and (outcomes == 0).any() else 0.0
    if not zero:
        return observed.mapped(weigh), own
    if pairs.n > MAX_DENSE:
        return observed.mapped(lambda values: weigh(values) - zero), own - zero * diagonal
    # Stored seals are hashes of the unshifted weights.
    return Observations(Dense(pairs.rows.toarray()), own).mapped(weigh), own


def _weigher(pair: Contrast, outcomes: Floats, ratios: Floats, terms: int) -> Callable[[Floats], Floats]:
    """An infinite L gets a weight beyond the reach of all the finite ones together."""
    if statistic := pair.statistic(np.zeros(1)):
        fraction = _fraction(statistic.neutral) if pair.inside.discrete else None
        neutral = float(fraction or statistic.neutral)
        return lambda values: np.where(
            np.isnan(values), neutral, (pair.statistic(values) or statistic).values
        )
    finite = np.isfinite(ratios)
    kept = whole_levels(ratios[finite]) if pair.inside.discrete else ratios[finite]
    low, high = 0.0, 1.0
    if len(kept):
        reach = (kept.max() - kept.min()) * (terms + 1) or 1.0
        low, high = kept.min() - reach, kept.max() + reach
    if not pair.inside.discrete:
        return lambda values: np.nan_to_num(pair.log_ratio(values), neginf=low, posinf=high)
    table = np.where(ratios > 0, high, low)
    table[finite] = kept
    return lambda values: table.take(np.searchsorted(outcomes, values), mode="clip")


def whole_levels(ratios: Floats) -> Floats:
    """The values of L as whole numbers of one step above the least, if they have a common step."""
    levels = np.unique(ratios)
    if len(levels) < 2 or (span := levels[-1] - levels[0]) <= FRACTION_ROUNDING * np.abs(levels).max():
        return np.full_like(ratios, np.any(levels > 0))
    steps = 1
    for level in levels.tolist():
        share = _fraction((level - levels[0]) / span)
        if share is None or (steps := math.lcm(steps, share.denominator)) > _MAX_DENOMINATOR:
            return ratios
    return np.rint((ratios - levels[0]) * (steps / span))


def _fraction(value: float) -> Fraction | None:
    nearest = Fraction(value).limit_denominator(_MAX_DENOMINATOR)
    return nearest if abs(nearest - value) <= FRACTION_ROUNDING else None
