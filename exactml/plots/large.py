"""Pictures of a sparse graph with too many vertices to draw one by one. Each is an image of fixed size."""

import math
from typing import Any

import numpy as np
from matplotlib.colors import to_rgb
from scipy.sparse.csgraph import breadth_first_order

from exactml.base.arrays import Floats, Indices
from exactml.weights import Weights

_PIVOTS = 12
_DEEP = 2  # times log₂ n: in a graph with shorter paths, distances do not tell where a vertex is
_PIXELS = 1000  # along the longer side
_DOTS = 4_000_000  # that are spent on the edges of one colour


def mesh_layout(pairs: Weights) -> Floats | None:
    """Points in the unit square, with NaN outside the main component; None unless the graph is like a mesh.

    They are the principal components of the squared distances from a few vertices that lie far apart:
    Brandes and Pich's pivot MDS.
    """
    rows = pairs.rows
    tried = np.diff(rows.indptr) == 0
    for _ in range(_PIVOTS):
        reached, nearest = _levels(rows, int(tried.argmin()))
        tried[reached] = True
        if 2 * len(reached) > pairs.n:
            break
    if 2 * len(reached) <= pairs.n or nearest.max() < _DEEP * math.log2(pairs.n):
        return None
    squares = np.empty((_PIVOTS, len(reached)), np.float32)
    for square in squares:
        _, levels = _levels(rows, reached[nearest[reached].argmax()])
        nearest = np.minimum(nearest, levels)
        square[:] = (levels[reached] / len(reached) ** 0.5) ** 2
    squares -= squares.mean(axis=1, keepdims=True, dtype=float)
    squares -= squares.mean(axis=0)
    points = np.zeros((pairs.n, 2))
    points[reached] = squares.T @ np.linalg.eigh(squares @ squares.T).eigenvectors[:, :-3:-1]
    # Distances are whole, so neighbours coincide or line up. Averaging a few times spreads them out.
    links = pairs.with_values((pairs.values != 0).astype(float))
    for _ in range(4):
        points = (points + links @ points) / (1 + links.degree[:, None])
    placed = np.full_like(points, np.nan)
    placed[reached] = (points[reached] - points[reached].min(axis=0)) / np.ptp(points[reached], axis=0).max()
    return placed


def _levels(rows: Any, root: int) -> tuple[Indices, Indices]:
    """The vertices that can be reached from the root, and each vertex's distance in edges, or 0."""
    reached, parents = breadth_first_order(rows, root)
    levels = (parents >= 0).astype(np.int32)
    parents[parents < 0] = root
    while levels[parents].any():  # each round doubles the distance to the ancestor
        levels, parents = levels + levels[parents], parents[parents]
    return reached, levels


def mesh_image(points: Floats, layers: list[tuple[Indices, Indices, str, int]]) -> Floats:
    """Paint each layer over the last. One is the two ends of some edges, a colour and a width in pixels."""
    pixels = (points * _PIXELS).astype(np.float32)
    image = np.ones((*np.nanmax(pixels, axis=0).astype(int)[::-1] + 1 + max(it[3] for it in layers), 3))
    for tails, heads, colour, width in layers:
        step = 1 + len(tails) // _DOTS
        starts, ends = pixels[tails[::step]], pixels[heads[::step]]
        starts, ends = starts[placed := ~np.isnan(starts[:, 0])], ends[placed]
        painted = np.zeros(image.shape[:2], dtype=bool)
        dots = min(_PIXELS // 4, _DOTS // max(1, len(starts)))
        for share in (np.arange(dots) + 0.5) / dots:
            x, y = (starts + share * (ends - starts)).astype(int).T
            painted[y, x] = True
        for shift in np.ndindex(width, width):
            image[np.roll(painted, shift, axis=(0, 1))] = to_rgb(colour)
    return image


def block_means(pairs: Weights, groups: Indices, cells: int) -> Floats:
    """The matrix averaged over cells × cells blocks: group by group, and in each the heaviest first."""
    block = np.empty(pairs.n, np.intp)
    block[np.lexsort((-pairs.degree, groups))] = np.arange(pairs.n) * cells // pairs.n
    sums = np.zeros((cells, cells))
    for tails, heads, values in pairs.edge_runs():
        sums += np.bincount(block[tails] * cells + block[heads], values, sums.size).reshape(sums.shape)
    sizes = np.bincount(block)
    return (sums + sums.T) / np.outer(sizes, sizes)
