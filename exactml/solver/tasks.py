"""The seam between a run and the engines: a solution is either one set, or several parts."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import NDArray

from exactml.base.arrays import Mask
from exactml.problems import Partition
from exactml.problems.sizes import as_sizes
from exactml.solver.core.schedule import Search, Steps, finish
from exactml.solver.core.solutions import Solutions
from exactml.solver.core.state import SearchState
from exactml.solver.scaling import Scaled
from exactml.solver.search import choice

if TYPE_CHECKING:
    from exactml.solver.cpsat.formulation import Formulation


class Task(Protocol):
    """What a run asks of the engines for one kind of solution."""

    @property
    def target(self) -> float: ...

    def offer(self, solution: Any) -> None: ...

    def offer_any(self) -> None: ...

    def members(self, labels: NDArray[Any], solution: Any) -> list[Any]: ...

    def search(self, state: SearchState) -> Search:
        """Offer every solution that matters."""

    def last_resort(self, state: SearchState) -> Steps[object]:
        """A quick answer for a run that was stopped before it had one."""

    def program(self) -> tuple["Formulation", list[Any], Any, float]:
        """The integer program and each vertex's variables, with any solution and its value there."""


class _Selecting:
    """The task for every family whose solution is one set."""

    def __init__(self, scaled: Scaled, best: Solutions) -> None:
        self._scaled, self._best = scaled, best
        self._selection = scaled.whole.fix(scaled.known())

    @property
    def target(self) -> float:
        return self._best.target(self._selection)

    def offer(self, solution: Mask) -> None:
        self._best.offer(self._selection, solution[self._selection.free])

    def offer_any(self) -> None:
        selection = self._selection
        self._best.offer(selection, selection.largest(np.zeros(selection.m)))

    def members(self, labels: NDArray[Any], solution: Mask) -> list[Any]:
        return labels[solution].tolist()

    def search(self, state: SearchState) -> Search:
        return choice.search(self._selection, state)

    def last_resort(self, state: SearchState) -> Steps[object]:
        return self._selection.minority and (yield from choice.last_resort(self._selection, state))

    def program(self) -> tuple["Formulation", list[Any], Mask, float]:
        from exactml.solver.cpsat.formulation import formulate

        # Only the sizes asked for: a user's constraints may tell a set from its mirror image.
        problem = self._scaled.problem
        whole = replace(self._scaled.whole, sizes=as_sizes(problem.k, problem.n))
        program = finish(formulate(whole))
        for member, known in zip(program.members, self._scaled.known().tolist(), strict=True):
            if known:
                program.model.add(member == int(known > 0))
        sample = whole.largest(np.zeros(whole.m))
        return program, program.members, sample, whole.value(sample)


def task_for(scaled: Scaled, best: Solutions) -> Task:
    if isinstance(scaled.problem, Partition):
        from exactml.solver.parts.engines import Dividing

        return Dividing(scaled.problem, scaled, best)
    return _Selecting(scaled, best)
