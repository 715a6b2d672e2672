"""The rule `margins`, for the sets that differ from a reference in at most N vertices.

Let s be the reference's signs, g its gains, z mark the vertices that move, and B_ij = pair_ij·s_i·s_j. For
any price λ, and Δ the change in size, value = value(reference) + λΔ - Σ s_i(g_i - λ)z_i + Σ B_ij z_i z_j.
Each vertex has a firmness f from 0 to 1, and is *weak* if that is 0. The share f_i f_j of a term stays.
The rest is dropped if B < 0, and else charged to its ends, as z_i z_j ≤ z_i: (1 - f_i)B to a firm end j, and
in any shares to two weak ones. With r for s(g - λ) less the charges, and v = s∘z on the firm vertices,

    value ≤ ceiling - Σ_weak |r_i|·[z_i is not its best choice] - vᵀ(Diag(r) - F·pair·F/2)v.

The sizes limit |1ᵀv| to some H, so (1ᵀv)² ≤ H‖v‖²; and (Σ pull_i v_i²)(sᵀv) ≤ N·Σ pull_i v_i² for pull ≥ 0.
So with spare = max(ceiling - goal, 0), no firm vertex moves if this is positive definite on those vertices:

    Diag(r - spare - level·H - N·pull) - F·pair·F/2 + level·11ᵀ + ((s∘pull)sᵀ + s(s∘pull)ᵀ)/2.
"""

import os
from typing import Any

import numpy as np

from exactml.base.arrays import EPSILON, Floats, Mask
from exactml.proofs.cases import Function, restricted
from exactml.proofs.file import Steps, require

# A chance of (2√2·2^-20)^6 = 2^-111, for a whole proof too: its first false test has to pass.
_TRIALS, _RADIUS = 6, 2.0**-20
_MOST_STEPS = 3000
_RUN = 1024  # terms that are added up before their sums are


def margins(f: Function, need: int, fixings: Any, reference: Mask, radius: int, steps: Steps) -> bool:
    firmness, pull = steps.array("firmness", "f8", f.m, 0, 1), steps.array("pull", "f8", f.m, least=0)
    price, level = steps.whole("price", -(2**56), 2**56), steps.real("level", least=0)
    signs, weak, rows = np.where(reference, 1, -1), firmness == 0, f.rows
    tails, heads = np.repeat(np.arange(f.m), np.diff(rows.indptr)), rows.indices
    bonds = (rows.data * signs[tails] * signs[heads]).clip(min=0)
    inner = np.flatnonzero(weak[tails] & weak[heads] & (tails < heads) & (bonds > 0))
    shares, r = (
        steps.array("shares", "i8", len(inner)).clip(0, bonds[inner]),
        signs * (f.gains(reference) - price),
    )
    np.subtract.at(r, tails[inner], shares)
    np.subtract.at(r, heads[inner], bonds[inner] - shares)
    changes = [end - int(reference.sum()) for end in (f.low, f.high)]
    ceiling = f.value(reference) + max(price * each for each in changes) - sum(r[weak & (r < 0)].tolist())
    spare = max(lead := ceiling - f.base - need, 0)
    swing = max(map(abs, changes)) + max((weak & reference).sum(), (weak & ~reference).sum())
    cost = (
        np.bincount(heads, bonds * (1 - firmness[tails]), f.m) + float(spare) + level * swing + radius * pull
    )
    diagonal = r - cost - (f.m + 8) * EPSILON * cost - 2 * EPSILON * np.abs(r)  # rounded down
    firm = np.flatnonzero(~weak)
    left = np.array([np.full(f.m, level), signs * pull / 2, signs / 2])[:, firm]
    right = np.array([np.ones(f.m), signs, signs * pull])[:, firm]
    if len(firm) and not _definite(
        diagonal[firm], restricted(rows, firm), firmness[firm], left, right, steps
    ):
        return False
    settled = signs * np.where(weak, np.sign(r) * (np.abs(r) > spare), 1)
    return lead < 0 or (fixings is not None and bool(((fixings == 0) | (fixings == settled)).all()))


def _definite(
    diagonal: Floats, rows: Any, firmness: Floats, left: Floats, right: Floats, steps: Steps
) -> bool:
    """Test K = Diag(diagonal) - F·rows·F/2 + leftᵀ·right, scaled to a unit diagonal, by conjugate gradients.

    Suppose Ke = μe, with μ ≤ 0 and ‖e‖ = 1. Draw r from the cube [-½, ½]^m, set p = r, and take steps
    r ← r - αKp, p ← r + βp with any α, β ≥ 0. By induction |eᵀr| never falls, but by E, the sum of the norms
    of all rounding errors in r and p. So ‖r‖ + E < R shows that |eᵀr| began under R. No section of the cube
    is larger than √2 (Ball, 1986), so the chance of that is at most 2√2·R.
    """
    steps.randomised = True
    require(diagonal.min() > 2**-50, "its matrix is not positive definite")
    m, scale, norm = len(diagonal), 1 / np.sqrt(diagonal), np.linalg.norm
    sparse, outer, left, right = rows.astype(float), firmness * scale, left * scale, right * scale
    sparse.data *= np.repeat(outer, counts := np.diff(rows.indptr)) * outer[rows.indices] / 2
    # A term of a product has one long sum and at most 12 other roundings. Row sums limit a symmetric norm.
    error = (counts.max() + 12) * (1 + abs(sparse).sum(axis=1).max())
    error = EPSILON * (error + (_RUN + m / _RUN + 12) * (norm(left, axis=1) @ norm(right, axis=1)))
    r = (np.frombuffer(os.urandom(8 * m * _TRIALS), np.uint64) >> 11).reshape(m, _TRIALS) * 2.0**-53 - 0.5
    p, length, errors, passed = (
        r.copy(),
        _lengths(r),
        np.full(_TRIALS, EPSILON * m**0.5),
        np.zeros(_TRIALS, bool),
    )
    for _ in range(_MOST_STEPS):
        steps.tick()
        sums = sum(right[:, at : at + _RUN] @ p[at : at + _RUN] for at in range(0, m, _RUN))
        product = p - sparse @ p + left.T @ sums
        alpha, reach, before = length**2 / np.einsum("it,it->t", p, product), _lengths(p), length
        if not (passed | (alpha > 0) & (errors < _RADIUS)).all():
            break
        r -= (alpha := alpha.clip(max=2**50)) * product  # so that underflow is within E
        beta = ((length := _lengths(r)) / before) ** 2
        p = r + beta * p
        errors += alpha * error * reach + EPSILON * (before + 3 * length + 2 * beta * reach)
        if (passed := passed | ((length + errors) * (1 + m * EPSILON) < _RADIUS)).all():
            return True
    return False


def _lengths(columns: Floats) -> Floats:
    return np.sqrt(np.einsum("it,it->t", columns, columns))
