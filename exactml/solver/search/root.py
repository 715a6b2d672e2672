"""The first node of a dense search, and a first good solution."""

import numpy as np

from exactml.solver.core.claims import Reason
from exactml.solver.core.schedule import Steps
from exactml.solver.search.bounding import Bounding
from exactml.solver.search.node import Node
from exactml.solver.suggest import tabu
from exactml.solver.suggest.lowrank import PLAIN_RANK, LowRank, first_iterate

_ITERATIONS = 9
_ANY_VERTEX_BELOW = 24  # vertices: a search this small gains nothing from a good choice of the one to fix


def rooted(node: Node) -> Steps[Bounding]:
    """Of two mirror images only one is kept, by fixing a vertex.

    Every other vertex is then judged against that one, so it should be the one surest of its side.
    """
    selection, state = node.selection, node.state
    if node.closed or not state.best.has_mirror_images(selection):
        node.selection = selection.smaller_side()
        yield from tabu.first_walk(node.selection, state)
        return Bounding(node)
    surest, iterate = selection.outlier or 0, None
    if selection.m >= _ANY_VERTEX_BELOW and selection.outlier is None:
        relaxation = LowRank(selection, first_iterate(selection, PLAIN_RANK, state.rng))
        yield from relaxation.improve(updates=1, iterations=_ITERATIONS)
        surest = int(np.argmax(relaxation.diagonal))
        iterate = relaxation.iterate.referred_to(surest) if np.isfinite(relaxation.estimate) else None
    root = Bounding(node, iterate)
    root.relaxed.fix(selection.single_fixing(surest, 1), Reason("mirror"))
    return root
