"""The MLE of each model against brute force, users' data, and bad input."""

import math

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

from exactml import (
    Bernoulli,
    Categorical,
    Gaussian,
    HiddenCommunity,
    InputError,
    Poisson,
    TwoCommunities,
    ranked,
)
from exactml.models import model_from_dict
from tests.estimators.reference import PAIRS, log_likelihoods, maximisers, small_models


@pytest.mark.parametrize("name", PAIRS)
def test_the_problem_has_exactly_the_most_likely_sets_as_optima(name):
    for model in small_models(name):
        for seed in range(3):
            data = model.sample(seed).data
            best = maximisers(log_likelihoods(model, data))
            assert tuple(model.mle(data).members) in best
            ranking = ranked(model.problem(data), len(best) + 1, engine="brute")
            assert {tuple(solution.members) for solution in ranking[: ranking.ties]} == best


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (Gaussian(1, 2), stats.norm(1, 2)),
        (Poisson(2.5), stats.poisson(2.5)),
        (Bernoulli(0.3), stats.bernoulli(0.3)),
    ],
)
def test_densities_equal_scipys(ours, theirs):
    values = np.array([-1, 0, 0.5, 1, 2, 7])
    assert ours.log_density(values) == pytest.approx(
        (theirs.logpmf if ours.discrete else theirs.logpdf)(values)
    )
    assert TwoCommunities(4, theirs, theirs).inside == ours


def test_the_log_likelihood_ratio_is_against_q_everywhere():
    model = TwoCommunities(8, Poisson(3), Poisson(1))
    data = model.sample(0).data
    null = stats.poisson(1).logpmf(data[np.triu_indices(8, 1)]).sum()
    assert model.mle(data).log_likelihood_ratio == pytest.approx(
        max(log_likelihoods(model, data).values()) - null
    )


def test_a_planted_clique_is_found():
    model = HiddenCommunity(100, 15, Bernoulli(1), Bernoulli(0.5))
    instance = model.sample(1)
    result = model.mle(instance.data)
    assert (result.status, result.members) == ("optimal", instance.planted)
    assert result.log_likelihood_ratio == pytest.approx(105 * math.log(2))


def test_every_kind_of_data_is_answered_in_its_own_labels():
    model = HiddenCommunity(12, 4, Poisson(6), Poisson(0.5))
    instance = model.sample(0)
    names = list("abcdefghijkl")
    frame = pd.DataFrame(instance.data, names, names)
    assert model.mle(sparse.csr_array(instance.data)).members == instance.planted
    for data in (frame, nx.from_pandas_adjacency(frame)):
        assert model.mle(data).members == [names[index] for index in instance.planted]


def test_missing_observations_must_be_stated():
    stated = TwoCommunities(10, Gaussian(3), Gaussian(0), missing=0.3)
    instance = stated.sample(0)
    unstated = stated.changed(missing=0)
    with pytest.raises(InputError, match="is NaN; if it was not observed"):
        unstated.mle(instance.data)
    masked = np.ma.array(np.nan_to_num(instance.data, nan=99), mask=np.isnan(instance.data))
    assert unstated.mle(masked).log_likelihood_ratio == stated.mle(instance.data).log_likelihood_ratio


@pytest.mark.parametrize(
    ("model", "data", "cause"),
    [
        (
            TwoCommunities(4, Bernoulli(0.6), Bernoulli(0.1)),
            np.full((4, 4), 2),
            "is 2, which neither P nor Q gives",
        ),
        (TwoCommunities(4, Poisson(2), Poisson(1)), np.full((4, 4), 0.5), "is 0.5, which neither"),
        (HiddenCommunity(5, 3, Bernoulli(1), Bernoulli(0.5)), nx.cycle_graph(5), "has likelihood 0"),
        (HiddenCommunity(5, 3, Bernoulli(0.5), Bernoulli(0)), nx.cycle_graph(5), "has likelihood 0"),
        (TwoCommunities(6, Bernoulli(0.5), Bernoulli(0)), nx.path_graph(6), "has likelihood 0"),
    ],
)
def test_impossible_data_is_refused(model, data, cause):
    with pytest.raises(InputError, match=f"cannot have produced this data.*{cause}"):
        model.mle(data)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: HiddenCommunity(10, 10, Gaussian(1), Gaussian(0)), "k must be between 2 and 9, got 10"),
        (lambda: TwoCommunities(10, Gaussian(1), Poisson(1)), "both be discrete"),
        (lambda: TwoCommunities(10, 0.5, 0.1), "inside must be a distribution"),
        (lambda: TwoCommunities(10, stats.gamma(-1), stats.gamma(1)), "one valid value for each parameter"),
        (lambda: TwoCommunities(10, Gaussian(1), Gaussian(0), missing=1), "missing must be below 1"),
        (lambda: TwoCommunities(10, Gaussian(1), Gaussian(0)).mle(np.zeros((4, 4))), "the data has 4"),
        (lambda: TwoCommunities(10, Poisson(2), Poisson(1)).with_snr(1), "snr is for Gaussians"),
        (lambda: Bernoulli(1.5), "between 0 and 1"),
        (lambda: Gaussian(math.nan), "mean must be between"),
        (lambda: Gaussian(0, 0), "sd must be between"),
        (lambda: Categorical([0.5, 0.6]), "add up to 1"),
        (lambda: model_from_dict({"structure": "ring"}), "must be one of hidden-community, two-communities"),
        (lambda: model_from_dict({"structure": "two-communities", "n": 8}), "missing a required argument"),
    ],
)
def test_bad_input_names_its_cause(build, message):
    with pytest.raises(InputError, match=message):
        build()
