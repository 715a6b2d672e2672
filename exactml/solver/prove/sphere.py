"""List the sign vectors inside an ellipsoid, as a sphere decoder does.

Read S⁻¹ as a covariance and the centre as a mean. Then (s-c)ᵀS(s-c) is the sum, over the vertices in any
order, of (s_i - mean_i)² / variance_i, both conditional on the vertices before i. Terms are not negative,
so a partial sum beyond the radius rules out every completion. So does any one later vertex whose nearer
sign would, if it came next, take the sum beyond the radius.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactml.base.arrays import Floats
from exactml.base.jit import kernel
from exactml.solver.core.schedule import Search, Steps, within
from exactml.solver.core.state import SearchState
from exactml.solver.prove.ellipsoid import Ellipsoid

_SLICE_NODES = 20_000
_PROBES = 24  # paths kept at each depth when estimating the size of the tree
_CAREFUL_PROBES = 150
_SURELY_QUICK = 0.03  # the share of the budget under which a rough estimate will do
_OVERRUN = 1.3
_SCOUTING = 0.25  # of the budget, for a listing that is not expected to end
_FAILED = 10.0  # budgets: the least cost put on a listing that did not end
_PAUSED, _FOUND, _DONE = range(3)


class _Tree(NamedTuple):
    """Indexed by depth: vertices are renumbered in the order of the search."""

    centre: Floats  # (m,)
    slope: Floats  # (m, m): how a later mean moves with this vertex's distance from its own mean
    variance: Floats  # (m, m): of each later vertex, given those before this depth


class _Path(NamedTuple):
    mean: Floats  # (m, m)
    cost: Floats  # (m,): of the vertices before this depth
    sign: Floats  # (m,)
    tried: NDArray[np.int64]  # (m,): how many of the two signs


class Sphere:
    """The ellipsoid's widening must be finite, which keeps every conditional variance positive."""

    def __init__(self, ellipsoid: Ellipsoid) -> None:
        m = ellipsoid.selection.m
        self._selection = ellipsoid.selection
        self._ellipsoid = ellipsoid
        self.order = np.arange(m)
        self._tree = _Tree(ellipsoid.centre.copy(), np.zeros((m, m)), np.zeros((m, m)))
        _condition(ellipsoid.root @ ellipsoid.root.T, self._tree, self.order, 1 + np.abs(ellipsoid.centre))
        self._node_work = 0.02 + m / 5000

    def attempt(self, state: SearchState, budget: float) -> Steps[float]:
        """Search if that looks like fitting the budget. Return 0 if complete, else the cost in budgets."""
        yield 100 + self._selection.m**3 / 5000  # the work of setting up
        expected = self._expected_work(state, _PROBES)
        if _SURELY_QUICK * budget < expected <= budget:
            expected = self._expected_work(state, _CAREFUL_PROBES)  # few probes tend to guess too low
        if expected <= budget:
            allowed = _OVERRUN * budget
        elif not state.settings.local_search or state.best.target(self._selection) == -math.inf:
            allowed = (
                _SCOUTING * budget
            )  # its first leaves are good solutions, and there is no other source of them
        else:
            return expected / budget
        complete = yield from within(self.search(state), allowed)
        return 0.0 if complete else max(expected / budget, _FAILED)

    def search(self, state: SearchState, slice_nodes: int = _SLICE_NODES) -> Search:
        selection, m = self._selection, self._selection.m
        path = _Path(np.zeros((m, m)), np.zeros(m), np.zeros(m), np.zeros(m, np.int64))
        path.mean[0] = self._tree.centre
        outcome, depth, sizes = _PAUSED, 0, (selection.low, selection.high)
        while outcome != _DONE:
            radius = self._radius(state)
            outcome, depth, nodes = _advance(self._tree, path, radius, sizes, slice_nodes, depth)
            if outcome == _FOUND:
                chosen = np.zeros(m, dtype=bool)
                chosen[self.order] = path.sign > 0
                state.best.offer(selection, chosen)
            state.nodes += nodes
            yield 25 + nodes * self._node_work

    def _expected_work(self, state: SearchState, probes: int) -> float:
        luck = state.rng.random(self._selection.m)
        return _estimate_nodes(self._tree, self._radius(state), luck, probes) * self._node_work

    def _radius(self, state: SearchState) -> float:
        return self._ellipsoid.radius(state.best.target(self._selection))


@kernel(fastmath=False)
def _condition(covariance: Floats, tree: _Tree, order: NDArray[np.intp], lean: Floats) -> None:
    """Eliminate vertices one by one, the least uncertain first, so that the tree is narrow at the top."""
    m = len(order)
    centre, slope, variance = tree
    for depth in range(m):
        pick = depth
        for other in range(depth, m):
            if covariance[other, other] * lean[pick] < covariance[pick, pick] * lean[other]:
                pick = other
        order[depth], order[pick] = order[pick], order[depth]
        lean[depth], lean[pick] = lean[pick], lean[depth]
        centre[depth], centre[pick] = centre[pick], centre[depth]
        for i in range(m):
            covariance[depth, i], covariance[pick, i] = covariance[pick, i], covariance[depth, i]
        for i in range(m):
            covariance[i, depth], covariance[i, pick] = covariance[i, pick], covariance[i, depth]
            slope[i, depth], slope[i, pick] = slope[i, pick], slope[i, depth]
            variance[i, depth], variance[i, pick] = variance[i, pick], variance[i, depth]
        for i in range(depth, m):
            variance[depth, i] = covariance[i, i]
            slope[depth, i] = covariance[depth, i] / covariance[depth, depth]
        pivot_row = covariance[depth, depth + 1 :]
        for i in range(depth + 1, m):
            row = covariance[i, depth + 1 :]
            for j in range(len(row)):
                row[j] -= slope[depth, i] * pivot_row[j]


@kernel(fastmath=False)
def _step(tree: _Tree, depth: int, mean: Floats, sign: float, room: float, updated: Floats) -> bool:
    """Write the later means given this sign, and return whether every later vertex still has a sign."""
    distance = sign - mean[depth]
    slope, variance = tree.slope[depth, depth + 1 :], tree.variance[depth + 1, depth + 1 :]
    before, after = mean[depth + 1 :], updated[depth + 1 :]
    stranded = 0
    for later in range(len(slope)):
        value = before[later] + slope[later] * distance
        after[later] = value
        stranded += (1 - abs(value)) ** 2 > room * variance[later]
    return stranded == 0


@kernel(fastmath=False)
def _advance(
    tree: _Tree, path: _Path, radius: float, sizes: tuple[int, int], most: int, depth: int
) -> tuple[int, int, int]:
    """Go on for `most` nodes, or until `path.sign` lies in the ellipsoid and has an allowed size.

    `sizes` has the least and the most. Returns the outcome, the depth to go on from, and the nodes.
    """
    m = len(tree.centre)
    mean, cost, sign, tried = path
    nodes = 0
    outcome = _PAUSED
    while nodes < most and outcome == _PAUSED:
        if tried[depth] == 2:
            tried[depth] = 0
            depth -= 1
            if depth < 0:
                outcome = _DONE
            continue
        nearer = 1.0 if mean[depth, depth] > 0 else -1.0
        sign[depth] = -nearer if tried[depth] else nearer
        tried[depth] += 1
        total = cost[depth] + (sign[depth] - mean[depth, depth]) ** 2 / tree.variance[depth, depth]
        if total > radius:
            tried[depth] = 2
            continue
        nodes += 1
        if depth == m - 1:
            positive = 0
            for vertex in range(m):
                positive += sign[vertex] > 0
            if sizes[0] <= positive <= sizes[1]:
                outcome = _FOUND
        elif _step(tree, depth, mean[depth], sign[depth], radius - total, mean[depth + 1]):
            depth += 1
            cost[depth] = total
    return outcome, depth, nodes


@kernel(fastmath=False)
def _estimate_nodes(tree: _Tree, radius: float, luck: Floats, probes: int) -> float:
    """Knuth's estimate with several paths: expand a sample of each level, and scale up by its thinning."""
    m = len(tree.centre)
    means = np.empty((2, 2 * probes, m))
    costs = np.zeros((2, 2 * probes))
    for vertex in range(m):
        means[0, 0, vertex] = tree.centre[vertex]
    width = 1
    stands_for = 1.0
    nodes = 0.0
    for depth in range(m - 1):
        old, new = depth % 2, 1 - depth % 2
        sampled = min(width, probes)
        stride = width / sampled
        stands_for *= stride
        width = 0
        for probe in range(sampled):
            parent = int((probe + luck[depth]) * stride)
            for sign in (1.0, -1.0):
                total = (
                    costs[old, parent] + (sign - means[old, parent, depth]) ** 2 / tree.variance[depth, depth]
                )
                if total <= radius:
                    nodes += stands_for
                    if _step(tree, depth, means[old, parent], sign, radius - total, means[new, width]):
                        costs[new, width] = total
                        width += 1
        if width == 0:
            break
    return nodes
