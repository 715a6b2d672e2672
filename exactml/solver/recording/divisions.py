"""A partition's claims as steps. Each listing of parts, and each halving, has a selection's proof inside."""

import math
import threading
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np

from exactml.base.arrays import Floats, Mask
from exactml.solver.parts.claims import Halved, Listed, Split, Tiled, Within
from exactml.solver.parts.division import OPEN, Division
from exactml.solver.recording.selections import Selections
from exactml.solver.recording.steps import Step, Store

_ANY_WORTH = -(2**62)


@dataclass
class _Pricing:
    """What is known of one division under some prices; without any, of its halves."""

    proof: Selections
    prices: Floats | None
    met: dict[int, dict[bytes, tuple[float, Mask]]] = field(default_factory=dict)  # each listing's, by its id
    tiled: Tiled | None = None

    def columns(self) -> list[tuple[float, Mask]]:
        """In the order of their rows of bits."""
        merged = {key: column for met in self.met.values() for key, column in met.items()}
        return [merged[key] for key in sorted(merged)]


class Divisions:
    """Values are a division's: `unit` times the weight inside the parts. A division is named by `_key`."""

    def __init__(self, whole: Division, store: Store) -> None:
        self._whole, self._store = whole, store
        self._known: dict[bytes, dict[bytes, _Pricing]] = defaultdict(dict)
        self._bases: dict[bytes, int] = {}
        self._lock = threading.Lock()
        self._bound = cache(self._least_bound)

    @property
    def bound(self) -> float:
        return self._bound(_key(self._whole))

    def steps(self, goal: float) -> Iterator[Step]:
        return self._steps(_key(self._whole), int(goal))

    def every_partition(self) -> Iterator[Step]:
        """The proof by brute force: list every part, and every way to put them together."""
        yield Step({"rule": "tiles", "floor": _ANY_WORTH}, {"prices": np.zeros(self._whole.m, "i8")})
        yield Step({"rule": "doll"}, {})

    def hear(self, claim: Any) -> None:
        match claim:
            case Within(division, prices, met, inner):
                pricing = self._pricing(division, prices)
                pricing.met[id(met)] = met
                pricing.proof.hear(inner)
            case Split(division, prices, fixings, vertex):
                self._pricing(division, prices).proof.branch(fixings, vertex)
            case Tiled(listed):
                self._pricing(listed.division, listed.prices).tiled = claim
            case Listed(division, prices):
                self._pricing(division, prices).proof.release()
            case Halved(division):
                self._pricing(division, None).proof.release()

    def _pricing(self, division: Division, prices: Floats | None) -> _Pricing:
        with self._lock:
            known, name = self._known[key := _key(division)], b"" if prices is None else prices.tobytes()
            if name not in known:
                root = division.halves() if prices is None else division.one_part(prices)[0]
                known[name] = _Pricing(Selections(root, np.zeros(root.m, np.int8), self._store), prices)
                self._bases[key] = int(division.base)
            return known[name]

    def _least_bound(self, key: bytes) -> float:
        pricings = self._known.get(key, {}).values()
        return min((min(self._bounds(key, pricing)) for pricing in pricings), default=math.inf)

    def _bounds(self, key: bytes, pricing: _Pricing) -> tuple[float, float]:
        """By its worthiest part or its halves, and by tiling."""
        if pricing.prices is None:
            return pricing.proof.bound, math.inf
        bound = self._value(key, pricing, pricing.proof.bound)
        for worth, part in pricing.columns():
            if (most := self._value(key, pricing, worth)) > bound:
                bound = max(bound, min(most, self._bound(self._behind(key, part))))
        return bound, pricing.tiled.target - 1 if pricing.tiled else math.inf

    def _value(self, key: bytes, pricing: _Pricing, worth: float) -> float:
        """The most, if no part is worth more than this."""
        assert pricing.prices is not None
        worth = int(worth) if math.isfinite(worth) else worth
        return self._parts(key) * worth + self._bases[key] - int(pricing.prices.sum())

    def _steps(self, key: bytes, goal: int) -> Iterator[Step]:
        pricing = min(self._known[key].values(), key=lambda pricing: min(self._bounds(key, pricing)))
        if pricing.prices is None:
            yield Step({"rule": "halves"}, {})
            return (yield from pricing.proof.steps(goal))
        prices = {"prices": pricing.prices.astype("i8")}
        if self._bounds(key, pricing)[0] >= goal and pricing.tiled:
            yield Step({"rule": "tiles", "floor": (floor := math.ceil(pricing.tiled.listed.floor))}, prices)
            return (yield from pricing.proof.steps(floor))
        yield Step({"rule": "prices"}, prices)
        share = -(-(goal - self._value(key, pricing, 0)) // self._parts(key))
        yield from pricing.proof.steps(share)
        for worth, part in pricing.columns():
            if worth >= share:
                yield from self._steps(self._behind(key, part), goal)

    def _parts(self, key: bytes) -> int:
        numbers = np.frombuffer(key, np.int8)
        return int(numbers.min(where=numbers != OPEN, initial=self._whole.parts))

    def _behind(self, key: bytes, part: Mask) -> bytes:
        numbers = np.frombuffer(key, np.int8).copy()
        numbers[np.flatnonzero(numbers == OPEN)[part]] = self._parts(key) - 1
        return numbers.tobytes()


def _key(division: Division) -> bytes:
    """Each vertex's settled part."""
    return np.where(division.owner < 0, -1 - division.owner, OPEN).astype(np.int8).tobytes()
