"""Branch and price: settle the worthiest part, for each part that could be it, until a bisection is left.

Under any prices, the worths of a solution's q parts add up to its value - base + Σ prices. Call that sum, for
a solution at the target, the *need*. Then its worthiest part is worth at least need / q. If no part is worth
more than z, its value is at most q z + base - Σ prices, and each of its parts is worth at least
need - (q - 1) z.
"""

import math
import threading
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import NamedTuple

import numpy as np

from exactml.base.arrays import Floats, Mask
from exactml.problems.partition import Numbered
from exactml.solver.core.schedule import Search, Steps
from exactml.solver.core.selection import Fixings
from exactml.solver.core.state import SearchState
from exactml.solver.parts import relay, tiling
from exactml.solver.parts.claims import Halved, Heaviest, Listed, Split, Tiled, Within
from exactml.solver.parts.division import OPEN, Division
from exactml.solver.parts.prices import Tuner, first_prices
from exactml.solver.parts.relay import Goal, Relay
from exactml.solver.search.frontier import RECORD_BYTES, Frontier, Lease

_HAIR = 0.05  # of a weight: a list that would be complete so little further down is taken that far at once
_DEEPER_UP_TO = 300  # columns: past that, a list that is complete for an exact cover would be far too long
_LEAST_CHILD_WORK = 2000
_CHILD_WORK = 0.15  # of settling one column, as a share of the list's, for each (parts - 3)²


class Rest(NamedTuple):
    """The solutions that have these parts, each as the worthiest when it was settled.

    With `fixings`, those whose worthiest other part has them.
    """

    bound: float
    settled: Numbered
    prices: Floats | None = None  # of the open vertices. Without fixings, only a start
    fixings: Fixings | None = None
    tried_at: float | None = None  # the target at which its list was last too long

    @property
    def nbytes(self) -> int:
        return RECORD_BYTES + 10 * len(self.settled)


class _Priced(NamedTuple):
    """A division's worths, in terms of its values."""

    division: Division
    prices: Floats
    goal: Goal

    @property
    def need(self) -> float:
        return self.goal.target - self.division.base + float(self.prices.sum())

    @property
    def share(self) -> float:
        """The least that the worthiest part can be worth."""
        need = self.need
        return -(-need // self.division.parts) if math.isfinite(need) else need

    def least(self, greatest: float) -> float:
        """The least that any part can be worth."""
        return self.need - (self.division.parts - 1) * greatest

    def bound(self, greatest: float) -> float:
        return self.division.parts * greatest + self.division.base - float(self.prices.sum())


class _Listing(NamedTuple):
    listed: Listed
    complete: bool
    work: float


class Tree:
    def __init__(
        self, top: Division, goal: Goal, state: SearchState, records: list[Rest] | None = None
    ) -> None:
        """`records` are those of an earlier frontier on the same division, to go on from."""
        self._top, self._goal, self._state = top, goal, state
        whole = Rest(math.inf, np.full(top.m, OPEN, np.int8))
        self.frontier = Frontier([whole] if records is None else records, state.tactics.open_bytes)

    def search(self) -> Search:
        """One thread's part."""
        with closing(self.frontier.search(self._explore)) as steps:
            for work in steps:
                self._state.prove(float(np.floor(self.frontier.bound / self._goal.unit)))
                yield work

    def _explore(self, lease: Lease[Rest]) -> Steps[list[Rest]]:
        record, goal = lease.record, self._goal
        if record.bound < goal.target:
            return []
        division = self._top.without(record.settled)
        self._state.nodes += 1
        yield 100 + division.pairs.values.size / 300
        if division.parts == 2:
            yield from self._halve(division, lease)
            return []
        if record.fixings is not None:
            assert record.prices is not None
            priced = _Priced(division, record.prices, goal)
            listed, complete, _ = yield from self._list(priced, lambda: priced.share, lease)
            return self._heaviest(priced, listed, lease) if complete else self._split(priced, listed, lease)
        incumbent = goal.incumbent
        with closing(self._price(division, lease)) as steps:
            try:
                while division is not self._top or goal.incumbent is incumbent:
                    yield next(steps)
            except StopIteration as end:
                return end.value
        return [record._replace(bound=lease.bound)]  # prices that suit the better solution will be quicker

    def _price(self, division: Division, lease: Lease[Rest]) -> Steps[list[Rest]]:
        record, goal, tactics = lease.record, self._goal, self._state.tactics
        prices, greatest = np.zeros(division.m), math.inf
        if tactics.pricing:
            centre = division.lowered(goal.incumbent)
            afresh = record.prices is None or (centre is not None and division is self._top)
            prices = first_prices(division, centre) if afresh or record.prices is None else record.prices
            tuner = Tuner(division, centre, self._state.rng)
            prices = yield from tuner.tuned(prices, goal.target)
            greatest = tuner.greatest
        priced = _Priced(division, prices, goal)
        depth = float(np.ceil(priced.share - priced.least(greatest)))
        if not (tactics.covering and 0 < depth < _HAIR * np.abs(division.pairs.sample()).mean()):
            depth = 0
        listed, complete, work = yield from self._list(priced, lambda: priced.share - depth, lease)
        if not complete:
            if record.tried_at is not None and record.tried_at >= goal.target:
                return self._split(priced, listed, lease)
            # A better target would shorten the list, so look for one behind the worthiest part first.
            again = record._replace(bound=lease.bound, prices=prices, tried_at=goal.target)
            return [again, self._behind(priced, listed.columns[0], lease.bound, record)]
        count = np.count_nonzero(listed.worths >= priced.share)
        if tactics.covering and count:
            least, whole = priced.least(listed.worths[0]), listed
            if least < listed.floor and 3 < division.parts <= count <= _DEEPER_UP_TO:
                budget = count * (_LEAST_CHILD_WORK + work * _CHILD_WORK * (division.parts - 3) ** 2)
                whole, complete, _ = yield from self._list(priced, lambda: least, lease, budget)
            if complete and least >= whole.floor:
                yield from tiling.search(whole, goal, lambda: priced.need)
                self._state.announce(Tiled(whole, goal.target))
                return []
        return self._heaviest(priced, listed, lease)

    def _list(
        self, priced: _Priced, floor: Callable[[], float], lease: Lease[Rest], budget: float = math.inf
    ) -> Steps[_Listing]:
        """The parts that are worth `floor`, which may rise, and whether that is all of them."""
        division, state, fixings = priced.division, self._state, lease.record.fixings
        met: dict[bytes, tuple[float, Mask]] = {}
        greatest, lock = -math.inf, threading.Lock()

        def take(part: Mask, worth: float) -> bool:
            nonlocal greatest
            with lock:  # an update lost to another thread would make the bound too low
                greatest = max(greatest, worth)
            met[np.packbits(part).tobytes()] = worth, part
            return False

        def limit(unlisted: float) -> None:
            lease.bound = min(lease.bound, priced.bound(max(unlisted, greatest, floor() - 1)))

        selections = division.one_part(priced.prices, fixings)
        most = max(1, min(state.tactics.most_columns, state.tactics.open_bytes // lease.record.nbytes))
        listing = Relay(division.m, floor, take, most + 1)
        complete = True
        spent = 0.0
        placed = partial(Within, division, priced.prices, met)
        with closing(relay.search(selections, listing, state, self._threads(lease), limit, placed)) as steps:
            for work in steps:
                yield work
                spent += work
                if spent > budget or len(met) > most:
                    complete = False
                    break
        found = sorted(met.values(), key=lambda entry: -entry[0])
        columns = np.array([part for _, part in found], dtype=bool).reshape(len(found), division.m)
        worths = np.array([worth for worth, _ in found])
        listed = Listed(division, priced.prices, fixings, floor(), selections, columns, worths)
        if complete:
            limit(-math.inf)
            state.announce(listed)
        return _Listing(listed, complete, spent)

    def _heaviest(self, priced: _Priced, listed: Listed, lease: Lease[Rest]) -> list[Rest]:
        count = int(np.count_nonzero(listed.worths >= priced.share))
        self._state.announce(Heaviest(listed, self._goal.target, count))
        return [
            self._behind(priced, listed.columns[place], min(lease.bound, priced.bound(worth)), lease.record)
            for place, worth in reversed(list(enumerate(listed.worths[:count].tolist())))
        ]

    def _behind(self, priced: _Priced, part: Mask, bound: float, record: Rest) -> Rest:
        settled = record.settled.copy()
        settled[np.flatnonzero(settled == OPEN)[part]] = priced.division.parts - 1
        return Rest(bound, settled, priced.prices[~part] if priced.division.parts > 3 else None)

    def _split(self, priced: _Priced, listed: Listed, lease: Lease[Rest]) -> list[Rest]:
        """By the vertex that the nearest to half of the columns hold. They differ, so it is not fixed."""
        vertex = int(np.abs(listed.columns.mean(axis=0) - 0.5).argmin())
        self._state.announce(Split(priced.division, priced.prices, listed.fixings, vertex))
        children = []
        for sign in (-1, 1):
            fixings = (
                np.zeros(priced.division.m, np.int8) if listed.fixings is None else listed.fixings.copy()
            )
            fixings[vertex] = sign
            children.append(Rest(lease.bound, lease.record.settled, priced.prices, fixings))
        return children

    def _halve(self, division: Division, lease: Lease[Rest]) -> Search:
        goal, state = self._goal, self._state

        def take(part: Mask, _: float) -> bool:
            return goal.offer(division, part.astype(np.int8))

        def limit(bound: float) -> None:
            lease.bound = min(lease.bound, bound)

        selection = division.halves()
        halving = Relay(division.m, lambda: goal.target, take, goal.best.count)
        halving.mirrored = not division.blocked
        placed = partial(Within, division, None, {})
        yield from relay.search([selection], halving, state, self._threads(lease), limit, placed)
        state.announce(Halved(division, goal.target, selection))

    def _threads(self, lease: Lease[Rest]) -> int:
        """While the root is searched, the other threads have no record to take."""
        alone = lease.record.fixings is None and lease.record.settled.max() == OPEN
        return self._state.threads if alone else 1
