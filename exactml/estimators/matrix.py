"""A symmetric matrix with a diagonal, held in full or by its edges, behind the little that estimators ask.

Whatever is done to each entry alike is done to the array `entries`, and reads the same for both.
"""

from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from exactml.base.arrays import Floats, Indices, largest_size
from exactml.weights import Dense, Weights

_DENSE_UP_TO = 64  # vertices, below which a full eigendecomposition beats Lanczos
_NEGLIGIBLE = 1e-30  # of the largest entry. Far smaller ones can keep LAPACK from converging


class Matrix:
    """`entries` is the (n, n) array itself."""

    def __init__(self, entries: NDArray[Any]) -> None:
        self.entries, self.n = entries, len(entries)

    def with_entries(self, entries: NDArray[Any]) -> Self:
        return type(self)(entries)

    def like(self, pairs: Weights, diagonal: Floats) -> Self:
        """Other weights, which are 0 wherever these store nothing, with their entries in the same places."""
        matrix = self.with_entries(pairs.dense.copy())
        matrix.diagonal[:] = diagonal
        return matrix

    @property
    def diagonal(self) -> NDArray[Any]:
        """A view, through which it can be set."""
        return np.einsum("ii->i", self.entries)

    @property
    def full(self) -> NDArray[Any]:
        return self.entries

    @property
    def operator(self) -> Any:
        """What scipy's eigensolvers take."""
        return self.entries

    def __matmul__(self, vectors: NDArray[Any]) -> NDArray[Any]:
        return self.entries @ vectors

    def rows_times(self, rows: Indices, vector: Floats) -> Floats:
        return self.entries[rows] @ vector

    def row_sums(self) -> Floats:
        return self.entries.sum(axis=1)

    def pairs(self) -> Weights:
        """The entries off the diagonal, all less one constant that leaves them small, or sparse."""
        return Dense(self.entries).centred()


class Listed(Matrix):
    """`entries` has each stored place of `pattern`, then the diagonal, then one value for all the rest."""

    def __init__(self, entries: NDArray[Any], pattern: Weights) -> None:
        self.entries, self.n, self.pattern = entries, pattern.n, pattern

    @classmethod
    def of(cls, pairs: Weights, diagonal: Floats) -> Self:
        return cls(np.concatenate([pairs.values, diagonal, [0.0]]), pairs)

    def with_entries(self, entries: NDArray[Any]) -> Self:
        return type(self)(entries, self.pattern)

    def like(self, pairs: Weights, diagonal: Floats) -> Self:
        own = self.pattern.rows
        if len(pairs.values) == own.nnz:
            return self.of(pairs, diagonal)
        tails = np.repeat(np.arange(self.n, dtype=np.int32), np.diff(own.indptr))
        return self.of(self.pattern.with_values(pairs.rows[tails, own.indices]), diagonal)

    @property
    def diagonal(self) -> NDArray[Any]:
        return self.entries[-1 - self.n : -1]

    @property
    def full(self) -> NDArray[Any]:
        return self @ np.eye(self.n)

    @property
    def operator(self) -> Any:
        from scipy.sparse.linalg import LinearOperator

        return LinearOperator((self.n, self.n), self.__matmul__, dtype=self.entries.dtype)

    def __matmul__(self, vectors: NDArray[Any]) -> NDArray[Any]:
        rest = self.entries[-1]
        return (
            self._above_rest @ vectors + rest * vectors.sum(axis=0) + ((self.diagonal - rest) * vectors.T).T
        )

    def rows_times(self, rows: Indices, vector: Floats) -> Floats:
        return (self @ vector)[rows]

    def row_sums(self) -> Floats:
        return self @ np.ones(self.n)

    def pairs(self) -> Weights:
        return self._above_rest

    @cached_property
    def _above_rest(self) -> Weights:
        return self.pattern.with_values(self.entries[: -1 - self.n] - self.entries[-1])


def top_eigenvectors(matrix: Matrix, rng: np.random.Generator, count: int = 1) -> Floats:
    """As columns, those of the largest algebraic eigenvalues."""
    scale = largest_size(matrix.entries)
    if matrix.n <= max(_DENSE_UP_TO, 4 * count):
        full = matrix.full
        return np.linalg.eigh(np.where(np.abs(full) < _NEGLIGIBLE * scale, 0.0, full))[1][:, -count:]
    from scipy.sparse.linalg import eigsh

    if not scale:
        return rng.standard_normal((matrix.n, count))
    start = rng.standard_normal(matrix.n).astype(np.float32)
    # Lanczos is bound by memory, so single precision halves its time.
    singles = np.divide(
        matrix.entries, scale, out=np.empty_like(matrix.entries, np.float32), casting="same_kind"
    )
    return eigsh(matrix.with_entries(singles).operator, count, which="LA", v0=start, tol=1e-4)[1].astype(
        float
    )
