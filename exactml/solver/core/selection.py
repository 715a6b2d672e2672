"""The one problem that every engine solves."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from exactml.base.arrays import Floats, Indices, Mask, row_blocks
from exactml.weights import Dense, Sparse, Weights
from exactml.weights.storage import middle

# One entry for each vertex: +1 to choose it, -1 to leave it out, 0 to keep it free.
Fixings = NDArray[np.int8]

_LOPSIDED = 0.2  # k/m
_OUTLYING = 100  # times the next squared weight, for each of the vertices above that one


def sizes_left(sizes: range, chosen: int, free: int) -> range:
    """How many of `free` vertices may join so many chosen ones."""
    return range(max(sizes.start - chosen, 0), min(sizes.stop - chosen, free + 1))


def nearest(sizes: range, size: int) -> int:
    return min(max(size, sizes.start), sizes.stop - 1)


@dataclass(frozen=True, eq=False)
class Selection:
    """Choose from `low` to `high` of m vertices to maximise base + Σ_i vertex[i] + Σ_{i<j} pair[i, j].

    Weights are integers held in float64, small enough that every sum an engine forms is exact.
    A selection stands for some of the solutions of a whole problem: those reached from `anchor` by
    toggling the chosen ones among the vertices `free`.
    """

    pairs: Weights
    vertex: Floats  # (m,)
    sizes: range  # within 0 to m
    base: float
    free: Indices  # (m,)
    anchor: Mask  # (n,)

    @classmethod
    def whole(cls, pairs: Weights, vertex: Floats, k: int | range) -> Self:
        n, sizes = len(vertex), k if isinstance(k, range) else range(k, k + 1)
        return cls(pairs, vertex, sizes, 0.0, np.arange(n), np.zeros(n, dtype=bool))

    @property
    def m(self) -> int:
        return len(self.vertex)

    @property
    def low(self) -> int:
        return self.sizes.start

    @property
    def high(self) -> int:
        return self.sizes.stop - 1

    @property
    def ranged(self) -> bool:
        return len(self.sizes) > 1

    @property
    def constrained(self) -> bool:
        """Whether any size is ruled out."""
        return len(self.sizes) <= self.m

    @property
    def k(self) -> int:
        """The size, for the searches that take only one."""
        (size,) = self.sizes
        return size

    @property
    def minority(self) -> int:
        """The most vertices on the side that has fewer: 0 if there is one solution, negative if none."""
        return min(self.high, self.m - self.low) if self.sizes else -1

    @property
    def lopsided(self) -> bool:
        """Whether one side is so small that bounds made for a small k pay."""
        return self.minority <= _LOPSIDED * self.m

    @property
    def pair(self) -> Floats:
        """The (m, m) matrix, for the searches that need one."""
        return self.pairs.dense

    @property
    def degree(self) -> Floats:
        return self.pairs.degree

    @cached_property
    def squares(self) -> Floats:
        """Each vertex's sum of squared pair weights."""
        return np.einsum("ij,ij->i", self.pair, self.pair)

    @cached_property
    def outlier(self) -> int | None:
        """The heaviest vertex, if a few have weights so large that a relaxation would see nothing else."""
        pull = self.vertex + self.degree / 2
        heft = self.squares + (pull - np.sort(pull)[self.m // 2]) ** 2
        ranked = np.sort(heft)[::-1][: self.m // 2 + 1]
        dwarfed = (ranked[:-1] > _OUTLYING * np.arange(1, len(ranked)) * ranked[1:]) & (ranked[1:] > 0)
        return int(np.argmax(heft)) if dwarfed.any() else None

    @cached_property
    def potentials(self) -> Floats:
        """Each vertex's own weight plus half of its k-1 heaviest pair weights, for the size k that suits it.

        A member shares each of its k-1 pairs with one other member, so a solution's value is at most base
        plus the sum of its members' potentials.
        """
        heaviest = np.zeros(self.m)
        for rows in row_blocks(self.m) if self.high > 1 else ():
            block = self.pair[rows].copy()
            np.fill_diagonal(block[:, rows], -np.inf)
            block.sort(axis=1)
            optional, certain = np.split(block[:, self.m - self.high + 1 :], [len(self.sizes) - 1], axis=1)
            heaviest[rows] = certain.sum(axis=1) + optional.clip(min=0).sum(axis=1)
        return self.vertex + heaviest / 2

    @property
    def strongest_first(self) -> Indices:
        return np.argsort(-self.potentials, kind="stable")

    def value(self, chosen: Mask) -> float:
        return self.base + float((self.vertex + self.gains(chosen)) @ chosen) / 2

    def gains(self, chosen: Mask) -> Floats:
        """Each vertex's own weight plus its pair weights to the chosen."""
        return self.vertex + self.pairs.towards(chosen)

    def lift(self, chosen: Mask) -> Mask:
        """The solution of the whole problem that `chosen` stands for."""
        solution = self.anchor.copy()
        solution[self.free] ^= chosen
        return solution

    def misfit(self, chosen: Mask) -> int:
        """How far a set is from an allowed size."""
        size = int(np.count_nonzero(chosen))
        return abs(size - nearest(self.sizes, size))

    def largest(self, scores: NDArray[np.floating]) -> Mask:
        """Choose the vertices of highest score: those above 0, as nearly as the sizes allow."""
        chosen, size = np.zeros(self.m, dtype=bool), nearest(self.sizes, int(np.count_nonzero(scores > 0)))
        chosen[np.argsort(-scores, kind="stable")[:size]] = True
        return chosen

    def fix(self, fixings: Fixings) -> "Selection":
        """The smaller selection on the vertices left free. Values carry over unchanged."""
        if not fixings.any():
            return self
        chosen = fixings > 0
        kept = np.flatnonzero(fixings == 0)
        gains = self.gains(chosen)
        return Selection(
            pairs=self.pairs.restricted(kept),
            vertex=gains[kept],
            sizes=sizes_left(self.sizes, int(np.count_nonzero(chosen)), len(kept)),
            base=self.base + float((self.vertex + gains) @ chosen) / 2,
            free=self.free[kept],
            anchor=self.lift(chosen),
        )

    def sized(self, sizes: range) -> "Selection":
        """The solutions of some of its sizes. Values carry over unchanged.

        Those of one size all have as many pairs and as many vertices, so there a weight that most of either
        kind share moves into the base, where it cannot hide their differences from a relaxation.
        Sums stay exact: the pairs move only if their total size falls, and the vertices by their median.
        """
        if len(sizes) != 1 or not self.ranged:
            return replace(self, sizes=sizes)
        pairs, common, own = self.pairs, self.pairs.centre, middle(self.vertex)
        if common and np.abs((centred := pairs.centred()).values).sum() < np.abs(pairs.values).sum():
            pairs = centred
        else:
            common, own = 0.0, own * (abs(own) >= np.ptp(self.vertex))
        base = int(self.base) + int(common) * math.comb(sizes[0], 2) + int(own) * sizes[0]
        return replace(self, pairs=pairs, vertex=self.vertex - own, sizes=sizes, base=float(base))

    def single_fixing(self, vertex: int, sign: int) -> Fixings:
        fixings = np.zeros(self.m, dtype=np.int8)
        fixings[vertex] = sign
        return fixings

    def fixings_of(self, part: "Selection") -> Fixings:
        """The fixings that lead from this selection to `part`."""
        fixings = np.where(part.anchor == self.anchor, -1, 1).astype(np.int8)
        fixings[part.free] = 0
        return fixings[self.free]

    def stored_dense(self) -> "Selection":
        if not isinstance(self.pairs, Sparse):
            return self
        return replace(self, pairs=Dense(self.pairs.rows.toarray()))

    def smaller_side(self) -> "Selection":
        """The same solutions and values with low + high ≤ m, if need be by choosing those to leave out."""
        return self if self.low + self.high <= self.m else self.complement()

    def complement(self) -> "Selection":
        everything = np.ones(self.m, dtype=bool)
        return replace(
            self,
            vertex=-self.vertex - self.degree,
            sizes=range(self.m - self.high, self.m - self.low + 1),
            base=self.value(everything),
            anchor=self.lift(everything),
        )
