"""`verify`: check a proof against the user's own problem, and say what it proves."""

import math
import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from exactml.errors import InputError
from exactml.problems import Problem, check_problem
from exactml.proofs.cases import Function, symmetric
from exactml.proofs.file import Rejected, Steps, require
from exactml.proofs.grid import Grid, Weighed
from exactml.proofs.partitions import Partitions
from exactml.proofs.tree import Tree

_PROGRESS_SECONDS = 0.2


class Checking(NamedTuple):
    share: float  # of the file that has been checked
    seconds: float


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """What a proof shows: `members` has this `objective`, and no solution is better than `bound`."""

    status: Literal["optimal", "bounded", "rejected"]
    failure: str | None = None  # why it is rejected; then the rest says nothing
    objective: float | None = None
    bound: float | None = None
    tolerance: float = 0.0  # by which a solution may beat an optimal one
    decimal: bool = False  # whether the weights count at their decimal value, and not as floats
    randomised: bool = False  # whether it rests on a test that errs with a chance of at most 2^-100
    steps: int = 0
    members: list[Any] = field(default_factory=list, repr=False)

    @property
    def valid(self) -> bool:
        return self.status != "rejected"

    def __bool__(self) -> bool:
        return self.valid

    def __str__(self) -> str:
        if not self.valid:
            return f"rejected: {self.failure}"
        # Half a percent more, so that three digits are never less.
        within = f", to within {1.005 * self.tolerance:.3g}" if self.tolerance else ""
        proven = f"the optimum is {self.objective}{within}"
        if self.status == "bounded":
            proven = f"a solution has {self.objective}, and none is better than {self.bound}"
        return f"valid: {proven}" + "; a randomised test errs with a chance under 2^-100" * self.randomised


def verify(
    problem: Problem, proof: str | os.PathLike[str], on_progress: Callable[[Checking], object] | None = None
) -> Verdict:
    """Check a file that `solve(proof=…)` wrote. `on_progress` is called now and then, and may raise."""
    check_problem(problem)
    began = reported = time.perf_counter()
    try:
        stream = Path(proof).open("rb")  # noqa: SIM115
    except (OSError, TypeError, ValueError) as error:
        raise InputError(f"cannot read {proof}: {getattr(error, 'strerror', 'it is not a path')}") from None

    def tick() -> None:
        nonlocal reported
        if on_progress and (now := time.perf_counter()) - reported >= _PROGRESS_SECONDS:
            reported = now
            share = stream.tell() / os.fstat(stream.fileno()).st_size if steps else 0.0
            on_progress(Checking(share, now - began))

    steps: Steps | None = None  # while the file is hashed
    with stream, np.errstate(all="ignore"):
        if not stream.seekable():
            raise InputError(f"cannot read {proof}: a proof is read twice, so it has to be a file")
        try:
            return _checked(problem, steps := Steps(stream, tick))
        except (Rejected, MemoryError) as failure:
            reason = failure if isinstance(failure, Rejected) else "there is not enough memory to check it"
            place = f"step {steps.count}" + f" ({steps.rule})" * bool(steps.rule) + ": " if steps else ""
            return Verdict(status="rejected", failure=f"{place}{reason}")


def _checked(problem: Problem, steps: Steps) -> Verdict:
    given = Weighed(problem)
    n, low, high, divided = given.n, given.low, given.high, given.divided
    require(steps.advance() == "claim", "it does not begin with a claim")
    require(steps.get("problem") == given.digest(), "it is for other weights, sizes or constraints")
    solution = steps.array("solution", "u1", n, most=given.parts - 1)
    sizes = np.bincount(solution, minlength=given.parts)[0 if divided else 1 :]
    feasible = low <= sizes.min() and sizes.max() <= high and (given.known * (2 * solution - 1) >= 0).all()
    require(feasible, "its solution is not one of this problem")
    solution = solution if divided else solution == 1
    grid = Grid(given, steps)
    merit = grid.merit(solution)
    goal: Any = math.inf if steps.get("goal") is None else steps.whole("goal", -(2**60), 2**60)
    objective, bound, optimal = grid.outcome(solution, merit, goal)
    require(optimal or not steps.whole("optimal", 0, 1), "its goal leaves room for a better solution")

    def meet(other: Any) -> None:
        require(grid.merit(other) <= merit + grid.slack, "it leads to a better solution than the claim's")

    pair = symmetric(n, grid.tails, grid.heads, grid.pair)
    root = Function(pair, grid.vertex, 0, low, high, np.arange(n))
    if goal < math.inf and divided:  # the weight between the parts is the total, less that inside them
        unit = steps.whole("unit", 1, min(2**53 // (int(np.abs(grid.pair).sum()) + 1), 2**20))
        inside = unit * (goal - int(grid.pair.sum()))
        Partitions(-unit * pair, low, high, steps, meet).close(np.zeros(n, np.int64), given.parts, inside)
    elif goal < math.inf:  # the cut of S is the degrees of S, less twice the weight inside it
        root = Function(-2 * pair, root.degree, 0, low, high, root.free) if given.cut else root
        Tree(root, given.known, goal, meet).close(steps)
    steps.finish()
    return Verdict(
        status="optimal" if optimal else "bounded",
        objective=objective,
        bound=bound,
        tolerance=grid.tolerance,
        decimal=grid.decimal,
        randomised=steps.randomised,
        steps=steps.count,
        members=problem.members(solution),
    )
