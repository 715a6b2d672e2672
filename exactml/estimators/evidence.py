"""What every estimator is given, and what it gives back."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, Self

import numpy as np

from exactml.base.arguments import MAX_DENSE
from exactml.base.arrays import Floats, Mask, blocks
from exactml.errors import InputError
from exactml.estimators.matrix import Listed, Matrix
from exactml.models import Instance, Model, Observations
from exactml.problems import Problem
from exactml.problems.results import Status
from exactml.weights import Sparse

_DECISIVE = 100.0  # a log-likelihood ratio this large says as much as an infinite one
_LEAST_SLOPE = 1e-300  # in place of one that underflows


@dataclass(frozen=True)
class Relaxation:
    """How a semidefinite relaxation fared. Its optimum, a value of ⟨L, X⟩, is between `value` and `bound`."""

    value: float
    bound: float
    tight: bool | None  # whether its one optimum is the estimate's rank-one matrix; None if too close to call


@dataclass(frozen=True)
class Estimate:
    members: list[Any]  # as `result.members` lists them; bit-MAP may give any number
    seconds: float = 0.0
    status: Status | None = None  # of the exact solves behind it, if there were any
    relaxation: Relaxation | None = None


@dataclass(frozen=True, eq=False)
class Evidence(ABC):
    """A model and data, without the planted set or anything else that would give the answer away.

    Each structure has a subclass, with all that the estimators do differently for it.
    """

    model: Model
    instance: Instance
    # Whether L is held by its edges. Where a full matrix is possible it is the default: rounding breaks the
    # ties of discrete data, so the estimates that sweeps have stored depend on the order of its sums.
    listed: bool = False

    @classmethod
    def of(cls, model: Model, data: Any) -> Self:
        """`data` is anything that `model.instance` takes, or an instance."""
        if not isinstance(data, Instance):
            data = model.instance(data)
        elif data.model != model or data.problem.include or data.problem.exclude:
            given, labels = data, data.problem.labels
            observed = given.observed or Observations(given.problem.pairs, np.zeros(len(labels)))
            data = model.instance(observed, labels=labels)
            # A model includes vertices of its own accord, where L is infinite.
            own = given.model.problem(observed, labels=labels).include if given.model else ()
            if given.problem.exclude or given.problem.include != own:
                raise InputError("estimators take no include or exclude; pass the instance's data instead")
        return cls(
            data.model or model, Instance(data.observed, data.problem, data.model), model.n > MAX_DENSE
        )

    def by_edges(self) -> Self:
        """The same, in time and memory that follow the edges if the data are sparse."""
        held = self.observed.pairs, self.problem.pairs
        return replace(self, listed=all(isinstance(pairs, Sparse) for pairs in held))

    @property
    def problem(self) -> Problem:
        return self.instance.problem

    @property
    def observed(self) -> Observations:
        assert self.instance.observed is not None
        return self.instance.observed

    @property
    @abstractmethod
    def outsider(self) -> float:
        """The mean of L is a constant plus a multiple of a matrix that has 1 for P, and this for Q."""

    @cached_property
    def exact_ratios(self) -> Matrix:
        if not self.listed:
            return Matrix(self.model.log_ratios(self.instance))
        observed = Listed.of(self.observed.pairs, self.observed.diagonal)
        for block in blocks(observed.entries):
            block[:] = self.model.contrast.log_ratio(block)
        if not self.model.diagonal:
            observed.diagonal[:] = 0.0
        return observed

    def weights(self) -> Matrix:
        """A copy of the problem's, with their entries in the places of L's."""
        return self.exact_ratios.like(self.problem.pairs, self.problem.vertex_weights)

    @cached_property
    def slope(self) -> float:
        """The b > 0 for which each finite L is b times the problem's weight, plus one constant."""
        exact = self.exact_ratios
        finite = exact.with_entries(np.isfinite(exact.entries))
        finite.diagonal[:] &= self.model.diagonal
        ratios, weights = exact.entries[finite.entries], self.weights().entries[finite.entries]
        if not len(weights) or not (span := float(np.ptp(weights))):
            return 1.0
        # A difference of two values of L would lose the digits that they share.
        if statistic := self.model.contrast.statistic(np.zeros(1)):
            neutral = statistic.neutral - (statistic.values[0] if self.listed else 0.0)
            far = np.abs(weights - neutral).argmax()
            return max(float(ratios[far] / (weights[far] - neutral)), _LEAST_SLOPE)
        return max(float(np.ptp(ratios)) / span, _LEAST_SLOPE)

    @cached_property
    def ratios(self) -> Matrix:
        """L, with each infinite entry put as far beyond the finite ones as they are spread."""
        exact = self.exact_ratios.entries
        if (finite := np.isfinite(exact)).all():
            return self.exact_ratios
        low, high = exact.min(where=finite, initial=0.0), exact.max(where=finite, initial=0.0)
        return self.exact_ratios.with_entries(exact.clip(low - (high - low or 1), high + (high - low or 1)))

    @cached_property
    def moments(self) -> tuple[Floats, Floats]:
        """The means of `ratios` under P and Q, and their variances."""
        _, *logs = self.model.contrast.table
        low, high = self.ratios.entries.min(), self.ratios.entries.max()
        levels = np.nan_to_num(logs[0] - logs[1], posinf=high, neginf=low)
        levels = levels.clip(min(low, -_DECISIVE), max(high, _DECISIVE))
        masses = np.exp(logs)
        means = masses @ levels
        with np.errstate(over="ignore", invalid="ignore"):  # a variance may be past the largest float
            return means, (masses * (levels - means[:, None]) ** 2).sum(axis=1)

    @cached_property
    def centred(self) -> Matrix:
        """L less that constant: its mean under Q or, for equal communities, over all pairs."""
        means, _ = self.moments
        level = (means[1] - self.outsider * means[0]) / (1 - self.outsider)
        matrix = self.ratios.with_entries(self.ratios.entries - level)
        if not self.model.diagonal:
            matrix.diagonal[:] = 0.0
        return matrix

    def candidate(self, members: Iterable[Hashable], name: str) -> Mask:
        """Mark a solution of the right size, whether or not the data allow it."""
        return self.problem.constrained(include=()).feasible_mask(members, name)

    def likeliest(self, sets: Iterable[Mask]) -> Mask:
        """The first of the sets that no other beats."""
        return reduce(lambda best, other: other if self.problem.advantage(other, best) > 0 else best, sets)

    def estimate(self, members: Mask, **details: Any) -> Estimate:
        return Estimate(self.problem.members(self.problem.oriented(members)), **details)

    @abstractmethod
    def spectral(self, rng: np.random.Generator) -> Mask:
        """The solution that the top eigenvectors of `centred` point to."""

    def starts(self, rng: np.random.Generator) -> list[Mask]:
        """Of a local search."""
        return [self.problem.oriented(self.spectral(rng))]

    @abstractmethod
    def improved(self, start: Mask, rng: np.random.Generator) -> Mask:
        """The end of a local search, which is no worse than its start."""
