"""Seeded distribution tests. Each would fail by chance once in a thousand seeds."""

from collections import Counter

import numpy as np
import pytest
from scipy import stats

from exactml import Bernoulli, Categorical, Gaussian, HiddenCommunity, InputError, Poisson, TwoCommunities

LEVEL = 1e-3


def fit(values, law):
    """The p-value of the values under a scipy distribution."""
    if hasattr(law, "pdf"):
        return stats.kstest(values, law.cdf).pvalue
    last = int(law.ppf(0.99))
    expected = np.append(law.pmf(np.arange(last)), law.sf(last - 1))
    counts = np.bincount(np.minimum(values, last).astype(int), minlength=last + 1)
    return stats.chisquare(counts, len(values) * expected).pvalue


def labelled(*chances):
    return stats.rv_discrete(values=(range(len(chances)), chances))()


def observations(instance):
    """The entries above the diagonal that should come from P, and those from Q."""
    member = np.isin(np.arange(instance.model.n), instance.planted)
    rows, columns = np.triu_indices(instance.model.n, 1)
    hidden = isinstance(instance.model, HiddenCommunity)
    from_p = member[rows] & member[columns] if hidden else member[rows] == member[columns]
    return instance.data[rows, columns][from_p], instance.data[rows, columns][~from_p]


@pytest.mark.parametrize(
    ("inside", "outside", "laws"),
    [
        (Gaussian(0.4, 2), Gaussian(-1, 2), (stats.norm(0.4, 2), stats.norm(-1, 2))),
        (Gaussian(0), Gaussian(0, 2), (stats.norm(), stats.norm(0, 2))),
        (Bernoulli(0.3), Bernoulli(0.1), (stats.bernoulli(0.3), stats.bernoulli(0.1))),
        (Poisson(3), Poisson(1), (stats.poisson(3), stats.poisson(1))),
        (
            Categorical([0.2, 0.5, 0.3]),
            Categorical([0.6, 0.3, 0.1]),
            (labelled(0.2, 0.5, 0.3), labelled(0.6, 0.3, 0.1)),
        ),
        (stats.gamma(3), stats.expon(), (stats.gamma(3), stats.expon())),
        (stats.binom(6, 0.5), stats.binom(6, 0.3), (stats.binom(6, 0.5), stats.binom(6, 0.3))),
    ],
)
def test_pairs_follow_their_own_distribution(inside, outside, laws):
    for model in (HiddenCommunity(120, 60, inside, outside), TwoCommunities(101, inside, outside)):
        instance = model.sample(seed=1)
        assert len(instance.planted) == model.k
        assert np.array_equal(instance.data, instance.data.T)
        assert not instance.data.diagonal().any()
        from_p, from_q = observations(instance)
        assert min(fit(from_p, laws[0]), fit(from_q, laws[1])) > LEVEL
        assert fit(from_p, laws[1]) < LEVEL


def test_a_tilted_distribution_is_sampled_as_its_closed_form():
    moved = TwoCommunities(150, stats.gamma(3), stats.gamma(2)).with_signal(2)
    assert fit(observations(moved.sample(seed=1))[0], stats.gamma(2 + moved.inside.tilt)) > LEVEL


def test_the_diagonal_follows_membership():
    instance = HiddenCommunity(600, 300, Gaussian(1), Gaussian(0), diagonal=True).sample(seed=2)
    own = instance.data.diagonal()
    assert fit(own[instance.planted], stats.norm(1)) > LEVEL
    assert fit(np.delete(own, instance.planted), stats.norm()) > LEVEL


def test_missing_pairs_say_nothing_of_membership():
    instance = HiddenCommunity(120, 60, Gaussian(1), Gaussian(0), missing=0.3).sample(seed=3)
    for values in observations(instance):
        assert stats.binomtest(int(np.isnan(values).sum()), len(values), 0.3).pvalue > LEVEL


@pytest.mark.parametrize(
    ("model", "sets"),
    [
        (HiddenCommunity(5, 2, Gaussian(1), Gaussian(0)), 10),
        (TwoCommunities(6, Gaussian(1), Gaussian(0)), 10),
    ],
)
def test_the_planted_set_is_uniform(model, sets):
    counts = Counter(tuple(model.sample(seed).planted) for seed in range(500))
    assert len(counts) == sets
    assert stats.chisquare(list(counts.values())).pvalue > LEVEL


def test_a_recorded_seed_repeats_the_sample():
    model = TwoCommunities(10, Gaussian(1), Gaussian(0))
    first = model.sample()
    assert np.array_equal(model.sample(first.seed).data, first.data)
    assert not np.array_equal(model.sample().data, first.data)


def test_too_many_vertices_are_refused():
    with pytest.raises(InputError, match="more than the limit"):
        TwoCommunities(10**6, Gaussian(1), Gaussian(0)).sample(0)
