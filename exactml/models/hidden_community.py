"""One community, hidden among vertices that belong to none."""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from exactml.base.arguments import whole_number
from exactml.base.arrays import Floats, Indices, Labels, Mask
from exactml.errors import InputError
from exactml.models.distributions import Distribution, real_number
from exactml.models.model import Model
from exactml.models.parameters import MAX_N, one_size
from exactml.models.prediction import Margin, Swap
from exactml.problems import Problem, Subset
from exactml.weights import Weights


@dataclass(frozen=True)
class HiddenCommunity(Model):
    """P for the pairs within a uniformly random set of k vertices, and Q for all others.

    With `diagonal`, each vertex has an observation of its own as well: from P if it is a member.
    """

    n: int
    k: int
    inside: Distribution
    outside: Distribution
    _: KW_ONLY
    diagonal: bool = False
    missing: float = 0.0

    structure = "hidden-community"
    family = Subset.family
    least_n = 3

    def __post_init__(self) -> None:
        n = whole_number("n", self.n, self.least_n, MAX_N)
        vars(self).update(n=n, k=one_size(self.k, n - 1))
        if not isinstance(self.diagonal, bool):
            raise InputError(f"diagonal must be true or false, got {self.diagonal!r}")
        super().__post_init__()

    @staticmethod
    def usual_density(n: int) -> float:
        return 0.25

    @property
    def weak_ratio(self) -> float:
        """(K-1) D(P‖Q) / (2 log(n/K)), with K+1 if the diagonal is informative."""
        return (self.k + (1 if self.diagonal else -1)) * self.contrast.kl / (2 * math.log(self.n / self.k))

    @property
    def exact_ratio(self) -> float:
        """The maximum over λ in [0, 1] of -Kψ(λ) / ((1-λ) log n + λ log K)."""
        return self.k * self.contrast.weighted_chernoff(math.log(self.n), math.log(self.k))

    @property
    def signal(self) -> float:
        return min(self.weak_ratio, self.exact_ratio)

    @property
    def exponent_ratio(self) -> float:
        """K E_Q(log(n/K) / K) / log n. Hajek, Wu and Xu state the exact condition so; it is not monotone."""
        return self.k * self.contrast.exponent_q(math.log(self.n / self.k) / self.k) / math.log(self.n)

    @property
    def ratios(self) -> dict[str, Any]:
        return {
            "exact_ratio": self.exact_ratio,
            "exponent_ratio": self.exponent_ratio,
            "critical_k": self.least_k(1),
            "fast_k": None if self.snr is None else self.n / (8 * math.e * math.log(self.n)),
        }

    @property
    def verdict_below(self) -> str:
        if self.weak_ratio <= 1:
            return (
                "Below the threshold of weak recovery: "
                "as n grows, neither weak nor exact recovery is possible."
            )
        return (
            "Between the thresholds: as n grows, exact recovery is impossible, and weak recovery is possible "
            f"if K·D(P‖Q), here {self.k * self.contrast.kl:.3g}, grows too."
        )

    @property
    def swaps(self) -> list[Swap]:
        terms = self.k - 1 + self.diagonal
        return [Swap(Margin(self.k, terms, 0), Margin(self.n - self.k, 0, terms))]

    def least_k(self, signal: float) -> int | None:
        """The smallest community whose signal is at least this, with the same P and Q, if there is one."""
        wanted = real_number("signal", signal, 0) * (1 - 1e-12)  # `with_signal` may land just below
        k = bisect_left(range(self.n), True, lo=2, key=lambda k: self.changed(k=k).signal >= wanted)
        return k if k < self.n else None

    def groups(self, members: Mask) -> Indices:
        return members.astype(np.intp) - 1

    @property
    def _terms(self) -> int:
        return math.comb(self.k + 1, 2)

    def _problem(
        self, pairs: Weights, vertex: Floats, labels: Labels, required: Callable[[], Mask]
    ) -> Problem:
        if len(members := np.flatnonzero(required())) > self.k:
            raise self.no_possible_set()
        include = [labels[index] for index in members.tolist()]
        return Subset(pairs, self.k, vertex_weights=vertex, include=include, labels=labels)
