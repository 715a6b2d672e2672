"""Seeded random problems with awkward weights, and an oracle that shares no code with the solver."""

from fractions import Fraction
from itertools import combinations
from math import lcm

import networkx as nx
import numpy as np
import scipy.sparse

import exactml
from exactml.weights import Sparse


def _outlier(rng, size):
    values = rng.normal(size=size)
    values[rng.integers(size)] = rng.choice([-1, 1]) * 10.0 ** rng.integers(6, 40)
    return values


def _penalties(rng, size):
    """Large, and too close in size for either to outrank the other."""
    penalties = -(10.0 ** rng.integers(9, 20)) * rng.integers(1, 3, size)
    return np.where(rng.random(size) < 0.06, penalties, rng.normal(size=size))


def _tiers(rng, size):
    """Mostly priorities of many ranks, over a few ordinary weights."""
    ranks = rng.choice([-1, -1, 1], size) * 10.0 ** (20 * rng.integers(1, 12, size))
    return np.where(rng.random(size) < 0.9, ranks, rng.normal(size=size))


def _multiples(rng, size):
    """Few weights, nearly all multiples of one number, which a presolve may divide by."""
    values = rng.choice([3, 7, 49, 98, 103, 10**9 + 7]) * rng.integers(-2, 4, size)
    values = np.where(rng.random(size) < 0.1, rng.integers(-40, 40, size), values)
    return 1.0 * values * (rng.random(size) < rng.choice([0.05, 0.2, 1]))


def _long_decimals(rng, size):
    """Thirteen places, and near-ties in the last of them."""
    return (9 * 10**12 * rng.integers(0, 2, size) + rng.integers(0, 10, size)) / 10**13


# Each draws `size` weights. Those in ON_GRID must be solved exactly, and the rest to the tolerance.
ON_GRID = {
    "binary": lambda rng, size: 1.0 * (rng.random(size) < rng.uniform(0.1, 0.9)),
    "ties": lambda rng, size: 1.0 * rng.integers(-1, 2, size),
    "negative": lambda rng, size: -1.0 * rng.integers(0, 50, size),
    "integers": lambda rng, size: np.rint(100 * rng.normal(size=size)),
    "sparse": lambda rng, size: rng.integers(-3, 9, size) * (rng.random(size) < 0.2) * 1.0,
    "all equal": lambda rng, size: np.full(size, rng.choice([0, 1, -7, 0.1])),
    "decimals": lambda rng, size: rng.integers(-9, 30, size) / 10,
    "large offset": lambda rng, size: 1e12 + rng.integers(0, 4, size),
    "integer near-ties": lambda rng, size: 1e9 * rng.integers(0, 2, size) + rng.integers(0, 3, size),
    "integer outlier": lambda rng, size: np.rint(_outlier(rng, size)),
    "multiples": _multiples,
    "decimal multiples": lambda rng, size: _multiples(rng, size) / 100,
    "long decimals": _long_decimals,
}
OFF_GRID = {
    "normal": lambda rng, size: rng.normal(size=size),
    "scaled": lambda rng, size: rng.normal(size=size) * 10.0 ** rng.integers(-12, 13),
    "1 + 1e-9 noise": lambda rng, size: 1 + 1e-9 * rng.normal(size=size),
    "outlier": _outlier,
    "near-ties": lambda rng, size: rng.integers(0, 3, size) + 1e-7 * rng.normal(size=size),
    "near-ties at the tolerance": lambda rng, size: rng.integers(0, 3, size) + 1e-9 * rng.normal(size=size),
    "thirds": lambda rng, size: rng.integers(-3, 4, size) / 3,
    "heavy tails": lambda rng, size: rng.standard_cauchy(size),
}
KINDS = ON_GRID | OFF_GRID
# Proofs for these take nearly as long as enumeration, so they suit small problems only.
EXTREME = {
    "penalties": _penalties,
    "tiers": _tiers,
    "near underflow": lambda rng, size: rng.normal(size=size) * 10.0 ** rng.integers(-320, -298),
}
ALL_KINDS = KINDS | EXTREME


def random_problem(kind, n, rng, density=1, ranged=False):
    """A subset or a bisection, at times with vertex weights, uneven sides or known vertices.

    If `ranged`, it has a range of sizes, and may be a maximum cut.
    """
    values = ALL_KINDS[kind](rng, n * n + n)
    if density < 1:
        values[: n * n] *= rng.random(n * n) < density
    return _posed(values, n, rng, ranged)


def _posed(values, n, rng, ranged):
    weights = np.triu(values[: n * n].reshape(n, n), 1)
    weights += weights.T
    bisection = rng.random() < 0.45
    k = n // 2 if bisection and rng.random() < 0.7 else int(rng.integers(n // 5, n - n // 5 + 1))
    if ranged:
        return _with_range(weights, values[n * n :], rng)
    known = {}
    if rng.random() < 0.2 and 0 < k < n:
        first, second = rng.permutation(n)[:2].tolist()
        known = {"include": [first], "exclude": [second][: rng.integers(2)]}
    if bisection:
        return exactml.Bisection(weights, k, **known)
    return exactml.Subset(weights, k, vertex_weights=values[n * n :] if rng.random() < 0.4 else None, **known)


def _with_range(weights, own, rng):
    n = len(own)
    low, high = sorted(rng.permutation(n + 1)[:2].tolist())
    edge = int(rng.integers((n + 1) // 2))
    k = [(low, high), (low, high), (0, n), (0, high), (low, n), (edge, n - edge)][rng.integers(6)]
    known = {}
    if rng.random() < 0.2:
        first, second = rng.permutation(n)[:2].tolist()
        known = {"include": [first], "exclude": [second][: rng.integers(2)]}
    if rng.random() < 0.5:
        return (exactml.Bisection, exactml.MaxCut)[rng.integers(2)](weights, k, **known)
    price = np.full(n, -weights[rng.integers(n)].max())  # the same for all, so that no size need be the best
    return exactml.Subset(weights, k, vertex_weights=(None, own, -own, price)[rng.integers(4)], **known)


# The weights of a graph's edges.
GRAPH_KINDS = {
    "unweighted": lambda rng, size: np.ones(size),
    "counts": lambda rng, size: 1.0 * rng.integers(1, 6, size),
    "nearly equal": lambda rng, size: 1000.0 + rng.integers(0, 3, size),
    "nearly equal, large": lambda rng, size: 1e9 + rng.integers(0, 2, size),
    "multiples of one number": lambda rng, size: 49.0 * rng.integers(1, 4, size) + (rng.random(size) < 0.1),
    "decimal lengths": lambda rng, size: rng.integers(1, 300, size) / 100,
    "a few negative": lambda rng, size: (
        np.where(rng.random(size) < 0.2, -1.0, 2.0) * rng.integers(1, 4, size)
    ),
    "real lengths": lambda rng, size: rng.lognormal(size=size),
}
_SHAPES = [
    lambda n, seed: nx.gnp_random_graph(n, 1.5 / n, seed),
    lambda n, seed: nx.gnp_random_graph(n, 3.5 / n, seed),
    lambda n, seed: nx.random_labeled_tree(n, seed=seed),
    lambda n, seed: nx.random_geometric_graph(n, 1.5 / n**0.5, seed=seed),
    lambda n, seed: nx.barabasi_albert_graph(n, 2, seed),
    lambda n, seed: nx.watts_strogatz_graph(n, 2 + 2 * (seed % 2), 0.1, seed),
    lambda n, seed: nx.convert_node_labels_to_integers(nx.grid_2d_graph(n, 2 + seed % 4)).subgraph(range(n)),
]


def shuffled(graph, seed=0):
    order = np.random.default_rng(seed).permutation(len(graph))
    return nx.to_scipy_sparse_array(graph)[order][:, order]


def random_graph_problem(kind, n, rng, ranged=False):
    """The same on a sparse graph of some structure, with n of at least 4."""
    seed = int(rng.integers(1 << 30))
    links = shuffled(_SHAPES[rng.integers(len(_SHAPES))](n, seed), seed).toarray()
    return _posed(GRAPH_KINDS[kind](rng, n * n + n) * np.append(links, rng.random(n) < 0.3), n, rng, ranged)


def as_sparse(problem):
    """The same problem in sparse storage, which one this small would never get by itself."""
    own = {"vertex_weights": problem.vertex_weights} if problem.vertex_weights.any() else {}
    pairs = Sparse(scipy.sparse.csr_array(problem.weights))
    return type(problem)(pairs, problem.k, include=problem.include, exclude=problem.exclude, **own)


class Oracle:
    """Every feasible set's merit, in exact arithmetic. Merit is the objective, or minus it if minimised."""

    def __init__(self, problem, kind):
        self.problem = problem
        n = problem.n
        decimal = "decimal" in kind or kind == "all equal"
        exact = (lambda x: Fraction(repr(x))) if decimal else Fraction
        self._decimal_rounding = (
            Fraction(1e-14)
            * decimal
            * Fraction(max(1, np.abs(problem.weights).max(), *abs(problem.vertex_weights)))
        )
        table = [exact(x) for x in (problem.weights + np.diag(problem.vertex_weights)).ravel().tolist()]
        self._scale = lcm(*(x.denominator for x in table))
        self._table = np.array([int(x * self._scale) for x in table], dtype=object).reshape(n, n)
        self.merits = sorted(map(self.merit, self.feasible()), reverse=True)
        self.tolerance = 0  # the most that the manual allows, however the median is taken
        if kind not in ON_GRID and (kind not in GRAPH_KINDS or kind == "real lengths"):
            pairs, vertices = problem.weights[np.triu_indices(n, 1)], problem.vertex_weights
            centred = np.abs(np.concatenate([pairs - np.median(pairs), vertices - np.median(vertices)]))
            if not centred.any() and not problem.fixed_terms:
                centred = np.abs(np.concatenate([pairs, vertices]))
            self.tolerance = Fraction(2e-9 * np.median(centred[centred > 0])) if centred.any() else 0

    def merit(self, members):
        members = list(members)
        if isinstance(self.problem, exactml.Bisection):
            others = [vertex for vertex in range(self.problem.n) if vertex not in members]
            return Fraction(self.problem.sense * self._table[np.ix_(members, others)].sum(), self._scale)
        inside = self._table[np.ix_(members, members)]
        return Fraction(inside.sum() + inside.trace(), 2 * self._scale)

    def runner_up(self):
        """The best set that is not optimal, if there is one: it leaves a proof the least room for error."""
        worse = [members for members in self.feasible() if self.merit(members) < self.merits[0]]
        return max(worse, key=self.merit, default=None)

    def faults(self, result, stopped=False):
        """What is wrong with a result. Unless it was `stopped`, it has to be optimal."""
        found, best, sense = self.merit(result.members), self.merits[0], self.problem.sense
        checks = {
            "not proven": stopped or result.status == "optimal",
            "not feasible": self._is_feasible(result.members),
            "not optimal": result.status != "optimal" or found >= best - self.tolerance,
            "wrong objective": abs(sense * Fraction(result.objective) - found) <= self._rounding(found),
            "false bound": sense * Fraction(result.bound) >= best - self._rounding(best),
        }
        return [fault for fault, passed in checks.items() if not passed]

    def _rounding(self, merit):
        return abs(merit) / 2**52 + self._decimal_rounding

    def feasible(self):
        problem = self.problem
        every = (members for size in problem.sizes for members in combinations(range(problem.n), size))
        sets = filter(self._is_feasible, every)
        return [members for members in sets if not problem.mirrored or 0 in members]

    def _is_feasible(self, members):
        problem, chosen = self.problem, set(members)
        return (
            len(chosen) in problem.sizes
            and chosen >= set(problem.include)
            and not chosen & set(problem.exclude)
        )
