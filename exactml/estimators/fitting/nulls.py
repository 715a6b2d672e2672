"""What data with no community would look like. The null decides the p-value, so each says what it is."""

import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from exactml.base.arrays import Floats, blocks, largest_size
from exactml.base.jit import kernel
from exactml.errors import InputError
from exactml.estimators.fitting.options import NullName
from exactml.weights import Dense, Sparse, Weights

_TRADES = 4  # for each vertex, so that an edge is traded 16 times on average
_PRINTED = 0.01  # how far a saved correlation may be from its true value
_MOST_EXAMINED = 1500  # vertices, in telling whether a matrix is positive semidefinite
_INDEPENDENT = "If the pairs were measured independently, give `null=shuffle`"


class Null(ABC):
    """If it holds, `data` and the draws are exchangeable."""

    words: str

    def __init__(self, data: Weights) -> None:
        self.data = data

    @abstractmethod
    def draw(self, rng: np.random.Generator) -> Weights: ...


class Shuffled(Null):
    words = "the weights shuffled among the pairs"

    def __init__(self, data: Weights) -> None:
        super().__init__(data)
        self._values = data.within()

    def draw(self, rng: np.random.Generator) -> Weights:
        n = self.data.n
        if isinstance(self.data, Dense):
            lower = np.zeros((n, n))
            lower[np.tri(n, k=-1, dtype=bool)] = rng.permutation(self._values)
            return Dense(lower + lower.T)
        places = rng.choice(math.comb(n, 2), len(self._values), replace=False)
        firsts = np.cumsum(np.arange(n)) - np.arange(n)  # the place of each row's first pair
        tails = np.searchsorted(firsts, places, side="right") - 1
        half = csr_array((self._values, (tails, places - firsts[tails])), shape=(n, n))
        return Sparse(half + half.T)


class Correlations(Null):
    def __init__(self, data: Weights, samples: int) -> None:
        super().__init__(data)
        self._freedom = samples - 1
        self.words = f"the correlations of independent Gaussian variables in {samples:,} samples"

    def draw(self, rng: np.random.Generator) -> Weights:
        """By Bartlett's factor of a Wishart matrix, whose cost does not grow with the samples."""
        rank = min(self.data.n, self._freedom)
        factor = np.tril(rng.standard_normal((self.data.n, rank)))
        np.fill_diagonal(factor, np.sqrt(rng.chisquare(self._freedom - np.arange(rank))))
        factor /= np.linalg.norm(factor, axis=1, keepdims=True)
        matrix = factor @ factor.T
        np.fill_diagonal(matrix, 0.0)
        return Dense(matrix)


class Rewired(Null):
    """Curveball trades: two vertices deal out afresh the neighbours that only one of them has.

    That chain is reversible, and uniform on the graphs with these degrees. It runs from the data to a hub,
    and from the hub to each draw, which makes them exchangeable however slowly it mixes (Besag and Clifford).
    """

    words = "the edges rewired with every degree kept"

    def __init__(self, data: Weights, rng: np.random.Generator) -> None:
        rows = data.rows.copy()
        rows.eliminate_zeros()
        super().__init__(Sparse(rows))
        self._starts, heads = rows.indptr.astype(np.int32), rows.indices.astype(np.int32)
        self._hub = self._traded(heads, np.argsort(heads, kind="stable").astype(np.int32), rng)

    def draw(self, rng: np.random.Generator) -> Weights:
        """Its rows are not sorted, which the search does not need."""
        heads, _ = self._traded(*self._hub, rng)
        return Sparse(csr_array((self.data.values, heads, self._starts), shape=self.data.rows.shape))

    def _traded(self, heads: Any, twins: Any, rng: np.random.Generator) -> tuple[Any, Any]:
        heads, twins = heads.copy(), twins.copy()
        _trade(self._starts, heads, twins, rng.integers(self.data.n, size=(_TRADES * self.data.n, 2)), rng)
        return heads, twins


@kernel(fastmath=False)
def _trade(
    starts: NDArray[np.int32],
    heads: NDArray[np.int32],
    twins: NDArray[np.int32],
    traders: NDArray[np.int64],
    rng: np.random.Generator,
) -> None:
    """`twins` has, for each end of an edge, the place of its other end."""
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
        for last in range(count - 1, -1, -1):
            here, there = places[last], places[int(rng.random() * (last + 1))]
            heads[here], heads[there] = heads[there], heads[here]
            twins[here], twins[there] = twins[there], twins[here]
            heads[twins[here]] = owners[last]
            twins[twins[here]] = here


def choose_null(
    name: NullName, data: Weights, diagonal: Floats, samples: int | None, rng: np.random.Generator
) -> Null | str:
    """The null for these data, or else why they get no p-value."""
    if name == "none":
        return "the test was not asked for"
    graph = all(((block == 0) | (block == 1)).all() for block in blocks(data.values))
    if samples is not None and name not in ("auto", "correlation"):
        raise InputError(f"`samples` describes a correlation matrix, so it does not go with `null={name}`")
    if samples is not None or name == "correlation":
        if samples is None:
            raise InputError("`null=correlation` needs `samples=N`, the number of samples")
        if (fault := _not_correlations(data, diagonal)) is not None:
            raise InputError(f"`samples` describes a correlation matrix, but {fault}")
        return Correlations(data, samples)
    if name == "rewire" and not graph:
        raise InputError("`null=rewire` needs a graph whose weights are all 0 or 1")
    if name != "shuffle" and graph:
        return Rewired(data, rng)
    if name == "auto" and _from_inner_products(data, diagonal):
        if _not_correlations(data, diagonal) is None:
            return f"this may be a correlation matrix, whose null needs `samples=N`. {_INDEPENDENT}"
        return f"this may be a covariance or similarity matrix, which has no null here. {_INDEPENDENT}"
    return Shuffled(data)


def _mostly_zero(data: Weights) -> bool:
    return isinstance(data, Sparse) or 2 * data.edge_count < math.comb(data.n, 2)


def _not_correlations(data: Weights, diagonal: Floats) -> str | None:
    if (largest := largest_size(data.values)) > 1 + _PRINTED:
        return f"a weight here has the size {largest:g}"
    if (diagonal > 0).all() and not np.allclose(diagonal, 1, atol=_PRINTED):
        return "the diagonal here is not 1"
    if _mostly_zero(data):
        return "most weights here are 0"
    if np.array_equal(data.values, np.rint(data.values)):
        return "the weights here are whole numbers"
    return None


def _from_inner_products(data: Weights, diagonal: Floats) -> bool:
    """Whether it could be a matrix of correlations or covariances. Their entries are not exchangeable.

    A diagonal that was dropped is taken to be 1. With that diagonal stated, the matrix need not be
    semidefinite: correlations over pairwise complete samples are not.
    """
    stated = bool((diagonal > 0).all())
    if not stated and _mostly_zero(data):
        return False
    kept = np.arange(min(data.n, _MOST_EXAMINED))
    scale = np.sqrt(diagonal[kept]) if stated else np.ones(len(kept))
    scaled = data.restricted(kept).dense / scale / scale[:, None]
    if largest_size(scaled) > 1 + _PRINTED:
        return False
    if stated and np.allclose(diagonal, 1, atol=_PRINTED):
        return True
    return bool(np.linalg.eigvalsh(scaled)[0] >= -1 - _PRINTED * math.sqrt(len(kept)))
