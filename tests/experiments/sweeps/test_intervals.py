import numpy as np
import pytest
from scipy import stats

from exactml.experiments.sweeps.intervals import Rate, half_way, mean_of


@pytest.mark.parametrize(("wins", "trials"), [(0, 10), (10, 10), (3, 7), (248, 400)])
def test_the_interval_is_wilsons(wins, trials):
    expected = stats.binomtest(wins, trials).proportion_ci(method="wilson")
    assert Rate(wins, 0, trials).interval == pytest.approx(tuple(expected), abs=1e-12)


def test_unresolved_trials_widen_it_both_ways():
    assert Rate(30, 20, 100).interval == (Rate(30, 0, 100).interval[0], Rate(50, 0, 100).interval[1])
    assert Rate(0, 5, 5).interval == (0, 1)


def test_the_crossings_interval_covers_a_skewed_curves_median():
    xs, curve = np.arange(0.2, 1.3, 0.1), stats.gumbel_r(0.5, 0.15)
    draws = np.random.default_rng(0).binomial(100, curve.cdf(xs), (40, len(xs)))
    found = np.array([half_way(xs, [Rate(wins, 0, 100) for wins in draw]) for draw in draws])
    assert np.mean((found[:, 1] < curve.median()) & (curve.median() < found[:, 2])) > 0.85
    assert found[:, 0].mean() == pytest.approx(curve.median(), abs=0.01)
    assert np.mean(found[:, 2] - found[:, 1]) < 0.06


def test_a_jump_is_located_no_better_than_its_step():
    middle, low, high = half_way([1, 2, 3, 4], [Rate(wins, 0, 500) for wins in (0, 0, 500, 500)])
    assert (middle, low, high) == pytest.approx((2.5, 2, 3), abs=0.02)


def test_a_crossing_allows_for_unresolved_trials_and_may_be_out_of_range():
    wins = (5, 30, 70, 95)
    sure = half_way([1, 2, 3, 4], [Rate(each, 0, 100) for each in wins])
    unsure = half_way([1, 2, 3, 4], [Rate(each, 30 * (each < 50), 100) for each in wins])
    assert unsure[1] < 2 < sure[1] and unsure[2] == sure[2]
    assert half_way([1, 2], [Rate(8, 0, 10), Rate(10, 0, 10)]) == (None, None, None)


def test_a_mean_of_zeros_and_ones_has_the_exact_binomial_interval():
    for successes in (0, 3, 20):
        expected = stats.binomtest(successes, 20).proportion_ci()
        assert mean_of([1] * successes + [0] * (20 - successes), 0, 1)[1:] == pytest.approx(tuple(expected))


@pytest.mark.parametrize("step", [None, 1])
def test_a_means_interval_covers_it_and_allows_for_unresolved_trials(step):
    samples = 2.0 * np.random.default_rng(0).poisson(0.3, (300, 25))
    intervals = [mean_of(values.tolist(), 0, 100, step) for values in samples]
    assert np.mean([low <= 0.6 <= high for _, low, high in intervals]) >= 0.95
    mean, low, high = mean_of([4] * 50, 50, 100, step)
    assert mean == 4 and low < 2 and high > 52
