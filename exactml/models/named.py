"""The one translation from a model's name and parameters to a model."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, NamedTuple

from exactml.base.arguments import whole_number
from exactml.errors import InputError
from exactml.models.communities import Communities
from exactml.models.distributions import Bernoulli, Categorical, Distribution, Gaussian, Poisson
from exactml.models.hidden_community import HiddenCommunity
from exactml.models.model import Model
from exactml.models.parameters import MAX_N, Parameters, parse_name
from exactml.models.registry import structure_for

Pair = tuple[Distribution, Distribution]


class _Recipe(NamedTuple):
    """`build` takes the default density of edges and the given parameters.

    Without the `strength` parameters, the P that it builds only says which way a signal moves P.
    """

    build: Callable[..., Pair]
    strength: tuple[str, ...]  # what a signal stands in for
    others: tuple[str, ...]


def _gaussian(_: float, mean_in: Any = None, sd_in: Any = None, mean_out: Any = 0.0, sd: Any = 1.0) -> Pair:
    return Gaussian(mean_out if mean_in is None else mean_in, sd if sd_in is None else sd_in), Gaussian(
        mean_out, sd
    )


def _gaussian_scale(_: float, sd_in: Any = None, mean_out: Any = 0.0, sd: Any = 1.0) -> Pair:
    outside = Gaussian(mean_out, sd)
    return Gaussian(mean_out, outside.sd / 2 if sd_in is None else sd_in), outside


def _bernoulli(density: float, p: Any = None, q: Any = None) -> Pair:
    outside = Bernoulli(density if q is None else q)
    inside = outside if p is None else Bernoulli(p)
    if p is not None and q is None:
        _check_above_default("p", inside.p, "q", outside.p)
    return inside, outside


def _poisson(_: float, rate_in: Any = None, rate_out: Any = None) -> Pair:
    outside = Poisson(1.0 if rate_out is None else rate_out)
    inside = outside if rate_in is None else Poisson(rate_in)
    if rate_in is not None and rate_out is None:
        _check_above_default("rate-in", inside.rate, "rate-out", outside.rate)
    return inside, outside


def _check_above_default(inner: str, given: float, outer: str, default: float) -> None:
    """Below Q, the MLE is the sparsest set or the heaviest cut. Only the user may ask for that."""
    if given <= default:
        raise InputError(
            f"{inner} = {given:g} is not above the default {outer} = {default:.4g}, so a community would be "
            f"no denser inside than outside; give {outer} as well"
        )


def _categorical(_: float, probs_in: Any = None, probs_out: Any = None) -> Pair:
    if probs_in is None or probs_out is None:
        raise InputError("a categorical model needs both probs-in and probs-out")
    return Categorical(probs_in), Categorical(probs_out)


_RECIPES = {
    "gaussian": _Recipe(_gaussian, ("mean_in", "sd_in"), ("mean_out", "sd")),
    "gaussian-scale": _Recipe(_gaussian_scale, ("sd_in",), ("mean_out", "sd")),
    "bernoulli": _Recipe(_bernoulli, ("p",), ("q",)),
    "poisson": _Recipe(_poisson, ("rate_in",), ("rate_out",)),
    "categorical": _Recipe(_categorical, (), ("probs_in", "probs_out")),
    "clique": _Recipe(lambda _, q=0.5: (Bernoulli(1), Bernoulli(q)), (), ("q",)),
}


def named_model(name: str, n: int, *, default_signal: float | None = None, **parameters: Any) -> Model:
    """The model called `name`, from k, parts and the fields of `Parameters`. None counts as not given.

    P is set by `signal`, `weak_ratio`, `snr` or its own parameters. A categorical P is always given, and a
    signal tilts it; for a planted clique a signal sets q. For a hidden community without k, a signal sets k
    instead, to the least that reaches it. `default_signal` stands in for a signal where P or k would
    otherwise be left open.
    """
    distribution, family, layout, optional = parse_name(name)
    recipe = _RECIPES[distribution]
    given = {key: value for key, value in parameters.items() if value is not None and value is not False}
    axes = ("signal", "snr", "weak_ratio") if distribution == "gaussian" else ("signal", "weak_ratio")
    allowed = (*axes, *recipe.strength, *recipe.others, *layout, *optional)
    if unknown := [key for key in given if key not in allowed]:
        raise InputError(f"{name} does not take {_spelt(unknown, ', ')}; it takes {_spelt(allowed, ', ')}")

    k, parts = given.pop("k", None), given.pop("parts", None)
    if k is not None and parts is not None:
        raise InputError("give only one of k and parts: several communities are of equal size")
    structure = structure_for(family) if parts is None else Communities
    stated = replace(Parameters(signal=default_signal), **given)
    n = whole_number("n", n, structure.least_n, MAX_N)
    own = {key: given[key] for key in (*recipe.strength, *recipe.others) if key in given}
    inside, outside = recipe.build(structure.usual_density(n), **own)
    shape = {key: given[key] for key in layout if key in given}
    strength = [key for key in (("q",) if distribution == "clique" else recipe.strength) if key in given]
    axis = [key for key in axes if key in given]
    open_p = bool(recipe.strength) and not strength

    if "k" in layout and k is None:
        if open_p or stated.signal is None or set(axis) - {"signal"}:
            raise InputError(f"{name} needs k, the size of the community")
        smallest = HiddenCommunity(n, 2, inside, outside, **shape)
        if (k := smallest.least_k(stated.signal)) is None:
            raise InputError(f"signal {stated.signal:g} is out of reach for any k, with this P and Q")
        return smallest.changed(k=k)
    if axis and len(axis + strength) > 1:
        raise InputError(f"give only one of {_spelt((axis + strength)[:2], ' and ')}")
    model = structure.of(n, k, inside, outside, parts=parts, **shape)
    if axis:
        return model.with_parameter(axis[0], given[axis[0]])
    if not open_p:
        return model
    if stated.signal is None:
        raise InputError(f"{name} needs {_spelt((*axes[:-1], recipe.strength[0]), ' or ')}")
    return model.with_signal(stated.signal)


def file_stem(name: str, model: Model) -> str:
    """How the files of a named model's samples begin, as in gaussian-subgraph-n100-k5-s1.5."""
    return "-".join([name, *(f"{key}{size}" for key, size in model.sizes.items()), f"s{model.signal:.3g}"])


def described(distribution: Distribution) -> str:
    def short(value: Any) -> str:
        if isinstance(value, list):
            return ",".join(map(short, value))
        return f"{value:.5g}" if isinstance(value, float) else str(value)

    values = distribution.to_dict()
    kind = values.pop("family").capitalize()
    return ", ".join([kind, *(f"{name} {short(value)}" for name, value in values.items())])


def sized(name: str, model: Model) -> str:
    """A named model and its sizes, in words."""
    sizes = {"n": model.n} | model.shape
    return f"{name} with {', '.join(f'{key} = {size:,}' for key, size in sizes.items())}"


def in_use(model: Model) -> str:
    """P and Q in words, so that no default goes unseen."""
    return f"P ({described(model.inside)}) inside, Q ({described(model.outside)}) outside"


def _spelt(keys: Iterable[str], joint: str) -> str:
    return joint.join(key.replace("_", "-") for key in keys)
