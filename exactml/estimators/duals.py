"""What the two semidefinite programs of Pandey and Kulkarni share: brackets, and certificates.

A certificate shows that a candidate is a relaxation's one optimum (their Lemmas 14 and 28).
For every feasible X, ⟨L, xxᵀ⟩ - ⟨L, X⟩ ≥ ⟨S, X⟩. If S ⪰ 0 and x spans its null space, then that is positive
for each X but xxᵀ. Every other set is such an X, so the candidate is also the one MLE.

It must also lead by more than a tie. Another set's y has yᵀSy ≥ λ₂·|y⊥|², for its part y⊥ across x. A hidden
community has |y⊥|² ≥ 3/2, and ⟨L, ·⟩ counts a difference in log-likelihood twice; two communities have
|y⊥|² ≥ 3, and it counts four times. So λ₂ above twice the width of a tie is enough.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from exactml.base.arrays import EPSILON, Floats

STRIDE = 20  # iterations between two brackets


class Bracket(NamedTuple):
    """Float32 steps find the matrices. Both ends are then evaluated in float64, the upper by weak duality."""

    value: float  # of a feasible matrix
    bound: float  # no feasible matrix has more
    solution: Floats  # the iterate, to be rounded
    prices: Floats | None = None  # for a hidden community, λJ - B: what the dual charges for each pair


@dataclass(frozen=True, eq=False, kw_only=True)
class Certificate:
    """S = Diag(d) - B - L + ηI + λJ + u1ᵀ + 1uᵀ has Sx = 0, and its other eigenvalues are positive.

    Hidden community: x is 1 or 0; d ≥ 0 and is 0 outside; B ≥ 0 and is 0 within the community; u = 0.
    Two communities: x is 1 or -1; B = 0 and η = 0. The vector u is 0 wherever Lemma 14 suffices as stated.
    It can serve for equal sides only, where ⟨J, Y⟩ = 0 implies Y1 = 0.
    """

    L: Floats = field(repr=False)
    x: Floats = field(repr=False)
    d: Floats = field(repr=False)
    B: Floats = field(repr=False)
    u: Floats = field(repr=False)
    eta: float
    lam: float

    @property
    def S(self) -> Floats:
        return np.diag(self.d + self.eta) - self.B - self.L + self.lam + np.add.outer(self.u, self.u)


def deflated(trial: Certificate, tie_width: float) -> Floats:
    """S with the eigenvalue of x raised out of the way, and the rest lowered by rounding and by a tie.

    Rounded multipliers leave a residual r = Sx. Another set's y = αx + w, with w across x and |w| ≥ 1, then
    trails by at least yᵀSy - xᵀSx = wᵀSw + 2α·wᵀr - |w|²·xᵀr / |x|² ≥ wᵀSw - 3|r||w|².

    With u = ε/2, and `size` the sum of the Frobenius norms of S's terms, the errors are at most:
    (n + 6)u·√n·size in |r|, which counts three times; 24u·size in forming this matrix; and (n + 1)u times
    its trace, itself at most (√n + 2)·size, in its Cholesky factor (Rump's test). Together they are under
    4(n + 6)(√n + 2)u·size. Twice that covers the terms of higher order.
    """
    matrix, x, n = trial.S, trial.x, len(trial.x)
    size = sum(float(np.linalg.norm(term)) for term in (trial.L, trial.B, abs(trial.d) + abs(trial.eta)))
    size = size + n * abs(trial.lam) + 2 * math.sqrt(n) * float(np.linalg.norm(trial.u)) or 1.0
    rounding = 3 * float(np.linalg.norm(matrix @ x)) + 4 * (n + 6) * (math.sqrt(n) + 2) * EPSILON * size
    matrix += np.outer(x, x * (2 * size / (x @ x)))
    matrix.flat[:: n + 1] -= rounding + 2 * tie_width
    return matrix


def positive_definite(matrix: Floats) -> bool:
    try:
        np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        return False
    return True


def standardised(objective: Floats) -> tuple[Floats, float, float]:
    """(L - mean) / spread, the mean and the spread. Both programs fix the sum off the diagonal."""
    n = len(objective)
    mean = float(objective.sum() - objective.trace()) / (n * (n - 1))
    centred = objective - mean
    np.fill_diagonal(centred, objective.diagonal())
    spread = float(np.linalg.norm(centred)) / n or 1.0
    return centred / spread, mean, spread
