"""The chance that no single swap improves on the planted set, treating vertices as independent.

Near the threshold the MLE fails almost only through one swap, so this predicts its rate of exact recovery
at finite n. Each vertex has a margin: a sum of draws of L under P, less a sum of draws under Q. The planted
set survives when the least margin of one side and the least of the other add up to more than 0.
With several communities that has to hold for each pair of them, and the pairs are taken as independent too.
The distribution of a margin is a convolution power, taken by FFT on a grid.
"""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from exactml.base.arrays import Floats
from exactml.models.contrast import log_sum
from exactml.models.weighing import whole_levels

if TYPE_CHECKING:
    from exactml.models.model import Model

MAX_PREDICTED = 10**6  # beyond this, a tail of 1/n drowns in the rounding error of the FFT
_CELLS, _DISCRETE_CELLS, _CELLS_PER_DEVIATION = 1 << 15, 1 << 18, 512  # the least sizes of the grid
_TAIL = 45.0  # probabilities below exp(-45) are left out
# A margin is below -t with probability at most exp(-t), so one draw this favourable settles its vertex.
_DECISIVE = 3 * _TAIL


class Margin(NamedTuple):
    """Each of so many vertices has a sum of draws of L under P, less a sum of draws under Q."""

    vertices: int
    from_p: int
    from_q: int


class Swap(NamedTuple):
    """Exchanging a vertex of one set with a vertex of another loses the sum of their margins."""

    first: Margin
    second: Margin
    times: int = 1  # how many such pairs of sets there are
    alone: bool = False  # whether a vertex of the first may also cross with none in return

    @classmethod
    def between(cls, size: int, other: int, times: int = 1) -> "Swap":
        """For two communities of these sizes. If they differ by one, either may be the larger."""
        if abs(size - other) == 1:
            less = min(size, other)
            return cls(Margin(less + 1, less, less), Margin(less, less - 1, less - 1), times, alone=True)
        return cls(Margin(size, size - 1, other - 1), Margin(other, other - 1, size - 1), times)


class OneSwap(NamedTuple):
    strict: float  # the chance that every swap is worse
    with_ties: float  # that none is better. It differs only for discrete data


class _Draws(NamedTuple):
    """`times` independent draws. Their masses fall short of 1 by the chance of a decisive one."""

    values: Floats
    log_masses: Floats
    times: int


def one_swap(model: "Model") -> OneSwap | None:
    """The prediction, or None above `MAX_PREDICTED` vertices or where it does not apply. It is no bound."""
    if model.n > MAX_PREDICTED or not model.swaps:
        return None
    _, log_p, log_q = model.contrast.table
    matters = (np.abs(log_p - log_q) < _DECISIVE) & (np.maximum(log_p, log_q) > -_TAIL - math.log(model.n))
    if not matters.any():
        return OneSwap(1.0, 1.0)
    # A swap gains as many terms as it loses, so L may be shifted and scaled.
    levels = whole_levels((log_p - log_q)[matters])
    # Shifted so, the many zeros of sparse data add up to 0 on any grid.
    levels = levels - levels[np.argmax(log_q[matters])] * model.inside.discrete
    draws = _Draws(levels, log_p[matters], 1), _Draws(-levels, log_q[matters], 1)
    chances = [_survival(swap, draws, model.inside.discrete) ** swap.times for swap in model.swaps]
    return OneSwap(*np.prod(chances, axis=0).tolist())


def _survival(swap: Swap, draws: tuple[_Draws, _Draws], discrete: bool) -> Floats:
    """The chances that every swap between two sets is worse, and that none is better."""

    def terms(margin: Margin) -> list[_Draws]:
        counted = zip(draws, (margin.from_p, margin.from_q), strict=True)
        return [part._replace(times=times) for part, times in counted if times]

    margins, levels = [terms(swap.first), terms(swap.second)], draws[0].values
    width = max(_reach(parts, 1) + _reach(parts, -1) for parts in margins)
    cells = max(
        _DISCRETE_CELLS if discrete else _CELLS, _CELLS_PER_DEVIATION * math.isqrt(swap.first.vertices)
    )
    on_lattice = np.array_equal(levels, np.rint(levels)) and width <= cells
    step = 1.0 if on_lattice else width / cells
    keep_ties = on_lattice or discrete
    (points, first), (others, second) = (
        _least(parts, margin.vertices, step, keep_ties)
        for parts, margin in zip(margins, (swap.first, swap.second), strict=True)
    )
    masses = np.diff(first, prepend=0.0)
    strict, with_ties = (
        1 - masses @ np.maximum(np.interp(room, others, second, left=0.0), swap.alone & (room >= 0))
        for room in (-points, -points - 1)
    )
    if not keep_ties:  # the ties are the grid's own
        strict = with_ties = (strict + with_ties) / 2
    return np.clip([strict, with_ties], 0, 1)


def _reach(parts: list[_Draws], sign: int) -> float:
    """A value that sign × the sum all but never exceeds: Chernoff's bound, (log E[exp(sX)] + t) / s."""
    spread = np.ptp(parts[0].values) or 1.0

    def bound(slope: float) -> float:
        logs = (
            count * (log_sum(masses + sign * slope * values) - log_sum(masses))
            for values, masses, count in parts
        )
        return (sum(logs) + _TAIL) / slope

    return min(map(bound, np.geomspace(1e-4, 1e3, 30) / spread))


def _least(parts: list[_Draws], vertices: int, step: float, keep_ties: bool) -> tuple[Floats, Floats]:
    """Grid points, in steps, and the distribution function there of the least of independent margins."""
    if keep_ties:  # rounding keeps equal sums equal, and moves the window
        parts = [part._replace(values=np.rint(part.values / step) * step) for part in parts]
    window = -_reach(parts, -1), _reach(parts, 1)
    size = 1 << math.ceil(math.log2((window[1] - window[0]) / step + 4))
    spectrum = np.ones(size // 2 + 1, dtype=complex)
    for values, log_masses, count in parts:
        # Otherwise each value is shared between two neighbours, which keeps the mean.
        below = np.rint(values / step) if keep_ties else np.floor(values / step)
        share = 0.0 if keep_ties else values / step - below
        cells = np.concatenate([below, below + 1]).astype(np.int64) % size
        masses = np.concatenate([np.exp(log_masses) * (1 - share), np.exp(log_masses) * share])
        spectrum *= np.fft.rfft(np.bincount(cells, masses, size)) ** count
    start = round(sum(window) / (2 * step)) - size // 2
    below_or_at = np.cumsum(np.roll(np.fft.irfft(spectrum, size), -start))
    return start + np.arange(size, dtype=float), 1 - (1 - np.clip(below_or_at, 0, 1)) ** vertices
