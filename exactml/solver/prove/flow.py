"""The flow bound: let the two ends of each edge share its weight.

If p ≥ 0 and 0 ≤ a ≤ p, then p·x_i·x_j ≤ a·x_i + (p - a)·x_j. Call a vertex's own weight plus its shares its
*score*. A solution's value is then at most the sum of its members' scores, and so at most the sum of the k
largest, for the best k from low to high. The best shares level the scores, are a maximum flow, and give the
linear relaxation's bound; but any shares will do, and those suggested are only clipped here. Three kinds of
edge are shared otherwise:

- With one end chosen the other gets all of p, and with one end left out nobody gets any. That is exact.
- A negative weight between free vertices counts as 0.
- An edge that is taken to be *uncut*, so that x_i = x_j, may be shared by any a. That is exact too.

With a = p/2 everywhere, a cut edge adds p/2 to the scores and nothing to the value. So a solution that cuts
an edge in each of several disjoint groups falls short of that bound by their lightest halves together. Once
that is below the target, each solution that matters leaves one of the groups uncut.

Scores are integers, in a unit finer than the weights'.
"""

import math

import numpy as np

from exactml.base.arrays import Floats, Integers, blocks
from exactml.base.jit import kernel
from exactml.solver.core.graph import Graph, Groups, Part, graph_of
from exactml.solver.core.selection import Fixings, Selection
from exactml.solver.prove.greedy import top_sum, top_sum_and_fixings

_TOTAL_BITS = 57  # of all the weights together, in the fine unit; they have at most 53 in their own
_COARSE_BITS = 51  # of all the weights together, in the unit of shares that a proof file holds
_MOST_UNCUT = 2.0**60  # of the uncut edges' shares together, so that no sum of scores leaves 63 bits


class Flow:
    """For a selection that is stored sparse, and has more than one solution."""

    def __init__(self, selection: Selection) -> None:
        self.selection = selection
        self.graph = graph = graph_of(selection)
        total = sum(float(np.abs(block).sum()) for block in blocks(graph.weights, selection.vertex))
        self.unit = 1 << (_TOTAL_BITS - math.frexp(total + 1)[1])  # fine ones in a weight of 1
        self._vertex = (selection.vertex * self.unit).astype(np.int64)
        self.whole = Part.whole(graph)
        halves = top_sum(self.scores(self.whole), selection.sizes)
        self.uncut_bound = selection.base + halves // (self.unit // 2) / 2  # with a = p/2

    def scores(self, part: Part, shares: Floats | None = None) -> Integers:
        """`shares` has what each arc's tail should get; by default, half."""
        scores = self._vertex.copy()
        given, factor = (self.graph.weights, self.unit / 2) if shares is None else (shares, self.unit)
        _add_shares(self.graph, part, given, float(factor), float(self.unit), scores)
        return scores

    def bound_and_fixings(self, part: Part, shares: Floats | None, target: float) -> tuple[float, Fixings]:
        """Bound the part's values, and give further fixings that hold for all that reach the target.

        Its fixings must leave it more than one solution.
        """
        scores, base = self.scores(part, shares), self.selection.base
        free, chosen = part.fixings == 0, part.fixings > 0
        settled = int(scores[chosen].sum())
        need = -math.inf if target == -math.inf else int(target - base) * self.unit - settled
        best, decided = top_sum_and_fixings(scores[free], part.sizes(self.selection), need)
        fixings = np.zeros_like(part.fixings)
        fixings[free] = decided
        return base + (settled + best) // self.unit, fixings

    def coarsened(self, shares: Floats) -> Floats:
        """Shares of which neither end's part rounds, in a float or in any unit as fine as this one."""
        per_weight = max(self.unit >> (_TOTAL_BITS - _COARSE_BITS), 1)
        return np.rint(shares * per_weight) / per_weight

    def ceilings(self, groups: Groups) -> Floats:
        """Entry g limits the value of a solution that cuts an edge in each of the groups 1 to g."""
        arcs = np.flatnonzero(groups)
        arcs = arcs[self.graph.tails(arcs) < self.graph.heads[arcs]]
        lightest = np.full(groups.max(initial=0) + 1, np.inf)  # nothing cuts an empty group
        np.minimum.at(lightest, groups[arcs], self.graph.weights[arcs].clip(min=0))
        lightest[0] = 0
        return self.uncut_bound - np.cumsum(lightest / 2)


@kernel(fastmath=False)
def _add_shares(
    graph: Graph, part: Part, shares: Floats, factor: float, unit: float, scores: Integers
) -> None:
    """Each edge is read once, from its lower end, so that its two shares add up whatever was suggested."""
    starts, heads, weights = graph
    fixings, groups, group = part
    room = _MOST_UNCUT
    for tail in range(len(scores)):
        for arc in range(starts[tail], starts[tail + 1]):
            head = heads[arc]
            if head < tail or fixings[tail] < 0 or fixings[head] < 0:
                continue
            weight = weights[arc] * unit
            wanted = shares[arc] * factor
            if fixings[tail] > 0:
                share = 0.0
            elif fixings[head] > 0:
                share = weight
            elif weight < 0:
                continue
            elif groups[arc] == group and abs(wanted) < room:
                share = wanted
                room -= abs(wanted)
            else:
                share = min(wanted, weight) if wanted > 0 else 0.0
            scores[tail] += np.int64(share)
            scores[head] += np.int64(weight) - np.int64(share)
