"""Several communities, two unequal ones, and setting a model's numbers by name."""

import math
from dataclasses import dataclass, replace
from itertools import combinations, permutations

import numpy as np
import pytest
from scipy import stats

from exactml import (
    Bernoulli,
    Communities,
    Gaussian,
    HiddenCommunity,
    InputError,
    Instance,
    Partition,
    Poisson,
    Subset,
    TwoCommunities,
    ranked,
    thresholds,
)
from exactml.models import model_from_dict, named_model, one_swap
from exactml.models.instance import problem_hash
from exactml.problems.results import BestKnown
from tests.estimators.reference import PAIRS, maximisers

SHIFT = Gaussian(1), Gaussian(0)


def log_likelihoods(model, data, numberings):
    """From the densities alone, for each way to number the vertices by their communities."""
    rows, columns = np.nonzero(np.triu(~np.isnan(data), 1))
    log_p, log_q = (law.log_density(data[rows, columns]) for law in (model.inside, model.outside))
    groups = np.array(numberings)
    sums = np.where(groups[:, rows] == groups[:, columns], log_p, log_q).sum(axis=1)
    return dict(zip(numberings, sums, strict=True))


@pytest.mark.parametrize("name", PAIRS)
def test_the_best_partitions_are_the_most_likely_ones(name):
    model = Communities(7, 3, *PAIRS[name], missing=0.1)
    instance = model.sample(1)
    problem = instance.problem
    every = list({tuple(problem.oriented(np.array(it))) for it in set(permutations(np.arange(7) % 3))})
    assert len(every) == 105
    gains = {it: problem.advantage(np.array(it), np.array(every[0])) for it in every}
    assert maximisers(gains) == maximisers(log_likelihoods(model, instance.data, every))


@pytest.mark.parametrize("name", PAIRS)
@pytest.mark.parametrize("k", [2, 5])
def test_the_best_unequal_cuts_are_the_most_likely_ones(name, k):
    model = TwoCommunities(8, *PAIRS[name], k=k)
    data = model.sample(1).data
    every = [tuple(np.isin(range(8), side)) for side in combinations(range(8), k)]
    best = {tuple(np.flatnonzero(it)) for it in maximisers(log_likelihoods(model, data, every))}
    ranking = ranked(model.problem(data), len(best) + 1, engine="brute")
    assert {tuple(solution.members) for solution in ranking[: ranking.ties]} == best


def test_a_planted_partition_is_uniform_and_has_no_names():
    model = Communities(6, 3, *SHIFT)
    _, counts = np.unique([str(model.sample(seed).planted) for seed in range(450)], return_counts=True)
    assert len(counts) == 15 and stats.chisquare(counts).pvalue > 1e-3
    instance = model.sample(0)
    (a, b), (c, d), rest = instance.planted
    assert instance.is_planted([rest, [d, c], [a, b]]) and not instance.is_planted([[a, c], [b, d], rest])


def test_a_seal_tells_shapes_apart_and_survives_renaming():
    weights = Communities(12, 3, *SHIFT).sample(0).data
    problems = [Partition(weights, parts) for parts in (7, 8)]  # each with parts of 1 or 2 vertices
    problems += [Partition(weights, 3), Subset(weights, 4), Subset(weights, (4, 5))]
    assert len(set(map(problem_hash, problems))) == len(problems)
    parts = [[0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 10, 11]]
    known = Instance.of(problems[2]).with_result(BestKnown(parts, problems[2].objective(parts), -99.0))
    assert replace(known, best_known=replace(known.best_known, members=parts[::-1])).best_known
    assert not replace(known, problem=problems[0]).best_known


def test_a_balanced_model_keeps_its_stored_form_and_stays_balanced():
    model = TwoCommunities(20, *SHIFT)
    assert model == TwoCommunities(20, *SHIFT, k=10)
    assert list(model.to_dict()) == ["structure", "n", "inside", "outside", "missing"]
    assert model.sizes == {"n": 20}
    assert model.changed(n=31).k == replace(model, n=31).k == 15
    unequal = model.changed(n=40, k=10)
    assert unequal.sizes == {"n": 40, "k": 10} and unequal.changed(n=50).k == 10
    for each in (model, unequal, Communities(20, 3, *SHIFT, missing=0.5)):
        assert model_from_dict(each.to_dict()) == each


def test_the_signals():
    n = 300
    assert Communities(n, 3, *SHIFT).with_signal(2).inside.mean == pytest.approx(
        math.sqrt(24 * math.log(n) / n)
    )
    assert TwoCommunities(n, *SHIFT, k=70).signal == pytest.approx(TwoCommunities(n, *SHIFT).signal)
    # For rates a and b, a vertex has Poisson counts towards each side, whose means the other side exchanges.
    tilts = np.linspace(0, 1, 10_001)[:, None]
    own, other = np.array([70 * 0.3, 230 * 0.1]), np.array([70 * 0.1, 230 * 0.3])
    divergence = (tilts * own + (1 - tilts) * other - own**tilts * other ** (1 - tilts)).sum(axis=1).max()
    assert TwoCommunities(n, Poisson(0.3), Poisson(0.1), k=70).signal == pytest.approx(
        divergence / math.log(n)
    )


def test_the_weak_ratios():
    n, p, q = 10**6, 9e-6, 2e-6
    assert TwoCommunities(400, Gaussian(0.2), Gaussian(0), missing=0.25).weak_ratio == pytest.approx(3)
    graph = Bernoulli(p), Bernoulli(q)
    assert TwoCommunities(n, *graph).weak_ratio == pytest.approx(n * (p - q) ** 2 / (2 * (p + q)), rel=1e-4)
    assert Communities(n, 3, *graph).weak_ratio == pytest.approx(7**2 / (3 * (9 + 2 * 2)), rel=1e-4)
    nearly_gaussian = Communities(n, 4, Gaussian(0.004, 1 + 1e-9), Gaussian(0))
    assert nearly_gaussian.weak_ratio == pytest.approx(1, rel=1e-4)


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (TwoCommunities(200, *SHIFT).with_weak_ratio(0.9), "no estimate has an overlap above chance"),
        (TwoCommunities(200, *SHIFT).with_weak_ratio(1.1), "an overlap above chance is possible."),
        (Communities(200, 5, *SHIFT).with_weak_ratio(0.9), "does not settle"),
        (TwoCommunities(200, *SHIFT, k=50).with_signal(0.5), "not covered for unequal sides"),
    ],
)
def test_the_verdict_says_what_is_known_of_weak_recovery(model, words):
    report = thresholds(model)
    assert words in report.verdict
    assert report.critical.signal == pytest.approx(1)
    assert report.weak_ratio is None or report.weak_critical.weak_ratio == pytest.approx(1)


@pytest.mark.parametrize("n", [90, 91])
def test_the_prediction_is_near_the_chance_that_no_swap_or_move_improves(n):
    model = Communities(n, 3, *SHIFT).with_signal(0.7)

    def survives(instance):
        part, weights = instance.problem.mask(instance.planted), instance.data
        towards, sizes = weights @ np.eye(3)[part], np.bincount(part)
        losses = (towards[np.arange(n), part][:, None] - towards)[:, part]
        moves = losses[sizes[part][:, None] > sizes[part]]
        return (losses + losses.T + 2 * weights)[part[:, None] != part].min() > 0 and (moves > 0).all()

    rate = np.mean([survives(model.sample(seed)) for seed in range(500)])
    assert one_swap(model).strict == pytest.approx(rate, abs=0.07)


@pytest.mark.parametrize(
    "model",
    [
        TwoCommunities(60, *SHIFT, missing=0.1),
        TwoCommunities(60, Poisson(2), Poisson(1), k=20),
        Communities(60, 3, Bernoulli(0.6), Bernoulli(0.2)),
        HiddenCommunity(60, 20, Gaussian(1, 2), Gaussian(0), diagonal=True),
    ],
    ids=str,
)
def test_every_number_can_be_set_by_name(model):
    assert {"signal", "missing"} < set(model.parameters) and not {"n", "diagonal"} & set(model.parameters)
    for name in model.parameters:
        assert model.with_parameter(name, 0.37).parameter(name) == pytest.approx(0.37)


def test_a_shared_sd_stays_shared_and_a_subclass_has_its_own_numbers():
    @dataclass(frozen=True)
    class Noisy(TwoCommunities):
        noise: float = 0.5

    model = Noisy(20, *SHIFT).with_parameter("sd", 3).with_parameter("noise", 2)
    assert (model.inside.sd, model.outside.sd, model.noise) == (3, 3, 2)


def test_named_models_take_sizes_and_a_weak_ratio():
    assert named_model("gaussian-sbm", 30, parts=3, mean_in=1) == Communities(30, 3, *SHIFT)
    assert named_model("gaussian-sbm", 30, k=9, mean_in=1) == TwoCommunities(30, *SHIFT, k=9)
    for name, k in (("bernoulli-sbm", None), ("planted-clique", 9)):
        assert named_model(name, 90, k=k, weak_ratio=1.5, default_signal=1).weak_ratio == pytest.approx(1.5)


def test_the_mle_honours_include_and_exclude():
    model = HiddenCommunity(9, 3, *SHIFT)
    instance = model.sample(0)
    first = model.mle(instance.data).members
    inside, outside = min({*range(9)} - {*first}), first[0]
    allowed = [it for it in combinations(range(9), 3) if inside in it and outside not in it]
    best = max(allowed, key=lambda members: model.log_likelihood_ratio(instance, members))
    assert model.mle(instance.data, include=[inside], exclude=[outside]).members == list(best)


def test_include_adds_to_what_the_data_require():
    model, data = HiddenCommunity(6, 3, Bernoulli(0.5), Bernoulli(0)), np.zeros((6, 6))
    data[0, 1] = data[1, 0] = 1
    assert model.mle(data, include=["e"], labels="abcdef").members == ["a", "b", "e"]
    with pytest.raises(InputError, match="that include and exclude allow has likelihood 0"):
        HiddenCommunity(6, 2, Bernoulli(1), Bernoulli(0.1)).mle(data, exclude=[0])


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: HiddenCommunity(20, (3, 8), *SHIFT), "one size.*exactml fit"),
        (lambda: named_model("gaussian-sbm", 20, k=(3, 8), signal=1), "one size.*exactml fit"),
        (lambda: TwoCommunities(20, *SHIFT, k=19), "k must be between 2 and 18, got 19"),
        (lambda: Communities(20, 11, *SHIFT), "parts must be between 2 and 10, got 11"),
        (lambda: Communities(6, 3, *SHIFT).mle(np.zeros((6, 6)), include=[0]), "do not apply to a partition"),
        (lambda: named_model("gaussian-subgraph", 20, k=5, parts=3, signal=1), "does not take parts"),
        (
            lambda: named_model("gaussian-sbm", 20, signal=1, weak_ratio=1),
            "only one of signal and weak-ratio",
        ),
        (lambda: TwoCommunities(20, *SHIFT, k=5).with_weak_ratio(1), "no weak ratio"),
        (lambda: named_model("bernoulli-sbm", 20, weak_ratio=99), "weak ratio 99 is out of reach"),
        (lambda: TwoCommunities(20, *SHIFT).with_parameter("q", 0.1), "must be one of signal, weak_ratio"),
    ],
)
def test_bad_input_names_its_cause(build, message):
    with pytest.raises(InputError, match=message):
        build()
