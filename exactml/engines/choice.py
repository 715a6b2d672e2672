"""The engines by name."""

from exactml.engines import bnb, brute, tabu
from exactml.engines.node import Node, Tactics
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
    if not presolve:
        state.engine = "bnb"
    root = Node(selection, state, tactics)
    yield tabu.polish(selection, state, selection.vertex + selection.degree * selection.k / max(1, selection.m), 20)
    if engine == "cpsat":
        from exactml.engines import cpsat

        if presolve:
            yield from root.presolve()
            state.prove(root.bound)
        if not root.closed:
            state.engine = "cpsat"
            yield from cpsat.Program(root.selection, state).search()
        return
    yield from bnb.search(root, state, tactics, presolve)
