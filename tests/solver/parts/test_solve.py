"""Partitions as users pose them, at sizes past enumeration."""

import networkx as nx
import numpy as np
import pytest
from ortools.sat.python import cp_model

import exactml
from exactml.solver.api import reaching
from exactml.solver.parts.claims import Merged
from exactml.solver.settings import Tactics
from tests.solver.parts.partitions import PartsOracle, planted, random_partition


def noise(n, parts):
    return exactml.Partition(planted(n, parts, 0, np.random.default_rng(0)), parts)


def test_parts_are_lists_of_labels():
    graph = nx.relabel_nodes(nx.ring_of_cliques(3, 4), dict(enumerate("abcdefghijkl")))
    result = exactml.solve(exactml.Partition(graph, 3))
    assert (result.status, result.objective, result.bound) == ("optimal", 3, 3)
    assert result.parts == [list("abcd"), list("efgh"), list("ijkl")]


def test_two_parts_are_a_bisection():
    problem = noise(31, 2)
    assert exactml.solve(problem).objective == exactml.solve(exactml.Bisection(problem.weights)).objective


def test_a_part_for_each_vertex_is_the_only_solution():
    ranking = exactml.ranked(noise(12, 12), 5)
    assert [solution.parts for solution in ranking] == [[[vertex] for vertex in range(12)]]


def test_parts_of_two_are_a_heaviest_matching():
    problem = noise(24, 12)
    matching = nx.max_weight_matching(nx.from_numpy_array(problem.weights), maxcardinality=True)
    assert exactml.solve(problem).parts == sorted(map(sorted, matching))


@pytest.mark.parametrize(("n", "parts"), [(120, 3), (122, 4)])
def test_blocks_shrink_a_clear_partition_and_change_no_answer(n, parts):
    rng = np.random.default_rng(n)
    weights = planted(n, parts, 1.6, rng)
    weights[:4] *= 0.1
    weights[:, :4] *= 0.1
    problem, heard = exactml.Partition(weights, parts), []
    ranking = exactml.ranked(problem, 3, threads=1, on_claim=heard.append)
    assert [parts < claim.core.m < n / 4 for claim in heard if isinstance(claim, Merged)] == [True]
    assert ranking.solutions == exactml.ranked(problem, 3, threads=1, presolve=False).solutions


def test_one_thread_and_one_seed_repeat_a_run():
    problem = exactml.Partition(nx.grid_2d_graph(5, 5), 3)
    first, second = (exactml.solve(problem, threads=1, seed=3) for _ in range(2))
    assert (first.members, first.nodes) == (second.members, second.nodes)


def test_progress_closes_in_on_the_optimum_from_both_sides():
    problem, reports = noise(27, 3), []
    every_slice = Tactics(progress_seconds=0)
    result = exactml.solve(
        problem, threads=1, local_search=False, on_progress=reports.append, tactics=every_slice
    )
    bounds = [report.bound for report in reports]
    assert bounds == sorted(bounds) and len(set(bounds)) > 2
    assert all(report.bound <= result.objective <= report.objective for report in reports)


def test_a_large_sparse_graph_gets_a_fair_answer_with_no_time():
    problem = exactml.Partition(nx.grid_2d_graph(110, 110), 4)
    result = exactml.solve(problem, time_limit=0)
    assert result.status == "time_limit"
    assert result.bound <= 220 <= problem.objective(result.members) == result.objective < 330
    with pytest.raises(exactml.InputError, match="brute takes at most 10,000"):
        exactml.solve(problem, engine="brute")


def test_reaching_proves_that_no_partition_is_so_light():
    problem = noise(18, 3)
    optimum = exactml.solve(problem).objective
    assert optimum - 1 < reaching(problem, optimum - 1).bound <= optimum
    assert reaching(problem, optimum + 1, local_search=False).objective == optimum


def test_a_start_of_the_wrong_sizes_is_refused():
    with pytest.raises(exactml.InputError, match="a part of 1 vert"):
        exactml.solve(noise(6, 3), start=[[0], [1, 2], [3, 4, 5]])


@pytest.mark.parametrize(
    ("kind", "imbalance"), [("integers", None), ("multiples", 0.5), ("large offset", None)]
)
def test_the_integer_program_has_the_cut_for_its_objective_and_takes_constraints(kind, imbalance):
    oracle = PartsOracle(random_partition(kind, 8, 3, imbalance, np.random.default_rng(2)), kind)
    model, members = exactml.integer_program(oracle.problem)
    model.add_bool_and(members[0][2], members[1][2])
    solver = cp_model.CpSolver()
    solver.parameters.num_workers = 1
    assert solver.solve(model) == cp_model.OPTIMAL
    parts = [[label for label, row in members.items() if solver.value(row[part])] for part in range(3)]
    best = max(oracle.merit(each) for each in oracle.feasible() if 1 in each[0])
    assert parts[2][:2] == [0, 1]
    assert -best == oracle.problem.objective(parts) == round(solver.objective_value)


def test_an_integer_program_that_is_too_large_is_refused():
    with pytest.raises(exactml.InputError, match="more than its limit"):
        exactml.integer_program(noise(400, 3))
