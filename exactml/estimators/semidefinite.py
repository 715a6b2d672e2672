"""The semidefinite estimator, and the verdict of its duals on any candidate."""

import math
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal

import numpy as np

from exactml.base.arguments import check_size, whole_number
from exactml.base.arrays import Mask
from exactml.errors import InputError
from exactml.estimators.duals import STRIDE, Bracket, Certificate
from exactml.estimators.evidence import Estimate, Relaxation
from exactml.estimators.marking import Marking
from exactml.estimators.matrix import Matrix, top_eigenvectors
from exactml.estimators.structures import marking_kind
from exactml.models import Model
from exactml.models.distributions import real_number

MAX_N = 3_000  # each step for a hidden community is a full eigendecomposition
_ROUNDING = 1e-9  # of a value, as a share of the sum of its terms' sizes


@dataclass(frozen=True)
class Verdict:
    """A certified candidate is the one MLE, a refuted one is no MLE, and an undecided one may be either."""

    status: Literal["certified", "refuted", "undecided"]
    certificate: Certificate | None = None
    swap: tuple[Hashable, Hashable] | None = None  # a member and an outsider: exchanging them does better


def sdp(
    evidence: Marking, rng: np.random.Generator, *, tolerance: float = 1e-3, iterations: int | None = None
) -> Estimate:
    """Solve the relaxation, and take the k largest entries of its solution's top eigenvector.

    It ends at a certificate; or once tightness is ruled out and the bracket is within `tolerance` of the
    bound's lead over a random set; or after `iterations`.
    """
    tolerance = real_number("tolerance", tolerance, 0, 1)
    brackets = _brackets(evidence, rng, iterations)
    value, bound, chance = -math.inf, math.inf, _random_worth(evidence)
    loose: set[bytes] = set()  # the roundings that are known not to be the one optimum
    for bracket in brackets:
        members = evidence.either_sign(top_eigenvectors(Matrix(bracket.solution), rng)[:, 0])
        members = evidence.problem.oriented(members)
        worth = evidence.worth(members)
        value, bound = max(value, bracket.value, worth), min(bound, bracket.bound)
        if _exceeds(evidence, value, worth) or _best_swap(evidence, members)[0] >= 0:
            loose.add(members.tobytes())
        if members.tobytes() not in loose:
            priced = evidence.dual_needs_prices
            if evidence.certificate(members) or (priced and evidence.certificate(members, bracket.prices)):
                return evidence.estimate(members, relaxation=Relaxation(worth, worth, True))
            if not priced:
                loose.add(members.tobytes())
        tight = False if members.tobytes() in loose else None
        if tight is False and not _exceeds(evidence, bound - tolerance * (bound - chance), value):
            break
    return evidence.estimate(members, relaxation=Relaxation(value, max(value, bound), tight))


def certify(
    model: Model, data: Any, members: Iterable[Hashable], *, iterations: int | None = None
) -> Verdict:
    """Prove that a candidate is the one MLE, or refute it with a swap, in polynomial time.

    For a hidden community, where the paper's own certificate fails, up to `iterations` steps of the
    relaxation look for another.
    """
    kind = marking_kind(model, "`certify`")
    check_size(model.n, what="a certificate")
    evidence = kind.of(model, data)
    problem = evidence.problem
    listed = list(members) if isinstance(members, Iterator) else members
    candidate = evidence.candidate(listed, "members")
    gain, leaving, joining = _best_swap(evidence, candidate)
    if gain > 0:
        if not problem.mask(listed)[leaving]:  # the candidate named the other side
            leaving, joining = joining, leaving
        return Verdict("refuted", swap=(problem.labels[leaving], problem.labels[joining]))
    # A certificate is about finite weights. It carries over only to a set that honours the infinite ones.
    if gain == 0 or evidence.model.log_likelihood_ratio(evidence.instance, listed) == -math.inf:
        return Verdict("undecided")
    brackets = _brackets(evidence, np.random.default_rng(0), iterations)
    found = evidence.certificate(candidate)
    if found is None and evidence.dual_needs_prices:
        for bracket in brackets:
            found = evidence.certificate(candidate, bracket.prices)
            if found or _exceeds(evidence, bracket.value, evidence.worth(candidate)):
                break
    return Verdict("certified", found) if found else Verdict("undecided")


def _brackets(evidence: Marking, rng: np.random.Generator, iterations: int | None) -> Iterator[Bracket]:
    if evidence.model.n > MAX_N:
        raise InputError(
            f"the semidefinite programs take at most {MAX_N:,} vertices, got {evidence.model.n:,}"
        )
    steps = evidence.iterations if iterations is None else whole_number("iterations", iterations, 1, 10**9)
    return islice(evidence.brackets(rng), math.ceil(steps / STRIDE))


def _best_swap(evidence: Marking, members: Mask) -> tuple[float, int, int]:
    """The gain of the best swap, which is 0 for a tie, the member that leaves and the vertex that joins.

    It goes by the problem's weights, which keep ties and give infinite ratios their priority. The solver's
    `best_swaps` would not do: it tries only the likeliest vertices, on weights rounded to integers.
    """
    problem = evidence.problem
    inside, outside = np.flatnonzero(members), np.flatnonzero(~members)
    votes = problem.weights @ evidence.indicator(members) + problem.vertex_weights
    between = problem.weights[np.ix_(inside, outside)] * (1 - evidence.outsider)
    gains = votes[outside] - votes[inside, None] - between
    row, column = np.unravel_index(gains.argmax(), gains.shape)
    swapped = members.copy()
    swapped[[inside[row], outside[column]]] = False, True
    return problem.advantage(swapped, members), int(inside[row]), int(outside[column])


def _random_worth(evidence: Marking) -> float:
    """The mean of ⟨L, xxᵀ⟩ over all feasible sets."""
    n, k = evidence.model.n, evidence.model.k
    own = float(evidence.objective.trace())
    x = evidence.indicator(np.arange(n) < k)
    pairs = float(x.sum() ** 2 - x @ x)
    return (float(evidence.objective.sum()) - own) * pairs / (n * (n - 1)) + own * k / n


def _exceeds(evidence: Marking, value: float, other: float) -> bool:
    """Whether one value of the relaxation is above another by more than rounding."""
    return value - other > _ROUNDING * evidence.model.k * float(np.linalg.norm(evidence.objective))
