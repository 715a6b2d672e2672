"""What a file holds, whether or not it says which problem to solve."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from inspect import signature
from typing import Any

import numpy as np

from exactml.base.arguments import MAX_DENSE
from exactml.base.arrays import Floats, Indices, Labels
from exactml.base.wording import counted
from exactml.errors import InputError, TooLarge
from exactml.formats.registry import LARGER, MAX_OBJECT_EDGES
from exactml.formats.request_options import Goal
from exactml.models import Instance, Model, Observations, reposed
from exactml.models.named import in_use
from exactml.problems import FAMILIES
from exactml.problems.results import BestKnown, Solution
from exactml.problems.sizes import Size
from exactml.weights import Sparse, Weights
from exactml.weights.numbers import check_finite


@dataclass(frozen=True, eq=False)
class Contents:
    """The pairs' weights, NaN where missing, and the vertices' own. Under a model both are observations."""

    pairs: Weights = field(repr=False)  # the problem shares them
    diagonal: Floats = field(repr=False)
    labels: Labels = field(repr=False)
    format: str = "instance"  # as people call it
    notes: tuple[str, ...] = ()  # what the reader assumed or set aside
    kind: str | None = None  # the family of the problem
    shape: Mapping[str, Any] = field(default_factory=dict)  # its sizes, as `Problem.shape` has them
    include: Labels = ()
    exclude: Labels = ()
    model: Model | None = None
    seed: int | None = None
    planted: list[Any] | None = None
    optimum: Solution | None = None
    seal: str | None = None
    best_known: BestKnown | None = None
    unused_diagonal: Floats | None = field(default=None, repr=False)  # one that the reader set aside

    @classmethod
    def of(cls, instance: Instance) -> "Contents":
        problem = instance.problem
        if (observed := instance.observed) is None:
            vertex = problem.vertex_weights if problem.vertex_weights.any() else np.zeros(problem.n)
            data = cls(problem.pairs, vertex, problem.labels)
        else:
            data = cls(observed.pairs, observed.diagonal, problem.labels)
        return replace(
            data,
            kind=problem.family,
            shape=problem.shape,
            include=problem.include,
            exclude=problem.exclude,
            model=instance.model,
            seed=instance.seed,
            planted=instance.planted,
            optimum=instance.optimum,
            seal=instance.seal,
            best_known=instance.best_known,
        )

    @classmethod
    def of_matrix(cls, data: Floats, labels: Labels, **known: Any) -> "Contents":
        """From a symmetric array of floats, which is taken as it is."""
        observed = Observations.of(data)
        return cls(observed.pairs, observed.diagonal, labels, **known)

    @property
    def observed(self) -> Observations:
        return Observations(self.pairs, self.diagonal)

    @cached_property
    def data(self) -> Floats:
        """Everything as one read-only matrix, which is made on first use, and only up to the dense limit."""
        return self.observed.matrix

    @property
    def matrix(self) -> Any:
        """The pairs as they are held: an array or a `csr_array`."""
        return self.pairs.rows if isinstance(self.pairs, Sparse) else self.pairs.dense

    @property
    def missing(self) -> float:
        """The share of `data` that is NaN."""
        return self.observed.missing_share

    def in_full(self, name: str) -> Floats:
        """`data`, for the writer of a format that holds every pair."""
        if (n := len(self.labels)) > MAX_DENSE:
            raise TooLarge(
                f"{n:,} vertices is more than the limit of {MAX_DENSE:,} for {name}, which holds every pair; "
                "write edges instead, as .npz, .mtx or .csv"
            )
        return self.data

    def check_objects(self, name: str) -> None:
        """For the writer of a format that takes a Python object for each edge, to write or to read."""
        if (edges := self.pairs.edge_count) > MAX_OBJECT_EDGES:
            raise TooLarge(
                f"{edges:,} edges is more than the limit of {MAX_OBJECT_EDGES:,} for {name}; {LARGER}"
            )

    def summary(self) -> str:
        """One line on what was read."""
        values, n = self.pairs.values, len(self.labels)
        missing = int(np.count_nonzero(np.isnan(values))) // 2
        edges = self.pairs.edge_count - missing
        weighted = "unweighted" if np.count_nonzero(values == 1) // 2 == edges else "weighted"
        parts = [f"{self.format}, {counted(n, 'vertex', 'vertices')}, {counted(edges, 'edge')}, {weighted}"]
        if missing:
            parts.append(f"{counted(missing, 'pair')} missing")
        if self.diagonal.any():
            parts.append("with observations on the diagonal" if self.model else "with vertex weights")
        if self.model:
            parts.append(in_use(self.model))
        return "; ".join([*parts, *self.notes])

    def edges(self) -> tuple[Indices, Indices, Floats]:
        """The non-zero entries (i, j, weight) with i ≤ j, sorted."""
        tails, heads, weights = self.pairs.edges()
        if not len(loops := np.flatnonzero(self.diagonal)):
            return tails, heads, weights
        at = np.searchsorted(tails, loops)
        return (
            np.insert(tails, at, loops),
            np.insert(heads, at, loops),
            np.insert(weights, at, self.diagonal[loops]),
        )

    def subset_size(self) -> int:
        """For the formats that can state no other problem."""
        if self.kind != "subset" or not isinstance(k := self.shape.get("k"), int):
            raise InputError("this format states one size of a subset; give `k=K`")
        return k

    def shape_for(self, kind: str, **sizes: Any) -> dict[str, Any]:
        """Sizes as that family would state them, so that one problem has one shape. None is not given."""
        family, shape = FAMILIES[kind], {name: it for name, it in sizes.items() if it is not None}
        if not shape:
            return {} if (k := family.default_k(len(self.labels))) is None else {"k": k}
        try:
            signature(family).bind(self.pairs, **shape)
        except TypeError:
            raise InputError(f"a {kind} cannot be posed by {' and '.join(shape)}") from None
        if isinstance(shape.get("k"), int) and len(shape) == 1:
            return shape  # a file's size may yet be replaced, so it is checked last
        return family.of(self.pairs, labels=self.labels, **shape).shape

    def posed(
        self,
        k: Size | None = None,
        bisection: bool = False,
        include: Iterable[Hashable] = (),
        exclude: Iterable[Hashable] = (),
        *,
        max_cut: bool = False,
        parts: int | None = None,
        imbalance: float | None = None,
    ) -> "Contents":
        """Ask for another problem than the file's own, with the options of `Goal`.

        A model keeps its distributions and takes the new shape. What was known of another problem is dropped.
        """
        kind = Goal(k=k, bisection=bisection, max_cut=max_cut, parts=parts, imbalance=imbalance).family
        if kind is None and imbalance is not None:  # it loosens the file's own cut, or else a bisection
            takes_one = self.kind and "imbalance" in signature(FAMILIES[self.kind]).parameters
            kind, parts = self.kind if takes_one else "bisection", self.shape.get("parts")
        posed = self
        if kind is not None and (kind, k, parts, imbalance) != (self.kind, None, None, None):
            shape = self.shape_for(kind, k=k, parts=parts, imbalance=imbalance)
            if self.model and (max_cut or imbalance is not None or isinstance(shape.get("k"), tuple)):
                raise InputError("the file's model fixes its problem; `model=none` takes its data as weights")
            if (kind, shape) != (self.kind, self.shape):
                model = self.model and reposed(self.model, kind, **shape)
                posed = replace(self, kind=kind, shape=shape, model=model)
                posed = replace(posed, seed=None, planted=None, optimum=None)
        if isinstance(include, str) or isinstance(exclude, str):
            raise InputError("include and exclude must be lists of labels")
        inside, outside = (*self.include, *include), (*self.exclude, *exclude)
        if (inside, outside) != (self.include, self.exclude):
            posed = replace(posed, include=inside, exclude=outside, optimum=None)
        return posed if posed is self else replace(posed, best_known=None)

    def instance(self) -> Instance:
        if self.kind is None or not self.shape:
            raise InputError(
                "the file does not say what to find; give `k=K` for the heaviest K vertices, or for a cut "
                "`bisection=True`, `parts=R` or `max_cut=True`. To look for a community of unknown size, "
                "use exactml fit"
            )
        if self.model is None:
            known: Any = {"include": self.include, "exclude": self.exclude, "labels": self.labels}
            check_finite(self.matrix, self.labels)
            problem = FAMILIES[self.kind].of(self.pairs, vertex_weights=self.diagonal, **self.shape, **known)
            instance = Instance.of(problem)
        else:
            instance = self.model.instance(self.observed, labels=self.labels)
            instance = instance.constrained(self.include, self.exclude)
        seal = self.seal if self.optimum or self.best_known else None
        instance = replace(instance, seed=self.seed, planted=self.planted)
        return replace(instance, optimum=self.optimum, best_known=self.best_known, seal=seal)
