"""The greedy bound: cheap, exact in integers, and the one that sees that a full clique cannot be beaten."""

import numpy as np

from exactml.engines.selection import Fixings, Selection
from exactml.matrices import Floats, row_blocks


def potentials(selection: Selection) -> Floats:
    """Each vertex's own weight plus half of its k-1 heaviest pair weights.

    A member shares each of its k-1 pairs with one other member, so a solution's value is at most base
    plus the sum of its members' potentials.
    """
    m, k = selection.m, selection.k
    heaviest = np.zeros(m)
    for rows in row_blocks(m) if k > 1 else ():
        block = selection.pair[rows].copy()
        np.fill_diagonal(block[:, rows], -np.inf)
        block.sort(axis=1)
        heaviest[rows] = block[:, m - k + 1 :].sum(axis=1)
    return selection.vertex + heaviest / 2


def bound_and_fixings(selection: Selection, target: float) -> tuple[float, Fixings]:
    """Bound every value, and fix the vertices on which all solutions that reach the target agree.

    The bound is the sum of the k largest potentials. Forcing a vertex into or out of those k exchanges it
    for the nearest one on the other side of the line.
    """
    smaller = selection.smaller_side()
    scores = potentials(smaller)
    top = smaller.largest(scores)
    bound = smaller.base + float(scores[top].sum())
    loss = np.where(top, scores - scores[~top].max(), scores[top].min() - scores)
    chosen = top if smaller is selection else ~top
    return bound, np.where(bound - loss < target, np.where(chosen, 1, -1), 0).astype(np.int8)
