"""Every estimator behind one call, by name."""

import inspect
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from exactml.base.arguments import check_size, whole_number
from exactml.base.arrays import Floats
from exactml.errors import InputError
from exactml.estimators import fast
from exactml.estimators.bayes import bit_map
from exactml.estimators.evidence import Estimate, Evidence
from exactml.estimators.marking import Marking
from exactml.estimators.semidefinite import sdp
from exactml.estimators.structures import evidence_kind, evidence_of, marking_kind
from exactml.estimators.voting import withhold_and_vote
from exactml.models import Model
from exactml.problems.membership import Membership

# A name, or a user's own function from a model and its matrix of observations to any form of `Membership`.
Method = str | Callable[[Model, Floats], Any]


def estimate(model: Model, data: Any, method: Method = "mle", *, seed: int = 0, **options: Any) -> Estimate:
    """Estimate the planted set by one of `ESTIMATORS`, or by "voting:NAME" for voting around one of them.

    `data` is anything that `model.instance` takes, or an instance, whose planted set stays hidden.
    """
    started = time.perf_counter()
    rng = np.random.default_rng(whole_number("seed", seed, 0))
    check_applies(model, method)
    found = _run(method, evidence_of(model, data), rng, options)
    return replace(found, seconds=time.perf_counter() - started)


def check_applies(model: Model, method: Method) -> None:
    """Refuse a name that is unknown, or an estimator that does not apply to the model."""
    evidence_kind(model)
    if callable(method):
        return check_size(model.n, what="an estimator that is given the full matrix")
    if isinstance(method, str) and method.startswith("voting:"):
        method = "voting"
    _check_name(method)
    if method not in _FOR_PARTITIONS:
        marking_kind(model, f"the estimator {method}")


def _check_name(name: object) -> None:
    if name not in ESTIMATORS:
        raise InputError(f"unknown estimator {name!r}; choose from {', '.join(ESTIMATORS)}")


def _mle(evidence: Evidence, rng: np.random.Generator, **options: Any) -> Estimate:
    """The exact solver, with the options of `exactml.solve`."""
    from exactml.solver.api import solve

    _check_options("mle", solve, options)
    result = evidence.instance.solve(seed=int(rng.integers(1 << 31)), **options)
    return Estimate(result.members, status=result.status)


def _voting(
    evidence: Marking,
    rng: np.random.Generator,
    *,
    weak: Method = "spectral",
    delta: float = 0.1,
    **options: Any,
) -> Estimate:
    """Withholding and voting around the estimator `weak`, which gets the other options."""
    return withhold_and_vote(evidence, rng, lambda part: _run(weak, part, rng, options), delta)


_METHODS: dict[str, Callable[..., Estimate]] = {
    "mle": _mle,
    "bit-map": bit_map,
    "degree": fast.degree,
    "spectral": fast.spectral,
    "message-passing": fast.message_passing,
    "sdp": sdp,
    "local-search": fast.local_search,
    "voting": _voting,
}
ESTIMATORS = tuple(_METHODS)
_FOR_PARTITIONS = ("mle", "spectral", "local-search")


def _run(method: Method, evidence: Evidence, rng: np.random.Generator, options: dict[str, Any]) -> Estimate:
    if callable(method):
        answer = method(evidence.model, evidence.instance.data, **options)
        return evidence.estimate(Membership(evidence.problem, first=0).mask(answer))
    if isinstance(method, str) and method.startswith("voting:"):
        method, options = "voting", options | {"weak": method.removeprefix("voting:")}
    _check_name(method)
    _check_options(method, _METHODS[method], options)
    return _METHODS[method](evidence, rng, **options)


def _check_options(name: str, function: Callable[..., Any], options: dict[str, Any]) -> None:
    try:
        inspect.signature(function).bind_partial(**options)
    except TypeError as error:
        raise InputError(f"the estimator {name} {error}") from error
