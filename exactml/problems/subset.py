"""The heaviest set of k vertices."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from exactml.base.arrays import Floats, Mask
from exactml.problems.problem import Problem
from exactml.problems.sizes import Size, in_words
from exactml.weights import Weights
from exactml.weights.adapters import labelled_weights


class Subset(Problem):
    """Maximise the weight inside a k-subset: each pair once, plus the members' vertex weights.

    `weights` is a symmetric array, sparse matrix or data frame, or a graph whose edge attribute `weight`
    holds the weights. The diagonal is ignored. `vertex_weights` is a vector, or a mapping from labels.
    `k` is one size, or a pair: the least and the most.
    """

    family = "subset"
    sense = 1
    side = "Members"

    def __init__(
        self,
        weights: Any,
        k: Size,
        *,
        vertex_weights: Any = None,
        include: Iterable[Hashable] = (),
        exclude: Iterable[Hashable] = (),
        labels: Iterable[Hashable] | None = None,
        weight: str | None = "weight",
    ) -> None:
        pairs, names = labelled_weights(weights, labels, weight)
        super().__init__(pairs, names, k, vertex_weights, include, exclude)

    @property
    def terms(self) -> int:
        return self.sizes[-1] * (self.sizes[-1] + 1) // 2

    @property
    def goal(self) -> str:
        return f"the heaviest set of {in_words(self.sizes)} {'vertex' if self.k == 1 else 'vertices'}"

    @property
    def caption(self) -> str:
        return f"{in_words(self.sizes)} of {self.n} vertices"

    @staticmethod
    def reduced(pairs: Weights, vertex: Floats) -> tuple[Weights, Floats]:
        return pairs, vertex

    def distance(self, mask: Mask, other: Mask) -> int:
        return int(np.count_nonzero(mask != other))

    def overlap(self, mask: Mask, other: Mask) -> float:
        """|A ∩ B| / max(|A|, |B|)."""
        return float((mask & other).sum() / max(mask.sum(), other.sum())) if (mask | other).any() else 1.0

    def counts(self, tails: Mask, heads: Mask) -> Mask:
        return tails & heads

    def _gained(self, mask: Mask, other: Mask) -> Floats:
        new, pairs = mask & ~other, self.pairs
        return np.concatenate([pairs.within(new), pairs.between(new, mask & other), self.vertex_weights[new]])
