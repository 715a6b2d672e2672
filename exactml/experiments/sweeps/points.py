"""The points of a sweep, and the model at each."""

import math
from collections.abc import Iterator
from itertools import product
from typing import Any

from exactml.base.arguments import check_sparse
from exactml.base.wording import naming
from exactml.errors import InputError
from exactml.experiments.functions import UserFunction
from exactml.experiments.sweeps.plan import FUNCTION, STRENGTHS, Design, Point, check_count, in_words, rounded
from exactml.experiments.sweeps.sampling import Sampler, description
from exactml.models import Model, named_model
from exactml.models.subclasses import overrides

Source = str | Model | UserFunction
Arguments = dict[str, Any]  # n, and the other numbers that a model is given at one point


def source_of(model: Any) -> Source:
    if isinstance(model, Model) or (isinstance(model, str) and ":" not in model):
        return model
    if isinstance(model, str) or (callable(model) and not isinstance(model, type)):
        return UserFunction.of(model)
    raise InputError(f"model must be a name, a model or a function, got {type(model).__name__}")


def described(source: Source) -> str | dict[str, Any]:
    if isinstance(source, UserFunction):
        return {FUNCTION: source.name}
    return source if isinstance(source, str) else description(source)


def points(settings: Design, source: Source) -> Iterator[tuple[Point, Model | Sampler]]:
    """Each point with its model. Settings that lead to one place give it more than once."""
    given = settings.dimensions
    for rivals in (() if settings.function else STRENGTHS, ("k", "fraction")):
        if len(found := [name for name in rivals if name in given]) > 1:
            raise InputError(f"give only one of {found[0]} and {found[1]}")
    if not settings.n:
        raise InputError("n has no values")
    check_sparse(settings.n[-1])
    check_count(math.prod(map(len, given.values())))
    for combination in product(*given.values()):
        numbers = dict(zip(given, combination, strict=True))
        if settings.fraction:
            numbers["k"] = math.floor(numbers.pop("fraction") * numbers["n"] + 0.5)
        with naming("at " + in_words({name: it for name, it in numbers.items() if name not in STRENGTHS})):
            model = built(settings, source, numbers)
            point = _point(settings, model, numbers)
        yield point, model


def _point(settings: Design, model: Model | Sampler, numbers: Arguments) -> Point:
    common: Any = {"n": numbers["n"], "parameters": {name: numbers[name] for name in settings.values}}
    if isinstance(model, Sampler):
        given: Any = {name: numbers.get(name) for name in ("k", "signal")}
        return Point(**common, **given, snr=None, model={FUNCTION: model.function.name})
    if not overrides(model, "sample"):
        model.check_samplable()
    if not math.isfinite(model.signal):
        raise InputError("P and Q have no outcome in common, so the signal is infinite")
    snr = None if model.snr is None else rounded(model.snr)
    return Point(**common, k=model.k, signal=rounded(model.signal), snr=snr, model=description(model))


def arguments(settings: Design, point: Point) -> Arguments:
    """The numbers that gave a point. A root finder's signal may differ from them in its last digit."""
    numbers = {"n": point.n} | ({"k": point.k} if settings.k or settings.fraction else {})
    for name in ("signal", "snr"):
        if values := getattr(settings, name):
            reached = getattr(point, name)
            numbers[name] = min(values, key=lambda value: abs(value - reached))
    return numbers | point.parameters


def built(settings: Design, source: Source, numbers: Arguments) -> Any:
    """The model for these numbers, or the user's function with them as its arguments."""
    if isinstance(source, UserFunction):
        return Sampler(source, numbers | settings.parameters)
    if isinstance(source, str):
        return named_model(source, **numbers, **settings.parameters)
    size = {name: numbers[name] for name in ("n", "k", "parts") if name in numbers}
    rest = sorted(numbers.keys() - size.keys(), key=lambda name: (name in STRENGTHS, name))
    taken = {*source.parameters, *source.sizes, *source.shape, *STRENGTHS}
    if unknown := [*settings.parameters, *(name for name in numbers if name not in taken)]:
        raise InputError(f"this model takes no {unknown[0]}")
    same = all(getattr(source, name) == value for name, value in size.items())
    model = source if same else source.changed(**size)
    for name in rest:  # the strength comes last, so that it holds whatever the others are
        model = model.with_parameter(name, numbers[name])
    return model
