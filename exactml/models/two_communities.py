"""Two communities of equal size."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass

import numpy as np

from exactml.base.arguments import whole_number
from exactml.base.arrays import Floats, Indices, Labels, Mask
from exactml.models.distributions import Distribution
from exactml.models.model import Model
from exactml.models.parameters import MAX_N
from exactml.problems import Bisection, Problem
from exactml.weights import Weights


@dataclass(frozen=True)
class TwoCommunities(Model):
    """P within each side of a uniformly random balanced partition, and Q across it."""

    n: int
    inside: Distribution
    outside: Distribution
    _: KW_ONLY
    missing: float = 0.0

    structure = "two-communities"
    family = Bisection.family
    least_n = 4

    def __post_init__(self) -> None:
        n = whole_number("n", self.n, self.least_n, MAX_N)
        vars(self).update(n=n, k=n // 2, diagonal=False)
        super().__post_init__()

    @property
    def signal(self) -> float:
        """n·I / (2 log n)."""
        return self.n * self.contrast.renyi / (2 * math.log(self.n))

    @property
    def margin_draws(self) -> tuple[tuple[int, int], tuple[int, int]]:
        own, other = self.k - 1, self.n - self.k - 1
        return (own, other), (other, own)

    @property
    def community_sizes(self) -> dict[int, int]:
        return Counter((self.k, self.n - self.k))

    def groups(self, members: Mask) -> Indices:
        return members.astype(np.intp)

    def _problem(
        self, pairs: Weights, vertex: Floats, labels: Labels, required: Callable[[], Mask]
    ) -> Problem:
        return Bisection(pairs, self.k, labels=labels)
