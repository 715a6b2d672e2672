"""Bound the solutions near a reference set, by a linear term for *weak* vertices and a form for *firm* ones.

Let s be the reference's signs, g its gains, and z mark the vertices that a solution moves. With B_ij =
pair_ij·s_i·s_j, any price λ, and Δ = -sᵀz the change in size,

    value = value(reference) + λΔ - Σ s_i(g_i - λ)z_i + Σ_{i<j} B_ij z_i z_j.

Give each vertex a *firmness* f from 0 to 1, and call it weak if that is 0. Of each pair's term, the share
f_i f_j stays as it is. The rest is at most 0 if B < 0. Otherwise it is *charged* to the two ends, since z_i
z_j ≤ z_i: a firm end j takes (1 - f_i)B, which is enough as 1 - f_i f_j ≤ (1 - f_i) + (1 - f_j), and two
weak ends share B in any way. Call s_i(g_i - λ), less such charges, the *margin* r_i. Then, with v = s∘z on
the firm vertices and 0 elsewhere, and F = Diag(f),

    value ≤ ceiling - Σ_{weak} |r_i|·[z_i is not its best choice] - vᵀ(Diag(r) - F·pair·F/2)v,

where the ceiling, an exact integer, gives λΔ its greatest value and moves each weak vertex whose margin is
negative. So a solution that reaches the target moves no firm vertex if the form is above need·|v|² for
every v ≠ 0, with need = max(0, ceiling - target). Two facts help, each with a multiplier that is not
negative:

- 1ᵀv = -Δ - (the weak part of sᵀz), so its size is at most some H, and at most |v|². So (1ᵀv)² ≤ H|v|².
- In a ball of radius N at most N vertices move, so (Σ pull_i v_i²)(sᵀv) ≤ N·Σ pull_i v_i².

Both left sides are quadratic in v, since v_i² = s_i v_i. It is thus enough that this is positive definite:

    Diag(r - need - level·H - N·pull) - F·pair·F/2 + level·11ᵀ + ((s∘pull)sᵀ + s(s∘pull)ᵀ)/2.
"""

from typing import NamedTuple

import numpy as np

from exactml.base.arrays import EPSILON, Floats, Indices, Mask
from exactml.solver.core.graph import rows_of
from exactml.solver.core.selection import Fixings, Selection
from exactml.solver.prove.spectral import Form
from exactml.weights.storage import Edges


class Ball(NamedTuple):
    """The solutions that differ from `reference`, a set of any size, in at most `radius` vertices."""

    reference: Mask
    radius: int

    def changes(self, selection: Selection) -> tuple[int, int]:
        """The least and the most of Δ."""
        size = int(np.count_nonzero(self.reference))
        return selection.low - size, selection.high - size


class Weakened(NamedTuple):
    """Whatever is suggested here, the bound is true."""

    ball: Ball
    firmness: Floats
    price: float
    shares: (
        Floats  # a, the tail's charge, for each of the `bonds` between weak vertices whose tail is the lower
    )


class Stiffening(NamedTuple):
    level: float
    pull: Floats


class Confined(NamedTuple):
    """The claim: every solution in the split's ball that reaches `target` has its `Margins.fixings`."""

    selection: Selection
    split: Weakened
    stiffening: Stiffening
    target: float


def bonds(selection: Selection, reference: Mask, tails: Indices) -> Edges:
    """The pairs of these vertices for which B is positive, with B, in the order of their rows."""
    rows = rows_of(selection)[tails]
    tails, heads = np.repeat(tails, np.diff(rows.indptr)), rows.indices
    values = np.where(reference[tails] == reference[heads], rows.data, -rows.data)
    return Edges(*(part[values > 0] for part in (tails, heads, values)))


class Margins:
    def __init__(self, selection: Selection, split: Weakened) -> None:
        self.selection, self.split = selection, split
        reference, m = split.ball.reference, selection.m
        self.firmness = np.nan_to_num(split.firmness).clip(0, 1)
        self.weak = weak = self.firmness == 0
        self._signs = np.where(reference, 1.0, -1.0)
        gains = selection.gains(reference)
        price = int(np.clip(split.price, gains.min() - 1, gains.max() + 1))  # so that margins are exact
        tails, heads, values = bonds(selection, reference, np.flatnonzero(self.firmness < 1))
        self.charges = np.bincount(heads, values * (1 - self.firmness[tails]), m)  # for the firm; rounded
        inner = weak[tails] & weak[heads] & (tails < heads)
        shares = np.rint(np.nan_to_num(split.shares)).clip(0, values[inner])
        self.margins = self._signs * (gains - price)  # the firm vertices' lack their charges
        self.margins -= np.bincount(tails[inner], shares, m) + np.bincount(
            heads[inner], values[inner] - shares, m
        )
        changes = split.ball.changes(selection)
        moved = self.margins[weak & (self.margins < 0)]
        self.ceiling = int(selection.value(reference)) + max(price * change for change in changes)
        self.ceiling -= sum(map(int, moved.tolist()))
        sides = np.count_nonzero(weak & reference), np.count_nonzero(weak & ~reference)
        self.swing = int(max(map(abs, changes)) + max(sides))  # H

    def need(self, target: float) -> float:
        if target == -np.inf:
            return np.inf
        return float(np.nextafter(need, np.inf)) if (need := self.ceiling - int(target)) > 0 else 0.0

    def fixings(self, target: float) -> Fixings:
        """What all solutions that move no firm vertex, and reach the target, agree on."""
        settled = np.sign(self.margins) * (np.abs(self.margins) > self.need(target))
        return (self._signs * np.where(self.weak, settled, 1)).astype(np.int8)

    def form(self, stiffening: Stiffening, target: float) -> Form:
        """If it is positive definite, no solution in the ball that moves a firm vertex reaches the target."""
        level, pull = max(stiffening.level, 0.0), stiffening.pull.clip(min=0)
        cost = self.charges + self.need(target) + level * self.swing + self.split.ball.radius * pull
        # Each of the cost's positive terms has been through at most m + 4 roundings.
        diagonal = np.nextafter(self.margins - cost * (1 + (len(cost) + 4) * EPSILON), -np.inf)
        rows = rows_of(self.selection)
        return Form(rows, self.firmness, diagonal, level, self._signs * pull, self._signs)
