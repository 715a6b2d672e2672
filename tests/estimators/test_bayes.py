import math

import networkx as nx
import numpy as np
import pytest
from scipy.special import softmax

from exactml import Bernoulli, Gaussian, HiddenCommunity, InputError, TwoCommunities, estimate, posterior
from exactml.estimators import enumeration
from tests.estimators.reference import PAIRS, log_likelihoods, maximisers, small_models


def check_against_brute_force(model, data):
    found = posterior(model, data)
    likelihoods = log_likelihoods(model, data)
    chances = softmax(list(likelihoods.values()))
    member = np.array([np.isin(np.arange(model.n), members) for members in likelihoods])
    if found.reference is not None:
        member = member == member[:, [found.reference]]
    assert found.sets == len(likelihoods)
    assert list(found.marginals.values()) == pytest.approx(chances @ member, abs=1e-9)
    assert found.mle_probability == pytest.approx(chances.max(), abs=1e-9)
    assert tuple(found.mle) in maximisers(likelihoods)

    def loss(members):
        guess = np.isin(np.arange(model.n), members)
        return chances @ (
            member != (guess if found.reference is None else guess == guess[found.reference])
        ).sum(axis=1)

    assert found.expected_hamming(found.mle) == pytest.approx(loss(found.mle), abs=1e-8)
    return loss(found.mle) - loss(found.bit_map)


@pytest.mark.parametrize("name", PAIRS)
def test_it_equals_brute_force_and_bit_map_loses_no_more_than_the_mle(name):
    savings = [
        check_against_brute_force(model, model.sample(seed).data)
        for model in small_models(name)
        for seed in range(4)
    ]
    assert min(savings) > -1e-9
    assert max(savings) > 0.01


@pytest.mark.parametrize("mean", [0.3, 30, 3000])
def test_many_blocks_and_huge_likelihoods(monkeypatch, mean):
    monkeypatch.setattr(enumeration, "_WORTH_A_CALL", 4)
    for model in (
        HiddenCommunity(13, 5, Gaussian(mean), Gaussian(0)),
        TwoCommunities(13, Gaussian(mean), Gaussian(0)),
    ):
        for truth in (mean, mean / 2, 0):  # data from a weaker model has rivals at every distance
            data = model.changed(inside=Gaussian(truth)).sample(0).data
            assert check_against_brute_force(model, data) > -1e-6


def test_without_evidence_it_is_the_prior():
    found = posterior(HiddenCommunity(24, 9, Bernoulli(0.6), Bernoulli(0.3)), np.ones((24, 24)))
    assert list(found.marginals.values()) == pytest.approx([9 / 24] * 24)
    assert found.mle_probability == pytest.approx(1 / math.comb(24, 9))
    assert found.bit_map == []


def test_marginals_are_relative_to_the_named_vertex():
    graph = nx.relabel_nodes(nx.barbell_graph(4, 0), dict(enumerate("abcdefgh")))
    model = TwoCommunities(8, Bernoulli(0.8), Bernoulli(0.1))
    assert posterior(model, graph, reference="h").bit_map == list("efgh")
    assert estimate(model, graph, "bit-map").members == list("abcd")


def test_refusals():
    model = TwoCommunities(60, Gaussian(1), Gaussian(0))
    with pytest.raises(InputError, match=r"about 10\^16.8 sets"):
        posterior(model, model.sample(0))
    with pytest.raises(InputError, match="cannot have produced"):
        posterior(HiddenCommunity(5, 3, Bernoulli(1), Bernoulli(0.5)), nx.cycle_graph(5))
    with pytest.raises(InputError, match="reference has 9"):
        posterior(model.changed(n=4), np.zeros((4, 4)), reference=9)
