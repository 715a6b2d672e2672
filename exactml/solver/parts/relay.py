"""Searches of selections on a partition's behalf."""

import math
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

import numpy as np

from exactml.base.arrays import Mask
from exactml.problems.partition import Numbered, Partition
from exactml.solver.core.claims import Claim
from exactml.solver.core.schedule import Search
from exactml.solver.core.selection import Selection
from exactml.solver.core.solutions import Found, Precision, Solutions
from exactml.solver.core.state import SearchState
from exactml.solver.parts.division import Division
from exactml.solver.search import choice

_PRODUCTS_UP_TO = 0.4  # k/m: without x_i x_j ≥ 0, a relaxation gains by mixing parts with either sign


class Goal:
    """The run's best solutions, in the terms of divisions, whose values are `unit` times theirs."""

    def __init__(self, problem: Partition, best: Solutions, whole: Selection, unit: float) -> None:
        self.best = best
        self.unit = unit
        self._problem = problem
        self._whole = whole

    @property
    def target(self) -> float:
        return self.unit * self.best.target(self._whole)

    @property
    def incumbent(self) -> Numbered:
        return self.best.found[0].solution

    def offer(self, division: Division, numbered: Numbered) -> bool:
        solution = division.lift(numbered)
        if self._problem.misfit(solution) is not None:
            raise RuntimeError("a search offered a part of the wrong size")
        return self.best.keep(Found(division.value(numbered) / self.unit, self._problem.oriented(solution)))


class Relay(Solutions):
    """Stands for the best solutions in a search of a selection, and hands on each set at the target."""

    def __init__(
        self, m: int, target: Callable[[], float], take: Callable[[Mask, float], bool], count: int
    ) -> None:
        super().__init__(Precision(np.zeros(m), 0.0, 0.0), lambda *_: 0.0, count=count)
        self.found = [Found(-math.inf, np.zeros(m, dtype=bool))]  # a start for the heuristics
        self._target = target
        self._take = take

    @property
    def wants_one_value(self) -> bool:
        return False

    def target(self, selection: Selection) -> float:
        return self._target()

    def offer(self, selection: Selection, chosen: Mask, value: float | None = None) -> bool:
        value = selection.value(chosen) if value is None else float(value)
        return value >= self._target() and self._take(selection.lift(chosen), value)


def search(
    selections: list[Selection],
    relay: Relay,
    state: SearchState,
    threads: int,
    limit: Callable[[float], None],
    placed: Callable[[Claim], Claim],
) -> Search:
    """Hand on every set that reaches the target. `limit` is told bounds on those not yet handed on.

    `placed` says what each claim is about.
    """
    # The spectral test starts from a best solution, and a relay has none.
    tactics = replace(state.tactics, spectral=False, products_up_to=_PRODUCTS_UP_TO)
    settings = replace(state.settings, engine="bnb", presolve=True, tactics=tactics)
    if settings.on_claim:
        settings = replace(settings, on_claim=lambda claim: state.announce(placed(claim)))
    selections = [selection for selection in selections if selection.sizes]
    for selection in selections:
        inner = state.apart(math.inf, threads)
        inner.best, inner.settings, inner.tactics = relay, settings, tactics
        try:
            with closing(choice.search(selection, inner)) as steps:
                for work in steps:
                    if inner.bound < relay.target(selection):
                        break
                    if selection is selections[-1]:
                        limit(inner.bound)
                    yield work
        finally:
            inner.engine = state.engine
            state.absorb(inner)
