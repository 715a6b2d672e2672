"""Scoring one trial, against enumeration."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

import exactml
from exactml import Bernoulli, Gaussian, HiddenCommunity, TwoCommunities
from exactml.experiments.functions import UserFunction
from exactml.experiments.sweeps import trials
from exactml.experiments.sweeps.sampling import packed
from exactml.solver import api


def measure(model, seed, method="mle", planted_only=False, limit=None):
    return trials.measure(packed(model.to_dict()), seed, method, planted_only, limit)


@pytest.mark.parametrize("planted_only", [False, True])
@pytest.mark.parametrize(
    "model",
    [
        HiddenCommunity(9, 3, Bernoulli(0.9), Bernoulli(0.3)),
        TwoCommunities(8, Bernoulli(0.6), Bernoulli(0.3)),
    ],
)
def test_a_tie_of_m_counts_one_mth(model, planted_only):
    seen = set()
    for seed in range(20):
        instance = model.sample(seed)
        problem = instance.problem
        sets = [s for s in combinations(range(model.n), model.k) if not problem.mirrored or 0 in s]
        values = np.array([problem.sense * problem.objective(s) for s in sets])
        scores = [
            exactml.score(instance, s) for s, best in zip(sets, values == values.max(), strict=True) if best
        ]
        found = measure(model, seed, planted_only=planted_only)
        assert found["exact"] == pytest.approx(np.mean([score.exact for score in scores]))
        if not planted_only:
            assert found["ties"] == len(scores)
            assert found["overlap"] == pytest.approx(np.mean([score.overlap for score in scores]))
            assert found["hamming"] == pytest.approx(np.mean([score.hamming for score in scores]))
        seen.add(found["exact"])
    assert 0 in seen and any(0 < chance < 1 for chance in seen)


@pytest.mark.parametrize("planted_only", [False, True])
def test_past_the_cap_the_planted_set_has_no_advantage(planted_only, monkeypatch):
    monkeypatch.setattr(trials, "TIE_CAP", 2)
    everything_ties = HiddenCommunity(4, 2, Bernoulli(0.5), Bernoulli(0.5))
    found = [measure(everything_ties, seed, planted_only=planted_only)["exact"] for seed in range(120)]
    assert set(found) == {0, 1}
    assert np.mean(found) == pytest.approx(1 / 6, abs=0.09)


@pytest.mark.parametrize(
    "model",
    [
        HiddenCommunity(9, 4, Bernoulli(0.9), Bernoulli(0.3)),
        TwoCommunities(8, Bernoulli(0.7), Bernoulli(0.3)),
    ],
)
def test_a_stopped_solve_is_a_failure_only_if_its_incumbent_beats_the_planted_set(model, monkeypatch):
    def stopped(*args, **options):
        found = optima(*args, **options)
        return replace(found, result=replace(found.result, status="time_limit"))

    optima, seen = api.optima, set()
    chances = [measure(model, seed)["exact"] for seed in range(20)]
    monkeypatch.setattr(api, "optima", stopped)
    for seed, chance in enumerate(chances):
        found = measure(model, seed)
        assert found.get("exact") == (None if chance else 0) and "hamming" not in found
        seen.add(np.ceil(chance) + np.floor(chance))
    assert seen == {0, 1, 2}  # beaten, tied and alone


def test_an_estimators_randomness_is_not_the_samplers():
    def replay(model, data):
        return np.flatnonzero(np.random.default_rng(seen[0]).permutation(model.n) < model.k)

    class Spy(UserFunction):
        def call(self, seed, *args):
            seen.append(seed)
            return replay(*args)

    seen, model = [], TwoCommunities(40, Gaussian(1), Gaussian(0))
    assert measure(model, 5, Spy("spy", b""))["exact"] == 0
    seen[0] = 5
    assert measure(model, 5, Spy("spy", b""))["exact"] == 1
