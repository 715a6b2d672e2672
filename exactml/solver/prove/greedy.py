"""The greedy bound: cheap, exact in integers, and the one that sees that a full clique cannot be beaten."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactml.solver.core.selection import Fixings, Selection, nearest


def bound_and_fixings(selection: Selection, target: float) -> tuple[float, Fixings]:
    """Bound every value by the best sum of potentials, and fix what all that reach the target agree on."""
    smaller = selection.smaller_side()
    best, fixings = top_sum_and_fixings(smaller.potentials, smaller.sizes, target - smaller.base)
    return smaller.base + best, fixings if smaller is selection else -fixings


def top_sum(scores: NDArray[Any], sizes: range) -> Any:
    """The most that k scores add up to, for any k in `sizes`."""
    return _divided(scores, sizes)[1].sum().item()


def top_sum_and_fixings(scores: NDArray[Any], sizes: range, need: float) -> tuple[Any, Fixings]:
    """`top_sum`, and the vertices on which all sets that add up to `need` agree. There must be two sets.

    Forcing a vertex into or out of the best set exchanges it for the nearest one on the other side of the
    line; or for none, which scores 0, if the sizes allow that.
    """
    outside, inside = _divided(scores, sizes)
    best = inside.sum().item()
    least_in = inside.min().item() if len(inside) else math.inf
    most_out = outside.max().item() if len(outside) else -math.inf
    if len(inside) + 1 in sizes:
        least_in = min(least_in, 0)
    if len(inside) - 1 in sizes:
        most_out = max(most_out, 0)
    spare = max(best - need, 0)
    return best, (scores > most_out + spare).astype(np.int8) - (scores < least_in - spare)


def _divided(scores: NDArray[Any], sizes: range) -> tuple[NDArray[Any], NDArray[Any]]:
    """The best set has the positive scores, as nearly as the sizes allow. Returns the rest, and those."""
    line = len(scores) - nearest(sizes, int(np.count_nonzero(scores > 0)))
    ordered = np.partition(scores, min(line, len(scores) - 1))
    return ordered[:line], ordered[line:]
