"""The certificate behind both semidefinite bounds: an ellipsoid that holds every good solution.

Let f(s) ≤ constant + 2gᵀs + sᵀGs for all signs s with 1ᵀs = t. For *any* vectors y and w and number κ,
s_i² = 1 and 1ᵀs = t turn the right side into

    offset + 2hᵀs - sᵀSs,   S = Diag(y) - G + w1ᵀ + 1wᵀ,   h = g + tw + κ1,   offset = constant + Σy - 2κt.

A range of sizes has only |1ᵀs - t| ≤ d, where t = low + high - m and d = high - low. For any μ ≥ 0 the right
side then gains μ(d² - (1ᵀs - t)²) = 4μ(Σx - low)(high - Σx) ≥ 0. That is the same form with w = μ1/2 and
κ = μt/2, and μd² more in the offset.

If S is positive definite, and Sc = h, then f(s) ≤ offset + hᵀc - (s-c)ᵀS(s-c). So offset + hᵀc is a bound,
and a solution that reaches a target lies in the ellipsoid (s-c)ᵀS(s-c) ≤ bound - target. Relaxations only
suggest y and μ: a poor one gives a weak bound, never a wrong one. Everything here is in float64.

The margins for rounding use u = ε/2, and γ = (m+1)u for a sum of about m terms in any order. Each is at least
twice what its derivation asks for, which covers the terms of higher order.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from exactml.base.arrays import EPSILON, Floats, Indices, Singles, row_blocks
from exactml.solver.core.selection import Fixings, Selection
from exactml.solver.prove.cuts import WIDTH, Cuts, add_weighted

_STIFFNESS = 4.0  # S's entries along 11ᵀ, in mean diagonals: it keeps the ellipsoid thin across 1ᵀs = t


class Multipliers(NamedTuple):
    """All that an ellipsoid is made from, beside its selection."""

    diagonal: Floats  # y
    cuts: Cuts | None
    products: Singles | None
    sizes: float  # μ, which one size does without
    order: Indices | None = None  # in which a sphere takes the vertices


class Quadratic(NamedTuple):
    """A limit on a selection's values: at most base + constant + 2gᵀs + sᵀ pair s / 8, for signs s."""

    selection: Selection
    pair: Floats  # 8G, (m, m) and symmetric, so that a selection's own weights serve without a copy
    linear: Floats  # g
    constant: float
    sign_sum: int  # t
    cuts: Cuts | None = None  # those added in, like the next
    products: Singles | None = None
    size_multiplier: float = 0.0  # μ, which `enclose` adds in


def spin_form(selection: Selection) -> Quadratic:
    """Substitute x = (1 + s)/2 in xᵀ pair x / 2 + vertexᵀx. Nothing is rounded."""
    degree, vertex = selection.degree, selection.vertex
    constant = float(degree.sum() / 8 + vertex.sum() / 2)
    sign_sum = selection.low + selection.high - selection.m
    return Quadratic(selection, selection.pair, degree / 8 + vertex / 4, constant, sign_sum)


def with_inequalities(selection: Selection, cuts: Cuts, products: Singles) -> Quadratic:
    """The objective plus multiples of slacks that cannot be negative: the cuts', and each 4 x_i x_j.

    `products` holds the multipliers of the latter, (m, m), or is empty.
    """
    plain = spin_form(selection)
    if not products.size and not cuts.size:
        return plain
    m = selection.m
    added = np.zeros((m + 1, m + 1))
    added_constant, size = add_weighted(cuts, added) if cuts.size else (0.0, 0.0)
    for rows in row_blocks(m) if products.size else ():
        # 4 x_i x_j = 1 + s_i + s_j + s_i s_j, and each pair is here twice.
        halves = np.maximum(products[rows] + products[:, rows].T, 0) / np.float64(4)
        sums = halves.sum(axis=1)
        added[1:, 1:][rows] += halves
        added[0, 1:][rows] += sums
        added_constant += sums.sum()
        size += 4 * sums.sum()
    # At any signs, the form is a sum of terms whose magnitudes add up to at most `size`. Each goes through
    # at most 2m additions for the products, WIDTH² for each cut, and 8 other roundings.
    size += m * math.sqrt(selection.squares.sum()) + float(np.abs(selection.vertex).sum())
    margin = (2 * m + WIDTH**2 * cuts.size + 8) * EPSILON * size
    constant = plain.constant + float(added[0, 0] + added_constant + margin)
    combined = added[1:, 1:]
    combined *= 8
    combined += plain.pair
    linear = plain.linear + added[0, 1:]
    return Quadratic(selection, combined, linear, constant, plain.sign_sum, cuts, products)


class Ellipsoid:
    """Every solution s has a value of at most base + bound - (s - centre)ᵀS(s - centre), where S = LLᵀ."""

    def __init__(
        self,
        quadratic: Quadratic,
        diagonal: Floats,
        bound: float,
        centre: Floats,
        lower: Floats,
        trace: float,
    ) -> None:
        self.selection = quadratic.selection
        self.multipliers = Multipliers(
            diagonal, quadratic.cuts, quadratic.products, quadratic.size_multiplier
        )
        self.bound = bound
        self.centre = centre
        self._lower = lower
        self._trace = trace  # of S
        self._pivots = lower.diagonal() ** 2

    @cached_property
    def root(self) -> Floats:
        """L⁻ᵀ, whose product with its own transpose is S⁻¹. It takes the place of L in memory."""
        return lapack.dtrtri(self._lower, lower=True, overwrite_c=True)[0].T

    @cached_property
    def variances(self) -> Floats:
        """The diagonal of S⁻¹."""
        return np.einsum("ij,ij->i", self.root, self.root)

    @cached_property
    def widening(self) -> float:
        """A factor on the radius for the rounding in all that derives from L; infinite if none would do.

        Let K = tr(S)·tr(S⁻¹), which is at least cond(S). A change of γ·tr(S⁻¹) in the norm of S⁻¹ moves
        every quadratic form in it by a share of at most γK. Inverting L changes it by 2 such shares, the
        product with the transpose by 1, and the sphere's elimination by 2. Rounding the conditional means
        moves a point by at most γ(‖c‖ + √(tr(S⁻¹)·cost)), which costs 3 shares more and γ·tr(S)·‖c‖², for
        which the bound has room. Adding up the cost is 1 more: 9γK in all, against 64γK here.
        """
        error = 16 * (len(self.centre) + 1) * EPSILON * self._trace * float(self.variances.sum())
        return (1 + error) ** 2 if error < 0.1 else math.inf

    def radius(self, target: float) -> float:
        """The squared radius within which a solution can reach the target."""
        return self._room(target) * self.widening if self.widening < math.inf else math.inf

    def fixings(self, target: float) -> Fixings:
        """Fix the vertices whose other sign lies outside the ellipsoid.

        By Cauchy-Schwarz, (s_i - c_i)² ≤ (S⁻¹)_ii (s-c)ᵀS(s-c), and the far sign is 1 + |c_i| away.
        """
        decided = (1 + np.abs(self.centre)) ** 2 > self.radius(target) * self.variances
        return (np.where(self.centre > 0, 1, -1) * decided).astype(np.int8)

    def most_fixings(self, target: float) -> int:
        """A limit on the number of fixings that needs no inverse, as (S⁻¹)_ii ≥ 1 / L_ii²."""
        return int(np.count_nonzero((1 + np.abs(self.centre)) ** 2 * self._pivots > self._room(target)))

    def _room(self, target: float) -> float:
        return self.bound - (target - self.selection.base)


def enclose(quadratic: Quadratic, diagonal: Floats) -> Ellipsoid | None:
    """The ellipsoid for y = `diagonal`, or None where S is not positive definite.

    For one size, w centres the rows of S and then adds a multiple of 11ᵀ, and κ puts the centre on the plane
    1ᵀs = t.
    """
    pair, g, constant, count = quadratic.pair, quadratic.linear, quadratic.constant, quadratic.sign_sum
    m = len(diagonal)
    ones = np.ones(m)
    magnitude = float(np.abs(diagonal).sum())
    if quadratic.selection.ranged:
        mu = max(float(quadratic.size_multiplier), 0.0)
        w, kappa = mu / 2 * ones, mu / 2 * count
        constant += mu * (len(quadratic.selection.sizes) - 1) ** 2
    else:
        row_means = (diagonal - pair @ ones / 8) / m
        stiffness = _STIFFNESS * magnitude / m
        w = (row_means.sum() / m + stiffness) / 2 - row_means
        kappa = stiffness * count - (g + count * w).sum() / m
    linear = g + count * w + kappa

    form = pair * (-1 / 8)
    form.flat[:: m + 1] += diagonal
    form = blas.dsyr2(1.0, w, ones, a=form.T, lower=True, overwrite_a=True)
    trace = float(form.trace())
    lower, failed = lapack.dpotrf(form, lower=True, overwrite_a=True)
    if failed:
        return None
    centre = lapack.dpotrs(lower, linear, lower=True)[0]
    bound = constant + diagonal.sum() - 2 * kappa * count + linear @ centre

    # With T = tr(S), and Σ|S_ij| ≤ mT since S is positive definite, the errors at any signs s are at most:
    #   forming S, in three additions:        3u(mT + 2Σ|y| + 4mΣ|w|)
    #   forming h, likewise:                  6u(Σ|g| + mΣ|w| + m|κ|)
    #   factoring, as ‖LLᵀ - S‖ ≤ γT:         γmT
    #   solving, as ‖h - LLᵀc‖ ≤ 2γT‖c‖:      2γT(m + 2‖c‖²), from (h - LLᵀc)ᵀ(2s - c)
    #   the sum above, as ‖h‖ ≤ T‖c‖:         (γ + 3u)(|constant| + Σ|y| + 2m|κ| + T‖c‖²)
    #   with a range, κ, as |1ᵀs - t| ≤ m:    2um|κ|
    #   and adding μd², at most 2mΣ|w|:       u(|constant| + 2mΣ|w|)
    # That is under 8γ·size, and 16γ·size is added. The 1 covers anything that underflows.
    size = 1 + trace * (m + centre @ centre) + m * magnitude + abs(constant)
    size += m * (np.abs(w).sum() + abs(kappa)) + np.abs(g).sum()
    bound += 8 * (m + 1) * EPSILON * size
    return (
        Ellipsoid(quadratic, diagonal, float(bound), centre, lower, trace) if math.isfinite(bound) else None
    )
