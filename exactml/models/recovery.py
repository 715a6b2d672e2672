"""Where a model stands against the limits of recovery."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from exactml.errors import InputError
from exactml.models.instance import json_number
from exactml.models.model import Model
from exactml.models.prediction import OneSwap, one_swap


@dataclass(frozen=True, kw_only=True)
class Thresholds:
    """Every ratio has the asymptotic threshold 1. None marks what does not apply, or cannot be reached."""

    model: Model
    verdict: str
    signal: float
    snr: float | None
    exact_ratio: float
    weak_ratio: float | None = None
    exponent_ratio: float | None = None
    kl: float
    reverse_kl: float
    chernoff: float
    renyi: float
    critical: Model | None  # the model moved to signal 1
    weak_critical: Model | None = None  # and to weak ratio 1
    critical_k: int | None = None  # the smallest community with a signal of 1 or more, for this P and Q
    fast_k: float | None = None  # n / (8e log n): for Gaussians, a fast method reaches the limit from here
    one_swap: OneSwap | None

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values."""
        return {name: _plain(value) for name, value in vars(self).items()}


def thresholds(model: Model) -> Thresholds:
    """The model's ratios and divergences, its critical parameters, and a prediction for its own n."""
    if not isinstance(model, Model):
        raise InputError(f"expected a model, such as TwoCommunities(n, P, Q), got {type(model).__name__}")
    return Thresholds(
        model=model,
        verdict=_verdict(model),
        signal=model.signal,
        snr=model.snr,
        kl=model.contrast.kl,
        reverse_kl=model.contrast.reverse_kl,
        chernoff=model.contrast.chernoff,
        renyi=model.contrast.renyi,
        weak_ratio=model.weak_ratio,
        critical=_at_one(model.with_signal),
        weak_critical=_at_one(model.with_weak_ratio),
        one_swap=one_swap(model),
        **model.ratios,
    )


def _at_one(move: Callable[[float], Model]) -> Model | None:
    try:
        return move(1)
    except InputError:
        return None


def _verdict(model: Model) -> str:
    if math.isclose(model.signal, 1):
        return "At the threshold of exact recovery."
    if model.signal > 1:
        return "Above the threshold: as n grows, exact recovery is possible."
    if math.isclose(model.weak_ratio or 0, 1):
        return "At weak ratio 1, the threshold for weak recovery: as n grows, exact recovery is impossible."
    return model.verdict_below


def _plain(value: Any) -> Any:
    if isinstance(value, Model):
        return value.to_dict()
    if isinstance(value, OneSwap):
        return value._asdict()
    return json_number(value) if isinstance(value, float) else value
