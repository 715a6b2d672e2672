"""One estimator on one instance, and how that is scored."""

import time
from collections.abc import Callable, Hashable, Iterable
from functools import partial
from statistics import fmean
from typing import Any, NoReturn

from exactml.errors import InputError
from exactml.estimators import Estimate, estimate, score
from exactml.experiments.functions import UserFunction, blaming_the_user
from exactml.experiments.running import Method, estimated, seed_of
from exactml.experiments.sweeps.plan import Place, Placed
from exactml.experiments.sweeps.sampling import Sampler, checksums, sampled, set_checksum, unpacked
from exactml.models import Instance, Model
from exactml.models.subclasses import overrides
from exactml.problems.membership import Membership

TIE_CAP = 100
CHECKSUMS = ("checksum", "edges", "problem", "planted")


class Trial(Placed, frozen=True, kw_only=True):
    trial: int
    estimator: str
    seed: int  # `model.sample(seed)` is the instance
    checksum: int | None = None  # of its data, as a matrix
    edges: int | None = None  # or of their edges, if they are large and sparse
    problem: int | None = None  # of the problem that a user's function posed
    planted: int | None = None  # the checksum of its planted set
    answer: int | None = None  # and of the estimate, where the estimator is not the exact solver
    exact: float | None = None  # the chance that the estimate is the planted set; None if that is unresolved
    hamming: float | None = None
    overlap: float | None = None
    ties: int | None = None  # optimal sets, counted up to TIE_CAP
    tight: bool | None = None  # whether the relaxation's one optimum is the planted set
    time_limit: float | None = None  # the one that it ran into, if it did
    seconds: float = 0.0

    @property
    def key(self) -> tuple[Place, int, str]:
        return self.place, self.trial, self.estimator

    @property
    def where(self) -> str:
        return f"{super().where}, seed {self.seed}"

    @property
    def identified(self) -> bool:
        """Whether it has a checksum, which one that was killed lacks."""
        return any(getattr(self, name) is not None for name in CHECKSUMS)

    def blank(self) -> "Trial":
        """The same trial, before it is measured."""
        names = (*Placed.__struct_fields__, "trial", "estimator", "seed")
        return Trial(**{name: getattr(self, name) for name in names})

    def ran_out(self, with_errors: bool) -> bool:
        """Whether time ran out before all was known. `with_errors` says if that includes its errors."""
        return self.exact is None or (with_errors and self.hamming is None)

    def differs(self, other: "Trial", *names: str) -> bool:
        """Whether the two disagree on one of these fields that both have."""
        pairs = ((getattr(self, name), getattr(other, name)) for name in names)
        return any(None not in pair and pair[0] != pair[1] for pair in pairs)


def measure(
    recipe: bytes, seed: int, method: Method | None, planted_only: bool, limit: float | None
) -> dict[str, Any]:
    """In a worker: the fields of a `Trial` that are measured. `recipe` is a `packed` model.

    Without a method, it only identifies the instance.
    """
    instance = sampled(model := unpacked(recipe), seed)
    # With the sampler's seed, an estimator's first random permutation would be the planted one.
    own_seed = seed_of("estimator", seed)
    if method is None:
        found = {}
    elif method == "mle" and isinstance(model, Model) and overrides(model, "mle"):
        found = _uncompiled(partial(_own_mle, model), instance, own_seed, limit)
    elif method == "mle":
        found = _uncompiled(_planted_is_mle if planted_only else _mle, instance, own_seed, limit)
    else:
        known = instance.model or (None if isinstance(model, Sampler) else model)
        found = _estimate(known, instance, own_seed, method, limit)
    return found | checksums(model, instance)


def _uncompiled(
    solve: Callable[..., dict[str, Any]], instance: Instance, seed: int, limit: float | None
) -> dict[str, Any]:
    """Solve, and do so again if part of the time went on compiling."""
    from exactml.base.jit import on_compile

    while True:
        compiled: list[None] = []
        started = time.perf_counter()
        with on_compile(lambda: compiled.append(None)):  # noqa: B023
            found = solve(instance, seed=seed, time_limit=limit, threads=1)
        if not compiled:
            return found | {"seconds": time.perf_counter() - started}


def _mle(instance: Instance, **options: Any) -> dict[str, Any]:
    """The mean over the tied optima. Past the cap, the solver's own answer, which is unbiased too."""
    from exactml.solver.api import optima

    best = optima(instance.problem, TIE_CAP, **options)
    if best.status != "optimal":
        return _stopped(instance, best.result.members)
    scores = [score(instance, solution.members) for solution in best[: 1 if best.ties_capped else best.ties]]
    return {
        "exact": fmean(each.exact for each in scores),
        "hamming": fmean(each.hamming for each in scores),
        "overlap": fmean(each.overlap for each in scores),
        "ties": best.ties,
    }


def _stopped(instance: Instance, incumbent: Iterable[Hashable]) -> dict[str, Any]:
    """An incumbent that beats the planted set still settles that the MLE fails."""
    found, planted = (instance.problem.mask(it) for it in (incumbent, instance.planted or ()))
    return {"exact": 0.0} if _ruled_out(instance) or instance.problem.advantage(found, planted) > 0 else {}


def _ruled_out(instance: Instance) -> bool:
    """Whether the planted set is no solution of the problem, as where a user's model draws its size."""
    try:
        instance.problem.feasible_mask(instance.planted or ())
    except InputError:
        return True
    return False


def _planted_is_mle(instance: Instance, **options: Any) -> dict[str, Any]:
    """The same chance as `_mle` gives, without finding the optimum where the planted set is beaten."""
    from exactml.solver.api import challenge

    if _ruled_out(instance):
        return {"exact": 0.0}
    outcome = challenge(instance.problem, instance.planted or (), TIE_CAP, **options)
    if not outcome.optimal:
        return {} if outcome.optimal is None else {"exact": 0.0}
    if not outcome.ties_capped:
        return {"exact": 1 / outcome.ties, "ties": outcome.ties}
    if options["time_limit"] is not None:
        options["time_limit"] = max(0.0, options["time_limit"] - outcome.result.seconds)
    found = _mle(instance, **options)  # by a solver that was not shown the planted set
    return found | {"hamming": None, "overlap": None}


def _own_mle(model: Model, instance: Instance, **options: Any) -> dict[str, Any]:
    """A subclass's own `mle` gives one answer, and says nothing of ties."""
    with blaming_the_user():
        result = model.mle(instance.data, labels=instance.problem.labels, **options)
        return (_scored if result.status == "optimal" else _stopped)(instance, result.members)


def _scored(instance: Instance, members: Iterable[Hashable]) -> dict[str, Any]:
    scored = score(instance, members)
    return {
        "exact": float(scored.exact),
        "hamming": scored.hamming,
        "overlap": scored.overlap,
        "answer": set_checksum(instance, members),
    }


def _estimate(
    model: Model | None, instance: Instance, seed: int, method: Method, limit: float | None
) -> dict[str, Any]:
    if not isinstance(method, UserFunction):
        found = estimated(model or without_model(method), instance, method, seed)
    else:
        with blaming_the_user():
            call = partial(method.call, seed)
            found = _on_problem(instance, call) if model is None else estimate(model, instance, call)
    if limit is not None and found.seconds > limit:
        return {"seconds": found.seconds}
    scored = _scored(instance, found.members)
    relaxation = found.relaxation if method == "sdp" else None
    tight = None if relaxation is None else bool(scored["exact"]) and relaxation.tight
    return scored | {"tight": tight, "seconds": found.seconds}


def _on_problem(instance: Instance, function: Callable[..., Any]) -> Estimate:
    """Where a sample has no model, the user's estimator gets its problem in that place."""
    problem, data, started = instance.problem, instance.data, time.perf_counter()
    mask = Membership(problem, first=0).mask(function(problem, data))
    return Estimate(problem.members(mask), seconds=time.perf_counter() - started)


def without_model(method: str) -> NoReturn:
    raise InputError(
        f"the estimator {method} needs P and Q, and the function's sample has no model; use mle or an "
        "estimator of your own, or return model.instance(data, planted=members)"
    )
