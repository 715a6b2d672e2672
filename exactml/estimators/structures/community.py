"""The estimators' part for a hidden community, whose indicator ξ is 1 or 0."""

import math
from collections.abc import Hashable, Iterator
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactml.base.arrays import Floats, Mask
from exactml.errors import InputError
from exactml.estimators.duals import STRIDE, Bracket, Certificate, deflated, positive_definite, standardised
from exactml.estimators.marking import Marking

_OVERSHOOT = 1.6  # ADMM's over-relaxation
# ADMM's penalty, in units of √(n/k) typical weights. A small one settles the dual, a large one the primal.
_FIRST_PENALTY, _PENALTY_GROWTH, _LAST_PENALTY = 2.0, 1.4, 10.0


class Community(Marking):
    outsider = 0.0
    iterations = 200  # each is a full eigendecomposition
    dual_needs_prices = True
    fewest_outside = 1

    def rounded(self, scores: Floats) -> Mask:
        return self.largest(scores)

    def first_beliefs(self, rng: np.random.Generator) -> Floats:
        return self.denoised(np.zeros(self.model.n), 0.0)[1]

    def denoised(self, field: Floats, variance: float) -> tuple[Floats, Floats, float]:
        from scipy.special import expit

        share = self.model.k / self.model.n
        field = field + (math.log(share / (1 - share)) + self.ratios.diagonal - variance / 2)
        beliefs = expit(field)
        return field, beliefs, np.mean(beliefs * (1 - beliefs))

    def brackets(self, rng: np.random.Generator) -> Iterator[Bracket]:
        """Maximise ⟨L, Z⟩ over Z ⪰ 0, Z ≥ 0, Z_ii ≤ 1, tr Z = k and ⟨J, Z⟩ = k².

        Its vectors have no fixed length and no reference, so the engines' code cannot express it.
        ADMM alternates between the cone Z ⪰ 0 and the polytope of the other constraints, with tr Z = k in
        both. For any U, ⟨L, Z⟩ ≤ k·λmax(U) + the maximum of ⟨L - U, ·⟩ over the polytope.
        """
        objective, n, k = self.objective, self.model.n, self.model.k
        weights, _, spread = standardised(objective)
        singles = weights.astype(np.float32)
        centre = np.full((n, n), k * (k - 1) / (n * (n - 1)))  # the mean of all ξξᵀ
        np.fill_diagonal(centre, k / n)
        point, dual = centre.astype(np.float32), np.zeros_like(singles)
        pairs = ~np.eye(n, dtype=bool)
        strength, level = _FIRST_PENALTY, 0.0
        while True:
            penalty = strength * math.sqrt(n / k)
            pull, dual = singles / penalty, dual / penalty
            for _ in range(STRIDE):
                aim = _OVERSHOOT * _onto_cone(point + dual, k) + (1 - _OVERSHOOT) * point
                point, level = _onto_polytope(aim - dual + pull, k, level)
                dual += point - aim
            dual *= penalty
            strength = min(strength * _PENALTY_GROWTH, _LAST_PENALTY)

            solution, _ = _onto_polytope(point.astype(float), k, 0.0)
            # Mixing in the centre, whose eigenvalues are all `room` or more, cancels a negative eigenvalue.
            deficit, room = max(0.0, -np.linalg.eigvalsh(solution)[0]), centre[0, 0] - centre[0, 1]
            feasible = (room * solution + deficit * centre) / (room + deficit)
            slack = spread * dual.astype(float)
            prices = objective - slack
            bound = k * np.linalg.eigvalsh(slack)[-1] + k * (k - 1) * prices.max(where=pairs, initial=-np.inf)
            bound += np.sort(prices.diagonal())[-k:].sum()
            yield Bracket(float(np.vdot(objective, feasible)), float(bound), solution, prices)

    def certificate(self, members: Mask, prices: Floats | None = None) -> Certificate | None:
        """Complete a guess at λJ - B, or else the paper's own choice of B, to a certificate.

        Sx = 0 settles d, and the sum of each outsider's row of B over the community. The largest η that
        keeps d ≥ 0 is the best, since d + η is fixed inside.
        """
        objective, x = self.objective, self.indicator(members)
        n, k, inside, outside = self.model.n, self.model.k, members, ~members
        votes = objective @ x
        lam = float(votes[outside].max()) / k
        B = np.zeros((n, n))
        if prices is not None:
            pairs = ~np.eye(n, dtype=bool)
            lam = max(lam, float(prices.max(where=pairs, initial=-np.inf)))
            B = np.where(pairs & ~np.outer(inside, inside), lam - prices, 0.0)
        across = B[np.ix_(outside, inside)]
        across[across.sum(axis=1) == 0] = 1.0
        across *= ((lam * k - votes[outside]).clip(min=0) / across.sum(axis=1))[:, None]
        B[np.ix_(outside, inside)], B[np.ix_(inside, outside)] = across, across.T
        least = float(votes[inside].min())
        found = Certificate(
            L=objective,
            x=x,
            d=np.where(inside, votes - least, 0.0),
            B=B,
            u=np.zeros(n),
            eta=least - lam * k,
            lam=lam,
        )
        return found if positive_definite(deflated(found, self.tie_width)) else None

    def reference(self, given: Hashable | None) -> None:
        if given is not None:
            raise InputError("reference is for two communities; a hidden community's marginals need none")


def _onto_cone(matrix: NDArray[Any], k: int) -> NDArray[Any]:
    """The nearest matrix Z ⪰ 0 with tr Z = k."""
    from scipy import linalg

    values, vectors = linalg.eigh(matrix, driver="evd", overwrite_a=True, check_finite=False)
    values -= _water_level(values, k, float(values[0]))
    factor = vectors[:, values > 0] * np.sqrt(values[values > 0])
    return factor @ factor.T


def _onto_polytope(matrix: NDArray[Any], k: int, guess: float) -> tuple[NDArray[Any], float]:
    """The nearest Z ≥ 0 with Z_ii ≤ 1, tr Z = k and ⟨J, Z⟩ = k², in place; and a guess for next time."""
    from scipy import optimize

    own = matrix.diagonal().astype(float)
    np.fill_diagonal(matrix, -np.inf)
    level = _water_level(matrix, k * (k - 1), guess)
    np.maximum(matrix - level, 0, out=matrix)
    shift = optimize.brentq(lambda shift: (own - shift).clip(0, 1).sum() - k, own.min() - 1, own.max())
    np.fill_diagonal(matrix, (own - shift).clip(0, 1))
    return matrix, level


def _water_level(values: NDArray[Any], total: float, level: float) -> float:
    """The level above which the values add up to `total`, by Newton's method from a guess.

    The sum is convex and piecewise linear in the level. So after one step the levels rise, and they are
    exact once the same number of values stays above.
    """
    level, before = min(level, float(values.max()) - total / values.size), math.inf
    for step in count():
        above = values[values >= level]
        if step > 1 and len(above) >= before:
            break
        level, before = (float(above.sum(dtype=float)) - total) / len(above), len(above)
    return level
