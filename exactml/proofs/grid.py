"""From the user's weights to integers, and from a limit on those back to the objective.

The file proposes how to shrink the priorities, take off offsets and divide by a step, and each is checked
here. Short decimals count at their decimal value. Every solution's *merit*, its exact sum in steps, is then
at most its integer value plus `error`. Higher is better in every family.
"""

import hashlib
import math
from fractions import Fraction
from typing import Any

import numpy as np

from exactml.base.arrays import EPSILON, Floats, Mask
from exactml.problems import Problem
from exactml.proofs.file import Steps, require

_SUMMING = 1 + 1e-7  # covers the rounding in a sum of 10^8 numbers of one sign
_DIGITS = 13  # of a decimal
# In last places: a float is within 2^-53 × 10^13 < 1/900 of its decimal, and there are two solutions.
_FLOAT_FOR_DECIMAL = Fraction(1, 440)
_UNDERFLOW = 1e-300  # a quotient that underflows loses at most 2^-1075
# The sign of a better objective, whether that is the weight of a cut, and whether there are several parts.
_FAMILIES = {"subset": (1, 0, 0), "max-cut": (1, 1, 0), "bisection": (-1, 1, 0), "partition": (-1, 1, 1)}


class Weighed:
    """A problem as plain arrays. `weights` has the edges' and then the vertices'."""

    def __init__(self, problem: Problem) -> None:
        self.n, self.family = problem.n, problem.family
        self.low, self.high = problem.sizes[0], problem.sizes[-1]
        self.parts = problem.parts or 2
        self.sense, self.cut, self.divided = _FAMILIES[self.family]
        self.known = problem.marked(problem.include).astype(np.int8) - problem.marked(problem.exclude)
        self.tails, self.heads, values = problem.pairs.edges()
        self.weights = np.append(values, problem.vertex_weights + 0.0)
        # The most weights that a solution adds up, and whether all add up equally many of either kind.
        n, low, high, side = self.n, self.low, self.high, min(max(self.n // 2, self.low), self.high)
        self.terms, self.fixed_terms = side * (n - side), low == high or (high - low, low + high) == (1, n)
        if not self.cut:
            self.terms, self.fixed_terms = high * (high + 1) // 2, low == high
        elif self.divided:
            self.terms, self.fixed_terms = n * n * (self.parts - 1) // (2 * self.parts), high - low <= 1

    def digest(self) -> str:
        """It only tells a foreign proof from a false one. Nothing rests on it."""
        digest = hashlib.sha256(f"{self.family} {self.n} {self.low} {self.high} {self.parts}".encode())
        for part in (
            self.known,
            self.tails.astype("<u4"),
            self.heads.astype("<u4"),
            self.weights.astype("<f8"),
        ):
            digest.update(part.data)
        return digest.hexdigest()

    def most_tolerance(self) -> float:
        """The manual's: 0 on a grid, and else 1e-9 of the typical weight, which no outlier or offset widens.

        That is the least of these medians of non-zero sizes: of the distances from the median; of the weights
        other than the median, in case most are one penalty; and, where sizes vary, of all the weights.
        They are taken with and without the priorities, since leaving those out can move the median too.
        """
        weights = self._ordinary()
        scales = self._scales(weights)
        moved = scales[0] if self.fixed_terms and not np.ptp(weights[-self.n :]) else weights[weights != 0]
        decimal = any(_are_decimals(each, _places(each)) for each in (self.weights, weights))
        if decimal or not len(moved) or not np.ptp(moved):  # a grid
            return 0.0
        scales = [abs(each) for each in scales + self._scales(self.weights) if len(each)]
        return 1e-9 * float(min(np.partition(each, at := (len(each) - 1) // 2)[at] for each in scales))

    def _scales(self, weights: Floats) -> list[Floats]:
        pairs, own, count = weights[: -self.n], weights[-self.n :], self.n * (self.n - 1) // 2
        if 2 * len(pairs) >= count > 0:
            pairs = np.pad(pairs, (0, count - len(pairs)))
        median = np.partition(pairs, count // 2)[count // 2] if len(pairs) == count > 0 else 0.0
        spread = np.append(pairs - median, own - np.partition(own, self.n // 2)[self.n // 2])
        scales = [spread, weights[weights != median], weights[: 0 if self.fixed_terms else None]]
        return [each[each != 0] for each in scales]

    def _ordinary(self) -> Floats:
        """The weights without the priorities, or else without an offset that cannot be shifted away."""
        sizes, most = np.abs(self.weights), 2 * max(self.terms, 1)
        if sizes.max() > 2 * sizes.max(where=sizes < sizes.max(), initial=0):
            tiers, counts = np.unique(sizes[sizes > 0], return_counts=True)
            leads = tiers[1:] / np.minimum(np.cumsum(tiers * counts), most * tiers)[:-1]  # in reaches
            if (towering := np.logical_and.accumulate(leads[::-1] > 2.1)[::-1] & (leads > 30)).any():
                return self.weights * (sizes < tiers[1:][towering].min())
        if not self.fixed_terms and (large := sizes > sizes.max() / 2).any():
            rests = sizes - (offset := sizes[large].min()) * large
            if offset > 30 * min(rests.sum(), most * rests.max()):
                return np.copysign(rests, self.weights)
        return self.weights


class Grid:
    def __init__(self, given: Weighed, steps: Steps) -> None:
        n, self._given = given.n, given
        self._offsets = steps.real("offset"), steps.real("vertex_offset")
        require(given.fixed_terms or not any(self._offsets), "an offset would change which solution is best")
        self.tails, self.heads, self._weights = given.tails, given.heads, given.weights
        if self._offsets[0]:  # the pairs of weight 0 get one too
            require(n * (n - 1) <= 20 * len(self.tails), "the weights are too sparse for an offset")
            matrix = np.zeros((n, n))
            matrix[self.tails, self.heads] = given.weights[:-n]
            self.tails, self.heads = np.triu_indices(n, 1)
            self._weights = np.append(matrix[self.tails, self.heads], given.weights[-n:])
        counted, self._faithful, has_rests = _shrunk(self._weights, given.terms, steps)
        # A weight that is shrunk by subtraction has a rest that is neither the user's decimal nor its float.
        places = 0 if has_rests or _are_decimals(given.weights, 0) else _places(counted)
        self.decimal = places > 0 and _are_decimals(counted, places)
        short = not _are_decimals(given.weights, 0) and _are_decimals(given.weights, _places(given.weights))
        require(self.decimal or not short, "it takes decimals for binary floats")
        self._scale = 10 ** (places * self.decimal)
        self._counted = np.rint(counted * float(self._scale)) if self.decimal else counted
        self.tolerance = steps.real("tolerance", 0)
        allowed = not self.tolerance or self.tolerance <= given.most_tolerance()
        require(allowed and self.tolerance < self._faithful, "its tolerance is too wide for these weights")
        integers, self._step, self._error = self._divided(steps.real("step", 0))
        require(np.abs(integers).sum(dtype=float) <= 2**51, "its step is too fine")
        self.pair, self.vertex = np.split(integers.astype(np.int64), [-n])
        self.slack = Fraction(self.tolerance) * self._scale / self._step

    def _divided(self, step: float) -> tuple[Any, Fraction, Fraction]:
        """The integers, the step, and the error. A step of 0 stands for the only weight beside the offset."""
        parts = list(zip(np.split(self._counted, [-self._given.n]), self._offsets, strict=True))
        centred = self._given.sense * np.concatenate([part - offset for part, offset in parts])
        if not step:
            moved = [(part[part != offset], Fraction(offset)) for part, offset in parts]
            levels = {
                Fraction(end(it)) - offset for it, offset in moved if len(it) for end in (np.min, np.max)
            }
            require(len(levels) <= 1, "the weights have more than two values")
            return np.sign(centred), abs(max(levels, default=Fraction(1))), Fraction(0)
        whole = _are_decimals(self._counted, 0) and _are_decimals(np.array([*self._offsets, step]), 0)
        if whole and np.abs(centred).max() < 2**53 and step < 2**53:  # rounded up, so with no error
            return -(-centred.astype(np.int64) // int(step)), Fraction(step), Fraction(0)
        scaled = centred / step  # two roundings, or an underflow
        require(np.isfinite(scaled).all(), "its step is too fine")
        errors = (
            (scaled - np.rint(scaled)).clip(min=0) + EPSILON * np.abs(scaled) + _UNDERFLOW * (centred != 0)
        )
        error = _SUMMING * min(self._given.terms * errors.max(), errors.sum(), 2.0**62)
        return np.rint(scaled), Fraction(step), Fraction(error)

    def _terms(self, solution: Any) -> Mask:
        tails, heads = solution[self.tails], solution[self.heads]
        if not self._given.cut:
            return np.append(tails & heads, solution)
        return np.append(tails != heads, np.zeros(len(solution), dtype=bool))

    def merit(self, solution: Any) -> Fraction:
        terms = self._terms(solution)
        counts = map(np.count_nonzero, np.split(terms, [-len(solution)]))
        offsets = sum(
            Fraction(offset) * int(count) for offset, count in zip(self._offsets, counts, strict=True)
        )
        return self._given.sense * (_exact_sum(self._counted[terms]) - offsets) / self._step

    def outcome(self, solution: Any, merit: Fraction, goal: float) -> tuple[float, float, bool]:
        """The objective, the bound and whether it is optimal, if none at the goal leads by over the slack.

        The others have a merit of at most goal - 1 + error. If that is within the slack, nothing beats the
        solution by more than the tolerance. If not, it leaves a gap, which holds for the user's weights only
        under the margin of `_shrunk`; the sum of all favourable weights is a bound in any case. Whole weights
        have a whole optimum, and other bounds are rounded outwards.
        """
        sense = self._given.sense
        own = sense * _exact_sum(self._weights[self._terms(solution)])
        limit = tied = own + Fraction(self.tolerance)
        if goal - 1 > merit + self.slack - self._error:
            limit = _exact_sum((sense * self._weights).clip(min=0))
            if goal < math.inf:
                gap = (int(goal) - 1 + self._error - merit) * self._step / self._scale
                gap += self.decimal * self._given.terms * _FLOAT_FOR_DECIMAL / self._scale
                limit = min(limit, own + gap) if gap < self._faithful else limit
        if _are_decimals(self._weights, 0):
            return sense * int(own), sense * math.floor(limit), limit < own + 1
        outwards = limit != own and float(limit) < limit
        bound = math.nextafter(float(limit), math.inf) if outwards else float(limit)
        return sense * float(own), sense * bound, limit <= tied


def _shrunk(weights: Floats, terms: int, steps: Steps) -> tuple[Floats, float, bool]:
    """Replace each weight ±(h + r) by ±(h' + r), where h is the largest of the `tiers` within its size.

    A tier's *reach* is the most that all the lesser weights, and every r, can add to the difference of two
    solutions: the sum of the 2·terms largest. If h and h' exceed it, the highest tier in which two solutions
    differ decides between them either way, and by h' - reach at least. So a solution that leads by less than
    that after shrinking leads by no more before. Returns the weights, the least such margin, and whether
    any r is not 0. The margins have room for counting weights as decimals, which moves each by a rounding.
    """
    tiers = steps.array("tiers", "f8", range(2100), least=0)
    stand_ins = steps.array("shrunk", "f8", len(tiers), least=0)
    if not len(tiers):
        return weights, math.inf, False
    sizes = np.abs(weights)
    require(np.diff(tiers, prepend=0).min() > 0 and np.isin(tiers, sizes).all(), "the tiers are not weights")
    rank = np.searchsorted(tiers, sizes, side="right")
    tier, stand_in = np.append(0, tiers)[rank], np.append(0, stand_ins)[rank]
    rests = sizes - tier  # exact if it is at most half of the size; and then the check of the sum is exact
    shrunk = stand_in + rests
    exact = (rests <= np.minimum(tier, stand_in) / 2) & (shrunk - stand_in == rests) & (shrunk <= sizes)
    require((exact | (rank == 0)).all(), "shrinking would round a weight")
    margins = []
    for number, after in enumerate(stand_ins.tolist(), 1):
        steps.tick()
        reaches = [
            np.sort(np.where(rank < number, each, rests))[::-1][: 2 * terms] for each in (sizes, shrunk)
        ]
        margins.append(after / _SUMMING - _SUMMING * reaches[1].sum())
        require(tiers[number - 1] > _SUMMING * reaches[0].sum() and margins[-1] > 0, "a tier is no priority")
    return np.copysign(shrunk, weights), float(min(margins)), bool(rests[rank > 0].any())


def _places(values: Floats) -> int:
    """Those that leave the largest 13 digits. Higher powers of ten are not floats."""
    return min(max(_DIGITS - math.ceil(math.log10(np.abs(values).max() or 1)), 0), 22)


def _are_decimals(values: Floats, places: int) -> bool:
    """Dividing by an exact power of ten gives the float nearest to the decimal."""
    return np.array_equal(np.rint(values * 10.0**places) / 10.0**places, values)


def _exact_sum(values: Floats) -> Fraction:
    """Add up the mantissas of each exponent, in pieces of 18 bits, whose sums cannot round."""
    rest, exponents = np.frexp(values)
    total, exponents = 0, exponents + 1074
    for _ in range(3):
        rest, piece = np.modf(rest * 2**18)
        sums = np.bincount(exponents, piece)
        total = (total << 18) + sum(int(sums[at]) << at for at in np.flatnonzero(sums).tolist())
    return Fraction(total, 1 << (1074 + 54))
