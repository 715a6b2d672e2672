"""The integer program, for users who want to add constraints of their own."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
from ortools.sat.python.cp_model import CpModel, IntVar

from exactml.problems import Problem, check_problem
from exactml.solver.core.schedule import finish
from exactml.solver.cpsat.formulation import formulate
from exactml.solver.scaling import Scaled


class IntegerProgram(NamedTuple):
    model: CpModel
    members: dict[Hashable, IntVar]  # by label, in the problem's order: 1 for a member


def integer_program(problem: Problem) -> IntegerProgram:
    """The CP-SAT model of a problem, and its membership variables.

    Nothing is presolved or fixed by symmetry, so that any constraint may be added. With integer weights and
    no huge outlier, the model's objective is the problem's. Otherwise it is an integer to maximise that puts
    solutions in the same order, up to rounding at 2^-49 of the total weight; `problem.objective(members)`
    scores one.
    """
    check_problem(problem)
    scaled = Scaled(problem)
    program = finish(formulate(scaled.whole))
    for member, known in zip(program.members, scaled.known().tolist(), strict=True):
        if known:
            program.model.add(member == int(known > 0))
    if problem.integral and scaled.step is not None:
        # CP-SAT minimises a sum, and reports scaling_factor × (sum + offset).
        sample = np.arange(problem.n) < problem.sizes[0]
        objective = program.model.proto.objective
        objective.scaling_factor = -problem.sense * scaled.step / program.scale
        objective.offset = problem.score(sample) / objective.scaling_factor
        objective.offset += program.scale * scaled.whole.value(sample)
    return IntegerProgram(program.model, dict(zip(problem.labels, program.members, strict=True)))
