import gc
import signal
import threading
from functools import partialmethod

import networkx as nx
import numpy as np
import pytest

import exactml
from exactml.engines.cpsat import Program
from exactml.engines.selection import Selection
from exactml.solver import ENGINES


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
    tree = exactml.solve(exactml.Subset(nx.balanced_tree(2, 7), 40), threads=1)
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
    reports = []
    result = exactml.solve(
        exactml.Bisection(noise(200)), engine, time_limit=0.45, threads=threads, on_progress=reports.append
    )
    assert result.status == "time_limit"
    assert reports
    assert all(report.bound <= result.bound < result.objective <= report.objective for report in reports)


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
        ({"time_limit": -1}, "time limit"),
        ({"time_limit": float("nan")}, "time limit"),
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
    with pytest.raises(exactml.InputError, match="expected a Subset or a Bisection"):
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
    monkeypatch.setattr("exactml.engines.cpsat.Program.search", partialmethod(Program.search, budget=1))
    problem = exactml.Subset(noise(20), 8)
    result = exactml.solve(problem, "cpsat", presolve=False, local_search=False, threads=1)
    assert (result.engine, result.objective) == ("bnb", exactml.solve(problem, "brute").objective)
