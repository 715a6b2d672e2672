"""Large graphs with a clear optimum: search the weak vertices, and show by one test that no others move."""

import math
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

import numpy as np

from exactml.base.arrays import Mask
from exactml.solver.core.graph import stored_sparse
from exactml.solver.core.schedule import Search, Steps
from exactml.solver.core.selection import Selection
from exactml.solver.core.state import SearchState
from exactml.solver.core.swaps import offer_swaps
from exactml.solver.prove.margins import Ball, Confined, Margins
from exactml.solver.prove.spectral import positive_definite
from exactml.solver.search.node import Node
from exactml.solver.suggest.weakness import Weakness, product_work, reference_set

General = Callable[[Selection, SearchState], Search]

_LEAST_DEGREE = 6  # on average: a margin has to exceed twice the root of the degree
_MOST_DENSITY = 0.1
_LEAST_SHARE = 0.02  # of the vertices, on the smaller side
_SPARE_STEPS = 2  # more than a random graph takes to reach half of its vertices
_STRAINS = (0.24, 0.32, 0.18, 0.5)  # in the order of trying
_MOST_NEEDS = 4  # splits at one strain
_MOST_REFERENCES = 3
_CORE_WORK = 3e6  # for all the searches of weak vertices together, beside that of so many products:
_CORE_PRODUCTS = 200
_NEARLY_EVEN = 0.42  # the smaller side's share, from which a cut's mirror image is a rival


def search(selection: Selection, state: SearchState, general: General) -> Steps[bool]:
    """Return whether the proof is complete. If it is not, nothing has been ruled out."""
    settings = state.settings
    if not (
        state.tactics.spectral and settings.presolve and settings.engine != "cpsat" and selection.minority > 1
    ):
        return False
    if (least := state.tactics.spectral_from) and not (
        selection.m >= least and (yield from _expands(selection))
    ):
        return False
    selection = stored_sparse(selection)
    reference = yield from reference_set(selection, _incumbent(selection, state), state.rng)
    if settings.local_search:
        state.best.offer(selection, reference)
        yield product_work(selection)
    complete = yield from _Attempt(selection, state, general, reference).prove()
    state.randomised |= complete
    return complete


def _incumbent(selection: Selection, state: SearchState) -> Mask:
    return (state.best.found[0].solution != selection.anchor)[selection.free]


def _expands(selection: Selection) -> Steps[bool]:
    """Meshes, hubs and small sets are better left to the other searches at once."""
    m, pairs = selection.m, selection.pairs
    if selection.minority < _LEAST_SHARE * m or pairs.centre:
        return False
    if not _LEAST_DEGREE <= (degree := 2 * pairs.edge_count / m) <= _MOST_DENSITY * m:
        return False
    counts = np.diff(pairs.rows.indptr)
    if 2 * np.count_nonzero(counts > degree / 2) < m:
        return False
    reached = np.arange(m) == counts.argmax()
    for _ in range(_SPARE_STEPS + math.ceil(math.log(m, degree))):
        reached[pairs.rows[reached].indices] = True
        yield product_work(selection)
        if np.count_nonzero(reached) * degree > 2 * m:
            return True
    return False


class _Attempt:
    def __init__(self, selection: Selection, state: SearchState, general: General, reference: Mask) -> None:
        self._selection = selection
        self._state = state
        self._general = general
        self._reference = reference
        self._core_work = _CORE_WORK + _CORE_PRODUCTS * product_work(selection)  # what is left of it

    def prove(self) -> Steps[bool]:
        for _ in range(_MOST_REFERENCES):
            if self._state.settings.local_search:
                yield from offer_swaps(self._selection, self._state.best, self._reference)
            for ball in self._balls():
                if not (yield from self._close(ball)):
                    break
            else:
                return True
            if not self._is_outdated():
                break
            self._reference = _incumbent(self._selection, self._state)
        return False

    def _is_outdated(self) -> bool:
        selection = self._selection
        return selection.value(_incumbent(selection, self._state)) > selection.value(self._reference)

    def _balls(self) -> list[Ball]:
        """Between them they hold every solution, or its mirror image."""
        selection, reference = self._selection, self._reference
        m, size = selection.m, int(np.count_nonzero(reference))
        if self._state.best.has_mirror_images(selection):
            return [Ball(reference, m // 2)]
        is_cut = 2 * np.count_nonzero(2 * selection.vertex + selection.degree) < m
        if is_cut and selection.minority >= _NEARLY_EVEN * m:
            return [Ball(reference, m // 2), Ball(~reference, m - m // 2 - 1)]
        return [Ball(reference, min(m, size + selection.high, 2 * m - size - selection.low))]

    def _close(self, ball: Ball) -> Steps[bool]:
        state, selection, need = self._state, self._selection, 0.0
        for strain in _STRAINS:
            weakness = Weakness(selection, ball, strain)
            for _ in range(_MOST_NEEDS):
                if (split := (yield from weakness.split(need))) is None:
                    break
                margins = Margins(selection, split)
                yield 3 * product_work(selection)
                if not (yield from self._search_weak(margins)):
                    return False
                target = state.best.target(selection)
                if margins.need(target) <= need:
                    stiffening = weakness.stiffening(margins, need)
                    if (yield from positive_definite(margins.form(stiffening, target), state.threads)):
                        state.announce(Confined(selection, split, stiffening, target))
                        return True
                    break
                if target == -math.inf or (not need and self._is_outdated()):
                    return False
                need = margins.need(target)
        return False

    def _search_weak(self, margins: Margins) -> Steps[bool]:
        """Offer every solution that matters and moves no firm vertex. False if that takes too long."""
        selection, state = self._selection, self._state
        if margins.ceiling < (target := state.best.target(selection)):
            return True
        own = state.apart(margins.ceiling, 1)
        own.tactics = replace(state.tactics, spectral=False)
        if (node := Node(selection.fix(margins.fixings(target)), own)).closed:
            return True
        with closing(self._general(node.selection, own)) as core:
            for work in core:
                self._core_work -= work
                if self._core_work < 0:
                    return False
                yield work
        state.absorb(own)
        return True
