"""A Monte Carlo test of whether there is a community at all."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from exactml.estimators.fitting.nulls import Null
from exactml.estimators.fitting.scan import Scan
from exactml.estimators.fitting.scoring import Scoring
from exactml.weights import Weights

_ENOUGH = 20  # draws that score as high as the data, after which more would only refine a large p-value
_FEWEST = 19  # draws, with fewer of which no p-value could reach the level
_USUAL_DRAWS = ((100, 999), (500, 199))  # by the largest n to which they apply
_LARGE_DRAWS = 99
_SAME = 1e-9  # relative difference that may be the search's rounding


class Outcome(NamedTuple):
    p_value: float | None
    null: str  # in words, or else why there is no p-value
    draws: int


def usual_draws(n: int) -> int:
    return next((draws for most, draws in _USUAL_DRAWS if n <= most), _LARGE_DRAWS)


def monte_carlo(
    scoring: Scoring,
    null: Null,
    most: int,
    rng: np.random.Generator,
    threads: int,
    going_on: Callable[[int], bool] = lambda _: True,
) -> Outcome:
    """Run one and the same quick search on the data and on each draw.

    If g of B draws score as high as the data, p = (1 + g) / (1 + B). If g reaches `_ENOUGH` at draw L,
    p = g / L, which is Besag and Clifford's sequential rule. Both are valid for exchangeable scores.
    A draw counts if any of its rivals does, which can only raise p.
    `going_on` is told the number of draws so far, and must not depend on their scores.
    """
    n, stream = scoring.n, int(rng.integers(1 << 62))

    def statistic(weights: Weights, own: np.random.Generator) -> float:
        return float(Scan(scoring.on(weights), own).search().scores().max())

    def is_as_high(index: int) -> bool:
        own = np.random.default_rng([stream, index])
        return any(statistic(weights, own) >= observed for weights in null.rivals(own))

    as_high = draws = 0
    if going_on(0):
        observed = statistic(null.data, np.random.default_rng([stream, 0]))
        observed -= scoring.margin(observed) + _SAME * (n + abs(observed))
        with ThreadPoolExecutor(threads) as pool:
            while draws < most and going_on(draws):
                batch = range(draws + 1, min(draws + threads, most) + 1)
                for high in (pool.map if threads > 1 else map)(is_as_high, batch):
                    draws += 1
                    as_high += high
                    if as_high == _ENOUGH:
                        return Outcome(as_high / draws, null.words, draws)
    if draws < _FEWEST:
        return Outcome(None, f"the run was stopped after {draws} draws, and a test needs {_FEWEST}", draws)
    return Outcome((1 + as_high) / (1 + draws), null.words, draws)
