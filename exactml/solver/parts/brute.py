"""Try every partition."""

from collections.abc import Iterator
from itertools import combinations, islice

import numpy as np

from exactml.problems.partition import Numbered
from exactml.solver.core.schedule import Search
from exactml.solver.core.state import SearchState
from exactml.solver.parts.division import Division
from exactml.solver.parts.relay import Goal

_BATCH_OPERATIONS = 1 << 19


def search(division: Division, goal: Goal, state: SearchState) -> Search:
    pair, m = division.pairs.dense, division.m
    solutions = _completions(np.zeros(m, np.int8), division.parts - 1, division.sizes)
    while batch := list(islice(solutions, 1 + _BATCH_OPERATIONS // m**2)):
        numbered = np.array(batch)
        values = np.tensordot(numbered[:, :, None] == numbered[:, None, :], pair) / 2
        for row in np.argsort(-values, kind="stable"):
            if values[row] < goal.target:
                break
            goal.offer(division, numbered[row])
            yield 0.0
        state.nodes += len(batch)
        yield 10.0 * len(batch)


def _completions(numbered: Numbered, left: int, sizes: range) -> Iterator[Numbered]:
    """Take `left` more parts out of part 0, each with its first vertex, so that none is a renaming."""
    if not left:
        yield numbered
        return
    first, *others = np.flatnonzero(numbered == 0).tolist()
    for size in sizes:
        if left * sizes[0] <= len(others) + 1 - size <= left * sizes[-1]:
            for mates in combinations(others, size - 1):
                extended = numbered.copy()
                extended[[first, *mates]] = left
                yield from _completions(extended, left - 1, sizes)
