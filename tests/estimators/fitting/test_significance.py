"""The nulls, the choice among them, and the p-values that they give."""

from collections import Counter

import networkx as nx
import numpy as np
import pytest
from scipy import stats
from scipy.sparse import csr_array

import exactml
from exactml import InputError
from exactml.estimators.fitting import api
from exactml.estimators.fitting.nulls import Correlations, Rewired, Shuffled, choose_null
from exactml.estimators.fitting.scoring import Scoring
from exactml.estimators.fitting.significance import monte_carlo
from exactml.weights import Dense, Sparse
from tests.estimators.fitting.reference import symmetric


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def noise_correlations(n, samples, seed=0):
    return np.corrcoef(np.random.default_rng(seed).normal(size=(n, samples)))


def with_hubs(rng, n=24):
    """Given its degrees, it is uniform."""
    odds = 6 * np.outer(*[np.arange(1, n + 1) ** -0.7] * 2)
    return symmetric(rng.random((n, n)) < odds / (1 + odds))


def test_rewiring_keeps_a_simple_graph_and_its_degrees(rng):
    data = with_hubs(rng, 60)
    drawn = Rewired(Dense(data), rng).draw(rng).dense
    assert np.array_equal(drawn, symmetric(drawn > 0))
    assert np.array_equal(drawn.sum(axis=0), data.sum(axis=0))
    assert (drawn != data).sum() > data.sum() / 2


def test_rewiring_is_uniform(rng):
    """Six labelled vertices have 70 graphs in which every degree is 2."""
    data = Dense(nx.to_numpy_array(nx.cycle_graph(6)))
    null = Rewired(data, rng)
    counts = Counter(null.draw(rng).dense.tobytes() for _ in range(1400))
    assert len(counts) == 70 and stats.chisquare([*counts.values()]).pvalue > 1e-3


@pytest.mark.parametrize("stored", [Dense, lambda data: Sparse(csr_array(data))])
def test_shuffling_is_uniform(rng, stored):
    data = np.zeros((4, 4))
    data[0, 1], data[2, 3] = -2.5, 7
    null = Shuffled(stored(symmetric(data)))
    draws = [null.draw(rng).dense for _ in range(600)]
    assert all(
        sorted(it[it != 0]) == [-2.5, -2.5, 7, 7] and np.array_equal(it, symmetric(it)) for it in draws
    )
    counts = Counter(it.tobytes() for it in draws)
    assert len(counts) == 30 and stats.chisquare([*counts.values()]).pvalue > 1e-3


@pytest.mark.parametrize("samples", [5, 40])
def test_the_correlations_are_those_of_noise(rng, samples):
    null = Correlations(Dense(np.zeros((12, 12))), samples)
    drawn = np.array([null.draw(rng).dense + np.eye(12) for _ in range(400)])
    direct = np.array([noise_correlations(12, samples, seed) for seed in range(400)])
    for figure in (
        lambda it: it[:, 0, 1],
        lambda it: it[:, 10, 11],
        lambda it: np.linalg.eigvalsh(it)[:, -1],
    ):
        assert stats.ks_2samp(figure(drawn), figure(direct)).pvalue > 1e-3


CORRELATIONS = noise_correlations(20, 12)
WEIGHTS = symmetric(np.random.default_rng(0).normal(size=(20, 20)))
GRAPH = nx.to_numpy_array(nx.karate_club_graph(), weight=None)


@pytest.mark.parametrize(
    ("data", "options", "words"),
    [
        (GRAPH, {}, "every degree kept"),
        (GRAPH + np.eye(34), {}, "every degree kept"),
        (GRAPH, {"null": "shuffle"}, "shuffled"),
        (GRAPH / 10, {}, "shuffled"),
        (WEIGHTS, {}, "shuffled"),
        (np.tanh(WEIGHTS), {}, "shuffled"),
        (CORRELATIONS, {"samples": 12}, "independent Gaussian variables in 12 samples"),
        (CORRELATIONS, {"null": "shuffle"}, "shuffled"),
    ],
)
def test_the_null_suits_the_data(data, options, words):
    found = exactml.fit(data, "gaussian-subgraph", k=4, draws=19, time_limit=None, **options)
    assert words in found.null and 0.05 <= found.p_value <= 1


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (CORRELATIONS, "needs `samples=N`"),
        (symmetric(CORRELATIONS), "needs `samples=N`"),
        (symmetric(CORRELATIONS.round(2)), "needs `samples=N`"),
        (np.tanh(WEIGHTS) + np.eye(20), "needs `samples=N`"),
        (np.cov(np.random.default_rng(0).normal(0, 5, size=(20, 12))), "covariance"),
        (np.where(np.abs(CORRELATIONS) > 0.4, CORRELATIONS, 0), "similarity"),
    ],
)
def test_what_may_be_correlations_is_never_shuffled_unasked(data, words):
    found = exactml.fit(data, "gaussian-subgraph", k=4)
    assert found.p_value is None and words in found.null and found.status == "optimal"


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (WEIGHTS, {"samples": 30}, "a weight here has the size"),
        (GRAPH, {"samples": 30}, "most weights here are 0"),
        (CORRELATIONS / 2, {"samples": 30}, "the diagonal here is not 1"),
        (CORRELATIONS, {"null": "correlation"}, "needs `samples=N`"),
        (CORRELATIONS, {"null": "shuffle", "samples": 30}, "does not go with"),
        (WEIGHTS, {"null": "rewire"}, "all 0 or 1"),
    ],
)
def test_a_null_that_cannot_apply_is_refused(data, options, message):
    with pytest.raises(InputError, match=message):
        exactml.fit(data, "gaussian-subgraph", **options)


def p_value(name, data, rng, null="auto", samples=None, most=19, threads=1):
    weights = Dense(symmetric(data))
    chosen = choose_null(null, weights, np.zeros(len(data)), samples, rng)
    return monte_carlo(Scoring(name, weights), chosen, most, rng, threads).p_value


@pytest.mark.parametrize(
    ("name", "sample", "samples"),
    [
        ("bernoulli-subgraph", with_hubs, None),
        ("gaussian-sbm", lambda rng: np.corrcoef(rng.normal(size=(24, 8))), 8),
    ],
)
def test_p_values_of_noise_are_spread_out_where_shuffling_would_find_a_community(rng, name, sample, samples):
    right = np.array([p_value(name, sample(rng), rng, samples=samples) for _ in range(40)])
    assert np.mean(right <= 0.05) <= 0.15 and 0.25 < np.mean(right <= 0.5) < 0.75
    assert np.mean([p_value(name, sample(rng), rng, "shuffle") <= 0.05 for _ in range(20)]) > 0.3


def test_a_graph_that_its_degrees_determine_is_no_evidence(rng):
    assert p_value("bernoulli-subgraph", nx.to_numpy_array(nx.star_graph(12)), rng, most=99) == 1


def test_draws_end_early_on_noise_and_do_not_depend_on_the_threads(monkeypatch):
    monkeypatch.setattr(api, "_THREADS_FROM", 0)
    one, two = (exactml.fit(WEIGHTS, "gaussian-sbm", threads=threads, time_limit=None) for threads in (1, 2))
    assert (one.p_value, one.draws) == (two.p_value, two.draws)
    assert one.draws < 999 and one.p_value == 20 / one.draws and one.significant is False
