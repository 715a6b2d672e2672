"""The estimators that cost a few passes over the matrix."""

import math
from collections.abc import Hashable, Iterable

import numpy as np

from exactml.base.arguments import whole_number
from exactml.estimators.evidence import Estimate, Evidence
from exactml.estimators.marking import Marking

_SETTLED = 1e-3  # message passing ends when no belief moves by this share of the largest
_NOISELESS = 1e-6  # noise under this share of the signal leaves no messages to pass


def degree(evidence: Marking, rng: np.random.Generator) -> Estimate:
    """The k largest row sums of L. With two equal communities these carry no information."""
    return evidence.estimate(evidence.by_degree())


def spectral(evidence: Evidence, rng: np.random.Generator) -> Estimate:
    """From the top eigenvectors of the centred L. For a set, the k largest entries under the better sign."""
    return evidence.estimate(evidence.spectral(rng))


def message_passing(evidence: Marking, rng: np.random.Generator, *, iterations: int = 100) -> Estimate:
    """Approximate message passing, then the k largest, then one round of voting.

    With M the standardised L over √n, iterate x ← M f(x) - mean(f'(x))·f(x_previous). M is then noise plus
    (s/n)·ξξᵀ, so state evolution makes x_i Gaussian with mean sτ²ξ_i and variance τ² = mean(f²).
    f is the posterior mean of ξ_i under that law.
    """
    n, k = evidence.model.n, evidence.model.k
    from_p = (k**2 + (evidence.outsider * (n - k)) ** 2) / n**2
    means, variances = evidence.moments
    noise = math.sqrt(n * (from_p * variances[0] + (1 - from_p) * variances[1]))
    gap = float(means[0] - means[1]) / (1 - evidence.outsider)
    if noise <= _NOISELESS * gap or gap <= 0:  # nothing is random, or nothing is planted
        return spectral(evidence, rng)
    strength = n * gap / noise
    matrix = evidence.centred.with_entries((evidence.centred.entries / noise).astype(np.float32))
    matrix.diagonal[:] = 0.0

    beliefs, previous, slope = evidence.first_beliefs(rng), np.zeros(n), 0.0
    for _ in range(whole_number("iterations", iterations, 1)):
        field = strength * (matrix @ beliefs.astype(np.float32) - slope * previous)
        previous = beliefs
        scores, beliefs, derivative = evidence.denoised(field, strength**2 * np.mean(beliefs**2))
        slope = strength * derivative
        if np.abs(beliefs - previous).max() <= _SETTLED * np.abs(beliefs).max():
            break
    members = evidence.rounded(scores)
    return evidence.estimate(evidence.largest(evidence.votes(members)))


def local_search(
    evidence: Evidence, rng: np.random.Generator, *, start: Iterable[Hashable] | None = None
) -> Estimate:
    """A search over swaps, from `start` or else from the spectral estimate and, for a set, the degrees."""
    starts = evidence.starts(rng) if start is None else [evidence.candidate(start, "start")]
    return evidence.estimate(evidence.likeliest(evidence.improved(members, rng) for members in starts))
