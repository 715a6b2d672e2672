"""Close the sizes with the solver, the easiest first, so that a time limit leaves few of them open."""

import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from exactml.estimators.fitting.ledger import Ledger
from exactml.problems.results import Result
from exactml.solver.api import reaching, solve

_LEAST_TURN = 0.1  # seconds
_PATIENCE = 3  # a size's turn is so many times what it is expected to take
_SETBACK = 2  # and if that is not enough, it is expected to take so many times its turn


class Proof:
    """The order depends on the clock. What is proven, and the size that is chosen, do not.

    `left` gives the seconds that remain, `on_better` is told of each set that raises the best score, and
    `options` are those of `solve`.
    """

    def __init__(
        self, ledger: Ledger, left: Callable[[], float], on_better: Callable[[Any], None], **options: Any
    ) -> None:
        self._ledger, self._left, self._on_better, self._options = ledger, left, on_better, options
        self._cost = np.full(len(ledger.solved), np.nan)  # the log of the seconds that a size took, or will

    def run(self) -> None:
        ledger = self._ledger
        while ledger.open.any() and self._left() > 0:
            place, expected = self._easiest()
            turn, began = max(_LEAST_TURN, _PATIENCE * expected), time.perf_counter()
            self._attempt(place, turn if np.count_nonzero(ledger.open) > 1 else math.inf)
            taken = time.perf_counter() - began
            self._cost[place] = math.log(_SETBACK * turn if ledger.open[place] else max(taken, 1e-6))

    def _easiest(self) -> tuple[int, float]:
        """A size is expected to cost what its neighbours did, and the ends of the range to be easy."""
        places, best = np.flatnonzero(self._ledger.open), self._ledger.best[0]
        tried = np.flatnonzero(~np.isnan(self._cost))
        if not len(tried):
            return int(best if best in places else places[0]), 0.0
        for end in (places[0], places[-1]):
            if not tried[0] <= end <= tried[-1]:
                return int(end), math.exp(self._cost[tried].min())
        expected = np.interp(places, tried, self._cost[tried])
        return int(places[expected.argmin()]), math.exp(expected.min())

    def _attempt(self, place: int, seconds: float) -> None:
        ledger, scoring = self._ledger, self._ledger.scoring
        problem, needed = scoring.problem(int(scoring.sizes[place])), float(ledger.needed[place])
        deadline = time.perf_counter() + seconds

        def record(result: Result) -> None:
            ledger.tighten(np.nextafter(scoring.base + problem.sense * result.bound, np.inf), place)
            ledger.solved[place] = result.status == "optimal"
            ledger.randomised |= result.randomised
            if ledger.offer(mask := problem.mask(result.members)):
                self._on_better(mask)

        def options() -> dict[str, Any]:
            return self._options | {"stop": lambda: self._left() <= 0 or time.perf_counter() > deadline}

        if ledger.leader(place) is None and needed > -math.inf:
            record(reaching(problem, problem.sense * (needed - scoring.base), **options()))
        if ledger.open[place] and not options()["stop"]():
            start = ledger.leader(place)
            record(solve(problem, start=None if start is None else problem.members(start), **options()))
