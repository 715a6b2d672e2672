"""Shares for the flow bound, by push-relabel.

At a *price*, a vertex whose score is higher has a surplus, and passes its shares of edges on towards those
whose score is lower. The bound is then at most k × price + Σ surplus. Vertices from which no lower one can be
reached are *trapped*. They are the heaviest set at that price, and show that the bound cannot fall below
their worth, k × price + Σ (score - price) over them. While that reaches the target and they are fewer than k,
the price is lowered just far enough. The flow stays feasible and the trapped stay so, so all prices together
cost about one maximum flow. Raising the price is the same thing for the vertices that are left out.

With a range of sizes, k is the largest at a positive price and else the least.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactml.base.arrays import EPSILON, Floats, Mask
from exactml.base.jit import kernel
from exactml.solver.core.graph import Graph, Groups, Part, Vertices
from exactml.solver.core.schedule import Steps
from exactml.solver.prove.flow import Flow
from exactml.weights.storage import middle

WORK_PER_ARC = 0.003
_UNSEEN, _TRAPPED, _FIXED = range(1 << 30, (1 << 30) + 3)  # as levels
_PAUSED, _CLOSED, _STUCK, _FUTILE = range(4)
_SLICE = 3_000_000  # arcs scanned in one call
_MOST_PASSES = 400  # over the whole graph, after which branching is the better use of time
_MARGIN = 0.05  # of half a typical weight: each price aims so far below the target, which hastens the end


class Levelled(NamedTuple):
    shares: Floats
    closed: bool  # whether they seem to close the part
    small: Mask  # if not, two sets of free vertices, too few and enough, whose mixture reaches the target
    large: Mask


class _Network(NamedTuple):
    starts: Vertices
    heads: Vertices
    twins: Vertices
    groups: Groups
    shares: Floats  # what each arc's tail holds, and so may pass on; without limit if the edge is uncut
    surplus: Floats  # for each vertex: its score less the price
    level: NDArray[np.int32]  # steps to the nearest vertex with a negative surplus
    queue: Vertices
    small: Mask  # the last trapped set that was too small


class Leveller:
    def __init__(self, flow: Flow, neutral: float | None) -> None:
        """`neutral` is the score of most vertices under even shares, if they have one."""
        self.flow = flow
        self.twins = np.empty_like(flow.graph.heads)  # each arc's reverse
        _match_twins(flow.graph, flow.graph.starts.copy(), self.twins)
        self.neutral = math.inf if neutral is None else neutral
        sample = flow.selection.pairs.sample()
        self.margin = _MARGIN * (middle(sample[sample > 0]) / 2 if sample.max() > 0 else 1)

    def level(self, part: Part, target: float) -> Steps[Levelled]:
        """Look for shares under which no solution of the part reaches the target.

        Surpluses travel well from many vertices to a few, and not the other way, so the price moves away from
        the neutral one. If the first direction proves wrong, the other goes on from the same shares.
        """
        flow, free, chosen = self.flow, part.fixings == 0, part.fixings > 0
        scores = flow.scores(part) / flow.unit
        sizes = part.sizes(flow.selection)
        low, high = sizes[0], sizes[-1]
        need = target - flow.selection.base - float(scores.sum(where=chosen))
        count, total = int(np.count_nonzero(free)), float(scores.sum(where=free))
        shares, small, large = flow.graph.weights / 2, np.zeros_like(free), free
        level, queue = np.empty(len(free), np.int32), np.empty(len(free) + 1, np.uint32)
        price, mirrored, budget = self.neutral, False, _MOST_PASSES * (len(shares) + count)
        yield 40 + len(shares) * WORK_PER_ARC
        for turn_round in (total > price * count, True):
            if turn_round:
                mirrored = not mirrored
                small, large, need, total = free & ~large, free & ~small, need - total, -total
                low, high = count - high, count - low
                scores, price = -scores, -price
                np.subtract(flow.graph.weights, shares, out=shares)
            k = high if need > self.margin else low
            highest = (need - self.margin) / k if k else 0.0  # at which the empty set falls short, if it can
            price = start = min(price, highest)
            level[:] = np.where(free, _UNSEEN, _FIXED)
            scores -= price
            network = _Network(
                flow.graph.starts,
                flow.graph.heads,
                self.twins,
                part.groups,
                shares,
                scores,
                level,
                queue,
                small,
            )
            outcome = _PAUSED
            while outcome == _PAUSED and budget > 0:
                outcome, price, scanned = _lower_price(
                    network, part.group, (low, high), need, self.margin, price
                )
                budget -= scanned
                yield scanned * WORK_PER_ARC
            scores += price
            large = level == _TRAPPED if outcome == _STUCK else large
            if outcome != _STUCK or price < start or start == highest:
                break
        if mirrored:
            small, large = free & ~large, free & ~small
            np.subtract(flow.graph.weights, shares, out=shares)
        return Levelled(shares, outcome == _CLOSED, small, large)


@kernel(fastmath=True)
def _match_twins(graph: Graph, cursor: Vertices, twins: Vertices) -> None:
    for arc in range(len(twins)):
        twins[arc] = cursor[graph.heads[arc]]
        cursor[graph.heads[arc]] += 1


@kernel(fastmath=True)
def _lower_price(
    network: _Network, group: int, sizes: tuple[int, int], need: float, margin: float, price: float
) -> tuple[int, float, int]:
    """Go on for a slice. Returns the outcome, the price, and the arcs scanned."""
    surplus, level, small = network.surplus, network.level, network.small
    scanned = 0
    while scanned < _SLICE:
        trapped = active = 0
        k = sizes[1] if price > 0 else sizes[0]
        worth = price * k
        loose = lacking = 0.0
        for vertex in range(len(level)):
            value = surplus[vertex]
            alive = level[vertex] <= _UNSEEN
            trapped += level[vertex] == _TRAPPED
            worth += value if level[vertex] == _TRAPPED else 0.0
            active += alive & (value > 0)
            loose += max(value, 0.0) if alive else 0.0
            lacking += max(-value, 0.0) if alive else 0.0
        scanned += 1 + len(level) // 4
        if worth + loose < need - margin / 16:  # below by more than rounding could explain
            return _CLOSED, price, scanned
        if worth >= need - margin / 8:  # so that a finished flow meets one test or the other
            if trapped >= k:
                return _STUCK, price, scanned
            drop = (worth - need + margin) / (k - trapped)
            if drop <= EPSILON * abs(price):  # lost in rounding
                return _FUTILE, price, scanned
            if 0 < price < drop and sizes[0] < k:
                drop = price
            price -= drop
            for vertex in range(len(level)):
                surplus[vertex] += drop
                small[vertex] = level[vertex] == _TRAPPED
            continue
        if worth + loose - lacking >= need:  # even all the vertices together are worth that much
            return _FUTILE, price, scanned
        reached, arcs = _label(network, group, active)
        scanned += arcs + _push(network, group, reached, arcs + len(level))
    return _PAUSED, price, scanned


@kernel(fastmath=True)
def _label(network: _Network, group: int, active: int) -> tuple[int, int]:
    """Search backwards from the lacking vertices until every surplus is met, and trap those that never are.

    Returns how many vertices are in the queue, nearest first, and the arcs scanned.
    """
    starts, heads, twins, groups, shares, surplus, level, queue, _ = network
    end = 0
    for vertex in range(len(level)):
        if level[vertex] <= _UNSEEN:
            level[vertex] = _UNSEEN
            if surplus[vertex] < 0:
                level[vertex] = 0
                queue[end] = vertex
                end += 1
    place = scanned = 0
    while place < end and active:
        vertex = queue[place]
        place += 1
        further = level[vertex] + 1
        scanned += starts[vertex + 1] - starts[vertex]
        for arc in range(starts[vertex], starts[vertex + 1]):
            other = heads[arc]
            if level[other] == _UNSEEN and (shares[twins[arc]] > 0 or groups[arc] == group):
                level[other] = further
                active -= surplus[other] > 0
                queue[end] = other
                end += 1
    if active:
        for vertex in range(len(level)):
            if level[vertex] == _UNSEEN:
                level[vertex] = _TRAPPED
    return end, scanned


@kernel(fastmath=True)
def _push(network: _Network, group: int, reached: int, budget: int) -> int:
    """Pass surpluses down the levels, the farthest first, so that they gather as they go."""
    starts, heads, twins, groups, shares, surplus, level, queue, _ = network
    end = 0
    for place in range(reached):
        queue[end] = queue[place]
        end += surplus[queue[place]] > 0
    for place in range(end // 2):
        queue[place], queue[end - 1 - place] = queue[end - 1 - place], queue[place]
    place = scanned = 0
    budget += starts[-1] * end // len(level)
    while place != end and scanned < budget:
        vertex = queue[place]
        place = place + 1 if place + 1 < len(queue) else 0
        left, lowest = surplus[vertex], _UNSEEN
        scanned += 2 + starts[vertex + 1] - starts[vertex]
        for arc in range(starts[vertex], starts[vertex + 1]):
            other = heads[arc]
            room = left if groups[arc] == group else min(left, shares[arc])
            if room <= 0:
                continue
            if level[other] >= level[vertex]:
                lowest = min(lowest, level[other])
                continue
            shares[arc] -= room
            shares[twins[arc]] += room
            if surplus[other] <= 0 < surplus[other] + room:
                queue[end] = other
                end = end + 1 if end + 1 < len(queue) else 0
            surplus[other] += room
            left -= room
            if left <= 0:
                break
        surplus[vertex] = left
        if left > 0 and lowest < _UNSEEN:
            level[vertex] = lowest + 1
            queue[end] = vertex
            end = end + 1 if end + 1 < len(queue) else 0
    return scanned
