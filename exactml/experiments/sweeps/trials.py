"""One estimator on one instance, and how that is scored."""

import time
import zlib
from collections.abc import Callable
from functools import lru_cache
from statistics import fmean
from typing import Any

import msgspec

from exactml.errors import InputError
from exactml.estimators import estimate, score
from exactml.experiments.functions import UserFunction, described
from exactml.experiments.running import Method, seed_of
from exactml.models import Instance, Model, model_from_dict

TIE_CAP = 100


class Trial(msgspec.Struct, frozen=True, kw_only=True):
    n: int
    k: int
    signal: float
    trial: int
    estimator: str
    seed: int  # `model.sample(seed)` is the instance
    checksum: int | None = None  # of its data
    exact: float | None = None  # the chance that the estimate is the planted set; None if time ran out
    hamming: float | None = None
    ties: int | None = None  # optimal sets, counted up to TIE_CAP
    tight: bool | None = None  # whether the relaxation's one optimum is the planted set
    seconds: float


def checksum(instance: Instance) -> int:
    return zlib.crc32(instance.data.astype("<f8", order="C", copy=False).data)


def measure(
    model: bytes, seed: int, method: Method, planted_only: bool, limit: float | None
) -> dict[str, Any]:
    """In a worker: the fields of a `Trial` that are measured. `model` is JSON."""
    instance = _model(model).sample(seed)
    # With the sampler's seed, an estimator's first random permutation would be the planted one.
    own_seed = seed_of("estimator", seed)
    if method == "mle":
        found = _uncompiled(_planted_is_mle if planted_only else _mle, instance, own_seed, limit)
    else:
        found = _estimate(instance, own_seed, method, limit)
    return found | {"checksum": checksum(instance)}


@lru_cache(maxsize=1024)
def _model(text: bytes) -> Model:
    return model_from_dict(msgspec.json.decode(text))


def _uncompiled(
    solve: Callable[..., dict[str, Any]], instance: Instance, seed: int, limit: float | None
) -> dict[str, Any]:
    """Solve, and do so again if part of the time went on compiling."""
    from exactml.engines.jit import on_compile

    while True:
        compiled: list[None] = []
        started = time.perf_counter()
        with on_compile(lambda: compiled.append(None)):  # noqa: B023
            found = solve(instance, seed=seed, time_limit=limit, threads=1)
        if not compiled:
            return found | {"seconds": time.perf_counter() - started}


def _mle(instance: Instance, **options: Any) -> dict[str, Any]:
    """The mean over the tied optima. Past the cap, the solver's own answer, which is unbiased too."""
    from exactml.solver import optima

    best = optima(instance.problem, TIE_CAP, **options)
    if best.status != "optimal":
        return {}
    scores = [score(instance, solution.members) for solution in best[: 1 if best.ties_capped else best.ties]]
    return {
        "exact": fmean(each.exact for each in scores),
        "hamming": fmean(each.hamming for each in scores),
        "ties": best.ties,
    }


def _planted_is_mle(instance: Instance, **options: Any) -> dict[str, Any]:
    """The same chance as `_mle` gives, without finding the optimum where the planted set is beaten."""
    from exactml.solver import challenge

    outcome = challenge(instance.problem, instance.planted or (), TIE_CAP, **options)
    if not outcome.optimal:
        return {} if outcome.optimal is None else {"exact": 0.0}
    if not outcome.ties_capped:
        return {"exact": 1 / outcome.ties, "ties": outcome.ties}
    if options["time_limit"] is not None:
        options["time_limit"] = max(0.0, options["time_limit"] - outcome.result.seconds)
    return _mle(instance, **options) | {"hamming": None}  # by a solver that was not shown the planted set


def _estimate(instance: Instance, seed: int, method: Method, limit: float | None) -> dict[str, Any]:
    assert instance.model is not None
    if isinstance(method, UserFunction):
        try:
            found = estimate(instance.model, instance, lambda *args: method.call(seed, *args))
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            raise InputError(described(error)) from error
    else:
        options: dict[str, Any] = {"threads": 1} if method.endswith("mle") else {}
        found = estimate(instance.model, instance, method, seed=seed, **options)
    if limit is not None and found.seconds > limit:
        return {"seconds": found.seconds}
    scored = score(instance, found.members)
    tight = None if method != "sdp" or found.relaxation is None else scored.exact and found.relaxation.tight
    return {"exact": float(scored.exact), "hamming": scored.hamming, "tight": tight, "seconds": found.seconds}
