"""The score of a set: its log-likelihood ratio, less the log of the number of sets of its size."""

import copy
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammaln

from exactml.base.arguments import whole_number
from exactml.base.arrays import EPSILON, Floats, Indices, Mask
from exactml.errors import InputError
from exactml.estimators.fitting.likelihoods import LIKELIHOODS, check_fits, extremes
from exactml.models.parameters import parse_name
from exactml.models.registry import structure_for
from exactml.problems import Bisection, Problem, Subset
from exactml.weights import Weights

_HALVINGS = 60  # of an interval, after which its ends are neighbouring floats
_TIE = 1e-9  # scores that differ by less are equal, however exactly they were computed


class Layout(NamedTuple):
    """Which pairs a set of k of the n vertices draws from P."""

    family: type[Problem]
    pairs: Callable[[Any, Any], Any]  # their number, from n and k
    share: float  # their weight is this share of the total, plus `sense` times the family's objective
    fewest_left: int  # vertices outside the set; it has at least two itself
    mirrored: bool  # whether a set and its complement draw the same pairs


_LAYOUTS = {
    Subset.family: Layout(Subset, lambda _, k: k * (k - 1) / 2, 0, 1, False),
    Bisection.family: Layout(Bisection, lambda n, k: n * (n - 1) / 2 - k * (n - k), 1, 2, True),
}


class Scoring:
    """A model's scores on some data. A set's *weight* is that of the pairs that it draws from P.

    Arrays that run over sizes are in the order of `sizes`, which are consecutive.
    """

    def __init__(self, name: str, weights: Weights, k: int | tuple[int, int] | None = None) -> None:
        distribution, family, *_ = parse_name(name)
        self.structure, self.layout, self.n = structure_for(family), _LAYOUTS[family], weights.n
        if self.n < self.structure.least_n:
            raise InputError(f"{name} needs at least {self.structure.least_n} vertices, got {self.n}")
        check_fits(distribution, weights)
        self.likelihood = LIKELIHOODS[distribution](weights)
        self.sizes = sizes = self._sizes(k)
        self.pairs: Floats = self.layout.pairs(float(self.n), sizes.astype(float))
        self.penalty: Floats = gammaln(self.n + 1) - gammaln(sizes + 1) - gammaln(self.n - sizes + 1)

    def _sizes(self, k: Any) -> Indices:
        n, most = self.n, self.n - self.layout.fewest_left
        ends = (2, most) if k is None else k if isinstance(k, tuple | list) else (k, k)
        if len(ends) != 2:
            raise InputError(f"k must be a size, or the least and the greatest, got {k!r}")
        low = whole_number("k", ends[0], 2, most)
        sizes = np.arange(low, whole_number("k", ends[1], low, most) + 1)
        return np.unique(np.minimum(sizes, n - sizes)) if self.layout.mirrored else sizes

    def on(self, weights: Weights) -> "Scoring":
        """The same model and sizes, on a draw from a null."""
        other = copy.copy(self)
        other.likelihood = type(self.likelihood)(weights)
        return other

    @property
    def weights(self) -> Weights:
        return self.likelihood.weights

    @property
    def base(self) -> float:
        """The weight of the empty set."""
        return self.layout.share * self.likelihood.total

    def quadratic(self) -> tuple[Weights, Floats]:
        """The A and v for which a set weighs `base` + vᵀx + xᵀAx / 2."""
        return self.layout.family.reduced(self.weights, np.zeros(self.n))

    def problem(self, k: int) -> Problem:
        """Its optimum is the best set of this size."""
        return self.layout.family.of(self.weights, k=k)

    def weight(self, mask: Mask) -> float:
        return self.base + self.layout.family.sense * self.problem(int(mask.sum())).score(mask)

    def scores(self, weight: Any, at: Any = slice(None)) -> Floats:
        """Those of sets with these weights, at these places in `sizes`."""
        return self.likelihood.log_ratio(self.pairs[at], weight) - self.penalty[at]

    def margin(self, score: float) -> float:
        """Scores this close to the given one tie with it. That covers the rounding of both."""
        penalty = _TIE + 16 * EPSILON * math.lgamma(self.n + 1)
        return 2 * (penalty + self.likelihood.rounding(score + float(self.penalty.max())))

    def weights_below(self, score: float) -> Floats:
        """For each size, a weight that scores just under this, or -inf if none does."""
        low = self.pairs * self.likelihood.mean
        high = self.pairs * extremes(self.weights)[1]
        reachable = self.scores(low) < score
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            under = self.scores(middle) < score
            low, high = np.where(under, middle, low), np.where(under, high, middle)
        return np.where(reachable, low, -np.inf)
