"""Two communities, of equal size or not."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Self

import numpy as np

from exactml.base.arguments import whole_number
from exactml.base.arrays import Floats, Indices, Labels, Mask
from exactml.models.communities import verdict_for_equal_parts
from exactml.models.distributions import Distribution
from exactml.models.model import Model
from exactml.models.parameters import MAX_N, one_size
from exactml.models.prediction import Swap
from exactml.problems import Bisection, Problem
from exactml.weights import Weights


@dataclass(frozen=True)
class TwoCommunities(Model):
    """P within each side of a uniformly random partition into k and n - k vertices, and Q across it.

    By default k = floor(n/2). Such a model is `balanced`, and stays so when n is changed.
    """

    n: int
    inside: Distribution
    outside: Distribution
    _: KW_ONLY
    k: int = None  # type: ignore[assignment]
    missing: float = 0.0
    # `dataclasses.replace` hands k on to a model of another n. This says that nobody chose that k.
    _half: int | None = field(default=None, repr=False, compare=False)

    structure = "two-communities"
    family = Bisection.family
    least_n = 4

    def __post_init__(self) -> None:
        n = whole_number("n", self.n, self.least_n, MAX_N)
        k = n // 2 if self.k is None or self.k == self._half else one_size(self.k, n - 2)
        vars(self).update(n=n, k=k, _half=k if k == n // 2 else None, diagonal=False)
        super().__post_init__()

    def changed(self, **changes: Any) -> Self:
        return super().changed(**changes, **{"_half": None} if "k" in changes else {})

    @property
    def balanced(self) -> bool:
        return self.k == self.n // 2

    @property
    def _stated(self) -> list[str]:
        return [name for name in super()._stated if name != "k" or not self.balanced]

    @property
    def community_sizes(self) -> dict[int, int]:
        return Counter((self.k, self.n - self.k))

    @property
    def signal(self) -> float:
        """The maximum over λ in [0, 1] of -(kψ(λ) + (n-k)ψ(1-λ)) / log n; if balanced, n·I / (2 log n)."""
        if self.balanced:
            return self.n * self.contrast.renyi / (2 * math.log(self.n))
        return self.contrast.exchanged_chernoff(self.k, self.n - self.k) / math.log(self.n)

    @property
    def weak_ratio(self) -> float | None:
        """The Kesten-Stigum ratio. Unequal sides have none: a vertex's degree already hints at its side."""
        return self.n * self.contrast.kesten_stigum(2) if abs(self.n - 2 * self.k) <= 1 else None

    @property
    def verdict_below(self) -> str:
        weak = self.weak_ratio
        if weak is None:
            return f"{super().verdict_below} Weak recovery is not covered for unequal sides."
        return verdict_for_equal_parts(weak, 2)

    @property
    def swaps(self) -> list[Swap]:
        return [Swap.between(self.k, self.n - self.k)]

    def groups(self, members: Mask) -> Indices:
        return members.astype(np.intp)

    def _problem(
        self, pairs: Weights, vertex: Floats, labels: Labels, required: Callable[[], Mask]
    ) -> Problem:
        return Bisection(pairs, self.k, labels=labels)
