"""The integer program, for users who want to add constraints of their own."""

from collections.abc import Hashable
from typing import Any, NamedTuple

from ortools.sat.python.cp_model import CpModel

from exactml.problems import Problem, check_problem
from exactml.solver.core.solutions import Solutions
from exactml.solver.scaling import Scaled
from exactml.solver.tasks import task_for


class IntegerProgram(NamedTuple):
    model: CpModel
    # By label, in the problem's order: a Boolean that is 1 for a member, or a list with one for each part.
    members: dict[Hashable, Any]


def integer_program(problem: Problem) -> IntegerProgram:
    """The CP-SAT model of a problem, and its membership variables.

    Nothing is presolved or fixed by symmetry, so that any constraint may be added. With integer weights and
    no huge outlier, nor a huge offset under a range of sizes, the model's objective is the problem's.
    Otherwise it is an integer to maximise that puts solutions in the same order, up to rounding at 2^-49 of
    the total weight; `problem.objective(members)` scores one.
    """
    check_problem(problem)
    scaled = Scaled(problem)
    program, members, sample, value = task_for(scaled, Solutions(scaled.precision, problem.lead)).program()
    if problem.integral and scaled.step is not None:
        # CP-SAT minimises a sum, and reports scaling_factor × (sum + offset).
        objective = program.model.proto.objective
        objective.scaling_factor = -problem.sense * scaled.step / program.scale
        objective.offset = problem.score(sample) / objective.scaling_factor + program.scale * value
    return IntegerProgram(program.model, dict(zip(problem.labels, members, strict=True)))
