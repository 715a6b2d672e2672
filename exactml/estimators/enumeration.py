"""Sums of exp(slope × value) over every solution of a selection.

List the r-subsets of the vertices in colexicographic order. Those of the first i vertices then come first,
and those whose last vertex is j are j joined to the first C(j, r-1) entries of the list for r-1. So one
table of pair weights for each r serves every *block*: all the ways to add r of the first i vertices to a
fixed choice among the later ones. Python walks the fixed choices, and a kernel takes a block in a few passes.

A value is the sum of one number from each of some *layers*, which are selections that differ only in their
weights. Ordinary data have one. Values are compared before their layers are added, so that large ones cancel.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from operator import neg
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactml.base.arrays import Floats, Mask
from exactml.base.jit import kernel
from exactml.solver.core.selection import Selection

# A block is split in two while the smaller half would still outweigh the cost of a call, or it is too large.
_WORTH_A_CALL = 1 << 14
_LARGEST_BLOCK = 1 << 21
_HEADROOM = (
    300.0  # the best term so far is exp(height), and all are scaled down before the height passes this
)
_UNDERFLOW = -600.0  # smaller terms count as 0
_MODERATE = 1e4  # an exponent that can be rounded before the peak's is taken off, and lose only 1e-12
# The library's exp would be three quarters of the work. A table and a short series are good to 1e-13.
_STEPS = 16  # table entries for each unit of the exponent
_POWERS = np.append(0.0, np.exp(_UNDERFLOW + np.arange(1, _STEPS * (_HEADROOM - _UNDERFLOW + 1)) / _STEPS))


class Sums(NamedTuple):
    total: float  # Σ exp(slope × (value - best_value))
    marginals: Floats  # the share of that sum from solutions that hold each vertex of the whole problem
    best: Mask  # a solution of the greatest value
    best_value: list[float]  # in each layer


class _Block(NamedTuple):
    first: int  # i
    left: int  # r
    chosen: list[int]  # the fixed choice
    base: float  # its value
    gain: Floats  # what each of the first i vertices would add to it


def excess(value: Sequence[float], other: Sequence[float]) -> float:
    """The difference of two values in layers, rounded once."""
    return math.fsum([*value, *map(neg, other)])


def sums(layers: Sequence[Selection], slope: float, look: Callable[[], None]) -> Sums:
    """The layers go from coarse to fine, and sums within each but the last must be exact.

    `look` is called before each block.
    """
    layers = [layer.smaller_side() for layer in layers]
    selection = layers[0]
    m, k = selection.m, selection.k
    reach = [_reach(left, m - k + left) for left in range(k + 1)]
    counts = np.array([[math.comb(i, r) if i <= reach[r] else 0 for i in range(m + 1)] for r in range(k + 1)])
    scratches = np.empty((len(layers), 2, counts.max()))
    tables = [_pair_tables(layer.pair, reach, counts, scratches[0]) for layer in layers]

    masses = [np.zeros(len(table)) for table in tables[0]]  # of each table entry, over all blocks
    marginals = np.zeros(m + 1)  # the last entry is the total
    best_value, height = [-math.inf], 0.0
    best: list[int] = []
    for blocks in zip(*(_blocks(layer, reach) for layer in layers), strict=True):
        look()
        first, left, chosen, _, _ = blocks[0]
        parts, peaks = [], []
        for block, pairs, scratch in zip(blocks, tables, scratches, strict=True):
            parts.append(_subset_sums(block.gain, first, left, counts, scratch))
            peaks.append(_add_and_top(parts[-1], pairs[left]))
        values, peak = parts[0], peaks[0]
        if len(layers) > 1:
            (values, peaks), peak = _below_the_top(parts), 0.0
        top = [block.base + own for block, own in zip(blocks, peaks, strict=True)]
        gain = excess(top, best_value)
        level = height + slope * gain
        if level > _HEADROOM:
            for earlier in (marginals, *masses):
                earlier *= math.exp(-level)
            level = 0.0
        if gain > 0:
            best_value, height = top, level
            best = chosen + _subset_at(int(values.argmax()), left, first, counts)
        if level > _UNDERFLOW:
            if slope * max(abs(peak), 1.0) > _MODERATE:
                values, peak = np.maximum(values - peak, (_UNDERFLOW - level) / slope), 0.0
            mass = _add_exponentials(values, slope, level - slope * peak, masses[left], _POWERS)
            for vertex in (*chosen, m):
                marginals[vertex] += mass

    for left in range(k, 0, -1):  # each entry hands its mass to its last vertex, and on to the rest of it
        for last in range(left - 1, reach[left]):
            ending = masses[left][counts[left, last] : counts[left, last + 1]]
            marginals[last] += ending.sum()
            masses[left - 1][: len(ending)] += ending
    toggled = np.zeros(len(selection.anchor))
    toggled[selection.free] = (marginals[:m] / marginals[m]).clip(0, 1)
    return Sums(
        float(marginals[m]) * math.exp(-height),
        np.abs(selection.anchor - toggled),
        selection.lift(np.isin(np.arange(m), best)),
        best_value,
    )


def _below_the_top(parts: list[Floats]) -> tuple[Floats, list[float]]:
    """Each value less the greatest, and the greatest in layers.

    Added from coarse to fine, a difference is exact until it is too large for finer layers to undo. So its
    sign is right, and each pass finds a value that is greater, and some fifty bits nearer to the top.
    """
    place = parts[0].argmax()
    while True:
        values = parts[0] - parts[0][place]
        for part in parts[1:]:
            values += part - part[place]
        if values[higher := values.argmax()] <= 0:
            return values, [float(part[place]) for part in parts]
        place = higher


def _reach(left: int, most: int) -> int:
    """The largest i at which choosing `left` of the first i vertices is one block."""
    if left <= 1:
        return most
    first = left
    while (
        first < most
        and math.comb(first, left - 1) <= _WORTH_A_CALL
        and math.comb(first, left) < _LARGEST_BLOCK
    ):
        first += 1
    return first


def _blocks(selection: Selection, reach: list[int]) -> Iterator[_Block]:
    def split(first: int, left: int, chosen: list[int], base: float, gain: Floats) -> Iterator[_Block]:
        yield _Block(min(first, reach[left]), left, chosen, base, gain)
        for last in range(reach[left], first):
            gains = gain[:last] + selection.pair[last, :last]
            yield from split(last, left - 1, [*chosen, last], base + float(gain[last]), gains)

    return split(selection.m, selection.k, [], selection.base, selection.vertex.copy())


def _pair_tables(pair: Floats, reach: list[int], counts: NDArray[np.int64], scratch: Floats) -> list[Floats]:
    """For each r, the weight inside every r-subset of the first reach[r] vertices."""
    tables = [np.zeros(1)]
    for left in range(1, len(reach)):
        table = np.empty(counts[left, reach[left]])
        for last in range(left - 1, reach[left]):
            joins = _subset_sums(pair[last].copy(), last, left - 1, counts, scratch)
            table[counts[left, last] : counts[left, last + 1]] = tables[-1][: len(joins)] + joins
        tables.append(table)
    return tables


def _subset_at(place: int, size: int, first: int, counts: NDArray[np.int64]) -> list[int]:
    """The subset at this place in the colexicographic list."""
    subset = []
    for left in range(size, 0, -1):
        first = int(np.searchsorted(counts[left, :first], place, side="right")) - 1
        place -= counts[left, first]
        subset.append(first)
    return subset


@kernel(fastmath=False)
def _subset_sums(gain: Floats, first: int, size: int, counts: NDArray[np.int64], scratch: Floats) -> Floats:
    """The sum of `gain` over each subset of this size among the first vertices, as a view of `scratch`."""
    scratch[0, 0] = 0.0
    for left in range(1, size + 1):
        shorter = scratch[(left - 1) % 2]
        for last in range(left - 1, first - (size - left)):
            ending = scratch[left % 2, counts[left, last] : counts[left, last + 1]]
            own = gain[last]
            for place in range(len(ending)):
                ending[place] = shorter[place] + own
    return scratch[size % 2, : counts[size, first]]


@kernel(fastmath=True)
def _add_and_top(values: Floats, table: Floats) -> float:
    top = values[0] + table[0]
    for place in range(len(values)):
        values[place] += table[place]
        top = max(top, values[place])
    return top


@kernel(fastmath=True)
def _add_exponentials(values: Floats, slope: float, offset: float, masses: Floats, powers: Floats) -> float:
    """Add exp(slope × value + offset) to each mass, and return the sum of what was added."""
    total = 0.0
    for place in range(len(values)):
        exponent = max(values[place] * slope + offset - _UNDERFLOW, 0.0)
        step = np.uint32(exponent * _STEPS + 0.5)
        x = exponent - step / _STEPS
        series = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x / 720)))))
        term = powers[step] * series
        masses[place] += term
        total += term
    return total
