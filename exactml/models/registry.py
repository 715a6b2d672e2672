"""The structures and distributions that there are, and models from the plain values of `to_dict`."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from exactml.errors import InputError
from exactml.models.communities import Communities
from exactml.models.contrast import Tilted
from exactml.models.distributions import Bernoulli, Categorical, Distribution, Gaussian, Poisson
from exactml.models.frozen import Frozen, frozen_by_name
from exactml.models.hidden_community import HiddenCommunity
from exactml.models.model import Model
from exactml.models.two_communities import TwoCommunities

Built = TypeVar("Built")

_STRUCTURES: dict[str, type[Model]] = {
    kind.structure: kind for kind in (HiddenCommunity, TwoCommunities, Communities)
}
_DISTRIBUTIONS: dict[str, Callable[..., Distribution]] = {
    **{kind.family: kind for kind in (Gaussian, Bernoulli, Poisson, Categorical, Tilted)},
    Frozen.family: frozen_by_name,
}


def structure_for(family: str) -> type[Model]:
    """The class of the models whose MLE is a problem of this family."""
    for kind in _STRUCTURES.values():
        if kind.family == family:
            return kind
    raise InputError(f"models do not apply to a {family}")


def reposed(model: Model, family: str, k: Any = None, parts: int | None = None) -> Model:
    """The same P and Q on the same vertices, for another family or shape."""
    options = {"parts": parts, "diagonal": model.diagonal, "missing": model.missing}
    return structure_for(family).of(model.n, k, model.inside, model.outside, **options)


def model_from_dict(values: Any) -> Model:
    """Rebuild a model from `model.to_dict()`, refusing anything unknown, absent or out of range."""
    return _build(values, "a model", "structure", _STRUCTURES)


def _build(values: Any, what: str, tag: str, kinds: Mapping[str, Callable[..., Built]]) -> Built:
    if not isinstance(values, Mapping):
        raise InputError(f"{what} must be a mapping with a {tag!r}, got {type(values).__name__}")
    arguments = dict(values)
    kind = arguments.pop(tag, None)
    if not isinstance(kind, str) or kind not in kinds:
        raise InputError(f"the {tag} of {what} must be one of {', '.join(kinds)}, got {kind!r}")
    try:
        inspect.signature(kinds[kind]).bind(**arguments)
    except TypeError as error:
        raise InputError(f"{what} with {tag} {kind}: {error}") from error
    for name in sorted(arguments.keys() & {"inside", "outside", "base", "towards"}):
        if kind == Tilted.family and what in ("base", "towards"):
            raise InputError("a tilted distribution cannot be made of tilted ones")
        arguments[name] = _build(arguments[name], name, "family", _DISTRIBUTIONS)
    return kinds[kind](**arguments)
