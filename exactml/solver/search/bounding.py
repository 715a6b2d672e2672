"""The order in which a dense node gets the greedy bound, the Russian doll and the semidefinite bound."""

import math

from exactml.solver.core.claims import Reason
from exactml.solver.core.schedule import Search, Steps, within
from exactml.solver.prove import doll, greedy
from exactml.solver.search.node import Node
from exactml.solver.search.semidefinite import Semidefinite
from exactml.solver.suggest.lowrank import Iterate

_LEAST_ROOT_ROUNDS = 5
_LEAST_ROUNDS = 2  # where the parent's cuts are in place
_MOST_ROUNDS = 100
_STALLED = 8  # branch when the gap is so many rounds' gain
_LAST_CHANCE = 3  # rounds: a listing that would be due so soon is tried before branching
_SECOND_ROUND = 0.7  # the share of a node's first gain that later rounds can expect

_TINY = 2e9  # subsets: so few, of at most _TINY_K vertices, go to the Russian-doll search first
_TINY_K = 20
_DOLL_WORK = 600  # about one relaxation's
_HEADWAY = 0.1  # the share of the vertices that the greedy bound has to fix to be tried again at once
_NARROW = 3  # small sizes: a relaxation of so few is stiff, and slower than one for each

# A range of sizes is split if any of these is exceeded:
_OFFSET = 0.9  # the share of the pairs' squared weights that their mean explains, which one size is rid of
_LEANING = 0.6  # the mean relaxed sign, as the searches for a small k may then serve
_RANGE_PRICE = 0.5  # of the gap: what the range's width adds to the bound


class Bounding:
    def __init__(self, node: Node, iterate: Iterate | None = None) -> None:
        self.node = node
        self.relaxed = Semidefinite(node, iterate)
        self._state = node.state
        self._doll_gave_up_at = math.inf  # vertices

    def presolve(self) -> Search:
        """Shrink the root, whose bound is that of the whole search."""
        for work in self.shrink():
            self._state.prove(self.node.bound)
            yield work

    def shrink(self) -> Search:
        """Bound and fix, with no cuts and no search, for as long as that makes headway."""
        node = self.node
        while not node.closed and not self._is_tiny():
            greedy_first = node.selection.lopsided or node.selection.outlier is not None
            if greedy_first and (yield from self._apply_greedy()):
                continue
            narrow = node.selection.lopsided and 1 < len(node.selection.sizes) <= _NARROW
            if node.closed or narrow or node.selection.outlier is not None:
                return
            if (yield from self.relaxed.converge()):
                continue
            if node.closed or greedy_first or not (yield from self._apply_greedy()):
                return

    def tighten(self) -> Search:
        """Add cuts, fix and enumerate, until the node is closed or branching promises more."""
        node, relaxed = self.node, self.relaxed
        gaps: list[float] = []
        least_rounds = _LEAST_ROUNDS if relaxed.iterate and relaxed.iterate.cuts.size else _LEAST_ROOT_ROUNDS
        rounds_to_listing = 0.0
        while not node.closed:
            if self._is_tiny() and (yield from self._apply_doll()):
                return
            if relaxed.iterate is None and node.selection.outlier is not None:
                return
            rounds_left = _rounds_left(gaps)
            stalled = len(gaps) >= least_rounds and (len(gaps) >= _MOST_ROUNDS or rounds_left > _STALLED)
            rounds_to_listing -= 1
            listing_is_due = rounds_to_listing <= (_LAST_CHANCE if stalled else 0)
            if relaxed.certifier and listing_is_due:
                # Each round cuts the cost of listing by a factor of about e.
                rounds_to_listing = math.log((yield from relaxed.enumerate(rounds_left)))
            if stalled or node.closed:
                return
            gaps.append((yield from relaxed.cut(len(gaps), catching_up=bool(gaps) and gaps[-1] < 0)))

    def calls_for_splitting(self) -> bool:
        """Whether, after `shrink`, its range of sizes is better split than searched as it is."""
        node, iterate = self.node, self.relaxed.iterate
        selection, tactic = node.selection, self._state.tactics.splitting
        if not selection.ranged or tactic is not None:
            return selection.ranged and bool(tactic)
        offset = selection.degree.sum() ** 2 > _OFFSET * selection.m**2 * selection.squares.sum()
        if selection.lopsided or offset or iterate is None:
            return bool(selection.constrained or offset)
        price = iterate.size_multiplier * (selection.high - selection.low) ** 2
        return abs(iterate.lean) > _LEANING or price > _RANGE_PRICE * (node.bound - node.target)

    def _apply_doll(self) -> Steps[bool]:
        selection = self.node.selection
        budget = math.inf if selection.minority <= 2 else _DOLL_WORK
        if complete := (yield from within(doll.search(selection, self._state), budget)):
            self.node.close(Reason("doll"))
        self._doll_gave_up_at = selection.m
        return complete

    def _apply_greedy(self) -> Steps[bool]:
        """Return whether it fixed enough for another look to be worthwhile."""
        node, selection = self.node, self.node.selection
        if self._state.tactics.greedy:
            bound, fixings = greedy.bound_and_fixings(selection, node.target)
            node.limit(bound, Reason("greedy"))
            if not node.closed and self._state.tactics.fixing and fixings.any():
                self.relaxed.fix(fixings, Reason("greedy"))
            yield 50 + selection.m**2 / 300
        return node.selection.m <= (1 - _HEADWAY) * selection.m

    def _is_tiny(self) -> bool:
        if self.node.selection.ranged:
            return False
        m, k = self.node.selection.m, self.node.selection.minority
        promising = k <= _TINY_K and m < self._doll_gave_up_at and math.comb(m, k) <= _TINY
        return self._state.tactics.doll and (k <= 2 or promising)


def _rounds_left(gaps: list[float]) -> float:
    """How many more rounds would close the gap at the latest rate of gain; 0 before there is a rate."""
    if len(gaps) < 2 or gaps[-1] <= 0:
        return 0.0
    gain = (gaps[-3] - gaps[-1]) / 2 if len(gaps) > 2 else _SECOND_ROUND * (gaps[0] - gaps[1])
    return gaps[-1] / gain if 0 < gain < math.inf else math.inf
