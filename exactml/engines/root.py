"""The first node of a search, and a first good solution."""

import numpy as np

from exactml.engines import tabu
from exactml.engines.lowrank import LowRank, first_iterate
from exactml.engines.node import Node, Tactics
from exactml.engines.schedule import Steps
from exactml.engines.selection import Selection
from exactml.engines.state import SearchState
from exactml.engines.tune import T

_PATIENCE = 20
_ANY_VERTEX_BELOW = 24  # vertices: a search this small gains nothing from a good choice of the one to fix


def rooted(selection: Selection, state: SearchState, tactics: Tactics) -> Steps[Node]:
    """Of two mirror images only one is kept, by fixing a vertex.

    Every other vertex is then judged against that one, so it should be the one surest of its side.
    """
    if not state.mirrored:
        root = Node(selection.smaller_side(), state, tactics)
        selection = root.selection
        yield tabu.polish(selection, state, selection.vertex + selection.degree * selection.k / max(1, selection.m), _PATIENCE)
        return root
    fixings = np.zeros(selection.m, dtype=np.int8)
    if selection.m < _ANY_VERTEX_BELOW:
        fixings[0] = 1
        return Node(selection.fix(fixings), state, tactics)
    relaxation = LowRank(selection, first_iterate(selection, T.prank, state.rng))
    yield from relaxation.improve(T.aupd, T.aits)
    surest = int(np.argmax(relaxation.diagonal))
    fixings[surest] = 1
    iterate = relaxation.iterate.referred_to(surest).fix(fixings)
    return Node(selection.fix(fixings), state, tactics, iterate=iterate if np.isfinite(relaxation.estimate) else None)
