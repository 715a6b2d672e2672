"""A sparse graph from start to end: a first answer, a core, and then the searches that suit its structure."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from exactml.base.arguments import MAX_DENSE
from exactml.solver.core.claims import Reason
from exactml.solver.core.graph import renumbered, stored_sparse
from exactml.solver.core.schedule import Entrant, Search, Steps, race, within
from exactml.solver.core.selection import Selection
from exactml.solver.core.state import SearchState
from exactml.solver.prove import cores, sparse_peeling
from exactml.solver.prove.flow import Flow
from exactml.solver.search.batched import Batched
from exactml.solver.search.flow_search import FlowSearch
from exactml.solver.search.node import Node
from exactml.solver.search.sizes import Splitting
from exactml.solver.search.threads import together
from exactml.solver.suggest.finder import Finder, neutral_score
from exactml.solver.suggest.levelling import WORK_PER_ARC, Leveller

DenseSearch = Callable[[Selection, SearchState, int], Search]  # on so many threads

_LEAN_FROM = 750_000  # edges, from which there is memory for one flow at a time, and no second copy
_FIRST_STARTS = 8
_FIRST_STARTS_WORK = 1e6  # at most
_FIRST_TURN = 40_000  # work, after which the best answer is good enough to judge the graph by
_HEAD_START = 8  # on a graph that suits the flow bound, in first steps of a dense search
_HEADWAY = 0.02  # the share of the vertices that a round of fixing has to remove, for another to follow
_STALE = 25  # starts with nothing better, by which the heuristics are down to their least share
_FINDING_SHARES = (0.03, 0.5)  # the least and the most, for each unit of the direct proof's work
_PEELING_UP_TO = 16  # k
_PEELING_SHARES = (0.1, 6.0)  # where the flow bound wins, it does so early
_LADDER_SHARES = (0.04, 1.0)
_HOPELESS = (60e6, 600e6)  # the work that the direct proof is expected to take, for each of those
_DENSE_SHARES = (0.1, 1.0)
_DENSE_CATCHES_UP = 100e6
_UNSPLIT_SHARES = (0.15, 1.0)  # of the flow bound on a whole range, if it is not promising and if it is


def search(selection: Selection, state: SearchState, dense: DenseSearch) -> Search:
    node = Node(stored_sparse(selection.smaller_side()), state)
    if not node.closed:
        yield from Finder(node.selection, state).guess()
        yield from _shrink(node)
    if not node.closed:
        if node.selection.pairs.edge_count < _LEAN_FROM:
            node.selection = renumbered(node.selection)
        yield from within(Finder(node.selection, state).restarts(_FIRST_STARTS), _FIRST_STARTS_WORK)
        yield from _shrink(node)
    if node.closed:
        return
    core, tactics = node.selection, state.tactics
    fits = core.m <= MAX_DENSE and not tactics.sparse_only
    if state.settings.engine == "cpsat" or (fits and not tactics.flow):
        return (yield from dense(core, state, state.threads))
    state.engine = "bnb"
    contest = _Contest(core, state)
    if _calls_for_splitting(core, state):
        return (yield from _by_size(core, state, dense, contest))
    setting_up = core.m**2 / 40 + (
        0 if core.lopsided else core.m**3 / 100_000
    )  # a dense search's first steps
    limit = state.settings.time_limit
    if not fits or (limit is not None and 1e6 * limit < setting_up):
        return (yield from contest.search(state.threads))
    # Sparse peeling does all that dense peeling would, so it gets as long as that would take to begin.
    first_turn = _FIRST_TURN + (2 * setting_up if contest.peeling else core.m**2 / 400)
    if (yield from within(contest.search(1), first_turn)):
        return
    if (yield from contest.flow.promising()):
        late = _after(_HEAD_START * setting_up, dense(core, state, 1))
        yield from contest.search(state.threads, (late, contest.dense_share))
    else:
        yield from dense(core, state, state.threads)


def _calls_for_splitting(selection: Selection, state: SearchState) -> bool:
    """Peeling needs one size, and a narrow range has a smaller core. A cut gains from neither."""
    if not selection.ranged or state.tactics.splitting is not None:
        return selection.ranged and bool(state.tactics.splitting)
    peelable = selection.low <= _PEELING_UP_TO and not np.ptp(selection.vertex)
    return selection.lopsided and (peelable or selection.m > MAX_DENSE) and neutral_score(selection) is None


def _by_size(core: Selection, state: SearchState, dense: DenseSearch, contest: "_Contest") -> Search:
    """Split the range. The flow bound goes on with the whole of it, and so tightens the run's bound."""
    splitting = Splitting(core, state, partial(_attempt, dense)).search()
    if state.tactics.splitting:
        yield from splitting
    elif not (yield from within(contest.search(1), _FIRST_TURN)):
        share = _UNSPLIT_SHARES[(yield from contest.flow.promising())]
        yield from race((splitting, 1.0), (contest.search(1), share))


def _attempt(dense: DenseSearch, selection: Selection, state: SearchState) -> Steps[Node | None]:
    """Search what a core and one flow leave, or return it for its range to be split."""
    node = Node(selection, state)
    yield from _shrink(node)
    if not node.closed and state.tactics.flow and node.target > -math.inf:
        flow = Flow(node.selection)
        levelled = yield from Leveller(flow, None).level(flow.whole, node.target)
        bound, _ = flow.bound_and_fixings(flow.whole, levelled.shares, node.target)
        node.limit(bound, Reason("flow", levelled.shares))
    if node.closed:
        return None
    if _calls_for_splitting(node.selection, state):
        return node
    yield from search(node.selection, state, dense)
    return None


class _Contest:
    """The flow bound's two proofs, peeling and the heuristics, with shares that follow how the run goes."""

    def __init__(self, core: Selection, state: SearchState) -> None:
        self.flow = FlowSearch(core, state)
        self.peeling = None
        small = not core.ranged and 2 <= core.k <= _PEELING_UP_TO
        if state.tactics.peeling and small and not core.vertex.any():
            self.peeling = Batched(core, state, partial(sparse_peeling.search, core, state))
        self._state = state
        self._lean = core.pairs.edge_count >= _LEAN_FROM
        self._spent = 0.0
        # METIS holds the interpreter's lock and takes over signals, so it stays on the calling thread.
        finding = [(self.flow.finder.restarts(), self._finding_share)] if state.settings.local_search else []
        self._own = race(*self._entrants(lambda proof: proof()), *finding)

    def search(self, threads: int, *others: Entrant) -> Search:
        """A later call goes on from where this one was left, if that had one thread."""

        def helper() -> Steps[int]:
            return race(*self._entrants(self.flow.help))

        own = race((self._own, 1.0), *others)
        for work in together(own, helper, 1 if self._lean else threads, self._state.tactics.first_turn):
            self._spent += work
            yield work

    def dense_share(self) -> float:
        return float(np.interp(self._spent, (0, _DENSE_CATCHES_UP), _DENSE_SHARES))

    def _entrants(self, part_in: Callable[[Callable[[], Search]], Search]) -> list[Entrant]:
        flow = self.flow
        entrants: list[Entrant] = [(part_in(flow.ladder), 1.0 if self._lean else self._ladder_share)]
        if not self._lean:
            entrants.append((part_in(flow.direct), 1.0))
        if self.peeling:
            entrants.append((self.peeling.search(), self._peeling_share))
        return entrants

    def _peeling_share(self) -> float:
        return float(np.interp(self._spent, (0, 4 * _FIRST_TURN), _PEELING_SHARES))

    def _ladder_share(self) -> float:
        return float(np.interp(self._spent / (self.flow.progress or 0.5), _HOPELESS, _LADDER_SHARES))

    def _finding_share(self) -> float:
        return float(np.interp(_STALE - self.flow.finder.stale, (0, _STALE), _FINDING_SHARES))


def _shrink(node: Node) -> Search:
    state = node.state
    while state.settings.presolve and state.tactics.cores and not node.closed:
        selection = node.selection
        bound, fixings = cores.bound_and_fixings(selection, node.target)
        node.limit(bound, Reason("core"))
        enough = np.count_nonzero(fixings) >= _HEADWAY * selection.m
        if enough and not node.closed:
            node.fix(fixings, Reason("core"))
        state.prove(node.bound)
        yield 100 + 4 * selection.pairs.values.size * WORK_PER_ARC
        if not enough:
            return


def _after(work: float, search: Search) -> Search:
    yield work
    yield from search
