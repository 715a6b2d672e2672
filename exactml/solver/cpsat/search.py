"""Prove a selection with OR-Tools CP-SAT."""

import math
import threading
from concurrent.futures import Future, wait
from queue import SimpleQueue

import numpy as np
from ortools.sat.python import cp_model

from exactml.base.arrays import Mask
from exactml.solver.core.claims import Reason
from exactml.solver.core.schedule import Steps
from exactml.solver.core.selection import Selection
from exactml.solver.core.state import SearchState
from exactml.solver.cpsat.formulation import Formulation, formulate

_POLL_SECONDS = 0.02
_STOP_POLLS = 10  # after so many, a solver that has not noticed the stop is left to end by itself
_WORK_PER_SECOND = 1e6  # of CP-SAT's deterministic time
_WORK_PER_RUN = 10_000  # which that time leaves out
_REPORTED_ERROR = 2.0**-44  # of the total weight: hundreds of times the rounding of a sum and a product


class Program:
    """One model, which can be solved again on a larger budget."""

    def __init__(self, selection: Selection, state: SearchState, workers: int) -> None:
        self.bound = math.inf  # CP-SAT's last
        self._selection = selection
        self._state = state
        self._workers = workers
        self._formulation: Formulation | None = None

    def search(self, budget: float = math.inf) -> Steps[bool]:
        """Return whether every solution that matters has been offered.

        One optimum is not always enough: several may be wanted, or rounding may hide which is best. So each
        is forbidden in turn, until the best of the rest falls short of the target.
        """
        selection, state = self._selection, self._state
        if self._formulation is None:
            self._formulation = yield from formulate(selection)
        model, members = self._formulation.model, self._formulation.members
        while True:
            run = _Run(self._formulation, selection, state, budget, self._workers)
            status = yield from run.watch()
            self.bound = run.bound
            budget -= run.work
            if status == cp_model.MODEL_INVALID:
                raise RuntimeError(f"CP-SAT refused the model: {model.validate()}")
            if status == cp_model.INFEASIBLE or run.bound < state.best.target(selection):
                state.exhausted(selection, Reason("cpsat"))
                return True
            if status == cp_model.OPTIMAL:
                taken = map(run.solver.boolean_value, members)
                # Another set of one size lacks some member, but a larger one may have them all.
                changes = zip(members, taken, strict=True)
                model.add_bool_or([~x if was else x for x, was in changes if was or selection.ranged])
            if status != cp_model.OPTIMAL or budget <= 0:
                return False


class _Run(cp_model.CpSolverSolutionCallback):
    """One call of CP-SAT, on a thread of its own, since it cannot pause. Only `watch` touches the state."""

    def __init__(
        self, program: Formulation, selection: Selection, state: SearchState, budget: float, workers: int
    ) -> None:
        super().__init__()
        self.bound = math.inf  # CP-SAT's own reads 0 until it has one
        self.work = 0.0
        self.solver = cp_model.CpSolver()
        self.solver.best_bound_callback = self._tighten
        self._program = program
        self._selection = selection
        self._state = state
        self._target = state.best.target(selection)
        self._solutions: SimpleQueue[Mask] = SimpleQueue()
        parameters = self.solver.parameters
        parameters.absolute_gap_limit = parameters.relative_gap_limit = 0
        parameters.catch_sigint_signal = False  # its handler would remove Python's
        parameters.num_workers = workers
        parameters.random_seed = int(state.rng.integers(1 << 31))
        parameters.max_deterministic_time = budget / _WORK_PER_SECOND
        parameters.linearization_level = 2
        parameters.extra_subsolvers.append("max_lp")  # or else several workers ignore that level
        parameters.symmetry_level = 0
        parameters.use_lns = parameters.use_feasibility_jump = state.settings.local_search
        self._hint()

    def watch(self) -> Steps[cp_model.CpSolverStatus]:
        outcome: Future[cp_model.CpSolverStatus] = Future()
        threading.Thread(target=self._solve, args=(outcome,)).start()
        try:
            while not wait([outcome], _POLL_SECONDS).done:
                self._report()
                yield 0.0
        finally:
            for _ in range(_STOP_POLLS):
                self.solver.stop_search()  # one sent before the solve has begun is lost
                if wait([outcome], _POLL_SECONDS).done:
                    break
            self._target = math.inf
        if outcome.result() in (cp_model.OPTIMAL, cp_model.FEASIBLE):
            last = self._chosen(
                self.solver
            )  # with several workers it may be a tie that the callback never saw
            self._solutions.put(last)
            if outcome.result() == cp_model.OPTIMAL:
                self.bound = self._selection.value(last)
        self._report()
        self._state.nodes += self.solver.num_branches
        self.work = _WORK_PER_RUN + self.solver.deterministic_time * _WORK_PER_SECOND
        yield self.work
        return outcome.result()

    def on_solution_callback(self) -> None:
        self._solutions.put(self._chosen(self))

    def _chosen(self, source: cp_model.CpSolver | cp_model.CpSolverSolutionCallback) -> Mask:
        return np.array([source.boolean_value(x) for x in self._program.members], dtype=bool)

    def _solve(self, outcome: Future[cp_model.CpSolverStatus]) -> None:
        try:
            outcome.set_result(self.solver.solve(self._program.model, self))
        except BaseException as error:
            outcome.set_exception(error)

    def _tighten(self, objective: float) -> None:
        """CP-SAT's bound is an integer, but is reported through floats: 1 may come as 0.9999999999999999."""
        whole = np.floor(objective + 0.5 + _REPORTED_ERROR * self._program.total)
        self.bound = min(self.bound, self._selection.base + np.floor(whole / self._program.scale))
        if self.bound < self._target:
            self.solver.stop_search()

    def _report(self) -> None:
        bound = self.bound  # read first: every solution found before it is in the queue
        while not self._solutions.empty():
            self._state.best.offer(self._selection, self._solutions.get())
        if bound < self._state.best.target(self._selection):  # the driver may end the search at once
            self._state.exhausted(self._selection, Reason("cpsat"))
        self._state.prove(bound)

    def _hint(self) -> None:
        """Start from the best solution so far, if it is one of this selection's."""
        selection, model = self._selection, self._program.model
        model.clear_hints()
        best = self._state.best
        if len(best.found) != 1:
            return
        chosen = (best.found[0].solution != selection.anchor)[selection.free]
        if int(chosen.sum()) in selection.sizes:
            for x, value in zip(self._program.members, chosen.tolist(), strict=True):
                model.add_hint(x, value)
