"""A problem, with what is known of where it came from and what its answer is."""

import hashlib
import math
import struct
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from exactml.base.arguments import MAX_DENSE, whole_number
from exactml.base.arrays import Floats, row_blocks
from exactml.errors import InputError
from exactml.models.observations import Observations
from exactml.problems import Problem
from exactml.problems.problem import check_problem
from exactml.problems.results import BestKnown, Result, Solution
from exactml.weights import Weights

if TYPE_CHECKING:
    from exactml.models.model import Model


@dataclass(frozen=True, kw_only=True)
class LikelihoodResult(Result):
    """A result whose members are a maximum-likelihood estimate."""

    log_likelihood_ratio: (
        float  # against Q for every pair; no evidence by itself, as noise has a best set too
    )

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"log_likelihood_ratio": json_number(self.log_likelihood_ratio)}


def json_number(value: float) -> float | str:
    """JSON has no infinite numbers, so they are spelt out."""
    return value if math.isfinite(value) else "Infinity" if value > 0 else "-Infinity"


def edge_bytes(pairs: Weights) -> Iterator[bytes]:
    """The sorted edges, as stored hashes and checksums take them."""
    return (np.rec.fromarrays(list(run), dtype="<i4,<i4,<f8").tobytes() for run in pairs.edge_runs())


def problem_hash(problem: Problem) -> str:
    """SHA-256 of all that decides the optimum. Stored files rely on it, and docs/files.md defines it."""
    k = ":".join(map(str, np.ravel(problem.k)))
    parts = f" {problem.parts}" if problem.parts else ""
    digest = hashlib.sha256(f"{problem.family} {problem.n} {k}{parts}\n".encode())
    digest.update(problem.marked(problem.include).tobytes() + problem.marked(problem.exclude).tobytes())
    bands = map(problem.pairs.band, row_blocks(problem.n) if problem.n <= MAX_DENSE else ())
    for part in chain([problem.vertex_weights], bands):
        digest.update(np.ascontiguousarray(part + 0.0, dtype="<f8").data)  # adding 0 makes one zero of two
    for run in edge_bytes(problem.pairs) if problem.n > MAX_DENSE else ():
        digest.update(run)
    return digest.hexdigest()


def _seal(problem: Problem, members: Iterable[Hashable], bound: float | None = None) -> str:
    try:
        mask = problem.mask(members)
    except InputError:  # the vertices have been edited, so no seal can match
        return ""
    marks = (problem.oriented(mask) if problem.parts else mask).tobytes()
    if bound is not None:
        marks += struct.pack("<d", bound + 0.0)
    return hashlib.sha256(problem_hash(problem).encode() + marks).hexdigest()


@dataclass(frozen=True, eq=False)
class Instance:
    """Build one with `Instance.of(problem)`, `model.instance(data)` or `model.sample(seed)`.

    `data` is a read-only symmetric float matrix in the order of `problem.labels`. Under a model it holds the
    `observed`, which need not be the problem's weights: NaN where one is missing, and an informative
    diagonal if the model has one. `dataclasses.replace` adds an optimum or a planted set, and checks it.
    """

    observed: Observations | None = field(repr=False)  # None where the data are the problem's weights
    problem: Problem
    model: "Model | None" = None
    seed: int | None = None
    planted: list[Hashable] | None = None  # as `result.members` would list it
    optimum: Solution | None = None  # a proven optimum of `problem`
    seal: str | None = field(default=None, repr=False)  # ties it to that problem; see `sealed`
    best_known: BestKnown | None = None  # in place of an optimum, and only ever with its seal

    def __post_init__(self) -> None:
        if isinstance(given := vars(self)["observed"], np.ndarray):
            vars(self).update(observed=Observations.of(given))
        if self.seed is not None:
            vars(self).update(seed=whole_number("seed", self.seed, 0))
        if self.planted is not None:
            planted = self.problem.oriented(self.problem.mask(self.planted, "planted"))
            vars(self).update(planted=self.problem.members(planted))
        if self.optimum and self.seal and self.seal != _seal(self.problem, self.optimum.members):
            vars(self).update(optimum=None)
        if (best := self.best_known) and self.seal != _seal(self.problem, best.members, best.bound):
            vars(self).update(best_known=None)
        for name, known in (("optimum", self.optimum), ("best known answer", self.best_known)):
            score = known and self.problem.score(self.problem.feasible_mask(known.members, name))
            if known and score != known.objective:
                raise InputError(f"the {name} is given as {known.objective}, but its members score {score}")

    @classmethod
    def of(cls, problem: Problem, **known: Any) -> "Instance":
        """A problem without a model, whose data are its weights. `known` is seed, planted and optimum."""
        check_problem(problem)
        return cls(None, problem, **known)

    @property
    def data(self) -> Floats:
        """Made on first use, and only up to 10,000 vertices; see `observed` and `problem.pairs`."""
        return self.problem.weights if self.observed is None else self.observed.matrix

    def constrained(self, include: Iterable[Hashable] = (), exclude: Iterable[Hashable] = ()) -> "Instance":
        """With these added to its problem's own `include` and `exclude`, and so with no known optimum."""
        own = self.problem
        inside, outside = (own.positions(*given) for given in ((include, "include"), (exclude, "exclude")))
        if not len(inside) and not len(outside):
            return self
        problem = own.constrained(
            (*own.include, *own.labelled(inside)), (*own.exclude, *own.labelled(outside))
        )
        return replace(self, problem=problem, optimum=None, best_known=None, seal=None)

    def sealed(self, result: Result) -> "Instance":
        """With a proven optimum, which is dropped if the problem or the members are ever changed."""
        if result.status != "optimal":
            raise InputError(f"only a proven optimum can be stored, but the status is {result.status}")
        optimum = Solution(result.members, result.objective)
        return replace(self, optimum=optimum, seal=_seal(self.problem, result.members))

    def with_result(self, result: Result | BestKnown) -> "Instance":
        """Sealed with a proven optimum, or else with the best answer and the tightest bound so far."""
        if isinstance(result, Result) and result.status == "optimal":
            return self.sealed(result)
        if self.optimum and self.seal:
            return self
        problem, found = self.problem, BestKnown(result.members, result.objective, result.bound)
        if old := self.best_known:
            better = problem.advantage(problem.mask(found.members), problem.mask(old.members)) > 0
            bound = min(found.bound, old.bound, key=lambda limit: problem.sense * limit)
            found = replace(found if better else old, bound=bound)
        if found.objective == found.bound:
            optimum = Solution(found.members, found.objective)
            return replace(self, optimum=optimum, seal=_seal(problem, found.members))
        return replace(self, optimum=None, best_known=found, seal=_seal(problem, found.members, found.bound))

    def is_planted(self, members: Iterable[Hashable]) -> bool:
        """Whether these are the planted solution, up to a renaming of its sides or parts."""
        if self.planted is None:
            raise InputError("the instance has no planted set")
        return self.problem.distance(self.problem.mask(members), self.problem.mask(self.planted)) == 0

    def solve(self, **options: Any) -> Result:
        """`exactml.solve` on the problem; under a model, with the log-likelihood ratio added."""
        from exactml.solver.api import solve

        result = solve(self.problem, **options)
        return result if self.model is None else self.model.with_likelihood(self, result)
