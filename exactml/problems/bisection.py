"""The lightest cut into two sides, and the heaviest."""

from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import Any, Self

import numpy as np

from exactml.base.arrays import Floats, Mask
from exactml.errors import InputError
from exactml.problems.problem import Problem
from exactml.problems.sizes import Size, as_sizes, in_words, largest_part
from exactml.weights import Weights
from exactml.weights.adapters import labelled_weights


class Bisection(Problem):
    """Minimise the weight of a cut with sides k and n - k; by default k = floor(n/2).

    `weights` is as for `Subset`. A solution's members, `include` and `exclude` refer to the side of size k.
    `k` may be a pair: the least and the most. Or give an `imbalance` such as 0.03, for sides of at most
    floor(1.03 · ceil(n/2)) vertices.
    """

    family = "bisection"
    sense = -1
    side = "One side"
    _best = "lightest"

    def __init__(
        self,
        weights: Any,
        k: Size | None = None,
        *,
        imbalance: float | None = None,
        include: Iterable[Hashable] = (),
        exclude: Iterable[Hashable] = (),
        labels: Iterable[Hashable] | None = None,
        weight: str | None = "weight",
    ) -> None:
        pairs, names = labelled_weights(weights, labels, weight)
        n = len(names)
        if imbalance is not None:
            if k is not None:
                raise InputError("give `k` or `imbalance`, not both")
            k = n - (most := largest_part(n, 2, imbalance)), most
        super().__init__(pairs, names, self.default_k(n) if k is None else k, None, include, exclude)

    @classmethod
    def of(cls, weights: Any, k: Size | None = None, vertex_weights: Any = None, **options: Any) -> Self:
        if np.any(vertex_weights):
            raise InputError("a bisection has no vertex weights, so it cannot use the diagonal")
        return cls(weights, k, **options)

    @staticmethod
    def default_k(n: int) -> Size:
        return n // 2

    @cached_property
    def mirrored(self) -> bool:
        return (
            self.n // 2 in self._asked and -(-self.n // 2) in self._asked and not self.include + self.exclude
        )

    @cached_property
    def sizes(self) -> range:
        """Where some cuts fit `k` by either side, all that fit it count by either."""
        least = min(self._asked[0], self.n - self._asked[-1])
        return range(least, self.n - least + 1) if self.mirrored else self._asked

    @property
    def fixed_terms(self) -> bool:
        return len(self.sizes) == 1 or (len(self.sizes) == 2 and sum(self.sizes) == self.n)

    @property
    def terms(self) -> int:
        size = min(max(self.n // 2, self.sizes[0]), self.sizes[-1])
        return size * (self.n - size)

    @property
    def goal(self) -> str:
        return f"the {self._best} cut {self._sides}"

    @property
    def caption(self) -> str:
        return f"Cut {self._sides}"

    @staticmethod
    def reduced(pairs: Weights, vertex: Floats) -> tuple[Weights, Floats]:
        """-cut(S) = 2 × (the weight inside S) - (the degrees of S)."""
        return pairs.with_values(2 * pairs.values), -pairs.degree

    def distance(self, mask: Mask, other: Mask) -> int:
        differing = int(np.count_nonzero(mask != other))
        return min(differing, self.n - differing)

    def overlap(self, mask: Mask, other: Mask) -> float:
        """|⟨σ, τ⟩| / n, for the signs of the sides."""
        return 1 - 2 * self.distance(mask, other) / self.n

    def counts(self, tails: Mask, heads: Mask) -> Mask:
        return tails != heads

    def split(self, mask: Mask) -> list[list[Hashable]]:
        return [self.members(mask), self.members(~mask)]

    def oriented(self, mask: Mask) -> Mask:
        """The side that `k`, `include` and `exclude` describe; if both fit, that with the first vertex."""
        size = np.count_nonzero(mask)
        if self.n - size not in self._asked:
            return mask
        if size not in self._asked:
            return ~mask
        if self.mirrored:
            return mask if mask[0] else ~mask
        fits = not mask[self.marked(self.include)].any() and mask[self.marked(self.exclude)].all()
        return ~mask if fits else mask

    @property
    def _asked(self) -> range:
        return as_sizes(self.k, self.n)

    @property
    def _sides(self) -> str:
        if len(sizes := self.sizes) == 1:
            return f"into {sizes[0]} and {self.n - sizes[0]} vertices"
        if len(sizes) > self.n:
            return "into sides of any size"
        return f"{'into sides' if self.mirrored else 'with one side'} of {in_words(sizes)} vertices"

    def _gained(self, mask: Mask, other: Mask) -> Floats:
        joined, left, between = mask & ~other, other & ~mask, self.pairs.between
        return np.concatenate([between(joined, ~(mask | other)), between(left, mask & other)])


class MaxCut(Bisection):
    """Maximise the weight of a cut. It takes what `Bisection` does; by default the sides have any size."""

    family = "max-cut"
    sense = 1
    _best = "heaviest"

    @staticmethod
    def default_k(n: int) -> Size:
        return 0, n

    @staticmethod
    def reduced(pairs: Weights, vertex: Floats) -> tuple[Weights, Floats]:
        return pairs.with_values(-2 * pairs.values), pairs.degree
