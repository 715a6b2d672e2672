"""The engines by name, and how `auto` chooses between them."""

import math
from contextlib import closing
from functools import cache, partial
from importlib import import_module

import numpy as np

from exactml.base.arguments import MAX_DENSE
from exactml.errors import InputError, TooLarge
from exactml.solver.core.claims import Narrowed, Reason
from exactml.solver.core.schedule import Search, Steps, within
from exactml.solver.core.selection import Selection
from exactml.solver.core.state import SearchState
from exactml.solver.prove import brute, monotone
from exactml.solver.search import planted
from exactml.solver.search.bnb import BranchAndBound
from exactml.solver.search.bounding import Bounding
from exactml.solver.search.node import Node
from exactml.solver.search.root import rooted
from exactml.solver.search.sizes import Splitting
from exactml.solver.suggest import tabu
from exactml.weights import Dense

_LEAST_NETWORK = 100  # vertices: with fewer, the dense searches are quick whatever the structure
_NETWORK_DEGREE = 60  # the most non-zero weights of a vertex, on average
_ANY_SPARSE_FROM = 2000  # vertices, from which a look costs nothing beside a dense search
_HUB = 5  # times the mean degree
_EXPANDING_STEPS = 4  # within which a random graph reaches half of its vertices
_REPELLING = 0.25  # the share of negative edges from which a flow says little, as in a maximum cut
_SPARSE_DEGREE = 10  # CP-SAT is tried where vertices have at most so many non-zero weights on average
_FIRST_BUDGET = 50_000  # CP-SAT's work; it starts afresh each turn, on four times as much
_LEADING_SHARE = 6.0  # CP-SAT's work for each unit of branch and bound's, while its bound is as tight
_TRAILING_SHARE = 0.1


def search(selection: Selection, state: SearchState) -> Search:
    """Offer every solution that matters. `state.engine` names the one at work."""
    engine = state.settings.engine
    if engine == "brute":
        state.engine = "brute"
        yield from brute.search(_stored_dense(selection, engine), state)
        return state.exhausted(selection, Reason("brute"))
    if not state.settings.presolve:
        state.engine = "cpsat" if engine == "cpsat" else "bnb"
    if engine == "cpsat" and (failure := _cpsat_failure()):
        raise InputError(f"the engine cpsat needs OR-Tools, which cannot be imported: {failure}")
    selection = _narrowed(selection, state)
    if (yield from planted.search(selection, state, search)):
        return
    if state.tactics.sparse_only or selection.m > MAX_DENSE or _looks_like_a_network(selection):
        from exactml.solver.search import sparse

        yield from sparse.search(selection, state, _dense)
    else:
        yield from _dense(selection, state, state.threads)


def last_resort(selection: Selection, state: SearchState) -> Steps[bool]:
    """A quick answer for a run that was stopped before it had one."""
    if isinstance(selection.pairs, Dense):
        return within(tabu.first_walk(selection, state), 0)
    from exactml.solver.suggest.finder import Finder

    return within(Finder(selection.smaller_side(), state).guess(), 0)


def _narrowed(selection: Selection, state: SearchState) -> Selection:
    wanted = selection.ranged and state.tactics.monotone and state.best.wants_one_value
    if not wanted or (size := monotone.best_size(selection)) is None:
        return selection
    state.announce(Narrowed(selection, Reason("monotone"), size))
    return selection.sized(range(size, size + 1))


def _looks_like_a_network(selection: Selection) -> bool:
    """Whether the searches for sparse graphs deserve a look. A small random graph's bisection does not."""
    m, pairs = selection.m, selection.pairs
    if m < _LEAST_NETWORK or pairs.centre or 2 * pairs.edge_count > m * min(_NETWORK_DEGREE, m / 10):
        return False
    if not selection.constrained and np.count_nonzero(pairs.values < 0) > _REPELLING * 2 * pairs.edge_count:
        return False
    if m >= _ANY_SPARSE_FROM or selection.lopsided or pairs.degree.max() > _HUB * pairs.degree.mean():
        return True
    reached = np.arange(m) == pairs.degree.argmax()
    for _ in range(_EXPANDING_STEPS):
        reached |= pairs.towards(reached) != 0
    return 2 * int(reached.sum()) < m


def _stored_dense(selection: Selection, engine: str) -> Selection:
    if selection.m > MAX_DENSE:
        raise TooLarge(
            f"the engine {engine} takes at most {MAX_DENSE:,} vertices, and {selection.m:,} are left to it; "
            "auto and bnb take larger sparse graphs"
        )
    return selection.stored_dense()


def _dense(selection: Selection, state: SearchState, threads: int) -> Search:
    selection, attempt = _stored_dense(selection, state.settings.engine), partial(_attempt, threads)
    if selection.ranged:
        yield from Splitting(selection, state, attempt).search()
    else:
        yield from attempt(selection, state)


def _attempt(threads: int, selection: Selection, state: SearchState) -> Steps[Node | None]:
    """Search to the end, or return a node whose range of sizes is to be split."""
    engine = state.settings.engine
    root = yield from rooted(Node(selection, state))
    if engine == "cpsat" and (yield from _cpsat(root, state)):
        return None
    bnb = BranchAndBound(root)
    presolve = state.settings.presolve or selection.ranged  # a range is judged by its first bounds
    if presolve and engine != "cpsat" and (yield from bnb.presolve()):
        return None
    state.engine = "bnb"
    if root.calls_for_splitting():
        return root.node
    with closing(bnb.search(threads)) as own:
        if not (yield from within(own, state.tactics.first_turn)):
            core = root.node.selection
            sparse = engine == "auto" and 2 * core.pairs.edge_count <= _SPARSE_DEGREE * core.m
            yield from _in_turns(own, core, state, _linear_floor(selection)) if sparse else own
    return None


@cache
def _cpsat_failure() -> str | None:
    """OR-Tools clashes with some other libraries that bring their own HiGHS."""
    try:
        import_module("exactml.solver.cpsat.search")
    except ImportError as error:
        return str(error)
    return None


def _cpsat(root: Bounding, state: SearchState) -> Steps[bool]:
    """Return False if CP-SAT gave up at a limit of its own, such as its memory."""
    if state.settings.presolve:
        yield from root.presolve()
    if root.node.closed:
        return True
    from exactml.solver.cpsat.search import Program

    state.engine = "cpsat"
    return (yield from Program(root.node.selection, state, state.threads).search())


def _in_turns(own: Search, selection: Selection, state: SearchState, bound: float) -> Search:
    """Alternate with CP-SAT on growing budgets, giving most of the work to whichever has the tighter bound.

    `bound` is a guess at CP-SAT's first.
    """
    program = None
    budget = _FIRST_BUDGET
    while True:
        # CP-SAT starts afresh for each solution of a list.
        share = (_LEADING_SHARE if bound <= state.bound else _TRAILING_SHARE) / state.best.count
        if (program or share < 1) and (yield from within(own, budget / share)):
            return
        if program is None:
            if _cpsat_failure():
                return (yield from own)
            from exactml.solver.cpsat.search import Program

            program = Program(selection, state, workers=1)
        if bound <= state.bound or share < 1:
            state.engine = "cpsat"
            if (yield from program.search(budget)):
                return
            state.engine = "bnb"
            budget, bound = 4 * budget, program.bound


def _linear_floor(selection: Selection) -> float:
    """The linear program's value at the point where all x_i are alike. Its bound is no lower than this."""
    share = (selection.low + selection.high) / max(2 * selection.m, 1)
    gains = selection.pairs.values.sum(where=selection.pairs.values > 0) / 2
    losses = selection.degree.sum() / 2 - gains
    return selection.base + math.floor(
        share * (selection.vertex.sum() + gains) + max(0, 2 * share - 1) * losses
    )
