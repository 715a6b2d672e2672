"""Edges, as any reader finds them, into `Contents`, in time and memory that follow their number.

Repeated pairs, directions, blanks and self-loops are settled here, and so alike in every format.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactml.base.arguments import MAX_DENSE, whole_number
from exactml.base.arrays import Floats, Indices, Integers, Labels, Mask
from exactml.base.labels import checked_labels
from exactml.base.wording import counted, quoted
from exactml.errors import InputError
from exactml.formats.contents import Contents
from exactml.formats.matrix import SYMMETRIZE, filled, mirrored
from exactml.formats.source import Source
from exactml.weights import Dense, Sparse, Weights
from exactml.weights.adapters import is_sparse

Line = Callable[[int], int]  # finds an edge in the file


class Edges(NamedTuple):
    labels: Labels
    tails: NDArray[Any]  # positions in `labels`
    heads: NDArray[Any]
    weights: Floats | None = None  # NaN for a blank
    line: Line | None = None

    def only(self, kept: Indices) -> "Edges":
        labels, tails, heads, weights, line = self
        given = None if weights is None else weights[kept]
        place = None if line is None else lambda edge: line(int(kept[edge]))
        return Edges(labels, tails[kept], heads[kept], given, place)

    def places(self) -> Integers:
        """Where each edge is in the upper triangle, counted row after row."""
        places = np.multiply(np.minimum(self.tails, self.heads), len(self.labels), dtype=np.int64)
        places += np.maximum(self.tails, self.heads)
        return places

    def one_way(self) -> tuple[Integers, int]:
        """The places of the pairs that are listed in only one direction, and how many are listed in both."""
        places = self.places()
        forth, back = distinct(places[self.tails < self.heads]), distinct(places[self.tails > self.heads])
        single = forth[:0] if np.array_equal(forth, back) else np.setxor1d(forth, back, assume_unique=True)
        return single, (len(forth) + len(back) - len(single)) // 2

    def named(self, edge: Any) -> str:
        tail, head = (quoted(self.labels[int(ends[edge])]) for ends in (self.tails, self.heads))
        return f"{tail} and {head}" + (f" on line {self.line(int(edge))}" if self.line else "")


def distinct(numbers: NDArray[Any]) -> NDArray[Any]:
    """As `np.unique`, whose hashing is many times slower. It sorts `numbers` in place."""
    numbers.sort()
    return numbers[_firsts(numbers)]


def unless_blank(weights: Floats) -> Floats | None:
    return None if np.isnan(weights).all() else weights


def numbered(n: int, columns: Sequence[NDArray[Any]], line: Line) -> Edges:
    """Columns `i j w` among n vertices, which count from 0 if there is a vertex 0, and else from 1."""
    whole_number("the number of vertices", n, 1)
    *ends, weights = columns
    low = int(not any((ids == 0).any() for ids in ends))
    tails, heads = positions(n, low, ends, line)
    return Edges(range(low, low + n), tails, heads, unless_blank(weights), line)


def positions(n: int, low: int, columns: Sequence[NDArray[Any]], line: Line) -> list[NDArray[np.int32]]:
    """The ids in these columns, counted from 0, if all of them are among the n from `low` on."""
    good = np.array([(ids >= low) & (ids < low + n) & (ids == ids.round()) for ids in columns])
    if not good.all():
        row, column = divmod(int(good.T.argmin()), len(columns))
        got = "nothing" if np.isnan(value := columns[column][row]) else f"{value:.15g}"
        raise InputError(
            f"line {line(row)}: the header allows vertices from {low} to {low + n - 1}, got {got}"
        )
    return [np.subtract(ids, low, dtype=np.int32, casting="unsafe") for ids in columns]


def from_edges(source: Source, name: str, edges: Edges, arcs: Mask | bool = False) -> Contents:
    """`name` is the format as people call it. `arcs` marks the edges that have a direction."""
    source.check_size(n := len(edges.labels))
    if n == 0:
        raise InputError("the file has no vertices")
    if (directed := bool(np.any(arcs))) and not np.all(arcs):
        earlier, directed = len(source.notes), False
        _settled(source, edges.only(np.flatnonzero(arcs)), True)  # only the arcs must agree in direction
        source.notes[earlier:] = ["directions set aside"]
    tails, heads, values = _settled(source, edges, directed)
    diagonal, loops = np.zeros(n), tails == heads
    diagonal[tails[loops]] = values[loops]
    # Only a matrix keeps the sign of a zero.
    signed = n <= MAX_DENSE and np.signbit(values[values == 0]).any()
    if not (kept := ~loops if signed else ~loops & (values != 0)).all():
        tails, heads, values = tails[kept], heads[kept], values[kept]
    source.check_edges(n, len(values))
    if is_sparse(n, 2 * len(values)) and not signed:
        pairs: Weights = _sparse(n, tails, heads, values)
    else:
        upper = np.zeros((n, n), values.dtype)
        upper[tails, heads] = values
        pairs = Dense(mirrored(upper).astype(float, copy=False))
    unused = None if source.reading.diagonal else _loops(edges)
    return Contents(pairs, diagonal, checked_labels(edges.labels, n), name, unused_diagonal=unused)


def _loops(edges: Edges) -> Floats | None:
    """The weights of the self-loops as a diagonal, if there are any."""
    if not (loops := edges.tails == edges.heads).any():
        return None
    diagonal = np.zeros(len(edges.labels))
    diagonal[edges.tails[loops]] = 1 if edges.weights is None else edges.weights[loops]
    return diagonal if np.nan_to_num(diagonal).any() else None


def _settled(source: Source, edges: Edges, directed: bool) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """Each pair once, sorted, with its tail no later than its head and its one weight."""
    given, places, how = _weights(source, edges), edges.places(), source.reading.symmetrize
    values = given
    if not (places[1:] > places[:-1]).all():  # in many large files they are
        order = None if given.dtype == bool and not how else places.argsort()
        places.sort()
        places = places[first := _firsts(places)]
        if order is None:
            values = np.ones(len(places), bool)
        elif how:
            values = _combined(given, order, first, how)
        else:
            values = given[order]
            del order
            if not (first[1:] | _same(values[1:], values[:-1])).all():
                raise _clash(edges, given)
            values = values[first]
    if (repeats := len(given) - len(places)) and how:
        source.notes.append(f"{counted(repeats, 'repeated pair')} combined by {how}")
    elif repeats:
        single, both = edges.one_way() if directed else (places[:0], 0)
        if both and len(single):
            pair = edges.named((edges.places() == single[0]).argmax())
            raise InputError(
                f"some arcs go both ways, but the one between {pair} does not; combine them with {SYMMETRIZE}"
            )
        source.notes.append(f"{counted(repeats, 'pair')} listed again, counted once")
    if directed:
        source.notes.append("directions set aside")
    tails, heads = np.empty(len(places), np.int32), np.empty(len(places), np.int32)
    np.divmod(places, len(edges.labels), out=(tails, heads), casting="unsafe")
    if not source.reading.diagonal and values.dtype == bool:
        values = tails != heads
    return tails, heads, values


def _weights(source: Source, edges: Edges) -> NDArray[Any]:
    """Each edge's weight. Ones are Booleans until the end, which are an eighth of the size."""
    given: NDArray[Any] | None = edges.weights
    if given is not None and source.reading.weight == "none":
        source.notes.append("weights set aside")
        given = None
    if given is None:
        given = np.ones(len(edges.tails), bool)
    if not source.reading.diagonal and (loops := edges.tails == edges.heads).any():
        if used := np.count_nonzero(given[loops]):
            source.notes.append(f"{counted(int(used), 'self-loop')} set aside")
        given = np.where(loops, False, given)
    if np.isfinite(given).all():
        return given
    if (infinite := np.isinf(given)).any():
        raise InputError(f"the weight of {edges.named(infinite.argmax())} is infinite")
    return filled(source, given, edges.named)


def _firsts(ordered: NDArray[Any]) -> Mask:
    """Where each run of equal numbers starts."""
    first = np.ones(len(ordered), bool)
    first[1:] = ordered[1:] != ordered[:-1]
    return first


def _same(one: Floats, other: Floats) -> Mask:
    return np.asarray((one == other) | (np.isnan(one) & np.isnan(other)))


def _combined(given: NDArray[Any], order: Indices, first: Mask, how: str) -> Floats:
    if how == "max":
        return np.maximum.reduceat(given[order], np.flatnonzero(first))
    groups = np.empty(len(order), np.int32)  # in the order of the file, on which rounding depends
    groups[order] = np.cumsum(first, dtype=np.int32) - 1
    return np.bincount(groups, given) / (np.bincount(groups) if how == "mean" else 1)


def _clash(edges: Edges, given: Floats) -> InputError:
    """Name the first edge whose pair has another weight in the end."""
    places, groups = np.unique(edges.places(), return_inverse=True)
    last = np.empty(len(places))
    last[groups] = given
    edge = _same(last[groups], given).argmin()
    other = np.flatnonzero((groups == groups[edge]) & (given != given[edge]))[-1]
    return InputError(
        f"the weight of {edges.named(edge)} is {given[edge]}, but that of {edges.named(other)} is "
        f"{given[other]}; combine them with {SYMMETRIZE}"
    )


def _sparse(n: int, tails: NDArray[Any], heads: NDArray[Any], values: NDArray[Any]) -> Sparse:
    from scipy.sparse import csr_array

    starts = np.searchsorted(tails, np.arange(n + 1, dtype=np.int32)).astype(np.int32)
    upper = csr_array((values, heads, starts), shape=(n, n))
    rows = upper + upper.T
    rows.data = rows.data.astype(float, copy=False)
    return Sparse(rows)
