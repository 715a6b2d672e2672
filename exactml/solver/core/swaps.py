"""A list's runners-up are mostly one swap from a good solution, and their exact values follow from its."""

from collections.abc import Iterator

import numpy as np

from exactml.base.arrays import Mask
from exactml.solver.core.schedule import Search
from exactml.solver.core.selection import Selection
from exactml.solver.core.solutions import Solutions

_WORK_PER_OFFER = 20
_SWAP_CANDIDATES = 300  # on each side: the weakest members and the strongest outsiders


def offer_with_swaps(selection: Selection, best: Solutions, chosen: Mask, work: float) -> Search:
    """Offer a set that took this work to find and, if it joins a list, its neighbours."""
    kept = best.offer(selection, chosen)
    yield work
    if kept:
        yield from offer_swaps(selection, best, chosen)


def offer_swaps(selection: Selection, best: Solutions, chosen: Mask) -> Search:
    for neighbour, value in _best_swaps(selection, chosen, best.count) if best.count > 1 else ():
        if value < best.target(selection):
            return
        best.offer(selection, neighbour, value)
        yield _WORK_PER_OFFER


def _best_swaps(selection: Selection, chosen: Mask, count: int) -> Iterator[tuple[Mask, float]]:
    """Up to `count` sets that are one swap away, with their values, best first."""
    gain, value = selection.gains(chosen), selection.value(chosen)
    inside, outside = np.flatnonzero(chosen), np.flatnonzero(~chosen)
    inside = inside[np.argsort(gain[inside], kind="stable")[:_SWAP_CANDIDATES]]
    outside = outside[np.argsort(-gain[outside], kind="stable")[:_SWAP_CANDIDATES]]
    both = np.union1d(inside, outside)
    between = selection.pairs.restricted(both).dense[
        np.ix_(both.searchsorted(inside), both.searchsorted(outside))
    ]
    losses = (gain[inside, None] - gain[outside] + between).ravel()
    best = np.argpartition(losses, count)[:count] if count < len(losses) else np.arange(len(losses))
    for swap in best[np.argsort(losses[best])].tolist():
        neighbour = chosen.copy()
        neighbour[inside[swap // len(outside)]] = False
        neighbour[outside[swap % len(outside)]] = True
        yield neighbour, value - losses[swap]
