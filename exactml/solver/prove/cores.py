"""Shrink a large sparse selection to the core that can hold a heavy set. Everything is exact in halves.

Let k be the largest size, and h_i the most that up to k-1 pairs of vertex i can weigh: its positive degree,
or k-1 times its heaviest weight if that is less. A member shares each pair with another, so a value is at
most the sum of its members' *potentials* v_i + h_i/2. That is the greedy bound.

A set with member i is also i and some others, one fewer than an allowed size. Those weigh at most the best
sum of so many potentials, and at most that of so many own weights plus the heaviest pair weight for each pair
of k-1. If v_i + h_i and the less of these fall short of the target, i is no member.
"""

import math

import numpy as np

from exactml.solver.core.graph import graph_of
from exactml.solver.core.selection import Fixings, Selection, sizes_left
from exactml.solver.prove.greedy import top_sum, top_sum_and_fixings


def bound_and_fixings(selection: Selection, target: float) -> tuple[float, Fixings]:
    k, own = selection.high, selection.vertex
    starts, _, weights = graph_of(selection)
    heaviest, degree = np.zeros(selection.m), selection.degree
    if len(linked := np.flatnonzero(np.diff(starts))):
        heaviest[linked] = np.maximum.reduceat(weights, starts[linked].astype(np.intp)).clip(min=0)
    if weights.min(initial=0) < 0:
        degree = selection.pairs.summed(lambda values: values.clip(min=0))
    most = np.minimum(degree, (k - 1) * heaviest)
    potentials = own + most / 2
    best, fixings = top_sum_and_fixings(potentials, selection.sizes, target - selection.base)
    fewer = sizes_left(selection.sizes, 1, selection.m - 1)
    # A product that is too large to be exact loses to the other term, here as in `most`.
    others = min(top_sum(potentials, fewer), top_sum(own, fewer) + math.comb(k - 1, 2) * heaviest.max())
    fixings[(fixings == 0) & (own + most + others < target - selection.base)] = -1
    return selection.base + math.floor(best), fixings
