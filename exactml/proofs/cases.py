"""A case of the proof, and the integer function on the vertices that it leaves free."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, issparse

from exactml.base.arguments import MAX_DENSE
from exactml.base.arrays import Indices, Integers, Mask
from exactml.proofs.file import require

MOST_TOTAL = 2**54  # of all the weights' sizes. Flipping at most triples it, so that every sum is within 2^56


@dataclass(frozen=True)
class Function:
    """base + Σ_i vertex_i·x_i + Σ_{i<j} pair_ij·x_i·x_j, for x in {0, 1}^m with from low to high ones."""

    pair: Any  # symmetric with a zero diagonal, in int64: an array or a `csr_array`
    vertex: Integers
    base: int
    low: int
    high: int
    free: Indices  # which vertices of the whole these are, ascending

    @property
    def m(self) -> int:
        return len(self.vertex)

    @cached_property
    def dense(self) -> Integers:
        require(self.m <= MAX_DENSE, "too many vertices are free for this rule")
        return self.pair.toarray() if issparse(self.pair) else self.pair

    @cached_property
    def rows(self) -> Any:
        (rows := csr_array(self.pair)).sort_indices()
        return rows

    @cached_property
    def degree(self) -> Integers:
        return self.pair.sum(axis=1)

    def gains(self, chosen: Mask) -> Integers:
        return self.vertex + (self.pair @ chosen if issparse(self.pair) else self.pair[chosen].sum(axis=0))

    def value(self, chosen: Mask) -> int:
        return self.base + int((self.vertex + self.gains(chosen))[chosen].sum()) // 2

    def checked(self) -> "Function":
        total = abs(self.pair).astype(float).sum() / 2 + np.abs(self.vertex).sum(dtype=float)
        require(total <= MOST_TOTAL, "its numbers are too large")
        return self

    def flipped(self) -> "Function":
        """The same function of 1 - x."""
        m, base = self.m, self.base + int(self.vertex.sum()) + int(self.degree.sum()) // 2
        return Function(self.pair, -self.vertex - self.degree, base, m - self.high, m - self.low, self.free)

    def shifted(self, pair: int, vertex: int) -> "Function":
        """With one size k, a constant can move from each pair and each vertex into the base."""
        if not pair and not vertex:
            return self
        require((k := self.low) == self.high, "a shift needs one size")
        pairs = self.dense - pair * ~np.eye(self.m, dtype=bool) if pair else self.pair
        base = self.base + pair * k * (k - 1) // 2 + vertex * k
        return replace(self, pair=pairs, vertex=self.vertex - vertex, base=base).checked()


class Case(NamedTuple):
    """Some sets of the whole's vertices. To *close* it is to meet each one whose value reaches the goal."""

    source: Function  # on the free vertices and perhaps more
    fixed: Any  # for each vertex: 1 if it is in, -1 if it is out, and 0 if it is free
    low: int  # of the sets' sizes
    high: int
    joined: Indices | None = None  # free vertices with one number here are on one side
    ball: tuple[Mask, int] | None = None  # the sets differ from this one in at most so many free vertices
    mirrors: tuple[Mask, ...] = ()  # a set also stands for those with any of these sets of vertices toggled
    dominant: bool = False  # whether it also stands for others of no greater value
    widened: bool = False

    def function(self) -> Function | None:
        """None if the case is empty."""
        source, signs, count = self.source, self.fixed[self.source.free], np.count_nonzero(self.fixed > 0)
        kept = np.flatnonzero(signs == 0)
        low, high = max(self.low - int(count), 0), min(self.high - int(count), len(kept))
        if low > high:
            return None
        if len(kept) == source.m:
            return replace(source, low=low, high=high)
        gains, base = source.gains(signs > 0)[kept], source.value(signs > 0)
        return Function(restricted(source.pair, kept), gains, base, low, high, source.free[kept])

    def fixing(self, vertices: Any, signs: Any) -> "Case":
        fixed = self.fixed.copy()
        fixed[vertices] = signs
        return self._replace(fixed=fixed)


def restricted(pair: Any, kept: Indices) -> Any:
    return pair[kept][:, kept] if issparse(pair) else pair[kept].take(kept, axis=1)


def symmetric(n: int, tails: Indices, heads: Indices, weights: Integers) -> Any:
    upper = csr_array((weights, (tails, heads)), shape=(n, n))
    return (upper + upper.T).toarray() if 10 * len(weights) > n * n or n < 100 else upper + upper.T
