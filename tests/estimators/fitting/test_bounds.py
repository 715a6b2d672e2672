"""The limits that serve every size, and the search's bookkeeping, against each size's true optimum."""

import networkx as nx
import numpy as np
import pytest
from scipy.sparse import csr_array

import exactml
from exactml.estimators.fitting import bounds
from exactml.estimators.fitting.scan import Scan
from exactml.estimators.fitting.scoring import Scoring
from exactml.estimators.fitting.spans import Span
from exactml.weights import Dense, Sparse
from tests.estimators.fitting.reference import CASES, some_data

GRAPHS = [nx.star_graph(9), nx.barbell_graph(5, 0), nx.petersen_graph(), nx.complete_bipartite_graph(5, 5)]
DATA = [(name, some_data(name, seed, 12)) for name, seed in CASES[::2]] + [
    (name, sign * nx.to_numpy_array(graph))
    for graph in GRAPHS
    for name in ("gaussian-subgraph", "gaussian-sbm")
    for sign in (1, -0.1)
]


def heaviest(scoring):
    problems = [scoring.problem(k) for k in scoring.sizes.tolist()]
    return np.array([scoring.weight(it.mask(exactml.solve(it, engine="brute").members)) for it in problems])


@pytest.mark.parametrize(("name", "data"), DATA)
@pytest.mark.parametrize("stored", [Dense, lambda data: Sparse(csr_array(data))])
def test_every_size_lies_between_the_search_and_the_limits(name, data, stored):
    scoring = Scoring(name, stored(data.copy()))
    truth = heaviest(scoring)
    assert (bounds.by_counting(scoring) >= truth).all()
    assert (bounds.by_spectrum(scoring) >= truth).all()
    scan = Scan(scoring, np.random.default_rng(0)).search()
    masks = [scan.mask(place) for place in range(len(truth))]
    assert [mask.sum() for mask in masks] == scoring.sizes.tolist()
    assert scan.weights() == pytest.approx([scoring.weight(mask) for mask in masks], rel=1e-9, abs=1e-12)


@pytest.mark.parametrize(("name", "data"), DATA)
@pytest.mark.parametrize("stored", [Dense, lambda data: Sparse(csr_array(data))])
@pytest.mark.parametrize("at", [slice(0, 3), slice(1, 4)])
def test_a_span_limits_each_of_its_sizes_and_is_met_at_one(name, data, stored, at):
    scoring = Scoring(name, stored(data.copy()))
    truth = heaviest(scoring)[at]
    room = 1e-3 * np.abs(scoring.weights.values).max()
    span = Span(scoring, at, truth + room * np.array([1, 300, 20]), truth)
    problem, objective = span.pose()
    limits = span.limits(exactml.solve(problem, local_search=False).bound)
    assert 0 <= (limits - truth).min() < room / 1000
    assert (span.limits(objective) < truth + room * np.array([1, 300, 20])).all()


def test_the_limits_are_met_by_two_cliques():
    scoring = Scoring("bernoulli-sbm", Dense(nx.to_numpy_array(nx.ring_of_cliques(2, 6))), k=6)
    assert heaviest(scoring) == 30 and bounds.by_spectrum(scoring) < 31
    scoring = Scoring("bernoulli-subgraph", scoring.weights, k=6)
    assert bounds.by_counting(scoring) == pytest.approx([15])


@pytest.mark.parametrize(("name", "data"), DATA[:30:2])
def test_the_weight_that_a_score_needs(name, data):
    scoring = Scoring(name, Dense(data.copy()))
    truth = heaviest(scoring)
    place = int(scoring.scores(truth).argmax())
    needed = scoring.weights_below(score := scoring.scores(truth[place], place) - 1e-7)
    some = np.isfinite(needed)
    assert (scoring.scores(needed)[some] < score).all()
    assert (-scoring.penalty[~some] >= score).all()
    assert needed[place] == pytest.approx(truth[place], rel=1e-4)
