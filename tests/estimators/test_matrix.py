"""Sparse data: L by its edges is the same matrix, and the estimators never make the full one."""

from dataclasses import replace

import numpy as np
import pytest

from exactml import (
    Bernoulli,
    Categorical,
    HiddenCommunity,
    InputError,
    Poisson,
    TwoCommunities,
    certify,
    estimate,
    posterior,
    score,
)
from exactml.estimators.structures import evidence_of
from exactml.models import named_model

N = 10_001


@pytest.mark.parametrize(
    "laws",
    [
        (Bernoulli(0.08), Bernoulli(0.02)),
        (Bernoulli(0.01), Bernoulli(0.06)),
        (Bernoulli(0.08), Bernoulli(0)),
        (Poisson(0.08), Poisson(0.02)),
        (Categorical([0.9, 0.07, 0.03]), Categorical([0.98, 0.015, 0.005])),
    ],
    ids=str,
)
def test_both_ways_to_hold_it_agree(laws):
    for model in (TwoCommunities(300, *laws), HiddenCommunity(300, 150, *laws, diagonal=True, missing=0.01)):
        full = evidence_of(model, model.sample(0))
        listed, vector = replace(full, listed=True), np.random.default_rng(0).standard_normal(300)
        for one, other in ((listed.ratios, full.ratios), (listed.centred, full.centred)):
            np.testing.assert_allclose(one.full, other.full, atol=1e-12)
            np.testing.assert_allclose(one @ vector, other @ vector, atol=1e-10)
            np.testing.assert_allclose(one.row_sums(), other.row_sums(), atol=1e-10)
        if full.by_edges().listed:  # else the problem's weights are dense
            assert listed.slope == pytest.approx(full.slope)
            np.testing.assert_allclose(listed.weights().full, full.weights().full, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("bernoulli-sbm", {"signal": 1.5}),
        ("poisson-sbm", {"k": 3000, "rate_out": 0.001, "signal": 1.5}),
        ("bernoulli-subgraph", {"k": 2500, "q": 0.001, "signal": 1.5}),
        ("categorical-sbm", {"probs_in": [0.992, 0.007, 0.001], "probs_out": [0.9985, 0.0005, 0.001]}),
    ],
)
def test_past_the_limit_of_a_full_matrix(name, parameters):
    model = named_model(name, N, **parameters)
    instance = model.sample(0)
    for method in ("spectral", "message-passing", "local-search", "voting"):
        assert score(instance, estimate(model, instance, method).members).hamming <= N // 500, method
    if "k" in parameters:
        assert score(instance, estimate(model, instance, "degree").members).overlap > 0.9


def test_the_descent_climbs_from_a_random_start():
    model = named_model("bernoulli-sbm", N, signal=1.5)
    instance = model.sample(0)
    for seed in range(8):
        found = estimate(model, instance, "local-search", start=range(N // 2), seed=seed)
        assert found.members == instance.planted


def test_what_needs_a_full_matrix_says_so():
    model = named_model("bernoulli-sbm", N, signal=1)
    instance = model.sample(0)
    for call, message in [
        (lambda: estimate(model, instance, "sdp"), "at most 3,000 vertices"),
        (lambda: estimate(model, instance, "bit-map"), "limit of 10,000 for an exact posterior"),
        (lambda: posterior(model, instance, method="exact"), "limit of 10,000 for an exact posterior"),
        (lambda: certify(model, instance, instance.planted), "limit of 10,000 for a certificate"),
        (lambda: estimate(model, instance, lambda model, data: []), "given the full matrix"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
    assert posterior(model, instance, stop=lambda: True).status == "interrupted"
