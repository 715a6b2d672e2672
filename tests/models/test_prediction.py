import numpy as np
import pytest
from scipy import stats

from exactml import Bernoulli, Categorical, Gaussian, HiddenCommunity, Poisson, TwoCommunities
from exactml.models import one_swap


@pytest.mark.parametrize(
    ("n", "snr", "chance"),
    [
        (100, 0.6, 0.62),
        (100, 0.8, 0.90),
        (100, 1.0, 0.98),
        (400, 0.6, 0.43),
        (400, 0.8, 0.88),
        (400, 1.0, 0.99),
    ],
)
def test_reference_values(n, snr, chance):
    predicted = one_swap(TwoCommunities(n, Gaussian(1), Gaussian(0)).with_snr(snr))
    assert predicted == pytest.approx((chance, chance), abs=0.011)


@pytest.mark.parametrize(
    "model",
    [
        HiddenCommunity(30, 8, Bernoulli(0.9), Bernoulli(0.25)),
        HiddenCommunity(30, 8, Bernoulli(1), Bernoulli(0.5)),
        HiddenCommunity(24, 6, Poisson(4), Poisson(1), diagonal=True),
        HiddenCommunity(24, 10, Gaussian(0), Gaussian(0, 3)),
        TwoCommunities(16, Bernoulli(0.7), Bernoulli(0.2)),
        TwoCommunities(20, Poisson(3), Poisson(1), k=6),
        TwoCommunities(15, Categorical([0.1, 0.3, 0.6]), Categorical([0.6, 0.2, 0.2])),
    ],
    ids=str,
)
def test_it_equals_a_simulation_of_independent_vertices(model):
    rng, trials = np.random.default_rng(0), 6000
    k, rest = model.k, model.n - model.k

    def sums(distribution, vertices, terms):
        draws = distribution.draw(rng, trials * vertices * terms)
        return model.contrast.log_ratio(draws).reshape(trials, vertices, terms).sum(axis=2)

    if isinstance(model, HiddenCommunity):
        terms = k - 1 + model.diagonal
        lead = sums(model.inside, k, terms).min(axis=1) - sums(model.outside, rest, terms).max(axis=1)
    elif rest == k + 1:  # a vertex of the larger side may cross alone
        larger, smaller = (
            (sums(model.inside, own, own - 1) - sums(model.outside, own, own - 1)).min(axis=1)
            for own in (rest, k)
        )
        lead = np.minimum(larger, larger + smaller)
    else:
        lead = sum(
            (sums(model.inside, own, own - 1) - sums(model.outside, own, other - 1)).min(axis=1)
            for own, other in ((k, rest), (rest, k))
        )
    assert one_swap(model) == pytest.approx((np.mean(lead > 1e-9), np.mean(lead > -1e-9)), abs=0.025)


def test_it_is_left_out_where_rounding_would_swamp_it():
    assert one_swap(TwoCommunities(10**7, Gaussian(0.01), Gaussian(0))) is None


def least_of(count, masses):
    """The masses of the least of independent draws."""
    return -np.diff(np.exp(count * np.log1p(-np.cumsum(masses).clip(max=1 - 1e-16))), prepend=1)


@pytest.mark.parametrize("signal", [0.7, 1.0])
def test_a_million_vertices_equal_a_sum_over_binomials(signal):
    n, degrees = 10**6, np.arange(200)
    model = TwoCommunities(n, Bernoulli(1e-4), Bernoulli(np.log(n) / n)).with_signal(signal)
    own, other = (stats.binom.pmf(degrees, n // 2 - 1, law.p) for law in (model.inside, model.outside))
    least = least_of(n // 2, np.convolve(own, other[::-1]))
    lead = np.convolve(least, least)[2 * degrees[-1] :]
    assert one_swap(model) == pytest.approx((lead[1:].sum(), lead.sum()), abs=1e-3)


def test_the_zeros_of_sparse_labels_do_not_drift():
    """A label split into two that say nearly the same leaves the lattice, but hardly changes the chances."""
    n = 10**6
    plain = HiddenCommunity(n, n // 4, Bernoulli(1e-4), Bernoulli(np.log(n) / n)).with_signal(0.9)
    p, q = plain.inside.p, plain.outside.p
    inside, outside = Categorical([1 - p, 0.501 * p, 0.499 * p]), Categorical([1 - q, q / 2, q / 2])
    (strict, with_ties), split = one_swap(plain), one_swap(plain.changed(inside=inside, outside=outside))
    assert 0.05 < strict < split.strict <= split.with_ties < with_ties < 0.99
