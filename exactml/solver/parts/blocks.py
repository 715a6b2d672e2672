"""The semidefinite bound of a whole partition, and the vertices that it shows to stay together.

Take *any* vectors y and v and symmetric B ≥ 0, and let S = Diag(y) - W + v1ᵀ + 1vᵀ - B. Summing xᵀSx over the
indicators x of a solution's parts gives

    value - base ≤ Σy / 2 + Σ_i v_i × (the size of i's part) - Σ xᵀSx / 2.

If S = LLᵀ, the first two terms, at their greatest, are a bound. A solution that reaches a target has
Σ ‖Lᵀx‖² ≤ 2 gap, where gap = bound - target. Now let some vertices be known to share a part, and let z be e_i
less the mean of their e_j. If i leaves them, two parts have |zᵀx| = 1, and so ‖Lᵀx‖ ≥ 1 / ‖L⁻¹z‖ by
Cauchy-Schwarz. Hence i stays with them if gap × ‖L⁻¹z‖² < 1.

The margins for rounding use u = ε/2, γ = (m+1)u and T = tr(S). Each is at least twice what is derived.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from exactml.base.arrays import EPSILON, Floats, Indices, Mask, row_blocks
from exactml.problems.partition import Numbered
from exactml.solver.core.schedule import Steps
from exactml.solver.parts.division import Division

_SLICE_OPERATIONS = 2e9
_ROUNDS = 3  # of growth: a larger block has a steadier mean


class Multipliers(NamedTuple):
    """For i ≤ j, B_ij = |c[i, p(j)] c[j, p(i)]| + |apart[p(i), p(j)]|, with p `centre` and c `shares`."""

    centre: Numbered
    diagonal: Floats  # y
    linear: Floats  # v
    shares: Floats  # (m, parts)
    apart: Floats  # (parts, parts)


class Factor(NamedTuple):
    """Every solution has a value of at most bound - Σ ‖Lᵀx‖² / 2."""

    bound: float
    lower: Floats  # L
    trace: float


def factored(division: Division, multipliers: Multipliers) -> Factor | None:
    """None where S is not positive definite. The division has no blocks yet."""
    centre, y, v, shares, apart = multipliers
    m, pair, sizes = division.m, division.pairs.dense, division.sizes
    form, size = np.empty((m, m)), 0.0
    for rows in row_blocks(m):
        taken = np.abs(shares[rows].take(centre, axis=1) * shares.T[centre[rows]])
        taken += np.abs(apart)[centre[rows]].take(centre, axis=1)
        form[rows] = v[rows, None] + v - taken - pair[rows]
        size += taken.sum() + np.abs(pair[rows]).sum()
    form.flat[:: m + 1] += y
    trace = float(form.trace())
    lower, failed = lapack.dpotrf(form.T, lower=True, overwrite_a=True)
    # Parts that differ by at most one have a known number of vertices in the larger ones.
    in_larger = (m - division.parts * sizes[0]) * sizes[-1]
    larger = np.sort(v)[m - in_larger :] if len(sizes) <= 2 else v[v > 0]
    bound = y.sum() / 2 + sizes[0] * v.sum() + (len(sizes) - 1) * larger.sum()
    # Summed over the parts, the errors are at most 4u·size in forming S, γmT in factoring it, as
    # ‖LLᵀ - S‖ ≤ γT, and (γ + 4u)·size in the sum above. It is then made whole, to add exactly.
    # `size` covers both triangles, of which one is factored, and the margin has room for twice either.
    size += 1 + np.abs(y).sum() + 2 * m * np.abs(v).sum()
    bound += 8 * (m + 1) * EPSILON * (size + m * trace)
    if failed or not math.isfinite(bound):
        return None
    return Factor(division.base + math.ceil(bound), lower, trace)


def staying_together(factor: Factor, vertices: Indices, target: float) -> Steps[Mask]:
    """Mark some of these vertices that share a part in every solution that reaches the target."""
    m, gap = len(factor.lower), max(factor.bound - target, 0.0)
    solved = np.zeros((len(vertices), m))  # each row is L⁻¹e_i
    solved[np.arange(len(vertices)), vertices] = 1
    for rows in np.array_split(solved, math.ceil(solved.size * m / _SLICE_OPERATIONS)):
        rows[:] = blas.dtrsm(1.0, factor.lower, rows.T, lower=True).T
        yield 50 + rows.size * m / 30_000
    lengths = np.einsum("ij,ij->i", solved, solved)
    # A computed w = L⁻¹z has ‖Lw - z‖ ≤ 4γ√T × the longest row: 2γ for the rows, and the rest for their mean
    # and the difference. That moves zᵀx by √m times as much, and ‖w‖² itself is off by a share of γ.
    slip = 8 * (m + 1) * EPSILON * (1 + math.sqrt(m * factor.trace * lengths.max()))
    together = (
        np.arange(len(vertices)) == (lengths - 2 * solved @ solved.mean(axis=0)).argmin()
    )  # the most typical
    for _ in range(_ROUNDS if slip < 1 else 0):
        differences = solved - solved[together].mean(axis=0)
        together |= gap * np.einsum("ij,ij->i", differences, differences) < (1 - slip) ** 2
        yield 20 + solved.size / 300
    return together
