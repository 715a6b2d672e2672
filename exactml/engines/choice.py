"""The engines by name."""

from exactml.engines import brute
from exactml.engines.bnb import BranchAndBound
from exactml.engines.node import Tactics
from exactml.engines.root import rooted
from exactml.engines.schedule import Search
from exactml.engines.selection import Selection
from exactml.engines.state import SearchState


def search(
    engine: str, selection: Selection, state: SearchState, presolve: bool, tactics: Tactics = Tactics()
) -> Search:
    if engine == "brute":
        state.engine = "brute"
        yield from brute.search(selection, state)
        return
    root = yield from rooted(selection, state, tactics)
    if engine == "cpsat":
        from exactml.engines import cpsat

        if presolve:
            yield from root.presolve()
        if not root.closed:
            state.engine = "cpsat"
            yield from cpsat.Program(root.selection, state).search()
        return
    bnb = BranchAndBound(root, state, tactics)
    if presolve and (yield from bnb.presolve()):
        return
    state.engine = "bnb"
    yield from bnb.search()
