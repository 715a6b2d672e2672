"""Local searches over the swaps of a member and an outsider. Neither ends worse than it starts."""

import numpy as np

from exactml.base.arrays import Mask
from exactml.problems import Problem

_PATIENCE = 200  # swaps without improvement that end a tabu search
_IDLE_SWEEPS, _MOST_SWEEPS = 3, 50  # of a descent


def tabu_search(problem: Problem, start: Mask, rng: np.random.Generator) -> Mask:
    """The solver's. It needs the full matrix, and looks at every vertex for each move."""
    from exactml.solver.core.selection import Selection
    from exactml.solver.grid import on_grid
    from exactml.solver.suggest.tabu import improved

    grid = on_grid(problem)
    selection = Selection.whole(*problem.reduced(grid.pairs, grid.vertex), int(start.sum()))
    return improved(selection, start, _PATIENCE, rng)


def descent(problem: Problem, start: Mask, rng: np.random.Generator, sizes: set[int]) -> Mask:
    """Moves that lose nothing, in time that follows the edges. `sizes` are as for `Target.of`."""
    from exactml.estimators.tempering import Target, descended

    target = Target.of(*problem.reduced(problem.pairs, problem.vertex_weights), sizes)
    return descended(target, start, rng, _IDLE_SWEEPS, _MOST_SWEEPS)
