"""One run of parallel tempering over the sets S of a given size, towards the law ∝ exp(value(S)).

A *ladder* holds a set on each of its rungs, with the law ∝ exp(β·value) for β from 1 down to 0. A *scan*
moves each set by Metropolis swaps of a member and an outsider, and then offers neighbouring rungs an
exchange, the even and the odd ones in turn (non-reversible tempering). Only the rung with β = 1 is counted.
The hot rungs forget where they were, and so bring it sets from modes that swaps alone would never reach.

Every proposal is symmetric, and everything that is tuned changes only in `retune`. So between two calls of
that the chain keeps its law exactly, and poor tuning costs only time.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactml.base.arrays import Floats, Indices, Integers, Mask, largest_size
from exactml.base.jit import kernel
from exactml.weights import Weights

_FEWEST_RUNGS, _MOST_RUNGS = 8, 32
_LISTED = 0.15  # of all pairs. With fewer edges, following a list of them beats adding a whole row
_NARROWING, _NARROWEST = 4, 8  # each tier has a quarter of the last one's vertices, and at least these
_MOST_SWEEPS = 256  # of the cold rung in one scan
_BLOCKED, _BLOCKED_SHARE = 0.75, 3  # a ladder that refuses so many exchanges gives the cold rung more work
_PROPOSAL_WORK = 20.0  # where 1 is the update of a neighbour's gain
_ROW_WORK = 0.25  # that update, within a whole row
_FROZEN = 1e3  # β times the least loss there can be
_LEAST_REJECTION = 0.02  # so that no stretch of the ladder is left without rungs


class Target(NamedTuple):
    """value(S) is the sum of `values` over the pairs in S, and of `own` over its vertices."""

    starts: Integers  # of each vertex's row in `values`
    heads: NDArray[np.int32]  # the column of each value; empty if the rows are whole
    values: Floats
    own: Floats
    step: float  # every weight is rounded to a multiple of it
    least: float  # no pair weighs less
    size: int  # of S
    spare: bool  # whether S may have one vertex more
    reference: int  # a vertex counts when it is on the same side as this one, or with -1 when it is in S

    @classmethod
    def of(cls, pairs: Weights, own: Floats, sizes: set[int], reference: int = -1) -> "Target":
        """`sizes` has that of a set, or those of two sides. Sides that differ by one vertex may trade it."""
        n, size, spare = pairs.n, min(sizes), max(sizes) - min(sizes) == 1
        if 2 * pairs.edge_count < _LISTED * n * n:
            starts, heads, values = pairs.rows.indptr, pairs.rows.indices, pairs.rows.data
        else:
            starts, heads, values = np.arange(n + 1) * n, np.empty(0), pairs.dense.ravel()
        # Sums of whole steps are exact, so gains can be updated for ever and not drift.
        total = float(np.abs(values).sum() + 2 * np.abs(own).sum())
        step = max(math.ldexp(1.0, math.frexp(total)[1] - 52), 1e-200)
        values, own = np.rint(values / step) * step, np.rint(own / step) * step
        least = float(values.min(initial=0.0))
        starts, heads = starts.astype(np.int64), heads.astype(np.int32)
        return cls(starts, heads, values, own, step, least, size, spare, reference)

    def fitted(self, members: Mask) -> Mask:
        """A fresh copy of a set or, if the smaller of two sides is wanted, of that."""
        return members.copy() if members.sum() <= self.size + self.spare else ~members

    def gains(self, members: Mask) -> Floats:
        """Each vertex's own weight, plus its pair weights to the set."""
        gain = self.own.copy()
        _add_rows(self, members.copy(), gain)
        return gain


class Rungs(NamedTuple):
    """The first rung is the cold one. `sets` and `gains` stay in place, and `held` says where each is."""

    betas: Floats
    held: Indices  # the row of `sets` that is on each rung
    sets: Mask
    gains: Floats
    tries: Integers  # swaps to propose in one sweep
    accepted: Floats  # since the last tuning; the moves on each rung
    rejected: Floats  # likewise; the summed chances of refusing an exchange with the next rung


class Tally(NamedTuple):
    """Sums over the cold rung's draws."""

    counts: Floats  # for each vertex
    moments: Floats  # of the value less `origin`: the number of draws, the sum, and the sum of squares
    origin: float  # near the values, so that their variance survives rounding

    @classmethod
    def empty(cls, n: int, origin: float) -> "Tally":
        return cls(np.zeros(n), np.zeros(3), origin)


class Ladder:
    def __init__(self, target: Target, rng: np.random.Generator, start: Mask | None = None) -> None:
        """Every rung starts from a random set, but the cold one from `start` if that is given."""
        self.target, self.rng, n = target, rng, len(target.own)
        self.minority = min(target.size, n - target.size)
        # The number of rungs that a ladder needs grows as the root of the entropy.
        entropy = self.minority * (1 + math.log(n / self.minority))
        count = min(max(round(2 * math.sqrt(entropy)), _FEWEST_RUNGS), _MOST_RUNGS)
        sets = np.array([rng.permutation(n) < target.size for _ in range(count)])
        if start is not None:
            sets[0] = target.fitted(start)
        warmest = 0.1 / max(largest_size(target.values), 1.0)
        self.rungs = Rungs(
            betas=np.append(np.geomspace(1, warmest, count - 1), 0.0),
            held=np.arange(count),
            sets=sets,
            gains=np.array([target.gains(members) for members in sets]),
            tries=np.append(n, np.full(count - 1, min(n, 4 * self.minority))),
            accepted=np.zeros(count),
            rejected=np.zeros(count - 1),
        )
        self._move_work = len(target.values) / n * (1.0 if len(target.heads) else _ROW_WORK)
        self.order = np.arange(n)  # the vertices, most doubtful first
        self.sweeps = 1  # of the cold rung in one scan
        self.scans = self._tuned_at = 0
        self.work = count * n * (_PROPOSAL_WORK + self._move_work)  # of one scan, roughly

    @property
    def cold(self) -> Mask:
        return self.rungs.sets[self.rungs.held[0]]

    @property
    def value(self) -> float:
        return _value(self.target, self.cold, self.rungs.gains[self.rungs.held[0]])

    def advance(self, scans: int, tally: Tally) -> None:
        _scans(self.target, self.rungs, self.order, self.sweeps, self.scans, scans, tally, self.rng)
        self.scans += scans

    def retune(self, marginals: Floats) -> None:
        """Learn from the scans since the last call, which gave these marginals.

        The rungs move so that each refuses equally many exchanges. A hot rung gets just enough tries to
        replace its set, and the cold one as much work as all the others, or more if they pass it little.
        """
        rungs, n = self.rungs, len(self.order)
        scans, self._tuned_at = self.scans - self._tuned_at, self.scans
        barrier = np.append(0.0, np.cumsum(rungs.rejected / scans + _LEAST_REJECTION))
        rungs.betas[:] = np.interp(np.linspace(0, barrier[-1], len(barrier)), barrier, rungs.betas)

        rates = (rungs.accepted + 1) / (scans * rungs.tries)
        rates[0] /= self.sweeps
        rungs.tries[:] = np.ceil(np.minimum(n, 2 * self.minority / rates))
        rungs.tries[0] = n
        works = rungs.tries * (_PROPOSAL_WORK + rates * self._move_work) + n
        share = _BLOCKED_SHARE if barrier[-1] > _BLOCKED * len(rungs.rejected) else 1
        self.sweeps = int(np.clip(share * works[1:].sum() / (2 * works[0]), 1, _MOST_SWEEPS))
        self.work = float(works[1:].sum() + 2 * self.sweeps * works[0])
        rungs.accepted[:] = rungs.rejected[:] = 0
        order = _by_doubt(self.cold, rungs.gains[rungs.held[0]])
        self.order = order[np.argsort(np.abs(marginals[order] - 0.5), kind="stable")]


def descended(target: Target, start: Mask, rng: np.random.Generator, patience: int, most: int) -> Mask:
    """The cold rung's moves at β = ∞, until `patience` sweeps in a row gain nothing, or `most` are done."""
    members = target.fitted(start)
    gain, scratch = target.gains(members), np.empty(len(start), np.intp)
    values = [_value(target, members, gain)]
    while len(values) <= most and (len(values) <= patience or values[-1] > values[-1 - patience]):
        _tiers(target, members, gain, _FROZEN / target.step, _by_doubt(members, gain), scratch, rng)
        values.append(_value(target, members, gain))
    return members


def _by_doubt(members: Mask, gain: Floats) -> Indices:
    """The weakest member and the strongest outsider, then the next two, and so on."""
    ranks = np.empty(len(gain), np.intp)
    for side, sign in ((np.flatnonzero(members), 1), (np.flatnonzero(~members), -1)):
        ranks[side[np.argsort(sign * gain[side], kind="stable")]] = np.arange(len(side))
    return np.argsort(ranks, kind="stable")


@kernel(fastmath=True)
def _scans(
    target: Target, rungs: Rungs, order: Indices, sweeps: int, first: int, count: int, tally: Tally, rng: Any
) -> None:
    n, held, betas = len(order), rungs.held, rungs.betas
    values, scratch = np.empty(len(held)), np.empty(n, np.intp)
    for scan in range(first, first + count):
        for rung in range(len(held)):
            members, gain = rungs.sets[held[rung]], rungs.gains[held[rung]]
            if rung:
                tries = rungs.tries[rung]
                rungs.accepted[rung] += _sweep(target, members, gain, betas[rung], order, tries, scratch, rng)
            else:
                for _ in range(sweeps):
                    rungs.accepted[0] += _tiers(target, members, gain, 1.0, order, scratch, rng)
                    _count(target, members, _value(target, members, gain), tally)
            values[rung] = _value(target, members, gain)
        for rung in range(len(held) - 1):
            exponent = (betas[rung] - betas[rung + 1]) * (values[rung + 1] - values[rung])
            chance = math.exp(min(exponent, 0.0))
            rungs.rejected[rung] += 1 - chance
            if rung % 2 == scan % 2 and rng.random() < chance:
                held[rung], held[rung + 1] = held[rung + 1], held[rung]


@kernel(fastmath=True)
def _tiers(
    target: Target, members: Mask, gain: Floats, beta: float, order: Indices, scratch: Indices, rng: Any
) -> int:
    """Two doubtful vertices among many sure ones seldom meet in a swap. So the cold rung sweeps all the
    vertices, and then ever smaller *tiers* of the most doubtful, each with half as many tries.
    """
    moved, tier, tries = 0, len(order), len(order)
    while tier == len(order) or tier >= _NARROWEST:
        moved += _sweep(target, members, gain, beta, order[:tier], tries, scratch, rng)
        tier, tries = tier // _NARROWING, tries // 2
    return moved


@kernel(fastmath=True)
def _sweep(
    target: Target,
    members: Mask,
    gain: Floats,
    beta: float,
    tier: Indices,
    tries: int,
    sides: Indices,
    rng: Any,
) -> int:
    """Propose moves among the tier's vertices, and return how many vertices moved."""
    moved, m = 0, len(tier)
    if target.spare:  # a vertex of the larger side may cross alone
        larger = members.sum() > target.size
        for vertex in tier[:tries]:
            change = -gain[vertex] if larger else gain[vertex]
            if members[vertex] == larger and beta * change >= -rng.standard_exponential():
                _flip(target, members, gain, vertex)
                larger = not larger
                moved += 1
    inside, last = 0, m - 1  # members go to the front, and outsiders to the back
    for vertex in tier:
        sides[inside] = sides[last] = vertex
        inside += members[vertex]
        last -= not members[vertex]
    for _ in range(tries if 0 < inside < m else 0):
        here, there = int(rng.random() * inside), inside + int(rng.random() * (m - inside))
        leaving, joining = sides[here], sides[there]
        room = beta * (gain[joining] - gain[leaving]) + rng.standard_exponential()
        if room >= beta * target.least and room >= beta * _weight(target, leaving, joining):
            _flip(target, members, gain, leaving)
            _flip(target, members, gain, joining)
            sides[here], sides[there] = joining, leaving
            moved += 2
    return moved


@kernel(fastmath=True)
def _weight(target: Target, vertex: int, other: int) -> float:
    low, end = target.starts[vertex], target.starts[vertex + 1]
    if len(target.heads) < len(target.values):
        return target.values[low + other]
    high = end
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if target.heads[middle] < other else (low, middle)
    return target.values[low] if low < end and target.heads[low] == other else 0.0


@kernel(fastmath=True)
def _flip(target: Target, members: Mask, gain: Floats, vertex: int) -> None:
    sign = -1.0 if members[vertex] else 1.0
    members[vertex] = not members[vertex]
    low, end = np.uint64(target.starts[vertex]), np.uint64(target.starts[vertex + 1])
    if len(target.heads) < len(target.values):
        for other in range(end - low):
            gain[other] += sign * target.values[low + other]
    else:
        for place in range(low, end):
            gain[np.uint32(target.heads[place])] += sign * target.values[place]


@kernel(fastmath=True)
def _add_rows(target: Target, members: Mask, gain: Floats) -> None:
    for vertex in range(len(gain)):
        if members[vertex]:
            members[vertex] = False
            _flip(target, members, gain, vertex)


@kernel(fastmath=True)
def _value(target: Target, members: Mask, gain: Floats) -> float:
    total = 0.0
    for vertex in range(len(gain)):
        total += members[vertex] * (gain[vertex] + target.own[vertex])
    return total / 2


@kernel(fastmath=True)
def _count(target: Target, members: Mask, value: float, tally: Tally) -> None:
    side = target.reference < 0 or members[target.reference]
    for vertex in range(len(members)):
        tally.counts[vertex] += members[vertex] == side
    for power in range(3):
        tally.moments[power] += (value - tally.origin) ** power
