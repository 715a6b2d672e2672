"""Try every subset."""

from itertools import combinations, islice

import numpy as np

from exactml.solver.core.schedule import Search
from exactml.solver.core.selection import Selection
from exactml.solver.core.state import SearchState

_BATCH_OPERATIONS = 1 << 22


def search(selection: Selection, state: SearchState) -> Search:
    selection = selection.smaller_side()
    for size in selection.sizes:
        yield from _search_size(selection, state, size)


def _search_size(selection: Selection, state: SearchState, size: int) -> Search:
    subsets = combinations(range(selection.m), size)
    while batch := list(islice(subsets, 1 + _BATCH_OPERATIONS // (1 + selection.m**2))):
        x = np.zeros((len(batch), selection.m))
        np.put_along_axis(x, np.array(batch, dtype=np.intp), 1.0, axis=1)
        values = selection.base + x @ selection.vertex + ((x @ selection.pair) * x).sum(axis=1) / 2
        for row in np.argsort(-values, kind="stable"):
            if values[row] < state.best.target(selection):
                break
            state.best.offer(selection, x[row] > 0, values[row])
            yield 0.0
        state.nodes += len(batch)
        yield len(batch)
