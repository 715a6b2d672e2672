"""Small random partitions, an oracle that shares no code with the solver, and each means alone."""

from dataclasses import replace
from fractions import Fraction
from functools import cache
from itertools import combinations
from math import ceil

import numpy as np

import exactml
from exactml.solver.settings import Tactics
from tests.cases import ALL_KINDS, GRAPH_KINDS, Oracle, random_graph_problem
from tests.solver.means import TACTICS

PLANTED = ["planted integers", "planted normal"]
EVERY_KIND = [*ALL_KINDS, *GRAPH_KINDS, *PLANTED]

_BARE = Tactics(spectral=False, pricing=False, covering=False)
MEANS = {
    "everything": Tactics(),
    "settling": _BARE,
    "prices": replace(_BARE, pricing=True),
    "tiling": replace(_BARE, pricing=True, covering=True),
    "splitting": replace(_BARE, pricing=True, most_columns=2),
    "blocks": replace(_BARE, spectral=True),
    "split blocks": Tactics(most_columns=1),
    "relaxations": TACTICS["relaxations"],
    "sparse": TACTICS["sparse"],
}


def planted(n, parts, strength, rng):
    truth = rng.permutation(n) % parts
    weights = np.triu(rng.normal(size=(n, n)) + strength * (truth[:, None] == truth), 1)
    return weights + weights.T


def random_partition(kind, n, parts, imbalance, rng):
    if kind in GRAPH_KINDS:
        weights = random_graph_problem(kind, n, rng).weights
    elif kind in PLANTED:
        weights = planted(n, parts, rng.uniform(1.5, 6), rng)
        weights = np.rint(30 * weights) if kind == "planted integers" else weights
    else:
        weights = np.triu(ALL_KINDS[kind](rng, n * n).reshape(n, n), 1)
        weights += weights.T
    return exactml.Partition(weights, parts, imbalance=imbalance)


@cache
def every_partition(vertices, parts, low, high):
    if not vertices or not parts:
        return [] if vertices or parts else [()]
    first, others = vertices[0], vertices[1:]
    return [
        ((first, *mates), *rest)
        for size in range(low, high + 1)
        for mates in combinations(others, size - 1)
        for rest in every_partition(tuple(sorted({*others} - {*mates})), parts - 1, low, high)
    ]


class PartsOracle(Oracle):
    """Merit is minus the cut."""

    def __init__(self, problem, kind):
        size = ceil(problem.n / problem.parts)
        self._sizes = problem.n // problem.parts, size
        if problem.imbalance is not None:
            self._sizes = 1, int((1 + Fraction(str(problem.imbalance))) * size)
        self._boundary = cache(self._boundary)
        super().__init__(problem, {"planted integers": "integers"}.get(kind, kind))

    def merit(self, members):
        return Fraction(-sum(self._boundary(tuple(part)) for part in members), 2 * self._scale)

    def feasible(self):
        return every_partition(tuple(range(self.problem.n)), self.problem.parts, *self._sizes)

    def ranking_faults(self, ranking, count):
        listed = [self.merit(solution.members) for solution in ranking]
        shortfalls = [best - found for best, found in zip(self.merits, listed, strict=False)]
        checks = {
            "wrong length": len(listed) == min(count, len(self.merits)),
            "repeats": len({frozenset(map(frozenset, each.members)) for each in ranking}) == len(listed),
            "not the best": max(shortfalls) <= self.tolerance,
        }
        return self.faults(ranking.result) + [fault for fault, passed in checks.items() if not passed]

    def _boundary(self, part):
        return self._table[np.ix_(part, [vertex not in part for vertex in range(self.problem.n)])].sum()

    def _is_feasible(self, members):
        low, high = self._sizes
        whole = sorted(vertex for part in members for vertex in part) == list(range(self.problem.n))
        return (
            whole and len(members) == self.problem.parts and all(low <= len(part) <= high for part in members)
        )
