"""Successive withholding and voting: Algorithm 1 of Hajek, Wu and Xu."""

import math
from collections.abc import Callable

import numpy as np

from exactml.errors import InputError
from exactml.estimators.evidence import Estimate
from exactml.estimators.marking import Marking
from exactml.models.distributions import real_number

_FEWEST = 4  # vertices on which either structure is defined


def withhold_and_vote(
    evidence: Marking, rng: np.random.Generator, weak: Callable[[Marking], Estimate], delta: float
) -> Estimate:
    """Withhold each share `delta` of the vertices in turn, estimate on the rest, and let the estimate vote.

    A vertex's votes come from observations that the estimate never saw, so the two are independent.
    Where 1/delta does not divide n, the parts differ in size by one.
    """
    n = evidence.model.n
    delta = real_number("delta", delta, 1e-9, 0.5)
    parts = np.array_split(rng.permutation(n), min(n, math.ceil(1 / delta - 1e-9)))
    if n - len(parts[0]) < _FEWEST:
        raise InputError(
            f"voting must leave at least {_FEWEST} vertices after withholding {len(parts[0])} of {n}"
        )
    estimates, status = [], None
    for withheld in parts:
        kept = np.delete(np.arange(n), withheld)
        part = evidence.restricted(kept)
        found = weak(part)
        status = found.status if status in (None, "optimal") else status
        estimates.append(voters := np.zeros(n))
        voters[kept] = evidence.indicator(part.problem.mask(found.members))
    votes = evidence.ratios.diagonal.copy()
    for withheld, voters in zip(parts, evidence.aligned(estimates), strict=True):
        votes[withheld] += evidence.ratios.rows_times(withheld, voters)
    return evidence.estimate(evidence.rounded(votes), status=status)
