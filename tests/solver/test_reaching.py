import numpy as np
import pytest

from exactml import Bisection, Subset, solve
from exactml.solver.api import reaching


@pytest.mark.parametrize("family", [Subset, Bisection])
@pytest.mark.parametrize("places", [0, 2, 17])
@pytest.mark.parametrize("beyond", [-3, 0, 1, 30, 1e30])
def test_a_run_reaches_the_objective_or_proves_that_none_can(family, places, beyond):
    upper = np.triu(np.random.default_rng(places).normal(1, 3, (24, 24)), 1).round(places)
    problem = family(upper + upper.T, 9)
    sense, optimum = problem.sense, solve(problem).objective
    result = reaching(problem, optimum + sense * beyond, local_search=False, threads=1)
    assert sense * result.objective <= sense * optimum <= sense * result.bound
    assert result.status != "optimal" or result.objective == optimum
    assert result.status == "optimal" if beyond <= 0 else sense * result.bound < sense * optimum + beyond


def test_the_optimum_itself_is_reached_near_a_grid():
    upper = np.triu(np.random.default_rng(0).integers(-3, 4, (12, 12)) / 3, 1)
    problem = Subset(upper + upper.T, 4)
    optimum = solve(problem).objective
    assert reaching(problem, optimum).status == "optimal"
    assert optimum <= reaching(problem, np.inf).bound < np.inf
