"""The estimators' part for two communities, whose indicator σ is 1 or -1, and counts only up to its sign."""

import math
from collections.abc import Hashable, Iterator
from dataclasses import replace

import numpy as np

from exactml.base.arrays import Floats, Mask
from exactml.estimators.duals import STRIDE, Bracket, Certificate, deflated, positive_definite, standardised
from exactml.estimators.marking import Marking
from exactml.estimators.matrix import top_eigenvectors
from exactml.models import Model
from exactml.weights import Dense

_TYPICAL_WEIGHT = 1e4  # the engines are tuned for weights that are large integers
_LEAST_SHIFT = 1e-6 * _TYPICAL_WEIGHT  # of the dual's diagonal, which grows until that is feasible
_STIFF = 1e4  # λJ dwarfs the rest of S by this factor where λ is free, so that only 1⊥ matters
_MOST_TRIALS = 30


class Sides(Marking):
    outsider = -1.0
    iterations = 2000  # low-rank steps are cheap
    dual_needs_prices = False
    fewest_outside = 2

    @property
    def lean(self) -> float:
        """The mean of σ. It counts as 0 for sides that differ by one vertex."""
        excess = 2 * self.model.k - self.model.n
        return excess / self.model.n if abs(excess) > 1 else 0.0

    @staticmethod
    def member_counts(model: Model) -> set[int]:
        return {model.k, model.n - model.k}

    @staticmethod
    def solution_count(model: Model) -> int:
        return math.comb(model.n, model.k) // (2 if 2 * model.k == model.n else 1)

    def by_degree(self) -> Mask:
        """The larger side has more of its pairs from P."""
        return self.largest(math.copysign(1, self.lean) * self.ratios.row_sums())

    def rounded(self, scores: Floats) -> Mask:
        return self.either_sign(scores)

    def aligned(self, indicators: list[Floats]) -> list[Floats]:
        """Each estimate names the two sides as it likes: follow the first."""
        pull = self.centred @ indicators[0]
        return [signs * math.copysign(1, pull @ signs) for signs in indicators]

    def first_beliefs(self, rng: np.random.Generator) -> Floats:
        """Equal sides look alike, so these have to break the tie."""
        return self.lean + rng.standard_normal(self.model.n) / math.sqrt(self.model.n)

    def denoised(self, field: Floats, variance: float) -> tuple[Floats, Floats, float]:
        beliefs = np.tanh(field + math.atanh(self.lean))
        return field, beliefs, np.mean(1 - beliefs**2)

    def brackets(self, rng: np.random.Generator) -> Iterator[Bracket]:
        """Maximise ⟨L, Y⟩ over Y ⪰ 0 with a unit diagonal and ⟨J, Y⟩ = (n - 2k)².

        This is the engines' low-rank relaxation of a bisection, without cuts. Their reference vector plays no
        part for equal sides, and otherwise it lies along the sum of the others.
        """
        from exactml.solver.core.schedule import finish
        from exactml.solver.core.selection import Selection
        from exactml.solver.prove.ellipsoid import enclose
        from exactml.solver.suggest.lowrank import LowRank, first_iterate

        objective, n, k = self.objective, self.model.n, self.model.k
        weights, mean, spread = standardised(objective)
        # These weights give a selection the value (σᵀWσ - ΣW) / 4, and ΣW is 0.
        selection = Selection.whole(*self.problem.reduced(Dense(_TYPICAL_WEIGHT * weights), np.zeros(n)), k)
        unit, offset = 4 * spread / _TYPICAL_WEIGHT, mean * ((n - 2 * k) ** 2 - n)
        # With r(r+1)/2 above the number of constraints, some optimum has rank r.
        relaxation = LowRank(selection, first_iterate(selection, math.isqrt(2 * n) + 2, rng))
        while True:
            finish(relaxation.improve(1, STRIDE, 0.0, 1.0))
            vectors = relaxation.iterate.vectors.astype(float)
            if self.lean:
                solution = _with_sum(vectors[:, 1:], (n - 2 * k) ** 2)
            else:
                vectors[:, 0] *= n - 2 * k
                solution = _balanced(vectors if n % 2 else vectors[:, 1:])[-n:, -n:]
            quadratic, shift = relaxation.quadratic(), max(relaxation.residual / 4, _LEAST_SHIFT)
            while (ellipsoid := enclose(quadratic, relaxation.diagonal + shift)) is None:
                shift *= 3
            yield Bracket(float(np.vdot(objective, solution)), unit * ellipsoid.bound + offset, solution)

    def certificate(self, members: Mask, prices: Floats | None = None) -> Certificate | None:
        """Search the one free parameter t, where d = x∘Lx + tx. It moves margin from one side to the other.

        Up to rounding, that is every certificate there is. The second eigenvalue is concave in t, with slope
        vᵀ(dS/dt)v at its eigenvector v, so a failed trial rules out all t on one side of the tangent's root.
        """
        objective, signs = self.objective, self.indicator(members)
        n, excess = len(signs), float(signs.sum())
        margins, zeros = signs * (objective @ signs), np.zeros(n)
        size = float(np.linalg.norm(objective))
        plain = Certificate(
            L=objective,
            x=signs,
            d=margins,
            B=np.broadcast_to(0.0, (n, n)),
            u=zeros,
            eta=0.0,
            lam=_STIFF * size / n,
        )
        high = 2 * (float(np.abs(margins).max()) + size)
        low, t = -high, 0.0
        for _ in range(_MOST_TRIALS):
            trial = replace(plain, d=margins + t * signs)
            trial = replace(trial, lam=-t / excess) if excess else replace(trial, u=zeros - t * signs / n)
            if positive_definite(matrix := deflated(trial, self.tie_width)):
                return trial
            values, vectors = np.linalg.eigh(matrix)
            lead, v = min(values[0], 0.0), vectors[:, 0]
            slope = signs @ v**2 - (v.sum() ** 2 / excess if excess else 2 * v.sum() * (signs @ v) / n)
            if slope == 0:
                break
            low, high = (t - lead / slope, high) if slope > 0 else (low, t - lead / slope)
            if low >= high:
                break
            t = float(low + high) / 2
        return None

    def reference(self, given: Hashable | None) -> Hashable:
        if given is not None:
            return given
        sizes = np.abs(top_eigenvectors(self.centred, np.random.default_rng(0)))
        return self.problem.labels[int(sizes.argmax())]


def _with_sum(vectors: Floats, total: float) -> Floats:
    """A matrix Y ⪰ 0 with a unit diagonal and ⟨J, Y⟩ = total > 0, close to the Gram matrix of the columns.

    It mixes in J, whose sum is m², or (mI - J) / (m - 1), whose sum is 0.
    """
    units, m = vectors / np.linalg.norm(vectors, axis=0), vectors.shape[1]
    gram = units.T @ units
    other = np.ones((m, m)) if gram.sum() < total else (m * np.eye(m) - 1) / (m - 1)
    return gram + (other - gram) * ((total - gram.sum()) / (other.sum() - gram.sum()))


def _balanced(vectors: Floats) -> Floats:
    """A matrix Y ⪰ 0 with a unit diagonal and Y1 = 0, close to the Gram matrix of the columns.

    Centring the columns gives Y1 = 0. Shrinking, and adding P Diag(w) P for P = I - J/m and some w ≥ 0,
    restores the diagonal and keeps the rest.
    """
    m = vectors.shape[1]
    centred = vectors - vectors.mean(axis=1, keepdims=True)
    gram = centred.T @ centred
    # Diag(P Diag(w) P) = d has the solution w = m/(m-2) · (d - Σd / (m(m-1))), which is linear in d.
    whole, own = (m / (m - 2) * (d - d.sum() / (m * (m - 1))) for d in (np.ones(m), gram.diagonal()))
    shrink = whole[0] / max(own.max(), whole[0] / 2)
    w = whole - shrink * own
    return shrink * gram + np.diag(w) - np.add.outer(w, w) / m + w.sum() / m**2
