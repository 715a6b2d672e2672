"""Bringing a partitioner's answer to the sizes that the problem asks for."""

import heapq

import numpy as np

from exactml.base.arrays import Floats, Indices, Mask
from exactml.errors import InputError
from exactml.problems import Problem


def rebalanced(problem: Problem, mask: Mask) -> tuple[Mask, int]:
    """Make as few moves as the sizes need, each the one that costs least. Nothing else is improved.

    Those in `include` and `exclude` stay where the answer has put them.
    """
    if problem.parts:
        mask = problem.oriented(mask)
    elif problem.distance(mask, ~mask) == 0:  # the other side may be the one that k, include and exclude mean
        mask = min(mask, ~mask, key=lambda side: _misfit(problem, side))
    if problem.misfit(mask) is None:
        return mask, 0
    if mask.min() == mask.max():
        raise InputError("the answer does not divide the vertices, so there is nothing to rebalance")
    parts = _Parts(problem, mask)
    while parts.move():
        pass
    return parts.owner.astype(mask.dtype), int(np.count_nonzero(parts.owner != mask))


class _Parts:
    """An answer being mended. A set is two parts: 1 for its members, and 0, which weighs nothing."""

    def __init__(self, problem: Problem, mask: Mask) -> None:
        count, least, most = problem.shape.get("parts", 2), problem.sizes[0], problem.sizes[-1]
        pairs, vertex = problem.reduced(problem.pairs, problem.vertex_weights)
        self.owner, self._rows = mask.astype(np.intp), pairs.rows
        self._movable = ~problem.marked((*problem.include, *problem.exclude))
        self._sizes = np.bincount(self.owner, minlength=count).tolist()
        self._weighed = range(0 if problem.parts else 1, count)
        others = problem.n - most, problem.n - least
        self._limits = [(least, most) if part in self._weighed else others for part in range(count)]
        self._worth = np.zeros((problem.n, count))  # what each vertex would add to each part
        for part in self._weighed:
            self._worth[:, part] = vertex + pairs.towards(self.owner == part)

    def move(self) -> bool:
        """Move vertices for as long as the same parts give and take, and say whether any moved."""
        if (roles := self._roles()) is None:
            return False
        givers, takers = roles
        waiting = self._movable & np.isin(self.owner, givers)
        costs = np.zeros(len(waiting))
        costs[waiting] = self._costs(np.flatnonzero(waiting), takers)
        heap = list(zip(costs[waiting].tolist(), np.flatnonzero(waiting).tolist(), strict=True))
        heapq.heapify(heap)
        while heap:
            cost, vertex = heapq.heappop(heap)
            if waiting[vertex] and cost == costs[vertex]:
                waiting[vertex] = False
                neighbours = self._put(vertex, takers[self._worth[vertex, takers].argmax()])
                if self._roles() != roles:
                    return True
                neighbours = neighbours[waiting[neighbours]]
                costs[neighbours] = self._costs(neighbours, takers)
                for entry in zip(costs[neighbours].tolist(), neighbours.tolist(), strict=True):
                    heapq.heappush(heap, entry)
        return False

    def _roles(self) -> tuple[list[int], list[int]] | None:
        """The parts that must give, or else those that can; likewise those that take. None if all fit."""
        room = [
            (size - least, most - size) for size, (least, most) in zip(self._sizes, self._limits, strict=True)
        ]
        over = [part for part, (_, above) in enumerate(room) if above < 0]
        under = [part for part, (below, _) in enumerate(room) if below < 0]
        if not over and not under:
            return None
        givers = over or [part for part, (below, _) in enumerate(room) if below > 0]
        return givers, under or [part for part, (_, above) in enumerate(room) if above > 0]

    def _costs(self, vertices: Indices, takers: list[int]) -> Floats:
        return self._worth[vertices, self.owner[vertices]] - self._worth[vertices[:, None], takers].max(
            axis=1
        )

    def _put(self, vertex: int, taker: int) -> Indices:
        """Move a vertex, and return its neighbours."""
        row = slice(*self._rows.indptr[vertex : vertex + 2])
        for part, change in ((self.owner[vertex], -1), (taker, 1)):
            self._sizes[part] += change
            if part in self._weighed:
                self._worth[self._rows.indices[row], part] += change * self._rows.data[row]
        self.owner[vertex] = taker
        return self._rows.indices[row]


def _misfit(problem: Problem, side: Mask) -> tuple[int, int]:
    barred = (problem.marked(problem.include) & ~side) | (problem.marked(problem.exclude) & side)
    size = int(side.sum())
    return int(barred.sum()), max(problem.sizes[0] - size, size - problem.sizes[-1], 0)
