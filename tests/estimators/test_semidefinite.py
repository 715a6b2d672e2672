"""The relaxations against cvxpy, and certificates against a checker that shares no code with them."""

import cvxpy as cp
import networkx as nx
import numpy as np
import pytest

from exactml import (
    Bernoulli,
    Gaussian,
    HiddenCommunity,
    InputError,
    TwoCommunities,
    certify,
    estimate,
    optima,
)
from exactml.estimators import semidefinite
from tests.estimators.reference import PAIRS, log_likelihoods, maximisers, small_models


def cvxpy_optimum(model, ratios):
    matrix = cp.Variable(ratios.shape, PSD=True)
    if isinstance(model, HiddenCommunity):
        rows = [matrix >= 0, cp.diag(matrix) <= 1, cp.trace(matrix) == model.k, cp.sum(matrix) == model.k**2]
    else:
        rows = [cp.diag(matrix) == 1, cp.sum(matrix) == (model.n - 2 * model.k) ** 2]
    objective = cp.Maximize(cp.trace((ratios + np.diag(ratios.diagonal())) @ matrix))
    return cp.Problem(objective, rows).solve(solver=cp.CLARABEL), matrix.value


def check(certificate, hidden):
    L, x, d, B, u = certificate.L, certificate.x, certificate.d, certificate.B, certificate.u
    S = np.diag(d + certificate.eta) - B - L + certificate.lam + np.add.outer(u, u)
    assert np.array_equal(S, S.T)
    assert np.abs(S @ x).max() < 1e-12 * np.abs(S).sum()
    assert np.linalg.eigvalsh(S)[1] > 1e-13 * np.abs(S).sum()
    if hidden:
        assert d.min() >= 0 and B.min() >= 0
        assert not (d[x == 0].any() or x @ B @ x or u.any())
    else:
        assert not (B.any() or certificate.eta or (x.sum() and u.any()))


@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
@pytest.mark.parametrize(
    "model",
    [
        TwoCommunities(16, Gaussian(0.9), Gaussian(0)),
        TwoCommunities(15, Gaussian(1.3), Gaussian(0)),
        TwoCommunities(14, Bernoulli(0.7), Bernoulli(0.25), missing=0.1),
        TwoCommunities(16, Gaussian(1.3), Gaussian(0), k=5),
        TwoCommunities(15, Gaussian(1.3), Gaussian(0), k=8),
        TwoCommunities(14, Bernoulli(0.7), Bernoulli(0.25), k=9),
        HiddenCommunity(16, 5, Gaussian(1.5), Gaussian(0)),
        HiddenCommunity(14, 7, Gaussian(1), Gaussian(0), diagonal=True),
        HiddenCommunity(15, 5, Bernoulli(0.9), Bernoulli(0.3)),
    ],
    ids=str,
)
def test_values_and_tightness_agree_with_cvxpy(model):
    seen = set()
    for seed in range(7):
        instance = model.sample(seed)
        optimum, solution = cvxpy_optimum(model, model.log_ratios(instance))
        relaxation = estimate(model, instance, "sdp", tolerance=1e-4, iterations=4000).relaxation
        # For even n the program has no interior, and cvxpy overshoots by the root of its own tolerance.
        assert relaxation.value - 1e-4 * abs(optimum) <= optimum <= relaxation.bound + 1e-4 * abs(optimum)
        assert relaxation.bound - relaxation.value <= 1e-3 * abs(optimum)
        assert relaxation.tight == (np.linalg.eigvalsh(solution)[-2] < 1e-3)
        seen.add(relaxation.tight)
    assert seen == {True, False}


def test_right_rounding_is_not_tightness():
    model = TwoCommunities(100, Gaussian(1), Gaussian(0)).with_signal(0.6)
    instances = [model.sample(seed) for seed in range(10)]
    found = [(estimate(model, instance, "sdp"), instance.planted) for instance in instances]
    assert {one.relaxation.tight for one, planted in found if one.members == planted} == {True, False}


@pytest.mark.parametrize("name", PAIRS)
def test_verdicts_are_true(name):
    statuses = set()
    for model in small_models(name):
        hidden = isinstance(model, HiddenCommunity)
        for seed in range(6):
            instance = model.sample(seed)
            likelihoods = log_likelihoods(model, instance.data)
            best = maximisers(likelihoods)
            for candidate in sorted(likelihoods, key=likelihoods.get, reverse=True)[:4]:
                verdict = certify(model, instance, candidate, iterations=40)
                statuses.add(verdict.status)
                if verdict.status == "certified":
                    assert best == {candidate}
                    check(verdict.certificate, hidden)
                elif verdict.status == "refuted":
                    leaving, joining = verdict.swap
                    swapped = instance.problem.mask({*candidate, joining} - {leaving})
                    rival = tuple(np.flatnonzero(instance.problem.oriented(swapped)))
                    assert likelihoods[rival] > likelihoods[candidate] or likelihoods[candidate] == -np.inf
    assert {"certified", "refuted"} <= statuses


def test_the_search_goes_beyond_the_papers_own_multipliers():
    sides = TwoCommunities(40, Gaussian(1), Gaussian(0)).with_signal(1.1)
    community = HiddenCommunity(40, 8, Gaussian(1), Gaussian(0))
    tilted, priced = set(), set()
    for seed in range(12):
        for model in (sides, community.with_signal(1 + seed / 3)):
            instance = model.sample(seed)
            if found := certify(model, instance, instance.planted).certificate:
                check(found, model is not sides)
                if model is sides:
                    tilted.add(found.u.any())
                else:
                    priced.add(found.B[np.ix_(found.x == 0, found.x == 0)].any())
    assert tilted == priced == {True, False}


def test_either_side_names_a_candidate_and_ties_are_undecided():
    graph = nx.relabel_nodes(nx.barbell_graph(4, 1), dict(enumerate("abcdefghi")))
    model = TwoCommunities(9, Bernoulli(0.8), Bernoulli(0.1))
    assert certify(model, graph, list("abcd")).status == "undecided"
    assert certify(model, graph, list("abcei")).swap == ("i", "d")
    assert certify(model, graph, iter("dfgh")).swap == ("d", "i")


@pytest.mark.parametrize("scale", [0, 1e-9, 1e9])
def test_any_scale_of_data(scale):
    for model in (
        TwoCommunities(20, Gaussian(3), Gaussian(-3)),
        HiddenCommunity(20, 6, Gaussian(3), Gaussian(-3)),
    ):
        instance = model.sample(0)
        found = estimate(model, instance.data * scale, "sdp")
        assert found.relaxation.tight is bool(scale)
        assert found.members == instance.planted or not scale


def test_a_model_without_signal_is_not_tight():
    model = HiddenCommunity(70, 5, Gaussian(0), Gaussian(0))
    relaxation = estimate(model, model.sample(0), "sdp").relaxation
    assert (relaxation.value, relaxation.bound) == pytest.approx((0, 0), abs=1e-4)
    assert not relaxation.tight


def test_the_size_limit(monkeypatch):
    monkeypatch.setattr(semidefinite, "MAX_N", 10)
    model = TwoCommunities(12, Gaussian(5), Gaussian(0))
    with pytest.raises(InputError, match="at most 10 vertices, got 12"):
        estimate(model, model.sample(0), "sdp")


@pytest.mark.parametrize("offset", [0, 10**6])
def test_decimals_that_tie_are_undecided(offset):
    model = HiddenCommunity(4, 3, Gaussian(offset + 1), Gaussian(offset))
    data = np.array([[0, 5, 0.3, 0.1], [5, 0, 0, 0.2], [0.3, 0, 0, -9], [0.1, 0.2, -9, 0]])
    statuses = [certify(model, (data + offset).round(1), [0, 1, last]).status for last in (2, 3)]
    assert statuses == ["undecided"] * 2


@pytest.mark.parametrize("hidden", [True, False])
@pytest.mark.parametrize(("lead", "status"), [(0, "undecided"), (1e-10, "undecided"), (1e-4, "certified")])
def test_a_tie_that_no_swap_reaches_is_undecided(hidden, lead, status):
    """Two sets far apart fit equally well, but for a lead that may be within the tolerance."""
    laws = Gaussian(1), Gaussian(0)
    model = HiddenCommunity(8, 4, *laws) if hidden else TwoCommunities(8, *laws)
    first, second = np.arange(8) < 4, np.arange(8) >= 4 if hidden else np.arange(8) % 2 == 0
    data = (np.pi + lead) * model.inside_pairs(first) + np.pi * model.inside_pairs(second)
    problem = model.problem(data)
    assert (problem.advantage(first, second) == 0) == (status == "undecided")
    assert certify(model, data, range(4)).status == status
    assert certify(model, data, np.flatnonzero(second).tolist()).status == "undecided"


def test_a_proven_mle_is_never_refuted_and_a_tied_one_never_certified():
    laws, ties = (Gaussian(1), Gaussian(0)), 0
    for model in (HiddenCommunity(10, 4, *laws), TwoCommunities(7, *laws)):
        for seed in range(40, 70):
            data = model.sample(seed).data.round(1)
            best = optima(model.problem(data), threads=1)
            ties += best.ties > 1
            status = certify(model, data, model.mle(data, threads=1).members, iterations=20).status
            assert status == "undecided" or (status == "certified" and best.ties == 1)
    assert ties
