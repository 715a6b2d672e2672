"""Tabu search over swaps or, with a range of sizes, single moves. It finds solutions, and proves nothing."""

import numpy as np
from numpy.typing import NDArray

from exactml.base.arrays import Floats, Integers, Mask
from exactml.base.jit import kernel
from exactml.solver.core.schedule import Search
from exactml.solver.core.selection import Selection
from exactml.solver.core.state import SearchState
from exactml.solver.core.swaps import offer_with_swaps

_WORK_PER_ENTRY = 0.0008  # of one move, for each vertex
_FIRST_PATIENCE = 20
_BARRED = -(1 << 60)
_LONGEST_BAR = 24  # in steps, of which a move has two
_CALENDAR = 128
_SLICE_ENTRIES = 20_000_000  # the most moves × vertices in one call


def improved(selection: Selection, chosen: Mask, patience: int, rng: np.random.Generator) -> Mask:
    """The best set met on a walk from `chosen` that ends `patience` moves after its last improvement."""
    return _walk_from(selection, chosen, patience, rng)[0]


def polish(selection: Selection, state: SearchState, scores: NDArray[np.floating], patience: int) -> Search:
    """Offer the result of a walk from the highest scores, if local search is on."""
    if not state.settings.local_search:
        yield 0.0
        return
    best, moves = _walk_from(selection, selection.largest(scores), patience, state.rng)
    yield from offer_with_swaps(
        selection, state.best, best, 50 + moves * (selection.m + 100) * _WORK_PER_ENTRY
    )


def first_walk(selection: Selection, state: SearchState) -> Search:
    """From the vertices that would gain most in a set chosen at random."""
    expected_gain = selection.vertex + selection.degree * (selection.low + selection.high) / max(
        1, 2 * selection.m
    )
    return polish(selection, state, expected_gain, _FIRST_PATIENCE)


def restarts(selection: Selection, state: SearchState) -> Search:
    """Walk for ever, each time from a random vertex and its heaviest neighbours."""
    selection = selection.smaller_side()
    while True:
        centre = state.rng.integers(selection.m)
        scores = selection.pair[centre] + 1e-3 * state.rng.random(selection.m)
        scores[centre] = np.inf
        size = selection.low
        if selection.ranged:
            size = int(state.rng.integers(selection.low, selection.high + 1))
            scores -= np.sort(scores)[-max(size, 2) :][0] if selection.m > 1 else 0
        yield from polish(selection, state, scores, patience=100 + 10 * size)


def _walk_from(
    selection: Selection, chosen: Mask, patience: int, rng: np.random.Generator
) -> tuple[Mask, int]:
    best = chosen.copy()
    if selection.minority == 0:
        return best, 0
    gain = selection.gains(chosen).astype(np.int64)
    luck = rng.integers(1 << 30, size=256)
    most = _SLICE_ENTRIES // selection.m
    if not selection.ranged:
        return best, _walk(selection.pair, gain, chosen.copy(), best, patience, most, luck)
    sizes = selection.low, selection.high
    return best, _flip(selection.pair, gain, chosen.copy(), best, sizes, 2 * patience, 2 * most, luck) // 2


@kernel(fastmath=True)
def _flip(
    pair: Floats,
    gain: Integers,
    chosen: Mask,
    best: Mask,
    sizes: tuple[int, int],
    patience: int,
    most: int,
    luck: Integers,
) -> int:
    """As `_walk`, but each step adds or drops one vertex, and the size may stray one past its range."""
    m, (low, high) = len(gain), sizes
    size = chosen.sum()
    due = np.zeros(m, np.int64)  # the step from which each vertex may move again
    score = np.empty(m, np.int64)
    lead = step = last_improvement = 0
    while step < most and step - last_improvement < patience:
        step += 1
        adding, dropping = _BARRED * (size > high), _BARRED * (size < low)
        top = _BARRED
        for vertex in range(m):
            change = dropping - gain[vertex] if chosen[vertex] else adding + gain[vertex]
            score[vertex] = change + _BARRED * (due[vertex] > step)
            top = max(top, score[vertex])
        if top < _BARRED // 2:
            continue
        dice = luck[step % len(luck)] + step // 7 * 7919
        pick = dice % m
        while score[pick] < top:
            pick = pick + 1 if pick + 1 < m else 0
        direction = -1 if chosen[pick] else 1
        chosen[pick] = not chosen[pick]
        size += direction
        lead += top
        room = size if chosen[pick] else m - size
        due[pick] = step + 2 + dice // m % (1 + min(room // 2, _LONGEST_BAR))
        for vertex in range(m):
            gain[vertex] += np.int64(direction * pair[pick, vertex])
        if lead > 0 and low <= size <= high:
            lead = 0
            last_improvement = step
            for vertex in range(m):
                best[vertex] = chosen[vertex]
    return step


@kernel(fastmath=True)
def _walk(
    pair: Floats, gain: Integers, chosen: Mask, best: Mask, patience: int, most: int, luck: Integers
) -> int:
    """Add the best outsider and drop the worst member, in alternating order, barring quick returns.

    `gain[i]` is i's own weight plus its pair weights to the chosen. Leaves the best set in `best`.
    """
    m = len(gain)
    k = 0
    # Added to a vertex's score: 0 if it may be added (row 0) or dropped (row 1), and far below that if not.
    handicap = np.full((2, m), _BARRED)
    for vertex in range(m):
        k += chosen[vertex]
        handicap[1 if chosen[vertex] else 0, vertex] = 0
    released = np.full(_CALENDAR, -1)  # the vertex, if any, whose bar ends at each step
    lead = 0  # over the best set so far
    move = 0
    last_improvement = 0
    while move < most and move - last_improvement < patience:
        move += 1
        for step in range(2 * move, 2 * move + 2):
            freed = released[step % _CALENDAR]
            if freed >= 0:
                handicap[1 if chosen[freed] else 0, freed] = 0
                released[step % _CALENDAR] = -1
            side = (step + move) % 2
            direction = 1 - 2 * side
            top = _BARRED
            for vertex in range(m):
                top = max(top, direction * gain[vertex] + handicap[side, vertex])
            if top < _BARRED // 2:
                return move
            # Scores are integers: ties go to the first vertex after a random point.
            dice = luck[step % len(luck)] + move // 7 * 7919
            pick = dice % m
            while direction * gain[pick] + handicap[side, pick] < top:
                pick = pick + 1 if pick + 1 < m else 0
            lead += top
            chosen[pick] = side == 0
            handicap[side, pick] = _BARRED
            room = m - k if side else k
            due = step + 2 + dice // m % (1 + min(room - 1, _LONGEST_BAR))
            while released[due % _CALENDAR] >= 0:
                due += 1
            released[due % _CALENDAR] = pick
            for vertex in range(m):
                gain[vertex] += np.int64(direction * pair[pick, vertex])
        if lead > 0:
            lead = 0
            last_improvement = move
            for vertex in range(m):
                best[vertex] = chosen[vertex]
    return move
