"""What all models share. Each structure says which pairs are drawn from P, and so what the MLE solves."""

import math
import secrets
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable
from dataclasses import fields, replace
from numbers import Real
from typing import Any, ClassVar, Self, cast

import numpy as np

from exactml.base.arguments import one_of, whole_number
from exactml.base.arrays import Floats, Indices, Labels, Mask, largest_size, row_blocks
from exactml.base.labels import checked_labels
from exactml.errors import InputError
from exactml.models import sampling
from exactml.models.closed_forms import GaussianShift, contrast
from exactml.models.contrast import Contrast, Erased
from exactml.models.distributions import Distribution, real_number
from exactml.models.frozen import as_distribution
from exactml.models.instance import Instance, LikelihoodResult
from exactml.models.moving import places, tilt_for
from exactml.models.observations import Observations
from exactml.models.prediction import Swap
from exactml.models.reading import read_observations
from exactml.models.subclasses import overrides, rebuilt
from exactml.models.weighing import solver_weights
from exactml.problems import Problem
from exactml.problems.results import Result
from exactml.weights import Sparse, Weights
from exactml.weights.numbers import MAX_WEIGHT

_IMPOSSIBLE = "the model cannot have produced this data"


class Model(ABC):
    """Each pair of the n vertices has one observation, from P (`inside`) or from Q (`outside`).

    `missing` is the chance that an observation is absent. If it is above 0, NaN in the data marks an absent
    one; a masked array marks them whatever it is. It affects samples and thresholds, but not the MLE.
    """

    structure: ClassVar[str]  # its name in files
    family: ClassVar[str]  # of the problem whose optimum is the MLE
    least_n: ClassVar[int]

    n: int
    k: int
    inside: Distribution
    outside: Distribution
    diagonal: bool
    missing: float
    contrast: Contrast  # P against Q, with the chance of a missing observation
    _seen: Contrast  # and without it

    def __post_init__(self) -> None:
        inside, outside = as_distribution("inside", self.inside), as_distribution("outside", self.outside)
        missing = real_number("missing", self.missing, 0, 1)
        if missing == 1:
            raise InputError("missing must be below 1, or nothing is observed")
        seen = contrast(inside, outside)
        pair = Erased(inside, outside, seen, missing) if missing else seen
        vars(self).update(inside=inside, outside=outside, missing=missing, contrast=pair, _seen=seen)

    @classmethod
    def of(cls, n: int, k: int | None, inside: Distribution, outside: Distribution, **options: Any) -> Self:
        """The constructor, alike for all structures. Each uses what it has of k and the options."""
        given = {"n": n, "k": k, "inside": inside, "outside": outside, **options}
        return cls(**{name: given[name] for name in cls._parameter_names() if name in given})

    @classmethod
    def _parameter_names(cls) -> list[str]:
        return [field.name for field in fields(cast(Any, cls)) if not field.name.startswith("_")]

    @property
    def _stated(self) -> list[str]:
        """The parameters that it takes to describe this model."""
        return self._parameter_names()

    @staticmethod
    def usual_density(n: int) -> float:
        """The chance of an edge outside, unless one is given. At this one a graph is just connected."""
        return math.log(n) / n

    @property
    def sizes(self) -> dict[str, int]:
        """Those of n, k and parts that it takes to describe it."""
        return {name: getattr(self, name) for name in ("n", "k", "parts") if name in self._stated}

    @property
    def shape(self) -> dict[str, int]:
        """The same as its problem's."""
        return {"k": self.k}

    def sample(self, seed: int | None = None) -> Instance:
        """Plant a set at random and draw the data. Without a seed, a fresh one is chosen and recorded."""
        seed = secrets.randbits(48) if seed is None else whole_number("seed", seed, 0)
        planted, observed = sampling.sample(self, seed)
        instance = self._instance(observed, checked_labels(range(self.n), self.n))
        return replace(instance, seed=seed, planted=instance.problem.members(planted))

    def check_samplable(self) -> None:
        """Refuse a model whose samples would be past the limits, without drawing one."""
        sampling.check_samplable(self)

    def instance(
        self,
        data: Any,
        *,
        labels: Iterable[Hashable] | None = None,
        weight: str | None = "weight",
        **known: Any,
    ) -> Instance:
        """The model applied to an array, a sparse matrix, a data frame, a graph or `Observations`.

        `labels` and `weight` are as for `Subset`. `known` is an instance's seed, planted and optimum.
        """
        observed, names = read_observations(data, labels, weight, self.diagonal)
        if len(names) != self.n:
            raise InputError(f"the model has {self.n} vertices, but the data has {len(names)}")
        if self.missing or not (share := observed.missing_share):
            return self._instance(observed, names, **known)
        if np.ma.is_masked(data):
            unstated = Observations.of(np.where(np.ma.getmask(data), 0.0, observed.matrix))
        else:
            unstated = observed
        if unstated.missing_share:
            advice = "if it was not observed, give the model a missing share above 0"
            raise InputError(f"{unstated.first(np.isnan, self.diagonal, names)}; {advice}")
        return self.changed(missing=share)._instance(observed, names, **known)

    def problem(self, data: Any, **reading: Any) -> Problem:
        """The problem whose optimum is the MLE. `reading` is `labels` and `weight`, as for `instance`."""
        return self.instance(data, **reading).problem

    def mle(
        self,
        data: Any,
        *,
        include: Iterable[Hashable] = (),
        exclude: Iterable[Hashable] = (),
        labels: Iterable[Hashable] | None = None,
        weight: str | None = "weight",
        **options: Any,
    ) -> LikelihoodResult:
        """The most likely solution with all of `include` and none of `exclude`. `options` are `solve`'s."""
        instance = self.instance(data, labels=labels, weight=weight).constrained(include, exclude)
        return cast(LikelihoodResult, instance.solve(**options))

    def log_ratios(self, instance: Instance) -> Floats:
        """The full matrix of L = log dP/dQ, with 0 for what was not observed."""
        ratios = np.empty_like(instance.data)
        for rows in row_blocks(len(ratios)):
            ratios[rows] = self.contrast.log_ratio(instance.data[rows])
        if not self.diagonal:
            np.fill_diagonal(ratios, 0.0)
        return ratios

    def log_likelihood_ratio(self, instance: Instance, members: Iterable[Hashable]) -> float:
        """The sum of L over the pairs that these members draw from P; -inf if the data rule them out.

        That of the best solution is large on pure noise too, so it is no evidence of a community.
        """
        mask, observed = instance.problem.mask(members), instance.observed
        if observed is not None and isinstance(observed.pairs, Sparse) and self.grouped:
            return self._sparse_ratio(observed, self.groups(mask))
        ratios, from_p = self.log_ratios(instance), self.inside_pairs(mask)
        inside = ratios[from_p & np.tri(self.n, dtype=bool)]
        if np.isneginf(inside).any() or (np.isposinf(ratios) & ~from_p).any():
            return -math.inf
        return float(inside.sum())

    def _sparse_ratio(self, observed: Observations, groups: Indices) -> float:
        def tallied(values: Floats, counts: Any, vertices: Mask) -> tuple[Floats, Any]:
            own = observed.diagonal[vertices & self.diagonal]
            return self.contrast.log_ratio(np.append(values, own)), np.append(counts, np.ones(len(own), int))

        inside, counts = tallied(*observed.tally_within(groups), groups >= 0)
        ratios, totals = tallied(*observed.tally, np.ones(self.n, dtype=bool))
        if np.isneginf(inside).any() or totals @ np.isposinf(ratios) > counts @ np.isposinf(inside):
            return -math.inf
        return float((inside * counts).sum())

    def no_possible_set(self, constrained: bool = False) -> InputError:
        choice = f"{self.shape['parts']} parts" if "parts" in self.shape else f"{self.k} members"
        allowed = " that include and exclude allow" * constrained
        return InputError(f"{_IMPOSSIBLE}: every choice of {choice}{allowed} has likelihood 0")

    def with_likelihood(self, instance: Instance, result: Result) -> LikelihoodResult:
        """Add the log-likelihood ratio to a result for the instance's problem."""
        ratio = self.log_likelihood_ratio(instance, result.members)
        if result.status == "optimal" and ratio == -math.inf:
            problem = instance.problem  # where L can be +inf, the model includes vertices of its own accord
            given = problem.exclude or (problem.include and not self.contrast.can_require)
            raise self.no_possible_set(bool(given))
        own = {field.name: getattr(result, field.name) for field in fields(Result)}
        return LikelihoodResult(**own, log_likelihood_ratio=ratio)

    @property
    @abstractmethod
    def signal(self) -> float:
        """The ratio whose asymptotic threshold for exact recovery is 1."""

    @property
    def weak_ratio(self) -> float | None:
        """The ratio whose asymptotic threshold for weak recovery is 1, if it has one."""
        return None

    @property
    def ratios(self) -> dict[str, Any]:
        """The fields of `Thresholds` that depend on the structure."""
        return {"exact_ratio": self.signal}

    @property
    def verdict_below(self) -> str:
        """What can be recovered, given that the signal is below 1."""
        return "Below the threshold: as n grows, exact recovery is impossible."

    @property
    def swaps(self) -> list[Swap]:
        """The ways in which two vertices can change places; see `one_swap`."""
        return []

    def with_signal(self, signal: float) -> Self:
        """Hold Q and move P along dP_t ∝ exp(tL) dQ to this signal. A planted clique moves q instead."""
        return self._moved_to("signal", signal)

    def with_weak_ratio(self, weak_ratio: float) -> Self:
        """Move along the same path to this weak ratio."""
        if self.weak_ratio is None:
            raise InputError("this model has no weak ratio: it takes equal communities or a hidden one")
        return self._moved_to("weak_ratio", weak_ratio)

    def _moved_to(self, ratio: str, wanted: float) -> Self:
        def at(tilt: float) -> Any:
            inside, outside = self.contrast.moved(tilt)
            return self.changed(inside=inside, outside=outside)

        name = ratio.replace("_", " ")
        wanted = real_number(name, wanted, 0)
        own = overrides(self, "signal", "weak_ratio", "exact_ratio")
        if isinstance(self.contrast, GaussianShift) and not own:  # the ratios are quadratic in t
            if not (unit := getattr(at(1.0), ratio)):
                raise InputError("the means are too extreme for a float to hold their difference")
            return at(math.sqrt(wanted / unit))
        return at(tilt_for(name, wanted, lambda tilt: getattr(at(tilt), ratio)))

    @property
    def snr(self) -> float | None:
        """nμ² / (8 log n), for Gaussians of one variance whose means are μ deviations apart; else None."""
        if not isinstance(self._seen, GaussianShift):
            return None
        return self.n * self._seen.shift**2 / (8 * math.log(self.n))

    def with_snr(self, snr: float) -> Self:
        """Hold Q and move P's mean to this signal-to-noise ratio."""
        if not isinstance(pair := self._seen, GaussianShift):
            raise InputError("snr is for Gaussians with equal variances; use signal instead")
        shift = math.copysign(
            math.sqrt(8 * real_number("snr", snr, 0) * math.log(self.n) / self.n), pair.shift
        )
        return self.changed(inside=pair.inside.changed(mean=pair.outside.mean + shift * pair.outside.sd))

    @property
    def parameters(self) -> tuple[str, ...]:
        """The names of the numbers, sizes aside, that `with_parameter` can set."""
        own = [name for name in self._stated if name not in self.sizes]
        numbers = [name for name in ("signal", "weak_ratio", "snr", *own) if _is_number(getattr(self, name))]
        return tuple(dict.fromkeys([*numbers, *places(inside=self.inside, outside=self.outside)]))

    def parameter(self, name: str) -> float:
        one_of("the parameter", name, self.parameters)
        if hasattr(self, name):
            return getattr(self, name)
        field, role = places(inside=self.inside, outside=self.outside)[name]
        return getattr(getattr(self, role), field)

    def with_parameter(self, name: str, value: float) -> Self:
        """With one number changed. Gaussians that share their `sd` go on sharing it."""
        if name not in ("weak_ratio", "snr"):  # whose own methods say why a model has none
            one_of("the parameter", name, self.parameters)
        if name in self._stated:
            return self.changed(**{name: value})
        if move := getattr(self, f"with_{name}", None):
            return move(value)
        field, role = places(inside=self.inside, outside=self.outside)[name]
        shared = name == "sd" and getattr(self.inside, "sd", None) == self.parameter("sd")
        roles = ("inside", "outside") if shared else (role,)
        return self.changed(**{each: getattr(self, each).changed(**{field: value}) for each in roles})

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values, from which `model_from_dict` rebuilds the model."""
        values = {name: getattr(self, name) for name in self._stated}
        values |= {"inside": self.inside.to_dict(), "outside": self.outside.to_dict()}
        return {"structure": self.structure, **values}

    def placed(self, ranks: Indices) -> Any:
        """The planted solution for a random permutation, as its problem marks one."""
        return ranks < self.k

    @abstractmethod
    def groups(self, members: Any) -> Indices:
        """Each vertex's community in this solution, or -1 for none. P is for the pairs within one."""

    def inside_pairs(self, members: Any) -> Mask:
        """Mark the entries of the full matrix that are drawn from P."""
        groups = self.groups(members)
        return np.equal.outer(groups, groups) & (groups >= 0)

    @property
    def grouped(self) -> bool:
        """Whether `groups` and `contrast` say it all, so that no full matrix is needed."""
        return not overrides(self, "inside_pairs", "log_ratios")

    @property
    def community_sizes(self) -> dict[int, int]:
        """How many communities there are of each size."""
        return {self.k: 1}

    @property
    def inside_share(self) -> float:
        """The share of the pairs that are drawn from P."""
        return self._inside_count / math.comb(self.n, 2)

    @property
    def _inside_count(self) -> int:
        return sum(count * math.comb(size, 2) for size, count in self.community_sizes.items())

    @property
    def _terms(self) -> int:
        """How many weights its problem's objective adds up: unless it says otherwise, those from Q."""
        return math.comb(self.n, 2) - self._inside_count

    @abstractmethod
    def _problem(
        self, pairs: Weights, vertex: Floats, labels: Labels, required: Callable[[], Mask]
    ) -> Problem:
        """From the solver's weights. `required` marks the vertices that have an L of +inf."""

    def changed(self, **changes: Any) -> Self:
        """The same model with some of its parameters replaced."""
        return rebuilt(self, **changes)

    def _instance(self, observed: Observations, labels: Labels, **known: Any) -> Instance:
        pair, diagonal = self.contrast, self.diagonal
        if self.inside.discrete:
            observed = observed.compact()
        outcomes = observed.outcomes(self.inside.discrete, diagonal)
        if (np.abs(outcomes) > MAX_WEIGHT).any():
            found = observed.first(lambda values: np.abs(values) > MAX_WEIGHT, diagonal, labels)
            raise InputError(f"{found}; data must be finite and within ±{MAX_WEIGHT:g}")
        ratios = pair.log_ratio(outcomes)
        if np.isnan(ratios).any():
            found = observed.first(lambda values: np.isnan(pair.log_ratio(values)), diagonal, labels)
            raise InputError(f"{_IMPOSSIBLE}: {found}, which neither P nor Q gives")

        def required() -> Mask:
            if not np.isposinf(ratios).any():
                return np.zeros(self.n, dtype=bool)
            return observed.touched(lambda values: np.isposinf(pair.log_ratio(values)), diagonal)

        pairs, vertex = solver_weights(pair, observed, outcomes, ratios, diagonal, self._terms)
        if pairs is not observed.pairs and not largest_size(pairs.values) <= MAX_WEIGHT:
            raise InputError(f"the data are so extreme under this model that L is beyond ±{MAX_WEIGHT:g}")
        observed.pairs.values.flags.writeable = False
        return Instance(observed, self._problem(pairs, vertex, labels, required), self, **known)


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)
