"""The certificate behind both semidefinite bounds: an ellipsoid that holds every good solution.

Let f(s) ≤ constant + 2gᵀs + sᵀGs for all signs s with 1ᵀs = t. For *any* vectors y and w and number κ,
s_i² = 1 and 1ᵀs = t turn the right side into

    offset + 2hᵀs - sᵀSs,   S = Diag(y) - G + w1ᵀ + 1wᵀ,   h = g + tw + κ1,   offset = constant + Σy - 2κt.

If S is positive definite, and Sc = h, then f(s) ≤ offset + hᵀc - (s-c)ᵀS(s-c). So offset + hᵀc is a bound,
and a solution that reaches a target lies in the ellipsoid (s-c)ᵀS(s-c) ≤ bound - target. Relaxations only
suggest y: a poor one gives a weak bound, never a wrong one. Everything here is in float64.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from exactml.engines.cuts import Cuts, Singles, add_weighted
from exactml.engines.jit import kernel
from exactml.engines.selection import Fixings, Selection
from exactml.matrices import Floats

EPSILON = float(np.finfo(np.float64).eps)
_STIFFNESS = 4.0  # S's entries along 11ᵀ, in mean diagonals: it keeps the ellipsoid thin across 1ᵀs = t


class Quadratic(NamedTuple):
    """A limit on a selection's values: at most base + constant + sᵀ matrix s, for signs s with s_0 = 1."""

    matrix: Floats  # (m+1, m+1), symmetric
    constant: float
    count: int  # t = 2k - m, the sum of the signs after the first


def spin_form(pair: Floats, vertex: Floats, k: int, dtype: type = np.float64) -> Quadratic:
    """Substitute x = (1 + s)/2 in xᵀ pair x / 2 + vertexᵀx. It is exact for a selection's own weights."""
    m = len(vertex)
    degree = pair @ np.ones(m)
    matrix = np.empty((m + 1, m + 1), dtype=dtype)
    np.multiply(pair, 1 / 8, out=matrix[1:, 1:], casting="same_kind")
    matrix[0, 1:] = matrix[1:, 0] = degree / 8 + vertex / 4
    matrix[0, 0] = 0
    return Quadratic(matrix, float(degree.sum() / 8 + vertex.sum() / 2), 2 * k - m)


def with_inequalities(selection: Selection, cuts: Cuts, products: Singles) -> Quadratic:
    """The objective plus multiples of slacks that cannot be negative: the cuts', and each 4 x_i x_j.

    `products` holds the multipliers of the latter, (m, m), or is empty.
    """
    pair = selection.pair
    if products.size:
        extra = np.maximum(products + products.T, 0)
        np.fill_diagonal(extra, 0)
        pair = pair + 2 * extra
    matrix, constant, count = spin_form(pair, selection.vertex, selection.k)
    if products.size or cuts.size:
        added, total = add_weighted(cuts, matrix)
        # An entry is a sum of at most m weights and of one term from each cut.
        size = float(np.abs(pair).sum() + np.abs(selection.vertex).sum()) + 2 * total
        constant += added + (2 * selection.m + 2 * cuts.size + 4) * EPSILON * size
    return Quadratic(matrix, constant, count)


@dataclass(frozen=True)
class Ellipsoid:
    """Every solution s has a value of at most base + bound - (s - centre)ᵀS(s - centre), where S = LLᵀ."""

    bound: float
    centre: Floats
    factor: Floats  # Lᵀ, in the upper triangle

    @cached_property
    def root(self) -> Floats:
        """L⁻ᵀ, whose product with its own transpose is S⁻¹."""
        return lapack.dtrtri(self.factor.T, lower=True)[0].T

    @cached_property
    def variances(self) -> Floats:
        """The diagonal of S⁻¹."""
        return np.einsum("ij,ij->i", self.root, self.root)

    def radius(self, target: float) -> float:
        """The ellipsoid's squared radius for a target, widened for the rounding in all that derives from L.

        Inverting, multiplying and refactoring each change S⁻¹ by a relative error of order
        mε·cond(S), and cond(S) ≤ tr(S)·tr(S⁻¹).
        """
        return (self.bound - target) * self._widening

    def fixings(self, target: float) -> Fixings:
        """Fix the vertices whose other sign lies outside the ellipsoid.

        By Cauchy-Schwarz, (s_i - c_i)² ≤ (S⁻¹)_ii (s-c)ᵀS(s-c), and the far sign is 1 + |c_i| away.
        """
        decided = (1 + np.abs(self.centre)) ** 2 > self.radius(target) * self.variances
        return (np.where(self.centre > 0, 1, -1) * decided).astype(np.int8)

    @cached_property
    def _widening(self) -> float:
        trace = float(np.einsum("ij,ij->", self.factor, self.factor))
        error = 16 * (len(self.centre) + 1) * EPSILON * trace * float(self.variances.sum())
        return (1 + error) ** 2 if error < 0.1 else math.inf


def enclose(quadratic: Quadratic, diagonal: Floats) -> Ellipsoid | None:
    """The ellipsoid for y = `diagonal`, or None where S is not positive definite.

    w centres the rows of S and then adds a multiple of 11ᵀ, and κ puts the centre on the plane 1ᵀs = t.
    """
    matrix, constant, count = quadratic
    m = len(diagonal)
    row_means = (diagonal - matrix[1:, 1:] @ np.ones(m)) / m
    stiffness = _STIFFNESS * float(np.abs(diagonal).sum()) / m
    w = (row_means.sum() / m + stiffness) / 2 - row_means
    linear = matrix[0, 1:] + count * w
    kappa = stiffness * count - linear.sum() / m
    linear += kappa

    form = np.empty((m, m))
    _fill_form(matrix, diagonal, w, form)
    trace = float(form.trace())
    lower, failed = lapack.dpotrf(form.T, lower=True, clean=False, overwrite_a=True)
    if failed:
        return None
    centre = lapack.dpotrs(lower, linear, lower=True)[0]
    bound = constant + matrix[0, 0] + diagonal.sum() - 2 * kappa * count + linear @ centre

    # Factoring and solving are exact for an S that is off by at most 3(m+1)ε tr(S) in norm, and are used
    # on vectors of squared length m and ‖c‖². The other terms cover forming S and h, and the sum above.
    size = trace * (m + centre @ centre) + m * np.abs(diagonal).sum() + abs(constant) + abs(matrix[0, 0])
    size += m * (np.abs(w).sum() + abs(kappa)) + np.abs(matrix[0]).sum()
    bound += 8 * (m + 1) * EPSILON * size
    return Ellipsoid(float(bound), centre, lower.T) if math.isfinite(bound) else None


@kernel(fastmath=False)
def _fill_form(matrix: Floats, diagonal: Floats, w: Floats, form: Floats) -> None:
    """Fill the upper triangle with S, and the rest with zeros."""
    m = len(diagonal)
    for i in range(m):
        for j in range(m):
            form[i, j] = w[i] + w[j] - matrix[i + 1, j + 1] if j >= i else 0.0
        form[i, i] += diagonal[i]
