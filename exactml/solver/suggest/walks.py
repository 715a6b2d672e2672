"""Tabu search on a sparse selection. A tournament tree finds each move in time that follows the degrees."""

from typing import NamedTuple

import numpy as np

from exactml.base.arrays import Floats, Integers, Mask
from exactml.base.jit import kernel
from exactml.solver.core.graph import Graph, Vertices, graph_of
from exactml.solver.core.selection import Selection, nearest

_BARRED = -1e300
_CALENDAR = 256  # steps ahead at which a bar may end
_TENURES = (3, 10, 30)  # the least steps for which a vertex is barred, where there are enough to spare
_SWINGS = (1, 10, 50)  # the most vertices by which the size strays from the best set's
_SLICE = 1_000_000  # arcs in one walk, once it has an allowed size
_MOVE_ARCS = 8  # a move's fixed cost
_WORK_PER_ARC = 0.02


class _Walk(NamedTuple):
    chosen: Mask
    gain: Floats  # each vertex's own weight plus its weight to the chosen
    trees: Floats  # (2, 2m): the best vertex to add, and the best to drop. A parent holds the larger key
    journal: Vertices  # the moves since the best set
    luck: Integers


def walked(selection: Selection, start: Mask, patience: int, rng: np.random.Generator) -> tuple[Mask, float]:
    """Bring a set of any size to an allowed one and improve it. Returns the best set met, and the work."""
    m, graph, room = selection.m, graph_of(selection), selection.minority
    walk = _Walk(
        start.copy(),
        selection.gains(start),
        np.empty((2, 2 * m)),
        np.empty(patience + 1, np.uint32),
        rng.integers(1 << 30, size=1021),
    )
    for side, keys in enumerate(walk.trees[:, m:]):  # in place, as there may be millions
        rng.random(out=keys)
        keys /= 4
        (np.subtract if side else np.add)(keys, walk.gain, out=keys)
        keys[start != side] = _BARRED
    tenure, swing = (
        1 + min(_TENURES[walk.luck[0] % 3], room // 6),
        1 + min(_SWINGS[walk.luck[1] % 3], room // 12),
    )
    size = int(np.count_nonzero(start))
    # A set of one vertex is a seed, and might grow to any size.
    home = nearest(selection.sizes, size if size > 1 else int(walk.luck[2]) % (2 * selection.high + 1))
    scanned = _walk(graph, walk, size - home, (selection.low - home, selection.high - home), tenure, swing)
    return walk.chosen, 100 + (scanned + m + len(graph.heads) / 10) * _WORK_PER_ARC


@kernel(fastmath=True)
def _enter(tree: Floats, vertex: int, key: float) -> None:
    place = len(tree) // 2 + vertex
    while place and tree[place] != key:
        tree[place] = key
        key = max(key, tree[place ^ 1])
        place >>= 1


@kernel(fastmath=True)
def _winner(tree: Floats) -> int:
    place = 1
    while place < len(tree) // 2:
        place = 2 * place + (tree[2 * place + 1] > tree[2 * place])
    return place - len(tree) // 2


@kernel(fastmath=True)
def _move(graph: Graph, walk: _Walk, vertex: int, recency: float) -> None:
    """Among equal gains, `recency` favours the latest move's neighbours, so that a patch moves as one."""
    chosen, gain, trees = walk.chosen, walk.gain, walk.trees
    _enter(trees[int(chosen[vertex])], vertex, _BARRED)
    chosen[vertex] = not chosen[vertex]
    for arc in range(graph.starts[vertex], graph.starts[vertex + 1]):
        other = graph.heads[arc]
        gain[other] += graph.weights[arc] if chosen[vertex] else -graph.weights[arc]
        tree = trees[int(chosen[other])]
        if tree[len(tree) // 2 + other] != _BARRED:
            _enter(tree, other, (-gain[other] if chosen[other] else gain[other]) + recency)


@kernel(fastmath=True)
def _walk(graph: Graph, walk: _Walk, excess: int, allowed: tuple[int, int], tenure: int, swing: int) -> int:
    """Swing the size out and back, until the journal is full with nothing better.

    `excess` is the size less that to start from, and `allowed` has the least and the most that it may end at.
    """
    chosen, gain, trees, journal, luck = walk
    for tree in trees:
        for place in range(len(tree) // 2 - 1, 0, -1):
            tree[place] = max(tree[2 * place], tree[2 * place + 1])
    while excess:
        side = int(excess > 0)
        pick = _winner(trees[side])
        _move(graph, walk, pick, 0.25)
        _enter(trees[1 - side], pick, gain[pick] if side else -gain[pick])
        excess += 1 - 2 * side

    released = np.full(_CALENDAR, -1)  # the vertex, if any, whose bar ends at each step
    lead = 0.0  # over the best set so far
    home = aim = logged = step = improved = scanned = 0
    while step - improved < len(journal) and scanned < _SLICE:
        step += 1
        dice = luck[step % len(luck)] + step // 7 * 7919
        freed = released[step % _CALENDAR]
        if freed >= 0:
            released[step % _CALENDAR] = -1
            _enter(trees[int(chosen[freed])], freed, -gain[freed] if chosen[freed] else gain[freed])
        if excess == aim:
            aim = home if excess != home else home + (1 + dice // 2 % swing) * (1 - dice % 2 * 2)
        side = int(excess > aim)
        if trees[side, 1] == _BARRED:
            aim = (
                home if allowed[0] < allowed[1] else aim
            )  # it may have aimed past the empty set, or the full
            continue
        pick = _winner(trees[side])
        lead += -gain[pick] if side else gain[pick]
        excess += 1 - 2 * side
        _move(graph, walk, pick, 0.25 + 0.7 * step / (step + 1e5))
        scanned += _MOVE_ARCS + graph.starts[pick + 1] - graph.starts[pick]
        due = step + tenure + dice // 64 % tenure + 1
        while released[due % _CALENDAR] >= 0:
            due += 1
        released[due % _CALENDAR] = pick
        journal[logged] = pick
        logged += 1
        if allowed[0] <= excess <= allowed[1] and lead >= 0:
            improved = step if lead > 0 else improved
            lead, logged, home = 0.0, 0, excess
    for vertex in journal[:logged]:
        chosen[vertex] = not chosen[vertex]
    return scanned
