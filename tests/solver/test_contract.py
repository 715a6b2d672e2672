"""Every engine, and every means of branch and bound alone, against exact enumeration."""

from dataclasses import replace
from functools import cache, partial

import numpy as np
import pytest

import exactml
from exactml.solver.prove import doll, greedy, peeling, sphere
from exactml.solver.suggest import certifier
from tests.cases import ALL_KINDS, KINDS, Oracle, random_problem
from tests.solver.means import DENSE_TACTICS, TACTICS, both_ways

ENGINES = [("brute", True), ("auto", True), ("bnb", True), ("bnb", False), ("cpsat", True), ("cpsat", False)]


def alone(tactics, problem, **options):
    return exactml.solve(problem, "bnb", local_search=False, threads=1, tactics=TACTICS[tactics], **options)


@cache
def cases(kind, ranged):
    rng = np.random.default_rng(list(ALL_KINDS).index(kind))
    sizes = (2, 4, 7, 8, 9) if ranged else (2, 5, 8, 10, 11, 12)
    oracles = [Oracle(random_problem(kind, n, rng, ranged=ranged), kind) for n in sizes]
    return [(oracle, oracle.runner_up()) for oracle in oracles]


@both_ways
@pytest.mark.parametrize(("engine", "presolve"), ENGINES)
@pytest.mark.parametrize("kind", ALL_KINDS)
def test_engines_find_and_prove_the_optimum(kind, engine, presolve, ranged):
    tactics = TACTICS["relaxations" if engine == "cpsat" else "everything"]  # or else presolve skips these
    for oracle, runner_up in cases(kind, ranged):
        for options in ({}, {"local_search": False}, {"local_search": False, "start": runner_up}):
            result = exactml.solve(oracle.problem, engine, presolve, threads=1, tactics=tactics, **options)
            assert not oracle.faults(result), (oracle.problem, options)
            assert presolve or engine == "auto" or result.engine == engine


@both_ways
@pytest.mark.parametrize("kind", ALL_KINDS)
def test_the_bound_is_true_wherever_a_run_is_stopped(kind, ranged):
    for oracle, _ in cases(kind, ranged):
        for slices in (0, 2, 7, 20, 50) if ranged else (0, 1, 2, 4, 7, 12):
            stop = partial(next, iter([False] * slices), True)
            result = alone("relaxations", oracle.problem, stop=stop)
            assert not oracle.faults(result, stopped=True), (oracle.problem, slices)


@both_ways
@pytest.mark.parametrize("tactics", [*DENSE_TACTICS, "sparse"])
@pytest.mark.parametrize("kind", KINDS)
def test_each_means_alone_proves_the_optimum_from_the_runner_up(kind, tactics, ranged):
    for oracle, runner_up in cases(kind, ranged)[2:]:
        result = alone(tactics, oracle.problem, start=runner_up)
        assert not oracle.faults(result), oracle.problem


@pytest.mark.parametrize("kind", KINDS)
def test_past_brute_force_no_answer_beats_another_means_bound(kind):
    rng = np.random.default_rng(100 + list(KINDS).index(kind))
    for n in (26, 38):
        problem = random_problem(kind, n, rng)
        results = [exactml.solve(problem, threads=1)]
        results += [alone(tactics, problem) for tactics in ("everything", "relaxations", "products")]
        assert {result.status for result in results} == {"optimal"}
        best = max(problem.sense * result.objective for result in results)
        assert best <= min(problem.sense * result.bound for result in results) + 1e-14 * abs(best)


@pytest.mark.parametrize("tactics", ["peeling", "cuts"])
def test_threads_share_a_search_without_losing_any_of_it(tactics):
    at_once = replace(TACTICS[tactics], work_alone=0, first_turn=0)
    rng = np.random.default_rng(0)
    for _ in range(5):
        weights = np.triu(rng.integers(-50, 50, (24, 24)), 1)
        problem = exactml.Subset(weights + weights.T, 6)
        expected = exactml.ranked(problem, 12, engine="brute")
        ranking = exactml.ranked(
            problem, 12, engine="bnb", presolve=False, local_search=False, threads=3, tactics=at_once
        )
        assert [solution.objective for solution in ranking] == [solution.objective for solution in expected]


def tighten_ellipsoids(monkeypatch):
    enclose = certifier.enclose

    def too_tight(*arguments):
        if ellipsoid := enclose(*arguments):
            ellipsoid.bound -= 0.01 * abs(ellipsoid.bound)
        return ellipsoid

    monkeypatch.setattr(certifier, "enclose", too_tight)


def tighten_argument(module, place):
    """Raising what a kernel has to reach by 1% is the same as lowering its bounds."""

    def patch(monkeypatch):
        advance = module._advance

        def too_tight(*arguments):
            arguments = list(arguments)
            arguments[place] = arguments[place] + abs(arguments[place]) // 100
            return advance(*arguments)

        monkeypatch.setattr(module, "_advance", too_tight)

    return patch


def tighten_greedy(monkeypatch):
    bound_and_fixings = greedy.bound_and_fixings
    monkeypatch.setattr(
        greedy, "bound_and_fixings", lambda part, target: bound_and_fixings(part, 1.01 * target)
    )


def tighten_sphere(monkeypatch):
    advance = sphere._advance
    monkeypatch.setattr(
        sphere, "_advance", lambda tree, path, radius, *rest: advance(tree, path, 0.99 * radius, *rest)
    )


@both_ways
@pytest.mark.parametrize(
    ("tactics", "sabotage"),
    [
        ("branching", tighten_ellipsoids),
        ("cuts", tighten_ellipsoids),
        ("products", tighten_ellipsoids),
        ("sphere", tighten_sphere),
        ("doll", tighten_argument(doll, 4)),
        ("peeling", tighten_argument(peeling, 1)),
        ("greedy", tighten_greedy),
    ],
)
def test_these_tests_notice_a_bound_that_is_one_percent_too_tight(tactics, sabotage, ranged, monkeypatch):
    sabotage(monkeypatch)
    results = (
        (oracle, alone(tactics, oracle.problem, start=runner_up))
        for kind in KINDS
        for oracle, runner_up in cases(kind, ranged)[2:]
    )
    assert any("not optimal" in oracle.faults(result) for oracle, result in results)
