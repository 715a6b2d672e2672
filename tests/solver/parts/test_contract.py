"""Every engine for partitions, and every means of branch and price alone, against exact enumeration."""

from dataclasses import replace
from functools import cache, partial

import numpy as np
import pytest
import scipy.sparse

import exactml
from exactml.solver.parts import relay, tiling, tree
from exactml.weights import Sparse
from tests.solver.parts.partitions import EVERY_KIND, MEANS, PLANTED, PartsOracle, random_partition

SHAPES = [(7, 2, None), (9, 3, None), (8, 3, None), (7, 3, 0.5), (9, 4, None), (7, 4, 0.9)]
SOME_KINDS = ["binary", "ties", "integers", "near-ties", "outlier", "unweighted", "a few negative", *PLANTED]


@cache
def cases(kind):
    rng = np.random.default_rng(EVERY_KIND.index(kind))
    oracles = [PartsOracle(random_partition(kind, *shape, rng), kind) for shape in SHAPES]
    return [(oracle, oracle.runner_up()) for oracle in oracles]


def alone(means, problem, function=exactml.solve, **options):
    return function(problem, engine="bnb", local_search=False, threads=1, tactics=MEANS[means], **options)


@pytest.mark.parametrize("engine", ["brute", "auto", "bnb", "cpsat"])
@pytest.mark.parametrize("kind", EVERY_KIND)
def test_engines_find_and_prove_the_optimum(kind, engine):
    first = EVERY_KIND.index(kind) % 3  # CP-SAT is slow to start, so it gets a third of the shapes
    for oracle, runner_up in cases(kind)[slice(first, None, 3) if engine == "cpsat" else slice(None)]:
        options = {} if engine == "auto" else {"local_search": False}
        start = runner_up if engine in ("bnb", "cpsat") else None
        result = exactml.solve(oracle.problem, engine, threads=1, start=start, **options)
        assert not oracle.faults(result), oracle.problem
        assert engine == "auto" or result.engine in (engine, "presolve")


@pytest.mark.parametrize("means", MEANS)
@pytest.mark.parametrize("kind", SOME_KINDS)
def test_each_means_alone_proves_the_optimum(kind, means):
    for place, (oracle, runner_up) in enumerate(cases(kind)[1:]):
        result = alone(means, oracle.problem, start=None if place == 1 else runner_up)
        assert not oracle.faults(result), oracle.problem


@pytest.mark.parametrize("kind", SOME_KINDS)
def test_the_bound_is_true_wherever_a_run_is_stopped(kind):
    for oracle, _ in cases(kind)[1::2]:
        for means, slices in zip(["relaxations", "splitting"] * 3, (0, 3, 8, 15, 30, 60), strict=True):
            result = alone(means, oracle.problem, stop=partial(next, iter([False] * slices), True))
            assert not oracle.faults(result, stopped=True), (oracle.problem, slices)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"engine": "brute"},
        {"engine": "cpsat"},
        {"local_search": False},
        {"local_search": False, "tactics": MEANS["splitting"]},
    ],
)
@pytest.mark.parametrize("kind", ["ties", "normal", "planted integers"])
def test_rankings_count_renamed_parts_once(kind, options):
    for oracle, _ in cases(kind)[::2] if options.get("engine") == "cpsat" else cases(kind):
        ranking = exactml.ranked(oracle.problem, 6, threads=1, **options)
        assert not oracle.ranking_faults(ranking, 6), oracle.problem


@pytest.mark.parametrize("kind", ["binary", "ties", "unweighted", "all equal", "decimals"])
def test_ties_are_counted_exactly(kind):
    for oracle, runner_up in cases(kind):
        ties = min(oracle.merits.count(oracle.merits[0]), 50)
        ranking = exactml.optima(oracle.problem, 50, threads=1)
        assert (ranking.ties, len(ranking), ranking.status) == (ties, ties, "optimal")
        verdict = exactml.challenge(oracle.problem, ranking[0].members[::-1], 50, local_search=False)
        assert (verdict.optimal, verdict.ties) == (True, ties)
        if runner_up:
            better = exactml.challenge(oracle.problem, runner_up, local_search=False).better
            assert oracle.merit(better.members) == oracle.merits[0]


@pytest.mark.parametrize("kind", ["unweighted", "a few negative", "real lengths"])
def test_sparse_storage_gives_the_same_optimum(kind):
    for oracle, runner_up in cases(kind):
        problem = oracle.problem
        sparse = exactml.Partition(Sparse(scipy.sparse.csr_array(problem.weights)), **problem.shape)
        assert not oracle.faults(exactml.solve(sparse, threads=1))
        assert not oracle.faults(alone("sparse", sparse, start=runner_up))


@pytest.mark.parametrize("kind", ["integers", "unweighted", *PLANTED])
def test_past_brute_force_no_answer_beats_another_means_bound(kind):
    rng = np.random.default_rng(100 + EVERY_KIND.index(kind))
    for shape in (17, 3, None), (14, 4, None), (13, 3, 0.2):
        problem = random_partition(kind, *shape, rng)
        results = [exactml.solve(problem, threads=1), alone("tiling", problem), alone("prices", problem)]
        assert {result.status for result in results} == {"optimal"}
        best = min(result.objective for result in results)
        assert best >= max(result.bound for result in results) - 1e-14 * abs(best)


def test_threads_share_a_search_without_losing_any_of_it():
    at_once = replace(MEANS["prices"], work_alone=0, most_columns=8)
    for oracle, _ in cases("integers")[1:]:
        ranking = exactml.ranked(oracle.problem, 12, local_search=False, threads=3, tactics=at_once)
        assert not oracle.ranking_faults(ranking, 12)


def raised(value):
    return value + abs(value) // 100 if np.isfinite(value) else value


def tighten_shares(monkeypatch):
    share = tree._Priced.share.fget
    monkeypatch.setattr(
        tree._Priced, "share", property(lambda priced: raised_by_value(priced, share(priced)))
    )


def raised_by_value(priced, worth):
    """By 1% of a part's share of the target, since prices move worths by any amount."""
    return worth + (raised(priced.goal.target) - priced.goal.target) / priced.division.parts


def tighten_bounds(monkeypatch):
    bound = tree._Priced.bound
    monkeypatch.setattr(tree._Priced, "bound", lambda priced, worth: -raised(-bound(priced, worth)))


def tighten_tiling(monkeypatch):
    search = tiling.search

    def too_tight(listed, goal, need):
        return search(listed, goal, lambda: need() + raised(goal.target) - goal.target)

    monkeypatch.setattr(tiling, "search", too_tight)


def tighten_halves(monkeypatch):
    target = relay.Relay.target
    monkeypatch.setattr(
        relay.Relay, "target", lambda own, part: (raised if own.mirrored else float)(target(own, part))
    )


@pytest.mark.parametrize(
    ("means", "sabotage"),
    [
        ("prices", tighten_shares),
        ("splitting", tighten_shares),
        ("prices", tighten_bounds),
        ("tiling", tighten_tiling),
        ("settling", tighten_halves),
    ],
)
def test_these_tests_notice_a_bound_that_is_one_percent_too_tight(means, sabotage, monkeypatch):
    sabotage(monkeypatch)
    results = (
        (oracle, alone(means, oracle.problem, start=runner_up))
        for kind in SOME_KINDS
        for oracle, runner_up in cases(kind)[1:]
    )
    assert any("not optimal" in oracle.faults(result) for oracle, result in results)
