"""A randomised test that a large sparse matrix is positive definite, where a Cholesky factor would be dense.

Scale the matrix K to a unit diagonal, and suppose that it has an eigenvalue μ ≤ 0, with unit vector e. Draw
r uniformly from the cube [-½, ½]^m, where m is its order, set p = r, and take steps

    r ← r - αKp,    p ← r + βp,    with any α, β ≥ 0.

Turn e so that eᵀr ≥ 0. While eᵀp ≥ 0, a step adds α|μ|eᵀp ≥ 0 to eᵀr, and that leaves eᵀp ≥ 0 in its turn.
So eᵀr never falls. With rounding, let E be the sum of the norms of all errors in r and in p: by the same
induction, either eᵀr was at most E at the start, or it has fallen by at most E. In both cases

    ‖r‖ + E ≥ |eᵀr| at the start.

A trial passes once ‖r‖ + E < R. No section of the unit cube has a volume above √2 (K. Ball, "Cube slicing in
R^n", 1986), so eᵀr has a density of at most √2, and a false claim passes with a chance of at most 2√2·R.
With R = 2^-20 and six independent trials, that is 2^-111 for each test, and under 2^-100 for the few
dozen that a proof may try. Nothing is assumed of K, and the draws come from the operating system, so that no
input can be made to suit them.

α and β are those of conjugate gradients, which bring r down quickly if K is well conditioned. They need not
be accurate.
"""

import math
import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from exactml.base.arrays import EPSILON, Floats, largest_size
from exactml.solver.core.schedule import Steps

TRIALS = 6
RADIUS = 2.0**-20
_MOST_STEPS = 600  # of one trial: enough for a least eigenvalue near 0.002
_LEAST_DIAGONAL = 2.0**-50
_LONGEST_STEP = 2.0**50
_RUN = 1024  # terms that are added up before their sums are
_THREADS_FROM = 500_000  # stored weights
WORK_PER_ARC = 0.0015  # of a product


class Form(NamedTuple):
    """K = Diag(diagonal) - F·rows·F/2 + level·11ᵀ + (left·rightᵀ + right·leftᵀ)/2, where F is not 0."""

    rows: Any  # a symmetric `csr_array`
    firmness: Floats  # the diagonal of F, from 0 to 1
    diagonal: Floats
    level: float
    left: Floats
    right: Floats


def positive_definite(form: Form, threads: int = 1) -> Steps[bool]:
    """A refusal proves nothing."""
    if not np.all(form.diagonal > _LEAST_DIAGONAL, where=form.firmness > 0):
        return False
    matrix = _Scaled(form)
    work = 30 + WORK_PER_ARC * (form.rows.nnz + 10 * len(form.diagonal))
    at_once = min(threads, TRIALS) if form.rows.nnz >= _THREADS_FROM else 1
    with ThreadPoolExecutor(at_once) as pool:
        for first in range(0, TRIALS, at_once):
            trials = [_Trial(matrix) for _ in range(first, min(first + at_once, TRIALS))]
            while trials := [trial for trial in trials if not trial.passed]:
                if not all((pool.map if at_once > 1 else map)(_Trial.step, trials)):
                    return False
                yield work
    return True


class _Scaled:
    """SKS for a diagonal S, which is definite exactly if K is. `scale` is 0 for the vertices left out."""

    def __init__(self, form: Form) -> None:
        self._form = form
        self.scale = scale = 1 / np.sqrt(np.where(form.firmness > 0, form.diagonal, np.inf))
        self._runs = np.arange(0, len(scale), _RUN)
        counts = np.diff(form.rows.indptr)
        # A term of a product goes through one long sum and at most 10 other roundings, so the product is off
        # by at most (length + 10)·u·S|K|S|p| for each part of K. A symmetric matrix's norm is at most its
        # greatest row sum. ε = 2u covers the terms of higher order, and the rounding in these estimates.
        sparse = 1 + largest_size(form.rows.data) / 2 * (counts * scale).max() * scale.max()
        low_rank = abs(form.level) * _norm(scale) ** 2 + _norm(scale * form.left) * _norm(scale * form.right)
        self.error = EPSILON * ((counts.max() + 10) * sparse + (_RUN + len(self._runs) + 10) * low_rank)

    def times(self, vector: Floats) -> Floats:
        rows, firmness, diagonal, level, left, right = self._form
        scaled = self.scale * vector
        product = diagonal * scaled
        product -= firmness * (rows @ (firmness * scaled)) / 2
        product += level * self._sum(scaled)
        product += left * (self._sum(right * scaled) / 2)
        product += right * (self._sum(left * scaled) / 2)
        product *= self.scale
        return product

    def _sum(self, terms: Floats) -> float:
        return float(np.add.reduceat(terms, self._runs).sum())


class _Trial:
    def __init__(self, matrix: _Scaled) -> None:
        self._matrix = matrix
        m = len(matrix.scale)
        bits = np.frombuffer(os.urandom(8 * m), "<u8") >> np.uint64(11)
        self._residual = (bits * 2.0**-53 - 0.5) * (matrix.scale > 0)
        self._direction = self._residual.copy()
        self._length = _norm(self._residual)
        # E. Each draw is an exact one cut to 53 bits, which takes half of this. The rest covers
        # underflow: an operation loses at most 2^-1074, and α, S and K scale that by far less than 2^900.
        self._errors = EPSILON * math.sqrt(m)
        self._steps = 0

    @property
    def passed(self) -> bool:
        return (self._length + self._errors) * (1 + len(self._residual) * EPSILON) < RADIUS

    def step(self) -> bool:
        """Return whether the trial may still pass."""
        residual, direction, length = self._residual, self._direction, self._length
        product = self._matrix.times(direction)
        curvature = float(np.einsum("i,i", direction, product))
        self._steps += 1
        if not curvature > 0 or not self._errors < RADIUS or self._steps > _MOST_STEPS:
            return False
        alpha, reach = min(length**2 / curvature, _LONGEST_STEP), _norm(direction)
        residual -= alpha * product
        self._length = _norm(residual)
        beta = (self._length / length) ** 2
        direction *= beta
        direction += residual
        # r gets the product's error, and two roundings: of αKp, which is the change in r, and of the new r.
        # p gets two: of βp, and of the sum.
        self._errors += alpha * self._matrix.error * reach
        self._errors += EPSILON * (length + 3 * self._length + 2 * beta * reach)
        return True


def _norm(vector: Floats) -> float:
    return math.sqrt(np.einsum("i,i", vector, vector))  # not BLAS, whose own threads would get in the way
