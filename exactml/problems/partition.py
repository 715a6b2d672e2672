"""The lightest cut into several parts."""

from collections.abc import Hashable, Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from exactml.base.arguments import whole_number
from exactml.base.arrays import Floats, Mask
from exactml.errors import InputError
from exactml.problems.bisection import Bisection
from exactml.problems.problem import Problem
from exactml.problems.sizes import as_k, in_words, largest_part
from exactml.weights import Weights
from exactml.weights.adapters import labelled_weights

MAX_PARTS = 100  # comparing two solutions takes a step for each pair of parts

Numbered = NDArray[Any]  # each vertex's part, from 0: it stands wherever the other families have a mask


class Partition(Problem):
    """Minimise the weight between `parts` parts, whose sizes differ by at most one.

    With an `imbalance` such as 0.03, a part may have from 1 to floor(1.03 · ceil(n / parts)) vertices.
    `weights` is as for `Subset`. A solution's members are its parts, each a list of labels, in any order.
    """

    family = "partition"
    sense = -1
    side = "Parts"

    parts: int
    imbalance: float | None

    def __init__(
        self,
        weights: Any,
        parts: int,
        *,
        imbalance: float | None = None,
        labels: Iterable[Hashable] | None = None,
        weight: str | None = "weight",
    ) -> None:
        pairs, names = labelled_weights(weights, labels, weight)
        if (n := len(names)) < 2:
            raise InputError(f"a partition needs at least 2 vertices, got {n}")
        parts = whole_number("parts", parts, 2, min(n, MAX_PARTS))
        most = min(largest_part(n, parts, 0 if imbalance is None else imbalance), n - parts + 1)
        least = n // parts if imbalance is None else max(1, n - (parts - 1) * most)
        vars(self).update(parts=parts, imbalance=imbalance)
        super().__init__(pairs, names, as_k(range(least, most + 1)), None, (), ())

    @classmethod
    def of(cls, weights: Any, k: Any = None, vertex_weights: Any = None, **options: Any) -> Self:
        """`k` is not used, since the sizes follow from `parts`."""
        if np.any(vertex_weights):
            raise InputError("a partition has no vertex weights, so it cannot use the diagonal")
        include, exclude = options.pop("include", ()), options.pop("exclude", ())
        return cls(weights, **options).constrained(include, exclude)

    def constrained(self, include: Iterable[Hashable] = (), exclude: Iterable[Hashable] = ()) -> Self:
        if [*include, *exclude]:
            raise InputError("include and exclude do not apply to a partition, whose parts have no names")
        return self

    def __repr__(self) -> str:
        return f"{type(self).__name__}(n={self.n}, parts={self.parts})"

    @property
    def shape(self) -> dict[str, Any]:
        return {"parts": self.parts} | ({} if self.imbalance is None else {"imbalance": self.imbalance})

    @property
    def fixed_terms(self) -> bool:
        return len(self.sizes) <= 2

    @property
    def terms(self) -> int:
        size, larger = divmod(self.n, self.parts)
        return (self.n**2 - self.parts * size**2 - larger * (2 * size + 1)) // 2

    @property
    def goal(self) -> str:
        return f"the lightest cut {self._division}"

    @property
    def caption(self) -> str:
        return f"Cut {self._division}"

    @property
    def _division(self) -> str:
        return f"into {self.parts} parts of {in_words(self.sizes)} {'vertex' if self.k == 1 else 'vertices'}"

    @staticmethod
    def reduced(pairs: Weights, vertex: Floats) -> tuple[Weights, Floats]:
        """For one part. Summed over the parts, each pair between two of them counts twice."""
        return Bisection.reduced(pairs, vertex)

    def mask(self, members: Iterable[Any], name: str = "members") -> Numbered:
        """Number the vertices by their parts, of whatever sizes."""
        parts = list(members) if isinstance(members, Iterable) and not isinstance(members, str) else []
        if len(parts) != self.parts or not all(isinstance(part, Iterable) for part in parts):
            raise InputError(f"{name} must be a list of {self.parts} parts, each a list of labels")
        places = [self.positions(part, f"a part of {name}") for part in parts]
        counts = np.bincount(np.concatenate(places), minlength=self.n)
        if counts.max() > 1:
            raise InputError(f"{name} has {self.labels[int(counts.argmax())]!r} more than once")
        if counts.min() == 0:
            raise InputError(f"{name} puts {self.labels[int(counts.argmin())]!r} in no part")
        numbered = np.empty(self.n, np.int8)
        for number, part in enumerate(places):
            numbered[part] = number
        return numbered

    def members(self, mask: Numbered) -> list[Any]:
        return self.split(mask)

    def split(self, mask: Numbered) -> list[list[Hashable]]:
        return [self.labelled(mask == number) for number in range(self.parts)]

    def feasible_mask(self, members: Iterable[Any], name: str = "members") -> Numbered:
        numbered = self.oriented(self.mask(members, name))
        if (misfit := self.misfit(numbered)) is not None:
            raise InputError(f"{name} has {misfit}")
        return numbered

    def misfit(self, mask: Numbered) -> str | None:
        for size in np.bincount(mask, minlength=self.parts).tolist():
            if size not in self.sizes:
                return f"a part of {size} vertices, but each must have {in_words(self.sizes)}"
        return None

    def any_solution(self, rng: np.random.Generator) -> Numbered:
        return self.oriented(rng.permutation(self.n) % self.parts)

    def oriented(self, mask: Numbered) -> Numbered:
        """The parts numbered in the order of their first vertices."""
        _, firsts, inverse = np.unique(mask, return_index=True, return_inverse=True)
        return np.argsort(np.argsort(firsts)).astype(np.int8)[inverse]

    def distance(self, mask: Numbered, other: Numbered) -> int:
        return int(np.count_nonzero(self.aligned(mask, other) != other))

    def overlap(self, mask: Numbered, other: Numbered) -> float:
        """The share of the vertices that agree under the best renaming, rescaled so that 1/parts is 0."""
        return 1 - self.distance(mask, other) / self.n * self.parts / (self.parts - 1)

    def counts(self, tails: Numbered, heads: Numbered) -> Mask:
        return tails != heads

    def aligned(self, mask: Numbered, other: Numbered) -> Numbered:
        from scipy.optimize import linear_sum_assignment

        shared = np.bincount(mask.astype(np.intp) * self.parts + other, minlength=self.parts**2)
        _, names = linear_sum_assignment(shared.reshape(self.parts, self.parts), maximize=True)
        return names.astype(np.int8).take(mask)

    def _gained(self, mask: Numbered, other: Numbered) -> Floats:
        gained = [np.zeros(0)]
        for together in (other == number for number in np.unique(other)):
            numbers, sizes = np.unique(mask[together], return_counts=True)
            for number in numbers[np.argsort(sizes)[:-1]]:  # the largest needs no turn of its own
                leaving = together & (mask == number)
                together = together & ~leaving
                gained.append(self.pairs.between(leaving, together))
        return np.concatenate(gained)
