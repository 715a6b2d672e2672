"""Limits on the weight of a set, for all sizes at once. A set weighs base + vᵀx + xᵀAx / 2."""

import numpy as np

from exactml.base.arrays import EPSILON, Floats
from exactml.estimators.fitting.likelihoods import extremes
from exactml.estimators.fitting.scoring import Scoring

_SHIFTS = np.geomspace(1e-4, 1e3, 256)  # of t past the top eigenvalue, as shares of the spectrum's radius


def by_counting(scoring: Scoring) -> Floats:
    """The least of three limits, for m pairs drawn from P by k members.

    The m pairs weigh at most m times the greatest weight, and at most the total less what the others weigh
    at the least. And a member adds at most v_i plus half of the positive weights in its row of A.
    """
    n, pairs, likelihood = scoring.n, scoring.pairs, scoring.likelihood
    least, greatest = extremes(scoring.weights)
    matrix, vertex = scoring.quadratic()
    shares = vertex + matrix.summed(lambda values: values.clip(min=0)) / 2
    by_members = scoring.base + np.cumsum(np.sort(shares)[::-1])[scoring.sizes - 1]
    by_pairs = np.minimum(pairs * greatest, likelihood.total - (likelihood.count - pairs) * least)
    # Each is a sum of sums of at most n terms, none of whose partial sums exceeds the size of all weights.
    size = matrix.summed(np.abs).sum() + np.abs(by_pairs)
    return np.minimum(by_members, by_pairs) + 8 * n * EPSILON * size


def by_spectrum(scoring: Scoring) -> Floats:
    """One eigendecomposition, which serves every size.

    Write x = s1 + u with s = k/n, so that u ⊥ 1 and |u|² = k(1 - s). Let M = JAJ and g = J(v + sA1), where J
    projects out 1. Then the weight is base + s·1ᵀv + s²·1ᵀA1/2 + gᵀu + uᵀMu/2. For any t above M's
    eigenvalues λ_i, whose vectors are q_i, completing the square gives

        gᵀu + uᵀMu/2  ≤  t|u|²/2 + Σ (q_iᵀg)² / (2(t - λ_i)).

    The computed Q and Λ are not trusted. With z = Qᵀu, the inequality holds exactly for gᵀQz + zᵀΛz/2, and
    the measured norms of M - QΛQᵀ and I - QQᵀ limit how far that and |z|² are from their true values.
    """
    n, k = scoring.n, scoring.sizes
    pairs, vertex = scoring.quadratic()
    degree, share = pairs.degree, k / n
    radius = k * (1 - share)  # |u|²
    centred = pairs.dense - (degree[:, None] + degree - degree.mean()) / n
    values, vectors = np.linalg.eigh(centred)
    fixed, growing = (vertex - vertex.mean()) @ vectors, (degree - degree.mean()) @ vectors
    reach = max(np.abs(values).max(), np.abs(degree).max() / n, np.finfo(float).tiny)
    levels = max(values[-1], 0) + reach * _SHIFTS
    slopes = (fixed + share[:, None] * growing) ** 2
    sphere = (np.outer(radius, levels) + slopes @ (1 / (levels - values[:, None]))).min(axis=1) / 2

    # An entry of a product, or a sum, of n terms is off by at most nε times the sum of their sizes.
    rounding = 8 * n * n * EPSILON
    skew = np.linalg.norm(vectors @ vectors.T - np.eye(n)) + rounding
    residual = np.linalg.norm((vectors * values) @ vectors.T - centred) + rounding * reach
    size = pairs.summed(np.abs).sum()  # at least |g| and |base|
    error = residual * radius + skew * (sphere + size * (2 + np.sqrt(radius)))
    return scoring.base + share * vertex.sum() + share**2 * degree.sum() / 2 + sphere + error
