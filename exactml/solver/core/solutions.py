"""The best solutions found so far, and so what another one has to reach."""

import math
import threading
from bisect import bisect_left
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from exactml.base.arrays import Floats, Mask
from exactml.solver.core.selection import Selection


class Precision(NamedTuple):
    """How the engines' integer values relate to the user's objective, in the engines' units.

    The difference between two solutions' values is off by at most the sum of `vertex_error` over the
    vertices on which they differ, and never by more than `error`. On a grid these and the tolerance
    are zero.
    """

    vertex_error: Floats
    error: float
    tolerance: float  # improvements no larger than this need not be found
    step: float = 1.0  # what one unit is worth in counted weights
    # Where no value is below the truth, by exactly how much a solution's is above it.
    excess: Callable[[Mask], float] | None = None

    def between(self, differing: Mask) -> float:
        return min(self.error, float(self.vertex_error @ differing)) if self.error else 0.0


class Found(NamedTuple):
    value: float
    solution: Mask


class Solutions:
    """Keeps the best `count` solutions offered; with `only_ties`, just those that tie with the very best.

    An engine's whole duty is to offer every solution whose value reaches `target`, which only rises.
    `lead` compares two solutions exactly, for when their values are too close to tell.
    """

    def __init__(
        self,
        precision: Precision,
        lead: Callable[[Mask, Mask], float],
        *,
        count: int = 1,
        only_ties: bool = False,
        mirrored: bool = False,
    ) -> None:
        self.precision = precision
        self.count = count
        self.only_ties = only_ties
        self.mirrored = mirrored  # whether a solution and its complement are one
        self.found: list[Found] = []  # best first
        self.challenged: Found | None = None  # if given, ties are with it, and it alone has to be beaten
        self.floor = -math.inf  # solutions of a lower value need not be found
        self._exact_lead = lead
        # An order by value alone is then wrong by less than the tolerance, as `target` allows for.
        self._values_suffice = 2 * precision.error <= precision.tolerance
        self._known_excess: tuple[Found, float] | None = None
        self._offered: set[bytes] = set()
        self._lock = threading.Lock()

    @property
    def refuted(self) -> bool:
        """Whether the challenged solution has been beaten."""
        return self.challenged is not None and self.compare(self.found[0], self.challenged) > 0

    @property
    def wants_one_value(self) -> bool:
        """Whether the target is above every value offered, so that any solution will do for a worse one."""
        return self.count == 1 and self._values_suffice and not self.challenged

    def has_mirror_images(self, selection: Selection) -> bool:
        """Whether the complement of each of a selection's solutions is one too, and the same."""
        return self.mirrored and selection.low + selection.high == selection.m == len(selection.anchor)

    def target(self, selection: Selection) -> float:
        """The least value at which a solution of `selection` matters."""
        return max(self.floor, self._improving(selection))

    def _improving(self, selection: Selection) -> float:
        """The least value at which a solution of `selection` could improve on those kept.

        To matter it must beat the last one kept by more than the tolerance, so its value must exceed
        that one's plus the tolerance minus the error between them; and values are integers. While there is
        room for more ties, it only has to come that close to the best.
        """
        with self._lock:
            full = len(self.found) == self.count
            if not (full or (self.only_ties and self.found)):
                return -math.inf
            value, solution = last = self.challenged or self.found[-1 if full else 0]
        tolerance, error = self.precision.tolerance, self.precision.error
        if not self._values_suffice:
            differing = solution != selection.anchor
            ways = (differing, ~differing) if self.mirrored else (differing,)
            for way in ways:
                way[selection.free] = True
            error = min(map(self.precision.between, ways))
        if not full:
            return value - math.floor(tolerance + error)
        if self.count > 1 and not self.challenged:
            # What is within the tolerance of the last one kept may be a tie of the first.
            tolerance = min(tolerance, 2 * error)
        if self.precision.excess:
            error = min(error, self._excess(last))
        return value + math.floor(tolerance - error) + 1

    def offer(self, selection: Selection, chosen: Mask, value: float | None = None) -> bool:
        """Consider a feasible solution of `selection`, and return whether it was kept.

        Its `value` may be given only by code that must be sound.
        """
        if int(np.count_nonzero(chosen)) not in selection.sizes:
            raise RuntimeError("a search offered a set of the wrong size")
        solution = selection.lift(chosen)
        value = selection.value(chosen) if value is None else float(value)
        return self.keep(Found(value, ~solution if self.mirrored and not solution[0] else solution))

    def keep(self, candidate: Found) -> bool:
        """The same for a solution of the whole problem, in its one form and with its exact value."""
        solution = candidate.solution
        key = (np.packbits(solution) if solution.dtype == bool else solution).tobytes()
        with self._lock:
            found = self.found
            if key in self._offered or (len(found) == self.count and self._lead(candidate, found[-1]) <= 0):
                return False
            if self.only_ties and found and self.compare(candidate, self.challenged or found[0]) < 0:
                return False
            self._offered.add(key)
            found.insert(
                bisect_left(found, True, key=lambda kept: self._lead(candidate, kept) > 0), candidate
            )
            del found[self.count :]
            while self.only_ties and self.compare(found[-1], self.challenged or found[0]) < 0:
                found.pop()
        return True

    def compare(self, first: Found, second: Found) -> int:
        """The sign of the problem's `advantage`, from the values alone where they settle it."""
        lead, tolerance = first.value - second.value, self.precision.tolerance
        if self.precision.error and abs(abs(lead) - tolerance) <= self.precision.error:
            lead = self._exact_lead(first.solution, second.solution)
            tolerance *= self.precision.step
        return (lead > tolerance) - (lead < -tolerance)

    def _excess(self, found: Found) -> float:
        if (known := self._known_excess) is None or known[0] is not found:
            assert self.precision.excess
            self._known_excess = known = found, self.precision.excess(found.solution)
        return known[1]

    def _lead(self, first: Found, second: Found) -> float:
        """A number of the right sign."""
        lead = first.value - second.value
        exactly = self.challenged or not self._values_suffice
        if exactly and self.precision.error and abs(lead) <= self.precision.error:
            return self._exact_lead(first.solution, second.solution)
        return lead
