"""Any number of communities of equal size."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np

from exactml.base.arguments import whole_number
from exactml.base.arrays import Floats, Indices, Labels, Mask
from exactml.models.distributions import Distribution
from exactml.models.model import Model
from exactml.models.parameters import MAX_N
from exactml.models.prediction import Swap
from exactml.problems import Partition, Problem
from exactml.problems.partition import MAX_PARTS, Numbered
from exactml.weights import Weights


@dataclass(frozen=True)
class Communities(Model):
    """P within each part of a uniformly random partition, and Q between parts.

    The sizes of the parts differ by at most one, and `k` is the least of them.
    """

    n: int
    parts: int
    inside: Distribution
    outside: Distribution
    _: KW_ONLY
    missing: float = 0.0

    structure = "communities"
    family = Partition.family
    least_n = 4

    def __post_init__(self) -> None:
        n = whole_number("n", self.n, self.least_n, MAX_N)
        parts = whole_number("parts", self.parts, 2, min(n // 2, MAX_PARTS))
        vars(self).update(n=n, parts=parts, k=n // parts, diagonal=False)
        super().__post_init__()

    @classmethod
    def of(cls, n: int, k: int | None, inside: Distribution, outside: Distribution, **options: Any) -> Self:
        return super().of(n, k, inside, outside, **{"parts": 3} | options)

    @property
    def shape(self) -> dict[str, int]:
        return {"parts": self.parts}

    @property
    def community_sizes(self) -> dict[int, int]:
        larger = self.n % self.parts
        return {self.k: self.parts - larger} | ({self.k + 1: larger} if larger else {})

    @property
    def signal(self) -> float:
        """n·I / (r log n), for r parts."""
        return self.n * self.contrast.renyi / (self.parts * math.log(self.n))

    @property
    def weak_ratio(self) -> float:
        """The Kesten-Stigum ratio."""
        return self.n * self.contrast.kesten_stigum(self.parts)

    @property
    def verdict_below(self) -> str:
        return verdict_for_equal_parts(self.weak_ratio, self.parts)

    @property
    def swaps(self) -> list[Swap]:
        sizes = self.community_sizes
        found = [Swap.between(size, size, math.comb(count, 2)) for size, count in sizes.items() if count > 1]
        return found + [Swap.between(self.k, self.k + 1, math.prod(sizes.values()))] * (len(sizes) > 1)

    def placed(self, ranks: Indices) -> Numbered:
        return ranks % self.parts

    def groups(self, members: Numbered) -> Indices:
        return members.astype(np.intp)

    def _problem(
        self, pairs: Weights, vertex: Floats, labels: Labels, required: Callable[[], Mask]
    ) -> Problem:
        return Partition(pairs, self.parts, labels=labels)


def verdict_for_equal_parts(weak_ratio: float, parts: int) -> str:
    """What can be recovered below the threshold of exact recovery."""
    if weak_ratio > 1:
        return (
            "Between the thresholds: as n grows, exact recovery is impossible, "
            "and an overlap above chance is possible."
        )
    if parts == 2:
        return "Below the threshold of weak recovery: as n grows, no estimate has an overlap above chance."
    return (
        "Below the Kesten-Stigum threshold: as n grows, exact recovery is impossible. With more than two "
        "communities, that does not settle whether an overlap above chance is possible."
    )
