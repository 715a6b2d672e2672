"""The posterior of the planted set: exact where the sets can be enumerated, and else from a Markov chain."""

import math
import time
import warnings
from collections.abc import Hashable, Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np

from exactml.base.arguments import MAX_DENSE, check_size
from exactml.base.wording import counted
from exactml.errors import InputError, TooLarge
from exactml.estimators.evidence import Estimate
from exactml.estimators.marking import Marking
from exactml.estimators.options import MAX_SETS, Weighing
from exactml.estimators.sampling import Sampling, sample
from exactml.estimators.structures import marking_kind
from exactml.models import Model
from exactml.models.distributions import real_number

MAX_SAMPLED = 100_000  # vertices. The chain holds 128 sets, and must move each many times
_SETS_A_SECOND = 1e8  # that enumeration can be counted on for

Status = Literal["exact", "converged", "unconverged", "interrupted"]


@dataclass(frozen=True)
class Posterior:
    """For two communities, a vertex counts as a member when it is on the same side as `reference`."""

    marginals: dict[Hashable, float]  # the probability that each vertex is a member
    mle: list[Hashable] | None  # a most probable set, listed as `result.members` is; None unless exact
    mle_probability: float | None  # that it is the planted one. Tied sets each have this probability
    sets: int | None  # how many were enumerated
    reference: Hashable | None
    status: Status = "exact"
    sampling: Sampling | None = None  # how the chain fared, if there was one

    @property
    def summary(self) -> str:
        """How far the marginals can be trusted, in words."""
        if (chain := self.sampling) is None:
            return f"Exact, from all {counted(self.sets or 0, 'set')}."
        figures = f"largest standard error {chain.error:.2g}, R-hat {chain.r_hat:.3f}, {chain.seconds:.2f} s"
        if self.status == "converged":
            return f"Sampled, not exact: {chain.runs} independent runs agree ({figures})."
        cause = "was interrupted" if self.status == "interrupted" else "reached its time limit"
        if not chain.possible:
            figures = "it has not settled on any set that the data allow"
        return f"NOT CONVERGED: the chain {cause} ({figures}). Do not rely on these probabilities."

    @property
    def event(self) -> str:
        """What the marginals are the probabilities of, in words."""
        return "being a member" if self.reference is None else f"being on the side of vertex {self.reference}"

    @property
    def bit_map(self) -> list[Hashable]:
        """The vertices that are more likely members than not: the least expected Hamming loss."""
        return [label for label, chance in self.marginals.items() if chance > 0.5]

    def expected_hamming(self, members: Iterable[Hashable]) -> float:
        """The expected number of vertices that an estimate gets wrong. Either side names a partition."""
        chosen = set(members)
        if unknown := chosen - self.marginals.keys():
            raise InputError(f"members has {unknown.pop()!r}, which is not a vertex")
        if self.reference is not None and self.reference not in chosen:
            chosen = self.marginals.keys() - chosen
        return math.fsum(
            1 - chance if label in chosen else chance for label, chance in self.marginals.items()
        )

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values, if the labels are. Those that only the other method gives are left out."""
        values = {
            "status": self.status,
            "summary": self.summary,
            "sampling": self.sampling and asdict(self.sampling),
            **{
                name: getattr(self, name)
                for name in ("sets", "mle", "mle_probability", "reference", "bit_map")
            },
            "marginals": [
                {"vertex": label, "probability": chance} for label, chance in self.marginals.items()
            ],
        }
        return {name: value for name, value in values.items() if value is not None}


def posterior(model: Model, data: Any, *, reference: Hashable | None = None, **options: Any) -> Posterior:
    """How likely each vertex is to be a member. `status` says whether that is exact, or has converged.

    `reference` is for two communities. It defaults to the vertex whose side the top eigenvector is surest of,
    since marginals relative to a doubtful vertex are all near 1/2. `options` are the fields of `Weighing`.
    A chain that reaches its time limit gives a `RuntimeWarning`.
    """
    found = weigh(model, data, reference=reference, **options)
    if found.status == "unconverged":
        warnings.warn(found.summary, RuntimeWarning, stacklevel=2)
    return found


def weigh(model: Model, data: Any, *, reference: Hashable | None = None, **options: Any) -> Posterior:
    """`posterior` without the warning, for a caller that shows the summary."""
    started, weighing = time.perf_counter(), Weighing(**options)
    kind = marking_kind(model, "the posterior")
    sets = _sets_to_enumerate(model, weighing)  # before the data are read
    evidence = kind.of(model, data)
    labels = evidence.problem.labels
    if sets is not None:
        from exactml.estimators.exact import enumerate_sets

        def look() -> None:
            if weighing.stopped():
                raise InterruptedError

        with suppress(InterruptedError):  # the chain then ends at once, and says so
            reference = evidence.reference(reference)
            marginals, mle, chance = enumerate_sets(evidence, reference, look)
            return Posterior(dict(zip(labels, marginals.tolist(), strict=True)), mle, chance, sets, reference)
    evidence = evidence.by_edges()
    reference = evidence.reference(reference)
    marginals, status, sampling = sample(evidence, reference, weighing, started)
    chances = dict(zip(labels, marginals.tolist(), strict=True))
    return Posterior(chances, None, None, None, reference, status, sampling)


def bit_map(evidence: Marking, rng: np.random.Generator, *, max_sets: float = MAX_SETS) -> Estimate:
    """Each vertex by its own exact marginal. The answer need not have k members."""
    from exactml.estimators.exact import enumerate_sets

    _sets_to_enumerate(evidence.model, Weighing(method="exact", max_sets=max_sets))
    return evidence.estimate(enumerate_sets(evidence, evidence.reference(None), lambda: None).marginals > 0.5)


def _sets_to_enumerate(model: Model, options: Weighing) -> int | None:
    """Their number, or None where the chain is to run. Refuse what the chosen method cannot do."""
    most = real_number("max_sets", options.max_sets, 1, 1e15)
    count = marking_kind(model, "the posterior").solution_count
    if options.method == "exact":
        check_size(model.n, what="an exact posterior")
        if (sets := count(model)) > most:
            raise InputError(
                f"the posterior would enumerate about 10^{math.log10(sets):.1f} sets, "
                f"more than max_sets = {most:g}; sampling or message passing approximates it"
            )
        return sets
    if options.time_limit is not None:
        most = min(most, _SETS_A_SECOND * options.time_limit)
    if options.method == "auto" and model.n <= MAX_DENSE and (sets := count(model)) <= most:
        return sets
    if model.n > MAX_SAMPLED:
        raise TooLarge(f"{model.n:,} vertices is more than the limit of {MAX_SAMPLED:,} for a posterior")
    return None
