"""What sweeps and checks share in running an estimator: its name, time limit and seed, and warming up."""

import hashlib
import math
from collections.abc import Iterable
from typing import Any

from exactml.errors import InputError
from exactml.estimators import ESTIMATORS, Estimate, estimate
from exactml.estimators.methods import check_applies
from exactml.experiments.functions import UserFunction
from exactml.models import Gaussian, Instance, Model, structure_for
from exactml.models.distributions import real_number
from exactml.problems import FAMILIES

Method = str | UserFunction
TIME_LIMIT = 60.0
_ENUMERABLE, _PAST_DENSE = 12, 80  # vertices to warm up on; the second needs the iterative eigensolver


def method_of(given: Any, others: Iterable[str] = ()) -> Method:
    """The name of a built-in estimator or of one of `others`, or else the user's function."""
    names = (*ESTIMATORS, *others)
    if isinstance(given, str) and (given in names or given.removeprefix("voting:") in ESTIMATORS):
        return given
    if callable(given) or (isinstance(given, str) and ":" in given):
        return UserFunction.of(given)
    raise InputError(f"{given!r} is not one of {', '.join(names)}, nor module:function or file.py:function")


def checked_limit(seconds: float | None, name: str = "the time limit") -> float | None:
    return None if seconds is None or seconds == math.inf else real_number(name, seconds, 0)


def seed_of(*coordinates: object) -> int:
    """48 bits that depend on these values alone. Stored sweeps rely on this function staying as it is."""
    return int.from_bytes(hashlib.sha256(" ".join(map(str, coordinates)).encode()).digest()[:6])


def estimated(model: Model, data: Instance, name: str, seed: int = 0) -> Estimate:
    """A built-in estimator, on one thread as befits a worker."""
    options: dict[str, Any] = {"threads": 1} if name.endswith("mle") else {}
    return estimate(model, data, name, seed=seed, **options)


def warm_up(method: Method, family: str) -> None:
    """Import, compile and load what the method needs, so that it counts against no time limit."""
    if isinstance(method, UserFunction):
        method.load()
        return
    n = _ENUMERABLE if method.endswith("bit-map") else _PAST_DENSE
    k: Any = FAMILIES[family].default_k(n) or 5
    try:
        model = structure_for(family).of(n, k, Gaussian(1), Gaussian(0))
        check_applies(model, method)
    except InputError:  # it will never run on this family
        return
    signal = 1.0 if "parts" in model.sizes else 0.4  # weak enough to need a search, and yet quick
    estimated(model, model.with_signal(signal).sample(0), method)
