"""A selection's pairs as arcs, for the searches whose time follows the edges."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactml.base.arrays import Floats, Mask
from exactml.solver.core.selection import Fixings, Selection, sizes_left
from exactml.weights import Sparse

Vertices = NDArray[np.uint32]  # unsigned, so that kernels need not allow for negative indices
Groups = NDArray[np.int16]  # for each arc, the group of its edge: from 1 up, or 0 for none

NO_GROUP = -1


class Graph(NamedTuple):
    """Each edge is two arcs. Those from vertex i are starts[i] to starts[i+1], in order of their heads."""

    starts: Vertices
    heads: Vertices
    weights: Floats

    def tails(self, arcs: NDArray[np.integer]) -> NDArray[np.intp]:
        return np.searchsorted(self.starts, arcs.astype(np.uint32), side="right") - 1


class Part(NamedTuple):
    """The solutions of a selection that have these fixings, and cut no edge of this group."""

    fixings: Fixings
    groups: Groups
    group: int = NO_GROUP

    @classmethod
    def whole(cls, graph: Graph) -> "Part":
        return cls(np.zeros(len(graph.starts) - 1, np.int8), np.zeros(len(graph.heads), np.int16))

    def sizes(self, selection: Selection) -> range:
        """How many of its free vertices a solution may choose."""
        chosen, free = np.count_nonzero(self.fixings > 0), np.count_nonzero(self.fixings == 0)
        return sizes_left(selection.sizes, int(chosen), int(free))


def rows_of(selection: Selection) -> Any:
    """The `csr_array` of a selection that is stored sparse."""
    assert isinstance(selection.pairs, Sparse)
    return selection.pairs.rows


def graph_of(selection: Selection) -> Graph:
    rows = rows_of(selection)
    starts, heads = (np.asarray(part, np.int32).view(np.uint32) for part in (rows.indptr, rows.indices))
    return Graph(starts, heads, rows.data)


def stored_sparse(selection: Selection) -> Selection:
    from scipy.sparse import csr_array

    if isinstance(selection.pairs, Sparse):
        return selection
    return replace(selection, pairs=Sparse(csr_array(selection.pair)))


def nearby_order(selection: Selection) -> NDArray[np.int32]:
    """The vertices, component by component and breadth first."""
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    return reverse_cuthill_mckee(rows_of(selection), symmetric_mode=True)


def renumbered(selection: Selection) -> Selection:
    """The same solutions and values, with neighbours close together in memory."""
    order = nearby_order(selection)
    rows = rows_of(selection)[order][:, order]
    rows.sort_indices()
    return replace(selection, pairs=Sparse(rows), vertex=selection.vertex[order], free=selection.free[order])


class Padded(Selection):
    """A cut into k and k+1 vertices, with one more that is isolated, so that solutions have mirror images.

    A pair of those stands for one solution: the side with the extra vertex, without it. It cannot be fixed.
    """

    @classmethod
    def of(cls, selection: Selection) -> Selection:
        """The selection itself, unless it is such a cut."""
        odd = not selection.ranged and 2 * selection.k + 1 == selection.m
        if not odd or (2 * selection.vertex + selection.degree).any():
            return selection
        rows, m = rows_of(selection), selection.m + 1
        rows = type(rows)((rows.data, rows.indices, np.append(rows.indptr, rows.indptr[-1])), shape=(m, m))
        vertex, free = np.append(selection.vertex, 0.0), np.append(selection.free, selection.free[0])
        return cls(Sparse(rows), vertex, range(m // 2, m // 2 + 1), selection.base, free, selection.anchor)

    def lift(self, chosen: Mask) -> Mask:
        solution = self.anchor.copy()
        solution[self.free[:-1]] ^= chosen[:-1] == chosen[-1]
        return solution
