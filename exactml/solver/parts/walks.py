"""Tabu search over partitions. It supplies good solutions early, and proves nothing."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactml.base.arrays import Floats, Integers, Mask
from exactml.base.jit import kernel
from exactml.problems.partition import Numbered
from exactml.solver.core.schedule import Search, Steps
from exactml.solver.core.selection import Selection
from exactml.solver.core.state import SearchState
from exactml.solver.core.swaps import offer_with_swaps
from exactml.solver.parts.division import OPEN, Division
from exactml.solver.parts.relay import Goal, Relay
from exactml.weights import Sparse

_WORK_PER_ENTRY = 0.001  # of one move, for each vertex and part
_SLICE_ENTRIES = 30_000_000  # the most moves × vertices × parts in one call
_PATIENCE = 150  # moves, and one more for each vertex
_MOST_FIRST_STARTS = 8
_KICK = 0.4  # the share of the vertices that are dealt out afresh
_METIS_FROM = 300  # vertices of a sparse graph
_LONGEST_CHAIN = 3  # moves that may leave the sizes wrong, before each has to mend them
_LONGEST_BARS = (4, 12, 40)  # in moves: each walk takes one at random
_RESTART_PATIENCE = 5  # times that of the first walks
_BARRED = -(2.0**55)  # far below any gain


class _Rows(NamedTuple):
    """Weights by rows. With no heads, each row is full."""

    starts: Integers
    heads: NDArray[np.int32]
    values: Floats


class Walker:
    def __init__(self, division: Division, goal: Goal, state: SearchState) -> None:
        self._division, self._goal, self._state = division, goal, state
        pairs, m = division.pairs, division.m
        if isinstance(pairs, Sparse):
            rows = pairs.rows
            self._rows = _Rows(rows.indptr.astype(np.int64), rows.indices.astype(np.int32), pairs.values)
        else:
            self._rows = _Rows(m * np.arange(m + 1), np.zeros(0, np.int32), pairs.values.ravel())

    def first(self) -> Search:
        """Walk from the given start, or else afresh until the best value has come twice."""
        if not self._state.settings.local_search:
            return
        if self._state.settings.start is not None:
            yield from self.walk(self._goal.incumbent)
        else:
            ends: list[float] = []
            while len(ends) < _MOST_FIRST_STARTS and ends.count(max(ends, default=0)) < 2:
                ends.append((yield from self.walk(self._kicked() if len(ends) % 2 else self.fresh())))
        if self._goal.best.count > 1:
            yield from self._offer_swaps(self._goal.incumbent)

    def restarts(self) -> Search:
        while True:
            yield from self.walk(self._kicked(), _RESTART_PATIENCE)
            yield from self.walk(self.fresh(), _RESTART_PATIENCE)

    def walk(self, numbered: Numbered, patience: int = 1) -> Steps[float]:
        """Offer the best solution met on a walk from parts of the right sizes, and return its value."""
        division, rng = self._division, self._state.rng
        m, parts, sizes = division.m, division.parts, division.sizes
        most, patience = _LONGEST_CHAIN * parts + _SLICE_ENTRIES // (m * parts), patience * (_PATIENCE + m)
        numbered, rising = numbered.astype(np.int8), True
        while rising:
            gain = np.array([division.pairs.towards(numbered == number) for number in range(parts)])
            bars = rng.integers(2, 4 + min(m // parts, rng.choice(_LONGEST_BARS)), size=257)
            moves, rose = _walk(self._rows, gain, numbered, sizes[0], sizes[-1], patience, most, bars)
            rising = rose and moves == most
            self._goal.offer(division, numbered)
            yield 200 + (moves * (m + 50) + len(self._rows.values)) * parts * _WORK_PER_ENTRY
        return division.value(numbered)

    def fresh(self) -> Numbered:
        """Random parts or, in a large sparse graph, those from halving it again and again with METIS."""
        division, rng = self._division, self._state.rng
        m, parts = division.m, division.parts
        if m < _METIS_FROM or not isinstance(division.pairs, Sparse):
            return rng.permutation(m) % parts
        from exactml.solver.core.graph import nearby_order
        from exactml.solver.suggest.partitioner import partitioned

        numbered = np.zeros(m, np.int8)
        pending = [(np.arange(m), 0, parts)]  # vertices, with the first of their parts and how many
        for vertices, first, count in pending:
            numbered[vertices] = first
            if count == 1:
                continue
            pairs, fewer = division.pairs.restricted(vertices), count // 2
            selection = Selection.whole(pairs, -pairs.degree / 2, len(vertices) * fewer // count)
            if (near := partitioned(selection, rng)) is None:
                near = np.isin(np.arange(pairs.n), nearby_order(selection)[: selection.k])
            gains = selection.gains(near)
            chosen = selection.largest(gains + near * (np.ptp(gains) + 1))
            pending += (vertices[chosen], first, fewer), (vertices[~chosen], first + fewer, count - fewer)
        return numbered

    def _kicked(self) -> Numbered:
        numbered, rng = self._goal.incumbent.copy(), self._state.rng
        shaken = rng.random(len(numbered)) < _KICK
        numbered[shaken] = rng.permutation(numbered[shaken])
        return numbered

    def _offer_swaps(self, numbered: Numbered) -> Search:
        """A list's runners-up are mostly one swap from its best solution."""
        for two in combinations(range(self._division.parts), 2):
            names = np.full(self._division.parts, OPEN, np.int8)
            names[np.delete(np.arange(len(names)), two)] = np.arange(2, len(names))
            settled = names[numbered]
            yield from self._offer_swaps_in(
                self._division.without(settled), numbered[settled == OPEN] == two[0]
            )

    def _offer_swaps_in(self, division: Division, part: Mask) -> Search:
        goal = self._goal

        def take(chosen: Mask, _: float) -> bool:
            goal.offer(division, chosen.astype(np.int8))
            return True  # or else a solution that is already kept would not be looked around

        relay = Relay(division.m, lambda: goal.target, take, goal.best.count)
        yield from offer_with_swaps(division.halves(), relay, part, 100)


@kernel(fastmath=True)
def _walk(
    rows: _Rows, gain: Floats, best: Numbered, low: int, high: int, patience: int, most: int, bars: Integers
) -> tuple[int, bool]:
    """Make the best move of one vertex, barring quick returns. Leaves the best solution in `best`.

    A part that is too large has to give the next vertex, so moves chain into swaps and longer cycles.
    `gain[a, i]` is i's weight to part a. Returns the number of moves, and whether they led to any gain.
    """
    parts, m = gain.shape
    part = best.copy()
    size = np.zeros(parts, np.int64)
    for vertex in range(m):
        size[part[vertex]] += 1
    released = np.zeros(m, np.int64)  # the move from which each vertex is free again
    gives = np.zeros(parts, np.bool_)
    takers = np.zeros(parts, np.int64)
    lead = 0.0  # over the best solution so far
    move = last_improvement = chain = 0
    while move < most and move - last_improvement < patience:
        move += 1
        over, under = size.max() > high, size.min() < low
        mending = chain >= 1 + bars[move % len(bars)] % _LONGEST_CHAIN
        taking = 0
        for a in range(parts):
            gives[a] = size[a] > (high if over else low if mending else 0)
            if size[a] < (low if under and (mending or not over) else high if mending else m):
                takers[taking] = a
                taking += 1
        top, pick, to = -np.inf, -1, 0
        first = (move * 7919 + bars[move % len(bars)]) % m  # ties go to the first vertex from here
        for turn in range(first, first + m):
            vertex = turn if turn < m else turn - m
            own = part[vertex]
            if gives[own]:
                cost = gain[own, vertex] - (_BARRED if released[vertex] > move else 0.0)
                for taker in range(taking):
                    a = takers[taker]
                    if gain[a, vertex] - cost > top and a != own:
                        top, pick, to = gain[a, vertex] - cost, vertex, a
        if pick < 0:
            break
        left, joined = gain[part[pick]], gain[to]
        lead += joined[pick] - left[pick]
        size[part[pick]] -= 1
        size[to] += 1
        part[pick] = to
        released[pick] = move + bars[(3 * move + pick) % len(bars)]
        values = rows.values[rows.starts[pick] : rows.starts[pick + 1]]
        if len(rows.heads):
            for arc in range(len(values)):
                head = rows.heads[rows.starts[pick] + arc]
                left[head] -= values[arc]
                joined[head] += values[arc]
        else:
            for vertex in range(len(values)):
                left[vertex] -= values[vertex]
                joined[vertex] += values[vertex]
        chain = chain + 1 if size.max() > high or size.min() < low else 0
        if chain == 0 and lead > 0:
            lead = 0.0
            last_improvement = move
            for vertex in range(m):
                best[vertex] = part[vertex]
    return move, last_improvement > 0
