"""The semidefinite relaxation in low rank. It finds multipliers; `ellipsoid` turns them into a proof.

Maximise ⟨C, X⟩ over X = VᵀV with unit columns, subject to Va = 0, where C is the selection's spin form and
a = (m - 2k, 1, …, 1). Cuts may be added, and so may x_i x_j ≥ 0 for all pairs at once (the *products*),
which makes it the doubly non-negative relaxation. Three things make it converge in tens of iterations:

- Balance is priced as Xa = 0, with a vector of multipliers, since V rotates away from a multiplier for Va.
  The part of Va along the reference is the count of members, and gets a stiffer penalty of its own.
- A *cushion* ε rewards Σ(1 - X_0i²). That is the dual of asking for S ⪰ εI in place of S ⪰ 0, so the
  multipliers give a round ellipsoid, which fixes more vertices, and survives an inexact solve.
- With inequalities, a *barrier* keeps V's spare directions from dying out. Each then follows a weak
  eigenvector of S and grows back as soon as that turns negative, so y stays close to feasible.

A range of sizes has its middle for k, and ‖Va‖ ≤ high - low in place of balance, with one multiplier.
"""

import math
from typing import NamedTuple

import numpy as np

from exactml.base.arrays import Floats, Singles, submatrix
from exactml.solver.core.schedule import Steps
from exactml.solver.core.selection import Fixings, Selection
from exactml.solver.prove import ellipsoid
from exactml.solver.prove.cuts import Cuts, as_rows
from exactml.solver.suggest import descent, separation

PLAIN_RANK = 8  # without inequalities, more is rarely used
_MOST_RANK = 128
_REGISTER = 8  # float32 values in a vector register
_SPARE_RANK = 6
_IN_USE = 0.06  # the least eigenvalue of X that counts towards its rank; the barrier holds others below it
_SLICE_WORK = 50_000

# Penalties and weights, in the unit of `LowRank` and before scaling with the number of vertices.
_BALANCE_PENALTY = 3.0
_BALANCE_PENALTY_WITH_PRODUCTS = 1.2  # and for each vertex per member, like the next
_PRODUCT_PENALTY = 2.4
_COUNT_PENALTY = 9.5
_RANGE_PENALTY = 1.0  # at twice the ‖Va‖² that is allowed, the multiplier grows by this share
_CUT_PENALTY = 5.8  # of a triangle
_LONG_CUT_DISCOUNT = 0.6  # the power of its number of terms by which a longer cut's penalty falls
_BARRIER_WITH_CUTS = 0.012
_BARRIER_WITH_PRODUCTS = 0.003
_LEAST_CURVATURE = 0.35  # that the preconditioner assumes of a vertex

_NOTHING = np.zeros((0, 0), dtype=np.float32)


class Iterate(NamedTuple):
    """All that a relaxation hands on to that of a smaller selection."""

    vectors: Singles  # V, (rank, m+1)
    balance_multipliers: Floats  # (m+1,)
    cuts: Cuts
    products: Singles  # their multipliers, (m+1, m+1), or empty
    size_multiplier: float = 0.0  # of a range

    @property
    def nbytes(self) -> int:
        return sum(
            part.nbytes for part in (self.vectors, self.balance_multipliers, *self.cuts, self.products)
        )

    @property
    def lean(self) -> float:
        """The mean of the relaxed signs."""
        return float(np.mean(self.vectors[:, 0] @ self.vectors[:, 1:]))

    def referred_to(self, vertex: int) -> "Iterate":
        """Take a vertex's vector for the reference."""
        vectors = self.vectors.copy()
        vectors[:, 0] = vectors[:, 1 + vertex]
        return self._replace(vectors=vectors)

    def most_telling(self) -> tuple[int, int]:
        """The vertex whose sign would tell most about the others, and the sign that it leans to."""
        reference, vectors = self.vectors[:, 0], self.vectors[:, 1:]
        alignment = reference @ vectors
        doubt = vectors - np.outer(reference, alignment)
        squared_covariances = np.einsum("ri,ri->i", doubt @ doubt.T @ doubt, doubt)
        vertex = int(np.argmax(squared_covariances))
        return vertex, 1 if alignment[vertex] > 0 else -1

    def fix(self, fixings: Fixings) -> "Iterate":
        kept = np.append(True, fixings == 0)
        multipliers = self.balance_multipliers[kept]
        multipliers[0] += fixings @ self.balance_multipliers[1:]
        products = submatrix(self.products, np.flatnonzero(kept)) if len(self.products) else _NOTHING
        vectors = self.vectors.compress(kept, axis=1)
        return Iterate(vectors, multipliers, self.cuts.fix(fixings), products, self.size_multiplier)


def likely_rank(selection: Selection, factor: float) -> int:
    """A first guess, in whole vector registers."""
    return _REGISTER * math.ceil(min(factor * math.sqrt(selection.m), _MOST_RANK / 2) / _REGISTER)


def first_iterate(
    selection: Selection, rank: int, rng: np.random.Generator, products: bool = False
) -> Iterate:
    """Random vectors that lean as the balance asks, and multipliers that centre the rows of C."""
    m = selection.m
    sign_sum = selection.low + selection.high - m
    lean = sign_sum / m
    vectors = rng.standard_normal((rank, m + 1), dtype=np.float32)
    vectors *= np.sqrt((1 - lean**2) / np.einsum("ij,ij->j", vectors[1:], vectors[1:]))
    vectors[:, 0] = 0
    vectors[0] = lean
    vectors[0, 0] = 1
    means = selection.degree / (8 * m)
    linear = selection.degree / 8 + selection.vertex / 4
    multipliers, size_multiplier = np.zeros(m + 1), 0.0
    if not selection.ranged:
        multipliers[1:] = means - means.mean() / 2
        multipliers[0] = np.mean(linear + sign_sum * multipliers[1:])
    elif selection.constrained:  # what would hold the size within its range, were all weights their mean
        pull = abs(linear.mean() + sign_sum * means.mean()) / (selection.high - selection.low)
        size_multiplier = max(float(means.mean() + pull), 0.0)
    unpriced = np.zeros((m + 1, m + 1), np.float32) if products else _NOTHING
    return Iterate(vectors, multipliers, Cuts.blank(), unpriced, size_multiplier)


class LowRank:
    """Values are in the selection's units and leave out its base."""

    def __init__(self, selection: Selection, start: Iterate) -> None:
        m = selection.m
        self.selection = selection
        self.iterate = start
        form = ellipsoid.spin_form(selection)
        pair, linear, self._constant, count = form.pair, form.linear, form.constant, form.sign_sum
        self._balance = np.ones(m + 1, dtype=np.float32)
        self._balance[0] = -count
        # In this unit the spectrum of C has a width near 1, which the penalties are tuned for.
        squares = (float(selection.squares.sum()) - float(selection.degree.mean()) ** 2) / m
        self.unit = max(math.sqrt(max(squares, 1 / m)) / 8, 1e-6 * float(np.abs(linear).max()))
        self._matrix = np.empty((m + 1, m + 1), dtype=np.float32)
        np.multiply(pair, 1 / (8 * self.unit), out=self._matrix[1:, 1:], casting="same_kind")
        self._matrix[0] = self._matrix[:, 0] = np.append(0, linear / self.unit)
        u = start.balance_multipliers / self.unit
        linear = np.abs(self._matrix[0] - u[0] + count * (u + start.size_multiplier / self.unit))[1:]
        self._curvature = np.append(1 + linear.sum() / 2, np.hypot(1, linear)).astype(np.float32)
        self._step_length = 1.0
        self.alignment: Singles = start.vectors[:, 0] @ start.vectors[:, 1:]  # the relaxed signs
        self.diagonal = np.zeros(m)  # y, cushion aside
        self.estimate = math.inf  # of the relaxation's value, cushion aside
        self.residual = math.inf  # roughly, how far y falls short of making S semidefinite

    @property
    def spread(self) -> float:
        """Σ(1 - X_0i²): what the bound loses for each unit added to y."""
        return max(self.selection.m - float(self.alignment @ self.alignment), 1e-3)

    @property
    def hold(self) -> float:
        """How firmly the vertices as a whole are tied to the reference."""
        return float(self._curvature[0]) * self.unit

    @property
    def typical_weight(self) -> float:
        return 8 * self.unit / math.sqrt(self.selection.m)

    def quadratic(self) -> ellipsoid.Quadratic:
        iterate = self.iterate
        quadratic = ellipsoid.with_inequalities(self.selection, iterate.cuts, iterate.products[1:, 1:])
        return quadratic._replace(size_multiplier=iterate.size_multiplier)

    def widen(self, rank: int, rng: np.random.Generator) -> None:
        """Raise the rank, with a little noise to leave the old subspace by."""
        vectors = self.iterate.vectors
        if (extra := rank - len(vectors)) > 0:
            noise = rng.standard_normal((extra, vectors.shape[1]), dtype=np.float32) * np.float32(
                0.1 / extra**0.5
            )
            self.iterate = self.iterate._replace(vectors=np.vstack([vectors, noise]))

    def separate(self, rng: np.random.Generator) -> float:
        """Drop the idle cuts and add violated ones. Return the work."""
        cuts, work = separation.renewed(self.iterate.cuts, self.iterate.vectors, rng)
        self.iterate = self.iterate._replace(cuts=cuts)
        return work

    def fit_rank(self, rng: np.random.Generator) -> None:
        """Keep a few directions to spare beyond those that X uses."""
        vectors = self.iterate.vectors
        strengths, directions = np.linalg.eigh(vectors @ vectors.T)
        used = int(np.count_nonzero(strengths > _IN_USE))
        rank = min(_REGISTER * math.ceil((used + _SPARE_RANK) / _REGISTER), _MOST_RANK, vectors.shape[1])
        if rank < len(vectors):
            self.iterate = self.iterate._replace(vectors=directions[:, -rank:].T @ vectors)
        self.widen(rank, rng)

    def improve(
        self, updates: int, iterations: int, cushion: float = 0.0, firmness: float = 1.0
    ) -> Steps[None]:
        """Alternate `iterations` of descent with an update of the multipliers.

        `firmness` scales the inequalities' penalties: more moves their multipliers faster, less leaves
        them more consistent with y.
        """
        problem = self._lagrangian(cushion, firmness)
        point = descent.Point.at(self.iterate.vectors, problem)
        rank, size = point.vectors.shape
        iteration_work = 3 + size * (rank + 4) * (size * (1 + bool(point.gram.size)) + 100) / 25_000
        iteration_work += problem.product_multipliers.size / 2000 + int(problem.cuts.starts[-1]) / 1000
        stretch = 1 + int(_SLICE_WORK / iteration_work)
        for _ in range(updates):
            if not self.selection.ranged:
                # The nearer the vectors are to ± the reference, the less a price moves their count.
                problem = problem._replace(count_penalty=_COUNT_PENALTY / (self.spread + size / 30))
            elif self.selection.constrained:
                penalty = _RANGE_PENALTY * (problem.balance_penalty + _BALANCE_PENALTY / size)
                problem = problem._replace(range_penalty=penalty / problem.leeway)
            stiffness = 2 * self._curvature + np.float32(problem.balance_penalty) * self._balance**2
            memory = descent.Memory.fresh(point, np.tile(1 / stiffness, rank))
            value, stored, length = 0.0, descent.UNSTARTED, self._step_length
            for done in range(0, iterations, stretch):
                steps = min(stretch, iterations - done)
                gradient, value, stored, length = descent.minimise(
                    problem, point, memory, steps, value, stored, length
                )
                yield 100 + steps * iteration_work
            self._step_length = min(length, 1.0)
            problem = self._updated(problem, point)

        point.product_multipliers[:] *= np.float32(self.unit)
        self.iterate = Iterate(
            point.vectors,
            problem.balance_multipliers.astype(np.float64) * self.unit,
            self.iterate.cuts._replace(multipliers=point.cut_multipliers.astype(np.float64) * self.unit),
            point.product_multipliers,
            problem.balance_penalty / 2 * self.unit if self.selection.ranged else 0.0,
        )
        diagonal = point.diagonal.astype(np.float64) * self.unit
        self.diagonal = diagonal[1:]
        self.residual = self.unit * gradient / (2 * math.sqrt(size))
        constants = self.iterate.cuts.multipliers @ problem.cuts.constants
        constants += self.iterate.products.sum(dtype=np.float64) / 2 + 2 * cushion * (size - 1 - self.spread)
        constants += self.iterate.size_multiplier * problem.leeway
        self.estimate = self._constant + float(diagonal.sum() + constants)

    def _lagrangian(self, cushion: float, firmness: float) -> descent.Lagrangian:
        _, balance_multipliers, cuts, products, size_multiplier = self.iterate
        size = self.selection.m + 1
        sparsity = size / (self.selection.minority + 1)
        balance_penalty = _BALANCE_PENALTY_WITH_PRODUCTS * sparsity if products.size else _BALANCE_PENALTY
        balance_penalty /= size
        if self.selection.ranged:
            balance_penalty = 2 * size_multiplier / self.unit * self.selection.constrained
        rows = as_rows(cuts, size)
        discounts = (3 / rows.norms) ** np.float32(_LONG_CUT_DISCOUNT)
        return descent.Lagrangian(
            self._matrix,
            self._balance,
            (balance_multipliers / self.unit).astype(np.float32),
            rows,
            (firmness * _CUT_PENALTY / math.sqrt(size) * discounts).astype(np.float32),
            (cuts.multipliers / self.unit).astype(np.float32),
            products / np.float32(self.unit),
            cushion=cushion / self.unit,
            balance_penalty=balance_penalty,
            count_penalty=0.0,
            range_penalty=0.0,
            leeway=float(self.selection.high - self.selection.low) ** 2,
            barrier=_BARRIER_WITH_CUTS if cuts.size else _BARRIER_WITH_PRODUCTS if products.size else 0.0,
            product_penalty=firmness * _PRODUCT_PENALTY * sparsity / math.sqrt(size),
        )

    def _updated(self, problem: descent.Lagrangian, point: descent.Point) -> descent.Lagrangian:
        """With new multipliers. The change in u does the penalties' work, were V to stay as it is."""
        vectors, u = point.vectors, problem.balance_multipliers
        self.alignment = point.alignment[1:].copy()
        problem.cut_multipliers[:] = point.cut_multipliers
        problem.product_multipliers[:] = point.product_multipliers
        curvature = point.diagonal + 2 * self._balance * u
        if self.selection.ranged:
            overshoot = float(point.imbalance @ point.imbalance) - problem.leeway
            stiffness = max(0.0, problem.balance_penalty + problem.range_penalty * overshoot)
            problem = problem._replace(balance_penalty=stiffness)
            curvature += np.float32(stiffness / 2) * self._balance**2
        curvature = np.abs(curvature)
        self._curvature = curvature + np.float32(
            _LEAST_CURVATURE * min(1.0, curvature[1:].sum() / len(u)) + 1e-3
        )
        if self.selection.ranged:
            return problem

        miscount = vectors[:, 0] @ point.imbalance
        inner = vectors @ vectors.T
        inner.flat[:: len(inner) + 1] += 0.5
        across = point.imbalance - miscount * vectors[:, 0]
        u += np.linalg.solve(inner, across) @ vectors * (problem.balance_penalty / 2)
        u[0] += (problem.balance_penalty + problem.count_penalty) / 2 * miscount
        return problem
