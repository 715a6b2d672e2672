"""Models from the plain values that `to_dict` gives."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from exactml.errors import InputError
from exactml.models.contrast import Tilted
from exactml.models.distributions import Bernoulli, Categorical, Distribution, Gaussian, Poisson
from exactml.models.frozen import Frozen, frozen_by_name
from exactml.models.structures import HiddenCommunity, Model, TwoCommunities

Built = TypeVar("Built")

_STRUCTURES: dict[str, Callable[..., Model]] = {
    kind.structure: kind for kind in (HiddenCommunity, TwoCommunities)
}
_FAMILIES: dict[str, Callable[..., Distribution]] = {
    **{kind.family: kind for kind in (Gaussian, Bernoulli, Poisson, Categorical, Tilted)},
    Frozen.family: frozen_by_name,
}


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
        arguments[name] = _build(arguments[name], name, "family", _FAMILIES)
    return kinds[kind](**arguments)
