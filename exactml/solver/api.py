"""`solve` and its relatives."""

import inspect
from collections.abc import Callable, Hashable, Iterable
from typing import Any, TypeVar

from exactml.base.arguments import whole_number
from exactml.errors import InputError
from exactml.problems import Problem
from exactml.problems.results import Challenge, Ranking, Result, Solution
from exactml.solver.run import Run
from exactml.solver.settings import MAX_RANKED, Settings

Function = TypeVar("Function", bound=Callable[..., Any])


def _with_settings(function: Function) -> Function:
    """Show the settings in a function's signature, after its first parameter."""
    own = inspect.signature(function)
    shown = [
        each for each in inspect.signature(Settings).parameters.values() if each.kind != each.KEYWORD_ONLY
    ]
    shown = [each.replace(annotation=each.empty) for each in shown]
    vars(function)["__signature__"] = own.replace(parameters=[next(iter(own.parameters.values())), *shown])
    return function


def _unproven(**options: Any) -> Settings:
    if options.get("proof") is not None:
        raise InputError("`proof` is for one optimum, and not for a ranking, a list of ties or a challenge")
    return Settings(**options)


@_with_settings
def solve(problem: Problem, *in_order: Any, **options: Any) -> Result:
    """Find the best solution and prove it optimal, or stop early with the best found and a true bound.

    The options are the fields of `exactml.solver.settings.Settings`, such as `engine`, `time_limit` in
    seconds, `threads`, `seed`, `start`, `on_progress`, `stop` and `proof`.
    """
    return Run(problem, Settings(*in_order, **options)).finish()


def ranked(problem: Problem, count: int, **options: Any) -> Ranking:
    """The `count` best solutions in order, mirror images counted once. `options` are those of `solve`."""
    return Run(problem, _unproven(**options), whole_number("count", count, 1, MAX_RANKED)).ranking()


def optima(problem: Problem, cap: int = 100, **options: Any) -> Ranking:
    """Every optimal solution, up to `cap` of them. Quicker than `ranked`, which also lists worse ones."""
    return Run(
        problem, _unproven(**options), whole_number("cap", cap, 1, MAX_RANKED), only_ties=True
    ).ranking()


def challenge(problem: Problem, members: Iterable[Hashable], cap: int = 1, **options: Any) -> Challenge:
    """Stop at the first solution better than `members`, or prove it optimal and count up to `cap` ties."""
    if members is None:
        raise InputError("members must be a list of labels, got None")
    settings = _unproven(**options, start=members)
    run = Run(problem, settings, whole_number("cap", cap, 1, MAX_RANKED), only_ties=True)
    best = run.best
    best.challenged = run.start
    result = run.finish()
    if best.refuted:
        return Challenge(Solution(result.members, result.objective), 0, False, result)
    return Challenge(None, len(best.found), len(best.found) == cap, result)


def reaching(problem: Problem, objective: float, **options: Any) -> Result:
    """Solve, unless the optimum is worse than `objective`: then it is enough to prove that.

    Such a run may end "interrupted", with a bound that is worse than `objective`.
    """
    run = Run(problem, _unproven(**options))
    run.ignore_below(objective)
    return run.finish()
