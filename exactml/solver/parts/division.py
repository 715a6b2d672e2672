"""What is left of a partition once some parts are settled, and the selections that it leads to."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from exactml.base.arrays import Floats, Indices, Mask
from exactml.problems.partition import Numbered, Partition
from exactml.solver.core.selection import Fixings, Selection
from exactml.weights import Dense, Weights

OPEN = -1  # in place of a part's number, for a vertex that is in no settled part


@dataclass(frozen=True, eq=False)
class Division:
    """Divide m vertices into `parts` parts, to maximise base + the pair weights inside the parts.

    Weights are integers held in float64, with a total of at most 2^49. A vertex may stand for several of the
    whole problem's. If any does, the first `parts` vertices are *blocks*, and each part has one of them.
    """

    pairs: Weights
    parts: int
    sizes: range  # of a part, in the whole problem's vertices
    base: float
    bulk: Indices  # (m,): how many of those each vertex stands for
    blocked: bool
    owner: Indices  # (n,): the vertex that stands for each of them, or else -1 - the number of its part

    @classmethod
    def of(cls, problem: Partition, reduced: Selection, unit: float) -> Self:
        """A whole problem, `unit` times as heavy as on its grid. `reduced` has twice the grid's weights."""
        pairs, n = reduced.pairs.with_values(reduced.pairs.values * (unit / 2)), problem.n
        return cls(pairs, problem.parts, problem.sizes, 0.0, np.ones(n, np.intp), False, np.arange(n))

    @property
    def m(self) -> int:
        return self.pairs.n

    @property
    def blocks(self) -> int:
        return self.parts * self.blocked

    @cached_property
    def part_sizes(self) -> range:
        """The sizes of one part that leave the others enough vertices, and not too many."""
        total, others = int(self.bulk.sum()), self.parts - 1
        low, high = self.sizes[0], self.sizes[-1]
        return range(max(low, total - others * high), min(high, total - others * low) + 1)

    def inside(self, part: Mask) -> float:
        return float(self.pairs.towards(part) @ part) / 2

    def value(self, numbered: Numbered) -> float:
        return self.base + sum(self.inside(numbered == number) for number in range(self.parts))

    def lift(self, numbered: Numbered) -> Numbered:
        """The whole problem's solution. Settled parts have the numbers from `parts` up."""
        return np.where(self.owner < 0, -1 - self.owner, numbered[self.owner.clip(min=0)]).astype(np.int8)

    def lowered(self, solution: Numbered) -> Numbered | None:
        """The inverse of `lift` up to a renaming, or None if that solution is not one of this division's."""
        held = self.owner >= 0
        numbered = np.zeros(self.m, np.int8)
        names, numbered[self.owner[held]] = np.unique(solution[held], return_inverse=True)
        if len(names) != self.parts:
            return None
        pairings = self.lift(numbered).astype(np.intp) << 8 | solution
        return numbered if len(np.unique(pairings)) == solution.max() + 1 else None

    def without(self, settled: Numbered) -> "Division":
        """Settle some parts, which are numbered from `parts` - 1 down. Values carry over unchanged."""
        numbers = np.unique(settled[settled != OPEN])
        if not len(numbers):
            return self
        kept = np.flatnonzero(settled == OPEN)
        renumbered = -1 - settled.astype(np.intp)
        renumbered[kept] = np.arange(len(kept))
        return replace(
            self,
            pairs=self.pairs.restricted(kept),
            parts=self.parts - len(numbers),
            base=self.base + sum(self.inside(settled == number) for number in numbers),
            bulk=self.bulk[kept],
            owner=np.where(self.owner < 0, self.owner, renumbered[self.owner.clip(min=0)]),
        )

    def merged(self, block: Numbered) -> "Division":
        """For the solutions that split none of these blocks, one for each part, in a whole division.

        Unless two blocks could fit in one part: then nothing is merged.
        """
        members = (block[:, None] == np.arange(self.parts)).astype(np.float64)
        bulk = np.count_nonzero(members, axis=0)
        if np.sort(bulk)[:2].sum() <= self.sizes[-1]:
            return self
        free, gain = np.flatnonzero(block == OPEN), self.pairs @ members
        between = members.T @ gain
        pair = np.block([[between, gain[free].T], [gain[free], self.pairs.restricted(free).dense]])
        np.fill_diagonal(pair, 0.0)
        owner = block.astype(np.intp)
        owner[free] = self.parts + np.arange(len(free))
        bulk = np.append(bulk, np.ones_like(free))
        return Division(Dense(pair), self.parts, self.sizes, float(between.trace()) / 2, bulk, True, owner)

    def one_part(self, prices: Floats, fixings: Fixings | None = None) -> list[Selection]:
        """Each possible part with these fixings is a solution of one of these, whose value is its worth."""
        known = np.zeros(self.m, np.int8) if fixings is None else fixings
        whole = Selection.whole(self.pairs, prices, self.part_sizes)
        if not self.blocked:
            return [whole.fix(known)]
        possible = (
            block for block in range(self.parts) if not (known[: self.parts] == -self._held(block)).any()
        )
        return [self._holding(whole, block, known) for block in possible]

    def halves(self) -> Selection:
        """With two parts left, a selection of one of them: that with the first block, if there are blocks.

        The weight inside S and its complement is the total + 2 × (that inside S) - (the degrees of S).
        """
        pairs = self.pairs
        whole = Selection.whole(pairs.with_values(2 * pairs.values), -pairs.degree, self.part_sizes)
        whole = replace(whole, base=self.base + float(pairs.degree.sum()) / 2)
        return self._holding(whole, 0, np.zeros(self.m, np.int8)) if self.blocked else whole

    def _held(self, block: int) -> Fixings:
        return np.where(np.arange(self.parts) == block, 1, -1).astype(np.int8)

    def _holding(self, whole: Selection, block: int, known: Fixings) -> Selection:
        more = int(self.bulk[block]) - 1
        sizes = range(whole.sizes.start - more, whole.sizes.stop - more)
        return replace(whole, sizes=sizes).fix(np.append(self._held(block), known[self.parts :]))
