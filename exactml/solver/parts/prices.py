"""Prices under which few parts are worth much. Poor ones give a long list, never a wrong one.

A part's *excess* is its worth, less the mean worth of the parts of a solution at the target. The least that
prices can make the greatest excess is the linear bound of the exact cover. They are moved towards that by a
proximal bundle method, on a soft maximum over the parts that tabu walks have met.
"""

import math

import numpy as np
from scipy.optimize import minimize

from exactml.base.arrays import Floats, Integers, Mask
from exactml.base.jit import kernel
from exactml.problems.partition import Numbered
from exactml.solver.core.schedule import Steps
from exactml.solver.parts.division import Division

_MOST_TOTAL = 2.0**50  # of the prices' sizes: with the weights', no more than a bisection's selection has
_MOST_TUNED = 4000  # vertices
_MOST_ROUNDS = 60
_ITERATIONS = 25
_WALKS = 8  # from the worthiest parts met, and as many from random ones
_KEPT = 8  # parts from each walk
_POOL = 800
_STEPS = 60  # of a walk, and three more for each member if it starts at random
_SOFTNESS = 0.15  # of the maximum, as a share of the greatest excess
_SOFTNESS_RANGE = (0.004, 0.5)  # in typical weights
_SETTLED = 0.01  # of the greatest excess: a round that promises less is the last


def first_prices(division: Division, centre: Numbered | None) -> Floats:
    """Price each vertex halfway between its weight to its own part and its greatest weight to another.

    Then no part gains by an exchange, unless the solution would nearly gain too.
    """
    if centre is None:
        return _whole(-division.pairs.degree / division.parts)
    members = centre == np.arange(division.parts)[:, None]
    gain = np.array([division.pairs.towards(part) for part in members])
    own, other = gain.sum(axis=0, where=members), gain.max(axis=0, where=~members, initial=-np.inf)
    return _levelled(division, -(own + other) / 2, members)


class Tuner:
    def __init__(self, division: Division, centre: Numbered | None, rng: np.random.Generator) -> None:
        """`centre` is a good solution, if one is known."""
        self._division = division
        self._rng = rng
        self._members = np.zeros((0, division.m), dtype=bool)
        if centre is not None:
            self._members = centre == np.arange(division.parts)[:, None]
        self._pool = self._members
        self._inside = np.array([division.inside(part) for part in self._members])
        self.greatest = math.inf  # worth of any part met, under the prices last returned

    def tuned(self, prices: Floats, target: float) -> Steps[Floats]:
        division = self._division
        if division.m > _MOST_TUNED or not division.part_sizes or not math.isfinite(target):
            return prices
        share = (target - division.base) / division.parts
        sample = np.abs(division.pairs.sample())
        typical = float(np.median(sample[sample > 0])) if sample.any() else 1.0
        yield from self._harvest(prices)
        stiffness = 0.0
        for _ in range(_MOST_ROUNDS):
            excess = self._excesses(prices, share)[len(self._members) :].max(initial=-math.inf)
            if excess < 0:
                break
            softness = float(np.clip(_SOFTNESS * excess / typical, *_SOFTNESS_RANGE)) * typical
            stiffness = stiffness or 1 / max(excess, typical)
            trial = self._descended(prices, share, softness, stiffness)
            yield 1000 + _ITERATIONS * (60 + self._pool.size / 2000)
            before = _soft_maximum(self._excesses(prices, share), softness)[0]
            promised = before - _soft_maximum(self._excesses(trial, share), softness)[0]
            yield from self._harvest(trial)
            before = _soft_maximum(self._excesses(prices, share), softness)[0]
            gained = before - _soft_maximum(self._excesses(trial, share), softness)[0]
            if gained > 0:
                prices = trial
            stiffness *= 0.4 if gained > promised / 2 else 1 if gained > 0 else 3
            if promised < _SETTLED * min(excess, 4 * typical):
                break
        # Where the centre is not the linear program's optimum, its parts need not be worth the same.
        choices = _levelled(division, prices, self._members), _whole(prices)
        prices = min(choices, key=lambda each: self._excesses(each, share).max(initial=-math.inf))
        self.greatest = float((self._inside + self._pool @ prices).max(initial=-math.inf))
        return prices

    def _excesses(self, prices: Floats, share: float) -> Floats:
        return self._inside + self._pool @ prices - prices.sum() / self._division.parts - share

    def _descended(self, prices: Floats, share: float, softness: float, stiffness: float) -> Floats:
        """Minimise the soft maximum + stiffness/2 × the squared change, in units of the softness."""
        excesses = self._excesses(prices, share) / softness
        slopes = self._pool.astype(np.float32) - np.float32(1 / self._division.parts)
        pull = stiffness * softness

        def objective(change: Floats) -> tuple[float, Floats]:
            value, shares = _soft_maximum(excesses + slopes @ change.astype(np.float32), 1.0)
            return value + pull * float(change @ change) / 2, shares.astype(
                np.float32
            ) @ slopes + pull * change

        options = {"maxiter": _ITERATIONS, "maxfun": 2 * _ITERATIONS}
        change = minimize(objective, np.zeros(len(prices)), jac=True, method="L-BFGS-B", options=options).x
        return prices + softness * np.nan_to_num(change)

    def _harvest(self, prices: Floats) -> Steps[None]:
        """Add the worthiest parts met on some walks to the pool, which starts with the centre's."""
        division, rng, own = self._division, self._rng, len(self._members)
        m, blocks, sizes = division.m, division.blocks, division.part_sizes
        order = own + np.argsort(-(self._inside + self._pool @ prices)[own:])[:_POOL]
        random = rng.random((_WALKS, m)) < 1 / division.parts
        random[:, :blocks] = rng.integers(max(blocks, 1), size=(_WALKS, 1)) == np.arange(blocks)
        known = self._pool[np.append(np.arange(own), order[: 4 * _WALKS : 4])]
        starts = np.concatenate([known, random])
        steps = np.repeat([_STEPS, _STEPS + 3 * m // division.parts], [len(known), _WALKS])
        met, inside = np.zeros((len(starts), _KEPT, m), dtype=bool), np.full((len(starts), _KEPT), -np.inf)
        pair, luck = division.pairs.dense, rng.integers(1 << 40, size=m + 101)
        gains = starts @ pair + prices
        _walks(
            pair, prices, gains, starts, steps, division.bulk, blocks, sizes[0], sizes[-1], luck, met, inside
        )
        kept = np.append(np.arange(own), order)
        pool = np.concatenate([self._pool[kept], met[inside > -np.inf]])
        firsts = np.sort(np.unique(pool @ luck[:m].astype(float), return_index=True)[1])
        self._pool, self._inside = (
            pool[firsts],
            np.append(self._inside[kept], inside[inside > -np.inf])[firsts],
        )
        yield 300 + steps.sum() * (m + 50) / 500 + pool.size / 500


def _soft_maximum(values: Floats, softness: float) -> tuple[float, Floats]:
    """With its gradient."""
    top = values.max()
    shares = np.exp((values - top) / softness)
    total = shares.sum()
    return top + softness * math.log(total), shares / total


def _levelled(division: Division, prices: Floats, members: Mask) -> Floats:
    """The nearest whole prices under which these parts are worth the same."""
    prices = _whole(prices)
    worths = np.array([division.inside(part) + prices @ part for part in members])
    for part, worth in zip(members, worths, strict=True):
        places = np.flatnonzero(part)[: 1 if division.blocked else None]  # a block's price moves nothing else
        lack = np.floor(worths.mean()) - worth
        prices[places] += lack // len(places) + (np.arange(len(places)) < lack % len(places))
    return _whole(prices)


def _whole(prices: Floats) -> Floats:
    prices = np.where(np.isfinite(prices), prices, 0.0)
    return np.trunc(prices * min(1, _MOST_TOTAL / (np.abs(prices).sum() + 1)))


@kernel(fastmath=True)
def _walks(
    pair: Floats,
    prices: Floats,
    gains: Floats,
    starts: Mask,
    steps: Integers,
    bulk: Integers,
    blocks: int,
    low: int,
    high: int,
    luck: Integers,
    met: Mask,
    met_inside: Floats,
) -> None:
    """From each start, add the best outsider or drop the worst member, barring quick returns.

    `gains[walk, i]` is i's price plus its weight to the start. Leaves each walk's worthiest sets in `met`.
    """
    m = len(prices)
    for walk in range(len(starts)):
        chosen, gain = starts[walk], gains[walk]
        released = np.zeros(m, np.int64)
        worths = np.full(met.shape[1], -np.inf)
        marks = np.full(met.shape[1], -1)
        size = mark = 0
        inside = worth = 0.0
        for vertex in range(m):
            if chosen[vertex]:
                size += bulk[vertex]
                mark += luck[vertex]
                inside += (gain[vertex] - prices[vertex]) / 2
                worth += (gain[vertex] + prices[vertex]) / 2
        for step in range(steps[walk]):
            dice = luck[(walk * 31 + step) % len(luck)] >> 8
            dropping = size > high or (size >= low and dice % 2 == 0)
            sign = -1 if dropping else 1
            top, pick = -1e300, -1
            for vertex in range(blocks, m):
                if sign * gain[vertex] > top and chosen[vertex] == dropping and released[vertex] <= step:
                    top, pick = sign * gain[vertex], vertex
            if pick < 0:
                continue
            chosen[pick] = not dropping
            released[pick] = step + 3 + dice // 2 % 8
            size += sign
            mark += sign * luck[pick]
            worth += top
            inside += top - sign * prices[pick]
            for vertex in range(m):
                gain[vertex] += sign * pair[pick, vertex]
            weakest = worths.argmin()
            if low <= size <= high and worth > worths[weakest] and mark not in marks:
                worths[weakest], marks[weakest], met_inside[walk, weakest] = worth, mark, inside
                for vertex in range(m):
                    met[walk, weakest, vertex] = chosen[vertex]
