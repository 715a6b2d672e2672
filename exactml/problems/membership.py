"""The forms in which a user's heuristic or estimator may say who the members are."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Set
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from numbers import Integral, Real
from typing import Any, cast

import numpy as np

from exactml.base.arrays import Indices, Mask
from exactml.base.labels import Numbers
from exactml.base.wording import counted, listed, quoted
from exactml.errors import InputError
from exactml.problems.problem import Problem

_NAME = "the answer"


@dataclass(frozen=True)
class Membership:
    """Reads an answer that is not yet trusted. docs/checks.md lists the forms."""

    problem: Problem
    first: int | None = None  # the answer numbers the vertices from this, and does not use their labels
    ordered: bool = True  # whether its author was shown the vertices in the problem's order

    def mask(self, answer: Any) -> Mask:
        """Mark the members, however many they are; or number the parts, whatever their sizes."""
        n = self.problem.n
        if isinstance(answer, str | bytes) or not isinstance(answer, Iterable):
            raise InputError(
                f"{_NAME} must list the members or have one entry a vertex, got {quoted(answer)}"
            )
        if hasattr(answer, "items") and len(by_vertex := dict(answer.items())) == n:
            with_labels = self._keyed(by_vertex, isinstance(answer, Mapping))
            if with_labels is not None:
                return with_labels
        if isinstance(answer, np.ndarray) and answer.shape in ((n,), (n, 1), (1, n)) and n > 2:
            answer = answer.ravel().tolist()
        items = list(answer)
        if len(items) == 2 and self._is_list(items[1]) and isinstance(items[0], Real):
            return self.mask(items[1])  # a cut's weight comes first, as from pymetis and KaHIP
        if len(items) == self._parts > 1 and all(map(self._is_list, items)):
            return self._sides(list(map(list, items)))
        if self._parts > 2:
            if (
                len(items) != n
                or isinstance(answer, Set)
                or not all(isinstance(it, Hashable) for it in items)
            ):
                raise InputError(
                    f"{_NAME} must list {self._parts} parts, or give each of {n:,} vertices its part"
                )
            return self.vector(items)
        if not all(issubclass(kind, Hashable) for kind in set(map(type, items))) or isinstance(answer, Set):
            return self._marked(items)
        if items and all(isinstance(it, bool | np.bool_) for it in items) and not self._has_truth_labels:
            return self.vector(items)
        distinct = len(set(items))
        if (len(items) == n and distinct < n) or (
            distinct <= 2 and len(items) > max(2, self.problem.sizes[-1])
        ):
            return self.vector(items)
        if self.problem.sizes[0] < len(items) == n <= 2 and all(isinstance(it, Integral) for it in items):
            if self._places(items).min() < 0:
                return self.vector(items)
            raise InputError(
                f"{_NAME} {items} could list the members or have one entry a vertex; "
                'give a set of members ({"members": […]} from a program), or a mask of true and false'
            )
        return self._marked(items)

    def vector(self, entries: list[Any]) -> Mask:
        """One entry a vertex, in the problem's order."""
        if len(entries) != self.problem.n:
            count = counted(len(entries), "entry", "entries")
            raise InputError(f"{_NAME} is a vector of {count}, but there are {self.problem.n:,} vertices")
        if not self.ordered:
            raise InputError(
                f"{_NAME} has one entry a vertex, but this input format puts the vertices in no order; "
                "list the members, or choose a format that numbers the vertices"
            )
        return self._split(entries)

    def _split(self, entries: list[Any]) -> Mask:
        parts = list(dict.fromkeys(entries))
        if len(parts) > max(2, self._parts):
            most = self._parts if self._parts > 2 else "two"
            raise InputError(f"{_NAME} has one entry a vertex, but more than {most} values: {listed(parts)}")
        if self._parts > 2:
            numbers = {part: number for number, part in enumerate(parts)}
            return cast(Mask, np.array([numbers[entry] for entry in entries], dtype=np.int8))
        with suppress(TypeError, ValueError):
            if (values := set(map(float, parts))) <= {0, 1} or values <= {-1, 1}:
                return np.array(entries, dtype=float) == 1
        if self._parts == 1:
            raise InputError(
                f"{_NAME} marks the vertices with {listed(parts)}, and either could mean a member; "
                "mark the members with 1 and the others with 0"
            )
        return np.array([entry == parts[0] for entry in entries], dtype=bool)

    def _keyed(self, parts: dict[Any, Any], explicit: bool) -> Mask | None:
        """A part for each vertex by name. A Series may hold a vector or members under a default index."""
        keys, n = list(parts), self.problem.n
        if not explicit and keys == list(range(n)):
            if (places := self._places(keys)).min() >= 0 and places.tolist() != keys:
                raise InputError(
                    f"{_NAME}'s index could hold labels or positions; "
                    "give a dict from labels, or an array in the order of the labels"
                )
            return None
        self._marked(keys)
        return self._split(list(parts.values()))[np.argsort(self._places(keys))]

    def _sides(self, sides: list[list[Any]]) -> Mask:
        everyone = list(chain(*sides))
        if len(everyone) != self.problem.n or not self._marked(everyone).all():
            what = "two sides" if len(sides) == 2 else "parts"
            raise InputError(f"{_NAME}'s {what} do not hold each vertex once")
        if len(sides) == 2:
            return self._marked(sides[0])
        numbers = np.repeat(np.arange(len(sides), dtype=np.int8), list(map(len, sides)))
        return cast(Mask, numbers[np.argsort(self._places(everyone))])

    def _marked(self, members: list[Any]) -> Mask:
        n = self.problem.n
        if self.first is None:
            places = self.problem.positions(members, _NAME)
        elif (places := self._places(members)).min(initial=0) < 0:
            limits = f"an index must be between {self.first} and {self.first + n - 1}"
            raise InputError(f"{_NAME} has {quoted(members[places.argmin()])}, but {limits}")
        counts = np.bincount(places, minlength=n)
        if counts.max() > 1:
            raise InputError(f"{_NAME} has {quoted(Counter(members).most_common(1)[0][0])} more than once")
        return counts > 0

    def _places(self, names: list[Any]) -> Indices:
        """Negative somewhere if one of them is not a vertex."""
        if self.first is not None:
            return Numbers(np.arange(self.problem.n) + self.first).positions(names)
        try:
            return self.problem.positions(names)
        except InputError:
            return np.array([-1])

    def _is_list(self, item: object) -> bool:
        if isinstance(item, tuple | frozenset):
            return bool(self._places([item])[0] < 0)
        return isinstance(item, Iterable) and not isinstance(item, str | bytes)

    @cached_property
    def _parts(self) -> int:
        """How many lists make up a solution. Several have no order."""
        return len(self.problem.split(np.zeros(self.problem.n, dtype=bool)))

    @property
    def _has_truth_labels(self) -> bool:
        return self.first is None and bool in set(map(type, self.problem.labels))
