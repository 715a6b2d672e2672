"""What is known of each size, and so which sizes could still hold the best set."""

from typing import Any

import numpy as np

from exactml.base.arrays import Floats, Mask
from exactml.estimators.fitting.scoring import Scoring


class Ledger:
    """A size is *closed* once its heaviest set is known, or a limit on its weight scores under `level`.

    That is sound because, for one size, the score never falls as the weight rises. `level` is the best score
    less the margin for rounding, so a size that ties with the best is solved, and the smallest one wins.
    """

    def __init__(self, scoring: Scoring) -> None:
        self.scoring = scoring
        count = len(scoring.sizes)
        self.found = np.full(count, -np.inf)  # the greatest weight seen; it is only shown
        self.limit = np.full(count, np.inf)  # proven
        self.solved = np.zeros(count, dtype=bool)
        self.randomised = False  # whether a limit rests on a randomised test
        self.level = self._top = -np.inf
        self._leaders: dict[int, tuple[float, Mask]] = {}  # weights and sets that reach the level, by place
        self._ceilings = np.full(count, np.inf)  # the scores of the limits
        self._needed: Floats | None = None

    def offer(self, mask: Mask) -> bool:
        """Consider a set of one of the sizes, and return whether it raised the level."""
        scoring = self.scoring
        if scoring.layout.mirrored and (2 * mask.sum(), not mask[0]) > (scoring.n, False):
            mask = ~mask
        place, weight = int(mask.sum() - scoring.sizes[0]), scoring.weight(mask)
        self.found[place] = max(self.found[place], weight)
        score = float(scoring.scores(weight, place))
        if score >= self.level and weight > self._leaders.get(place, (-np.inf,))[0]:
            self._leaders[place] = weight, mask
        if raised := score > self._top:
            self._top, self.level, self._needed = score, score - scoring.margin(score), None
            leaders = self._leaders.items()
            self._leaders = {at: it for at, it in leaders if scoring.scores(it[0], at) >= self.level}
        return raised

    def tighten(self, limit: Any, at: Any = slice(None)) -> None:
        """Record that no set of these sizes weighs more."""
        self.limit[at] = np.minimum(self.limit[at], limit)
        self._ceilings[at] = self.scoring.scores(self.limit[at], at)

    def leader(self, place: int) -> Mask | None:
        """The set of this size that ties with the best, if one is known."""
        return self._leaders[place][1] if place in self._leaders else None

    @property
    def best(self) -> tuple[int, float, Mask]:
        """Its place, its weight and its members."""
        place = min(self._leaders)
        return place, *self._leaders[place]

    @property
    def ceilings(self) -> Floats:
        """For each size, a score that no set exceeds."""
        return self._ceilings

    @property
    def open(self) -> Mask:
        return ~self.solved & ~(self._ceilings < self.level)

    @property
    def needed(self) -> Floats:
        """For each size, a weight such that any limit under it closes the size; -inf if none does."""
        if self._needed is None:
            self._needed = self.scoring.weights_below(self.level - self.scoring.margin(self.level))
        return self._needed
