"""Two proofs by the flow bound: that of the target, and a ladder of easier ones that tighten the bound."""

import math
from collections.abc import Callable

import numpy as np

from exactml.solver.core.claims import Bounded, Reason
from exactml.solver.core.graph import Padded
from exactml.solver.core.schedule import Search, Steps, gathered, idle
from exactml.solver.core.selection import Selection
from exactml.solver.core.state import SearchState
from exactml.solver.prove.components import union_of_components
from exactml.solver.prove.flow import Flow
from exactml.solver.search.flow_tree import FlowTree
from exactml.solver.suggest import paths
from exactml.solver.suggest.finder import Finder, neutral_score
from exactml.solver.suggest.levelling import WORK_PER_ARC, Leveller

_RUNG = 0.7  # the least share of the gap that is left after each
_GROWTH = 3  # the longest, in what all before it have gained
_START_AGAIN = 0.75  # of the slack that a tree was planned for
_MOST_GROUPS = 30_000  # so that 16 bits number them
_MOST_HUBS = 22  # on which branching alone can be expected to end
_FEW_HUBS = 5  # on which it is quicker than many copies
_TOWERING = 20  # times the cut: no path could add much to such a degree
_LOOSE = 0.3  # of the target: a root bound that is further off is left to the dense searches


class FlowSearch:
    def __init__(self, selection: Selection, state: SearchState) -> None:
        self.finder = Finder(selection, state)
        selection = Padded.of(selection)
        self._selection, self._state = selection, state
        self._flow = Flow(selection)
        self._cuts = (neutral := neutral_score(selection)) is not None
        self._leveller = Leveller(self._flow, neutral)
        self._trees: dict[Callable[[], Search], FlowTree] = {}  # the present one of each proof
        state.announce(Bounded(selection, Reason("flow"), self._flow.uncut_bound))
        state.prove(self._flow.uncut_bound)
        self._hubs = -np.sort(-selection.degree)[:_MOST_HUBS]
        sample = np.sort(selection.pairs.sample().clip(min=0))
        self._light = sample[np.argmax(sample * np.arange(len(sample), 0, -1))]  # lighter edges join no group
        self._usable_edges = np.count_nonzero(self._flow.graph.weights >= self._light) // 2

    def promising(self) -> Steps[bool]:
        """Whether the graph is one on which the flow bound tends to beat the dense searches."""
        selection, target = self._selection, self._target()
        if target == -math.inf:
            return False
        if not self._cuts:
            eased = target + _LOOSE * abs(target - selection.base)
            return (yield from self._leveller.level(self._flow.whole, eased)).closed
        return bool(self._group_count(target)) or self._hubs_suffice(_MOST_HUBS, target)

    @property
    def progress(self) -> float | None:
        """Of the direct proof, where it can tell."""
        tree = self._trees.get(self.direct)
        return tree.progress if tree else None

    def direct(self) -> Search:
        while True:
            slack = self._flow.uncut_bound - self._target()
            if self._no_set_cuts_so_little(slack):
                return
            self._trees[self.direct] = tree = yield from self._planned(-math.inf)
            for work in tree.search():
                yield work
                if self._cuts and self._flow.uncut_bound - self._target() < _START_AGAIN * slack:
                    break
            else:
                return

    def ladder(self) -> Search:
        """Its last rung is the target itself, so it too ends only with a whole proof."""
        while (gap := self._state.bound - (target := self._target())) >= 0:
            # A rung is short while little has been gained, so that the first ones come at once.
            gained = max(self._flow.uncut_bound - self._state.bound, self._light)
            goal = (
                target + math.floor(max(_RUNG * gap, gap - _GROWTH * gained)) if gap < math.inf else -math.inf
            )
            self._trees[self.ladder] = tree = yield from self._planned(goal)
            for work in tree.search():
                yield work
                if target == -math.inf < self._target():  # a list has been filled
                    break
            yield 0.0

    def help(self, proof: Callable[[], Search]) -> Search:
        """Another thread's part in one of the two. It never ends."""
        while True:
            tree = self._trees.get(proof)
            for work in tree.search() if tree else ():
                yield work
                if self._trees[proof] is not tree:
                    break
            yield idle()

    def _target(self) -> float:
        return self._state.best.target(self._selection)

    def _no_set_cuts_so_little(self, slack: float) -> bool:
        """Where even the lightest edge is too much to cut, only a union of components could do."""
        weights = self._flow.graph.weights
        if not 0 <= slack < weights.min(where=weights > 0, initial=math.inf) / 2:
            return False
        if (union := union_of_components(self._selection)) is None:
            self._state.exhausted(self._selection, Reason("components"))
            return True
        self._state.best.offer(self._selection, union)
        return False

    def _hubs_suffice(self, count: int, target: float) -> bool:
        """A node closes about when the degrees of its fixed vertices add up to twice the cut."""
        return self._hubs[:count].sum() / 2 >= 2 * (self._flow.uncut_bound - target)

    def _group_count(self, target: float) -> int:
        """How many groups a contraction needs, or 0 if they would be too small to help."""
        tactics = self._state.tactics
        if not (tactics.contraction and self._light > 0 and (self._cuts or tactics.sparse_only)):
            return 0
        needed = max(self._flow.uncut_bound - target, 0) / (self._light / 2) + 1
        towering = self._hubs[0] > _TOWERING * needed * self._light
        if towering or (needed > 2**_FEW_HUBS and self._hubs_suffice(_FEW_HUBS, target)):
            return 0
        return int(needed) if needed <= min(_MOST_GROUPS, self._usable_edges / tactics.group_edges) else 0

    def _planned(self, goal: float) -> Steps[FlowTree]:
        groups, graph = None, self._flow.graph
        yield 500 + 4 * len(graph.heads) * WORK_PER_ARC
        if count := self._group_count(max(goal, self._target())):
            usable = graph.weights >= self._light
            groups = yield from gathered(
                paths.grouped(graph, self._leveller.twins, usable, count, self._state.rng)
            )
        return FlowTree(self._leveller, self.finder, self._state, goal, groups)
