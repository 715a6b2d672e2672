"""Closed forms for a P and a Q of one family."""

import math
from dataclasses import dataclass

import numpy as np

from exactml.base.arrays import Floats
from exactml.errors import InputError
from exactml.models.contrast import Contrast, Statistic
from exactml.models.distributions import Bernoulli, Distribution, Gaussian, Poisson, is_count


def contrast(inside: Distribution, outside: Distribution) -> Contrast:
    """The pair, with closed forms where it has them."""
    if inside.discrete != outside.discrete:
        raise InputError("inside and outside must both be discrete or both be continuous")
    if not (inside.standard and outside.standard):
        return Contrast(inside, outside)
    if isinstance(inside, Gaussian) and isinstance(outside, Gaussian):
        return (GaussianShift if inside.sd == outside.sd else Gaussians)(inside, outside)
    if isinstance(inside, Bernoulli) and isinstance(outside, Bernoulli):
        return Bernoullis(inside, outside)
    if isinstance(inside, Poisson) and isinstance(outside, Poisson):
        return Poissons(inside, outside)
    return Contrast(inside, outside)


def _signed(values: Floats, slope: float, neutral: float) -> Statistic:
    """±values, for L = slope·(values - neutral). With P = Q every set is an MLE, so either sign will do."""
    return Statistic(values, neutral) if slope >= 0 else Statistic(0.0 - values, -neutral)


@dataclass(frozen=True)
class Gaussians(Contrast):
    inside: Gaussian
    outside: Gaussian

    @property
    def shift(self) -> float:
        """μ: how far P's mean is above Q's, in units of Q's standard deviation."""
        return (self.inside.mean - self.outside.mean) / self.outside.sd

    @property
    def _variance(self) -> float:
        return (self.inside.sd / self.outside.sd) ** 2

    def statistic(self, values: Floats) -> Statistic | None:
        if self.shift:
            return None
        neutral = self.inside.sd**2 * math.log(self._variance) / (self._variance - 1)
        return _signed((values - self.inside.mean) ** 2, self._variance - 1, neutral)

    @property
    def kl(self) -> float:
        return (self.shift**2 + (self._variance - 1) - math.log(self._variance)) / 2

    def psi(self, tilt: float) -> float:
        mixed = 1 + (1 - tilt) * (self._variance - 1)
        if mixed <= 0:
            return math.inf
        return ((1 - tilt) * (math.log(self._variance) - tilt * self.shift**2 / mixed) - math.log(mixed)) / 2

    def moved(self, tilt: float) -> tuple[Distribution, Distribution]:
        precision = 1 + tilt * (1 / self._variance - 1)
        if precision <= 0:
            raise InputError("the tilted Gaussian has no finite variance")
        mean = self.outside.mean + self.outside.sd * tilt * self.shift / (self._variance * precision)
        return self.inside.changed(mean=mean, sd=self.outside.sd / math.sqrt(precision)), self.outside


class GaussianShift(Gaussians):
    """Equal variances: L = μ(z - μ/2) for a standardised observation z."""

    @property
    def _midpoint(self) -> float:
        return (self.inside.mean + self.outside.mean) / 2

    def log_ratio(self, values: Floats) -> Floats:
        return (values - self._midpoint) * (self.shift / self.outside.sd)

    def statistic(self, values: Floats) -> Statistic:
        return _signed(values, self.shift, self._midpoint)

    def exponent_q(self, theta: float) -> float:
        if not self.shift:
            return math.inf if theta else 0.0
        return (self.shift + 2 * theta / self.shift) ** 2 / 8

    def weighted_chernoff(self, first: float, last: float) -> float:
        return self.shift**2 / (2 * (math.sqrt(first) + math.sqrt(last)) ** 2)

    def kesten_stigum(self, parts: int) -> float:
        """The integral's limit for a small μ, which is the usual statement."""
        return (self.shift / parts) ** 2

    def moved(self, tilt: float) -> tuple[Distribution, Distribution]:
        mean = self.outside.mean + tilt * (self.shift or 1) * self.outside.sd
        return self.inside.changed(mean=mean), self.outside


@dataclass(frozen=True)
class Bernoullis(Contrast):
    inside: Bernoulli
    outside: Bernoulli

    @property
    def _line(self) -> tuple[float, float]:
        """The slope of L, and its value at 0. The slope is finite unless p or q is 0 or 1."""
        absent, present = self.log_ratio(np.array([0.0, 1.0])).tolist()
        return present - absent, absent

    def statistic(self, values: Floats) -> Statistic | None:
        slope, absent = self._line
        return (
            _signed(values, slope, -absent / slope if slope else self.inside.p)
            if math.isfinite(slope)
            else None
        )

    def exponent_q(self, theta: float) -> float:
        """d(α‖q), where α is the density of edges at which the mean of L is θ."""
        slope, absent = self._line
        if not slope or not math.isfinite(slope):
            return super().exponent_q(theta)
        density = (theta - absent) / slope
        return Bernoullis(Bernoulli(density), self.outside).kl if 0 <= density <= 1 else math.inf

    def moved(self, tilt: float) -> tuple[Distribution, Distribution]:
        """A certain outcome stays certain, and the other distribution moves: q for a planted clique."""
        p, q = self.inside.p, self.outside.p
        if q in (0, 1):
            return self.inside.changed(p=_towards(q, p, tilt)), self.outside
        if p in (0, 1):
            return self.inside, self.outside.changed(p=_towards(p, q, tilt))
        log_odds = math.log(q) - math.log1p(-q) + tilt * (self._line[0] or 1)
        return self.inside.changed(p=math.exp(-np.logaddexp(0, -log_odds)) if tilt else q), self.outside


def _towards(certain: float, chance: float, power: float) -> float:
    """Raise the chance of the outcome `certain` to a power. A chance of 0 or 1 would not move: use 1/2."""
    chance = 0.5 if chance in (0, 1) else chance
    return chance**power if certain else -math.expm1(power * math.log1p(-chance))


@dataclass(frozen=True)
class Poissons(Contrast):
    """L = x log(a/b) - (a - b), for rates a inside and b outside."""

    inside: Poisson
    outside: Poisson

    @property
    def _slope(self) -> float:
        return math.log(self.inside.rate / self.outside.rate)

    @property
    def _excess(self) -> float:
        return self.inside.rate - self.outside.rate

    def log_ratio(self, values: Floats) -> Floats:
        return np.where(is_count(values), values * self._slope - self._excess, np.nan)

    def statistic(self, values: Floats) -> Statistic:
        return _signed(values, self._slope, self._excess / self._slope if self._slope else self.inside.rate)

    @property
    def kl(self) -> float:
        return max(0.0, self.inside.rate * self._slope - self._excess)

    def psi(self, tilt: float) -> float:
        with np.errstate(over="ignore"):
            return float(self.outside.rate * np.expm1(tilt * self._slope) - tilt * self._excess)

    def exponent_q(self, theta: float) -> float:
        """b - x + x log(x/b), where x is the rate at which the mean of L is θ."""
        if not self._slope:
            return math.inf if theta else 0.0
        rate = (theta + self._excess) / self._slope
        if rate <= 0:
            return math.inf if rate else self.outside.rate
        return self.outside.rate - rate + rate * math.log(rate / self.outside.rate)

    def moved(self, tilt: float) -> tuple[Distribution, Distribution]:
        with np.errstate(over="ignore"):
            rate = self.outside.rate * np.exp(tilt * (self._slope or 1))
        return self.inside.changed(rate=rate), self.outside
