"""Branching with the flow bound, on the whole graph or on copies that each leave one group of edges uncut."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from exactml.base.arrays import Floats, Indices
from exactml.solver.core.claims import Bounded, Branched, Covered, Exhausted, Fixed, Reason
from exactml.solver.core.graph import NO_GROUP, Groups, Padded, Part
from exactml.solver.core.schedule import Search, Steps
from exactml.solver.core.selection import Fixings
from exactml.solver.core.state import SearchState
from exactml.solver.search.frontier import RECORD_BYTES, Frontier, Lease
from exactml.solver.suggest import paths
from exactml.solver.suggest.finder import Finder
from exactml.solver.suggest.levelling import WORK_PER_ARC, Levelled, Leveller

_ROUNDING_SHARE = 0.1  # of the work, at most, for walks from the sets that keep a node open
_NEARLY_BALANCED = 0.25  # of the smaller side: how far such a set's size may be from an allowed one
_SETTLED = 1e-3  # the interest of a vertex on which both those sets agree


class Piece(NamedTuple):
    bound: float
    group: int = NO_GROUP  # that is left uncut
    fixed: NDArray[np.int32] = np.zeros(
        0, np.int32
    )  # the vertices chosen, and the complements of those left out

    @property
    def nbytes(self) -> int:
        return RECORD_BYTES + self.fixed.nbytes


class _Merged(NamedTuple):
    """The vertices that an uncut group joins."""

    vertices: Indices
    component: Indices  # of each
    degree: Floats  # of each component


class FlowTree:
    """It proves that no value reaches `goal`, or else the state's target, without being offered."""

    def __init__(
        self, leveller: Leveller, finder: Finder, state: SearchState, goal: float, groups: Groups | None
    ) -> None:
        self._leveller, self._finder, self._state, self._goal = leveller, finder, state, goal
        self._flow = flow = leveller.flow
        self._selection = flow.selection
        self._degree = (
            flow.selection.pairs.summed(np.abs)
            if flow.graph.weights.min(initial=0) < 0
            else flow.selection.degree
        )
        self._merged = cache(self._merge)
        # Shares that seem to leave a cut's node open neither bound nor fix it, unless many solutions are
        # wanted, or the weights are so fine that the margin hides a whole unit.
        self._cuts_alone = leveller.neutral < math.inf and state.best.count == 1 and leveller.margin <= 1
        self._credit = 0.0  # work that rounding may use
        self._groups, self._ceilings = flow.whole.groups, np.full(1, math.inf)
        pieces, bound, target = [], min(state.bound, flow.uncut_bound), self.target
        if groups is not None and (ceilings := flow.ceilings(groups))[-1] < target:
            self._groups, self._ceilings = groups, ceilings
            last = int(np.argmax(ceilings < target))
            state.announce(Covered(self._selection, target, groups, last))
            # A solution is searched in the first copy that has it, so it cuts all the groups before.
            pieces = [Piece(min(bound, ceilings[group - 1]), group) for group in range(1, last + 1)]
        self._begun, self._copies = 1, len(pieces)
        self.frontier = Frontier(pieces or [Piece(bound)], state.tactics.open_bytes)

    @property
    def target(self) -> float:
        return max(self._goal, self._state.best.target(self._selection))

    @property
    def progress(self) -> float | None:
        """The share of the copies that have been begun, if there are any."""
        return self._begun / self._copies if self._copies else None

    def search(self) -> Search:
        """One thread's part."""
        for work in self.frontier.search(self._explore):
            self._credit += _ROUNDING_SHARE * work
            self._state.prove(max(self.frontier.bound, self._goal - 1))
            yield work
        self._state.prove(self._goal - 1)

    def _explore(self, lease: Lease[Piece]) -> Steps[list[Piece]]:
        piece, selection, state = lease.record, self._selection, self._state
        if piece.bound < self.target:
            return []
        state.nodes += 1
        self._begun = max(self._begun, piece.group)
        fixings = np.zeros(selection.m, np.int8)
        fixings[np.maximum(piece.fixed, ~piece.fixed)] = np.where(piece.fixed < 0, -1, 1)
        part = Part(fixings, self._groups, piece.group)
        if self._settled(part):
            return []
        levelled = yield from self._leveller.level(part, max(self.target, selection.base - 2.0**53))
        if not levelled.closed and self._cuts_alone:
            yield from self._round(fixings, levelled)
            return self._children(part, levelled, piece.bound)
        recorded = state.settings.on_claim and not levelled.closed  # a checker must reach the same fixings
        shares = self._flow.coarsened(levelled.shares) if recorded else levelled.shares
        target, reason = self.target, Reason("flow", shares)
        bound, decided = self._flow.bound_and_fixings(part, shares, target)
        state.announce(Bounded(selection, reason, bound, part))
        lease.bound = min(piece.bound, bound)
        yield 60 + len(levelled.shares) * WORK_PER_ARC
        if lease.bound < target:
            return []
        yield from self._round(fixings, levelled)
        if isinstance(selection, Padded):
            decided[-1] = 0  # in a proof file the padding is a choice of size, which no bound makes
        if state.tactics.fixing and decided.any():
            state.announce(Fixed(selection, reason, target, decided, part))
            part = part._replace(fixings=fixings + decided)
            if self._settled(part):
                return []
        return self._children(part, levelled, lease.bound)

    def _settled(self, part: Part) -> bool:
        """Close a part whose fixings leave it at most one solution."""
        selection, fixings = self._selection, part.fixings
        sizes = part.sizes(selection)
        if sizes and sizes[-1] > 0 and sizes[0] < np.count_nonzero(fixings == 0):
            return False
        if sizes:
            self._state.best.offer(selection, fixings >= 0 if sizes[0] else fixings > 0)
        self._state.announce(Exhausted(selection, Reason("trivial"), self.target, part))
        return True

    def _round(self, fixings: Fixings, levelled: Levelled) -> Search:
        selection, state = self._selection, self._state
        sets = [(fixings > 0) | part for part in (levelled.small, levelled.large)]
        misses = [selection.misfit(each) for each in sets]
        nearer = sets[int(np.argmin(misses))]
        for each, miss in zip(sets, misses, strict=True):
            if not miss:
                state.best.offer(selection, each)
        if min(misses) > _NEARLY_BALANCED * selection.minority:
            if not selection.lopsided:
                return
            nearer = sets[1]  # peeling it down finds a heavy set
        if state.settings.local_search and self._credit > 0:
            for work in self._finder.rounded(nearer):
                self._credit -= (1 + _ROUNDING_SHARE) * work
                yield work

    def _children(self, part: Part, levelled: Levelled, bound: float) -> list[Piece]:
        """Branch where a high degree, far from all that is decided, would raise the flow most."""
        selection, fixings, free = self._selection, part.fixings, part.fixings == 0
        doubtful = levelled.large & ~levelled.small & free
        merged = self._merged(part.group)
        interest = self._degree**2 + 1
        interest[merged.vertices] = merged.degree[merged.component] ** 2
        far = paths.distances(self._flow.graph, ~doubtful) + _SETTLED
        mean = np.bincount(merged.component, far[merged.vertices]) / np.bincount(merged.component)
        far[merged.vertices] = mean[merged.component]
        vertex = int(np.argmax(np.where(free, interest * far, -1)))
        branch = np.arange(selection.m) == vertex
        if len(own := merged.component[merged.vertices == vertex]):
            branch[merged.vertices[merged.component == own[0]]] = True
        branch &= free
        if (self._state.best.has_mirror_images(selection) or isinstance(selection, Padded)) and free.all():
            self._state.announce(
                Fixed(selection, Reason("mirror"), self.target, branch.astype(np.int8), part)
            )
            signs: tuple[int, ...] = (1,)
        else:
            self._state.announce(Branched(selection, vertex, part, branch))
            starts, heads, weights = self._flow.graph
            arcs = slice(starts[vertex], starts[vertex + 1])
            leaning = (weights[arcs] * fixings[heads[arcs]]).sum() or fixings.sum()
            signs = (-1, 1) if leaning >= 0 else (1, -1)  # good solutions are where the dive goes
        fixed = np.flatnonzero(~free | branch).astype(np.int32)
        chosen = [np.where(branch[fixed], sign, fixings[fixed]) > 0 for sign in signs]
        return [Piece(bound, part.group, np.where(each, fixed, ~fixed)) for each in chosen]

    def _merge(self, group: int) -> _Merged:
        graph = self._flow.graph
        arcs = np.flatnonzero(self._groups == group) if group != NO_GROUP else np.zeros(0, np.intp)
        tails, heads = graph.tails(arcs), graph.heads[arcs].astype(np.intp)
        arcs, tails, heads = (each[tails < heads] for each in (arcs, tails, heads))
        vertices, ends = np.unique([tails, heads], return_inverse=True)
        links = coo_array((np.ones(len(arcs)), tuple(ends.reshape(2, -1))), shape=(len(vertices),) * 2)
        count, component = connected_components(links, directed=False)
        inside = np.bincount(component[links.row], graph.weights[arcs], count)
        return _Merged(
            vertices, component, np.bincount(component, self._degree[vertices], count) - 2.0 * inside
        )
