"""The likelihood of a set, maximised over P above Q. It depends only on its pairs' number and weight."""

import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from scipy.special import xlog1py

from exactml.base.arrays import EPSILON, Floats, blocks
from exactml.errors import InputError
from exactml.models.distributions import (
    LARGEST,
    MAX_RATE,
    Bernoulli,
    Distribution,
    Gaussian,
    Poisson,
    is_count,
)
from exactml.weights import Dense, Weights

_LEAST_VARIANCE = 1e-9  # as a share of the data's own, so that a perfect fit has a finite score
_ROUNDINGS = 64 * EPSILON  # each formula below rounds fewer than 16 times
_EXACT_SUMS = 2.0**50


class Likelihood(ABC):
    """Of N pairs that weigh T in all, m are drawn from P and weigh w. `weights` are what w and T add up."""

    gives: str  # the observations that it allows, in words

    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self.count = float(math.comb(weights.n, 2))
        self.total = math.fsum(weights.degree) / 2
        self.mean = self.total / self.count

    @staticmethod
    @abstractmethod
    def allows(values: Floats) -> Any:
        """Mark the values that can be observed."""

    def log_ratio(self, pairs: Any, weight: Any) -> Floats:
        """The log of the best likelihood with P at or above Q, over the best with P = Q.

        For a fixed m it never falls as w rises. A w past what m pairs can weigh counts as that.
        """
        return self._log_ratio(pairs, np.maximum(weight, pairs * self.mean))

    @abstractmethod
    def _log_ratio(self, pairs: Any, weight: Any) -> Floats: ...

    @abstractmethod
    def rounding(self, log_ratio: float) -> float:
        """How far a computed log-ratio of up to this size may be from the true one."""

    @abstractmethod
    def distributions(self, pairs: float, weight: float) -> tuple[Distribution, Distribution]:
        """The P and Q that reach it."""

    def _means(self, pairs: float, weight: float) -> tuple[float, float]:
        if weight <= pairs * self.mean:
            return self.mean, self.mean
        return weight / pairs, (self.total - weight) / (self.count - pairs)


def _divergence(observed: Any, expected: Any) -> Floats:
    """x log(x/e) - (x - e), written so that its rounding grows with x - e rather than with x."""
    excess = observed - expected
    return xlog1py(observed, np.maximum(excess / expected, EPSILON - 1)) - excess


def _surprise(pairs: Any, weight: Any, count: float, total: float) -> Floats:
    """Σ observed · log(observed / expected), over the events inside and those outside."""
    weight, mean = np.clip(weight, 0, total), total / count
    return _divergence(weight, pairs * mean) + _divergence(total - weight, (count - pairs) * mean)


class _Poisson(Likelihood):
    gives = f"whole numbers from 0 to {MAX_RATE:g}"

    @staticmethod
    def allows(values: Floats) -> Any:
        return is_count(values) & (values <= MAX_RATE)

    def _log_ratio(self, pairs: Any, weight: Any) -> Floats:
        return _surprise(pairs, weight, self.count, self.total)

    def rounding(self, log_ratio: float) -> float:
        """The log-ratio is at least (w - mT/N)² / 2T. Sums of counts are exact up to a point."""
        excess = math.sqrt(2 * abs(log_ratio) * self.total) if self.total < _EXACT_SUMS else self.total
        return _ROUNDINGS * (excess + abs(log_ratio))

    def distributions(self, pairs: float, weight: float) -> tuple[Distribution, Distribution]:
        inside, outside = self._means(pairs, weight)
        return Poisson(inside), Poisson(max(outside, 1 / LARGEST))


class _Bernoulli(Likelihood):
    gives = "0 and 1"

    @staticmethod
    def allows(values: Floats) -> Any:
        return (values == 0) | (values == 1)

    def _log_ratio(self, pairs: Any, weight: Any) -> Floats:
        edges, gaps = np.minimum(weight, np.minimum(pairs, self.total)), self.count - self.total
        return _surprise(pairs, edges, self.count, self.total) + _surprise(
            pairs, pairs - edges, self.count, gaps
        )

    def rounding(self, log_ratio: float) -> float:
        return _ROUNDINGS * (self.count + log_ratio)

    def distributions(self, pairs: float, weight: float) -> tuple[Distribution, Distribution]:
        inside, outside = self._means(pairs, weight)
        return Bernoulli(inside), Bernoulli(outside)


class _Gaussian(Likelihood):
    """-(N/2) log(1 - r²), where r² = (w - mT/N)² N / (m (N - m) S) and S is the data's sum of squares."""

    gives = f"numbers between -{LARGEST / 10:g} and {LARGEST / 10:g}"

    def __init__(self, weights: Weights) -> None:
        if 2 * weights.edge_count > math.comb(weights.n, 2) and not isinstance(weights, Dense):
            weights = Dense(weights.dense)  # sparse weights have no centre
        self._centre = weights.centre  # taken off first, so that no offset costs any digits
        super().__init__(weights.centred() if self._centre else weights)
        squares = math.fsum(self.weights.summed(np.square)) / 2
        self._squares = squares - self.total * self.mean

    @staticmethod
    def allows(values: Floats) -> Any:
        return np.abs(values) <= LARGEST / 10

    def _explained(self, pairs: Any, weight: Any) -> Floats:
        excess = (weight - pairs * self.mean) / math.sqrt(self._squares)
        return np.minimum(excess**2 * self.count / (pairs * (self.count - pairs)), 1 - _LEAST_VARIANCE)

    def _log_ratio(self, pairs: Any, weight: Any) -> Floats:
        return -self.count / 2 * np.log1p(-self._explained(pairs, weight))

    def rounding(self, log_ratio: float) -> float:
        """An error in r² is magnified by 1 / (1 - r²)."""
        return _ROUNDINGS * self.count * math.exp(min(2 * log_ratio / self.count, -math.log(_LEAST_VARIANCE)))

    def distributions(self, pairs: float, weight: float) -> tuple[Distribution, Distribution]:
        left = 1 - float(self._explained(pairs, max(weight, pairs * self.mean)))
        sd = math.sqrt(left * self._squares / self.count)
        inside, outside = self._means(pairs, weight)
        return Gaussian(self._centre + inside, sd), Gaussian(self._centre + outside, sd)


LIKELIHOODS: dict[str, type[Likelihood]] = {
    Bernoulli.family: _Bernoulli,
    Poisson.family: _Poisson,
    Gaussian.family: _Gaussian,
}


def extremes(weights: Weights) -> tuple[float, float]:
    """The least and the greatest weight of a pair."""
    values = weights.values
    if weights.edge_count < math.comb(weights.n, 2):
        return float(values.min(initial=0)), float(values.max(initial=0))
    present = values != 0
    return float(values.min(where=present, initial=np.inf)), float(values.max(where=present, initial=-np.inf))


def check_fits(distribution: str, weights: Weights) -> None:
    """Refuse data that the distribution cannot give, or that tell no set from another."""
    kind = LIKELIHOODS[distribution]
    for block in blocks(weights.values):
        if not (allowed := kind.allows(block)).all():
            others = [name for name, other in LIKELIHOODS.items() if other.allows(weights.values).all()]
            advice = f"; choose a {' or '.join(others)} model" if others else ""
            if others and distribution == Bernoulli.family:
                advice += ", or count each edge as 1: read a file with `weight=none`"
            raise InputError(
                f"a {distribution} model gives only {kind.gives}, "
                f"but a pair weighs {block[~allowed][0]:g}{advice}"
            )
    least, greatest = extremes(weights)
    if least == greatest:
        raise InputError(f"every pair weighs {least:g}, so no set stands out and there is nothing to fit")
    if greatest - least < 1e20 / LARGEST:
        raise InputError(f"the weights differ by only {greatest - least:g}; scale them up")
