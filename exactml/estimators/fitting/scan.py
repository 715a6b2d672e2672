"""A quick search of all sizes at once. A mistake here costs time, or the test's power, but never truth.

One set grows by the vertex that adds most and shrinks by the one that adds least, along a schedule of sizes.
Swinging about a size with a falling amplitude settles on a heavy set of that size.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactml.base.arrays import Floats, Indices, Mask
from exactml.base.jit import kernel
from exactml.estimators.fitting.scoring import Scoring
from exactml.weights import Sparse

_SWINGS = np.array([0.5, -0.5, 0.3, -0.3, 0.15, -0.15, 0.05, -0.05])  # about a size, as shares of it
_MOVES_A_MEMBER = 6  # about what growing to a size, swinging and shrinking to nothing takes
_RUNG_MOVES = 3  # for each vertex, at each size on the ladder
_MOST_RUNG_MOVES = 3000
_LEAST_RUNG = 4
_POLISHES = 2
_JITTER = 1e-7  # of the largest weight: breaks ties at random


class _Rows(NamedTuple):
    """As in a `csr_array`, or with no `heads` for a full matrix."""

    starts: NDArray[np.int64]
    heads: NDArray[np.int32]
    values: Floats


class _Walk(NamedTuple):
    inside: Mask
    gain: Floats  # what each vertex adds to the set's weight, or would add, plus its jitter
    jitter: Floats
    trees: Floats  # for sparse rows, tournaments of the outsiders' gains and of the members' losses
    heaviest: Floats  # the best weight so far for each size, less that of the empty set
    moment: Indices  # how many moves had been made when that was reached


class Scan:
    """Its work depends only on n, the sizes, `effort` and the best size found."""

    def __init__(self, scoring: Scoring, rng: np.random.Generator) -> None:
        self._scoring, self._rng, n = scoring, rng, scoring.n
        pairs, vertex = scoring.quadratic()
        if isinstance(pairs, Sparse):
            starts, heads = (
                pairs.rows.indptr.astype(np.int64),
                pairs.rows.indices.astype(np.int32, copy=False),
            )
        else:
            starts, heads = np.arange(n + 1) * n, np.empty(0, np.int32)
        values = pairs.values.reshape(-1).view()
        values.flags.writeable = False  # so that one compiled kernel serves all data
        self._rows = _Rows(starts, np.require(heads, requirements="W"), values)
        jitter = _JITTER * max(values.max(initial=0), -values.min(initial=0)) * rng.random(n)
        trees = np.full((2, 2 << (n - 1).bit_length()), -np.inf)
        unseen = np.full(n + 1, -np.inf)
        self._walk = _Walk(
            np.zeros(n, bool), vertex + jitter, jitter, trees, unseen, np.zeros(n + 1, np.intp)
        )
        self._moves = [np.empty(0, np.int32)]  # the vertices that changed sides, in order
        self._size, self._weight = 0, 0.0

    def search(self, effort: int = 1, stopped: Callable[[], bool] = lambda: False) -> "Scan":
        """Start afresh at each of a ladder of sizes, then swing about the best set."""
        n, sizes = self._scoring.n, self._scoring.sizes
        self._follow([n, 0])
        rung, moves = min(int(sizes[-1]), max(n // 2, int(sizes[0]))), min(_RUNG_MOVES * n, _MOST_RUNG_MOVES)
        while not stopped():
            starts = max(1, effort * moves // (_MOVES_A_MEMBER * rung))
            self._follow(np.tile([*self._swings(rung), 0], starts))
            if (rung := rung // 2) < max(_LEAST_RUNG, sizes[0]):
                break
        for _ in range(_POLISHES):
            if not stopped():
                self.swing(self.mask(int(self.scores().argmax())))
        return self

    def swing(self, mask: Mask) -> None:
        """Search around this set."""
        flips = np.flatnonzero(mask != self._walk.inside)
        self._follow([*self._swings(size := int(mask.sum())), size], flips)

    def weights(self) -> Floats:
        """The best found for each size, up to rounding."""
        return self._scoring.base + self._walk.heaviest[self._better_side()]

    def scores(self) -> Floats:
        return self._scoring.scores(self.weights())

    def mask(self, place: int) -> Mask:
        """The best set found of the size at this place."""
        size = self._better_side()[place]
        self._moves = [np.concatenate(self._moves)]
        mask = np.bincount(self._moves[0][: self._walk.moment[size]], minlength=self._scoring.n) % 2 == 1
        return mask if size == self._scoring.sizes[place] else ~mask

    def _better_side(self) -> Indices:
        sizes, heaviest = self._scoring.sizes, self._walk.heaviest
        other = self._scoring.n - sizes if self._scoring.layout.mirrored else sizes
        return np.where(heaviest[other] > heaviest[sizes], other, sizes)

    def _swings(self, size: int) -> Indices:
        n = self._scoring.n
        steps = np.sign(_SWINGS) * np.ceil(np.abs(_SWINGS) * min(size, n - size))
        return np.clip(size + steps.astype(np.intp), 1, n)

    def _follow(self, schedule: object, flips: Indices | None = None) -> None:
        """Move these vertices across, and then pass through these sizes."""
        goals = np.asarray(schedule, dtype=np.intp)
        flips = np.empty(0, np.intp) if flips is None else flips
        size = self._size + len(flips) - 2 * int(self._walk.inside[flips].sum())
        moves = np.empty(len(flips) + np.abs(np.diff(goals, prepend=size)).sum(), np.int32)
        moves[: len(flips)] = flips
        seeds = self._rng.integers(self._scoring.n, size=len(goals))
        made = sum(map(len, self._moves))
        self._weight = _walk(self._rows, self._walk, self._weight, made, moves, len(flips), goals, seeds)
        self._size = int(goals[-1])
        self._moves.append(moves)


@kernel(fastmath=False)
def _walk(
    rows: _Rows,
    walk: _Walk,
    weight: float,
    made: int,
    moves: NDArray[np.int32],
    given: int,
    goals: Indices,
    seeds: Indices,
) -> float:
    """Make the first `given` moves, fill in the rest, and return the weight. An empty set takes a seed."""
    starts, heads, values = rows
    inside, gain, jitter, trees, heaviest, moment = walk
    n, leaves, size, stage = len(inside), trees.shape[1] // 2, inside.sum(), 0
    full = len(heads) != len(values)
    if not made and not full:
        for vertex in range(n):
            _enter(trees, 0, leaves + vertex, gain[vertex])
    for step in range(len(moves)):
        if step >= given:
            while goals[stage] == size:
                stage += 1
            if size == 0:
                moves[step] = seeds[stage]
            elif full:
                moves[step] = _best_by_looking(gain, inside, goals[stage] < size)
            else:
                moves[step] = _best_in_tree(trees, int(goals[stage] < size))
        vertex = moves[step]
        sign = -1 if inside[vertex] else 1
        inside[vertex] = sign > 0
        size += sign
        weight += sign * (gain[vertex] - jitter[vertex])
        if full:
            row = values[starts[vertex] : starts[vertex + 1]]
            for other in range(n):
                gain[other] += sign * row[other]
        else:
            _enter(trees, int(sign < 0), leaves + vertex, -np.inf)
            _enter(trees, int(sign > 0), leaves + vertex, -sign * gain[vertex])
            for place in range(starts[vertex], starts[vertex + 1]):
                other = heads[place]
                gain[other] += sign * values[place]
                _enter(trees, int(inside[other]), leaves + other, (1 - 2 * inside[other]) * gain[other])
        if weight > heaviest[size]:
            heaviest[size] = weight
            moment[size] = made + step + 1
    return weight


@kernel(fastmath=False)
def _best_by_looking(gain: Floats, inside: Mask, leaving: bool) -> int:
    sign, best, most = 1 - 2.0 * leaving, 0, -np.inf
    for vertex in range(len(gain)):
        merit = sign * gain[vertex] - 1e300 * (inside[vertex] != leaving)  # no branch to mispredict
        if merit > most:
            best, most = vertex, merit
    return best


@kernel(fastmath=False)
def _best_in_tree(trees: Floats, side: int) -> int:
    node, leaves = 1, trees.shape[1] // 2
    while node < leaves:
        node = 2 * node + (trees[side, 2 * node] < trees[side, node])
    return node - leaves


@kernel(fastmath=False)
def _enter(trees: Floats, side: int, node: int, merit: float) -> None:
    while node and trees[side, node] != merit:
        trees[side, node] = merit
        merit = max(merit, trees[side, node ^ 1])
        node //= 2
