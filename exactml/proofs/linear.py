"""Rules that give each vertex a score, such that no set's value is above the sum of its members' scores.

All are in integers. `need` is the goal less the base. Without `fixings` a rule has to show that no set
reaches it, and with them that all which do have those fixings.
"""

import math
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from exactml.base.arrays import Indices, Integers
from exactml.proofs.cases import Function
from exactml.proofs.file import Steps, require
from exactml.proofs.flows import levelled


def top(scores: Integers, low: int, high: int) -> Any:
    """The most that from `low` to `high` scores add up to: the positive ones, as nearly as allowed."""
    low, high = max(low, 0), min(high, len(scores))
    count = min(max(int(np.count_nonzero(scores > 0)), low), high)
    return int(np.sort(scores)[len(scores) - count :].sum()) if low <= high else -math.inf


def _settles(f: Function, scores: Integers, need: int, fixings: Any, barred: Any = False) -> bool:
    """A set with i is i and one of a size less. A set without i is one of a size more, less i."""
    if fixings is None:
        return top(scores, f.low, f.high) < need
    barred = barred | (scores < need - top(scores, f.low - 1, f.high - 1))
    needed = scores > top(scores, f.low + 1, f.high + 1) - need
    return bool(barred[fixings < 0].all() and needed[fixings > 0].all()) or top(scores, f.low, f.high) < need


def potentials(f: Function) -> Integers:
    """Twice a vertex's own weight, plus the most that its pairs with the other members can weigh."""
    others = f.dense[~np.eye(f.m, dtype=bool)].reshape(f.m, f.m - 1)
    others.sort(axis=1)
    certain, optional = np.split(others[:, ::-1][:, : max(f.high - 1, 0)], [max(f.low - 1, 0)], axis=1)
    return 2 * f.vertex + certain.sum(axis=1) + optional.clip(min=0).sum(axis=1)


def greedy(f: Function, need: int, fixings: Any, steps: Steps) -> bool:
    return _settles(f, potentials(f), 2 * need, fixings)


def core(f: Function, need: int, fixings: Any, steps: Steps) -> bool:
    """A member's pairs weigh at most its positive degree, and at most high - 1 times its heaviest.

    A set with i is worth at most i's own weight, those pairs, and a bound on the other members alone.
    """
    positive, others = f.rows.maximum(0), max(f.high - 1, 0)
    degree, heaviest = positive.sum(axis=1), positive.max(axis=1).toarray().ravel()
    most = np.minimum(degree, others * np.minimum(heaviest, degree // max(others, 1) + 1))  # with no overflow
    scores, fewer = 2 * f.vertex + most, (f.low - 1, f.high - 1)
    rest = min(top(scores, *fewer), 2 * (top(f.vertex, *fewer) + math.comb(others, 2) * int(heaviest.max())))
    return _settles(f, scores, 2 * need, fixings, 2 * (f.vertex + most) < 2 * need - rest)


def flow(f: Function, need: int, fixings: Any, joined: Indices, steps: Steps) -> bool:
    """p·x_i·x_j ≤ a·x_i + (p - a)·x_j for 0 ≤ a ≤ p, and for any a if i and j are joined.

    A negative weight counts as 0. The shares a, from the file or a flow, are cut to a finer unit.
    """
    starts, heads, weights = f.rows.indptr, f.rows.indices, f.rows.data.clip(min=0)
    tails = np.repeat(np.arange(f.m), np.diff(starts))
    uncut, price = joined[tails] == joined[heads], steps.real("price")
    once, room = np.flatnonzero(tails < heads), min(need, 2**60) - max(price * f.low, price * f.high)
    if fixings is None:
        shares = levelled(starts, heads, weights, uncut, f.vertex.astype(float) - price, room, steps.tick)[
            once
        ]
    else:
        shares = steps.array("shares", "f8", len(once))
    unit = 1 << (59 - int(weights.sum() // 2 + np.abs(f.vertex).sum()).bit_length())
    shares, weights = shares * unit, weights[once] * unit
    require(np.abs(shares).max(initial=0) < 2**62, "its flow is too large")  # so that each is an int64
    shares = np.where(uncut[once], shares.astype(np.int64), shares.astype(np.int64).clip(0, weights))
    scores, rough = (
        f.vertex * unit,
        np.bincount(tails[once], shares, f.m) - np.bincount(heads[once], shares, f.m),
    )
    require(np.abs(rough).sum() < 2**62, "its flow is too large")  # so that no sum of scores overflows
    np.add.at(scores, tails[once], shares)
    np.add.at(scores, heads[once], weights - shares)
    return _settles(f, scores, need * unit, fixings)


def _affordable(f: Function, need: int) -> int:
    """With a = p/2, a cut edge adds p/2 to the scores and nothing to the value. So this limits the cut."""
    return top(2 * f.vertex + f.rows.maximum(0).sum(axis=1), f.low, f.high) - 2 * need


def components(f: Function, need: int, fixings: Any, steps: Steps) -> bool:
    """No positive edge can be cut, and no union of components has an allowed size."""
    sums = 1  # bit s says that some union has s vertices
    for size in np.bincount(connected_components(f.rows > 0, directed=False)[1]).tolist():
        sums = (sums | sums << size) & ((2 << f.high) - 1)
        steps.tick()
    return not sums >> f.low and bool((f.rows.data[f.rows.data > 0] > _affordable(f, need)).all())


def groups(f: Function, need: int, steps: Steps) -> list[Integers]:
    """Disjoint groups of edges, whose lightest together cannot be cut. So one of them is left whole."""
    counts = steps.array("counts", "u4", range(1 << 16))
    require(counts.sum() <= f.rows.nnz // 2, "the groups have too many edges")
    ends = steps.array("ends", "u4", 2 * int(counts.sum()), most=f.m - 1).reshape(-1, 2)
    distinct = len(np.unique(ends[:, 0] * f.m + ends[:, 1])) == len(ends)
    require(distinct and (ends[:, 0] < ends[:, 1]).all(), "the groups are not disjoint")
    if counts.all():  # an empty group is always whole
        weights = f.rows[ends[:, 0], ends[:, 1]].clip(min=0) if len(ends) else counts
        lightest = np.minimum.reduceat(weights, np.cumsum(counts) - counts)
        require(int(lightest.sum()) > _affordable(f, need), "a set could cut every group")
    return np.split(ends, np.cumsum(counts))[:-1]


def linked(n: int, ends: Integers) -> Indices:
    """A number for each vertex, shared by those that these edges connect."""
    return connected_components(csr_array((np.ones(len(ends)), tuple(ends.T)), shape=(n, n)), directed=False)[
        1
    ]
