"""Sparse models: their samples, which are stored as seeds, and data that is never made dense."""

import hashlib
import math
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest
from scipy import sparse, stats

from exactml import (
    Bernoulli,
    Categorical,
    Communities,
    Gaussian,
    HiddenCommunity,
    InputError,
    Poisson,
    TwoCommunities,
)
from exactml.errors import TooLarge
from exactml.models import Observations, sampling
from exactml.models.instance import problem_hash
from exactml.weights import Dense, Sparse

LEVEL = 1e-4
LARGE = 10_001
SMALL = {
    "bernoulli": (Bernoulli(0.06), Bernoulli(0.02)),
    "below": (Bernoulli(0.01), Bernoulli(0.05)),
    "clique": (Bernoulli(1), Bernoulli(0.03)),
    "silent": (Bernoulli(0.1), Bernoulli(0)),
    "poisson": (Poisson(0.1), Poisson(0.02)),
    "categorical": (Categorical([0.9, 0.07, 0.03]), Categorical([0.97, 0.01, 0.02])),
    "infinities": (Categorical([0.9, 0.05, 0.05, 0]), Categorical([0.96, 0.03, 0, 0.01])),
    "scipy": (stats.binom(3, 0.03), stats.binom(3, 0.01)),
    "gaussian": (Gaussian(-1), Gaussian(0)),
}
BIG = {
    "bernoulli": (Bernoulli(0.003), Bernoulli(0.001)),
    "below": (Bernoulli(0.001), Bernoulli(0.002)),
    "poisson": (Poisson(0.004), Poisson(0.001)),
    "categorical": (Categorical([0.997, 0.002, 0.001]), Categorical([0.999, 0.0003, 0.0007])),
}


def structures(n, inside, outside):
    return [
        TwoCommunities(n, inside, outside),
        HiddenCommunity(n, n // 5, inside, outside, diagonal=True, missing=2 / n),
        TwoCommunities(n, inside, outside, k=n // 3, missing=2 / n),
        Communities(n, 3, inside, outside),
    ]


def digest(instance, *arrays):
    parts = [array.astype("<f8").tobytes() for array in arrays]
    return hashlib.sha256(b"".join(parts) + str(instance.planted).encode()).hexdigest()[:10]


# Taken with the first release, which sampled through full matrices: the data, and the problem's hash.
FIRST_RELEASE = {
    "bernoulli": ["9d0b6eb87c", "ede0940645", "85a267e08f", "5f0cb1f9e2"],
    "below": ["abd7ea9ee5", "426c1d9a06", "b3ff2f0d84", "24aae94ee0"],
    "clique": ["e178719190", "4751fd7051", "dda68e7dcd", "88e0d9f8be"],
    "silent": ["1e87605976", "2aefc6b99e", "a2cfa9be12", "64902b4758"],
    "poisson": ["3a11da30d0", "39c1bc6c7f", "6f41e53833", "daa5282cfa"],
    "categorical": ["5899d5d954", "3142b7957e"],
    "infinities": ["ee80e46466", "27b6eb909d", "788c6cd21b", "8c7c1c32da"],
    "scipy": ["59d6107950", "dd56ed9bf3", "4009b7201c", "98f8299d26"],
    "gaussian": ["fffb9d06cc", "4733441a5f", "f1d50f3967", "2d6e64722e"],
}
ABOVE_THE_DENSE_LIMIT = {
    "bernoulli": ["e535a37267", "74bd16a733", "de77127966", "a67ef7f81a"],
    "below": ["87bdfa9c1d", "b160da9676", "838cbdcdab", "918bfe74b4"],
    "poisson": ["17e1904f61", "13756ea2bf", "11159f0f2b", "c77fef7467"],
    "categorical": ["767254c62a", "d9dab507d7", "8c31d046e3", "e28a166d3d"],
}


@pytest.mark.parametrize("name", SMALL)
def test_a_seed_gives_the_instance_and_the_problem_that_it_always_has(name):
    samples = [model.sample(3) for model in structures(331, *SMALL[name])[:2]]
    data = [digest(each, each.data.astype(np.float32)) for each in samples]
    assert data == FIRST_RELEASE[name][:2]
    if name != "categorical":  # whose weights are logarithms, and so the library's in their last bit
        assert [problem_hash(each.problem)[:10] for each in samples] == FIRST_RELEASE[name][2:]


def test_so_it_does_at_the_dense_limit():
    instance = TwoCommunities(10_000, Bernoulli(0.005), Bernoulli(0.001)).sample(1)
    assert digest(instance, *instance.observed.pairs.edges()) == "6c9d6beb15"
    assert "dense" not in vars(instance.observed.pairs)


@pytest.mark.parametrize("name", BIG)
def test_a_seed_keeps_its_instance_above_the_dense_limit(name):
    samples = [model.sample(5) for model in structures(LARGE, *BIG[name])]
    found = [digest(each, *each.observed.pairs.edges(), each.observed.diagonal) for each in samples]
    assert found == ABOVE_THE_DENSE_LIMIT[name]


@pytest.mark.parametrize("name", list(SMALL)[:-1])
def test_sampling_by_edges_equals_sampling_every_pair(name, monkeypatch):
    models = structures(310, *SMALL[name])
    samples = [model.sample(4) for model in models]
    monkeypatch.setattr(sampling, "sparse_share", lambda model: None)
    for model, instance in zip(models, samples, strict=True):
        assert np.array_equal(instance.data, model.sample(4).data, equal_nan=True)


@pytest.mark.parametrize(
    ("inside", "outside"),
    [
        (Bernoulli(0.5), Bernoulli(0.15)),
        (Poisson(0.6), Poisson(0.2)),
        (Categorical([0.5, 0.1, 0.4]), Categorical([0.8, 0.15, 0.05])),
    ],
    ids=str,
)
def test_skipping_gives_each_pair_its_distribution(inside, outside, monkeypatch):
    """Small graphs take the large ones' path here, so that every place in the triangle is seen often."""
    monkeypatch.setattr(sampling, "MAX_DENSE", 0)
    monkeypatch.setattr(sampling, "BLOCK", 8)
    n, seeds = 10, 120
    for model in structures(n, inside, outside):
        samples = [model.sample(seed) for seed in range(seeds)]
        data = np.nan_to_num([each.data for each in samples], nan=3).clip(max=3)
        data[(data == 3) & ~np.isnan([each.data for each in samples])] = 2
        masks = [each.problem.mask(each.planted) for each in samples]
        from_p = np.array([model.inside_pairs(mask) for mask in masks])
        drawn = np.tri(n, k=0 if model.diagonal else -1, dtype=bool)
        expected = np.zeros((seeds, n, n, 4))
        for law, pairs in ((inside, from_p), (outside, ~from_p)):
            chances = np.exp(law.log_density(np.arange(2.0)))
            expected[pairs] = [*np.append(chances, 1 - chances.sum()) * (1 - model.missing), model.missing]
        seen = data[..., None] == np.arange(4)
        for pairs in (from_p, ~from_p):
            counts, means = (cells[pairs & drawn].sum(axis=0) for cells in (seen, expected))
            assert not counts[means < 1e-9].any()
            assert stats.chisquare(counts[means > 1e-9], means[means > 1e-9]).pvalue > LEVEL
        zeros, chances = seen[..., 0].sum(axis=0)[drawn], expected[..., 0][:, drawn]
        squares = (zeros - chances.sum(axis=0)) ** 2 / (chances * (1 - chances)).sum(axis=0)
        assert LEVEL < stats.chi2.sf(squares.sum(), len(squares)) < 1 - LEVEL


def test_a_large_graph_has_binomial_degrees_and_hides_its_sides():
    n, p, q = 20_000, 8e-4, 2e-4
    instance = TwoCommunities(n, Bernoulli(p), Bernoulli(q)).sample(0)
    pairs, side = instance.problem.pairs, instance.problem.mask(instance.planted)
    assert pairs is instance.observed.pairs and pairs.rows.indices.dtype == np.int32
    assert pairs.rows.has_canonical_format and not (pairs.rows != pairs.rows.T).nnz
    for marked, law in ((side, stats.binom(n // 2 - 1, p)), (~side, stats.binom(n // 2, q))):
        degrees, last = pairs.towards(marked)[side].astype(int), int(law.ppf(0.99))
        if marked is side:  # an edge counts for both of its ends, but they share nothing else
            degrees = degrees[::4]
        chances = np.append(law.pmf(np.arange(last)), law.sf(last - 1))
        assert stats.chisquare(np.bincount(degrees.clip(max=last)), len(degrees) * chances).pvalue > LEVEL
    assert stats.kstest(np.flatnonzero(side) / n, "uniform").pvalue > LEVEL


def test_a_gap_is_the_true_floor_where_floats_cannot_tell():
    chance, powers = 2.0**-10, range(500, 700)
    exact = [(1 - Fraction(chance)) ** power for power in powers]
    uniform = np.array([float(value) for value in exact])
    truth = [power - (Decimal(u) > value) for power, u, value in zip(powers, uniform, exact, strict=True)]
    assert sampling.zeros_before(uniform, chance, 10**6).tolist() == truth
    assert (np.log(uniform) / math.log1p(-chance)).astype(int).tolist() != truth


@pytest.mark.parametrize(("p", "edges"), [(0, 0), (1e-300, 0), (1, 45)])
def test_certain_and_negligible_chances(p, edges):
    instance = HiddenCommunity(LARGE, 10, Bernoulli(p), Bernoulli(0)).sample(0)
    assert instance.observed.pairs.edge_count == edges
    assert list(instance.problem.include) == instance.planted[:edges]


@pytest.mark.parametrize(
    ("model", "limit"),
    [
        (TwoCommunities(LARGE, Gaussian(1), Gaussian(0)), "10,000 for sampling"),
        (TwoCommunities(LARGE, Bernoulli(0.7), Bernoulli(0.5)), "10,000 for sampling"),
        (TwoCommunities(LARGE, Bernoulli(1e-3), Bernoulli(0), missing=0.6), "10,000 for sampling"),
        (TwoCommunities(5_000_001, Bernoulli(1e-9), Bernoulli(0)), "5,000,000"),
        (TwoCommunities(10**6, Bernoulli(1e-3), Bernoulli(1e-4)), "100,000,000"),
    ],
)
def test_a_sample_past_the_limits_is_refused(model, limit):
    with pytest.raises(TooLarge, match=f"limit of {limit}"):
        model.sample(0)


@pytest.mark.parametrize("name", list(SMALL)[:-1])
def test_likelihood_ratios_equal_those_of_the_full_matrix(name):
    rng = np.random.default_rng(0)
    for model in structures(320, *SMALL[name]):
        instance = model.sample(2)
        observed = instance.observed
        held = [
            replace(instance, observed=Observations(pairs, observed.diagonal))
            for pairs in (Sparse(observed.pairs.rows), Dense(observed.pairs.dense))
        ]
        for members in (instance.planted, instance.problem.members(instance.problem.any_solution(rng))):
            by_edges, in_full = (model.log_likelihood_ratio(each, members) for each in held)
            assert by_edges == pytest.approx(in_full)


@pytest.mark.parametrize("name", BIG)
def test_a_large_problem_orders_solutions_as_their_likelihoods_do(name):
    rng = np.random.default_rng(0)
    for model in structures(LARGE, *BIG[name]):
        instance = model.sample(0)
        problem = instance.problem
        assert isinstance(problem.pairs, Sparse)
        solutions = [instance.planted, *(problem.members(problem.any_solution(rng)) for _ in range(3))]
        gains, ratios = (
            np.diff([measure(members) for members in solutions])
            for measure in (problem.objective, lambda members: model.log_likelihood_ratio(instance, members))  # noqa: B023
        )
        slope = ratios[0] / gains[0]
        assert slope * problem.sense > 0 and ratios == pytest.approx(slope * gains, abs=1e-4)
        with pytest.raises(TooLarge):
            _ = instance.data


@pytest.mark.parametrize("n", [400, LARGE])
def test_a_users_sparse_data_stays_sparse_with_its_gaps_and_diagonal(n):
    model = HiddenCommunity(n, 30, Poisson(2), Poisson(4 / n), diagonal=True, missing=1 / n)
    instance = model.sample(0)
    matrix = instance.observed.pairs.rows + sparse.diags_array(instance.observed.diagonal)
    before = matrix.copy()
    for data in (matrix, matrix.tocoo().astype(np.float32), nx.from_scipy_sparse_array(matrix)):
        again = model.instance(data)
        assert isinstance(again.problem.pairs, Sparse)
        assert problem_hash(again.problem) == problem_hash(instance.problem)
    assert np.array_equal(matrix.data, before.data, equal_nan=True) and matrix.data.flags.writeable
    result = model.mle(matrix, threads=1)
    assert (result.status, result.members) == ("optimal", instance.planted)
    assert instance.sealed(result).optimum.members == instance.planted


@pytest.mark.parametrize(
    ("law", "there", "back", "message"),
    [
        (Bernoulli(0.01), 2, 2, "of 7 and 9000 is 2, which neither"),
        (Bernoulli(1), 1, 1, "of 0 and 1 is 0, which neither"),
        (Poisson(0.01), np.nan, np.nan, "of 7 and 9000 is NaN; if it was not observed"),
        (Poisson(0.01), np.nan, 0, "of 7 and 9000 is missing in only one"),
        (Poisson(0.01), np.inf, np.inf, "must be finite"),
        (Poisson(0.01), 1, 2, "must be symmetric"),
    ],
)
def test_bad_sparse_data_names_the_pair(law, there, back, message):
    data = sparse.coo_array(([there, back], ([7, 9000], [9000, 7])), shape=(LARGE, LARGE))
    with pytest.raises(InputError, match=message):
        TwoCommunities(LARGE, law, law).instance(data)
