"""Peeling search, for small k when the best set stands well above the noise.

Peel a set by removing its member of least degree (the last one, among equals) again and again. That member
has at most the average degree, so the average pair weight never falls. Hence if k vertices weigh at least
T, the r that peeling leaves weigh at least T·r(r-1) / k(k-1). The search runs peeling backwards: it adds a
vertex only if the set stays that dense and the vertex is the one that peeling would remove. So it meets
each set at most once, and every set that reaches the target.

Vertex weights are spread over the pairs: Σ (k-1) w_ij + v_i + v_j is k-1 times a solution's value.
All arithmetic is in integers.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from exactml.engines.jit import kernel
from exactml.engines.schedule import Search, idle
from exactml.engines.selection import Integers, Selection
from exactml.engines.state import SearchState
from exactml.matrices import submatrix

LARGEST_K = 32  # keeps k times the total weight, and k times _ITSELF, within 63 bits
_ITSELF = -(1 << 60)  # a member's weight to itself, so that it is never a candidate again
_NO_TARGET = -(1 << 52)  # below every value
_BATCHES = 24  # they grow, as the first members' subtrees shrink
_SLICE = 2_000_000  # vertices scanned in one call
_WORK_PER_SCAN = 0.0003
_NODE_SCANS = 60  # a node's fixed cost, in vertices scanned
_PAUSED, _FOUND, _DONE = range(3)


class _Stack(NamedTuple):
    """One row for each depth, which is the number of members."""

    gain: Integers  # (k, m): each vertex's weight towards the members
    degree: Integers  # (k, k): each member's weight towards the others
    weight: Integers  # (k,): of the members
    cursor: Integers  # (k,): the vertex last tried as the next member
    counters: Integers  # depth, nodes, vertices scanned


class Peeling:
    """For 2 ≤ k ≤ LARGEST_K on the smaller side. Threads share the first members between them."""

    def __init__(self, selection: Selection, state: SearchState) -> None:
        self._selection = selection = selection.smaller_side()
        self._state = state
        self._order = order = selection.strongest_first  # good sets come early
        vertex = selection.vertex[order].astype(np.int64)
        self._pair = submatrix(selection.pair, order, np.int64)
        self._pair *= selection.k - 1
        self._pair += vertex
        self._pair += vertex[:, None]
        np.fill_diagonal(self._pair, _ITSELF)
        ends = {selection.m * batch**2 // _BATCHES**2 for batch in range(_BATCHES + 1)}
        self._waiting = list(pairwise(sorted(ends)))[::-1]  # ranges of first members, which threads pop
        self._unfinished = set(self._waiting)

    def search(self) -> Search:
        """One thread's part. It returns only when every thread's part is complete."""
        while self._unfinished:
            try:
                batch = self._waiting.pop()
            except IndexError:
                yield idle()
            else:
                yield from self._search_from(*batch)
                self._unfinished.remove(batch)

    def _search_from(self, first: int, end: int) -> Search:
        selection, state = self._selection, self._state
        m, k = selection.m, selection.k
        stack = _Stack._make(np.zeros(shape, np.int64) for shape in ((k, m), (k, k), k, k, 3))
        stack.cursor[0] = first - 1
        outcome = _PAUSED
        while outcome != _DONE:
            target = int(max(state.target(selection) - selection.base, _NO_TARGET))
            least = np.array([-(-target * size * (size - 1) // k) for size in range(1, k + 1)])
            outcome = _advance(self._pair, least, stack, end)
            if outcome == _FOUND:
                chosen = np.zeros(m, dtype=bool)
                chosen[self._order[stack.cursor]] = True
                state.offer(selection, chosen)
            state.nodes += int(stack.counters[1])
            yield 15 + stack.counters[2] * _WORK_PER_SCAN


@kernel(fastmath=False)
def _advance(pair: Integers, least: Integers, stack: _Stack, end: int) -> int:
    """Go on for a slice, or until `stack.cursor` is a solution.

    `least[r]` is what r+1 members must weigh, and the first member comes before `end`.
    """
    gain, degree, weight, cursor, counters = stack
    k, m = gain.shape
    depth = counters[0]
    nodes = scanned = 0
    outcome = _PAUSED
    while scanned < _SLICE and outcome == _PAUSED:
        need = least[depth] - weight[depth]
        pick = cursor[depth] + 1
        while pick < m and gain[depth, pick] < need:
            pick += 1
        scanned += 2 * (pick - cursor[depth]) + _NODE_SCANS // 4
        cursor[depth] = pick
        if pick == (m if depth else end):
            depth -= 1
            if depth < 0:
                outcome = _DONE
            continue

        own = gain[depth, pick]
        peeled_first = True
        for place in range(depth):
            member = cursor[place]
            peeled_first &= degree[depth, place] + pair[member, pick] >= own + (member > pick)
        if not peeled_first:
            continue
        if depth == k - 1:
            outcome = _FOUND
            continue

        nodes += 1
        scanned += _NODE_SCANS + m
        top = _ITSELF
        for other in range(m):
            value = gain[depth, other] + pair[pick, other]
            gain[depth + 1, other] = value
            top = max(top, value)
        if weight[depth] + own + top >= least[depth + 1]:
            for place in range(depth):
                degree[depth + 1, place] = degree[depth, place] + pair[cursor[place], pick]
            degree[depth + 1, depth] = own
            weight[depth + 1] = weight[depth] + own
            depth += 1
            cursor[depth] = -1
    counters[0], counters[1], counters[2] = depth, nodes, scanned
    return outcome
