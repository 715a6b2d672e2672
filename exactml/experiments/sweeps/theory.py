"""What theory says along a curve of a built-in model: its thresholds, and the one-swap prediction."""

from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise

import msgspec
import numpy as np

from exactml.errors import InputError
from exactml.experiments.sweeps.plan import STRENGTHS, Design, Point
from exactml.experiments.sweeps.points import arguments, built
from exactml.models import Model, model_from_dict
from exactml.models.prediction import OneSwap, one_swap

_SMOOTH = 9  # the least number of points on a predicted curve
_FINE = 2001  # places at which such a curve is read, to find where it crosses one half


def predicted(model: Model) -> OneSwap | None:
    return _predicted(msgspec.json.encode(model.to_dict()))


@lru_cache(maxsize=4096)
def _predicted(model: bytes) -> OneSwap | None:
    return one_swap(model_from_dict(msgspec.json.decode(model)))


def prediction(settings: Design, curve: Mapping[float, Point]) -> dict[float, OneSwap]:
    """The prediction at enough places for a smooth line. `curve` has the points by place on the axis."""
    known = {x: predicted(model_from_dict(point.model)) for x, point in curve.items()}
    if 1 < len(known) < _SMOOTH and _is_continuous(settings, curve):
        for x in np.linspace(min(known), max(known), _SMOOTH)[1:-1].round(8).tolist():
            with suppress(InputError):
                known[x] = known.get(x) or predicted(_moved(settings, curve, x))
    found = {x: chances for x, chances in sorted(known.items()) if chances is not None}
    return found if len(found) > 1 else {}


def predicted_crossings(known: Mapping[float, OneSwap]) -> list[float | None]:
    """Where a `prediction` crosses one half: with every tie lost, and with every tie won."""
    from scipy.interpolate import PchipInterpolator

    if not known:
        return [None, None]
    xs = np.linspace(min(known), max(known), _FINE)
    above = PchipInterpolator(list(known), list(known.values()))(xs).T >= 0.5
    steps = [np.flatnonzero(np.diff(line)) for line in above]
    return [float(xs[at[0] : at[0] + 2].mean()) if len(at) else None for at in steps]


def threshold(settings: Design, curve: Mapping[float, Point], ratio: str) -> float | None:
    """Where on the axis this ratio, the signal or the weak ratio, is 1. None if that is not known."""
    from scipy.optimize import brentq

    if settings.axis == ratio:
        return 1.0
    models = {x: model_from_dict(point.model) for x, point in sorted(curve.items())}
    if any(getattr(model, ratio) is None for model in models.values()):
        return None
    if settings.axis in STRENGTHS and _is_continuous(settings, curve):
        return strength_at(models[max(models)], ratio, settings.axis)
    for (left, before), (right, after) in pairwise((x, getattr(it, ratio) - 1) for x, it in models.items()):
        if before * after <= 0 and before != after:
            if _is_continuous(settings, curve):
                with suppress(ValueError):  # an InputError too, as where only whole numbers will do
                    return float(
                        brentq(lambda x: getattr(_moved(settings, curve, x), ratio) - 1, left, right)
                    )
            return float(left + (right - left) * before / (before - after))
    return None


def strength_at(model: Model, ratio: str, strength: str) -> float | None:
    """One measure of the model's strength, once P is moved to where another is 1."""
    with suppress(InputError):
        return 1.0 if ratio == strength else getattr(model.with_parameter(ratio, 1), strength)
    return None


def _is_continuous(settings: Design, curve: Mapping[float, Point]) -> bool:
    return settings.axis in settings.dimensions and len({(it.n, it.k) for it in curve.values()}) == 1


def _moved(settings: Design, curve: Mapping[float, Point], x: float) -> Model:
    source = settings.model if isinstance(settings.model, str) else model_from_dict(settings.model)
    return built(settings, source, arguments(settings, curve[max(curve)]) | {settings.axis: x})
