import networkx as nx
import numpy as np
import pytest
from ortools.sat.python import cp_model

import exactml
from tests.cases import KINDS, Oracle, random_problem


def solved(program):
    solver = cp_model.CpSolver()
    solver.parameters.num_workers = 1
    assert solver.solve(program.model) == cp_model.OPTIMAL
    return [
        label for label, member in program.members.items() if solver.value(member)
    ], solver.objective_value


@pytest.mark.parametrize("kind", KINDS)
def test_the_model_has_the_problems_optimum_under_default_gap_limits(kind):
    rng = np.random.default_rng(1)
    for n, ranged in ((4, False), (7, False), (9, False), (5, True), (6, True), (8, True)):
        oracle = Oracle(random_problem(kind, n, rng, ranged=ranged), kind)
        members, objective = solved(exactml.integer_program(oracle.problem))
        assert oracle.merit(members) >= oracle.merits[0] - oracle.tolerance
        if kind in ("binary", "ties", "negative", "integers", "sparse", "large offset"):
            assert objective == oracle.problem.objective(members)


def test_users_constraints_meet_no_hidden_symmetry_breaking():
    graph = nx.relabel_nodes(nx.barbell_graph(4, 0), dict(enumerate("abcdwxyz")))
    program = exactml.integer_program(exactml.Bisection(graph))
    program.model.add(program.members["a"] == 0)
    assert solved(program) == (list("wxyz"), 1)
    program.model.add(program.members["b"] == 1)
    assert solved(program)[1] == 6


def test_too_large_a_program_is_refused():
    weights = np.triu(np.random.default_rng(0).normal(size=(1100, 1100)), 1)
    with pytest.raises(exactml.InputError, match="more than its limit"):
        exactml.integer_program(exactml.Bisection(weights + weights.T))


def test_a_range_across_the_middle_keeps_to_the_sizes_asked_for():
    graph = nx.lollipop_graph(5, 1)
    model, members = exactml.integer_program(exactml.Bisection(graph, k=(1, 3)))
    model.add(members[0] + members[1] == 2)
    solver = cp_model.CpSolver()
    solver.solve(model)
    known = exactml.solve(exactml.Bisection(graph, k=(1, 3), include=[0, 1]))
    assert solver.objective_value == known.objective == 6
