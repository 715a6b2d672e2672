"""What an answer is judged against: a proven optimum, or the best known answer and a bound."""

import math
from collections.abc import Iterable
from typing import Literal, NamedTuple

from exactml.base.arrays import Mask
from exactml.errors import InputError
from exactml.models import Instance
from exactml.problems import Problem
from exactml.proofs.checking import Verdict

Source = Literal["stored", "solved", "stale", "verified"]
REFERENCE_TIME_LIMIT = 60.0
_ROUNDING = 1e-9  # float weights: a bound is called wrong only if it is passed by more than this share


class Reference(NamedTuple):
    best: Mask
    objective: float
    bound: float  # equal to the objective exactly when that is proven optimal
    source: Source
    stored: float | None  # the objective that the file holds

    @property
    def proven(self) -> bool:
        return self.objective == self.bound


def reference(
    instance: Instance, rivals: list[Mask], time_limit: float | None, proof: Verdict | None
) -> Reference:
    """A valid proof's, or the sealed one, or else the solver's. The feasible `rivals` may improve on it."""
    problem = instance.problem
    known = (instance.optimum or instance.best_known) if instance.seal else None
    source: Source = "stored" if known else "stale" if instance.seal else "solved"
    if proof and proof.bound is not None:
        source, members = "verified", proof.members
        bound = problem.objective(members) if proof.status == "optimal" else proof.bound
        rivals = [*rivals, problem.feasible_mask(known.members)] if known else rivals
    elif known:
        members, bound = known.members, getattr(known, "bound", known.objective)
    else:
        start = problem.members(_best(problem, rivals)) if rivals else None
        result = instance.solve(time_limit=time_limit, start=start)
        members, bound = result.members, result.objective if result.status == "optimal" else result.bound
    own = problem.feasible_mask(members)
    proven, best = problem.score(own) == bound, _best(problem, [own, *rivals])
    objective = problem.score(best)
    if proven and best is not own:
        raise InputError(f"its optimum is wrong: another set scores {objective}")
    if problem.sense * (objective - bound) > 0:
        if problem.integral or not math.isclose(objective, bound, rel_tol=_ROUNDING):
            raise InputError(f"its bound of {bound} is wrong: a set scores {objective}")
        bound = objective
    return Reference(best, objective, bound, source, known.objective if known else None)


def _best(problem: Problem, masks: Iterable[Mask]) -> Mask:
    """Of those that tie, the first."""
    best, *rest = masks
    for mask in rest:
        if problem.advantage(mask, best) > 0:
            best = mask
    return best
