"""Close the sizes with the solver, the easiest first, so that a time limit leaves few of them open."""

import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from exactml.estimators.fitting.ledger import Ledger
from exactml.estimators.fitting.spans import FILLED_UP_TO, Span
from exactml.problems import Problem
from exactml.problems.results import Result
from exactml.solver.api import reaching, solve

_PATIENCE = 3  # an attempt's turn is so many times what it is expected to take
_SETBACK = 2  # and if that is not enough, it is expected to take so many times its turn
_LEAST_STEP = 0.03  # seconds, and then for each entry of a matrix: a few times what the easiest solves take
_ENTRY_SECONDS = 1e-6
_LAST_SHARE = 0.2  # of the time, in which the sizes that will stay open get their bounds


class Proof:
    """The order depends on the clock. What is proven, and the size that is chosen, do not.

    `left` gives the seconds that remain, `on_better` is told of each set that raises the best score, and
    `options` are those of `solve`.
    """

    def __init__(
        self, ledger: Ledger, left: Callable[[], float], on_better: Callable[[Any], None], **options: Any
    ) -> None:
        self._ledger, self._left, self._on_better = ledger, left, on_better
        self._options = options | {"stop": self._is_over}
        self._cost = np.full(len(ledger.solved), np.nan)  # the log of the seconds that a size took, or will
        weights = ledger.scoring.weights
        self._step = _LEAST_STEP + _ENTRY_SECONDS * (
            weights.n**2 if weights.n <= FILLED_UP_TO else weights.values.size
        )
        self._deadline = math.inf  # of the attempt under way

    def run(self) -> None:
        """Each attempt takes on as many sizes as are expected to fit in one step, or else one."""
        ledger, reserve = self._ledger, _LAST_SHARE * self._left()
        while ledger.open.any() and (left := self._left()) > 0:
            place, expected = self._easiest()
            turn, began = _PATIENCE * max(self._step, expected), time.perf_counter()
            if left - turn < reserve < math.inf:
                self._survey()
                reserve = math.inf
                continue
            self._deadline = began + turn if np.count_nonzero(ledger.open) > 1 else math.inf
            at = self._attempt(place, int(self._step / expected))
            seconds = _SETBACK * turn if ledger.open[at].any() else time.perf_counter() - began
            self._cost[at] = math.log(max(seconds, 1e-6) / (at.stop - at.start))

    def _survey(self) -> None:
        """Give a short turn to the sizes that have had none, so that their bounds are of some use."""
        ledger = self._ledger
        untried = ledger.open & np.isnan(self._cost) & np.isfinite(ledger.needed)
        for start, stop in np.flatnonzero(np.diff(untried, prepend=False, append=False)).reshape(-1, 2):
            if self._left() > 0:
                self._deadline = time.perf_counter() + self._step
                self._attempt_span(self._span(slice(start, stop)))

    def _easiest(self) -> tuple[int, float]:
        """An open size and its expected cost, which is that of its neighbours.

        First come the best size, the widest spans beside it, whose optima lie next to the best set, and the
        ends of the range.
        """
        places, best = np.flatnonzero(self._ledger.open), self._ledger.best[0]
        tried = np.flatnonzero(~np.isnan(self._cost))
        if not len(tried):
            return int(best if best in places else places[0]), self._step
        for beside in (best - 1, best + 1):
            if beside in places and beside not in tried:
                return beside, self._step / len(self._cost)
        for end in (places[0], places[-1]):
            if not tried[0] <= end <= tried[-1]:
                return int(end), self._step
        expected = np.interp(places, tried, self._cost[tried])
        return int(places[expected.argmin()]), math.exp(expected.min())

    def _attempt(self, place: int, width: int) -> slice:
        """Work on up to so many open sizes around this one, and return which."""
        ledger = self._ledger
        barred = np.flatnonzero(~ledger.open | (ledger.found >= ledger.needed))
        first, last = (
            barred[barred <= place].max(initial=-1) + 1,
            barred[barred >= place].min(initial=len(self._cost)),
        )
        width = min(width, last - first)
        while width > 1:
            start = int(np.clip(place - width // 2, first, last - width))
            if not (span := self._span(slice(start, start + int(width)))).hopeless:
                self._attempt_span(span)
                return span.at
            width //= 2
        self._attempt_one(place)
        return slice(place, place + 1)

    def _span(self, at: slice) -> Span:
        return Span(self._ledger.scoring, at, self._ledger.needed[at], self._ledger.found[at])

    def _attempt_span(self, span: Span) -> None:
        problem, objective = span.pose()
        result = reaching(problem, objective, **self._options)
        self._record(problem, result, span.limits(result.bound), span.at)

    def _attempt_one(self, place: int) -> None:
        """Show that this size cannot reach the best score or, if it can, solve it."""
        ledger, scoring = self._ledger, self._ledger.scoring
        problem, needed = scoring.problem(int(scoring.sizes[place])), float(ledger.needed[place])

        def record(result: Result) -> None:
            ledger.solved[place] = result.status == "optimal"
            self._record(problem, result, scoring.base + problem.sense * result.bound, place)

        if ledger.leader(place) is None and needed > -math.inf:
            record(reaching(problem, problem.sense * (needed - scoring.base), **self._options))
        if ledger.open[place] and not self._is_over():
            start = ledger.leader(place)
            record(solve(problem, start=None if start is None else problem.members(start), **self._options))

    def _record(self, problem: Problem, result: Result, limits: Any, at: slice | int) -> None:
        self._ledger.tighten(np.nextafter(limits, np.inf), at)
        self._ledger.randomised |= result.randomised
        if self._ledger.offer(mask := problem.mask(result.members)):
            self._on_better(mask)

    def _is_over(self) -> bool:
        return self._left() <= 0 or time.perf_counter() > self._deadline
