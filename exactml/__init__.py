"""Exact maximum-likelihood solver for planted communities."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from exactml.client import Client as Client
    from exactml.errors import InputError as InputError
    from exactml.estimators import ESTIMATORS as ESTIMATORS
    from exactml.estimators import certify as certify
    from exactml.estimators import estimate as estimate
    from exactml.estimators import posterior as posterior
    from exactml.estimators import score as score
    from exactml.experiments.checks import check as check
    from exactml.experiments.sweeps import sweep as sweep
    from exactml.formats import read as read
    from exactml.formats import write as write
    from exactml.models import Bernoulli as Bernoulli
    from exactml.models import Categorical as Categorical
    from exactml.models import Gaussian as Gaussian
    from exactml.models import HiddenCommunity as HiddenCommunity
    from exactml.models import Instance as Instance
    from exactml.models import Poisson as Poisson
    from exactml.models import TwoCommunities as TwoCommunities
    from exactml.models import thresholds as thresholds
    from exactml.problem import Bisection as Bisection
    from exactml.problem import Subset as Subset
    from exactml.program import integer_program as integer_program
    from exactml.result import Progress as Progress
    from exactml.result import Ranking as Ranking
    from exactml.result import Result as Result
    from exactml.solver import challenge as challenge
    from exactml.solver import optima as optima
    from exactml.solver import ranked as ranked
    from exactml.solver import solve as solve

# Names load on first use, so that `exactml --help` waits for neither numpy nor numba.
_HOMES = {
    "Bernoulli": "models",
    "Bisection": "problem",
    "Categorical": "models",
    "ESTIMATORS": "estimators",
    "Gaussian": "models",
    "HiddenCommunity": "models",
    "InputError": "errors",
    "Instance": "models",
    "Poisson": "models",
    "Progress": "result",
    "Ranking": "result",
    "Result": "result",
    "Subset": "problem",
    "TwoCommunities": "models",
    "challenge": "solver",
    "optima": "solver",
    "Client": "client",
    "check": "experiments.checks",
    "sweep": "experiments.sweeps",
    "certify": "estimators",
    "estimate": "estimators",
    "integer_program": "program",
    "posterior": "estimators",
    "ranked": "solver",
    "read": "formats",
    "score": "estimators",
    "solve": "solver",
    "thresholds": "models",
    "write": "formats",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'exactml' has no attribute {name!r}")
    return getattr(import_module(f"exactml.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
