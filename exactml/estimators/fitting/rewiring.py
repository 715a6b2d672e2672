"""Random graphs with the degrees of a given one."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from exactml.base.arrays import Floats
from exactml.base.jit import kernel

_TRADES = 4  # for each vertex, so that an edge is traded 16 times on average
_SUREST = 0.99  # an edge's chance: a certain one could never be traded
_ROUNDS = 60  # of fitting the pulls
_TELLING = 1.05  # a factor on the odds of an edge between two hubs


class Chain:
    """Curveball trades: two vertices deal out afresh the neighbours that only one of them has.

    That chain is reversible. It is uniform on the graphs with these degrees or, given `pulls`, follows Chung
    and Lu's model among them. It runs from the data to one graph, and from there to each draw, which makes
    them exchangeable however slowly it mixes (Besag and Clifford).
    """

    def __init__(self, rows: csr_array, pulls: Floats | None, rng: np.random.Generator) -> None:
        self.starts, self._heads = rows.indptr.astype(np.int32), rows.indices.astype(np.int32)
        self._pulls = np.empty(0) if pulls is None else pulls
        self._seed = int(rng.integers(1 << 62))

    def draw(self, rng: np.random.Generator) -> tuple[Any, Any]:
        """For each end of an edge, in rows that are not sorted: the other end's vertex, and its place."""
        heads, twins = self._origin
        return self._traded(heads.copy(), twins.copy(), rng)

    @cached_property
    def _origin(self) -> tuple[Any, Any]:
        """Left to the first draw, for which a short time limit may leave no time."""
        twins = np.argsort(self._heads, kind="stable").astype(np.int32)
        return self._traded(self._heads.copy(), twins, np.random.default_rng(self._seed))

    def _traded(self, heads: Any, twins: Any, rng: np.random.Generator) -> tuple[Any, Any]:
        n = len(self.starts) - 1
        _trade(self.starts, heads, twins, self._pulls, rng.integers(n, size=(_TRADES * n, 2)), rng)
        return heads, twins


def hub_pulls(degrees: Any) -> Floats | None:
    """The θ for which edges with the chances min(1, θ_i θ_j) have these expected degrees.

    Given its degrees, such a graph is uniform but for a factor of 1 / (1 - θ_i θ_j) on each edge, which ties
    the hubs to each other. None if there are no hubs for which that tells.
    """
    wanted, places, counts = np.unique(degrees.clip(min=1e-9), return_inverse=True, return_counts=True)
    pulls = wanted / np.sqrt(wanted @ counts)
    for _ in range(_ROUNDS):
        chances = np.minimum(np.outer(pulls, pulls), _SUREST)
        pulls *= np.sqrt(wanted / (chances @ counts - chances.diagonal()))
    hub, usual = pulls[-1], pulls[places].mean()
    telling = hub**2 >= _SUREST or (1 - hub * usual) ** 2 > _TELLING * (1 - hub**2) * (1 - usual**2)
    return pulls[places] if telling else None


@kernel(fastmath=False)
def _trade(
    starts: NDArray[np.int32],
    heads: NDArray[np.int32],
    twins: NDArray[np.int32],
    pulls: Floats,
    traders: NDArray[np.int64],
    rng: np.random.Generator,
) -> None:
    """A deal is one shuffle or, with `pulls`, as many Metropolis swaps as there are neighbours to deal."""
    n = len(starts) - 1
    seen = np.full((2, n), -1)  # the last trade in which a vertex was a neighbour of each trader
    places, owners = np.empty(n, np.int32), np.empty(n, np.int32)
    for trade in range(len(traders)):
        for side in range(2):
            trader = traders[trade, side]
            seen[side, trader] = trade
            for place in range(starts[trader], starts[trader + 1]):
                seen[side, heads[place]] = trade
        count = 0
        for side in range(2):
            trader = traders[trade, side]
            for place in range(starts[trader], starts[trader + 1]):
                places[count] = place
                owners[count] = trader
                count += seen[1 - side, heads[place]] != trade
        for one in range(count - 1, -1, -1):
            if len(pulls):
                first, second = int(rng.random() * count), int(rng.random() * count)
                a, b = pulls[owners[first]], pulls[owners[second]]
                c, d = pulls[heads[places[first]]], pulls[heads[places[second]]]
                if rng.random() * _gap(a, d) * _gap(b, c) > _gap(a, c) * _gap(b, d):
                    continue
            else:
                first, second = one, int(rng.random() * (one + 1))
            here, there = places[first], places[second]
            heads[here], heads[there] = heads[there], heads[here]
            twins[here], twins[there] = twins[there], twins[here]
        for one in range(count):
            heads[twins[places[one]]] = owners[one]
            twins[twins[places[one]]] = places[one]


@kernel(fastmath=False)
def _gap(one: float, other: float) -> float:
    """The chance of no edge between vertices with these pulls."""
    return 1 - min(one * other, _SUREST)
