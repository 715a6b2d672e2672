"""Multilevel partitioning, by METIS. It cannot be stopped, so a large graph is first merged into patches."""

import signal
from typing import Any

import numpy as np
import pymetis
from numpy.typing import NDArray
from scipy.sparse import csr_array

from exactml.base.arrays import Mask
from exactml.base.jit import kernel
from exactml.solver.core.graph import Graph, Vertices, graph_of, rows_of
from exactml.solver.core.selection import Selection

MOST_EDGES = 400_000  # for METIS: at worst, a third of a second and 100 MB
_PATCHES = 30_000
_LEVELS = 64  # whole numbers up to the mean weight, as METIS sees them
_IMBALANCES = (1, 1, 10, 50)  # in thousandths: a looser balance finds other cuts
_SAMPLED = 101  # one arc in so many
_MERGED = 12  # edges between two patches, at most, that can be expected to become one


def partitioned(selection: Selection, rng: np.random.Generator) -> Mask | None:
    """A set of about the middle size with little positive weight to the rest, if METIS can be asked."""
    rows, m = rows_of(selection), selection.m
    patch, sizes = np.arange(m, dtype=np.int32), None
    if rows.nnz > 2 * MOST_EDGES:
        graph, some = graph_of(selection), np.arange(0, rows.nnz, _SAMPLED)
        patch[:] = -1
        _grow_patches(graph, patch, np.empty(m, np.uint32), 2 + m // _PATCHES, int(rng.integers(m)))
        if (
            np.mean(patch[graph.heads[some]] != patch[graph.tails(some)]) * rows.nnz
            > 2 * _MERGED * MOST_EDGES
        ):
            return None  # too many edges leave their patch, as in a random graph
        sizes, merging = np.bincount(patch), csr_array((np.ones(m), patch, np.arange(m + 1, dtype=np.int32)))
        rows = merging.T.tocsr() @ (rows @ merging)
        rows.data[rows.indices == np.repeat(np.arange(len(sizes)), np.diff(rows.indptr))] = 0
    if rows.data.min(initial=1) <= 0:
        rows = rows.maximum(0)
        rows.eliminate_zeros()
    if not 0 < rows.nnz <= 2 * MOST_EDGES:
        return None
    try:
        return _metis(rows, sizes, (selection.low + selection.high) / (2 * m), rng)[patch]
    except RuntimeError:  # while it runs, METIS takes SIGTERM for an error of its own
        signal.raise_signal(signal.SIGTERM)
        return None


def _metis(rows: Any, sizes: NDArray[np.intp] | None, share: float, rng: np.random.Generator) -> Mask:
    index = pymetis.zero_copy_dtype()
    share = (
        np.clip(np.rint(share * 2**20), 1, 2**20 - 1) / 2**20
    )  # so that the two shares add up to 1 in any float
    _, parts = pymetis.part_graph(
        2,
        pymetis.CSRAdjacency(rows.indptr.astype(index), rows.indices.astype(index)),
        vweights=None if sizes is None else sizes.astype(index),
        eweights=np.ceil(rows.data * (_LEVELS / rows.data.mean())).astype(index),
        tpwgts=[share, 1 - share],
        options=pymetis.Options(seed=int(rng.integers(1 << 31)), ufactor=int(rng.choice(_IMBALANCES))),
    )
    return np.asarray(parts) == 0


@kernel(fastmath=True)
def _grow_patches(graph: Graph, patch: NDArray[np.int32], queue: Vertices, size: int, first: int) -> None:
    """Give each vertex a patch of up to `size`, grown breadth first from the next one that has none."""
    count = 0
    for turn in range(len(patch)):
        seed = (first + turn) % len(patch)
        if patch[seed] >= 0:
            continue
        queue[0], patch[seed] = seed, count
        place, end = 0, 1
        while place < end < size:
            for other in graph.heads[graph.starts[queue[place]] : graph.starts[queue[place] + 1]]:
                if patch[other] < 0 and end < size:
                    queue[end], patch[other] = other, count
                    end += 1
            place += 1
        count += 1
