"""Good solutions of a sparse selection: a guess that needs no compiling, and then better ones for ever."""

from bisect import insort

import numpy as np

from exactml.base.arrays import Mask
from exactml.solver.core.graph import graph_of, nearby_order
from exactml.solver.core.schedule import Search, Steps
from exactml.solver.core.selection import Selection
from exactml.solver.core.state import SearchState
from exactml.solver.core.swaps import offer_with_swaps
from exactml.solver.prove.flow import Flow
from exactml.solver.suggest import paths
from exactml.solver.suggest.levelling import WORK_PER_ARC, Leveller
from exactml.solver.suggest.partitioner import MOST_EDGES, partitioned
from exactml.solver.suggest.walks import walked
from exactml.weights.storage import middle

_PATIENCE = 3000  # moves, at most
_PATIENCE_PER_MEMBER = 12
_SWEEPS = (
    10  # of a guess that may have any size, in each of which half of the vertices take their better side
)
_PARTITIONING_WORK = 0.08  # for each arc
_LEAST_KICKS = 2  # walks from near the best set that may fail, for each start; more once they have paid
_MOST_KICKS = 20
_RADIUS = 2  # of a kick
_REFINED_FROM = 0.7  # the quantile of the starts
_CORRIDORS = (8, 4, 2, 1)  # steps from the cut within which a flow looks for a better one
_MOST_CORRIDOR_ARCS = 1_000_000
_CORRIDOR_WORK = 500
_WIDEST_CORRIDOR = 0.8  # of the vertices


def neutral_score(selection: Selection) -> float | None:
    """What most vertices, and most of the best, score under even shares, as in a problem of cuts."""
    scores = selection.vertex + selection.degree / 2
    neutral = middle(scores)
    agree = 2 * np.count_nonzero(scores == neutral) > selection.m
    return neutral if agree and 2 * np.count_nonzero(scores > neutral) < selection.high else None


class Finder:
    """It offers nothing if local search is off."""

    def __init__(self, selection: Selection, state: SearchState) -> None:
        self._selection = selection
        self._state = state
        self._neutral = neutral_score(selection)
        self._patience = min(_PATIENCE, _PATIENCE_PER_MEMBER * (10 + selection.minority))
        self._best = np.zeros(selection.m, dtype=bool), -np.inf  # of its own, with the value
        self._ends: list[float] = []  # the values that its starts led to, ascending
        self._kicks = _LEAST_KICKS
        self.stale = 0  # starts since that improved

    def guess(self) -> Search:
        selection = self._selection
        if not self._state.settings.local_search:
            return
        kept, work = np.ones(selection.m, dtype=bool), len(graph_of(selection).heads) * WORK_PER_ARC
        if self._neutral is None:
            while (size := int(kept.sum())) > selection.high:  # peel, a large share at a time
                weakest = np.where(kept, selection.gains(kept), np.inf)
                dropped = max(1, (size - selection.high) // (2 if size > 1000 else 4))
                kept[np.argpartition(weakest, dropped - 1)[:dropped]] = False
        else:
            start = self._start() if selection.pairs.edge_count <= MOST_EDGES else None
            if start is None:
                start = np.zeros_like(kept)
                start[nearby_order(selection)[: (selection.low + selection.high) // 2]] = True
            gains = selection.gains(start)
            kept = selection.largest(gains - gains.max() + start * (np.ptp(gains) + 1))
        for _ in range(0 if selection.constrained else _SWEEPS):  # were all to move at once, they would swing
            kept = np.where(self._state.rng.random(selection.m) < 0.5, selection.gains(kept) > 0, kept)
        yield from self._offer(kept, work)

    def restarts(self, count: float = np.inf) -> Search:
        """The best set so far is improved first. Without a `count`, this never ends."""
        selection, state = self._selection, self._state
        if not state.settings.local_search:
            return
        start = (state.best.found[0].solution != selection.anchor)[selection.free]
        while (count := count - 1) >= 0:
            self.stale += 1
            chosen = yield from self.rounded(start)
            insort(self._ends, value := selection.value(chosen))
            if self._neutral is not None and value >= self._ends[int(_REFINED_FROM * len(self._ends))]:
                while (better := (yield from self._refined(chosen))) is not None:
                    chosen = better
            misses = 0
            while (misses := misses + 1) <= self._kicks:
                before = self._best[1]
                yield from self.rounded(self._kicked())
                if self._best[1] > before:
                    misses, self._kicks = 0, min(self._kicks + _LEAST_KICKS, _MOST_KICKS)
            fresh = self._start()
            start = self._best[0] if fresh is None else fresh
            yield 100 + len(graph_of(selection).heads) * (self._neutral is not None) * _PARTITIONING_WORK

    def rounded(self, start: Mask) -> Steps[Mask]:
        """Offer and return the end of a walk from a set of any size, less any padding."""
        chosen, work = walked(self._selection, start[: self._selection.m], self._patience, self._state.rng)
        yield from self._offer(chosen, work)
        return chosen

    def _start(self) -> Mask | None:
        if self._neutral is not None:
            return partitioned(self._selection, self._state.rng)
        return self._random_vertex()

    def _kicked(self) -> Mask:
        """The best set, with all that is near one vertex moved to the side that it is not on."""
        centre, chosen, radius = (
            self._random_vertex(),
            self._best[0],
            int(self._state.rng.integers(_RADIUS + 1)),
        )
        steps = paths.distances(graph_of(self._selection), centre, radius)
        return np.where((steps < steps.max()) | centre, not chosen[centre][0], chosen)

    def _random_vertex(self) -> Mask:
        """In proportion to its degree."""
        heads, m = graph_of(self._selection).heads, self._selection.m
        return np.arange(m) == (heads[self._state.rng.integers(len(heads))] if len(heads) else 0)

    def _refined(self, chosen: Mask) -> Steps[Mask | None]:
        """Hold all that is far from the cut, and round the rest's flow bound. None if that gains nothing."""
        selection, graph = self._selection, graph_of(self._selection)
        first = value = selection.value(chosen)
        for width in _CORRIDORS:
            inside = selection.pairs.towards(chosen)
            steps = paths.distances(graph, np.where(chosen, inside != selection.degree, inside != 0), width)
            near = steps <= min(width, max(steps.max() - 1, 0))
            yield 200 + 3 * len(graph.heads) * WORK_PER_ARC
            if (
                np.mean(near) > _WIDEST_CORRIDOR
                or np.sum(np.diff(graph.starts), where=near) > _MOST_CORRIDOR_ARCS
            ):
                continue
            corridor = selection.fix(np.where(near, 0, np.where(chosen, 1, -1)).astype(np.int8))
            if corridor.minority <= 0:
                continue
            leveller = Leveller(Flow(corridor), self._neutral)
            levelled = yield from leveller.level(leveller.flow.whole, value + 1)
            if levelled.closed:
                continue
            nearer = min(levelled.small, levelled.large, key=corridor.misfit)
            ended, work = walked(corridor, nearer, self._patience, self._state.rng)
            if (reached := corridor.value(ended)) >= value:
                chosen, value = chosen.copy(), reached
                chosen[near] = ended
                yield from self._offer(chosen, 0.0)
            yield _CORRIDOR_WORK + work
        return chosen if value > first else None

    def _offer(self, chosen: Mask, work: float) -> Search:
        if (value := self._selection.value(chosen)) > self._best[1]:
            self.stale = 0
        if value >= self._best[1]:
            self._best = chosen, value
        yield from offer_with_swaps(self._selection, self._state.best, chosen, work)
