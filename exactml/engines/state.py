"""The search state that all engines share: what to beat, what is proven, and what has been found."""

import math
import threading
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from exactml.engines.selection import Selection
from exactml.matrices import Floats, Mask


class Precision(NamedTuple):
    """How the engines' integer values relate to the user's objective, in the engines' units.

    The difference between two solutions' values is off by at most the sum of `vertex_error` over the
    vertices on which they differ, and never by more than `error`. On a grid these and the tolerance
    are zero.
    """

    vertex_error: Floats
    error: float
    tolerance: float  # improvements no larger than this need not be found
    step: float = 1.0  # what one unit is worth in the objective

    def between(self, differing: Mask) -> float:
        return min(self.error, float(self.vertex_error @ differing)) if self.error else 0.0


class Found(NamedTuple):
    value: float
    solution: Mask


class SearchState:
    """Keeps the best `count` solutions offered; with `only_ties`, just those that tie with the very best.

    An engine's whole duty is to offer every solution whose value reaches `target`, which only rises.
    `advantage` compares two solutions exactly, for when their values are too close to tell.
    """

    def __init__(
        self,
        precision: Precision,
        advantage: Callable[[Mask, Mask], float],
        *,
        count: int = 1,
        only_ties: bool = False,
        mirrored: bool = False,
        local_search: bool = True,
        seed: int = 0,
        threads: int = 1,
    ) -> None:
        self.precision = precision
        self.count = count
        self.only_ties = only_ties
        self.mirrored = mirrored  # whether a solution and its complement are one
        self.local_search = local_search
        self.rng = np.random.default_rng(seed)
        self.threads = threads
        self.found: list[Found] = []  # best first; replaced and never changed, as other threads read it
        self.bound = math.inf  # on the value of every solution not yet offered or ruled out
        self.nodes = 0
        self.engine = "presolve"
        self._advantage = advantage
        self._offered: set[bytes] = set()
        self._lock = threading.Lock()

    def target(self, selection: Selection) -> float:
        """The least value at which a solution of `selection` could improve on those kept.

        To matter it must beat the last one kept by more than the tolerance, so its value must exceed
        that one's plus the tolerance minus the error between them; and values are integers. While there is
        room for more ties, it only has to come that close to the best.
        """
        found = self.found
        full = len(found) == self.count
        if not (full or (self.only_ties and found)):
            return -math.inf
        value, solution = found[-1 if full else 0]
        tolerance, error = self.precision.tolerance, 0.0
        if self.precision.error:
            differing = solution != selection.anchor
            ways = (differing, ~differing) if self.mirrored else (differing,)
            for way in ways:
                way[selection.free] = True
            error = min(map(self.precision.between, ways))
        return value + (math.floor(tolerance - error) + 1 if full else -math.floor(tolerance + error))

    def offer(self, selection: Selection, chosen: Mask) -> bool:
        """Consider a feasible solution of `selection`, and return whether it was kept."""
        solution = selection.lift(chosen)
        candidate = Found(
            selection.value(chosen), ~solution if self.mirrored and not solution[0] else solution
        )
        key = np.packbits(candidate.solution).tobytes()
        with self._lock:
            if key in self._offered:
                return False
            found = self.found
            place = len(found)
            while place > 0 and self._beats(candidate, found[place - 1]):
                place -= 1
            if place == self.count or (self.only_ties and place and not self.tied(found[0], candidate)):
                return False
            self._offered.add(key)
            found = [*found[:place], candidate, *found[place : self.count - 1]]
            while self.only_ties and not self.tied(found[0], found[-1]):
                found.pop()
            self.found = found
        return True

    def prove(self, bound: float) -> None:
        """Record that no solution which still matters has a value above `bound`."""
        if bound < self.bound:
            self.bound = bound

    def tied(self, first: Found, second: Found) -> bool:
        """Whether two solutions are equally good or, off a grid, within the tolerance of each other."""
        lead, tolerance = abs(first.value - second.value), self.precision.tolerance
        error = self.precision.between(first.solution != second.solution)
        if not error or abs(lead - tolerance) > error:
            return lead <= tolerance
        return abs(self._advantage(first.solution, second.solution)) <= tolerance * self.precision.step

    def _beats(self, candidate: Found, other: Found) -> bool:
        lead = candidate.value - other.value
        error = self.precision.between(candidate.solution != other.solution)
        if not error or abs(lead) > error:
            return lead > 0
        return self._advantage(candidate.solution, other.solution) > 0
