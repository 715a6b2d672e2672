"""What all families share: a validated and immutable value, the one scorer and the one comparison."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from exactml.base.arrays import Floats, Indices, Labels, Mask, whole
from exactml.base.labels import Numbers
from exactml.base.sums import condensed
from exactml.errors import InputError
from exactml.problems.sizes import Size, as_k, as_sizes, in_words
from exactml.weights import Weights
from exactml.weights.numbers import check_finite, exact_array, exact_floats
from exactml.weights.resolution import Resolution, resolve

_NEARBY = 16  # vertices by which two solutions may differ, for one to be scored from the other


@dataclass(frozen=True, eq=False, repr=False, init=False)
class Problem(ABC):
    """Choose `k` of the `n` labelled vertices, with all of `include` and none of `exclude`.

    `k` is one size, or the least and the most.
    """

    pairs: Weights
    vertex_weights: Floats
    labels: Labels
    k: Size
    include: tuple[Hashable, ...]
    exclude: tuple[Hashable, ...]
    parts: int | None = None  # how many a solution lists, or None where it is one set of members

    sense: ClassVar[int]  # +1 where the objective is maximised, -1 where it is minimised
    family: ClassVar[str]  # its name in files and answers
    side: ClassVar[str]  # what a report calls a solution's members

    def __init__(
        self,
        pairs: Weights,
        labels: Labels,
        k: Size,
        vertex_weights: Any,
        include: Iterable[Hashable],
        exclude: Iterable[Hashable],
    ) -> None:
        n = len(labels)
        sizes = as_sizes(k, n)
        vars(self).update(pairs=pairs, labels=labels, k=as_k(sizes))
        inside = self.marked(include, "include")
        outside = self.marked(exclude, "exclude")
        if both := self.labelled(inside & outside):
            raise InputError(f"{both[0]!r} is in both include and exclude")
        if inside.sum() > sizes[-1]:
            raise InputError(f"include has {inside.sum()} vertices, more than k = {in_words(sizes)}")
        if n - outside.sum() < sizes[0]:
            raise InputError(f"exclude leaves {n - outside.sum()} vertices, fewer than k = {in_words(sizes)}")
        vars(self).update(
            vertex_weights=self._vertex_vector(vertex_weights),
            include=tuple(self.labelled(inside)),
            exclude=tuple(self.labelled(outside)),
        )
        pairs.values.flags.writeable = False
        self.vertex_weights.flags.writeable = False

    @classmethod
    def of(cls, weights: Any, k: Size | None = None, vertex_weights: Any = None, **options: Any) -> Self:
        """The constructor, alike for every family. `options` are `shape`, include, exclude and labels."""
        build: Any = cls
        return build(weights, k, vertex_weights=vertex_weights, **options)

    @staticmethod
    def default_k(n: int) -> Size | None:
        """The k that n vertices imply, or None if it has to be given."""
        return None

    def constrained(self, include: Iterable[Hashable] = (), exclude: Iterable[Hashable] = ()) -> Self:
        """The same weights, with these in place of its own `include` and `exclude`."""
        other = object.__new__(type(self))
        Problem.__init__(other, self.pairs, self.labels, self.k, self.vertex_weights, include, exclude)
        return other

    def __repr__(self) -> str:
        return f"{type(self).__name__}(n={self.n}, k={self.k})"

    @property
    def n(self) -> int:
        return len(self.labels)

    @property
    def shape(self) -> dict[str, Any]:
        """The options of `of` that say how large a solution is."""
        return {"k": self.k}

    @cached_property
    def sizes(self) -> range:
        """How many members a solution may have."""
        return as_sizes(self.k, self.n)

    @property
    def fixed_terms(self) -> bool:
        """Whether all solutions add up equally many weights, so that shifting those keeps their order."""
        return len(self.sizes) == 1

    @property
    def weights(self) -> Floats:
        """The pair weights as a read-only matrix, made on first use and only up to 10,000 vertices."""
        return self.pairs.dense

    def with_diagonal(self) -> Floats:
        """A copy of `weights`, with those of the vertices on the diagonal."""
        matrix = self.weights.copy()
        np.fill_diagonal(matrix, self.vertex_weights)
        return matrix

    @property
    def mirrored(self) -> bool:
        """Whether a set and its complement are one solution."""
        return False

    @cached_property
    def integral(self) -> bool:
        """Whether every weight is an integer."""
        return whole(self.vertex_weights, self.pairs.values)

    def mask(self, members: Iterable[Any], name: str = "members") -> Mask:
        """A solution of any size as an array. `name` is what an error calls it."""
        return self.marked(members, name)

    def marked(self, members: Iterable[Hashable], name: str = "members") -> Mask:
        """Mark the vertices with these labels."""
        marked = np.zeros(self.n, dtype=bool)
        marked[self.positions(members, name)] = True
        return marked

    def positions(self, members: Iterable[Hashable], name: str = "members") -> Indices:
        """The place of each of these in `labels`."""
        if isinstance(members, str) or not isinstance(members, Iterable):
            raise InputError(f"{name} must be a list of labels, got {members!r}")
        listed: Any = members if isinstance(members, Sequence | np.ndarray) else list(members)
        if len(listed) and isinstance(self.labels, Numbers):
            places = self.labels.positions(listed)
        else:
            found = (self._positions.get(it, -1) if isinstance(it, Hashable) else -1 for it in listed)
            places = np.fromiter(found, np.intp, len(listed))
        if places.min(initial=0) < 0:
            raise InputError(f"{name} has {listed[places.argmin()]!r}, which is not a vertex")
        return places

    def members(self, mask: Mask) -> list[Any]:
        """The inverse of `mask`, with the labels in the problem's order."""
        return self.labelled(mask)

    def labelled(self, places: Any) -> list[Hashable]:
        """The inverse of `positions`."""
        return self._label_array[places].tolist()

    def feasible_mask(self, members: Iterable[Hashable], name: str = "members") -> Mask:
        """Mark a solution, or say why it is not one."""
        listed = members if isinstance(members, str) or not isinstance(members, Iterable) else list(members)
        marked = self.mask(listed, name)
        if len(list(listed)) != np.count_nonzero(marked):
            raise InputError(f"{name} has {Counter(listed).most_common(1)[0][0]!r} more than once")
        marked = self.oriented(marked)
        if (misfit := self.misfit(marked)) is not None:
            raise InputError(f"{name} has {misfit}")
        if missing := self.members(self.mask(self.include) & ~marked):
            raise InputError(f"{name} lacks {missing[0]!r}, which is in include")
        if barred := self.members(self.mask(self.exclude) & marked):
            raise InputError(f"{name} has {barred[0]!r}, which is in exclude")
        return marked

    def misfit(self, mask: Mask) -> str | None:
        """What an oriented solution has that `sizes` does not allow, in words."""
        size = np.count_nonzero(mask)
        return (
            None if size in self.sizes else f"{size} vertices, but k is {in_words(as_sizes(self.k, self.n))}"
        )

    def any_solution(self, rng: np.random.Generator) -> Mask:
        """One of a middling size, drawn with no regard to the weights, `include` or `exclude`."""
        return rng.permutation(self.n) < self.sizes[(len(self.sizes) - 1) // 2]

    def objective(self, members: Iterable[Hashable]) -> float:
        """The objective of a feasible set of labels."""
        return self.score(self.feasible_mask(members))

    def score(self, mask: Mask) -> float:
        """The objective of the marked set: an exact int for integer weights, else correctly rounded."""
        return self._total(condensed(self._gained(mask, np.zeros_like(mask))))

    def scores(self, masks: Iterable[Mask]) -> Iterator[float]:
        """The same for many sets, most of which are close to an earlier one."""
        scored: list[tuple[Mask, list[float]]] = []
        for mask in masks:
            for other, parts in scored:
                if np.count_nonzero(mask != (near := self.aligned(other, mask))) <= _NEARBY:
                    yield self._total(parts + condensed(self._changes(mask, near)))
                    break
            else:
                parts = condensed(self._gained(mask, np.zeros_like(mask)))
                scored = [(mask, parts), *scored[:_NEARBY]]
                yield self._total(parts)

    def advantage(self, mask: Mask, other: Mask) -> float:
        """How much better the first solution is than the second: the one comparison, and 0 for a tie.

        On a grid a tie is equality, with decimals at their decimal value. Off it, it is any difference
        within the tolerance.
        """
        resolution, lead = self.resolution, self.lead(mask, other)
        if abs(lead) <= resolution.tolerance:
            return 0
        if not self.integral and abs(worth := resolution.worth(lead)) <= resolution.outliers.faithful_gap:
            return worth
        return self.sense * self._total(condensed(self._changes(mask, self.aligned(other, mask))))

    def lead(self, mask: Mask, other: Mask) -> float:
        """The difference in counted weights that `advantage` rests on. It puts even ties in an order."""
        other, counted = self.aligned(other, mask), self.resolution.counted
        changes = np.concatenate([counted(self._gained(mask, other)), -counted(self._gained(other, mask))])
        return self.sense * math.fsum(condensed(changes))

    @cached_property
    def resolution(self) -> Resolution:
        return resolve(
            self.pairs, self.vertex_weights, self.terms, integral=self.integral, fixed_terms=self.fixed_terms
        )

    @property
    @abstractmethod
    def terms(self) -> int:
        """The most weights that an objective adds up."""

    @property
    @abstractmethod
    def goal(self) -> str:
        """What is sought, in words."""

    @property
    @abstractmethod
    def caption(self) -> str:
        """A solution's shape, short enough for a figure's title."""

    @staticmethod
    @abstractmethod
    def reduced(pairs: Weights, vertex: Floats) -> tuple[Weights, Floats]:
        """Pair and vertex weights whose sum inside a set is `sense` times its objective under those given."""

    @abstractmethod
    def distance(self, mask: Mask, other: Mask) -> int:
        """How many vertices have to move between two sets of any size: 0 if they are the same solution."""

    @abstractmethod
    def overlap(self, mask: Mask, other: Mask) -> float:
        """1 for the same solution, and 0 at worst."""

    @abstractmethod
    def counts(self, tails: Mask, heads: Mask) -> Mask:
        """Which pairs count towards the objective, given whether each of their ends is a member."""

    def split(self, mask: Mask) -> list[list[Hashable]]:
        """The sets of labels that make up a solution."""
        return [self.members(mask)]

    def oriented(self, mask: Mask) -> Mask:
        """Of the sets that name this solution, the one that results report."""
        return mask

    def aligned(self, mask: Mask, other: Mask) -> Mask:
        """The form of the first solution that is closest to the second."""
        return ~mask if self.mirrored and 2 * np.count_nonzero(mask != other) > self.n else mask

    @abstractmethod
    def _gained(self, mask: Mask, other: Mask) -> Floats:
        """The weights that count towards the first set's objective, and not towards the second's."""

    def _changes(self, mask: Mask, other: Mask) -> Floats:
        return np.concatenate([self._gained(mask, other), -self._gained(other, mask)])

    def _total(self, parts: list[float]) -> float:
        return sum(map(int, parts)) if self.integral else math.fsum(parts)

    @cached_property
    def _positions(self) -> dict[Hashable, int]:
        return {label: index for index, label in enumerate(self.labels)}

    @cached_property
    def _label_array(self) -> NDArray[Any]:
        if isinstance(self.labels, Numbers):
            return self.labels.array
        return np.fromiter(self.labels, dtype=object, count=self.n)

    def _vertex_vector(self, given: Any) -> Floats:
        if given is None:
            return np.zeros(self.n)
        if hasattr(given, "items"):
            by_label = dict(given.items())
            given = np.zeros(self.n, dtype=object)
            given[self.positions(by_label, "vertex_weights")] = np.fromiter(by_label.values(), dtype=object)
        array = exact_array(given, "vertex_weights")
        if array.shape != (self.n,):
            raise InputError(f"vertex_weights must hold {self.n} numbers, got shape {array.shape}")
        vector = exact_floats(array, "vertex_weights")
        check_finite(vector, self.labels)
        return vector


def check_problem(given: object) -> None:
    if not isinstance(given, Problem):
        raise InputError(f"expected a Subset, a Bisection or a Partition, got {type(given).__name__}")
