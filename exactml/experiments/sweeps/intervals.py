"""95% intervals for a rate and for where it crosses one half. Unresolved trials count both ways."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from exactml.matrices import Floats

_Z = 1.959963984540054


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


def half_way(xs: Sequence[float], rates: Sequence[Rate]) -> tuple[float | None, float | None, float | None]:
    """Where a rising rate crosses 1/2, and the ends of an interval. None is for what the data leave open."""
    x, trials = np.array(xs), np.array([rate.trials for rate in rates])
    middle, _, high = _fit(x, np.array([rate.least for rate in rates]), trials)
    return middle, _fit(x, np.array([rate.most for rate in rates]), trials)[1], high


def _fit(x: Floats, rate: Floats, trials: Floats) -> tuple[float | None, float | None, float | None]:
    """Fit a logistic curve to the points around the crossing, and profile its likelihood over the slope.

    Far points are left out, since the true curve is skewed. Where the rate jumps from 0 to 1 between two
    points, the slope is free to be steep, and the interval is the whole step.
    """
    from scipy.optimize import isotonic_regression

    rising = isotonic_regression(rate, weights=trials).x
    if not rising[0] < 0.5 <= rising[-1] or np.ptp(x) == 0:
        return None, None, None
    first, last = np.searchsorted(rising, [0.25, 0.75])
    near = slice(max(first - 1, 0), last + 1)
    x, wins, losses = x[near], (rate * trials)[near], ((1 - rate) * trials)[near]
    width = np.ptp(x)
    centres = np.linspace(x[0] - width / 4, x[-1] + width / 4, 1501)
    profile = np.full(len(centres), -np.inf)
    for slope in np.geomspace(0.05, 5000, 300) / width:
        logits = slope * (x - centres[:, None])
        profile = np.maximum(profile, -np.logaddexp(0, -logits) @ wins - np.logaddexp(0, logits) @ losses)
    best, allowed = (np.flatnonzero(profile >= profile.max() - drop) for drop in (1e-6, _Z**2 / 2))
    low = float(centres[allowed[0] - 1]) if allowed[0] > 0 else None
    high = float(centres[allowed[-1] + 1]) if allowed[-1] + 1 < len(centres) else None
    return float(centres[best].mean()), low, high
