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
    greedy: bool = True
    fixing: bool = True
    sphere: bool = True
    cuts: bool = True
    products_below: float = 0.3  # impose x_i x_j ≥ 0 where k/m is at most this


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
        """Bound and fix, with no cuts and no search, for as long as that makes headway."""
        while not self.closed and not self.tiny:
            before = self.selection.m
            if self._wants_products():
                yield from self._apply_greedy()
            if self.selection.m == before and not self.closed:
                yield from self._converge()
            if self.selection.m == before and not self.closed and not self._wants_products():
                yield from self._apply_greedy()
            if self.selection.m > 0.9 * before:
                return

    def tighten(self) -> Search:
        """Add cuts, fix and enumerate, until the node is closed or branching promises more."""
        gaps: list[float] = []
        least_rounds = T.rounds if self._has_cuts() else T.rootrounds
        while not self.closed:
            if self.tiny:
                yield from doll.search(self.selection, self._state)
                self.bound = -math.inf
                return
            if self._ellipsoid and (yield from self._enumerate(self._ellipsoid)):
                return
            if len(gaps) > max(least_rounds, 2):
                gain = (gaps[-3] - gaps[-1]) / 2
                if len(gaps) > T.maxrounds or gaps[-1] > T.ratio * max(gain, 0):
                    return
            fresh = self.iterate is None
            relaxation = self._relax()
            if self._tactics.cuts and not fresh:
                if not self._has_cuts():
                    relaxation.widen(self._rank(T.crank), self._state.rng)
                elif len(gaps) % T.refit == 0:
                    relaxation.fit_rank(self._state.rng)
                yield relaxation.separate(self._state.rng)
            yield from self._round(relaxation, T.cupd, T.cits, 1.0)
            gaps.append(relaxation.selection.base + relaxation.estimate - self._state.target(self.selection))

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
        if T.branch == 3 and self._ellipsoid:
            score = (1 - alignment**2) / self._ellipsoid.variances
        if T.branch == 4 and self._relaxation:
            score = (1 - alignment**2) * self._relaxation._curvature[1:]
        vertex = int(np.argmax(score))
        return vertex, 1 if alignment[vertex] > 0 else -1

    def _converge(self) -> Search:
        """Improve the relaxation as it stands, until it closes the node, shrinks it or stalls."""
        selection = self.selection
        products = self._wants_products()
        firmness, excess = 1.0, math.inf
        for _ in range(T.pre):
            relaxation = self._relax()
            yield from self._round(relaxation, *((T.nupd, T.nits) if products else (T.pupd, T.pits)), firmness)
            if self.closed or self.selection.m <= 0.9 * selection.m:
                return
            last_excess, excess = excess, self.bound - self._state.target(self.selection)
            converged = self._gap(relaxation) > T.conv * excess
            if converged and not (products and excess < T.nconv * last_excess):
                return
            firmness *= T.decay

    def _round(self, relaxation: LowRank, updates: int, iterations: int, firmness: float) -> Search:
        selection, state = self.selection, self._state
        cushion = self._cushion(relaxation)
        self._round_work = 0.0
        for work in relaxation.improve(updates, iterations, cushion, firmness):
            self._round_work += work
            yield work
        if not math.isfinite(relaxation.estimate):
            self._relaxation = self._iterate = None
            return
        yield tabu.polish(selection, state, relaxation.alignment, patience=T.tabu)
        self._ellipsoid = ellipsoid = yield from self._certify(relaxation, cushion)
        if ellipsoid is None:
            return
        # Rounding down is safe, since values are integers; and then adding the base is exact.
        self.bound = min(self.bound, selection.base + np.floor(ellipsoid.bound))
        if T.log:
            tg = state.target(selection); sd = relaxation.unit * 8 / selection.m**.5
            print(f"m {selection.m} k {selection.k} r {len(relaxation.iterate.vectors)} cuts {relaxation.iterate.cuts.size} gap {self._gap(relaxation)/sd:.2f} bound {(selection.base + ellipsoid.bound - tg)/sd:.2f} eps {cushion/relaxation.unit:.3f} shift {self._shift/relaxation.unit:.3f} res {relaxation.residual/relaxation.unit:.3f} spread {relaxation.spread:.1f} work {self._round_work:.0f}")
        if not self.closed and self._tactics.fixing:
            fixings = ellipsoid.fixings(state.target(selection) - selection.base)
            yield 30 + selection.m**3 / 35_000
            if np.count_nonzero(fixings) > T.fixmin * selection.m:
                self._fix(fixings)

    def _cushion(self, relaxation: LowRank) -> float:
        """As much as costs the bound a fraction of its gap, or of a typical weight if that is more."""
        most = relaxation.unit * T.epsmax
        if self._has_cuts():
            return min(most, T.thetac * (self.bound - self._state.target(self.selection)) / relaxation.spread)
        if not math.isfinite(relaxation.estimate):
            return most if self._wants_products() else relaxation.unit * T.eps0
        typical = 8 * relaxation.unit / math.sqrt(self.selection.m)
        return min(most, max(T.theta * self._gap(relaxation), T.abs * typical) / relaxation.spread)

    def _certify(self, relaxation: LowRank, cushion: float) -> Steps[Ellipsoid | None]:
        """Raise y until S is positive definite and its centre is no longer than a sign vector."""
        m = self.selection.m
        quadratic = relaxation.quadratic()
        extra = max((T.resc if self._has_cuts() else T.res) * relaxation.residual, 1e-5 * relaxation.unit)
        shift = max(cushion, extra)
        if self._gap(relaxation) < 0:
            shift = max(min(shift, -0.8 * self._gap(relaxation) / relaxation.spread), extra / 2)
        for _ in range(_MOST_SHIFTS):
            self._shift = shift
            ellipsoid = enclose(quadratic, relaxation.diagonal + shift)
            yield 100 + m**2 / 300 + m**3 / 55_000
            if ellipsoid and ellipsoid.centre @ ellipsoid.centre < 1.02 * m:
                return ellipsoid
            shift *= T.ladder
        return None

    def _enumerate(self, ellipsoid: Ellipsoid) -> Steps[bool]:
        """Close the node by listing the ellipsoid, if that looks cheaper than going on."""
        state = self._state
        if not self._tactics.sphere or self.selection.m > _MOST_SPHERE_VERTICES:
            return False
        m = self.selection.m
        if (self.bound - state.target(self.selection)) > (T.spherec if self._has_cuts() else T.spherep) * self._relaxation.unit * 8 / m**0.5:
            return False
        sphere = Sphere(self.selection, ellipsoid)
        yield sphere.work
        budget = T.sphere * (self._round_work + 1000)
        expected = sphere.expected_work(state)
        if T.log: print(f"   sphere {expected:.3g} budget {budget:.0f}")
        if expected <= budget:
            complete = yield from within(sphere.search(state), 4 * budget)
        elif not state.local_search or len(state.found) < state.count:
            # Its first leaves are good solutions, and there is no other source of them.
            complete = yield from within(sphere.search(state), budget / 4)
        else:
            return False
        if complete:
            self.bound = -math.inf
        return complete

    def _apply_greedy(self) -> Search:
        if self._tactics.greedy:
            selection = self.selection
            bound, fixings = greedy.bound_and_fixings(selection, self._state.target(selection))
            self.bound = min(self.bound, bound)
            if not self.closed and self._tactics.fixing and fixings.any():
                self._fix(fixings)
            yield 50 + selection.m**2 / 150

    def _relax(self) -> LowRank:
        if self._relaxation is None:
            products = self._wants_products()
            if self._iterate is None or (products and not self._iterate.products.size and not self._has_cuts()):
                self.selection = self.selection.smaller_side()
                rank = self._rank(T.nrank) if products else T.prank
                self._iterate = lowrank.first_iterate(self.selection, rank, self._state.rng, products)
            elif self._iterate.products.size and 2 * self.selection.k > T.drop * self.selection.m:
                self._iterate = lowrank.first_iterate(self.selection, T.prank, self._state.rng)
            self._relaxation = LowRank(self.selection, self._iterate)
        return self._relaxation

    def _rank(self, factor: float) -> int:
        m, k = self.selection.m, self.selection.minority
        return 8 * math.ceil(min(factor * math.sqrt(m), T.maxrank) / 8)

    def _has_cuts(self) -> bool:
        return self.iterate is not None and len(self.iterate.cuts.multipliers) > 0

    def _wants_products(self) -> bool:
        return self.selection.minority <= T.below * self.selection.m

    def _gap(self, relaxation: LowRank) -> float:
        return self.selection.base + relaxation.estimate - self._state.target(self.selection)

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
