import math
from fractions import Fraction
from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from scipy.special import softmax

from exactml import Bernoulli, Gaussian, HiddenCommunity, InputError, TwoCommunities, estimate, posterior
from exactml.estimators import enumeration, exact
from exactml.estimators.structures import evidence_of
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
        posterior(model, model.sample(0), method="exact")
    with pytest.raises(InputError, match="cannot have produced"):
        posterior(HiddenCommunity(5, 3, Bernoulli(1), Bernoulli(0.5)), nx.cycle_graph(5))
    with pytest.raises(InputError, match="reference has 9"):
        posterior(model.changed(n=4), np.zeros((4, 4)), reference=9)


def check_against_fractions(model, data, spelt=Fraction):
    """For Gaussians of one variance, with no rounding before the exponentials."""
    hidden = isinstance(model, HiddenCommunity)
    slope = (Fraction(model.inside.mean) - Fraction(model.outside.mean)) / Fraction(model.inside.sd) ** 2
    entries = {
        (i, j): spelt(float(data[i, j])) for i in range(model.n) for j in range(i + bool(model.diagonal))
    }
    sets = [set(s) for s in combinations(range(model.n), model.k) if hidden or model.n % 2 or s[0] == 0]
    values = [
        slope * sum(x for (i, j), x in entries.items() if ({i, j} <= s if hidden else (i in s) == (j in s)))
        for s in sets
    ]
    top = max(values)
    chances = softmax([float(max(value - top, -1000)) for value in values])
    member = np.array([[vertex in s for vertex in range(model.n)] for s in sets])
    found = posterior(model, data)
    if not hidden:
        member = member == member[:, [found.reference]]
    assert list(found.marginals.values()) == pytest.approx(chances @ member, abs=1e-9)
    assert found.mle_probability == pytest.approx(chances.max(), abs=1e-9)
    problem = model.problem(data)
    assert problem.advantage(problem.mask(found.mle), problem.mask(sets[values.index(top)])) == 0
    return found


def gaussian_models(mean=1, sd=1):
    laws = Gaussian(mean, sd), Gaussian(0, sd)
    return [
        HiddenCommunity(9, 4, *laws),
        HiddenCommunity(9, 6, *laws, diagonal=True),
        TwoCommunities(8, *laws),
        TwoCommunities(9, *laws),
    ]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "outliers",
    [
        [1e6],
        [1e17],
        [-1e18],
        [1e289],
        [1e15, -1e15, 1e15, 1e15],
        [1e15 + 0.5, 1e15, 1e15 - 1.25] * 4,
        [1e200, -1e100, 1e100, 3e40, -1e17, 1e9],
        [1e30] * 14,
    ],
    ids=range(8),
)
@pytest.mark.parametrize("decimals", [False, True])
def test_outliers_leave_the_rest_their_say(monkeypatch, outliers, decimals):
    for seed, model in enumerate(gaussian_models() * 2):
        monkeypatch.setattr(enumeration, "_WORTH_A_CALL", 4 if seed < 4 else 1000)
        data = model.sample(seed).data.round(1) if decimals else model.sample(seed).data.copy()
        places = np.random.default_rng(seed).permutation(list(combinations(range(model.n), 2)))
        for (i, j), outlier in zip(places, outliers, strict=False):
            data[i, j] = data[j, i] = outlier
        check_against_fractions(model, data)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("sd", [1e-3, 1e-8, 1e-10, 1e-12, 1e-100])
def test_tiny_deviations(sd):
    for model in gaussian_models(sd=sd):
        instance = model.sample(0)
        assert check_against_fractions(model, instance.data).mle == instance.planted
        # Whole numbers and decimals have ties, and noise of the size sd² leaves their sets in doubt.
        noise = model.changed(inside=Gaussian(0), outside=Gaussian(0)).sample(1).data
        whole = np.sign(noise) + (noise > 1)
        check_against_fractions(model, whole / 10, lambda x: Fraction(str(x)))
        check_against_fractions(model, np.where(whole > 0, 1 / 3, noise * sd**2))


@pytest.mark.parametrize("sd", [1, 1e-9])
def test_decimals_that_tie_are_equally_likely(sd):
    data = np.array([[0, 5, 0.3, 0.1], [5, 0, 0, 0.2], [0.3, 0, 0, -99], [0.1, 0.2, -99, 0]])
    found = posterior(HiddenCommunity(4, 3, Gaussian(1, sd), Gaussian(0, sd)), data)
    assert list(found.marginals.values()) == pytest.approx([1, 1, 0.5, 0.5])


def test_an_outlier_cannot_hide_the_mle_where_the_evidence_is_weak():
    for model in gaussian_models(mean=1e-30):
        data = model.sample(0).data.copy()
        data[2, 5] = data[5, 2] = 1e20
        check_against_fractions(model, data)


def test_ordinary_data_are_enumerated_once():
    for name in ("gaussian", "scale", "bernoulli", "clique", "poisson", "categorical", "gamma"):
        for model in (HiddenCommunity(60, 7, *PAIRS[name]), TwoCommunities(34, *PAIRS[name])):
            data = model.sample(0).data
            for given in (data, data.round(3)):
                assert len(exact._layers(evidence_of(model, given))[0]) == 1, name
