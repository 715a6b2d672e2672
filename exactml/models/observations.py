"""The data under a model, dense or sparse."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from exactml.base.arguments import check_size
from exactml.base.arrays import Floats, Indices, Integers, Labels, Mask, blocks
from exactml.weights import Dense, Sparse, Weights
from exactml.weights.adapters import is_sparse

FRACTION_ROUNDING = 1e-12  # within which a computed ratio of logarithms is taken for a fraction
_ROWS = 1 << 12  # of a sparse matrix, worked on at a time


class Tally(NamedTuple):
    """Distinct observations in ascending order, with NaN last, and how many pairs have each."""

    values: Floats
    counts: Integers


@dataclass(frozen=True, eq=False)
class Observations:
    """NaN marks what is missing, and a pair that is not stored was observed as 0."""

    pairs: Weights
    diagonal: Floats  # 0 unless it is informative

    @classmethod
    def of(cls, matrix: Floats) -> "Observations":
        """From a symmetric array, which is taken as it is."""
        return cls(Dense(_with_diagonal(matrix, np.zeros(len(matrix)))), matrix.diagonal().copy())

    @cached_property
    def matrix(self) -> Floats:
        """Everything as one read-only array, made on first use and only up to 10,000 vertices."""
        check_size(self.pairs.n)
        matrix = _with_diagonal(self.pairs.dense, self.diagonal).view()
        matrix.flags.writeable = False
        return matrix

    @property
    def missing_share(self) -> float:
        """About the share of `matrix` that is NaN. It is below 1, and 0 only if nothing is missing."""
        absent = np.count_nonzero(np.isnan(self.pairs.values)) + np.count_nonzero(np.isnan(self.diagonal))
        return int(absent) / (self.pairs.n**2 + 1)

    @cached_property
    def tally(self) -> Tally:
        return _tally(blocks(self.pairs.values), math.comb(self.pairs.n, 2))

    def tally_within(self, groups: Indices) -> Tally:
        """The same for the pairs whose ends have the same group, which is not negative."""
        rows, sizes = self.pairs.rows, np.bincount(groups[groups >= 0])
        own = groups.astype(np.min_scalar_type(-len(sizes) - 2))  # narrow, so as to stay in the cache
        other = np.where(own < 0, own - 1, own)

        def within(first: int) -> Floats:
            starts = rows.indptr[first : first + _ROWS + 1]
            run = slice(starts[0], starts[-1])
            tails = np.repeat(own[first : first + _ROWS], np.diff(starts))
            return rows.data[run].compress(tails == other.take(rows.indices[run]))

        return _tally(map(within, range(0, len(groups), _ROWS)), int(sizes @ (sizes - 1)) // 2)

    def outcomes(self, discrete: bool, diagonal: bool) -> Floats:
        """Every value that was observed: for discrete data once each, and in order."""
        own = self.diagonal if diagonal else np.zeros(0)
        if discrete:
            return np.union1d(self.tally.values, own)
        values = self.pairs.within()
        return np.concatenate([values, own, np.zeros(int(len(values) < math.comb(self.pairs.n, 2)))])

    def compact(self) -> "Observations":
        """Dense or sparse, whichever suits the number of pairs that are not 0."""
        pairs = self.pairs
        sparse = is_sparse(pairs.n, 0) and is_sparse(pairs.n, 2 * pairs.edge_count)
        if sparse == isinstance(pairs, Sparse):
            return self
        return Observations(Sparse(pairs.rows) if sparse else Dense(pairs.dense), self.diagonal)

    def mapped(self, function: Callable[[Floats], Floats]) -> Weights:
        """A function of each stored pair. If the pairs are sparse, it has to keep 0."""
        values = np.empty(self.pairs.values.shape)
        for block, given in zip(blocks(values), blocks(self.pairs.values), strict=True):
            block[:] = function(given)
        if values.ndim == 2:
            np.fill_diagonal(values, 0.0)
        return self.pairs.with_values(values)

    def touched(self, test: Callable[[Floats], Mask], diagonal: bool) -> Mask:
        """The vertices that have an observation which passes the test."""
        zero = test(np.zeros(1))[0]
        unlike_zero = self.mapped(lambda values: (test(values) != zero).astype(float)).degree
        return (unlike_zero < self.pairs.n - 1 if zero else unlike_zero > 0) | (
            diagonal & test(self.diagonal)
        )

    def first(self, test: Callable[[Floats], Mask], diagonal: bool, labels: Labels) -> str:
        """Say what the first such observation is, for an error."""
        row = int(np.argmax(self.touched(test, diagonal)))
        values = self.pairs.band(slice(row, row + 1))[0].copy()
        values[row] = self.diagonal[row]
        column = int(np.argmax(test(values) & (diagonal | (np.arange(len(values)) != row))))
        value = "NaN" if np.isnan(values[column]) else f"{values[column]:g}"
        return f"{name_pair(row, column, labels)} is {value}"


def name_pair(row: int, column: int, labels: Labels) -> str:
    return f"the observation of {labels[int(row)]!r} and {labels[int(column)]!r}"


def _with_diagonal(matrix: Floats, diagonal: Floats) -> Floats:
    """The matrix itself if it has this diagonal already, bit for bit, and else a copy."""
    if matrix.diagonal().tobytes() != diagonal.tobytes():
        np.fill_diagonal(matrix := matrix.copy(), diagonal)
    return matrix


def _tally(parts: Iterable[Floats], pairs: int) -> Tally:
    """Of so many pairs, from parts that list twice each of those that is not 0."""
    found = [(np.zeros(1), np.zeros(1, dtype=np.int64))]
    for part in parts:
        alike = len(part) and part.min() == part.max()
        found.append(
            (part[:1].copy(), np.array([len(part)])) if alike else np.unique(part, return_counts=True)
        )
    listed, times = map(np.concatenate, zip(*found, strict=True))
    values = np.unique(listed) + 0.0
    counts = np.bincount(np.searchsorted(values, listed), times).astype(np.int64) // 2
    counts[values == 0] = pairs - counts[values != 0].sum()
    return Tally(values[counts > 0], counts[counts > 0])
