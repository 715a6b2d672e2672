"""Ways to make a search rely on one of its means alone, and a small world in which to check it."""

from dataclasses import fields, replace
from itertools import combinations

import numpy as np

from exactml.engines.node import Tactics
from exactml.engines.selection import Selection
from exactml.engines.state import Precision, SearchState

NOTHING = Tactics(**{field.name: False for field in fields(Tactics)})
TACTICS = {
    "everything": Tactics(),
    "branching": NOTHING,
    "doll": replace(NOTHING, doll=True),
    "peeling": replace(NOTHING, peeling=True),
    "greedy": replace(NOTHING, greedy=True, fixing=True),
    "fixing": replace(NOTHING, fixing=True),
    "sphere": replace(NOTHING, sphere=True),
    "cuts": replace(NOTHING, cuts=True, fixing=True),
    "products": replace(NOTHING, products=True, cuts=True, fixing=True),
    "relaxations": Tactics(doll=False, peeling=False),
}


def random_selection(rng, m, k):
    spread = rng.choice([1, 3, 100, 10**9])
    pair = np.triu(rng.integers(-spread, spread + 1, (m, m)) * (rng.random((m, m)) < rng.uniform(0.3, 1)), 1)
    vertex = rng.integers(-spread, spread + 1, m) * rng.integers(3)
    return Selection.whole((pair + pair.T).astype(float), vertex.astype(float), k)


def enumerated(selection):
    """Every solution as a row of Booleans, and its value."""
    sets = np.array(list(combinations(range(selection.m), selection.k)), dtype=int)
    chosen = np.zeros((len(sets), selection.m), dtype=bool)
    np.put_along_axis(chosen, sets, True, axis=1)
    values = chosen @ selection.vertex + ((chosen @ selection.pair) * chosen).sum(axis=1) / 2
    return chosen, selection.base + values


class Collector(SearchState):
    """Holds the target still and notes every offer, so that a search has to list all that reach it."""

    def __init__(self, n, target, seed=0):
        super().__init__(Precision(np.zeros(n), 0.0, 0.0), None, local_search=False, seed=seed)
        self._target = target
        self.offers = set()

    def target(self, selection):
        return self._target

    def offer(self, selection, chosen):
        assert chosen.sum() == selection.k
        self.offers.add(selection.lift(chosen).tobytes())
        return False

    def missed(self, chosen, values):
        return [row for row in chosen[values >= self._target] if row.tobytes() not in self.offers]
