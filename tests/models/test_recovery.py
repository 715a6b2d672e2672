"""Divergences and thresholds: closed forms, the general numerical route and the papers' statements."""

import json
import math

import numpy as np
import pytest
from scipy import stats

from exactml import (
    Bernoulli,
    Categorical,
    Gaussian,
    HiddenCommunity,
    InputError,
    Poisson,
    TwoCommunities,
    thresholds,
)
from exactml.models import model_from_dict
from exactml.models.closed_forms import contrast
from exactml.models.contrast import Contrast
from exactml.models.frozen import Frozen


def general(distribution):
    """The same distribution in a form that has no closed forms."""
    match distribution:
        case Bernoulli(p):
            return Categorical([1 - p, p])
        case Poisson(rate):
            return Frozen(stats.poisson(rate))
        case Gaussian(mean, sd):
            return Frozen(stats.norm(mean, sd))


def numerical(n, k, inside, outside):
    model = HiddenCommunity(n, k, general(inside), general(outside))
    assert type(model.contrast) is Contrast
    return model


def binary_kl(p, q):
    return p * math.log(p / q) + (1 - p) * math.log((1 - p) / (1 - q))


PAIRS = [
    (Gaussian(1.2), Gaussian(0)),
    (Gaussian(-3, 2), Gaussian(1, 2)),
    (Gaussian(0), Gaussian(0, 2)),
    (Gaussian(1, 1.5), Gaussian(0)),
    (Bernoulli(0.5), Bernoulli(0.1)),
    (Bernoulli(0.02), Bernoulli(0.3)),
    (Poisson(3), Poisson(1)),
    (Poisson(20), Poisson(31)),
]


@pytest.mark.parametrize(("inside", "outside"), PAIRS, ids=str)
def test_closed_forms_equal_the_numerical_route(inside, outside):
    closed, summed = contrast(inside, outside), Contrast(inside, outside)
    assert type(closed) is not Contrast
    for name in ("kl", "reverse_kl", "chernoff", "renyi"):
        assert getattr(closed, name) == pytest.approx(getattr(summed, name), rel=1e-7)
    for tilt in (0.1, 0.5, 0.9):
        assert closed.psi(tilt) == pytest.approx(summed.psi(tilt), rel=1e-7)
    for theta in np.linspace(-closed.reverse_kl, closed.kl, 5):
        assert closed.exponent_q(theta) == pytest.approx(summed.exponent_q(theta), abs=1e-7)
    assert summed.exponent_q(0) == pytest.approx(closed.chernoff)
    assert summed.exponent_p(closed.kl) == pytest.approx(0, abs=1e-7)
    assert summed.exponent_p(-closed.reverse_kl) == pytest.approx(closed.reverse_kl)


def test_exponentials_from_scipy_match_their_textbook_divergences():
    pair = TwoCommunities(10, stats.expon(scale=3), stats.expon()).contrast
    assert pair.kl == pytest.approx(3 - 1 - math.log(3))
    assert pair.renyi == pytest.approx(-2 * math.log(2 * math.sqrt(3) / 4))


@pytest.mark.parametrize("build", [HiddenCommunity, numerical])
@pytest.mark.parametrize(
    ("n", "k", "inside", "outside", "ratios"),
    [
        (200, 20, Gaussian(1.2), Gaussian(0), (2.9706, 0.9141, 0.8855)),
        (500, 30, Bernoulli(0.5), Bernoulli(0.1), (2.6327, 0.8094, 0.7343)),
        (1000, 20, Bernoulli(1), Bernoulli(0.5), (1.6832, 2.0069, 2.0069)),
        (500, 30, Gaussian(0), Gaussian(0, 2), (1.6397, 0.7650, 0.6994)),
        (200, 15, Poisson(3), Poisson(1), (3.5019, 1.0502, 1.0721)),
    ],
)
def test_reference_values(build, n, k, inside, outside, ratios):
    model = build(n, k, inside, outside)
    assert (model.weak_ratio, model.exponent_ratio, model.exact_ratio) == pytest.approx(ratios, abs=5e-5)
    assert model.signal == pytest.approx(min(ratios[0], ratios[2]), abs=5e-5)


@pytest.mark.parametrize(
    ("n", "k", "p", "q"), [(500, 30, 0.5, 0.1), (10**5, 4000, 0.01, 0.004), (300, 60, 0.2, 0.6)]
)
def test_corollaries_1_and_3(n, k, p, q):
    model = numerical(n, k, Bernoulli(p), Bernoulli(q))
    assert model.weak_ratio == pytest.approx((k - 1) * binary_kl(p, q) / (2 * math.log(n / k)))
    tau = (math.log((1 - q) / (1 - p)) + math.log(n / k) / k) / math.log(p * (1 - q) / (q * (1 - p)))
    assert model.exponent_ratio == pytest.approx(k * binary_kl(tau, q) / math.log(n))


@pytest.mark.parametrize(("n", "k", "mu"), [(200, 20, 1.2), (10**6, 10**4, 0.1), (50, 3, 4.0)])
def test_corollaries_2_and_4(n, k, mu):
    model = numerical(n, k, Gaussian(mu), Gaussian(0))
    assert model.weak_ratio == pytest.approx((k - 1) * mu**2 / (4 * math.log(n / k)))
    assert model.exact_ratio == pytest.approx(
        k * mu**2 / (math.sqrt(2 * math.log(n)) + math.sqrt(2 * math.log(k))) ** 2
    )


def approaches(ratio_at, limit, within):
    """The error falls as 1 / log n, so the limit is extrapolated from two sizes."""
    small, large = ratio_at(10**7), ratio_at(10**14)
    assert abs(large - limit) < abs(small - limit)
    assert 2 * large - small == pytest.approx(limit, rel=within)


@pytest.mark.parametrize("s", [1, 2])
def test_remark_4(s):
    a, b, rho = 9, 2, 0.5
    tau = (a - b) / math.log(a / b)

    def ratio_at(n):
        rate, k = math.log(n) ** s / n, round(rho * n / math.log(n) ** (s - 1))
        return numerical(n, k, Bernoulli(a * rate), Bernoulli(b * rate)).exact_ratio

    approaches(ratio_at, rho * (b - tau * math.log(math.e * b / tau)), within=0.002 if s == 1 else 0.03)


def test_remark_5():
    a, b, rho = np.array([6, 1, 3]), np.array([1, 4, 2]), 0.5
    tilts = np.linspace(0, 1, 10_001)[:, None]
    limit = rho * (a * tilts + b * (1 - tilts) - a**tilts * b ** (1 - tilts)).sum(axis=1).max()

    def ratio_at(n):
        inside, outside = (
            Categorical([1 - chances.sum(), *chances]) for chances in np.array([a, b]) * math.log(n) / n
        )
        return HiddenCommunity(n, round(rho * n), inside, outside).exact_ratio

    approaches(ratio_at, limit, within=0.001)


@pytest.mark.parametrize("s", [1, 2])
def test_remark_6(s):
    rho = 0.5

    def ratio_at(n):
        mu = math.sqrt(8 / rho * math.log(n) ** s / n)
        return numerical(n, round(rho * n / math.log(n) ** (s - 1)), Gaussian(mu), Gaussian(0)).exact_ratio

    approaches(ratio_at, 1, within=0.002 if s == 1 else 0.03)


def test_two_communities_have_the_published_thresholds():
    n, alpha, beta, tau = 1000, 5, 1, 1.5
    scale = math.sqrt(math.log(n) / n)
    inside, outside = Gaussian(alpha * scale, tau), Gaussian(beta * scale, tau)
    snr = (alpha - beta) ** 2 / (8 * tau**2)
    assert TwoCommunities(n, inside, outside).snr == pytest.approx(snr)
    assert TwoCommunities(n, general(inside), general(outside)).signal == pytest.approx(snr)
    rate = math.log(10**9) / 10**9
    sparse = TwoCommunities(10**9, Bernoulli(9 * rate), Bernoulli(rate))
    assert sparse.signal == pytest.approx((3 - 1) ** 2 / 2, rel=1e-5)


def test_half_the_vertices_need_nearly_twice_the_snr():
    assert HiddenCommunity(100, 50, Gaussian(1), Gaussian(0)).with_signal(1).snr == pytest.approx(
        1.846, abs=5e-4
    )


def test_the_diagonal_and_missing_pairs_change_the_ratios():
    plain = HiddenCommunity(200, 20, Poisson(3), Poisson(1))
    assert plain.changed(diagonal=True).weak_ratio == pytest.approx(plain.weak_ratio * 21 / 19)
    erased = HiddenCommunity(200, 20, Bernoulli(0.6), Bernoulli(0.2), missing=0.25)
    spelt_out = HiddenCommunity(200, 20, Categorical([0.3, 0.45, 0.25]), Categorical([0.6, 0.15, 0.25]))
    for name in ("weak_ratio", "exact_ratio", "exponent_ratio"):
        assert getattr(erased, name) == pytest.approx(getattr(spelt_out, name))


MOVABLE = [
    *PAIRS,
    (Bernoulli(1), Bernoulli(0.5)),
    (Categorical([0.2, 0.5, 0.3]), Categorical([0.6, 0.3, 0.1])),
    (stats.gamma(3), stats.gamma(2)),
]


@pytest.mark.parametrize(("inside", "outside"), MOVABLE)
def test_with_signal_reaches_it_and_survives_saving(inside, outside):
    for model in (
        HiddenCommunity(200, 40, inside, outside),
        TwoCommunities(200, inside, outside, missing=0.1),
    ):
        for signal in (0.3, 1.5):
            moved = model.with_signal(signal)
            assert moved.signal == pytest.approx(signal)
            assert moved.inside == inside if inside == Bernoulli(1) else moved.outside == model.outside
            assert model_from_dict(json.loads(json.dumps(moved.to_dict()))) == moved


def test_with_signal_keeps_the_direction_of_p():
    assert TwoCommunities(100, Gaussian(-1), Gaussian(0)).with_signal(2).inside.mean < 0
    assert TwoCommunities(100, Bernoulli(0.4), Bernoulli(0.5)).with_signal(2).inside.p < 0.4


def test_a_signal_out_of_reach_says_how_far_the_model_goes():
    most = HiddenCommunity(1000, 5, Bernoulli(1), Bernoulli(0.5)).signal
    with pytest.raises(InputError, match=f"out of reach: the most for this model is {most:.4g}"):
        HiddenCommunity(1000, 5, Bernoulli(0.6), Bernoulli(0.5)).with_signal(1)


def test_the_report_finds_the_critical_parameters():
    model = HiddenCommunity(200, 20, Gaussian(1.2), Gaussian(0))
    report = thresholds(model)
    assert report.critical.inside.mean == pytest.approx(1.2 / math.sqrt(0.8855), rel=1e-4)
    assert model.changed(k=report.critical_k - 1).signal < 1 <= model.changed(k=report.critical_k).signal


@pytest.mark.parametrize(
    ("mean", "words"),
    [(0.5, "neither weak nor exact"), (1.2, "Between the thresholds"), (2, "Above the threshold")],
)
def test_verdicts(mean, words):
    assert words in thresholds(HiddenCommunity(200, 20, Gaussian(mean), Gaussian(0))).verdict


@pytest.mark.parametrize(
    ("inside", "outside"),
    [(Bernoulli(p), Bernoulli(q)) for p in (0, 0.3, 1) for q in (0, 0.3, 1)]
    + [(Gaussian(0), Gaussian(0)), (Gaussian(50), Gaussian(0)), (stats.uniform(0, 1), stats.uniform(0, 2))],
)
def test_degenerate_pairs_give_a_report_in_plain_json(inside, outside):
    for model in (HiddenCommunity(50, 5, inside, outside), TwoCommunities(50, inside, outside)):
        report = json.loads(json.dumps(thresholds(model).to_dict(), allow_nan=False))
        assert (report["signal"] == 0) == (inside == outside)
        assert 0 <= report["one_swap"]["strict"] <= report["one_swap"]["with_ties"] <= 1


@pytest.mark.parametrize(
    "model",
    [HiddenCommunity(1000, 20, Gaussian(1), Gaussian(0)), TwoCommunities(1000, Poisson(2), Poisson(1))],
)
def test_the_verdict_at_the_weak_threshold_takes_neither_side(model):
    verdicts = [thresholds(model.with_weak_ratio(ratio)).verdict for ratio in (0.99, 1, 1.01)]
    assert [verdict.split()[0] for verdict in verdicts] == ["Below", "At", "Between"]


def test_what_has_no_threshold_says_why():
    with pytest.raises(InputError, match="expected a model"):
        thresholds("gaussian-sbm")
    unequal = TwoCommunities(20, Poisson(2), Poisson(1), k=5)
    for name, message in (("weak_ratio", "no weak ratio"), ("snr", "snr is for Gaussians")):
        with pytest.raises(InputError, match=message):
            unequal.with_parameter(name, 1)
