"""One subproblem, and the work of closing or shrinking it."""

import math
from dataclasses import dataclass

import numpy as np

from exactml.engines import doll, greedy, lowrank, tabu
from exactml.engines.ellipsoid import Ellipsoid, enclose
from exactml.engines.lowrank import Iterate, LowRank
from exactml.engines.schedule import Search, Steps, within
from exactml.engines.selection import Fixings, Selection
from exactml.engines.sphere import Sphere
from exactml.engines.state import SearchState
from exactml.engines.tune import T

_MOST_SHIFTS = 40  # doublings of the diagonal shift before a round's multipliers are given up on
_MOST_SPHERE_VERTICES = 600  # ordering them is cubic and cannot be interrupted


@dataclass(frozen=True)
class Tactics:
    """Which means a search may use. It is complete with any of them, so each can be tested alone."""

    doll: bool = True
    peeling: bool = True
    greedy: bool = True
    fixing: bool = True
    sphere: bool = True
    cuts: bool = True
    products: bool = True


class Node:
    """`selection` holds every solution of the subproblem that still matters, and `bound` limits their values."""

    def __init__(
        self,
        selection: Selection,
        state: SearchState,
        tactics: Tactics,
        bound: float = math.inf,
        iterate: Iterate | None = None,
    ) -> None:
        self.selection = selection
        self.bound = bound
        self._state = state
        self._tactics = tactics
        self._iterate = iterate
        self._relaxation: LowRank | None = None
        self._ellipsoid: Ellipsoid | None = None
        self._round_work = 0.0
        self._settle_if_trivial()

    @property
    def closed(self) -> bool:
        return self.bound < self._state.target(self.selection) or self.bound == -math.inf

    @property
    def tiny(self) -> bool:
        """Whether the Russian-doll search is sure to be quicker than one relaxation."""
        m, k = self.selection.m, self.selection.minority
        return self._tactics.doll and (k <= 2 or (k <= 20 and math.comb(m, k) <= T.tiny))

    @property
    def iterate(self) -> Iterate | None:
        return self._relaxation.iterate if self._relaxation else self._iterate

    def presolve(self) -> Search:
        """Bound and fix the root, with no cuts and no search, for as long as that makes headway."""
        for work in self._shrink():
            self._state.prove(self.bound)
            yield work

    def _shrink(self) -> Search:
        while not self.closed and not self.tiny:
            before = self.selection
            if self._sparse(T.below):
                yield from self._apply_greedy()
            if self.selection is before and not self.closed:
                yield from self._converge()
            if self.selection.m > 0.9 * before.m and not self.closed and self._wants_products(T.below):
                yield from self._converge(products=True)
            if self.selection.m > 0.9 * before.m:
                if not self.closed and not self._sparse(T.below):
                    yield from self._apply_greedy()
                return

    def tighten(self) -> Search:
        """Add cuts, fix and enumerate, until the node is closed or branching promises more."""
        state = self._state
        gaps: list[float] = []
        least_rounds = T.rounds if self._has_cuts() else T.rootrounds
        wait = 0.0
        while not self.closed:
            if self.tiny:
                yield from doll.search(self.selection, state)
                self.bound = -math.inf
                return
            gain = max(gaps[-3] - gaps[-1], 0) / 2 if len(gaps) > 2 else math.inf
            stalled = len(gaps) > least_rounds and (len(gaps) > T.maxrounds or gaps[-1] > T.ratio * gain)
            wait -= 1
            if self._relaxation and self._ellipsoid and (wait <= 0 or (stalled and wait < T.stallwait)):
                rounds_left = T.first if gain == math.inf else min(T.most, max(T.least, gaps[-1] / (gain + 1e-300)))
                budget = rounds_left * (300 + self.selection.m**2 / 6)
                wait = T.wait * math.log((yield from self._enumerate(self._relaxation, self._ellipsoid, budget)))
            if stalled or self.closed:
                return
            fresh = self.iterate is None
            relaxation = self._relax()
            firmness = 1.0
            if gaps and gaps[-1] < 0:
                firmness = T.soft  # the relaxation is tight enough, and only its multipliers lag
                relaxation.fit_rank(state.rng)
            elif self._tactics.cuts and not fresh:
                if not self._has_cuts():
                    relaxation.widen(self._rank(T.crank), state.rng)
                elif len(gaps) % T.refit == 0:
                    relaxation.fit_rank(state.rng)
                yield relaxation.separate(state.rng)
            yield from self._round(relaxation, T.cupd, T.cits, firmness)
            gaps.append(self._gap(relaxation))

    def branching_vertex(self) -> tuple[int, int]:
        """The vertex that the relaxation is least sure of, and the sign that it leans to."""
        if self.iterate is None:
            return 0, 1
        vectors = self.iterate.vectors
        alignment = vectors[:, 0] @ vectors[:, 1:]
        score = -np.abs(alignment - T.aim)
        if T.branch == 1:
            gram = vectors[:, 1:].T @ vectors[:, 1:] - np.outer(alignment, alignment)
            score = (gram**2).sum(axis=1)
        if T.branch == 2:
            gram = vectors[:, 1:].T @ vectors[:, 1:] - np.outer(alignment, alignment)
            score = (gram**2).sum(axis=1) / (np.diag(gram) + 0.1)
        if T.branch == 3:
            cuts = self.iterate.cuts
            score = np.bincount(cuts.positions.ravel(), (np.abs(cuts.coefficients) * cuts.multipliers[:, None]).ravel(), len(alignment) + 1)[1:] * (1 - alignment**2)
        if T.branch == 4 and self._relaxation:
            score = (1 - alignment**2) * self._relaxation._curvature[1:]
        vertex = int(np.argmax(score))
        return vertex, 1 if alignment[vertex] > 0 else -1

    def _converge(self, products: bool = False) -> Search:
        """Improve the relaxation as it stands, until it closes the node, shrinks it or stalls."""
        size = self.selection.m
        if products:
            self._iterate = self._relaxation = None
        firmness, excess = 1.0, math.inf
        for _ in range(T.pre):
            relaxation = self._relax(products)
            products = relaxation.iterate.products.size > 0
            yield from self._round(relaxation, *((T.nupd, T.nits) if products else (T.pupd, T.pits)), firmness)
            if self.closed or self.selection.m <= 0.9 * size:
                return
            last_excess, excess = excess, self.bound - self._state.target(self.selection)
            converged = self._gap(relaxation) > T.conv * excess
            if converged and not (products and excess < T.nconv * last_excess):
                return
            firmness *= T.decay

    def _round(self, relaxation: LowRank, updates: int, iterations: int, firmness: float) -> Search:
        selection, state = self.selection, self._state
        self._ellipsoid = None
        spent = 0.0
        while True:
            cushion = self._cushion(relaxation)
            for work in relaxation.improve(updates, iterations, cushion, firmness):
                spent += work
                yield work
            if not math.isfinite(relaxation.estimate):
                self._relaxation = self._iterate = None
                return
            if spent > T.amort * _factor_work(selection.m) or relaxation.residual * math.sqrt(selection.m) < T.settle * relaxation.unit:
                break
        yield tabu.polish(selection, state, relaxation.alignment, patience=T.tabu)
        shift = self._first_shift(relaxation, cushion)
        self._ellipsoid = ellipsoid = yield from self._certify(relaxation, shift)
        if ellipsoid is None:
            return
        # Rounding down is safe, since values are integers; and then adding the base is exact.
        self.bound = min(self.bound, selection.base + np.floor(ellipsoid.bound))
        if T.log:
            tg = state.target(selection); sd = relaxation.typical_weight
            print(f"m {selection.m} k {selection.k} r {len(relaxation.iterate.vectors)} cuts {relaxation.iterate.cuts.size} P {int(relaxation.iterate.products.size>0)} gap {self._gap(relaxation)/sd:.2f} bound {(selection.base + ellipsoid.bound - tg)/sd:.2f} eps {cushion/relaxation.unit:.4f} shift {shift/relaxation.unit:.4f} {self._shift/relaxation.unit:.4f} res {relaxation.residual/relaxation.unit:.4f} spread {relaxation.spread:.1f} work {spent:.0f}")
        target = state.target(selection) - selection.base
        least = T.fixmin * selection.m
        if not self.closed and self._tactics.fixing and ellipsoid.most_fixings(target) > least:
            fixings = ellipsoid.fixings(target)
            yield _factor_work(selection.m)
            if np.count_nonzero(fixings) > least:
                self._fix(fixings)

    def _cushion(self, relaxation: LowRank) -> float:
        """As much as costs the bound a fraction of its gap, or of a typical weight if that is more."""
        m = self.selection.m
        most = min(relaxation.unit * T.epsmax, T.coup * relaxation.hold / m)
        if self._has_cuts():
            return min(most, T.thetac * (self.bound - self._state.target(self.selection)) / relaxation.spread)
        if not math.isfinite(relaxation.estimate):
            return relaxation.unit * T.epsmax if relaxation.iterate.products.size else min(most, relaxation.unit * T.eps0)
        return min(most, max(T.theta * self._gap(relaxation), T.abs * relaxation.typical_weight) / relaxation.spread)

    def _first_shift(self, relaxation: LowRank, cushion: float) -> float:
        residual = relaxation.residual
        extra = (T.resc if self._has_cuts() else T.res) * residual * min(1, residual / (T.res2 * relaxation.unit))
        extra = max(extra, 1e-6 * relaxation.unit)
        shift = max(cushion, extra)
        if self._gap(relaxation) < 0:
            return max(min(shift, -0.8 * self._gap(relaxation) / relaxation.spread), extra / 2)
        return shift

    def _certify(self, relaxation: LowRank, shift: float) -> Steps[Ellipsoid | None]:
        """Raise y until S is positive definite and its centre is no longer than a sign vector."""
        m = self.selection.m
        quadratic = relaxation.quadratic()
        for _ in range(_MOST_SHIFTS):
            self._shift = shift
            ellipsoid = enclose(quadratic, relaxation.diagonal + shift)
            yield _factor_work(m)
            if ellipsoid and ellipsoid.centre @ ellipsoid.centre < T.long * m:
                return ellipsoid
            shift = max(T.ladder * shift, 0 if ellipsoid else T.jump * relaxation.residual)
        return None

    def _enumerate(self, relaxation: LowRank, ellipsoid: Ellipsoid, budget: float) -> Steps[float]:
        """Close the node by listing an ellipsoid, if that fits the budget. Return the cost, in budgets."""
        selection, state = self.selection, self._state
        if not self._tactics.sphere or selection.m > _MOST_SPHERE_VERTICES:
            return math.inf
        # A rounder ellipsoid is larger, but quicker to list.
        gap = ellipsoid.bound + selection.base - state.target(selection)
        extra = min((T.roundc if self._has_cuts() else T.roundp) * gap / relaxation.spread, relaxation.unit)
        rounder = enclose(relaxation.quadratic(), relaxation.diagonal + self._shift + extra) if extra else None
        sphere = Sphere(selection, rounder or ellipsoid)
        yield sphere.work
        expected = sphere.expected_work(state)
        if T.log: print(f"   sphere {expected:.3g} budget {budget:.0f}")
        if expected <= budget:
            allowed = T.over * budget
        elif not state.local_search or len(state.found) < state.count:
            allowed = budget / 4  # its first leaves are good solutions, and there is no other source of them
        else:
            return expected / budget
        if (yield from within(sphere.search(state), allowed)):
            self.bound = -math.inf
        return max(expected / budget, 10)

    def _apply_greedy(self) -> Search:
        if self._tactics.greedy:
            selection = self.selection
            bound, fixings = greedy.bound_and_fixings(selection, self._state.target(selection))
            self.bound = min(self.bound, bound)
            if not self.closed and self._tactics.fixing and fixings.any():
                self._fix(fixings)
            yield 50 + selection.m**2 / 300

    def _relax(self, products: bool = False) -> LowRank:
        if self._relaxation is None:
            iterate = self._iterate
            if iterate and iterate.products.size and 2 * self.selection.k > T.drop * self.selection.m:
                iterate = None
            if iterate is None:
                self.selection = self.selection.smaller_side()
                products = products or self._wants_products(T.atonce)
                rank = self._rank(T.nrank) if products else T.prank
                iterate = lowrank.first_iterate(self.selection, rank, self._state.rng, products)
            self._relaxation = LowRank(self.selection, iterate)
        return self._relaxation

    def _rank(self, factor: float) -> int:
        return 8 * math.ceil(min(factor * math.sqrt(self.selection.m), T.firstrank) / 8)

    def _has_cuts(self) -> bool:
        return self.iterate is not None and self.iterate.cuts.size > 0

    def _sparse(self, share: float) -> bool:
        return self.selection.minority <= share * self.selection.m

    def _wants_products(self, share: float) -> bool:
        has_them = self.iterate is not None and self.iterate.products.size > 0
        return self._tactics.products and self._sparse(share) and not has_them

    def _gap(self, relaxation: LowRank) -> float:
        return relaxation.selection.base + relaxation.estimate - self._state.target(self.selection)

    def _fix(self, fixings: Fixings) -> None:
        self._iterate = self.iterate and self.iterate.fix(fixings)
        self._relaxation = self._ellipsoid = None
        self.selection = self.selection.fix(fixings)
        self._settle_if_trivial()

    def _settle_if_trivial(self) -> None:
        selection = self.selection
        if selection.minority == 0:
            self._state.offer(selection, np.full(selection.m, selection.k > 0))
        if selection.minority <= 0:
            self.bound = -math.inf


def _factor_work(m: int) -> float:
    return 60 + m**2 / 500 + m**3 / 100_000
