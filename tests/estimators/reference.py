"""Small models of every kind, and their likelihoods by brute force from the densities alone."""

from itertools import combinations

import numpy as np
from scipy import stats

from exactml import Bernoulli, Categorical, Gaussian, HiddenCommunity, Poisson, TwoCommunities

PAIRS = {
    "gaussian": (Gaussian(0.8), Gaussian(0)),
    "gaussian-below": (Gaussian(-1, 2), Gaussian(1, 2)),
    "scale": (Gaussian(0), Gaussian(0, 2)),
    "shift-and-scale": (Gaussian(1, 2), Gaussian(0)),
    "bernoulli": (Bernoulli(0.6), Bernoulli(0.3)),
    "bernoulli-below": (Bernoulli(0.2), Bernoulli(0.6)),
    "clique": (Bernoulli(1), Bernoulli(0.6)),
    "silent-outside": (Bernoulli(0.3), Bernoulli(0)),
    "poisson": (Poisson(2), Poisson(1)),
    "categorical": (Categorical([0.2, 0.5, 0.3]), Categorical([0.5, 0.3, 0.2])),
    "both-infinities": (Categorical([0, 0.5, 0.4, 0.1]), Categorical([0.2, 0.3, 0.5, 0])),
    "gamma": (stats.gamma(3), stats.gamma(2)),
    "uniform": (stats.uniform(0, 1), stats.uniform(0, 1.5)),
}


def small_models(name):
    inside, outside = PAIRS[name]
    return [
        HiddenCommunity(9, 3, inside, outside),
        HiddenCommunity(8, 5, inside, outside, diagonal=True, missing=0.2),
        TwoCommunities(8, inside, outside),
        TwoCommunities(7, inside, outside, missing=0.2),
        TwoCommunities(8, inside, outside, k=5),
    ]


def log_likelihoods(model, data):
    """Of every feasible set, as a tuple. Of two equal sides, the one with vertex 0 is listed."""
    hidden = isinstance(model, HiddenCommunity)
    rows, columns = np.nonzero(np.triu(~np.isnan(data), 0 if model.diagonal else 1))
    log_p, log_q = (law.log_density(data[rows, columns]) for law in (model.inside, model.outside))
    sets = [s for s in combinations(range(model.n), model.k) if hidden or 2 * model.k != model.n or s[0] == 0]
    member = np.zeros((len(sets), model.n), dtype=bool)
    np.put_along_axis(member, np.array(sets), True, axis=1)
    from_p = member[:, rows] & member[:, columns] if hidden else member[:, rows] == member[:, columns]
    return dict(zip(sets, np.where(from_p, log_p, log_q).sum(axis=1), strict=True))


def maximisers(likelihoods):
    best = max(likelihoods.values())
    return {members for members, value in likelihoods.items() if value >= best - 1e-9}


def rival_cliques(seed, k=7, p=0.99):
    """A model and data with three far-apart modes. The one that lacks an edge is the least, or impossible."""
    n, rng = 4 * k + 2, np.random.default_rng(seed)
    data = np.triu(rng.random((n, n)) < 0.02, 1)
    cliques = rng.permutation(n)[: 3 * k].reshape(3, k)
    for clique in cliques:
        data[np.ix_(clique, clique)] = True
    data[np.ix_(cliques[0, :2], cliques[0, :2])] = False
    return HiddenCommunity(n, k, Bernoulli(p), Bernoulli(0.02)), (data | data.T) & ~np.eye(n, dtype=bool)


def ring_of_cliques(seed, n=24):
    """Four cliques can pair off in three ways, which the edges of a ring make unequally likely."""
    groups = np.random.default_rng(seed).permutation(n) % 4
    data = np.equal.outer(groups, groups) & ~np.eye(n, dtype=bool)
    ends = [np.flatnonzero(groups == group)[0] for group in range(4)]
    data[ends, np.roll(ends, 1)] = data[np.roll(ends, 1), ends] = True
    return TwoCommunities(n, Bernoulli(0.5), Bernoulli(0.01)), data
