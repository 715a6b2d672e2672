"""One solve that limits the weight at many sizes."""

import numpy as np

from exactml.base.arrays import EPSILON, Floats
from exactml.estimators.fitting.scoring import Scoring
from exactml.problems import Problem
from exactml.weights import Dense

FILLED_UP_TO = 3000  # vertices, of sparse weights that are worth making dense


class Span:
    """Charge a price a for each of a set's m pairs, and b for each of its k members.

    What is left of its weight is the objective of `problem`, up to a constant and the sense. So if no set of
    these sizes has more than B left, then each weighs at most B + a·m + b·k. That holds for any prices. They
    are chosen so that this parabola in k follows `needed`, most closely where `found` leaves least room.
    A cut has no price for members, and sparse weights may have none for pairs.
    """

    def __init__(self, scoring: Scoring, at: slice, needed: Floats, found: Floats) -> None:
        self._scoring, self.at = scoring, at
        weights, mirrored = scoring.weights, scoring.layout.mirrored
        fills = isinstance(weights, Dense) or (mirrored and scoring.n <= FILLED_UP_TO)
        terms = np.column_stack([scoring.pairs[at] * fills, scoring.sizes[at] * (not mirrored)])
        room = needed - found
        heed = 1 / np.maximum(room, 1e-6 * room.max()) if 0 < room.max() < np.inf else np.ones(len(room))
        basis = np.column_stack([terms - terms[0], np.ones(len(room))])
        prices = np.linalg.lstsq(basis * heed[:, None], (needed - needed[0]) * heed, rcond=None)[0]
        self._pair, self._member = float(prices[0] * fills), float(prices[1] * (not mirrored))
        self._charges = terms @ [self._pair, self._member]
        self._reach = float((needed - self._charges).min())
        # Whether the parabola gives up too much of the room to be worth a try.
        self.hopeless = bool((needed - self._charges - self._reach >= room / 2).any())

    def pose(self) -> tuple[Problem, float]:
        """The problem, and the objective that no solution may reach if all of the sizes are to close."""
        scoring, weights = self._scoring, self._scoring.weights
        count, sizes = scoring.likelihood.count, scoring.sizes[self.at].tolist()
        # Each weight less its price is rounded once, and `limits` adds up four terms no larger than this.
        size = weights.summed(np.abs).sum() + abs(self._pair) * count + abs(self._member) * scoring.n
        self._error = 16 * EPSILON * float(size)
        self._base = scoring.base - scoring.layout.share * self._pair * count
        if self._pair:
            np.fill_diagonal(matrix := weights.dense - self._pair, 0.0)
            weights = Dense(matrix)
        own = np.full(scoring.n, -self._member)
        problem = scoring.layout.family.of(weights, k=(sizes[0], sizes[-1]), vertex_weights=own)
        return problem, problem.sense * (self._reach - 2 * self._error - self._base)

    def limits(self, bound: float) -> Floats:
        """The most that each size can weigh, given a bound on the problem's objective."""
        return self._base + self._scoring.layout.family.sense * bound + self._error + self._charges
