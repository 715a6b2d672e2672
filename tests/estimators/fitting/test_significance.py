"""The nulls, the choice among them, and the p-values that they give."""

from collections import Counter
from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from scipy import stats
from scipy.sparse import csr_array

import exactml
from exactml import InputError
from exactml.estimators.fitting import api
from exactml.estimators.fitting.nulls import Correlations, Rewired, Shuffled, choose_null
from exactml.estimators.fitting.rewiring import Chain, hub_pulls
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


def chung_lu_rates(n=60):
    """The greatest few are over 1."""
    return 3 * np.outer(*[np.arange(1, n + 1) ** -0.7] * 2) * n / 30


@pytest.mark.parametrize("stored", [Dense, lambda data: Sparse(csr_array(data))])
@pytest.mark.parametrize("weights", [1, np.arange(3600).reshape(60, 60) - 500.5])
def test_rewiring_keeps_a_simple_graph_its_degrees_and_its_weights(rng, stored, weights):
    data = symmetric((rng.random((60, 60)) < 3 * chung_lu_rates()) * weights)
    even, tied = Rewired(stored(data), rng).rivals(rng)
    for drawn in (even.dense, tied.dense):
        assert np.array_equal(drawn, symmetric(drawn))
        assert np.array_equal(np.count_nonzero(drawn, axis=0), np.count_nonzero(data, axis=0))
        assert np.array_equal(np.sort(drawn, axis=None), np.sort(data, axis=None))
        assert np.count_nonzero((drawn != 0) != (data != 0)) > np.count_nonzero(data) / 3


def test_with_pulls_the_graphs_are_as_likely_as_in_chung_and_lus_model(rng):
    pulls, degrees = np.array([1.0, 0.9, 0.7, 0.5, 0.2]), [2, 2, 2, 1, 1]
    odds = 1 / (1 / np.outer(pulls, pulls).clip(max=0.99) - 1)
    truth = {
        edges: np.prod([odds[edge] for edge in edges])
        for edges in combinations(combinations(range(5), 2), 4)
        if np.bincount(np.ravel(edges), minlength=5).tolist() == degrees
    }
    rows, counts = csr_array(nx.to_numpy_array(nx.path_graph([3, 0, 1, 2, 4]), range(5))), Counter()
    for _ in range(1500):
        ends = zip(np.repeat(range(5), degrees), Chain(rows, pulls, rng).draw(rng)[0], strict=True)
        counts[tuple(sorted((tail, head) for tail, head in ends if tail < head))] += 1
    expected = 1500 * np.array([*truth.values()]) / sum(truth.values())
    assert stats.chisquare([counts[edges] for edges in truth], expected).pvalue > 1e-3


def test_the_pulls_give_the_degrees_and_a_graph_without_hubs_has_none(rng):
    degrees = symmetric(rng.random((60, 60)) < chung_lu_rates()).sum(axis=0)
    chances = symmetric(np.outer(*[hub_pulls(degrees)] * 2).clip(max=1))
    assert chances.sum(axis=0) == pytest.approx(degrees, rel=0.02, abs=1e-6)
    assert hub_pulls(rng.poisson(10, 2000)) is None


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
        (GRAPH * WEIGHTS[0, 1] ** 2, {}, "every degree kept"),
        (WEIGHTS * (WEIGHTS > 1), {}, "their weights dealt out again"),
        (WEIGHTS, {"null": "rewire"}, "their weights dealt out again"),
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
def test_p_values_of_noise_are_spread_out_where_shuffling_would_find_a_community(
    rng, name, sample, samples, monkeypatch
):
    monkeypatch.delattr(Rewired, "rivals")  # they only raise the p-values
    right = np.array([p_value(name, sample(rng), rng, samples=samples) for _ in range(40)])
    assert np.mean(right <= 0.05) <= 0.15 and 0.25 < np.mean(right <= 0.5) < 0.75
    assert np.mean([p_value(name, sample(rng), rng, "shuffle") <= 0.05 for _ in range(20)]) > 0.3


@pytest.mark.parametrize(
    ("name", "sample", "samples"),
    [
        ("bernoulli-subgraph", lambda rng: rng.random((60, 60)) < 2 * chung_lu_rates(), None),
        ("poisson-subgraph", lambda rng: rng.poisson(chung_lu_rates()), None),
        ("gaussian-subgraph", lambda rng: np.corrcoef(rng.normal(size=(40, 30))) ** 2, 30),
    ],
    ids=["hubs tied to each other", "counts with hubs", "squared correlations"],
)
def test_the_rivals_keep_noise_from_being_a_finding(rng, name, sample, samples, monkeypatch):
    def findings():
        return sum(p_value(name, sample(rng), rng, samples=samples) <= 0.05 for _ in range(20))

    assert findings() <= 2
    for null in (Rewired, Correlations):
        monkeypatch.delattr(null, "rivals")
    assert findings() >= 5


def test_a_community_among_hubs_is_still_found(rng):
    block = np.arange(60) >= 45
    data = rng.random((60, 60)) < np.maximum(chung_lu_rates(), 0.9 * np.outer(block, block))
    assert p_value("bernoulli-subgraph", data, rng) == 0.05
    assert p_value("poisson-subgraph", data * rng.integers(1, 4, (60, 60)), rng) == 0.05


def test_a_community_that_shows_only_in_the_weights_of_the_edges_is_found(rng):
    lift = 6 * np.outer(*[np.arange(100) < 25] * 2)
    for _ in range(5):
        data = (rng.random(lift.shape) < 0.2) * (1 + rng.poisson(1 + lift))
        assert p_value("poisson-subgraph", data, rng) == 0.05


def test_a_graph_that_its_degrees_determine_is_no_evidence(rng):
    assert p_value("bernoulli-subgraph", nx.to_numpy_array(nx.star_graph(12)), rng, most=99) == 1


def test_draws_end_early_on_noise_and_do_not_depend_on_the_threads(monkeypatch):
    monkeypatch.setattr(api, "_THREADS_FROM", 0)
    one, two = (exactml.fit(WEIGHTS, "gaussian-sbm", threads=threads, time_limit=None) for threads in (1, 2))
    assert (one.p_value, one.draws) == (two.p_value, two.draws)
    assert one.draws < 999 and one.p_value == 20 / one.draws and one.significant is False


def test_no_graph_is_rewired_when_there_is_no_time_for_a_test(monkeypatch):
    monkeypatch.setattr("exactml.estimators.fitting.rewiring._trade", None)
    found = exactml.fit(nx.karate_club_graph(), "bernoulli-sbm", weight=None, time_limit=0)
    assert (found.p_value, found.draws) == (None, 0)
