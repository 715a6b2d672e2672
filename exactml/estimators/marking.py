"""The evidence for a structure whose solutions are sets, to which every estimator applies."""

import math
from abc import abstractmethod
from collections.abc import Hashable, Iterator
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from exactml.base.arrays import EPSILON, Floats, Indices, Mask, largest_size
from exactml.estimators.climbing import descent, tabu_search
from exactml.estimators.duals import Bracket, Certificate
from exactml.estimators.evidence import Evidence
from exactml.estimators.matrix import top_eigenvectors
from exactml.models import Instance, Model, Observations
from exactml.models.observations import FRACTION_ROUNDING


class Marking(Evidence):
    """A set's *indicator* x has 1 for a member, and `outsider` for the others."""

    iterations: ClassVar[int]  # of the semidefinite program, by default
    dual_needs_prices: ClassVar[bool]  # else `certificate` alone finds one whenever there is one
    fewest_outside: ClassVar[int]  # vertices that its models leave out of the set

    @cached_property
    def tie_width(self) -> float:
        """The most by which the sums of `ratios` can differ for two sets that the problem counts as tied.

        That is its tolerance, and what each term may have lost on being counted as a decimal or a fraction.
        """
        problem = self.problem
        largest = largest_size(self.weights().entries[np.isfinite(self.exact_ratios.entries)])
        rounding = FRACTION_ROUNDING if self.model.inside.discrete else EPSILON
        return self.slope * (problem.resolution.tolerance + 4 * problem.terms * rounding * largest)

    @cached_property
    def objective(self) -> Floats:
        """`ratios` in full with the diagonal doubled, since ⟨L, xxᵀ⟩ counts each pair twice."""
        ratios = self.ratios.full
        return ratios + np.diag(ratios.diagonal()) if self.model.diagonal else ratios

    def indicator(self, members: Mask) -> Floats:
        return np.where(members, 1.0, self.outsider)

    def votes(self, members: Mask) -> Floats:
        """For each vertex, L towards the members; for two communities, less L towards the others."""
        own = self.ratios.diagonal
        return self.ratios @ self.indicator(members) + np.where(members, 0.0, own)

    def worth(self, members: Mask) -> float:
        """⟨L, xxᵀ⟩ for the members' indicator x."""
        x = self.indicator(members)
        return float(x @ self.objective @ x)

    def largest(self, scores: Floats) -> Mask:
        """The k vertices of highest score. Ties go to the earlier, which says nothing of a random set."""
        members = np.zeros(self.model.n, dtype=bool)
        members[np.argsort(-scores, kind="stable")[: self.model.k]] = True
        return members

    def either_sign(self, scores: Floats) -> Mask:
        """The more likely of the k highest and the k lowest scores."""
        return self.likeliest([self.largest(scores), self.largest(-scores)])

    def by_degree(self) -> Mask:
        return self.largest(self.ratios.row_sums())

    def spectral(self, rng: np.random.Generator) -> Mask:
        return self.either_sign(top_eigenvectors(self.centred, rng)[:, 0])

    def starts(self, rng: np.random.Generator) -> list[Mask]:
        return [*super().starts(rng), self.problem.oriented(self.by_degree())]

    def improved(self, start: Mask, rng: np.random.Generator) -> Mask:
        if self.listed:
            return self.problem.oriented(descent(self.problem, start, rng, self.member_counts(self.model)))
        return tabu_search(self.problem, start, rng)

    def restricted(self, kept: Indices) -> Self:
        """The evidence on some vertices alone, with k scaled to match.

        That k is only a guess at how many members are among them, so the part carries no model to be
        refuted by: an infinite L counts heavily there, but rules nothing out.
        """
        n, whole, observed = len(kept), self.problem, self.observed
        share = math.ceil(self.model.k * n / whole.n)
        sizes = {"n": n, "k": min(n - self.fewest_outside, max(2, share))}
        model = self.model.changed(**{name: sizes[name] for name in self.model.sizes})
        pairs = observed.pairs.restricted(kept)
        weights = pairs if whole.pairs is observed.pairs else whole.pairs.restricted(kept)
        problem = whole.of(weights, model.k, whole.vertex_weights[kept])
        return type(self)(model, Instance(Observations(pairs, observed.diagonal[kept]), problem), self.listed)

    def aligned(self, indicators: list[Floats]) -> list[Floats]:
        """Several estimates, in forms that can be added up."""
        return indicators

    @staticmethod
    def member_counts(model: Model) -> set[int]:
        """How many members a solution may have, once `reference` is among them."""
        return {model.k}

    @staticmethod
    def solution_count(model: Model) -> int:
        return math.comb(model.n, model.k)

    @abstractmethod
    def rounded(self, scores: Floats) -> Mask:
        """The solution for scores that estimate an indicator."""

    @abstractmethod
    def first_beliefs(self, rng: np.random.Generator) -> Floats: ...

    @abstractmethod
    def denoised(self, field: Floats, variance: float) -> tuple[Floats, Floats, float]:
        """Given field ~ N(variance·x, variance): scores, the posterior mean of x, and its mean derivative."""

    @abstractmethod
    def brackets(self, rng: np.random.Generator) -> Iterator[Bracket]:
        """The steps of its semidefinite program."""

    @abstractmethod
    def certificate(self, members: Mask, prices: Floats | None = None) -> Certificate | None: ...

    @abstractmethod
    def reference(self, given: Hashable | None) -> Hashable | None:
        """The vertex that counts as a member in a posterior's marginals, where those need one."""
