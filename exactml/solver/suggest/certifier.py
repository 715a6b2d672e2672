"""From a relaxation to an ellipsoid: how long to descend, how large a cushion, and how far to raise y.

These choices affect only how tight the ellipsoid is. `ellipsoid.enclose` alone answers for its truth.
"""

import math
from typing import NamedTuple

from exactml.solver.core.schedule import Search, Steps
from exactml.solver.core.solutions import Solutions
from exactml.solver.prove.ellipsoid import Ellipsoid, enclose
from exactml.solver.suggest.lowrank import LowRank

# Cushions, in the relaxation's unit.
_FIRST_CUSHION = 0.008
_MOST_CUSHION = 0.07
# A cushion may cost the bound these shares: of its gap, of a typical weight, and of the reference's hold.
_GAP_SHARE = 0.23
_GAP_SHARE_WITH_CUTS = 0.06
_WEIGHT_SHARE = 0.25
_HOLD_SHARE = 0.4  # any more, and the vectors would rather turn away from the reference together
_WEAK_HOLD = 0.02  # as the cushion that it allows

_SETTLED = 0.006  # the norm of the residuals at which more descent gains nothing
_SMALL_RESIDUAL = 0.035  # below it, the shift that S needs goes with the residual's square
_LONGEST_CENTRE = 1.02  # squared, for each vertex
_CLOSING_SHARE = 0.8  # of what a closed node has to spare, spent on a shift
_MOST_SHIFTS = 40  # doublings before the multipliers are given up on
_ROUNDING_SHARE = 0.06  # of the gap, spent on making an ellipsoid rounder before it is listed
_ROUNDING_SHARE_WITH_CUTS = 0.26


class Effort(NamedTuple):
    """The arguments of `LowRank.improve` for one round."""

    updates: int
    iterations: int
    firmness: float = 1.0


def factoring_work(m: int) -> float:
    return 60 + m**2 / 500 + m**3 / 100_000


class Certifier:
    def __init__(self, relaxation: LowRank, best: Solutions) -> None:
        self.relaxation = relaxation
        self.ellipsoid: Ellipsoid | None = None
        self._best = best
        self._cushion = 0.0
        self._shift = 0.0

    @property
    def _target(self) -> float:
        """Without the selection's base, like the relaxation's values and the ellipsoid's."""
        selection = self.relaxation.selection
        return self._best.target(selection) - selection.base

    @property
    def gap(self) -> float:
        """An estimate of what the relaxation, solved exactly, leaves above the target."""
        return self.relaxation.estimate - self._target

    @property
    def weak_reference(self) -> bool:
        """Whether the vertices have all but a mirror symmetry, so that they could turn together."""
        return self._most_shift() < _WEAK_HOLD * self.relaxation.unit

    @property
    def diverged(self) -> bool:
        """Whether the ellipsoid is further from the estimate than any two solutions are from each other.

        Vectors that have all lined up with the reference at a wrong size cannot move, and their multipliers
        then grow for ever.
        """
        selection = self.relaxation.selection
        span = selection.m * (1 + math.sqrt(selection.squares.sum())) + abs(selection.vertex).sum()
        return self.ellipsoid is not None and self.ellipsoid.bound - self.relaxation.estimate > span

    def descend(self, effort: Effort, excess: float) -> Steps[bool]:
        """Improve the multipliers, for at least about as long as certifying them takes.

        `excess` is the proven bound's lead over the target. Returns False if the numbers broke down.
        """
        relaxation, m = self.relaxation, self.relaxation.selection.m
        self.ellipsoid = None
        spent = 0.0
        while True:
            self._cushion = self._next_cushion(excess)
            for work in relaxation.improve(effort.updates, effort.iterations, self._cushion, effort.firmness):
                spent += work
                yield work
            if not math.isfinite(relaxation.estimate + relaxation.residual):
                return False
            if spent > factoring_work(m) or relaxation.residual * math.sqrt(m) < _SETTLED * relaxation.unit:
                return True

    def certify(self) -> Search:
        """Raise y until S is positive definite and its centre is no longer than a sign vector.

        The bound's slope in the shift is m - ‖c‖², so that is where it is least.
        """
        relaxation, m = self.relaxation, self.relaxation.selection.m
        quadratic = relaxation.quadratic()
        self._shift = self._first_shift()
        for _ in range(_MOST_SHIFTS):
            self.ellipsoid = enclose(quadratic, relaxation.diagonal + self._shift)
            yield factoring_work(m)
            if self.ellipsoid and self.ellipsoid.centre @ self.ellipsoid.centre < _LONGEST_CENTRE * m:
                return
            self._shift = max(2 * self._shift, 0 if self.ellipsoid else relaxation.residual / 4)
            self.ellipsoid = None

    def rounder(self) -> Ellipsoid | None:
        """A larger ellipsoid than the last, but one that is quicker to list."""
        if self.ellipsoid is None:
            return None
        relaxation = self.relaxation
        share = _ROUNDING_SHARE_WITH_CUTS if relaxation.iterate.cuts.size else _ROUNDING_SHARE
        extra = min(share * (self.ellipsoid.bound - self._target) / relaxation.spread, self._most_shift())
        rounder = enclose(relaxation.quadratic(), relaxation.diagonal + self._shift + max(extra, 0))
        return rounder if rounder and rounder.widening < math.inf else None

    def _most_shift(self) -> float:
        return _HOLD_SHARE * self.relaxation.hold / self.relaxation.selection.m

    def _next_cushion(self, excess: float) -> float:
        relaxation = self.relaxation
        most = min(_MOST_CUSHION * relaxation.unit, self._most_shift())
        if relaxation.iterate.cuts.size:
            return min(most, _GAP_SHARE_WITH_CUTS * max(excess, 0) / relaxation.spread)
        if math.isfinite(relaxation.estimate):
            price = max(_GAP_SHARE * self.gap, _WEIGHT_SHARE * relaxation.typical_weight)
            return min(most, price / relaxation.spread)
        if relaxation.iterate.products.size:
            return _MOST_CUSHION * relaxation.unit
        return min(most, _FIRST_CUSHION * relaxation.unit)

    def _first_shift(self) -> float:
        relaxation = self.relaxation
        needed = relaxation.residual * min(1, relaxation.residual / (_SMALL_RESIDUAL * relaxation.unit))
        needed = max(needed / 4 if relaxation.iterate.cuts.size else needed, 1e-6 * relaxation.unit)
        shift = max(self._cushion, needed)
        if self.gap < 0:  # spend no more than leaves the node closed
            return max(min(shift, -_CLOSING_SHARE * self.gap / relaxation.spread), needed / 2)
        return shift
