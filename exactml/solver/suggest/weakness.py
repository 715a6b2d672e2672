"""For the bound of `prove.margins`: a reference set, which vertices to call weak, and the multipliers."""

import math

import numpy as np

from exactml.base.arrays import Floats, Indices, Mask
from exactml.solver.core.graph import rows_of
from exactml.solver.core.schedule import Steps
from exactml.solver.core.selection import Selection, nearest
from exactml.solver.prove.margins import Ball, Margins, Stiffening, Weakened, bonds
from exactml.solver.prove.spectral import WORK_PER_ARC
from exactml.weights.storage import middle

_MOST_POWERS = 60
_CONVERGED = 0.995  # the cosine between two iterates
_MOST_VOTES = 20
_LEVELLING_ROUNDS = 30
_MOST_PRICES = 3
_GRADES = 32  # of firmness, so that softening ends
_MOST_SOFTENINGS = 60  # rounds: along a ring it would creep on for thousands
_LEAST_FIRMNESS = 0.2
_MOST_WEAK = 0.2  # of the vertices, with the soft ones counted in part
_LIKELY_WEAK = 0.005  # of the vertices, on one side
_RESERVES = (0.02, 0.25)  # the least and the most of the typical margin that is kept back for the level
_SPENT = 0.9  # of that
_LEVEL = 0.75  # of the mean weight
_LIFT = 0.12  # the eigenvalue that is wanted for moving every vertex at once
_MOST_PULL = 0.6  # of what the margins have to spare


def product_work(selection: Selection) -> float:
    return 30 + WORK_PER_ARC * (selection.pairs.values.size + 10 * selection.m)


def reference_set(selection: Selection, start: Mask, rng: np.random.Generator) -> Steps[Mask]:
    """The top eigenvector of the centred weights, by powers from `start`, and then rounds of voting."""
    vector, cosine = start + rng.normal(0, 0.1, selection.m), 0.0
    vector -= vector.mean()
    for _ in range(_MOST_POWERS):
        last, vector = vector, selection.pairs @ vector
        vector -= vector.mean()
        vector /= np.linalg.norm(vector) or 1.0
        yield product_work(selection)
        cosine = float(vector @ last)
        if _CONVERGED < abs(cosine) <= 1:
            break
    chosen = max((_top(selection, sign * vector) for sign in (1, -1)), key=selection.value)
    value = -math.inf
    for _ in range(_MOST_VOTES):
        gains = selection.gains(chosen)
        yield 3 * product_work(selection)
        before, value = value, float((selection.vertex + gains) @ chosen)
        if value <= before:
            break
        chosen = _top(selection, gains + 0.25 * chosen - 0.125)
    return chosen


class Weakness:
    """Softens vertices of low margin, until no row of the scaled form has a squared norm above `strain`."""

    def __init__(self, selection: Selection, ball: Ball, strain: float) -> None:
        self._selection, self._ball = selection, ball
        self._signs = np.where(ball.reference, 1.0, -1.0)
        self._gains = selection.gains(ball.reference)
        self._changes = ball.changes(selection)
        self._price = self._line(self._gains)
        margins, rows = self._signs * (self._gains - self._price), rows_of(selection)
        typical = [
            middle(np.append(margins[side].clip(min=0.5), 0.5)) for side in (ball.reference, ~ball.reference)
        ]
        self._level = max(_LEVEL * selection.degree.mean() / selection.m / 2, 0)
        swing = max(map(abs, self._changes)) + 2 + _LIKELY_WEAK * selection.m
        self._reserve = float(np.clip(self._level * swing / min(typical), *_RESERVES)) * min(typical)
        # A row's squared norm is about Σ (pair/2)² / (its margin · a neighbour's).
        squares = selection.pairs.summed(np.square) / 4
        squares += middle(squares / np.diff(rows.indptr).clip(min=1)) or 1  # so that no cutoff is 0
        self._cutoffs = squares / np.where(ball.reference, *typical) / strain

    def split(self, need: float) -> Steps[Weakened | None]:
        """None if too many vertices turn weak, each by the charges of the others."""
        selection, reference = self._selection, self._ball.reference
        tries = 0
        while True:
            tries += 1
            margins = self._signs * (self._gains - self._price)
            if (firmness := (yield from self._softened(margins - need - self._reserve))) is None:
                return None
            weak = np.flatnonzero(firmness == 0)
            tails, heads, values = bonds(selection, reference, weak)
            inner = (firmness[heads] == 0) & (tails < heads)
            ends = weak.searchsorted(tails[inner]), weak.searchsorted(heads[inner])
            shares, margins[weak] = _levelled(margins[weak], *ends, values[inner])
            yield 100 + selection.m / 20
            price, self._price = self._price, self._line(self._price + self._signs * margins)
            if price == self._price or tries == _MOST_PRICES:
                return Weakened(self._ball, firmness, price, shares)

    def stiffening(self, margins: Margins, need: float) -> Stiffening:
        """Take most of the mean weight off every pair, and make it dear to move all the vertices at once."""
        selection, radius, firm = self._selection, self._ball.radius, ~margins.weak
        left = (margins.margins - margins.charges - need) * firm
        level = min(self._level, _SPENT * self._reserve / max(margins.swing, 1))
        count, total, everything = np.count_nonzero(firm), left.sum(), self._signs * margins.firmness
        form = total - everything @ (selection.pairs @ everything) / 2 + level * everything.sum() ** 2
        spare = (left - self._reserve - self._cutoffs).clip(min=0) * firm
        if form >= _LIFT * total or count <= radius or not spare.any():
            return Stiffening(level, np.zeros(selection.m))
        pulled = min((_LIFT * total - form) * radius / (count - radius), _MOST_PULL * spare.sum())
        return Stiffening(level, spare * (pulled / spare.sum() / radius))

    def _softened(self, margins: Floats) -> Steps[Floats | None]:
        selection, firmness = self._selection, np.ones(len(margins))
        for _ in range(_MOST_SOFTENINGS):
            soft = np.flatnonzero(margins < self._cutoffs)
            wanted = np.floor(_GRADES * np.sqrt(margins[soft].clip(min=0) / self._cutoffs[soft])) / _GRADES
            wanted[wanted < _LEAST_FIRMNESS] = 0
            softer = wanted < firmness[soft]
            if not softer.any():
                return firmness
            if np.sum(1 - wanted) > _MOST_WEAK * selection.m:
                break
            changed, before = soft[softer], firmness.copy()
            firmness[changed] = wanted[softer]
            tails, heads, values = bonds(selection, self._ball.reference, changed)
            margins -= np.bincount(heads, values * (before[tails] - firmness[tails]), selection.m)
            yield 100 + selection.m / 100 + len(tails) / 30
        return None

    def _line(self, scores: Floats) -> float:
        """A whole price between the members' scores and the others', or 0 if that would raise the ceiling."""
        place = np.clip(np.count_nonzero(~self._ball.reference), 1, len(scores) - 1)
        line = float(np.round(np.partition(scores, (place - 1, place))[place - 1 : place + 1].mean()))
        return line if max(line * change for change in self._changes) <= 0 else 0.0


def _top(selection: Selection, scores: Floats) -> Mask:
    """`selection.largest`, with no sort."""
    chosen = np.zeros(selection.m, dtype=bool)
    size = nearest(selection.sizes, int(np.count_nonzero(scores > 0)))
    chosen[np.argpartition(-scores, size - 1)[:size]] = True
    return chosen


def _levelled(margins: Floats, tails: Indices, heads: Indices, values: Floats) -> tuple[Floats, Floats]:
    """Whole shares of each bond that leave its two ends about equal margins, and those margins."""
    count = len(margins)
    shares = np.floor(values / 2)
    margins = margins - np.bincount(tails, shares, count) - np.bincount(heads, values - shares, count)
    turns = np.random.default_rng(0)
    for _ in range(_LEVELLING_ROUNDS):
        steps = np.clip(np.trunc((margins[tails] - margins[heads]) / 2), -shares, values - shares)
        if not (wanted := turns.permutation(np.flatnonzero(steps))).size:
            break
        owner = np.empty(count, np.intp)  # one bond at each vertex goes ahead
        owner[np.stack([tails[wanted], heads[wanted]], axis=1)] = wanted[:, None]
        ahead = wanted[(owner[tails[wanted]] == wanted) & (owner[heads[wanted]] == wanted)]
        shares[ahead] += steps[ahead]
        margins[tails[ahead]] -= steps[ahead]
        margins[heads[ahead]] += steps[ahead]
    return shares, margins
