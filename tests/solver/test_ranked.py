from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest

import exactml
from exactml.solver.core.solutions import Solutions
from tests.cases import ALL_KINDS, ON_GRID, Oracle, random_problem
from tests.solver.means import DENSE_TACTICS, TACTICS

WAYS = [
    ("brute", "everything"),
    ("cpsat", "relaxations"),
    *(("bnb", name) for name in DENSE_TACTICS if name != "branching"),
]


def oracles(kind):
    rng = np.random.default_rng(200 + list(ALL_KINDS).index(kind))
    problems = [random_problem(kind, n, rng) for n in (4, 8, 10)]
    problems += [random_problem(kind, n, rng, ranged=True) for n in (3, 7)]
    return [Oracle(problem, kind) for problem in problems]


@pytest.mark.parametrize("kind", ALL_KINDS)
def test_ranked_equals_enumeration(kind):
    for oracle in oracles(kind):
        for turn, (engine, tactics) in enumerate(WAYS):
            ranking = exactml.ranked(
                oracle.problem,
                6,
                engine=engine,
                local_search=turn % 3 == 2,
                threads=1,
                tactics=TACTICS[tactics],
            )
            merits = [oracle.merit(solution.members) for solution in ranking]
            assert not oracle.faults(ranking.result)
            assert len({tuple(solution.members) for solution in ranking}) == len(oracle.merits[:6])
            assert all(
                abs(best - merit) <= oracle.tolerance
                for best, merit in zip(oracle.merits, merits, strict=False)
            )
            objectives = [oracle.problem.sense * solution.objective for solution in ranking]
            assert kind in ON_GRID or objectives == sorted(objectives, reverse=True)
            if kind in ON_GRID and len(merits) > 1:
                assert ranking.ties == merits.count(merits[0])
                assert ranking.unique == (merits[0] > merits[1])
                assert ranking.margin == pytest.approx(float(merits[0] - merits[1]))


@pytest.mark.parametrize("kind", [*ON_GRID, "normal", "outlier", "thirds", "penalties"])
def test_optima_and_challenge_count_the_ties(kind):
    for oracle in oracles(kind):
        problem = oracle.problem
        ties = sum(oracle.merits[0] - merit <= oracle.tolerance for merit in oracle.merits)
        for engine, tactics in WAYS[:7]:
            options = {"engine": engine, "local_search": False, "threads": 1, "tactics": TACTICS[tactics]}
            optima = exactml.optima(problem, 5, **options)
            assert (len(optima), optima.ties_capped) == (min(ties, 5), ties >= 5)
            assert not oracle.faults(optima.result)
            upheld = exactml.challenge(problem, optima[-1].members, 5, **options)
            assert (upheld.optimal, upheld.ties) == (True, min(ties, 5))
            if (worse := oracle.runner_up()) and kind != "thirds":
                beaten = exactml.challenge(problem, worse, **options)
                assert beaten.optimal is False
                assert oracle.merit(beaten.better.members) > oracle.merit(worse)


def test_decimals_tie_at_their_decimal_values():
    assert Fraction(0.1) + Fraction(0.2) != Fraction(0.3)
    problem = exactml.Subset(np.diag([0.0] * 4), 2, vertex_weights=[0.1, 0.2, 0.3, 0])
    assert exactml.challenge(problem, [1, 2]).optimal
    assert [solution.members for solution in exactml.ranked(problem, 4)][:2] == [[1, 2], [0, 2]]
    problem = exactml.Subset([[0, 0.1, 0], [0.1, 0, 0], [0, 0, 0]], 2, vertex_weights=[0.2, 0, 0.1])
    assert exactml.ranked(problem, 3).ties == 2


@pytest.mark.parametrize("make", [exactml.Bisection, lambda weights: exactml.Subset(weights, 40)])
def test_an_all_equal_matrix_needs_no_search(make):
    ranking = exactml.ranked(make(np.full((300, 300), 0.7)), 50, time_limit=60)
    assert (ranking.status, ranking.ties, ranking.ties_capped, ranking.unique) == ("optimal", 50, True, False)
    assert ranking.result.engine == "presolve"


def test_a_challenge_that_is_cut_short_does_not_decide():
    weights = np.triu(np.random.default_rng(0).normal(size=(80, 80)), 1)
    problem = exactml.Bisection(weights + weights.T)
    assert exactml.challenge(problem, exactml.solve(problem).members, time_limit=0).optimal is None


def test_rounding_at_the_scale_of_a_penalty_makes_no_false_ties():
    weights = np.triu(np.random.default_rng(0).normal(size=(8, 8)), 1)
    weights[0, 1], weights[2, 3] = -1e18, -2e18
    problem = exactml.Subset(weights + weights.T, 3)
    assert exactml.challenge(problem, [1, 2, 4]).optimal is False
    assert len(exactml.optima(problem)) == 1


def test_cpsat_offers_its_final_solution_even_if_the_callback_never_saw_it(monkeypatch):
    """With several workers that happens now and then, among ties."""
    monkeypatch.setattr("exactml.solver.cpsat.search._Run.on_solution_callback", lambda _: None)
    weights = np.triu(np.random.default_rng(5).integers(0, 2, (12, 12)), 1)
    ranking = exactml.ranked(exactml.Bisection(weights + weights.T), 4, engine="cpsat", local_search=False)
    assert [solution.objective for solution in ranking] == [12, 12, 12, 13]


def test_challenge_and_optima_follow_the_one_comparison_at_the_edge_of_the_tolerance():
    rng = np.random.default_rng(3)
    verdicts = set()
    for _ in range(30):
        oracle = Oracle(random_problem("near-ties at the tolerance", 8, rng), "near-ties at the tolerance")
        problem = oracle.problem
        sets = sorted(oracle.feasible(), key=oracle.merit, reverse=True)
        masks = [problem.mask(members) for members in sets]
        for members, mask in zip(sets[1:4], masks[1:], strict=False):
            verdict = exactml.challenge(problem, members, threads=1).optimal
            assert verdict == (problem.advantage(masks[0], mask) == 0)
            verdicts.add(verdict)
        ties = sum(problem.advantage(masks[0], mask) == 0 for mask in masks)
        assert exactml.optima(problem, 3, threads=1).ties == min(ties, 3)
    assert verdicts == {True, False}


@pytest.mark.parametrize("divisor", [1, 3])
def test_a_long_ranking_makes_few_comparisons_for_each_entry(divisor, monkeypatch):
    weights = np.triu(np.random.default_rng(0).integers(-9, 9, (16, 16)), 1)
    problem, calls, lead = exactml.Subset((weights + weights.T) / divisor, 6), [], Solutions._lead
    monkeypatch.setattr(Solutions, "_lead", lambda *arguments: calls.append(1) or lead(*arguments))
    ranking = exactml.ranked(problem, 2000, threads=1)
    every = sorted(weights[np.ix_(s, s)].sum() for s in combinations(range(16), 6))
    assert [round(solution.objective * divisor) for solution in ranking] == every[:-2001:-1]
    assert len(calls) < 100 * 2000
