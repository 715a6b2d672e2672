"""Ways to make a search rely on one of its means alone, and a small world in which to check it."""

from dataclasses import fields, replace

import numpy as np
import pytest

from exactml.solver.core.selection import Selection
from exactml.solver.core.solutions import Precision, Solutions
from exactml.solver.core.state import SearchState
from exactml.solver.settings import Settings, Tactics
from exactml.weights import Dense

NOTHING = Tactics(**{field.name: False for field in fields(Tactics) if field.type is bool}, splitting=False)
TACTICS = {
    "everything": Tactics(),
    "branching": NOTHING,
    "doll": replace(NOTHING, doll=True, splitting=True),
    "peeling": replace(NOTHING, peeling=True, splitting=True),
    "greedy": replace(NOTHING, greedy=True, fixing=True),
    "fixing": replace(NOTHING, fixing=True),
    "sphere": replace(NOTHING, sphere=True),
    "cuts": replace(NOTHING, cuts=True, fixing=True),
    "products": replace(NOTHING, products=True, cuts=True, fixing=True),
    "splitting": replace(NOTHING, splitting=True, fixing=True),
    "relaxations": Tactics(doll=False, peeling=False),
    "flow": replace(NOTHING, sparse_only=True),
    "contraction": replace(NOTHING, sparse_only=True, contraction=True, group_edges=1),
    "cores": replace(NOTHING, sparse_only=True, cores=True),
    "sparse": Tactics(sparse_only=True, group_edges=1),
    "sparse splitting": Tactics(sparse_only=True, monotone=False, splitting=True),
}
DENSE_TACTICS = [name for name, tactics in TACTICS.items() if not tactics.sparse_only]
both_ways = pytest.mark.parametrize("ranged", [False, True], ids=["one size", "a range"])


def random_selection(rng, m, k):
    spread = rng.choice([1, 3, 100, 10**9])
    pair = np.triu(rng.integers(-spread, spread + 1, (m, m)) * (rng.random((m, m)) < rng.uniform(0.3, 1)), 1)
    vertex = rng.integers(-spread, spread + 1, m) * rng.integers(3)
    return Selection.whole(Dense((pair + pair.T).astype(float)), vertex.astype(float), k)


def enumerated(selection):
    """Every solution as a row of Booleans, and its value."""
    chosen = np.arange(1 << selection.m)[:, None] >> np.arange(selection.m) & 1 > 0
    chosen = chosen[np.isin(chosen.sum(axis=1), selection.sizes)]
    values = chosen @ selection.vertex + ((chosen @ selection.pair) * chosen).sum(axis=1) / 2
    return chosen, selection.base + values


class Collector(Solutions):
    """Holds the target still and notes every offer, so that a search has to list all that reach it."""

    wants_one_value = False

    def __init__(self, n, target):
        super().__init__(Precision(np.zeros(n), 0.0, 0.0), None)
        self._target = target
        self.offers = set()

    def target(self, selection):
        return self._target

    def offer(self, selection, chosen, value=None):
        assert chosen.sum() in selection.sizes
        self.offers.add(selection.lift(chosen).tobytes())
        return False

    def missed(self, chosen, values):
        return [row for row in chosen[values >= self._target] if row.tobytes() not in self.offers]


def collecting(n, target, **settings):
    return SearchState(Collector(n, target), Settings(local_search=False, **settings))


def world(seed, m=14, least_k=2, ranged=False):
    """A selection, its solutions, their values, and a target that one of the best few just reaches."""
    rng = np.random.default_rng(seed)
    selection = random_selection(rng, m, int(rng.integers(least_k, m - least_k + 1)))
    if ranged:
        low, high = (int(np.clip(selection.k + way * rng.choice([1, 2, m]), 0, m)) for way in (-1, 1))
        selection = replace(selection, sizes=range(low, high + 1))
    chosen, values = enumerated(selection)
    return rng, selection, chosen, values, np.sort(values)[-rng.choice([1, 1, 2, 10])]
