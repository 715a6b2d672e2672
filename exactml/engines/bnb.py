"""Our own branch and bound. No one bound wins everywhere, so the searches race for the proof."""

from collections.abc import Callable

from exactml.engines import doll, tabu, tree
from exactml.engines.node import Node, Tactics
from exactml.engines.schedule import Search, race
from exactml.engines.state import SearchState
from exactml.engines.tune import T

# The Russian doll's work for each unit that the relaxations get, by the largest k that it applies to.
_DOLL_SHARES = {6: 8.0, 10: 2.0, 16: 0.3, 24: 0.1}
_RESTART_BELOW = 0.7  # a side search starts again once this share of its vertices is left


def search(root: Node, state: SearchState, tactics: Tactics, presolve: bool) -> Search:
    entrants = [(_relaxations(root, state, tactics, presolve), 1.0)]
    share = next((share for most, share in _DOLL_SHARES.items() if root.selection.minority <= most), 0.0)
    if tactics.doll and share and T.doll:
        entrants.append((_doll(root, state), share))
    if state.local_search:
        entrants.append((following(root, lambda: tabu.restarts(root.selection, state)), T.bg))
    yield from race(*entrants)


def following(root: Node, start: Callable[[], Search]) -> Search:
    """Run a search of the root's selection, and start it again whenever fixing has shrunk that a lot."""
    while not root.closed:
        size = root.selection.m
        for work in start():
            yield work
            if root.closed or root.selection.m < _RESTART_BELOW * size:
                break
        else:
            return


def _doll(root: Node, state: SearchState) -> Search:
    yield from following(root, lambda: doll.search(root.selection, state))
    if not root.closed:
        state.engine = "bnb"


def _relaxations(root: Node, state: SearchState, tactics: Tactics, presolve: bool) -> Search:
    if presolve:
        for work in root.presolve():
            state.prove(root.bound)
            yield work
    if not root.closed:
        state.engine = "bnb"
        yield from tree.search(root, state, tactics)
