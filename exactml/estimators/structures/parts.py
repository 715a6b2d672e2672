"""The estimators' part for r communities, whose solutions number each vertex by its part."""

from itertools import combinations
from typing import Any, cast

import numpy as np

from exactml.base.arrays import Floats
from exactml.estimators.climbing import descent, tabu_search
from exactml.estimators.evidence import Evidence
from exactml.estimators.matrix import top_eigenvectors
from exactml.models import Communities
from exactml.problems import Bisection
from exactml.problems.partition import Numbered

_TURNS = 10  # of rounding, and rotating towards the result
_MOST_PASSES = 10  # over all pairs of parts


class Parts(Evidence):
    @property
    def parts(self) -> int:
        return cast(Communities, self.model).parts

    @property
    def outsider(self) -> float:
        return -1 / (self.parts - 1)

    def spectral(self, rng: np.random.Generator) -> Numbered:
        """With the constant vector, the top r - 1 eigenvectors are nearly the parts' indicators, rotated.

        Pivoted QR picks one vertex from each part, which gives a first rotation back.
        """
        from scipy.linalg import polar, qr

        n = self.model.n
        points = np.column_stack([np.full(n, n**-0.5), top_eigenvectors(self.centred, rng, self.parts - 1)])
        centres: Any = points[qr(points.T, mode="r", pivoting=True)[1][: self.parts]]
        for _ in range(_TURNS):
            numbered = _evenly(points @ polar(centres.T)[0])
            centres = np.column_stack([np.bincount(numbered, column) for column in points.T])
        return numbered

    def improved(self, start: Numbered, rng: np.random.Generator) -> Numbered:
        """Cut each two parts anew, as a bisection of their own, until none gains."""
        numbered, settled = start.copy(), set[tuple[int, int]]()
        for pair in list(combinations(range(self.parts), 2)) * _MOST_PASSES:
            if pair in settled:
                continue
            kept = np.flatnonzero(np.isin(numbered, pair))
            side = numbered[kept] == pair[0]
            both = Bisection(self.problem.pairs.restricted(kept), int(side.sum()))
            better = side if self.listed else tabu_search(both, side, rng)
            better = descent(
                both, better, rng, {int(side.sum()), int((~side).sum())}
            )  # may trade their sizes
            if both.advantage(better, side) > 0:
                numbered[kept] = np.where(better, *pair)
                settled = {other for other in settled if set(other).isdisjoint(pair)}
            settled.add(pair)
        return numbered


def _evenly(scores: Floats) -> Numbered:
    """Each vertex in its best part that has room. A full part keeps those with most to lose elsewhere."""
    n, parts = scores.shape
    room = np.full(parts, n // parts)
    room[np.argsort(-np.bincount(scores.argmax(axis=1), minlength=parts))[: n % parts]] += 1
    numbered = np.full(n, -1, np.int8)
    while len(waiting := np.flatnonzero(numbered < 0)):
        offers = np.where(room > 0, scores[waiting], -np.inf)
        wishes, regrets = offers.argmax(axis=1), np.ptp(np.partition(offers, -2)[:, -2:], axis=1)
        for part in np.flatnonzero(room):
            asking = np.flatnonzero(wishes == part)
            taken = asking[np.argsort(-regrets[asking])[: room[part]]]
            numbered[waiting[taken]] = part
            room[part] -= len(taken)
    return numbered
