"""A problem, with what is known of where it came from and what its answer is."""

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from exactml.errors import InputError, whole_number
from exactml.matrices import Floats, Mask
from exactml.problem import Bisection, Problem
from exactml.result import Result, Solution

if TYPE_CHECKING:
    from exactml.models.structures import Model


@dataclass(frozen=True, kw_only=True)
class LikelihoodResult(Result):
    """A result whose members are a maximum-likelihood estimate."""

    log_likelihood_ratio: float  # of the members, against Q for every pair

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"log_likelihood_ratio": json_number(self.log_likelihood_ratio)}


def json_number(value: float) -> float | str:
    """JSON has no infinite numbers, so they are spelt out."""
    return value if math.isfinite(value) else "Infinity" if value > 0 else "-Infinity"


@dataclass(frozen=True, eq=False)
class Instance:
    """Build one with `Instance.of(problem)`, `model.instance(data)` or `model.sample(seed)`.

    `data` is a read-only symmetric float matrix in the order of `problem.labels`. Under a model it holds the
    observations, which need not be the problem's weights: NaN where one is missing, and an informative
    diagonal if the model has one. `dataclasses.replace` adds an optimum or a planted set, and checks it.
    """

    data: Floats = field(repr=False)
    problem: Problem
    model: "Model | None" = None
    seed: int | None = None
    planted: list[Hashable] | None = None  # as `result.members` would list it
    optimum: Solution | None = None  # a proven optimum of `problem`

    def __post_init__(self) -> None:
        if self.seed is not None:
            vars(self).update(seed=whole_number("seed", self.seed, 0))
        if self.planted is not None:
            vars(self).update(
                planted=self.problem.members(self.oriented(self.problem.mask(self.planted, "planted")))
            )
        if self.optimum is not None:
            score = self.problem.score(self.problem.feasible_mask(self.optimum.members, "optimum"))
            if score != self.optimum.objective:
                raise InputError(
                    f"the optimum is given as {self.optimum.objective}, but its members score {score}"
                )

    @classmethod
    def of(cls, problem: Problem, **known: Any) -> "Instance":
        """A problem without a model, whose data are its weights. `known` is seed, planted and optimum."""
        return cls(problem.weights, problem, **known)

    def is_planted(self, members: Iterable[Hashable]) -> bool:
        """Whether these are the planted set or, for a bisection, the other side of it."""
        if self.planted is None:
            raise InputError("the instance has no planted set")
        same = self.problem.mask(members) == self.problem.mask(self.planted)
        return bool(same.all() or (isinstance(self.problem, Bisection) and not same.any()))

    def solve(self, **options: Any) -> Result:
        """`exactml.solve` on the problem; under a model, with the log-likelihood ratio added."""
        from exactml.solver import solve

        result = solve(self.problem, **options)
        return result if self.model is None else self.model.with_likelihood(self, result)

    def oriented(self, members: Mask) -> Mask:
        """For a bisection, the side that results report: the one of size k, or with the first vertex."""
        problem, size = self.problem, members.sum()
        other_side = size == problem.n - problem.k and (
            size != problem.k or (problem.mirrored and not members[0])
        )
        return ~members if other_side and isinstance(problem, Bisection) else members
