from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from exactml import (
    ESTIMATORS,
    Bernoulli,
    Gaussian,
    HiddenCommunity,
    InputError,
    Subset,
    TwoCommunities,
    estimate,
    score,
)
from exactml.estimators import Score
from tests.estimators.reference import PAIRS, small_models


def errors(model, method, seeds, **options):
    instances = map(model.sample, range(seeds))
    return sum(score(one, estimate(model, one, method, **options).members).hamming for one in instances)


@pytest.mark.parametrize(
    "method", [*ESTIMATORS, *(f"voting:{name}" for name in ESTIMATORS if name != "voting")]
)
def test_a_strong_signal_is_recovered_in_the_users_labels(method):
    models = [
        HiddenCommunity(18, 7, Gaussian(-5), Gaussian(0)),
        HiddenCommunity(18, 8, Bernoulli(1), Bernoulli(0.05), diagonal=True, missing=0.05),
        TwoCommunities(20, Gaussian(9), Gaussian(0), k=6),
        TwoCommunities(21, Gaussian(9), Gaussian(0), k=14),
    ]
    if "degree" not in method:
        models += [TwoCommunities(n, Gaussian(4), Gaussian(0)) for n in (16, 17)]
    for model in models:
        instance = model.sample(1)
        names = [f"v{index}" for index in range(model.n)]
        found = estimate(model, pd.DataFrame(instance.data, names, names), method)
        assert found.members == [names[index] for index in instance.planted]


@pytest.mark.parametrize("name", PAIRS)
def test_every_model_gets_a_feasible_answer(name):
    for model in small_models(name):
        instance = model.sample(0)
        for method in ("degree", "spectral", "message-passing", "local-search", "voting"):
            assert len(set(estimate(model, instance, method).members)) == model.k


def test_degree_and_spectral_follow_their_definitions():
    hidden = HiddenCommunity(100, 15, Gaussian(0.6), Gaussian(0))
    data = hidden.sample(0).data
    assert estimate(hidden, data, "degree").members == sorted(np.argsort(data.sum(axis=1))[-15:])
    sides = TwoCommunities(100, Gaussian(1.3), Gaussian(1))
    data = sides.sample(0).data
    top = np.linalg.eigh(data - 1.15 * (1 - np.eye(100)))[1][:, -1]
    above = top > np.median(top)
    assert estimate(sides, data, "spectral").members == np.flatnonzero(above == above[0]).tolist()


def test_message_passing_works_below_the_spectral_threshold():
    # K²μ²/n is 0.8: an eigenvector sees nothing below 1, and message passing needs only 1/e.
    model = HiddenCommunity(900, 27, Gaussian(1), Gaussian(0))
    assert errors(model, "message-passing", 5) < errors(model, "spectral", 5) / 4


def test_message_passing_matches_the_eigenvector_on_two_communities():
    model = TwoCommunities(300, Gaussian(1), Gaussian(0)).with_signal(0.3)
    assert errors(model, "message-passing", 5) <= errors(model, "spectral", 5)


def test_voting_cleans_up_a_weak_estimate():
    model = HiddenCommunity(203, 45, Gaussian(1), Gaussian(0)).with_signal(2)
    assert errors(model, "voting:degree", 4) < errors(model, "degree", 4) / 3


def test_voting_withholds_every_vertex_once():
    model = HiddenCommunity(23, 8, Gaussian(1), Gaussian(0), diagonal=True)
    data = model.sample(0).data
    withheld, sizes = [], set()

    def weak(part, observed):
        withheld.extend(set(data.diagonal()) - set(observed.diagonal()))
        sizes.add((part.n, part.k))
        return range(part.k)

    estimate(model, data, "voting", weak=weak, delta=0.2)
    assert sorted(withheld) == sorted(data.diagonal())
    assert sizes == {(18, 7), (19, 7)}


def test_local_search_climbs_from_its_start():
    model = TwoCommunities(40, Gaussian(1), Gaussian(0))
    instance = model.sample(0)
    assert estimate(model, instance, "local-search", start=range(20)).members == instance.solve().members


@pytest.mark.parametrize("method", ESTIMATORS)
def test_the_planted_set_does_not_leak(method):
    model = HiddenCommunity(12, 4, Bernoulli(0.5), Bernoulli(0.4))
    instance = model.instance(np.ones((12, 12)), planted=[0, 1, 2, 3])
    other = replace(instance, planted=[5, 7, 9, 11])
    assert estimate(model, instance, method).members == estimate(model, other, method).members


def test_the_mle_passes_on_the_solvers_options_and_status():
    model = TwoCommunities(200, Gaussian(0.01), Gaussian(0))
    assert estimate(model, model.sample(0), "mle", stop=lambda: True).status == "interrupted"


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("magic", {}, "unknown estimator 'magic'; choose from mle, "),
        ("voting:magic", {}, "unknown estimator 'magic'"),
        ("degree", {"delta": 0.1}, "degree got an unexpected keyword argument 'delta'"),
        ("mle", {"speed": 2}, "mle got an unexpected keyword argument 'speed'"),
        ("voting", {"delta": 0.9}, "delta must be between"),
        ("sdp", {"iterations": 0}, "iterations must be between"),
        (lambda model, data: [99], {}, "index must be between 0 and 9"),
    ],
)
def test_bad_input_names_its_cause(method, options, message):
    with pytest.raises(InputError, match=message):
        estimate(TwoCommunities(10, Gaussian(1), Gaussian(0)), np.zeros((10, 10)), method, **options)


def test_an_instances_own_constraints_are_not_silently_dropped():
    model = HiddenCommunity(8, 3, Gaussian(1), Gaussian(0))
    instance = model.sample(0)
    constrained = replace(instance, problem=Subset(instance.data, 3, include=[0]))
    with pytest.raises(InputError, match="no include or exclude"):
        estimate(model, constrained, "degree")


def test_scores():
    zeros = np.zeros((8, 8))
    subset = HiddenCommunity(8, 4, Gaussian(1), Gaussian(0)).instance(zeros, planted=[0, 1, 2, 3])
    sides = TwoCommunities(8, Gaussian(1), Gaussian(0)).instance(zeros, planted=[0, 1, 2, 3])
    assert score(subset, [4, 5, 6, 7]) == Score(exact=False, hamming=8, overlap=0)
    assert score(sides, [4, 5, 6, 7]) == Score(exact=True, hamming=0, overlap=1)
    assert score(subset, [0, 1, 2]) == Score(exact=False, hamming=1, overlap=0.75)
    assert score(sides, [3, 5, 6, 7]) == Score(exact=False, hamming=2, overlap=0.5)
    with pytest.raises(InputError, match="no planted set"):
        score(replace(sides, planted=None), [0])
