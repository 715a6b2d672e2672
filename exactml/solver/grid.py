"""Weights as small integers: exactly where they lie on a grid, else with a known error.

Dividing all weights by one step does not change which solutions are best. Nor does shifting the pairs' by one
offset and the vertices' by another, provided that every objective has the same number of terms of each kind.
With a range of sizes it has not, and the offsets are 0.
"""

import math
from typing import NamedTuple

import numpy as np

from exactml.base.arrays import EPSILON, Floats, blocks, largest_size
from exactml.problems import Problem
from exactml.solver.core.selection import Selection
from exactml.solver.core.solutions import Precision
from exactml.weights import Weights
from exactml.weights.resolution import MAX_TOTAL
from exactml.weights.storage import middle

_GUESSED_FROM = 64  # weights, whose common divisor is then checked against the rest
_UNDERFLOW = 1e-300  # more than a quotient loses when it underflows
_SUMMING = 1 + 1e-6  # covers the rounding in a sum of up to 10^9 errors


class Grid(NamedTuple):
    """counted weight ≈ offset + precision.step × integer."""

    pairs: Weights
    vertex: Floats
    precision: Precision


def on_grid(problem: Problem) -> Grid:
    """Find the coarsest grid for a problem's weights."""
    pairs, vertex, terms, resolution = (
        problem.pairs,
        problem.vertex_weights,
        problem.terms,
        problem.resolution,
    )
    pairs, vertex = pairs.with_values(resolution.counted(pairs.values)), resolution.counted(vertex)
    if problem.fixed_terms:
        pairs, vertex = pairs.centred(), vertex - middle(vertex)
    else:
        pairs, vertex = pairs.with_values(pairs.values.copy()), vertex.copy()
    total = float(sum(np.abs(block).sum() for block in blocks(pairs.values)) / 2 + np.abs(vertex).sum())
    divisor = _divisor(pairs, vertex, total) if resolution.on_grid else 0
    if divisor and total <= MAX_TOTAL * divisor:
        for block in blocks(pairs.values, vertex) if divisor > 1 else ():
            block /= divisor
        return Grid(pairs, vertex, Precision(np.zeros(len(vertex)), 0.0, 0.0, divisor))
    finest = max(math.ldexp(1 / MAX_TOTAL, math.frexp(total)[1]), math.ulp(0.0))
    if divisor:
        return _round_up(problem, pairs, vertex, finest)
    if (step := resolution.likely_step) > finest:
        copy = pairs.with_values(pairs.values.copy())
        coarse = _round(copy, vertex.copy(), step, terms, resolution.tolerance)
        if 2 * coarse.precision.vertex_error.max() < coarse.precision.tolerance:
            return coarse
    return _round(pairs, vertex, finest, terms, resolution.tolerance)


def _divisor(pairs: Weights, vertex: Floats, total: float) -> int:
    """The greatest common divisor of centred integers; 0 if centring may have rounded them."""
    if total >= 2**53 and largest_size(pairs.values, vertex) >= 2**53:
        return 0
    divisor = int(np.gcd.reduce(pairs.sample()[:_GUESSED_FROM].astype(np.int64)))
    for block in blocks(pairs.values, vertex):
        if divisor == 0 or (divisor > 1 and not np.array_equal(np.rint(block / divisor) * divisor, block)):
            divisor = math.gcd(divisor, int(np.gcd.reduce(block[block != 0].astype(np.int64))))
    return max(divisor, 1)


def _round_up(problem: Problem, pairs: Weights, vertex: Floats, step: float) -> Grid:
    """Round exact integers to multiples of a power of two, in the solutions' favour. Nothing else rounds.

    A solution has to beat only the best one's true value, so ties that lose nothing are not searched.
    """
    sense = problem.sense
    rounded = [sense * np.ceil(sense * values / step) for values in (pairs.values, vertex)]
    added_pairs, added_vertex = (
        pairs.with_values(rounded[0] - pairs.values / step),
        rounded[1] - vertex / step,
    )
    added = Selection.whole(*problem.reduced(added_pairs, added_vertex), problem.sizes)
    vertex_error = _SUMMING * (np.abs(added_pairs.degree) + np.abs(added_vertex))
    error = min(2.0 * problem.terms, float(vertex_error.sum()))
    excess = added.value if step * vertex_error.sum() <= MAX_TOTAL else None  # or its sums might round
    return Grid(pairs.with_values(rounded[0]), rounded[1], Precision(vertex_error, error, 0.0, step, excess))


def _round(pairs: Weights, vertex: Floats, step: float, terms: int, tolerance: float) -> Grid:
    """Round centred weights to multiples of `step`, in place, and add up each vertex's error."""
    largest = 0.0

    def rounded(block: Floats) -> Floats:
        nonlocal largest
        scaled = block / step
        error = np.abs(scaled - np.rint(scaled))
        error += np.maximum(EPSILON * np.abs(scaled), _UNDERFLOW * (block != 0))  # of centring and dividing
        np.rint(scaled, out=block)
        largest = max(largest, float(error.max(initial=0)))
        return error

    vertex_error = _SUMMING * (pairs.summed(rounded) + rounded(vertex))
    most = min(_SUMMING * 2 * terms * largest, float(vertex_error.sum()))
    return Grid(pairs, vertex, Precision(vertex_error, most, tolerance / step, step))
