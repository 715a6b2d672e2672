"""What the searches of one run share."""

import math
from copy import copy

import numpy as np

from exactml.base.cores import cores
from exactml.solver.core.claims import Claim, Exhausted, Reason
from exactml.solver.core.selection import Selection
from exactml.solver.core.solutions import Solutions
from exactml.solver.settings import Settings


class SearchState:
    def __init__(self, best: Solutions, settings: Settings) -> None:
        self.best = best
        self.settings = settings
        self.tactics = settings.tactics
        self.threads = int(settings.threads or cores())
        self.rng = np.random.default_rng(int(settings.seed))
        self.bound = math.inf  # on the value of every solution not yet offered or ruled out
        self.nodes = 0
        self.randomised = False  # whether anything has been ruled out by the spectral test
        self.engine = "presolve"  # the one at work

    def apart(self, bound: float, threads: int) -> "SearchState":
        """A state for a search of only some of the solutions, whose bound says nothing of the others."""
        own = copy(self)
        own.bound, own.threads, own.nodes = bound, threads, 0
        return own

    def absorb(self, own: "SearchState") -> None:
        """Take over what else such a state has to report."""
        nodes = own.nodes
        own.nodes -= nodes
        self.nodes += nodes
        self.engine = own.engine
        self.randomised |= own.randomised

    def prove(self, bound: float) -> None:
        """Record that no solution which still matters has a value above `bound`."""
        if bound < self.bound:
            self.bound = bound

    def announce(self, claim: Claim) -> None:
        if self.settings.on_claim:
            self.settings.on_claim(claim)

    def exhausted(self, selection: Selection, reason: Reason) -> None:
        """Announce that a search of this selection has run to its end."""
        self.announce(Exhausted(selection, reason, self.best.target(selection)))
