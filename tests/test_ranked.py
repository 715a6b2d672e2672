from fractions import Fraction

import numpy as np
import pytest

import exactml
from tests.cases import ALL_KINDS, ON_GRID, Oracle, random_problem
from tests.engines.means import TACTICS

WAYS = [
    ("brute", "everything"),
    ("cpsat", "relaxations"),
    *(("bnb", name) for name in TACTICS if name != "branching"),
]


def oracles(kind):
    rng = np.random.default_rng(200 + list(ALL_KINDS).index(kind))
    return [Oracle(random_problem(kind, n, rng), kind) for n in (4, 8, 10)]


@pytest.mark.parametrize("kind", ALL_KINDS)
def test_ranked_equals_enumeration(kind, monkeypatch):
    for oracle in oracles(kind):
        for turn, (engine, tactics) in enumerate(WAYS):
            monkeypatch.setattr("exactml.solver.TACTICS", TACTICS[tactics])
            ranking = exactml.ranked(oracle.problem, 6, engine=engine, local_search=turn % 3 == 2, threads=1)
            merits = [oracle.merit(solution.members) for solution in ranking]
            assert not oracle.faults(ranking.result)
            assert len({tuple(solution.members) for solution in ranking}) == len(oracle.merits[:6])
            assert all(
                0 <= best - merit <= oracle.tolerance
                for best, merit in zip(oracle.merits, merits, strict=False)
            )
            if kind in ON_GRID and len(merits) > 1:
                assert ranking.ties == merits.count(merits[0])
                assert ranking.unique == (merits[0] > merits[1])
                assert ranking.margin == pytest.approx(float(merits[0] - merits[1]))


@pytest.mark.parametrize("kind", [*ON_GRID, "normal", "outlier", "thirds", "penalties"])
def test_optima_and_challenge_count_the_ties(kind, monkeypatch):
    for oracle in oracles(kind):
        problem = oracle.problem
        ties = sum(oracle.merits[0] - merit <= oracle.tolerance for merit in oracle.merits)
        for engine, tactics in WAYS[:7]:
            monkeypatch.setattr("exactml.solver.TACTICS", TACTICS[tactics])
            options = {"engine": engine, "local_search": False, "threads": 1}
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
    monkeypatch.setattr("exactml.engines.cpsat._Run.on_solution_callback", lambda _: None)
    weights = np.triu(np.random.default_rng(5).integers(0, 2, (12, 12)), 1)
    ranking = exactml.ranked(exactml.Bisection(weights + weights.T), 4, engine="cpsat", local_search=False)
    assert [solution.objective for solution in ranking] == [12, 12, 12, 13]
