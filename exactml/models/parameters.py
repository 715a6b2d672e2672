"""The models' names and parameters. It imports little, so that `--help` can read it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, NamedTuple

from exactml.base.arguments import whole_number
from exactml.base.options import Option
from exactml.errors import InputError

MAX_N = 10**15  # thresholds make sense at sizes that cannot be sampled
MODEL_HELP = (
    "FAMILY-sbm (two communities, or more) or FAMILY-subgraph (a hidden community), where FAMILY is "
    "gaussian, gaussian-scale, bernoulli, poisson or categorical; or planted-clique."
)
_SIGNAL = "Set P by its signal. The asymptotic threshold for exact recovery is 1."
_WEAK = "Set P by its weak ratio. The asymptotic threshold for weak recovery is 1."
_SNR = "Gaussian: set P by its signal-to-noise ratio, nμ² / (8 log n)."
_Q = "Bernoulli: the chance outside; by default log n / n (sbm), 1/4 (subgraph), 1/2 (clique)."
_PROBS_IN = "Categorical: the chances of the labels 0, 1, … inside, as in 0.2,0.5,0.3."
_DIAGONAL = "Hidden community: each vertex has an observation of its own, on the diagonal."
_MISSING = "The share of pairs that are not observed, which NaN marks. The MLE does not depend on it."


@dataclass(frozen=True, kw_only=True)
class Parameters:
    """What `named_model` takes besides n, k and parts. The distributions and the model check the values."""

    signal: Annotated[float | None, Option(_SIGNAL)] = None
    weak_ratio: Annotated[float | None, Option(_WEAK)] = None
    snr: Annotated[float | None, Option(_SNR)] = None
    mean_in: Annotated[float | None, Option("Gaussian: the mean inside.")] = None
    mean_out: Annotated[float | None, Option("Gaussian: the mean outside; 0 by default.")] = None
    sd: Annotated[float | None, Option("Gaussian: the standard deviation; 1 by default.")] = None
    sd_in: Annotated[float | None, Option("Gaussian: the standard deviation inside, if it differs.")] = None
    p: Annotated[float | None, Option("Bernoulli: the chance of an edge inside.")] = None
    q: Annotated[float | None, Option(_Q)] = None
    rate_in: Annotated[float | None, Option("Poisson: the rate inside.")] = None
    rate_out: Annotated[float | None, Option("Poisson: the rate outside; 1 by default.")] = None
    probs_in: Annotated[Sequence[float] | None, Option(_PROBS_IN)] = None
    probs_out: Annotated[Sequence[float] | None, Option("Categorical: their chances outside.")] = None
    diagonal: Annotated[bool, Option(_DIAGONAL)] = False
    missing: Annotated[float | None, Option(_MISSING)] = None


class Named(NamedTuple):
    """What a model's name says."""

    distribution: str
    family: str  # of the problem whose optimum is the MLE, unless `parts` is given
    layout: tuple[str, ...]  # the parameters that it takes besides those of P and Q
    optional: tuple[str, ...] = ()  # sizes, of which one may be given


_SUBGRAPH = ("subset", ("k", "diagonal", "missing"))
_NAMED = {
    f"{distribution}-{suffix}": Named(distribution, *structure)
    for distribution in ("gaussian", "gaussian-scale", "bernoulli", "poisson", "categorical")
    for suffix, structure in (("sbm", ("bisection", ("missing",), ("k", "parts"))), ("subgraph", _SUBGRAPH))
} | {"planted-clique": Named("clique", *_SUBGRAPH)}
MODEL_NAMES = tuple(_NAMED)


def parse_name(name: str) -> Named:
    if name not in MODEL_NAMES:
        raise InputError(f"unknown model {name!r}; choose from {', '.join(MODEL_NAMES)}")
    return _NAMED[name]


def one_size(k: object, most: int) -> int:
    if isinstance(k, tuple | list | range):
        raise InputError(
            "a model has one size, but k is a range; "
            "the command 'exactml fit' and the function exactml.fit choose among sizes"
        )
    return whole_number("k", k, 2, most)
