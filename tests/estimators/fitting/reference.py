"""Every set's score by enumeration, from densities rather than from the formulas under test."""

import math
from itertools import combinations

import numpy as np
from scipy import stats

from exactml.estimators.fitting.options import FITTED

CASES = [(name, seed) for name in FITTED for seed in range(10)]


def symmetric(matrix):
    upper = np.triu(matrix, 1).astype(float)
    return upper + upper.T


def some_data(name, seed, n=9):
    """Noise with hubs, or a heavier or lighter block; Gaussian data of any sign, offset and scale."""
    rng = np.random.default_rng([seed, len(name)])
    block = rng.permutation(n) < rng.integers(2, n)
    shape = [np.outer(block, block), np.equal.outer(block, block), np.add.outer(1.0 * block, block)][seed % 3]
    lift = [0, 1, 2.5, -1.5][seed % 4] * shape
    if name.startswith("bernoulli"):
        return symmetric(rng.logistic(lift - rng.uniform(-1, 1.5)) > 0)
    if name.startswith("poisson"):
        return symmetric(rng.poisson(np.exp(lift / 2) * [0.3, 2, 50][seed // 4]))
    noisy = rng.normal(lift)
    return symmetric([noisy, np.rint(noisy), noisy - 40, np.round(noisy, 1) + 1e6, 1e-7 * noisy][seed % 5])


def log_likelihood(name, values, means):
    if name.startswith("bernoulli"):
        return stats.bernoulli.logpmf(values, means).sum(axis=-1)
    if name.startswith("poisson"):
        return stats.poisson.logpmf(values, means).sum(axis=-1)
    deviation = np.sqrt(np.mean((values - means) ** 2, axis=-1, keepdims=True))
    return stats.norm.logpdf(values, means, deviation).sum(axis=-1)


def all_sizes(name, n):
    return range(2, n // 2 + 1 if name.endswith("sbm") else n)


def scores(name, data, k):
    """The score of each set of size k."""
    n = len(data)
    tails, heads = np.triu_indices(n, 1)
    values = data[tails, heads] - (data[0, 1] if name.startswith("gaussian") else 0)
    sets = list(combinations(range(n), k))
    masks = np.array([np.isin(range(n), members) for members in sets])
    inside = (np.equal if name.endswith("sbm") else np.logical_and)(masks[:, tails], masks[:, heads])
    high, low = ((part @ values / part.sum(axis=1))[:, None] for part in (inside, ~inside))
    means = np.where(high > low, np.where(inside, high, low), values.mean())
    ratios = log_likelihood(name, values, means) - log_likelihood(name, values, values.mean())
    return dict(zip(sets, ratios - math.log(math.comb(n, k)), strict=True))
