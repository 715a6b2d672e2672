"""Weights as small integers: exactly where they lie on a grid, else with a known error.

An objective has a fixed number of pair terms and of vertex terms, so each kind may be shifted by its own
offset, and both may be divided by one step, without changing which solutions are best.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from exactml.engines.state import Precision
from exactml.matrices import Floats, row_blocks

TOLERANCE = 1e-9  # of the typical centred weight, off a grid
_MAX_TOTAL = 2.0**49  # engines form sums of up to 16 times the total, and float64 is exact to 2^53
_DECIMAL_DIGITS = 13  # few enough that a float drawn at random does not pass for a short decimal
_SAMPLE = 2048
_EPSILON = float(np.finfo(np.float64).eps)


class Grid(NamedTuple):
    """weight ≈ offset + precision.step × integer."""

    pair: Floats
    vertex: Floats
    precision: Precision


def on_grid(pair: Floats, vertex: Floats, terms: int, *, integral: bool) -> Grid:
    """Find the coarsest grid for the weights of an objective with `terms` terms."""
    exact = _integer_grid(pair, vertex, 1.0) if integral else _decimal_grid(pair, vertex)
    return exact or _two_valued_grid(pair, vertex) or _rounded_grid(pair, vertex, terms, integral)


def sample_pairs(pair: Floats) -> Floats:
    """All the pair weights of a small matrix, or a spread of those of a large one."""
    n = len(pair)
    if n * (n - 1) // 2 <= _SAMPLE:
        return pair[np.tri(n, k=-1, dtype=bool)] if n > 1 else np.zeros(1)
    count = np.arange(_SAMPLE)
    return pair[count * n // _SAMPLE, (count * n // _SAMPLE + 1 + count * 7919 % (n - 1)) % n]


def _middle(values: Floats) -> float:
    """A median that is one of the values."""
    return float(np.partition(values, len(values) // 2)[len(values) // 2])


def _centred(pair: Floats, vertex: Floats) -> tuple[Floats, Floats]:
    centred = pair - _middle(sample_pairs(pair))
    np.fill_diagonal(centred, 0.0)
    return centred, vertex - _middle(vertex)


def _blocks(pair: Floats, vertex: Floats) -> Iterator[Floats]:
    yield from (pair[rows] for rows in row_blocks(len(pair)))
    yield vertex


def _total(pair: Floats, vertex: Floats) -> float:
    """Σ|weight|, each pair counted once."""
    return float(sum(np.abs(block).sum() for block in _blocks(pair, vertex)) + np.abs(vertex).sum()) / 2


def _exact(pair: Floats, vertex: Floats, step: float) -> Grid:
    return Grid(pair, vertex, Precision(np.zeros(len(vertex)), 0.0, 0.0, step))


def _integer_grid(pair: Floats, vertex: Floats, step: float) -> Grid | None:
    pair, vertex = _centred(pair, vertex)
    total = _total(pair, vertex)
    if total >= 2**53 and max(np.abs(block).max() for block in _blocks(pair, vertex)) >= 2**53:
        return None  # centring may have rounded
    divisor = int(np.gcd.reduce(sample_pairs(pair)[:64].astype(np.int64)))
    for block in _blocks(pair, vertex):
        if divisor == 0 or (divisor > 1 and not np.array_equal(np.rint(block / divisor) * divisor, block)):
            divisor = math.gcd(divisor, int(np.gcd.reduce(block[block != 0].astype(np.int64))))
    if divisor > 1:
        pair /= divisor
        vertex /= divisor
    return _exact(pair, vertex, step * max(divisor, 1)) if total <= _MAX_TOTAL * divisor else None


def _decimal_grid(pair: Floats, vertex: Floats) -> Grid | None:
    largest = max(pair.max(), -pair.min(), np.abs(vertex).max())
    # Powers of ten up to 10^22 are exact, so the division below is the float nearest to the decimal.
    scale = 10.0 ** min(22, max(0, _DECIMAL_DIGITS - math.ceil(math.log10(largest))))
    if all(np.array_equal(np.rint(block * scale) / scale, block) for block in _blocks(pair, vertex)):
        return _integer_grid(np.rint(pair * scale), np.rint(vertex * scale), 1 / scale)
    return None


def _two_valued_grid(pair: Floats, vertex: Floats) -> Grid | None:
    if np.ptp(vertex) > 0 or len(np.unique(sample_pairs(pair))) > 2:
        return None
    values = np.unique(pair[np.tri(len(pair), k=-1, dtype=bool)])
    if len(values) > 2:
        return None
    centred, flat = _centred(pair, vertex)
    return _exact(np.sign(centred), flat, float(np.ptp(values)) if len(values) == 2 else 1.0)


def _rounded_grid(given_pair: Floats, given_vertex: Floats, terms: int, integral: bool) -> Grid:
    pair, vertex = _centred(given_pair, given_vertex)
    spread = np.concatenate([_nonzero_sample(pair), _nonzero_sample(np.repeat(vertex, 2), len(pair) // 2)])
    # Where most weights are one large penalty, the typical weight is that of the rest before centring.
    rest = np.abs(_nonzero_sample(np.where(pair == 0, 0.0, given_pair))) if _mostly_zero(pair) else spread[:0]
    typical = min(_middle(np.abs(spread)), _middle(rest) if len(rest) else math.inf)
    # The tenth taken off allows for the median being a sample's.
    tolerance = 0.0 if integral else 0.9 * TOLERANCE * typical

    total = _total(pair, vertex)
    finest = max(math.ldexp(1 / _MAX_TOTAL, math.frexp(total)[1]), math.ulp(0.0))
    if (step := _nearly_common_step(spread)) > finest:
        coarse = _round(pair.copy(), vertex.copy(), step, terms, tolerance)
        if 2 * coarse.precision.vertex_error.max() < coarse.precision.tolerance:
            return coarse
    return _round(pair, vertex, finest, terms, tolerance)


def _mostly_zero(pair: Floats) -> bool:
    sample = sample_pairs(pair)
    return 4 * int(np.count_nonzero(sample)) < 3 * len(sample)


def _nonzero_sample(values: Floats, thinning: int = 1) -> Floats:
    nonzero = values[values != 0]
    return nonzero[:: 1 + len(nonzero) * thinning // (8 * _SAMPLE)]


def _nearly_common_step(values: Floats) -> float:
    """A step of which the values are multiples but for rounding, such as thirds; 0 if none is evident."""
    distinct = np.unique(np.append(values, 0.0))
    span = distinct[-1] - distinct[0]
    gaps = np.diff(distinct)
    least = gaps[gaps >= 1e-12 * span].min()
    for parts in range(1, 13) if least > 1e-4 * span else ():
        step = span / round(parts * span / least)
        if step > 0 and np.abs(distinct / step - np.rint(distinct / step)).max() < 1e-10:
            return float(step)
    return 0.0


def _round(pair: Floats, vertex: Floats, step: float, terms: int, tolerance: float) -> Grid:
    """Round centred weights to multiples of `step`, in place, and add up each vertex's error."""
    largest = 0.0
    sums = []
    for block in _blocks(pair, vertex[:, None]):
        scaled = block / step
        error = np.abs(scaled - np.rint(scaled))
        # Centring and dividing each rounded once; a quotient that underflowed is covered by the floor.
        error += np.maximum(_EPSILON * np.abs(scaled), 1e-300 * (block != 0))
        np.rint(scaled, out=block)
        largest = max(largest, float(error.max()))
        sums.append(error.sum(axis=1))
    safety = 1 + 1e-6  # for the rounding of these sums themselves
    vertex_error = safety * (np.concatenate(sums[:-1]) + sums[-1])
    most = min(safety * 2 * terms * largest, float(vertex_error.sum()))
    return Grid(pair, vertex, Precision(vertex_error, most, tolerance / step, step))
