"""Exact cover: the ways to make a whole solution from a list of parts."""

from collections.abc import Callable

import numpy as np

from exactml.base.arrays import Indices, Mask
from exactml.solver.core.schedule import Search
from exactml.solver.parts.claims import Listed
from exactml.solver.parts.relay import Goal

_STEP_WORK = 25


def search(listed: Listed, goal: Goal, need: Callable[[], float]) -> Search:
    """Offer each solution made of columns whose worths add up to `need`.

    Some column must hold the vertex that the fewest do. With q parts to go, one is of no use unless its own
    worth and q - 1 times the greatest make up what is lacking.
    """
    division, columns, worths = listed.division, listed.columns, listed.worths.astype(np.int64)
    numbered = np.zeros(division.m, np.int8)

    def extend(usable: Indices, bare: Mask, left: int, worth: int) -> Search:
        yield _STEP_WORK + len(usable) * division.m / 1000
        if not left and not bare.any():
            goal.offer(division, numbered)
        if not left or not len(usable) or not bare.any():
            return
        usable = usable[worth + worths[usable] + (left - 1) * worths[usable[0]] >= need()]
        rows = columns[usable]
        vertex = np.flatnonzero(bare)[rows.sum(axis=0)[bare].argmin()]
        for column in usable[rows[:, vertex]]:
            part = columns[column]
            numbered[part] = left - 1
            apart = ~rows[:, part].any(axis=1)
            yield from extend(usable[apart], bare & ~part, left - 1, worth + worths[column])

    yield from extend(np.arange(len(columns)), np.ones(division.m, dtype=bool), division.parts, 0)
