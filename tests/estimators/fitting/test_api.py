import json
import math
import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

import exactml
from exactml import InputError
from exactml.estimators.fitting import Fit, api, bounds, proof
from exactml.estimators.fitting.ledger import Ledger
from exactml.estimators.fitting.options import FITTED
from exactml.estimators.fitting.scoring import Scoring
from exactml.models import named_model
from exactml.weights import Dense, Sparse
from tests.estimators.fitting.reference import CASES, all_sizes, scores, some_data, symmetric

PROOF_ALONE = {"null": "none", "local_search": False, "threads": 1, "time_limit": None}


def check_against_enumeration(name, data, found, sizes):
    truth = {k: scores(name, data, k) for k in sizes}
    best = {k: max(each.values()) for k, each in truth.items()}
    top = max(best.values())
    assert found.status == "optimal" and found.bound == found.score and not found.open_sizes
    assert found.score == pytest.approx(top, abs=1e-7)
    assert found.k == found.model.k == min(k for k in sizes if best[k] > top - 1e-9)
    assert truth[found.k][tuple(found.members)] == pytest.approx(top, abs=1e-7)
    assert [size.k for size in found.sizes] == list(sizes)
    for size in found.sizes:
        assert size.bound >= best[size.k] - 1e-7
        assert size.state != "solved" or size.score == pytest.approx(best[size.k], abs=1e-7)


@pytest.mark.parametrize(("name", "seed"), CASES)
@pytest.mark.parametrize("step", [1e3, 1e-4], ids=["in spans", "in short turns"])
def test_it_equals_enumeration(name, seed, step, monkeypatch):
    monkeypatch.setattr(proof, "_LEAST_STEP", step)
    if seed % 2:  # leave all of the work to the solver
        monkeypatch.setattr(api, "_SPECTRUM_UP_TO", 0)
    data = some_data(name, seed, n := 9 + seed % 2)
    found = exactml.fit(data, name, **PROOF_ALONE)
    check_against_enumeration(name, data, found, all_sizes(name, n))


@pytest.mark.parametrize("name", FITTED)
@pytest.mark.parametrize("seed", [1, 6])
def test_sparse_weights_and_the_heuristics_change_nothing(name, seed):
    data = some_data(name, seed)
    for local_search in (False, True):
        found = exactml.fit(Sparse(csr_array(data)), name, **PROOF_ALONE | {"local_search": local_search})
        check_against_enumeration(name, data, found, all_sizes(name, 9))


@pytest.mark.parametrize(
    ("name", "k", "sizes"),
    [
        ("gaussian-subgraph", (4, 6), [4, 5, 6]),
        ("poisson-subgraph", 8, [8]),
        ("bernoulli-sbm", (4, 7), [3, 4, 5]),
        ("gaussian-sbm", 8, [2]),
    ],
)
def test_only_the_sizes_asked_for_compete(name, k, sizes):
    data = some_data(name, 2, 10)
    check_against_enumeration(name, data, exactml.fit(data, name, k=k, **PROOF_ALONE), sizes)


@pytest.mark.parametrize("name", ["gaussian-subgraph", "gaussian-sbm"])
def test_an_offset_costs_sparse_storage_no_digits(name):
    data = symmetric(some_data(name, 2) + 1e10)
    found = exactml.fit(Sparse(csr_array(data)), name, **PROOF_ALONE)
    check_against_enumeration(name, data, found, all_sizes(name, 9))


def test_large_counts_cost_no_digits_and_make_no_false_ties():
    """Counts with a mean of 9·10⁸ are all but Gaussian, with that variance."""
    data = symmetric(np.random.default_rng(0).poisson(9e8, (300, 300)))
    scoring = Scoring("poisson-subgraph", Dense(data), k=100)
    pairs, count, mean = 4950, 44850, scoring.likelihood.mean
    ratio = scoring.likelihood.log_ratio(pairs, pairs * mean + 1e7)
    assert ratio == pytest.approx(1e14 / (2 * mean * pairs * (1 - pairs / count)), rel=2e-6)
    assert scoring.margin(100.0) < 1e-5


def test_enumeration_notices_a_bound_that_is_too_tight(monkeypatch):
    sound = bounds.by_spectrum
    monkeypatch.setattr(bounds, "by_spectrum", lambda scoring: 0.9 * sound(scoring))
    data = some_data(name := "poisson-subgraph", 1)
    with pytest.raises(AssertionError):
        check_against_enumeration(name, data, exactml.fit(data, name, **PROOF_ALONE), all_sizes(name, 9))


@pytest.mark.parametrize("name", FITTED)
def test_a_planted_set_is_found_with_its_size_and_its_parameters(name):
    model = named_model(name, 60, k=None if name.endswith("sbm") else 20, signal=2)
    instance = model.sample(0)
    found = exactml.fit(instance, name, draws=19, time_limit=None)
    assert found.status == "optimal" and instance.is_planted(found.members)
    assert found.p_value == 0.05 and found.significant
    assert found.model.signal == pytest.approx(2, rel=0.35)
    assert found.score == pytest.approx(found.log_likelihood_ratio - math.log(math.comb(60, model.k)))
    unaided = exactml.fit(instance, name, **PROOF_ALONE)
    assert (unaided.members, unaided.score) == (found.members, found.score)
    assert Fit.from_dict(json.loads(json.dumps(found.to_dict(), allow_nan=False))) == found
    assert pickle.loads(pickle.dumps(found)) == found


def test_the_parameters_are_the_means_and_the_pooled_deviation():
    data = some_data("gaussian-subgraph", 2, 12)
    found = exactml.fit(data, "gaussian-subgraph", **PROOF_ALONE)
    inside, pairs = np.outer(*[np.isin(range(12), found.members)] * 2), np.tri(12, k=-1, dtype=bool)
    high, low = data[inside & pairs], data[~inside & pairs]
    deviation = np.sqrt((high.var() * len(high) + low.var() * len(low)) / 66)
    p, q = found.model.inside, found.model.outside
    assert (p.mean, q.mean, p.sd, q.sd) == pytest.approx((high.mean(), low.mean(), deviation, deviation))


@pytest.mark.parametrize("name", FITTED)
def test_a_perfect_fit_has_a_finite_score_and_a_usable_model(name):
    block = np.arange(12) % 3 == 1
    data = symmetric(np.equal.outer(block, block) if name.endswith("sbm") else np.outer(block, block))
    found = exactml.fit(data, name, draws=19, time_limit=None)
    assert (found.status, found.members) == ("optimal", [1, 4, 7, 10])
    assert math.isfinite(found.score)
    json.dumps(found.to_dict(), allow_nan=False)
    assert exactml.thresholds(found.model).signal > 0
    assert found.model.mle(data).members == found.members


@pytest.mark.parametrize("order", [(3, 5), (5, 3)])
def test_of_two_sizes_that_tie_the_smaller_is_chosen(order):
    """Neither set holds the one edge, and C(8, 3) = C(8, 5)."""
    data = np.zeros((8, 8))
    data[6, 7] = data[7, 6] = 1
    ledger = Ledger(Scoring("bernoulli-subgraph", Dense(data)))
    for k in order:
        ledger.offer(np.arange(8) < k)
    assert ledger.best[2].sum() == 3
    ledger.tighten(0.0)
    assert ledger.scoring.sizes[ledger.open].tolist() == [2, 3, 5, 6, 7]  # a bound that ties closes nothing


def test_where_no_set_stands_out_p_is_q():
    found = exactml.fit(nx.cycle_graph(8), "bernoulli-subgraph", k=7, **PROOF_ALONE)
    assert found.status == "optimal" and found.log_likelihood_ratio == pytest.approx(0, abs=1e-12)
    assert found.model.inside == found.model.outside


def test_labels_are_kept_and_the_diagonal_is_ignored():
    data = some_data("gaussian-subgraph", 2)
    plain = exactml.fit(data, "gaussian-subgraph", **PROOF_ALONE)
    names = list("abcdefghi")
    frame = pd.DataFrame(data + np.diag([np.nan, *range(8)]), names, names)
    found = exactml.fit(frame, "gaussian-subgraph", **PROOF_ALONE)
    assert (found.members, found.score) == ([names[index] for index in plain.members], plain.score)


@pytest.mark.parametrize(
    ("stop", "status"), [({"time_limit": 0}, "time_limit"), ({"stop": lambda: True}, "interrupted")]
)
def test_a_stopped_run_names_its_open_sizes_and_bounds_them(stop, status):
    data = some_data(name := "gaussian-subgraph", 0)
    found = exactml.fit(data, name, **stop)
    assert found.status == status
    assert found.p_value is found.significant is None and "stopped" in found.null
    assert len(found.open_sizes) == found.open > 0
    assert found.bound >= max(max(scores(name, data, k).values()) for k in all_sizes(name, 9))
    assert Fit.from_dict(json.loads(json.dumps(found.to_dict(), allow_nan=False))) == found


def test_as_time_runs_out_the_untried_sizes_get_true_bounds():
    data = some_data(name := "gaussian-subgraph", 2, 10)
    ledger = Ledger(scoring := Scoring(name, Dense(data)))
    ledger.offer(np.isin(range(10), exactml.fit(data, name, **PROOF_ALONE).members))
    clock = iter([100.0])
    proof.Proof(ledger, lambda: next(clock, float(np.isinf(ledger.limit).any())), print, threads=1).run()
    truth = np.array([max(scores(name, data, k).values()) for k in scoring.sizes])
    assert np.isfinite(ledger.limit).all() and not ledger.solved.any()
    assert (ledger.ceilings >= truth - 1e-7).all()


def test_progress_only_improves(monkeypatch):
    monkeypatch.setattr(api, "_REPORT_SECONDS", 0)
    reports = []
    found = exactml.fit(some_data("poisson-sbm", 2, 14), "poisson-sbm", on_progress=reports.append, draws=19)
    assert reports[0].open > 0 and reports[-1].draws == 19
    for earlier, later in zip(reports, [*reports[1:], found], strict=True):
        assert earlier.score <= later.score <= later.bound <= earlier.bound + 1e-9


def test_a_large_sparse_graph_is_never_made_dense():
    graph = nx.fast_gnp_random_graph(12_000, 2e-4, seed=0)
    graph.add_edges_from(nx.complete_graph(range(100, 112)).edges)
    found = exactml.fit(graph, "bernoulli-subgraph", k=(10, 14), null="none", time_limit=None)
    assert (found.status, found.members, found.model.inside.p) == ("optimal", list(range(100, 112)), 1)


GRAPH = nx.to_numpy_array(nx.path_graph(6))


@pytest.mark.parametrize(
    ("data", "name", "options", "message"),
    [
        (GRAPH, "categorical-sbm", {}, "one of bernoulli-subgraph"),
        (GRAPH, exactml.Gaussian(0), {}, "name of a model"),
        (2 * GRAPH, "bernoulli-sbm", {}, "only 0 and 1, but a pair weighs 2; choose a poisson or gaussian"),
        (-GRAPH, "poisson-sbm", {}, "weighs -1; choose a gaussian model"),
        (1e200 * GRAPH, "gaussian-sbm", {}, "weighs 1e\\+200"),
        (1e-200 * GRAPH, "gaussian-sbm", {}, "scale them up"),
        (0 * GRAPH, "bernoulli-subgraph", {}, "every pair weighs 0"),
        (np.full((6, 6), 0.3), "gaussian-sbm", {}, "every pair weighs 0.3"),
        (np.where(GRAPH, np.nan, 1), "gaussian-sbm", {}, "5 pairs are missing"),
        (np.ma.masked_array(GRAPH, GRAPH), "gaussian-sbm", {}, "5 pairs are missing"),
        (GRAPH[:3, :3], "bernoulli-sbm", {}, "at least 4 vertices"),
        (GRAPH, "bernoulli-subgraph", {"k": (1, 3)}, "k must be between 2 and 5, got 1"),
        (GRAPH, "bernoulli-sbm", {"k": (4, 3)}, "k must be between 4 and 4, got 3"),
        (GRAPH, "bernoulli-sbm", {"k": (2, 3, 4)}, "the least and the greatest"),
        (GRAPH, "bernoulli-sbm", {"draws": 5}, "draws must be between 19"),
        (GRAPH, "bernoulli-sbm", {"time_limit": -1}, "time_limit must be"),
        (GRAPH, "bernoulli-sbm", {"stop": 3}, "stop must be"),
    ],
)
def test_bad_input_is_named(data, name, options, message):
    with pytest.raises(InputError, match=message):
        exactml.fit(data, name, **options)
