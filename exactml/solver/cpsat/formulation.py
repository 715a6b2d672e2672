"""A selection as an integer program for CP-SAT. Weights appear in the objective only."""

from dataclasses import dataclass, field

import numpy as np
from ortools.sat.python.cp_model import CpModel, IntVar, LinearExpr
from ortools.sat.python.cp_model_helper import Literal

from exactml.errors import InputError
from exactml.solver.core.schedule import Steps
from exactml.solver.core.selection import Selection

MAX_PAIRS = 150_000  # with a Boolean of their own; CP-SAT cannot be stopped while it loads them
_DENSE = 0.25  # the share of non-zero weights from which every pair gets a Boolean
_WORK_PER_PAIR = 10


@dataclass
class Formulation:
    """The model's objective is `scale` × (a solution's value - the selection's base)."""

    scale: int
    total: float = 0.0  # of the sizes of the objective's coefficients
    model: CpModel = field(default_factory=CpModel)
    members: list[IntVar] = field(default_factory=list)


def formulate(selection: Selection) -> Steps[Formulation]:
    """One Boolean for each vertex, and one for each pair: its product x_i x_j, or whether it is cut.

    As x_i x_j = (x_i + x_j - cut_ij) / 2, either will do. The one that leaves less weight on the vertices
    is taken, which for a bisection is none.
    """
    m, low, high, pair = selection.m, selection.low, selection.high, selection.pair
    pairs = int(np.count_nonzero(pair)) // 2
    dense = _DENSE * m * (m - 1) / 2 <= pairs and m * (m - 1) / 2 <= MAX_PAIRS
    dense &= selection.lopsided or not selection.ranged  # or else the sizes say little about the products
    if pairs > MAX_PAIRS:
        raise InputError(
            f"the integer program would have {pairs:,} pairs, more than its limit of {MAX_PAIRS:,}"
        )
    beside_cuts = 2 * selection.vertex + selection.degree
    cuts = not dense and np.abs(beside_cuts).sum() < np.abs(selection.vertex).sum()

    program = Formulation(2 if cuts else 1)
    model, x = program.model, program.members
    x.extend(model.new_bool_var(f"x{vertex}") for vertex in selection.free.tolist())
    model.add_linear_constraint(LinearExpr.sum(x), low, high)
    terms = list(x)
    weights = (beside_cuts if cuts else selection.vertex).astype(np.int64).tolist()
    incident: list[list[IntVar]] = [[] for _ in x]
    for i in range(m):
        partners = range(i) if dense else np.flatnonzero(pair[i, :i]).tolist()
        for j in partners:
            weight = -int(pair[i, j]) if cuts else int(pair[i, j])
            y = model.new_bool_var("")
            if dense or weight > 0:
                _imply(model, y, [[x[i], x[j]], [~x[i], ~x[j]]] if cuts else [[x[i]], [x[j]]])
            if dense or weight < 0:
                _imply(model, ~y, [[x[i], ~x[j]], [~x[i], x[j]]] if cuts else [[~x[i], ~x[j]]])
            terms.append(y)
            weights.append(weight)
            incident[i].append(y)
            incident[j].append(y)
        yield _WORK_PER_PAIR * (1 + len(partners))
    for i in range(m) if dense else ():
        others = LinearExpr.sum(incident[i])
        if selection.ranged:
            model.add(others >= (low - 1) * x[i])
            model.add(others <= (high - 1) * x[i])
        else:
            model.add(others == (low - 1) * x[i])
        yield m
    model.maximize(LinearExpr.weighted_sum(terms, weights))
    program.total = float(sum(map(abs, weights)))
    return program


def _imply(model: CpModel, condition: Literal, clauses: list[list[Literal]]) -> None:
    for clause in clauses:
        model.add_bool_or(~condition, *clause)
