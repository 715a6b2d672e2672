"""One subproblem. It shrinks and closes through these methods alone, each of which takes a reason."""

import math

import numpy as np

from exactml.solver.core.claims import Bounded, Fixed, Reason
from exactml.solver.core.selection import Fixings, Selection
from exactml.solver.core.state import SearchState


class Node:
    """`selection` holds every solution of the subproblem that still matters; `bound` limits their values."""

    def __init__(self, selection: Selection, state: SearchState, bound: float = math.inf) -> None:
        self.selection = selection
        self.state = state
        self.bound = bound
        self._settle_if_trivial()

    @property
    def target(self) -> float:
        return self.state.best.target(self.selection)

    @property
    def closed(self) -> bool:
        return self.bound == -math.inf or self.bound < self.target

    def limit(self, bound: float, reason: Reason) -> None:
        if bound < self.bound:
            self.state.announce(Bounded(self.selection, reason, bound))
            self.bound = bound

    def fix(self, fixings: Fixings, reason: Reason) -> None:
        self.state.announce(Fixed(self.selection, reason, self.target, fixings))
        self.selection = self.selection.fix(fixings)
        self._settle_if_trivial()

    def close(self, reason: Reason) -> None:
        """Every solution that reaches the target has been offered."""
        self.state.exhausted(self.selection, reason)
        self.bound = -math.inf

    def _settle_if_trivial(self) -> None:
        selection = self.selection
        if selection.minority == 0:
            self.state.best.offer(selection, np.full(selection.m, selection.low > 0))
        if selection.minority <= 0:
            self.close(Reason("trivial"))
