"""A partition as an integer program. Importing this loads OR-Tools."""

import math

import numpy as np
from ortools.sat.python.cp_model import CpModel, IntVar, LinearExpr
from scipy import sparse

from exactml.base.arrays import Mask
from exactml.errors import InputError
from exactml.solver.core.schedule import Steps
from exactml.solver.core.selection import Selection
from exactml.solver.core.state import SearchState
from exactml.solver.cpsat.formulation import MAX_PAIRS, Formulation
from exactml.solver.cpsat.search import Program
from exactml.solver.parts.division import Division
from exactml.solver.parts.relay import Goal, Relay
from exactml.weights import Sparse

_WORK_PER_CLAUSE = 10


def formulate(division: Division, unit: float) -> Steps[Formulation]:
    """Maximise the weight inside the parts, in units. Member i × parts + a says that vertex i is in part a.

    Each edge has a Boolean for lying inside a part, which is held only from the side that its weight pushes.
    """
    pairs, parts, sizes = division.pairs, division.parts, division.sizes
    if (count := (pairs.edge_count + pairs.n) * parts) > MAX_PAIRS:
        raise InputError(
            f"the integer program would have {count:,} pairs and vertices in all its parts, more than its "
            f"limit of {MAX_PAIRS:,}"
        )
    program = Formulation(1)
    model = program.model
    x = []
    for vertex in range(pairs.n):
        x.append([model.new_bool_var(f"x{vertex}_{part}") for part in range(parts)])
        model.add_exactly_one(x[-1])
        program.members.extend(x[-1])
        yield parts * _WORK_PER_CLAUSE
    for members in zip(*x, strict=True):
        model.add_linear_constraint(LinearExpr.sum(members), sizes[0], sizes[-1])
    tails, heads, values = pairs.edges()
    terms, weights = [], (values / unit).astype(np.int64).tolist()
    for tail, head, weight in zip(tails.tolist(), heads.tolist(), weights, strict=True):
        terms.append(inside := model.new_bool_var(""))
        for one, other in zip(x[tail], x[head], strict=True):
            if weight > 0:
                model.add_bool_or(~inside, ~one, other)
                model.add_bool_or(~inside, one, ~other)
            else:
                model.add_bool_or(inside, ~one, ~other)
        yield parts * _WORK_PER_CLAUSE
    model.maximize(LinearExpr.weighted_sum(terms, weights))
    program.total = float(sum(map(abs, weights)))
    return program


def by_vertex(program: Formulation, parts: int) -> list[list[IntVar]]:
    return [program.members[start : start + parts] for start in range(0, len(program.members), parts)]


def search(division: Division, goal: Goal, state: SearchState) -> Steps[bool]:
    """Return False if CP-SAT gave up at a limit of its own.

    To the driver, the program is a selection of m of its members, with a copy of the weights for each part.
    """
    m, parts = division.m, division.parts
    pairs = division.pairs.with_values(division.pairs.values / goal.unit)
    formulation = yield from formulate(division, goal.unit)
    x = by_vertex(formulation, parts)
    _name_in_order(
        formulation.model, [x[vertex] for vertex in np.argsort(-pairs.summed(np.abs), kind="stable")]
    )
    copies = Sparse(sparse.csr_array(sparse.kron(pairs.rows, sparse.eye_array(parts))))

    def take(chosen: Mask, _: float) -> bool:
        return goal.offer(division, chosen.reshape(m, parts).argmax(axis=1))

    inner = state.apart(math.inf, state.threads)
    inner.best = Relay(m * parts, lambda: goal.target / goal.unit, take, 1)
    steps = _Preset(Selection.whole(copies, np.zeros(m * parts), m), inner, formulation).search()
    try:
        while True:
            work = next(steps)
            state.prove(inner.bound)
            state.absorb(inner)
            yield work
    except StopIteration as end:
        return end.value
    finally:
        steps.close()


class _Preset(Program):
    def __init__(self, selection: Selection, state: SearchState, formulation: Formulation) -> None:
        super().__init__(selection, state, state.threads)
        self._formulation = formulation


def _name_in_order(model: CpModel, x: list[list[IntVar]]) -> None:
    """Leave one naming of each solution: a vertex may join a part only if the one before has been begun."""
    begun = [model.new_constant(0)] * len(x[0])
    for members in x:
        for member, before in zip(members[1:], begun, strict=False):
            model.add_implication(member, before)
        earlier, begun = begun, [model.new_bool_var("") for _ in members]
        for now, before, member in zip(begun, earlier, members, strict=True):
            model.add_max_equality(now, [before, member])
