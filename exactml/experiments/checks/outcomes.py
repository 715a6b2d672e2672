"""An answer, scored again and set against the optimum and the planted set."""

from typing import Literal

import msgspec
import numpy as np

from exactml.errors import InputError
from exactml.estimators import score
from exactml.experiments.checks.heuristics import Reply
from exactml.matrices import Mask
from exactml.models import Instance
from exactml.problem import Bisection, Problem

_SOLVER_TOLERANCE = 1e-8  # of the largest weight: more than the solver ever leaves unproven
Source = Literal["stored", "solved", "stale"]


class Outcome(msgspec.Struct, kw_only=True):
    """docs/checks.md defines the fields."""

    instance: str
    problem_hash: str
    status: str
    optimum: int | float
    optimum_source: Source
    objective: int | float | None = None
    gap: int | float | None = None
    relative_gap: float | None = None
    hamming: int | None = None
    planted_is_optimal: bool | None = None
    blame: str | None = None
    seconds: float = 0.0
    message: str | None = None
    violations: list[str] = []

    @property
    def finding(self) -> str:
        if self.status == "suboptimal":
            return f"scores {self.objective:.12g}, but the optimum is {self.optimum:.12g}"
        return ": ".join(filter(None, [self.status, self.message]))


def judge(name: str, digest: str, instance: Instance, source: Source, reply: Reply) -> Outcome:
    problem, optimum = instance.problem, instance.optimum
    assert optimum is not None
    best = problem.feasible_mask(optimum.members)
    outcome = Outcome(
        instance=name,
        problem_hash=digest,
        status=reply.failure or "optimal",
        optimum=optimum.objective,
        optimum_source=source,
        seconds=reply.seconds,
        message=reply.message,
    )
    if instance.planted is not None:
        try:
            planted = problem.feasible_mask(instance.planted)
        except InputError:  # include or exclude rules it out
            outcome.planted_is_optimal = False
        else:
            outcome.planted_is_optimal = not _shortfall(problem, planted, best)
    if reply.members is not None:
        found = problem.feasible_mask(reply.members)
        outcome.objective, outcome.gap = problem.score(found), _shortfall(problem, found, best)
        scale = max(abs(outcome.objective), abs(optimum.objective), outcome.gap / 2)
        outcome.relative_gap = outcome.gap / scale if outcome.gap else 0.0
        outcome.status = "suboptimal" if outcome.gap else "optimal"
        outcome.hamming = None if instance.planted is None else score(instance, reply.members).hamming
    if outcome.status != "optimal":
        outcome.blame = "both" if outcome.planted_is_optimal is False else "heuristic"
    elif outcome.hamming:
        outcome.blame = "tie" if outcome.planted_is_optimal else "mle"
    return outcome


def _shortfall(problem: Problem, found: Mask, best: Mask) -> float:
    """How far a set is from the optimum. Decimal weights that add up alike, as 0.1 + 0.2 and 0.3, tie."""
    if problem.integral:
        gap = problem.sense * (problem.score(best) - problem.score(found))
    elif abs(gap := problem.advantage(best, found)) <= _rounding(problem, found, best):
        return 0
    if gap < 0 and -gap > (0 if problem.integral else _SOLVER_TOLERANCE * np.abs(problem.weights).max()):
        raise InputError(f"its optimum is wrong: another set scores {problem.score(found)}")
    return max(gap, 0)


def _rounding(problem: Problem, one: Mask, other: Mask) -> float:
    """A bound on the error, in the difference of two objectives, from rounding each weight to a float."""
    pairs = np.not_equal if isinstance(problem, Bisection) else np.logical_and
    differing = problem.weights[np.triu(pairs.outer(one, one) != pairs.outer(other, other), 1)]
    terms = np.concatenate([differing, problem.vertex_weights[one != other]])
    return float(np.abs(terms[terms != np.rint(terms)]).sum() * 2.0**-53)
