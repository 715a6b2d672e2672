"""A partition's engines by name."""

import math
from contextlib import closing
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from exactml.base.arguments import MAX_DENSE
from exactml.base.arrays import blocks as flat_blocks
from exactml.errors import InputError, TooLarge
from exactml.problems.partition import Numbered, Partition
from exactml.solver.core.schedule import Search, Steps, finish, race, within
from exactml.solver.core.solutions import Solutions
from exactml.solver.core.state import SearchState
from exactml.solver.parts import blocks, brute, multipliers
from exactml.solver.parts.claims import Merged
from exactml.solver.parts.division import OPEN, Division
from exactml.solver.parts.relay import Goal
from exactml.solver.parts.tree import Tree
from exactml.solver.parts.walks import Walker
from exactml.solver.scaling import Scaled
from exactml.solver.search.threads import together

if TYPE_CHECKING:
    from exactml.solver.cpsat.formulation import Formulation

_MOST_TOTAL = 2.0**49
_FINEST = 1024  # steps of a price to one of a weight
_WALKING_SHARE = 0.04  # of the proof's work


class Dividing:
    """A run's task for a partition. A solution's value is the weight inside its parts."""

    def __init__(self, problem: Partition, scaled: Scaled, best: Solutions) -> None:
        doubled, parts = scaled.whole.pairs, problem.parts
        total = sum(np.abs(block).sum() for block in flat_blocks(doubled.values)) / 4
        finest = np.clip(_MOST_TOTAL / (total + 1), 1, _FINEST if parts > 2 else 1)
        unit = 2.0 ** math.floor(math.log2(finest))
        self.whole = Division.of(problem, scaled.whole, unit)
        self.unit = unit
        self._goal = Goal(problem, best, scaled.whole, unit)
        if of_part := best.precision.excess:  # it counts each pair between two parts for both
            best.precision = best.precision._replace(
                excess=lambda numbered: sum(of_part(numbered == part) for part in range(parts)) / 2
            )

    @property
    def target(self) -> float:
        return self._goal.target / self._goal.unit

    def offer(self, solution: Numbered) -> None:
        self._goal.offer(self.whole, solution)

    def offer_any(self) -> None:
        self.offer(np.arange(self.whole.m) * self.whole.parts // self.whole.m)

    def members(self, labels: NDArray[Any], solution: Numbered) -> list[Any]:
        return [labels[solution == number].tolist() for number in range(self.whole.parts)]

    def last_resort(self, state: SearchState) -> Steps[object]:
        return within(Walker(self.whole, self._goal, state).first(), 0)

    def search(self, state: SearchState) -> Search:
        whole, goal, settings = self.whole, self._goal, state.settings
        if settings.engine == "brute":
            if whole.m > MAX_DENSE:
                raise TooLarge(f"the engine brute takes at most {MAX_DENSE:,} vertices, got {whole.m:,}")
            state.engine = "brute"
            return (yield from brute.search(whole, goal, state))
        if not settings.presolve:
            state.engine = "cpsat" if settings.engine == "cpsat" else "bnb"
        walker = Walker(whole, goal, state)
        if whole.parts > 2:
            yield from walker.first()
        if settings.engine == "cpsat" and (yield from self._cpsat(state)):
            return
        core = (yield from self._merged(state)) if settings.presolve and whole.parts > 2 else whole
        state.engine = "bnb"
        tree = Tree(core, goal, state)
        walking = [(walker.restarts(), _WALKING_SHARE)] if settings.local_search and whole.parts > 2 else []
        with closing(tree.search()) as proof:
            own = race((proof, 1.0), *walking)
            yield from together(own, tree.search, state.threads, state.tactics.work_alone)

    def program(self) -> tuple["Formulation", list[Any], Numbered, float]:
        from exactml.solver.parts import cpsat

        whole, unit = self.whole, self._goal.unit
        program, sample = finish(cpsat.formulate(whole, unit)), np.arange(whole.m) % whole.parts
        return program, cpsat.by_vertex(program, whole.parts), sample, whole.value(sample) / unit

    def _cpsat(self, state: SearchState) -> Steps[bool]:
        try:
            from exactml.solver.parts import cpsat
        except ImportError as error:
            raise InputError(f"the engine cpsat needs OR-Tools, which cannot be imported: {error}") from None
        state.engine = "cpsat"
        return (yield from cpsat.search(self.whole, self._goal, state))

    def _merged(self, state: SearchState) -> Steps[Division]:
        """With a block in place of the vertices that cannot leave each part, if there are enough of them."""
        whole, goal = self.whole, self._goal
        centre, target = goal.incumbent, goal.target
        if not state.tactics.spectral or whole.m > MAX_DENSE:
            return whole
        certificate = yield from multipliers.certified(whole, centre, whole.value(centre) - target)
        if certificate is None:
            return whole
        evidence, factor = certificate
        block = np.full(whole.m, OPEN, np.int8)
        for number in range(whole.parts):
            vertices = np.flatnonzero(centre == number)
            block[vertices[(yield from blocks.staying_together(factor, vertices, target))]] = number
        core = whole.merged(block)
        state.announce(Merged(whole, evidence, factor.bound, target, block, core))
        state.prove(factor.bound // goal.unit)
        return core
