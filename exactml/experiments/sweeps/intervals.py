"""95% intervals for a rate, a mean, and where a rate crosses one half. Unresolved trials count both ways."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from exactml.base.arrays import Floats

_Z = 1.959963984540054
_HALVINGS = 12  # of the range of slopes, which leaves 0.3%
_SLOPES = (0.05, 5000)  # of the log-odds, across the fitted points: from flat to a step
_CERTAIN = 40  # log-odds past which a rate is 0 or 1 in floating point
_AS_GOOD = 0.05  # a loss of log-likelihood that tells two fits no further apart
_SKEWS = np.linspace(-0.27, 0.27, 10)[:, None, None]  # a little beyond Gumbel's curve, either way

Located = tuple[float | None, float | None, float | None]  # a point, and the ends of its interval


class Rate(NamedTuple):
    successes: float  # a tie counts as a fraction, which can only lower the variance
    unresolved: int
    trials: int

    @property
    def least(self) -> float:
        return self.successes / self.trials

    @property
    def most(self) -> float:
        return min(1.0, (self.successes + self.unresolved) / self.trials)

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's lower end if every unresolved trial failed, and his upper end if every one succeeded."""
        return _wilson_low(self.least, self.trials), 1 - _wilson_low(1 - self.most, self.trials)


def _wilson_low(rate: float, trials: int) -> float:
    spread = _Z * math.sqrt(rate * (1 - rate) * trials + _Z**2 / 4)
    return max(0.0, (rate * trials + _Z**2 / 2 - spread) / (trials + _Z**2)) if rate else 0.0


def mean_of(values: Sequence[float], unknown: int, most: float, step: float | None = None) -> Located:
    """The mean of values from 0 to `most`, and an interval that allows for any values of `unknown` more.

    Each end is that of Gaffke's bound: the mean under random (Dirichlet) weights, with one more value at the
    extreme. A beta distribution with the same two moments stands in for it, which for values of 0 and 1 gives
    exactly Clopper and Pearson's interval. With a `step`, the extreme lies beyond the values only by their
    range or by that step, whichever is more. That is approximate, but of use when they are far below `most`.
    """
    if not values:
        return None, None, None
    least, greatest = 0.0, most
    if step is not None and len(values) > 1:
        reach = max(step, max(values) - min(values))
        least, greatest = max(0.0, min(values) - reach), min(most, max(values) + reach)
    low = _weighted_mean(np.array([*values, least, *[0.0] * unknown]), 0.025)
    high = _weighted_mean(np.array([*values, greatest, *[most] * unknown]), 0.975)
    mean = fmean(values)
    return mean, min(low, mean), max(high, mean)


def _weighted_mean(values: Floats, quantile: float) -> float:
    from scipy.special import betaincinv

    if not (width := np.ptp(values)):
        return float(values[0])
    shares = (values - values.min()) / width
    mean = shares.mean()
    size = mean * (1 - mean) * (len(shares) + 1) / shares.var() - 1
    return float(values.min() + width * betaincinv(mean * size, (1 - mean) * size, quantile))


def half_way(xs: Sequence[float], rates: Sequence[Rate], may_fall: bool = False) -> Located:
    """Where a rate crosses 1/2, and the ends of an interval. None is for what the data leave open."""
    x, trials = np.array(xs), np.array([rate.trials for rate in rates])
    if may_fall and len(x) > 1 and np.cov(x, [rate.least for rate in rates])[0, 1] < 0:
        middle, high, low = (None if it is None else -it for it in half_way(list(-x[::-1]), rates[::-1]))
        return middle, low, high
    middle, low, high = _fit(x, np.array([rate.least for rate in rates]), trials)
    if any(rate.unresolved for rate in rates):
        low = _fit(x, np.array([rate.most for rate in rates]), trials)[1]
    return middle, low, high


def _fit(x: Floats, rate: Floats, trials: Floats) -> Located:
    """Fit a sigmoid to the points around the crossing, and profile its likelihood over slope and skew.

    Where the rate jumps from 0 to 1 between two points, the slope is free to be steep, and the interval is
    the whole step.
    """
    from scipy.optimize import isotonic_regression

    rising = isotonic_regression(rate, weights=trials).x
    if not rising[0] < 0.5 <= rising[-1] or np.ptp(x) == 0:
        return None, None, None
    first, last = np.searchsorted(rising, [0.25, 0.75])
    near = slice(max(first - 1, 0), last + 1)
    x, wins, losses = x[near], (rate * trials)[near], ((1 - rate) * trials)[near]
    width = np.ptp(x)
    centres = np.linspace(x[0] - width / 4, x[-1] + width / 4, 901)
    offsets = (x - centres[:, None]) / width

    def likelihood(log_slopes: Floats) -> Floats:
        """For each skew λ and centre. The log-odds are (exp(λz) - 1) / λ, which is z at λ = 0."""
        z = (np.exp(log_slopes)[..., None] * offsets).clip(-_CERTAIN, _CERTAIN)
        odds = (np.expm1(_SKEWS * z) / _SKEWS).clip(-_CERTAIN, _CERTAIN)
        return -np.log1p(np.exp(-odds)) @ (wins + losses) - odds @ losses

    flat, steep = (np.full((len(_SKEWS), len(centres)), math.log(slope)) for slope in _SLOPES)
    for _ in range(_HALVINGS):  # climb to the best slope
        middle = (flat + steep) / 2
        gains = likelihood(middle + 1e-4) > likelihood(middle)
        flat, steep = np.where(gains, middle, flat), np.where(gains, steep, middle)
    profile = likelihood(steep).max(axis=0)
    # Two points fit every shape alike, so the estimate is the middle of all that fit about as well as any.
    best, allowed = (np.flatnonzero(profile >= profile.max() - drop) for drop in (_AS_GOOD, _Z**2 / 2))
    low = float(centres[allowed[0] - 1]) if allowed[0] > 0 else None
    high = float(centres[allowed[-1] + 1]) if allowed[-1] + 1 < len(centres) else None
    return float(centres[best].mean()), low, high
