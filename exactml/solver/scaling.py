"""A user's problem as a selection for the engines, and the engines' bounds in the user's terms."""

import math
from functools import cached_property

import numpy as np

from exactml.base.arrays import blocks
from exactml.problems import Problem
from exactml.solver.core.selection import Fixings, Selection
from exactml.solver.grid import on_grid

_ROUNDINGS = 1 + 1e-12  # covers those in turning a gap into the objective's units
_FAR = 2.0**52  # more than any two values differ by
_CLEARANCE = 1e-11  # more than those, as a share
_SUMMING = 1 + 1e-7  # covers those in a sum of 10^8 weights of one sign


class Scaled:
    """`whole` has the problem's solutions in the same order of merit, up to `precision`."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        grid = on_grid(problem)
        self.precision = grid.precision
        self.whole = Selection.whole(*problem.reduced(grid.pairs, grid.vertex), problem.sizes)
        self._faithful_gap = problem.resolution.outliers.faithful_gap

    @property
    def step(self) -> float | None:
        """What one unit of value is worth in the objective, where that holds exactly."""
        return None if self.precision.error or self._faithful_gap < math.inf else self._worth(1)

    def known(self) -> Fixings:
        """The fixings that `include` and `exclude` ask for."""
        problem = self.problem
        return problem.mask(problem.include).astype(np.int8) - problem.mask(problem.exclude)

    def bound(self, objective: float, lead: float | None) -> float:
        """A limit on the optimum, given the best objective found.

        `lead` is the most by which another solution's value can exceed that one's; None once it is proven.
        """
        gap = self.precision.tolerance
        if lead is not None:
            gap = max(gap, np.floor(lead) + self.precision.error)
        if gap == 0:
            return objective
        gap = math.nextafter(self._worth(gap) * _ROUNDINGS, math.inf)
        sense, integral = self.problem.sense, self.problem.integral
        if gap >= self._faithful_gap:
            limit = math.inf
        elif integral:
            limit = sense * objective + math.floor(gap)
        else:
            gap += self.problem.terms * self.problem.resolution.decimal_error
            # One step outwards for the rounding of the objective, and one for that of the sum.
            limit = math.nextafter(math.nextafter(sense * objective, math.inf) + gap, math.inf)
        if lead is not None or limit == math.inf:
            limit = min(limit, math.floor(self._ceiling) if integral else self._ceiling)
        return sense * limit

    def lead_short_of(self, objective: float, wanted: float) -> float:
        """A lead over a solution of this objective whose `bound` is still worse than `wanted`.

        Too large a one would only give a bound that is of no use.
        """
        gap = min(self.problem.sense * (wanted - objective), self._faithful_gap, self._worth(_FAR))
        gap -= (
            _CLEARANCE * (abs(gap) + abs(objective))
            + self.problem.terms * self.problem.resolution.decimal_error
        )
        return float(np.ceil(gap / self._worth(1) - 2 * self.precision.error - self.precision.tolerance)) - 1

    @cached_property
    def _ceiling(self) -> float:
        """No objective, taken as one to maximise, exceeds the sum of all the favourable weights."""
        problem = self.problem
        favourable = sum((problem.sense * block).clip(min=0).sum() for block in blocks(problem.pairs.values))
        total = float(favourable / 2 + problem.vertex_weights.clip(min=0).sum())
        return total if problem.integral and total < 2**52 else total * _SUMMING

    def _worth(self, units: float) -> float:
        return self.problem.resolution.worth(units * self.precision.step)
