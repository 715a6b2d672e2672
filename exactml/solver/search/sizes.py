"""Branching on a range of sizes. One target serves them all, so most close with their first bound."""

import math
from collections.abc import Callable
from contextlib import closing
from typing import NamedTuple

import numpy as np

from exactml.solver.core.claims import Split
from exactml.solver.core.schedule import Search, Steps
from exactml.solver.core.selection import Fixings, Selection
from exactml.solver.core.state import SearchState
from exactml.solver.search.frontier import RECORD_BYTES, Frontier, Lease
from exactml.solver.search.node import Node

# Searches a selection to the end, or returns what is left of it for its range to be split.
Attempt = Callable[[Selection, SearchState], Steps[Node | None]]


class Span(NamedTuple):
    bound: float
    fixings: Fixings  # from the root
    sizes: range  # of the root's solutions, so they count the vertices that are fixed as chosen

    @property
    def nbytes(self) -> int:
        return RECORD_BYTES + self.fixings.nbytes


class Splitting:
    def __init__(self, selection: Selection, state: SearchState, attempt: Attempt) -> None:
        self._top, self._state, self._attempt = selection, state, attempt
        whole = Span(math.inf, np.zeros(selection.m, np.int8), selection.sizes)
        self.frontier = Frontier([whole], dives=False)

    def search(self) -> Search:
        """The spans are taken one at a time, and threads share each."""
        with closing(self.frontier.search(self._explore)) as steps:
            for work in steps:
                self._state.prove(self.frontier.bound)
                yield work

    def _explore(self, lease: Lease[Span]) -> Steps[list[Span]]:
        span, top, state = lease.record, self._top, self._state
        if span.bound < state.best.target(top):
            return []
        selection = top.sized(span.sizes).fix(span.fixings)
        own = state.apart(span.bound, state.threads)
        with closing(self._attempt(selection, own)) as steps:
            try:
                while own.bound >= state.best.target(selection):
                    work = next(steps)
                    state.absorb(own)
                    lease.bound = own.bound
                    yield work
            except StopIteration as end:
                state.absorb(own)
                return [] if end.value is None else self._halves(span, end.value)
        return []

    def _halves(self, span: Span, node: Node) -> list[Span]:
        fixings = self._top.fixings_of(node.selection)
        left = self._top.sized(span.sizes).fix(fixings)
        chosen, middle = int(np.count_nonzero(fixings > 0)), left.sizes[len(left.sizes) // 2]
        self._state.announce(Split(left, middle))
        self._state.nodes += 1
        halves = range(chosen + middle, chosen + left.high + 1), range(chosen + left.low, chosen + middle)
        return [Span(min(span.bound, node.bound), fixings, half) for half in halves]
