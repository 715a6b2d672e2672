"""Other exact solvers, each in the forms that suit it. Times are the solvers' own, so reading is left out."""

import os
import re
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from ortools.sat.python import cp_model

import exactml
from exactml.problems import Problem

_READING_SECONDS = 1.0  # allowed beyond the limit, for reading a large file


class Proof(NamedTuple):
    seconds: float
    members: list[int]


Form = Callable[[Problem, float], Proof | None]  # None if it does not finish within the limit


def forms(problem: Problem, biqcrunch: Path | None, biqbin: Path | None) -> dict[str, Form]:
    """`biqcrunch` is BiqCrunch's `problems` folder, and `biqbin` the program, with `params` beside it."""
    cut = isinstance(problem, exactml.Bisection)
    found: dict[str, Form] = {}
    if biqbin and cut:
        found["BiqBin"] = partial(_biqbin, biqbin)
    if biqcrunch:
        folder = biqcrunch / ("generic" if cut else "k-cluster")
        found["BiqCrunch"] = partial(_biqcrunch, folder, folder / "biq_crunch.param")
        # These parameters come with the k-cluster program, but on weighted cuts too they are much faster.
        found["BiqCrunch (weighted)"] = partial(_biqcrunch, folder, biqcrunch / "k-cluster/biq_crunchW.param")
    likeliest_first = found.items() if _unweighted(problem) else reversed(found.items())
    return dict(likeliest_first) | {"textbook CP-SAT": _textbook}


def _unweighted(problem: Problem) -> bool:
    return bool(np.isin(problem.weights, (0, 1)).all())


def _biqcrunch(folder: Path, parameters: Path, problem: Problem, limit: float) -> Proof | None:
    """Maximise under the size constraint and its product with each vertex."""
    n, k, weights = problem.n, problem.k, problem.weights
    cut = isinstance(problem, exactml.Bisection)
    lines = ["1", str(n + 1), "1", str(n + 1), " ".join([str(2 * k), *"0" * n])]
    lines += [f"0 1 {i + 1} {j + 1} {weights[i, j] / (2 - cut)}" for i, j in np.argwhere(np.triu(weights))]
    lines += [f"0 1 {i + 1} {n + 1} {-degree / 2}" for i, degree in enumerate(weights.sum(axis=1)) if cut]
    lines += [f"1 1 {i} {n + 1} 1" for i in range(1, n + 1)]
    for i in range(1, n + 1):
        lines += [f"{i + 1} 1 {min(i, j)} {max(i, j)} {1 + (i == j)}" for j in range(1, n + 1)]
        lines.append(f"{i + 1} 1 {i} {n + 1} {-k}")
    return _run(folder / "biqcrunch", lines, parameters, limit)


def _biqbin(program: Path, problem: Problem, limit: float) -> Proof | None:
    """Maximum cut of M - W, with the least M that comes out balanced. Only that run is timed."""
    n, weights = problem.n, problem.weights
    for reward in (1, 2, 4) if _unweighted(problem) else (100, 400, 1600):
        proof = biqbin_max_cut(program, reward - weights, limit)
        if proof is None or len(proof.members) in (problem.k, n - problem.k):
            return proof
    return None


def biqbin_max_cut(program: Path, weights: np.ndarray, limit: float) -> Proof | None:
    """The weights above the diagonal must be integers."""
    edges = np.argwhere(np.triu(weights, 1))
    lines = [f"{len(weights)} {len(edges)}", *(f"{i + 1} {j + 1} {weights[i, j]:.0f}" for i, j in edges)]
    return _run(program, lines, program.parent / "params", limit)


def _run(program: Path, lines: list[str], parameters: Path, limit: float) -> Proof | None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "instance").write_text("\n".join(lines) + "\n")
        command = [program.resolve(), "instance", parameters.resolve()]
        environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
        try:
            done = subprocess.run(
                command, cwd=folder, env=environment, capture_output=True, timeout=limit + _READING_SECONDS
            )
        except subprocess.TimeoutExpired:
            return None
    output = done.stdout.decode()
    members = re.search(r"Solution = [({]([\d ]*)", output)
    seconds = re.search(r"time = ([\d.]+) s", output)
    if not members or not seconds:
        raise RuntimeError(f"{program} gave no solution: {output[-500:]}{done.stderr.decode()[-500:]}")
    return Proof(float(seconds[1]), [int(member) - 1 for member in members[1].split()])


def _textbook(problem: Problem, limit: float) -> Proof | None:
    """A Boolean for each vertex and each non-zero pair, tied together in both directions."""
    model = cp_model.CpModel()
    x = [model.new_bool_var("") for _ in range(problem.n)]
    model.add(sum(x) == problem.k)
    terms = []
    for i, j in np.argwhere(np.triu(problem.weights)).tolist():
        y = model.new_bool_var("")
        if isinstance(problem, exactml.Bisection):
            model.add_bool_xor(x[i], x[j], ~y)
        else:
            model.add_bool_and(x[i], x[j]).only_enforce_if(y)
            model.add_bool_or(~x[i], ~x[j], y)
        terms.append(problem.sense * int(problem.weights[i, j]) * y)
    model.maximize(cp_model.LinearExpr.sum(terms))
    solver = cp_model.CpSolver()
    solver.parameters.num_workers = 1
    solver.parameters.max_time_in_seconds = limit
    if solver.solve(model) != cp_model.OPTIMAL:
        return None
    return Proof(solver.wall_time, [vertex for vertex, member in enumerate(x) if solver.value(member)])
