"""Rules that list the sets whose value reaches the goal, in integers. `need` is the goal less the base.

A kernel yields True when `members` holds such a set, and now and then False, so that it can be interrupted.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from exactml.base.arrays import Integers, Mask
from exactml.base.jit import kernel
from exactml.proofs.cases import Function, restricted
from exactml.proofs.file import Steps, require
from exactml.proofs.linear import potentials

_MOST_MEMBERS = 32  # so that no sum leaves 63 bits
_NONE = -(1 << 56)  # below every sum of weights
_MEMBER = -(1 << 62)  # added to a member's gain, so that it is no candidate
_PAUSE = 1 << 16  # nodes


def found(search: Iterator[bool], members: Integers, order: Any, steps: Steps) -> Iterator[Mask]:
    for complete in search:
        steps.tick()
        if complete:
            yield np.isin(np.arange(len(order)), order[members])


def doll(f: Function, need: int, steps: Steps) -> Iterator[Mask]:
    """Russian-doll search, for each size in turn and on its smaller side.

    Let best[r, i] be the greatest pair weight of r vertices among the first i. Members are chosen from last
    to first. With r left to choose and i the next, no value is above the weight so far + i's gain towards the
    members + the r - 1 largest gains before i + best[r, i + 1]. For any level g, the r largest gains are at
    most r·g + Σ max(gain - g, 0). Passes for r < k fill in the table by the same search.
    """
    for size in range(f.low, f.high + 1):
        side, flip = replace(f, low=size, high=size), 2 * size > f.m
        side = side.flipped() if flip else side
        require(side.low <= _MOST_MEMBERS, "there are too many sets to list")
        least = min(max(need + f.base - side.base, _NONE), -_NONE)
        if side.low:
            order, members = np.argsort(-potentials(side), kind="stable"), np.zeros(side.low, np.int64)
            search = _doll(restricted(side.dense, order), side.vertex[order], least, members)
            yield from (chosen ^ flip for chosen in found(search, members, order, steps))
        elif least <= 0:
            yield np.full(f.m, flip)


@kernel(fastmath=False)
def _doll(pair: Integers, vertex: Integers, need: int, members: Integers) -> Iterator[bool]:
    """Each turn tries members[depth] as the next member, after members[:depth], which descend.

    weight[d] is that of the first d members, and gain[d, i] is vertex i's towards them, for each i below the
    last. reach[d, i] is the bound with i as the next. A pass for a size under k leaves out vertex weights,
    and raises best[size, last + 1] to the heaviest set whose first member is `last`.
    """
    k, m, nodes = len(members), len(vertex), 0
    best, gain, reach = np.full((k + 1, m + 1), _NONE), np.zeros((k, m), np.int64), np.zeros((k, m), np.int64)
    weight, level, largest = np.zeros(k, np.int64), np.zeros(k, np.int64), np.zeros(k, np.int64)
    for size in range(1, k + 1):
        gain[0] = vertex * (size == k)
        for last in range(size - 1, m):
            best[size, last + 1], members[0], depth = best[size, last], last, 0
            while True:
                wanted = need if size == k else best[size, last + 1] + 1
                pick, left, nodes = members[depth], size - depth - 1, nodes + 1
                total = weight[depth] + gain[depth, pick]
                if left:
                    guess, excess = max(level[depth], -(1 << 61) // m), 0
                    for other in range(pick):
                        gain[depth + 1, other] = value = gain[depth, other] + pair[pick, other]
                        excess += max(value - guess, 0)
                    if total + left * guess + excess + best[left, pick] >= wanted:
                        largest[:left], earlier = _NONE, (left - 1) * _NONE  # the sum of all but the last
                        for other in range(pick):
                            value, place = gain[depth + 1, other], left - 1
                            reach[depth + 1, other] = total + value + earlier + best[left, other + 1]
                            if value > largest[place]:
                                while place and largest[place - 1] < value:
                                    largest[place], place = largest[place - 1], place - 1
                                largest[place] = value
                                earlier += value - largest[left - 1]
                        level[depth], depth = largest[left - 1], depth + 1
                        weight[depth], members[depth] = total, pick
                elif size < k:
                    best[size, last + 1] = max(best[size, last + 1], total)
                if (reached := size == k and not left and total >= need) or not nodes % _PAUSE:
                    yield reached
                while depth:
                    pick = members[depth] - 1
                    while pick >= size - depth - 1 and reach[depth, pick] < wanted:
                        pick -= 1
                    members[depth] = pick
                    if pick >= size - depth - 1:
                        break
                    depth -= 1
                if not depth:
                    break


def peeling(f: Function, need: int, steps: Steps) -> Iterator[Mask]:
    """Grow each set in the reverse of the order in which its member of least degree would be removed.

    Among equals that is the last one. Removing it never lowers the average pair weight, so if k vertices
    weigh T, the first r weigh at least T·r(r-1) / k(k-1). Pairs weigh (k-1)·pair_ij + vertex_i + vertex_j
    here, which makes a set's weight k - 1 times its value.
    """
    k, m = f.low, f.m
    require(2 <= k == f.high <= _MOST_MEMBERS, "peeling needs one small size")
    if f.vertex.any() or 4 * f.rows.nnz > m * m:
        pair = ((k - 1) * f.dense + f.vertex + f.vertex[:, None]) * ~np.eye(m, dtype=bool)
        starts, heads, weights = np.arange(m + 1) * m, np.tile(np.arange(m), m), pair.ravel()
    else:
        starts, heads, weights = f.rows.indptr, f.rows.indices, (k - 1) * f.rows.data
    least = np.array([min(max(-(-need * r * (r - 1) // k), _MEMBER), -_MEMBER) for r in range(1, k + 1)])
    members, heaviest = np.zeros(k, np.int64), int(weights.max(initial=1))
    search = _peel(starts.astype(np.uint32), heads.astype(np.uint32), weights, heaviest, least, members)
    return found(search, members, np.arange(m), steps)


@kernel(fastmath=False)
def _peel(
    starts: Any, heads: Any, weights: Integers, heaviest: int, least: Integers, members: Integers
) -> Iterator[bool]:
    """Each turn tries one of the left[depth] `candidates` for members[depth], or takes the last member off.

    `gain` is each vertex's weight towards members[:depth]. weight[d] is that of the first d members, and
    degree[d] has theirs among themselves. The candidates are those that bring the weight up to least[depth].
    One that must gain g is next to ⌈g / heaviest⌉ members, so the neighbours of the first few are not needed.
    """
    k, m, depth, nodes = len(members), len(starts) - 1, 0, 0
    gain, seen, left = np.zeros(m, np.int64), np.zeros(m, np.int64), np.zeros(k, np.int64)
    degree, weight = np.zeros((k + 1, k), np.int64), np.zeros(k + 1, np.int64)
    candidates, full = np.empty((k, m), np.uint32), len(heads) == m * m
    candidates[0], left[0] = np.arange(m), m
    while depth or left[0]:
        sign = 1 if left[depth] else -1  # to add a member, or to take the last one off
        depth -= sign < 0
        if sign > 0:
            left[depth] -= 1
            pick = members[depth] = candidates[depth, left[depth]]
            own, place, first, end = gain[pick], 0, np.int64(starts[pick]), np.int64(starts[pick + 1])
            while place < depth:
                member = members[place]
                arc = first + (member if full else np.searchsorted(heads[first:end], member))
                between = weights[arc] if full or (arc < end and heads[arc] == member) else 0
                degree[depth + 1, place] = degree[depth, place] + between
                if degree[depth + 1, place] < own + (member > pick):
                    break
                place += 1
            nodes += place == depth
            if place == depth and (depth == k - 1 or not nodes % _PAUSE):
                yield depth == k - 1
            if place < depth or depth == k - 1:
                continue
            degree[depth + 1, depth], weight[depth + 1] = own, weight[depth] + own
        first, end = np.int64(starts[members[depth]]), np.int64(starts[members[depth] + 1])
        gain[members[depth]] += sign * _MEMBER
        row = weights[first:end]
        for other in range(m if full else 0):
            gain[other] += row[other] if sign > 0 else -row[other]
        for arc in range(end if full else first, end):
            gain[heads[arc]] += sign * weights[arc]
        if sign > 0:
            depth, count = depth + 1, 0
            wanted = max(least[depth] - weight[depth], _MEMBER // 2)
            for other in range(m if full or wanted <= 0 else 0):
                if gain[other] >= wanted:
                    candidates[depth, count], count = other, count + 1
            for member in members[depth if full or wanted <= 0 else (wanted - 1) // heaviest : depth]:
                for other in heads[starts[member] : starts[member + 1]]:
                    if gain[other] >= wanted and seen[other] != nodes:
                        candidates[depth, count], seen[other], count = other, nodes, count + 1
            left[depth] = count
