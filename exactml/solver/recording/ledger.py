"""All that any search has shown, by case. Only what one complete proof needs is written."""

import math
import threading
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from exactml.solver.recording.steps import Arrays, Parcel, Step, Store

_LISTINGS = ("doll", "peeling", "sphere")  # which take longer to check than a bound


@dataclass(slots=True)
class _Way:
    """Each solution of a case is at most `bound`, has been offered, or is in one of the `children`."""

    fields: dict[str, Any]
    parcel: Parcel
    children: Sequence[Hashable]
    bound: float
    ceilings: Sequence[float] = ()  # of groups: the bound if only so many of the children are taken

    def options(self, known: dict[Hashable, float]) -> list[float]:
        """The bound that it gives with its children's; for groups, with each number of them."""
        bounds = list(accumulate((known[child] for child in self.children), max, initial=self.bound))
        return list(map(max, bounds, self.ceilings)) if self.ceilings else bounds[-1:]


class Ledger:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._ways: dict[Hashable, list[_Way]] = defaultdict(list)
        self._bounds: dict[Hashable, float] = {}
        self._lock = threading.Lock()

    def __contains__(self, case: Hashable) -> bool:
        return case in self._ways

    def add(
        self,
        case: Hashable,
        step: Step,
        children: Sequence[Hashable] = (),
        bound: float = -math.inf,
        ceilings: Sequence[float] = (),
    ) -> None:
        """An empty case is None. Of the bounds by one rule that need no children, only the least is kept."""
        children = [child for child in children if child is not None]
        way = _Way(
            step.fields, self._store.put(step.arrays), children, _whole(bound), list(map(_whole, ceilings))
        )
        with self._lock:
            ways = self._ways[case]
            for place, other in enumerate(ways if _is_leaf(way) else ()):
                if _is_leaf(other) and other.fields["rule"] == way.fields["rule"]:
                    ways[place], outdone = (way, other) if way.bound < other.bound else (other, way)
                    return self._store.discard(outdone.parcel)
            ways.append(way)

    def bound(self, root: Hashable) -> float:
        """On the values that have not been offered. For when the searches are over."""
        known, stack = self._bounds, [root]
        while stack:
            ways = self._ways.get(stack[-1], ())
            if open_cases := [child for way in ways for child in way.children if child not in known]:
                stack += open_cases
            else:
                known[stack.pop()] = min((min(way.options(known)) for way in ways), default=math.inf)
        return known[root]

    def steps(self, root: Hashable, goal: float) -> Iterator[Step]:
        """The proof for a goal above `bound(root)`."""
        stack = [root]
        while stack:
            ways = [way for way in self._ways[stack.pop()] if min(way.options(self._bounds)) < goal]
            way = min(ways, key=lambda way: (len(way.children), way.fields["rule"] in _LISTINGS))
            arrays, children = self._store.get(way.parcel), way.children
            if way.ceilings:
                count = next(place for place, it in enumerate(way.options(self._bounds)) if it < goal)
                arrays, children = _first_groups(arrays, count), children[:count]
            yield Step(way.fields, arrays)
            stack += reversed(children)


def _whole(bound: float) -> float:
    return math.floor(bound) if math.isfinite(bound) else bound


def _is_leaf(way: _Way) -> bool:
    return not way.children and not way.ceilings


def _first_groups(arrays: Arrays, count: int) -> Arrays:
    counts = arrays["counts"][:count]
    return {"counts": counts, "ends": arrays["ends"][: counts.sum()]}
