"""What data with no community would look like. The null decides the p-value, so each says what it is."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from exactml.base.arrays import Floats, Indices, blocks, largest_size
from exactml.errors import InputError
from exactml.estimators.fitting.options import NullName
from exactml.estimators.fitting.rewiring import Chain, hub_pulls
from exactml.weights import Dense, Sparse, Weights

_FILLS_FROM = 0.1  # the share of pairs with an edge at which a full matrix is the quicker to search
_PRINTED = 0.01  # how far a saved correlation may be from its true value
_MOST_EXAMINED = 1500  # vertices, in telling whether a matrix is positive semidefinite
_INDEPENDENT = "If the pairs were measured independently, give `null=shuffle`"


class Null(ABC):
    """If it holds, `data` is exchangeable with the draws, or with one of their rivals."""

    words: str

    def __init__(self, data: Weights) -> None:
        self.data = data

    @abstractmethod
    def draw(self, rng: np.random.Generator) -> Weights: ...

    def rivals(self, rng: np.random.Generator) -> Iterator[Weights]:
        """One draw from each reading of the null. The data have to beat them all, so any one may hold."""
        yield self.draw(rng)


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

    def rivals(self, rng: np.random.Generator) -> Iterator[Weights]:
        """Weights with no sign may be absolute or squared correlations, and squares have a long tail."""
        yield (drawn := self.draw(rng))
        if self.data.values.min() >= 0:
            yield from (Dense(np.abs(drawn.dense)), Dense(drawn.dense**2))


class Rewired(Null):
    """Graphs with the same degrees, and the same weights on their edges.

    In `draw`, all such graphs are equally likely. In its rival, hubs are tied to each other as in Chung and
    Lu's model, and the weights keep their order by the degrees of an edge's two ends.
    """

    def __init__(self, data: Weights, rng: np.random.Generator) -> None:
        rows = data.rows.copy()
        rows.eliminate_zeros()
        self._fills = isinstance(data, Dense) and rows.nnz > _FILLS_FROM * data.n**2
        super().__init__(data if self._fills else Sparse(rows))
        self._degrees = degrees = np.diff(rows.indptr).astype(np.intp)
        self._tails = np.repeat(np.arange(data.n, dtype=np.int32), degrees)
        pulls = hub_pulls(degrees)
        self._even = Chain(rows, None, rng)
        self._tied = self._even if pulls is None else Chain(rows, pulls, rng)
        self._values, self._weighted = rows.data, bool(np.ptp(rows.data))
        self.words = "the edges rewired with every degree kept"
        if self._weighted:
            self.words += ", and their weights dealt out again"
            self._values = rows.data[self._by_degree(rows.indices, rng)]

    def draw(self, rng: np.random.Generator) -> Weights:
        return self._graph(
            self._even, lambda heads: rng.permutation(np.flatnonzero(self._tails < heads)), rng
        )

    def rivals(self, rng: np.random.Generator) -> Iterator[Weights]:
        yield self.draw(rng)
        if self._weighted or self._tied is not self._even:
            yield self._graph(self._tied, lambda heads: self._by_degree(heads, rng), rng)

    def _by_degree(self, heads: Any, rng: np.random.Generator) -> Indices:
        """The place of one end of each edge. Ties are in a random order."""
        places = rng.permutation(np.flatnonzero(self._tails < heads))
        products = self._degrees[self._tails[places]] * self._degrees[heads[places]]
        return places[products.argsort(kind="stable")]

    def _graph(self, chain: Chain, order: Callable[[Any], Indices], rng: np.random.Generator) -> Weights:
        """Its rows are not sorted, which the search does not need."""
        (heads, twins), values = chain.draw(rng), self._values
        if self._weighted:
            places, values = order(heads), np.empty(len(heads))
            values[places] = values[twins[places]] = self._values
        rows = csr_array((values, heads, chain.starts), shape=(self.data.n,) * 2)
        return Dense(rows.toarray()) if self._fills else Sparse(rows)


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
    if name == "rewire" or (name == "auto" and graph):
        return Rewired(data, rng)
    if name == "auto" and _from_inner_products(data, diagonal):
        if _not_correlations(data, diagonal) is None:
            return f"this may be a correlation matrix, whose null needs `samples=N`. {_INDEPENDENT}"
        return f"this may be a covariance or similarity matrix, which has no null here. {_INDEPENDENT}"
    return Rewired(data, rng) if name == "auto" and _mostly_zero(data) else Shuffled(data)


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
