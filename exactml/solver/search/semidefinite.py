"""The semidefinite bound at one node: rounds of descent, each ending in an ellipsoid."""

import math

import numpy as np

from exactml.solver.core.claims import Reason
from exactml.solver.core.schedule import Search, Steps
from exactml.solver.core.selection import Fixings
from exactml.solver.prove.ellipsoid import Ellipsoid
from exactml.solver.prove.sphere import Sphere
from exactml.solver.search.node import Node
from exactml.solver.suggest import tabu
from exactml.solver.suggest.certifier import Certifier, Effort, factoring_work
from exactml.solver.suggest.lowrank import PLAIN_RANK, Iterate, LowRank, first_iterate, likely_rank

_PLAIN_ROUND = Effort(updates=3, iterations=9)
_PRODUCTS_ROUND = Effort(updates=2, iterations=10)
_CUTS_ROUND = Effort(updates=1, iterations=12)
_CATCHING_UP = _CUTS_ROUND._replace(firmness=0.4)  # for when the relaxation is tight and its multipliers lag
_SOFTENING = 0.7  # of the products' penalty, from one round of presolve to the next
_STILL_FALLING = 0.87  # the most of its excess that a round may leave, for products to get another
_MOST_PRESOLVE_ROUNDS = 12
_RANK_WITH_PRODUCTS = 1.6  # times √m
_RANK_WITH_CUTS = 2.3
_PRODUCTS_DROPPED_FROM = 0.45  # k/m
_WORTH_FIXING = 0.2  # a smaller share of the vertices costs more in lost multipliers than it saves
_TABU_PATIENCE = 30
_MOST_SPHERE_VERTICES = 600  # ordering them is cubic and cannot be interrupted
_SPHERE_ROUNDS = (2.4, 16.0)  # the least and the most rounds of cuts that listing an ellipsoid may cost


class Semidefinite:
    def __init__(self, node: Node, iterate: Iterate | None) -> None:
        self._node = node
        self._state = node.state
        self._iterate = iterate
        self.certifier: Certifier | None = None  # once there has been a round on the node's present selection

    @property
    def iterate(self) -> Iterate | None:
        return self.certifier.relaxation.iterate if self.certifier else self._iterate

    def fix(self, fixings: Fixings, reason: Reason) -> None:
        """Fix the node's vertices, and keep the multipliers of the rest."""
        self._iterate = self.iterate and self.iterate.fix(fixings)
        self.certifier = None
        self._node.fix(fixings, reason)

    def converge(self) -> Steps[bool]:
        """Descend without cuts. Return True if that closes or shrinks the node before it stalls."""
        node = self._node
        size, excess = node.selection.m, math.inf
        if self._wants_products() and self.iterate and not self.iterate.products.size:
            self._iterate = self.certifier = None
        for done in range(_MOST_PRESOLVE_ROUNDS):
            certifier = self._relax()
            products = certifier.relaxation.iterate.products.size > 0
            effort = _PRODUCTS_ROUND._replace(firmness=_SOFTENING**done) if products else _PLAIN_ROUND
            yield from self._round(certifier, effort)
            if node.closed or node.selection.m < size:
                return True
            last_excess, excess = excess, node.bound - node.target
            # The products' multipliers go on lowering the estimate after the bound has caught up with it.
            if certifier.gap > excess / 2 and not (products and excess < _STILL_FALLING * last_excess):
                break
        return False

    def cut(self, done: int, catching_up: bool) -> Steps[float]:
        """One more round with cuts. Return what the relaxation seems to leave above the target."""
        rng = self._state.rng
        relaxed = self.iterate is not None
        certifier = self._relax()
        relaxation = certifier.relaxation
        if relaxed and self._state.tactics.cuts:
            if not relaxation.iterate.cuts.size:
                relaxation.widen(likely_rank(relaxation.selection, _RANK_WITH_CUTS), rng)
            elif catching_up or done % 2 == 0:
                relaxation.fit_rank(rng)
            if not catching_up:
                yield relaxation.separate(rng)
        yield from self._round(certifier, _CATCHING_UP if catching_up else _CUTS_ROUND)
        return certifier.gap

    def enumerate(self, rounds_left: float) -> Steps[float]:
        """Close the node by listing an ellipsoid, if that beats cutting. Return its cost in budgets."""
        m = self._node.selection.m
        worthwhile = self._state.tactics.sphere and m <= _MOST_SPHERE_VERTICES
        if not worthwhile or not self.certifier or (ellipsoid := self.certifier.rounder()) is None:
            return 1.0
        cutting_round = 300 + m**2 / 6  # work
        budget = float(np.clip(rounds_left, *_SPHERE_ROUNDS)) * cutting_round
        sphere = Sphere(ellipsoid)
        cost = yield from sphere.attempt(self._state, budget)
        if cost == 0:
            self._node.close(Reason("sphere", ellipsoid.multipliers._replace(order=sphere.order)))
        return max(cost, 1.0)

    def _round(self, certifier: Certifier, effort: Effort) -> Search:
        node = self._node
        if not (yield from certifier.descend(effort, node.bound - node.target)):
            self.certifier = self._iterate = None
            return
        yield from tabu.polish(node.selection, self._state, certifier.relaxation.alignment, _TABU_PATIENCE)
        yield from certifier.certify()
        if certifier.ellipsoid is not None:
            yield from self._apply(certifier.ellipsoid, fix_any=certifier.weak_reference)
        if certifier.diverged:
            self.certifier = self._iterate = None

    def _apply(self, ellipsoid: Ellipsoid, fix_any: bool) -> Search:
        """`fix_any` is for a weak reference, which even a few more fixed vertices make much firmer."""
        node, selection = self._node, self._node.selection
        assert ellipsoid.selection is selection
        reason = Reason("ellipsoid", ellipsoid.multipliers)
        if selection.m > _MOST_SPHERE_VERTICES:  # too many to list, so only its first point is looked at
            self._state.best.offer(selection, selection.largest(ellipsoid.centre))
        # Rounding down is safe, since values are integers; and then adding the base is exact.
        node.limit(selection.base + np.floor(ellipsoid.bound), reason)
        yield 0.0  # so that the bound is reported, and a stop is noticed, between two factorisations
        least = _WORTH_FIXING * selection.m
        if not node.closed and self._state.tactics.fixing and ellipsoid.most_fixings(node.target) > least:
            fixings = ellipsoid.fixings(node.target)
            yield factoring_work(selection.m)
            if np.count_nonzero(fixings) > (0 if fix_any else least):
                self.fix(fixings, reason)

    def _relax(self) -> Certifier:
        if self.certifier is None:
            node, iterate = self._node, self._iterate
            outgrown = node.selection.high >= _PRODUCTS_DROPPED_FROM * node.selection.m
            if iterate is None or (iterate.products.size and outgrown):
                node.selection = node.selection.smaller_side()
                products = self._wants_products()
                rank = likely_rank(node.selection, _RANK_WITH_PRODUCTS) if products else PLAIN_RANK
                iterate = first_iterate(node.selection, rank, self._state.rng, products)
            self.certifier = Certifier(LowRank(node.selection, iterate), self._state.best)
            self._iterate = None
        return self.certifier

    def _wants_products(self) -> bool:
        tactics, selection = self._state.tactics, self._node.selection
        return tactics.products and (
            selection.lopsided or selection.minority <= tactics.products_up_to * selection.m
        )
