"""One solve: scale a problem, drive an engine until it ends or is stopped, and report in the user's terms."""

import math
import time
from bisect import bisect_left
from contextlib import closing
from dataclasses import replace

import numpy as np

from exactml.problems import Problem, check_problem
from exactml.problems.results import Progress, Ranking, Result, Solution, Status
from exactml.solver.core.schedule import finish
from exactml.solver.core.solutions import Found, Solutions
from exactml.solver.core.state import SearchState
from exactml.solver.scaling import Scaled
from exactml.solver.search.threads import blas_threads
from exactml.solver.settings import Settings
from exactml.solver.tasks import task_for

_THREADED_BLAS_FROM = 1000  # vertices: smaller products lose more in waking threads than they gain


class Run:
    def __init__(self, problem: Problem, settings: Settings, count: int = 1, only_ties: bool = False) -> None:
        check_problem(problem)
        self._began = self._reported = time.perf_counter()
        self._problem = problem
        self._tightest = math.inf  # of the bounds reported, as upper ones
        self._scored: tuple[Found, float] | None = None
        start = None if settings.start is None else problem.feasible_mask(settings.start, "start")
        self._scaled = scaled = Scaled(problem)
        self._recorder = None
        if settings.proof is not None:
            from exactml.solver.recording import Recorder

            self._recorder = Recorder(scaled, settings)
            settings = self._recorder.settings
        self._settings = settings
        self.best = Solutions(
            scaled.precision, problem.lead, count=count, only_ties=only_ties, mirrored=problem.mirrored
        )
        self._state = SearchState(self.best, settings)
        self._task = task_for(scaled, self.best)
        if self._recorder:
            self._recorder.follow(self._task)
        if start is not None:
            self._task.offer(start)
        self.start = next(iter(self.best.found), None)
        self._task.offer_any()
        self._arbitrary = None if self.start else self.best.found[0]

    def ignore_below(self, objective: float) -> None:
        """Leave out the solutions that are worse than this. The bound allows for them."""
        value, solution = self.best.found[0]
        self.best.floor = value + self._scaled.lead_short_of(self._problem.score(solution), objective) + 1

    def finish(self) -> Result:
        if self._recorder is None:
            return self._searched()
        with closing(self._recorder):
            result = self._searched()
            solution = self._problem.oriented(self.best.found[0].solution)
            self._recorder.write(solution, self._task.target, result.status == "optimal", self._proven())
        return result

    def _searched(self) -> Result:
        state = self._state
        status: Status | None = None
        search = self._task.search(state)
        with blas_threads(state.threads if self._problem.n >= _THREADED_BLAS_FROM else 1):
            try:
                for _ in search:
                    if self._proven() or (status := self._reason_to_stop()):
                        break
            finally:
                search.close()
        if status and self.best.found[0] is self._arbitrary:
            finish(self._task.last_resort(state))
        if status is None or self._proven():
            state.prove(-math.inf)
            precision, ignored_lead = self._scaled.precision, self.best.floor - 1 - self.best.found[0].value
            status = "interrupted" if ignored_lead + precision.error > precision.tolerance else "optimal"
        progress = self._progress(proven=status == "optimal")
        if progress.gap == 0 and self.best.count == 1:
            status = "optimal"
        members = self._problem.members(self._problem.oriented(self.best.found[0].solution))
        return Result(**vars(progress), status=status, members=members, randomised=state.randomised)

    def ranking(self) -> Ranking:
        problem, result = self._problem, self.finish()
        masks = [problem.oriented(found.solution) for found in self.best.found]
        scored = list(zip(problem.scores(masks), masks, strict=True))
        if problem.resolution.tolerance:  # ties may be in any order so far
            scored.sort(key=lambda entry: -problem.sense * entry[0])
        masks = [mask for _, mask in scored]
        labels = np.fromiter(problem.labels, dtype=object, count=problem.n)  # one object for all the lists
        solutions = tuple(Solution(self._task.members(labels, mask), objective) for objective, mask in scored)
        ties = bisect_left(masks, True, key=lambda mask: problem.advantage(masks[0], mask) > 0)
        margin = problem.advantage(masks[0], masks[1]) if len(masks) > 1 else None
        return Ranking(
            solutions, replace(result, **vars(solutions[0])), ties, ties == self.best.count, margin
        )

    def _proven(self) -> bool:
        return self._state.bound < self._task.target

    def _reason_to_stop(self) -> Status | None:
        settings, now = self._settings, time.perf_counter()
        if settings.on_progress and now - self._reported >= settings.tactics.progress_seconds:
            settings.on_progress(self._progress(proven=False))
            self._reported = time.perf_counter()
        if self.best.refuted or settings.stopped():
            return "interrupted"
        if settings.time_limit is not None and now - self._began >= settings.time_limit:
            return "time_limit"
        return None

    def _progress(self, proven: bool) -> Progress:
        state, sense = self._state, self._problem.sense
        # First, or another thread could lower it past a solution that is not in `best`.
        limit = max(state.bound, self.best.floor - 1)
        best = self.best.found[0]
        if self._scored is None or self._scored[0] is not best:
            self._scored = best, self._problem.score(best.solution)
        objective = self._scored[1]
        bound = self._scaled.bound(objective, None if proven else limit - best.value)
        self._tightest = min(self._tightest, sense * bound)
        return Progress(
            objective=objective,
            bound=sense * max(sense * objective, self._tightest),
            engine=state.engine,
            nodes=state.nodes,
            seconds=time.perf_counter() - self._began,
        )
