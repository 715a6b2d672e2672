"""Our own branch and bound. No one bound wins everywhere, so the searches race for the proof."""

import math
from functools import cached_property
from typing import NamedTuple

from exactml.engines import doll, tabu
from exactml.engines.node import Node, Tactics
from exactml.engines.peeling import Peeling
from exactml.engines.schedule import Search, Steps, race
from exactml.engines.selection import Selection
from exactml.engines.state import SearchState
from exactml.engines.threads import together
from exactml.engines.tree import Tree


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
_RESTART_BELOW = 0.8  # the side searches start again if presolve leaves at most this share of the vertices
_WORK_ALONE = 100_000  # before other threads are worth starting


class BranchAndBound:
    def __init__(self, root: Node, state: SearchState, tactics: Tactics) -> None:
        self._root = root
        self._state = state
        self._tactics = tactics
        self._sides = _SideSearches(root.selection, state, tactics)

    def presolve(self) -> Steps[bool]:
        """Return whether the proof is complete."""
        size = self._root.selection.m
        winner = yield from race(*self._sides.own, (self._sides.after_head_start(self._root.presolve()), 1.0))
        if winner < len(self._sides.own):
            self._state.engine = "bnb"
            return True
        if self._root.selection.m <= _RESTART_BELOW * size:
            self._sides = _SideSearches(self._root.selection, self._state, self._tactics)
        return self._root.closed

    def search(self) -> Search:
        tree = Tree(self._root, self._state, self._tactics)
        yield from together(
            race(*self._sides.own, (tree.search(from_root=True), 1.0)),
            lambda: self._help(tree),
            self._state.threads,
            _WORK_ALONE,
        )

    def _help(self, tree: Tree) -> Search:
        yield from race(*self._sides.shared(), (tree.search(from_root=False), 1.0))
        # The first thread may be busy with CP-SAT.
        self._state.engine = "bnb"
        self._state.prove(-math.inf)


class _SideSearches:
    """The searches that run beside the relaxations. Each but the tabu search is a whole proof."""

    def __init__(self, selection: Selection, state: SearchState, tactics: Tactics) -> None:
        self._selection = selection = selection.smaller_side()
        self._state = state
        shares = next((shares for most, shares in _SHARES.items() if selection.k <= most), _LARGE_K_SHARES)
        self._shares = _Shares(
            shares.peeling * (tactics.peeling and selection.k > 1),
            shares.doll * (tactics.doll and selection.k > 0),
            shares.tabu * (state.local_search and selection.k > 0),
        )
        self.own = self.shared()
        if self._shares.doll:
            # It cannot be split, so it makes up on this thread for what the others get on theirs.
            self.own.append((self._late(doll.search(selection, state)), self._shares.doll * state.threads))

    def shared(self) -> list[tuple[Search, float]]:
        """One thread's part of the searches that can be split."""
        entrants = [(self._peel(), self._shares.peeling)]
        entrants.append((self._late(tabu.restarts(self._selection, self._state)), self._shares.tabu))
        return [(search, share) for search, share in entrants if share]

    def after_head_start(self, search: Search) -> Search:
        """Setting a relaxation up takes longer than some whole searches."""
        yield self._selection.m**2 / 200 * (self._shares.peeling > 1)
        yield from search

    @cached_property
    def _peeling(self) -> Peeling:
        return Peeling(self._selection, self._state)

    def _peel(self) -> Search:
        yield self._selection.m**2 / 200
        yield from self._peeling.search()

    def _late(self, search: Search) -> Search:
        """Count the cost of setting up beforehand, so that a search with a small share may never start."""
        yield 50 + self._selection.m**2 / 200
        yield from search
