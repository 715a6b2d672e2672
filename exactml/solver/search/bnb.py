"""Our own branch and bound. No one bound wins everywhere, so the searches race for the proof."""

import math
from functools import cached_property
from typing import NamedTuple

from exactml.solver.core.claims import Reason
from exactml.solver.core.schedule import Search, Steps, race
from exactml.solver.core.selection import Selection
from exactml.solver.core.state import SearchState
from exactml.solver.prove import doll
from exactml.solver.prove.peeling import Peeling
from exactml.solver.search.batched import Batched
from exactml.solver.search.bounding import Bounding
from exactml.solver.search.threads import together
from exactml.solver.search.tree import Tree
from exactml.solver.suggest import tabu

Entrants = list[tuple[Search, float]]


class _Shares(NamedTuple):
    """Each search's work for one unit of the relaxations' work."""

    peeling: float
    doll: float
    tabu: float


_SHARES = {  # by the largest k to which they apply
    12: _Shares(5.0, 1.5, 0.4),
    16: _Shares(0.6, 0.3, 0.1),
    24: _Shares(0.08, 0.08, 0.05),
}
_LARGE_K_SHARES = _Shares(0.0, 0.0, 0.03)
_RANGE_TABU_SHARE = 0.15  # one good answer closes most sizes
_RESTART_BELOW = 0.8  # the side searches start again if presolve leaves at most this share of the vertices


class BranchAndBound:
    def __init__(self, root: Bounding) -> None:
        self._root = root
        self._state = root.node.state
        self._start_side_searches()

    def presolve(self) -> Steps[bool]:
        """Return whether the proof is complete."""
        node, size = self._root.node, self._root.node.selection.m
        winner = yield from race(*self._entrants, (self._sides.after_head_start(self._root.presolve()), 1.0))
        if winner < len(self._entrants):
            self._state.engine = "bnb"
            return True
        if node.selection.m <= _RESTART_BELOW * size:
            self._start_side_searches()
        return node.closed

    def search(self, threads: int) -> Search:
        tree = Tree(self._root)
        own = race(*self._entrants, (tree.search(), 1.0))
        yield from together(own, lambda: self._help(tree), threads, self._state.tactics.work_alone)

    def _start_side_searches(self) -> None:
        self._sides = _SideSearches(self._root.node.selection, self._state)
        self._entrants = self._sides.entrants(first_thread=True)

    def _help(self, tree: Tree) -> Search:
        yield from race(*self._sides.entrants(first_thread=False), (tree.search(), 1.0))
        # The first thread may be busy with CP-SAT.
        self._state.engine = "bnb"
        self._state.prove(-math.inf)


class _SideSearches:
    """The searches that run beside the relaxations. Each but the tabu search is a whole proof."""

    def __init__(self, selection: Selection, state: SearchState) -> None:
        self._selection = selection = selection.smaller_side()
        self._state = state
        tactics = state.tactics
        k = selection.high
        shares = next((shares for most, shares in _SHARES.items() if k <= most), _LARGE_K_SHARES)
        if selection.ranged:
            shares = _Shares(0.0, 0.0, _RANGE_TABU_SHARE if selection.constrained else shares.tabu)
        self._shares = _Shares(
            shares.peeling * (tactics.peeling and k > 1),
            shares.doll * (tactics.doll and k > 0),
            shares.tabu * (state.settings.local_search and selection.minority > 0),
        )
        self._setting_up = 50 + selection.m**2 / 200  # work

    def entrants(self, first_thread: bool) -> Entrants:
        """One thread's part of them."""
        selection, state = self._selection, self._state
        entrants = [
            (self._peel(), self._shares.peeling),
            (tabu.restarts(selection, state), self._shares.tabu),
            # The doll cannot be split, so it makes up on one thread for what the others get on all.
            (self._doll(), self._shares.doll * state.threads * first_thread),
        ]
        return [(self._charged(search), share) for search, share in entrants if share]

    def after_head_start(self, search: Search) -> Search:
        """Setting a relaxation up takes longer than a whole search for a very small k."""
        return self._charged(search) if self._shares.peeling > 1 else search

    def _charged(self, search: Search) -> Search:
        """Count the cost of setting up beforehand, so that a search with a small share may never start."""
        yield self._setting_up
        yield from search

    def _doll(self) -> Search:
        yield from doll.search(self._selection, self._state)
        self._state.exhausted(self._selection, Reason("doll"))

    def _peel(self) -> Search:
        yield from self._peeling.search()

    @cached_property
    def _peeling(self) -> Batched:
        return Batched(self._selection, self._state, Peeling(self._selection, self._state).search)
