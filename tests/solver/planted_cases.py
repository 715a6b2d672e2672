"""Planted graphs that are small enough for the dense searches, and clear enough for the spectral test."""

import numpy as np

import exactml
from exactml.solver.settings import Tactics

FORCED = Tactics(spectral_from=0)
WEIGHTS = {
    "graph": lambda rng, size: np.ones(size),
    "counts": lambda rng, size: 1.0 * rng.integers(1, 4, size),
    "a few negative": lambda rng, size: np.where(rng.random(size) < 0.1, -1.0, 2.0),
    "real": lambda rng, size: rng.uniform(0.5, 1.5, size),
    "large": lambda rng, size: 1e9 + rng.integers(0, 2, size),
}


def planted_problem(seed):
    """Some vertices are given few edges, so that they are weak, and often tie."""
    rng = np.random.default_rng(seed)
    n = int(rng.integers(40, 110))
    shape = rng.choice(["even", "even", "uneven", "range", "known", "opposed", "hidden", "hidden range"])
    k = {"uneven": n // 2 - int(rng.integers(1, n // 6))}.get(shape, n // 3 if "hidden" in shape else n // 2)
    side = rng.permutation(n) < k
    together = np.outer(side, side) if "hidden" in shape else np.equal.outer(side, side)
    chance = np.where(together != (shape == "opposed"), rng.uniform(0.55, 0.95), rng.uniform(0.02, 0.2))
    shy = np.where(rng.random(n) < rng.uniform(0, 0.15), rng.uniform(0, 0.25), 1)
    edges = np.triu(rng.random((n, n)) < chance * np.outer(shy, shy), 1)
    weights = edges * WEIGHTS[rng.choice(["graph", "graph", *WEIGHTS])](rng, (n, n))
    weights += weights.T
    match shape:
        case "hidden":
            return exactml.Subset(weights, k)
        case "hidden range":
            price = np.full(n, -round(0.3 * k) * weights.max())
            return exactml.Subset(weights, (k - 2, k + 2), vertex_weights=price)
        case "range":
            return exactml.Bisection(weights, imbalance=0.06)
        case "known":
            return exactml.Bisection(weights, include=[int(shy.argmin())])
    return exactml.Bisection(-weights if shape == "opposed" else weights, k)


def compared(seed):
    """Whether the spectral test served, and the ties and best few by it and by the dense searches."""
    problem, served, answers = planted_problem(seed), False, []
    for options in ({"tactics": FORCED, "local_search": False}, {"tactics": Tactics(spectral=False)}):
        ties = exactml.optima(problem, 30, threads=1, **options)
        top = exactml.ranked(problem, 1 + seed % 3, threads=1, **options)
        assert ties.status == top.status == "optimal"
        answers.append((ties.result.objective, ties.ties, [solution.objective for solution in top]))
        served |= ties.result.randomised
    return served, *answers
