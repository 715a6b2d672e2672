"""The sample that a seed gives. Folders and files are rebuilt from their seeds, so it must never change.

Up to 10,000 vertices, one generator draws a permutation, then every pair from Q, every pair from P, and
whether each pair is missing: all in the order of the rows of the lower triangle.

Above that, only what is not 0 is drawn, by skipping ahead in the same three lists of pairs. It rests on the
raw output of PCG64, which NumPy promises to keep, and on no library's method of drawing or rounding.
"""

import math
from collections.abc import Callable, Iterator
from decimal import Context, Decimal
from functools import partial, reduce
from operator import add
from typing import TYPE_CHECKING, Any

import numpy as np

from exactml.base.arguments import MAX_DENSE, check_size, check_sparse
from exactml.base.arrays import BLOCK, Floats, Indices, Integers
from exactml.models.distributions import Bernoulli, Distribution, Finite, Poisson
from exactml.models.observations import Observations
from exactml.models.subclasses import overrides
from exactml.weights import Sparse
from exactml.weights.adapters import is_sparse

if TYPE_CHECKING:
    from exactml.models.model import Model

Runs = Iterator[tuple[Integers, Floats]]  # the ascending places in a list of pairs that are not 0, and values
Draw = Callable[[int], Runs]  # from the length of the list

_CHANCE_BITS = 32  # a chance is rounded to so many, since its last bits depend on the library
_LOG_ERROR = 1e-13  # relative: hundreds of times that of any library's quotient of logarithms
_DIGITS = Context(prec=120)


def check_samplable(model: "Model") -> None:
    check_sparse(model.n)
    if (share := sparse_share(model)) is None:
        check_size(model.n, what="sampling a dense model, or one with a sampler or density of its own")
    else:
        check_sparse(edges=round(share * math.comb(model.n, 2)))


def sample(model: "Model", seed: int) -> tuple[Any, Observations]:
    """The planted solution, as the model's problem marks one, and the data."""
    check_samplable(model)
    draws: list[Draw]
    if model.n > MAX_DENSE:
        order, *bits = map(np.random.PCG64, np.random.SeedSequence(seed).spawn(7))
        planted = model.placed(np.argsort(order.random_raw(model.n), kind="stable"))
        laws = model.outside, model.inside, Bernoulli(model.missing)
        draws = [partial(_skipping, *each) for each in zip(laws, bits[::2], bits[1::2], strict=True)]
    else:
        rng = np.random.default_rng(seed)
        planted = model.placed(rng.permutation(model.n))
        if not is_sparse(model.n, 0) or sparse_share(model) is None:
            return planted, _dense(model, planted, rng)
        draws = [partial(_every, law, rng) for law in (model.outside, model.inside)]
        draws.append(partial(_erasing, model.missing, rng))
    return planted, _sparse(model, model.groups(planted), *draws)


def sparse_share(model: "Model") -> float | None:
    """The expected share of pairs that are missing or not 0, if the model can be sampled by those alone."""
    laws = model.inside, model.outside
    if not model.grouped or not all(it.discrete and it.standard and not overrides(it, "draw") for it in laws):
        return None
    inside, outside = (math.exp(law.log_density(np.zeros(1))[0]) for law in laws)
    zeros = (1 - model.missing) * (model.inside_share * inside + (1 - model.inside_share) * outside)
    return 1 - zeros if zeros > 0.5 else None


def _dense(model: "Model", planted: Any, rng: np.random.Generator) -> Observations:
    drawn = np.tri(model.n, k=0 if model.diagonal else -1, dtype=bool)
    from_p = model.inside_pairs(planted)
    data = np.zeros((model.n, model.n))
    for distribution, pairs in ((model.outside, drawn & ~from_p), (model.inside, drawn & from_p)):
        data[pairs] = distribution.draw(rng, int(np.count_nonzero(pairs)))
    if model.missing:
        data[drawn] = np.where(rng.random(np.count_nonzero(drawn)) < model.missing, np.nan, data[drawn])
    return Observations.of(np.where(drawn, data, data.T))


def _sparse(model: "Model", groups: Indices, outside: Draw, inside: Draw, missing: Draw) -> Observations:
    n, vertices = model.n, np.arange(model.n)
    grouped = np.argsort(groups, kind="stable")[np.count_nonzero(groups < 0) :]
    first = np.searchsorted(groups[grouped], groups)  # where each vertex's community begins in `grouped`
    earlier = np.zeros(n, dtype=np.int64)  # how many of its community come before it
    earlier[grouped] = np.arange(len(grouped)) - first[grouped]
    offsets = groups.astype(np.int64) * n  # which keep the communities apart in one sorted array
    strangers = (offsets + vertices - earlier)[grouped]  # and how many of the other vertices do

    def stranger(rows: Indices, places: Integers) -> Indices:
        return places + np.searchsorted(strangers, offsets[rows] + places, "right") - first[rows]

    lengths, mates = vertices + model.diagonal, earlier + (model.diagonal & (groups >= 0))
    layers = [
        _triangle(lengths - mates, outside, stranger),
        _triangle(mates, inside, lambda rows, places: grouped[first[rows] + places]),
    ]
    if model.missing:
        layers.append(_triangle(lengths, missing, lambda _, places: places) * np.float32("nan"))
    lower = reduce(add, layers)
    del layers
    diagonal = lower.diagonal().astype(float) if model.diagonal else np.zeros(n)
    lower.data[lower.indptr[1:][diagonal != 0] - 1] = 0
    check_sparse(edges=lower.nnz - np.count_nonzero(diagonal))
    rows = lower + lower.T
    del lower
    rows.data = rows.data.astype(float, copy=False)
    return Observations(Sparse(rows), diagonal)


def _triangle(lengths: Integers, draw: Draw, column: Callable[[Indices, Integers], Indices]) -> Any:
    """A `csr_array` from a list that has so many pairs in each row. `column` takes a place within a row."""
    from scipy.sparse import csr_array

    n, starts = len(lengths), np.append(0, np.cumsum(lengths))
    counts, columns = np.zeros(n + 1, np.int32), [np.zeros(0, np.int32)]
    values: list[Any] = [np.zeros(0, np.int8)]
    for places, drawn in draw(int(starts[-1])):
        if not len(places):
            continue
        after, last = np.searchsorted(starts, places[[0, -1]], "right")
        found = np.diff(np.searchsorted(places, starts[after - 1 : last + 1]))
        counts[after : last + 1] += found
        rows = np.repeat(np.arange(after - 1, last), found)
        columns.append(column(rows, places - starts[rows]).astype(np.int32))
        small = drawn.clip(0, 127).astype(np.int8)  # an eighth of the memory to move while transposing
        values.append(small if np.array_equal(small, drawn) else drawn)
    stored = np.concatenate(values), np.concatenate(columns), np.cumsum(counts, dtype=np.int32)
    return csr_array(stored, shape=(n, n))


def _every(law: Distribution, rng: np.random.Generator, count: int) -> Runs:
    """What `law.draw(rng, count)` gives, in pieces wherever that leaves it the same."""
    if isinstance(law, Finite):
        limits = np.cumsum(np.exp(law.log_masses))
        limits /= limits[-1]
        for start, uniform in _uniforms(rng, count):
            places = np.flatnonzero(uniform >= limits[0])
            yield start + places, np.searchsorted(limits, uniform[places], "right").astype(float)
        return
    step = BLOCK if isinstance(law, Poisson) else max(count, 1)
    for start in range(0, count, step):
        values = law.draw(rng, min(step, count - start))
        places = np.flatnonzero(values != 0)
        yield start + places, values[places]


def _erasing(chance: float, rng: np.random.Generator, count: int) -> Runs:
    for start, uniform in _uniforms(rng, count):
        places = np.flatnonzero(uniform < chance)
        yield start + places, np.ones(len(places))


def _uniforms(rng: np.random.Generator, count: int) -> Iterator[tuple[int, Floats]]:
    buffer = np.empty(4 * BLOCK)
    for start in range(0, count, len(buffer)):
        yield start, rng.random(out=buffer[: count - start])


def _skipping(law: Distribution, gaps: np.random.PCG64, choices: np.random.PCG64, count: int) -> Runs:
    outcomes = law.landmarks()
    outcomes = outcomes[outcomes != 0]
    limits = np.cumsum(np.exp(law.log_density(outcomes)))
    fraction, exponent = math.frexp(limits.max(initial=0))
    chance = min(1.0, math.ldexp(round(math.ldexp(fraction, _CHANCE_BITS)), exponent - _CHANCE_BITS))
    last = -1
    while chance and last < count - 1:
        places = last + np.cumsum(1 + zeros_before(_unit(gaps, BLOCK), chance, count))
        last, places = int(places[-1]), places[places < count]
        if len(outcomes) == 1:
            yield places, np.full(len(places), outcomes[0])
        else:
            yield places, outcomes[np.searchsorted(limits, _unit(choices, len(places)) * limits[-1])]


def _unit(bits: np.random.PCG64, count: int) -> Floats:
    """Uniform on the multiples of 2⁻⁵³ in (0, 1]."""
    return ((bits.random_raw(count) >> 11).view(np.int64).astype(np.float64) + 1) / 2**53


def zeros_before(uniform: Floats, chance: float, most: int) -> Integers:
    """Geometric draws: floor(log U / log(1 - chance)), up to `most`.

    Libraries round logarithms differently, and one different floor would move every later edge. So a
    quotient that is close to a whole number is worked out again in decimals, whose rounding is specified.
    """
    if chance == 1:
        return np.zeros(len(uniform), dtype=np.int64)
    with np.errstate(over="ignore"):
        quotients = np.minimum(np.log(uniform) / math.log1p(-chance), most + 0.5)
    doubtful = np.abs(quotients - np.rint(quotients)) < _LOG_ERROR * quotients
    zeros = quotients.astype(np.int64)
    for index in np.flatnonzero(doubtful & (quotients < most + 0.5)).tolist():
        rate = _DIGITS.ln(_DIGITS.subtract(1, Decimal(chance)))
        zeros[index] = int(_DIGITS.divide(_DIGITS.ln(Decimal(uniform[index])), rate))
    return zeros
