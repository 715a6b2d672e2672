"""Shares for the rule `flow`, which would be too large to store. Nothing here has to be right."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from exactml.base.arrays import Floats, Integers, Mask
from exactml.base.jit import kernel


def levelled(
    starts: Any,
    heads: Any,
    weights: Integers,
    uncut: Mask,
    own: Floats,
    room: float,
    tick: Callable[[], None],
) -> Floats:
    """What each arc's tail gets, so that the positive sums of `own` and shares are under `room` together."""
    shares = weights / 2
    surplus = own + np.bincount(heads, shares, len(own))
    # Flow travels best from many vertices to a few, so it may be what is lacking that moves.
    if turned := np.count_nonzero(surplus > 0) < np.count_nonzero(surplus < 0):
        surplus, room = -surplus, room - surplus.sum()
    room -= 1e-9 * (abs(room) + np.abs(surplus).sum())
    for _ in _pushing(starts.astype(np.uint32), heads.astype(np.uint32), uncut, shares, surplus, room):
        tick()
    return weights - shares if turned else shares


@kernel(fastmath=False)
def _pushing(
    starts: Any, heads: Any, uncut: Mask, shares: Floats, surplus: Floats, room: float
) -> Iterator[int]:
    """Push-relabel. Each round finds the distances to a lacking vertex, and pushes from the farthest."""
    m = len(surplus)
    twins, cursor = np.empty_like(heads), starts.copy()
    for arc in range(len(heads)):
        twins[arc] = cursor[heads[arc]]
        cursor[heads[arc]] += 1
    queue = np.empty(m + 1, np.uint32)
    for turn in range(1000 + 10 * m):
        lacking, level = np.flatnonzero(surplus < 0), np.where(surplus < 0, 0, m).astype(np.int32)
        queue[: len(lacking)], place, end = lacking, 0, len(lacking)
        while place < end:
            vertex, place = queue[place], place + 1
            for arc in range(starts[vertex], starts[vertex + 1]):
                if level[heads[arc]] == m and (uncut[arc] or shares[twins[arc]] > 0):
                    level[heads[arc]], queue[end], end = level[vertex] + 1, heads[arc], end + 1
        active = queue[:end][surplus[queue[:end]] > 0][::-1]
        queue[: len(active)], place, end, budget = active, 0, len(active), 3 * m
        while place != end and budget:
            vertex, place, budget, lowest = queue[place], place + 1 if place < m else 0, budget - 1, m
            for arc in range(starts[vertex], starts[vertex + 1]):
                head, amount = (
                    heads[arc],
                    surplus[vertex] if uncut[arc] else min(surplus[vertex], shares[arc]),
                )
                if amount > 0 and level[head] >= level[vertex]:
                    lowest = min(lowest, level[head])
                elif amount > 0:
                    if surplus[head] <= 0 < surplus[head] + amount:
                        queue[end], end = head, end + 1 if end < m else 0
                    shares[arc], shares[twins[arc]] = shares[arc] - amount, shares[twins[arc]] + amount
                    surplus[vertex], surplus[head] = surplus[vertex] - amount, surplus[head] + amount
            if surplus[vertex] > 0 and lowest < m - 1:
                level[vertex], queue[end], end = lowest + 1, vertex, end + 1 if end < m else 0
        if not len(active) or np.maximum(surplus, 0).sum() < room:
            break
        yield turn
