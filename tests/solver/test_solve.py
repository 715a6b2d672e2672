import gc
import signal
import sys
import threading
from functools import partialmethod
from itertools import combinations, pairwise

import networkx as nx
import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import exactml
from exactml.solver.core.selection import Selection
from exactml.solver.cpsat.search import Program
from exactml.solver.search import choice
from exactml.solver.search.threads import blas_threads
from exactml.solver.settings import ENGINES, Tactics


def noise(n, seed=0):
    weights = np.triu(np.random.default_rng(seed).normal(size=(n, n)), 1)
    return weights + weights.T


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("k", [0, 1, 6, 7])
def test_extreme_sizes(engine, k):
    weights = np.arange(49).reshape(7, 7)
    problem = exactml.Subset(weights + weights.T, k, vertex_weights=range(7))
    result = exactml.solve(problem, engine)
    assert (result.status, result.members, result.gap) == ("optimal", list(range(7 - k, 7)), 0)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_single_vertex(engine):
    assert exactml.solve(exactml.Bisection([[0]]), engine).members == []
    assert exactml.solve(exactml.Subset([[0]], 1, vertex_weights=[2.5]), engine).objective == 2.5


def test_equal_sides_are_named_by_the_first_vertex():
    result = exactml.solve(exactml.Bisection(nx.karate_club_graph(), weight=None))
    assert (result.objective, result.bound, len(result.members), result.members[0]) == (10, 10, 17, 0)


def test_the_result_names_what_gave_the_proof():
    strong = exactml.TwoCommunities(200, exactml.Gaussian(1), exactml.Gaussian(0)).sample(seed=1).problem
    assert exactml.solve(strong, threads=1).engine == "presolve"
    assert exactml.solve(strong, presolve=False, threads=1).engine == "bnb"
    assert exactml.solve(exactml.Bisection(noise(60)), threads=1).engine == "bnb"
    tree = exactml.solve(exactml.Subset(nx.balanced_tree(2, 7), 40), threads=1, tactics=Tactics(flow=False))
    assert (tree.engine, tree.status, tree.objective) == ("cpsat", "optimal", 39)


@pytest.mark.parametrize("family", [exactml.Gaussian, exactml.Bernoulli])
def test_cpsat_with_presolve_proves_500_vertices_near_the_threshold(family):
    model = exactml.TwoCommunities(500, family(0.05), family(0.0125)).with_signal(0.8)
    for seed in range(3):
        problem = model.sample(seed).problem
        result = exactml.solve(problem, "cpsat", time_limit=60, threads=1)
        assert result.status == "optimal"
        assert result.objective == exactml.solve(problem, "bnb").objective


def test_one_thread_and_one_seed_give_one_answer():
    problem = exactml.Subset(nx.gnp_random_graph(70, 0.5, seed=1), 18)
    first, second = (exactml.solve(problem, threads=1, seed=5) for _ in range(2))
    assert (first.members, first.nodes) == (second.members, second.nodes)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("make", [exactml.Bisection, lambda weights: exactml.Subset(weights, 14)])
def test_a_stopped_run_has_a_feasible_answer_and_a_true_bound(engine, make):
    problem = make(noise(44))
    optimum = exactml.solve(problem).objective
    for calls in (0, 1, 3, 8):
        answers = iter([False] * calls)
        result = exactml.solve(
            problem, engine, local_search=False, threads=1, stop=lambda a=answers: next(a, True)
        )
        assert result.status == "interrupted" or calls > 1
        assert result.objective == problem.objective(result.members)
        assert problem.sense * result.objective <= problem.sense * optimum <= problem.sense * result.bound
        assert np.isfinite(result.gap)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("threads", [1, 2])
def test_a_time_limit_ends_a_hopeless_search(engine, threads):
    result = exactml.solve(exactml.Bisection(noise(200)), engine, time_limit=0.2, threads=threads)
    assert result.status == "time_limit"
    assert result.bound < result.objective


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("threads", [1, 2])
def test_reports_never_loosen(engine, threads):
    reports = []
    options = {"threads": threads, "on_progress": reports.append, "stop": lambda: len(reports) == 150}
    reports.append(
        exactml.solve(exactml.Bisection(noise(200)), engine, tactics=Tactics(progress_seconds=0), **options)
    )
    assert len(reports) == 151
    for earlier, later in pairwise(reports):
        assert earlier.bound <= later.bound < later.objective <= earlier.objective


def test_a_gap_of_zero_is_a_proof_but_not_of_a_list():
    problem = exactml.Subset(nx.Graph([(0, 1), (2, 2), (3, 3)]), 2)
    result = exactml.solve(problem, time_limit=0, engine="brute", local_search=False, stop=lambda: True)
    assert (result.status, result.objective, result.gap) == ("optimal", 1, 0)
    assert exactml.ranked(problem, 3, time_limit=0).status == "time_limit"


def test_an_event_stops_it():
    stop = threading.Event()
    result = exactml.solve(exactml.Bisection(noise(200)), stop=stop, on_progress=lambda _: stop.set())
    assert result.status == "interrupted"


@pytest.mark.parametrize("engine", ["bnb", "cpsat"])
def test_ctrl_c_raises_as_usual_and_leaves_no_thread_behind(engine):
    before, handler = set(threading.enumerate()), signal.getsignal(signal.SIGINT)

    def interrupt(progress):
        if progress.engine == engine and set(threading.enumerate()) - before:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        exactml.solve(exactml.Bisection(noise(130)), engine, threads=2, on_progress=interrupt)
    for thread in set(threading.enumerate()) - before:
        thread.join(60)
    assert set(threading.enumerate()) <= before
    assert signal.getsignal(signal.SIGINT) == handler


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"engine": "fast"}, "engine must be one of"),
        ({"time_limit": -1}, "time_limit must be"),
        ({"time_limit": float("nan")}, "time_limit must be"),
        ({"threads": 0}, "threads"),
        ({"seed": 1.5}, "seed"),
        ({"start": [0]}, "start has 1 vertices, but k is 2"),
        ({"start": [0, "x"]}, "'x', which is not a vertex"),
        ({"stop": 3}, "stop must be"),
        ({"on_progress": 3}, "on_progress must be"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(exactml.InputError, match=message):
        exactml.solve(exactml.Subset(noise(4), 2), **options)


def test_a_matrix_is_not_a_problem():
    with pytest.raises(exactml.InputError, match="expected a Subset, a Bisection or a Partition"):
        exactml.solve(noise(4))


@pytest.mark.parametrize("time_limit", [None, 0.001])
def test_a_solve_frees_its_matrices_without_waiting_for_the_garbage_collector(time_limit):
    gc.collect()
    gc.disable()
    try:
        exactml.solve(exactml.Subset(noise(61), 10), time_limit=time_limit)
        assert not [item for item in gc.get_objects() if type(item) is Selection and len(item.anchor) == 61]
    finally:
        gc.enable()


def test_a_penalty_in_the_first_answer_does_not_swallow_the_bound():
    weights = np.ones((6, 6))
    weights[0, 1] = weights[1, 0] = -1e20
    assert exactml.solve(exactml.Subset(weights, 3), time_limit=0, local_search=False).bound >= 3


def test_the_tolerance_never_covers_a_priority():
    weights = np.triu(np.tile(-(10.0 ** (20 * np.arange(12))), (12, 1)), 1)
    weights[0, 1], weights[0, 2], weights[1, 2] = np.pi, np.e, 1e20
    assert exactml.solve(exactml.Subset(weights + weights.T, 2)).objective == 1e20


def test_cpsat_giving_up_is_not_a_proof(monkeypatch):
    monkeypatch.setattr("exactml.solver.cpsat.search.Program.search", partialmethod(Program.search, budget=1))
    problem = exactml.Subset(noise(20), 8)
    result = exactml.solve(problem, "cpsat", presolve=False, local_search=False, threads=1)
    assert (result.engine, result.objective) == ("bnb", exactml.solve(problem, "brute").objective)


def with_a_common_factor(n, k):
    """CP-SAT divides this objective by 49, and then reports bounds such as 0.9999999999999999."""
    weights, own = np.zeros((n, n)), np.zeros(n)
    weights[6, 7] = weights[7, 6] = 49
    own[1], own[3] = 31, -1
    return exactml.Subset(weights, k, vertex_weights=own)


def test_no_float_from_cpsat_is_taken_as_exact():
    problem = with_a_common_factor(11, 7)
    result = exactml.solve(problem, "cpsat", local_search=False, start=[0, 1, 2, 3, 4, 6, 7])
    assert (result.status, result.objective) == ("optimal", 80)
    assert exactml.optima(problem, engine="cpsat").ties == 35
    assert exactml.optima(with_a_common_factor(16, 9), 1000).ties == 924


@pytest.mark.parametrize(("n", "places"), [(24, 13), (60, 12)])
def test_decimals_stay_exact_whatever_their_total(n, places):
    rng = np.random.default_rng(1)
    whole = np.triu(9 * 10 ** (places - 1) * rng.integers(0, 2, (n, n)) + rng.integers(0, 10, (n, n)), 1)
    best = max(whole[a, b] + whole[a, c] + whole[b, c] for a, b, c in combinations(range(n), 3))
    result = exactml.solve(exactml.Subset((whole + whole.T) / 10**places, 3), local_search=False)
    assert (result.gap, whole[np.ix_(result.members, result.members)].sum()) == (0, best)


def test_auto_carries_on_without_or_tools(monkeypatch, request):
    monkeypatch.setitem(sys.modules, "exactml.solver.cpsat.search", None)
    choice._cpsat_failure.cache_clear()
    request.addfinalizer(choice._cpsat_failure.cache_clear)
    problem = exactml.Subset(nx.balanced_tree(2, 4), 9)
    assert exactml.solve(problem, presolve=False, tactics=Tactics(first_turn=0)).objective == 8
    with pytest.raises(exactml.InputError, match="needs OR-Tools"):
        exactml.solve(problem, "cpsat")


def test_overlapping_solves_give_blas_its_threads_back():
    def counts():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    first, second = blas_threads(1), blas_threads(2)
    with blas_threads(1):
        pass  # loads every library
    with threadpool_limits(3):
        before = counts()
        first.__enter__()
        second.__enter__()
        assert counts() == {1}
        first.__exit__(None, None, None)
        assert 2 in counts()
        second.__exit__(None, None, None)
        assert counts() == before
