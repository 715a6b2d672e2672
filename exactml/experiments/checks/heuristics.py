"""Asking a heuristic for its answer, in a worker that is sent neither the planted set nor the optimum."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from exactml.base.arguments import check_size
from exactml.base.arrays import Mask
from exactml.errors import InputError
from exactml.experiments.checks.balance import rebalanced
from exactml.experiments.checks.commands import Command
from exactml.experiments.functions import MAX_MESSAGE, UserFunction, described
from exactml.experiments.running import Method, estimated, warm_up
from exactml.models import Gaussian, Instance, Model, structure_for
from exactml.problems import FAMILIES, Problem
from exactml.problems.membership import Membership

KERNIGHAN_LIN = "kernighan-lin"
Heuristic = Method | Command


@dataclass(frozen=True)
class Reply:
    mask: Mask | None = None  # a feasible one
    failure: str | None = None
    message: str | None = None
    seconds: float = 0.0
    moved: int = 0


def blinded(instance: Instance, heuristic: Heuristic) -> Instance:
    """The problem alone. A built-in estimator also gets the model, but never the seed."""
    if isinstance(heuristic, str):
        return Instance(instance.observed, instance.problem, instance.model)
    return Instance.of(instance.problem)


def prepare(heuristic: Heuristic) -> None:
    import scipy.sparse  # noqa: F401  # for `pairs.rows`, so that the first answer's time leaves it out

    if heuristic == KERNIGHAN_LIN:
        import networkx  # noqa: F401
    elif not isinstance(heuristic, Command):
        for family in FAMILIES:
            warm_up(heuristic, family)


def ask(heuristic: Heuristic, instance: Instance, seed: int, rebalance: bool) -> Reply:
    problem, started = instance.problem, time.perf_counter()
    try:
        answer: Any = _answer(heuristic, instance, seed)
        answer = list(answer) if isinstance(answer, Iterator) else answer
    except BaseException as error:  # a generator runs the user's code too
        message = str(error) if isinstance(error, InputError | ChildProcessError) else described(error)
        return Reply(None, "crashed", message, time.perf_counter() - started)
    seconds = time.perf_counter() - started
    try:
        if isinstance(heuristic, Command):
            mask = heuristic.mask(problem, answer)
        else:
            mask = Membership(problem).mask(answer)
        mask, moved = rebalanced(problem, mask) if rebalance else (mask, 0)
        if (misfit := problem.misfit(problem.oriented(mask))) is not None:
            raise InputError(f"the answer has {misfit}; see `rebalance=True`")
        return Reply(problem.feasible_mask(problem.members(mask), "the answer"), seconds=seconds, moved=moved)
    except Exception as error:  # the answer's own objects may raise anything
        return Reply(None, "invalid", str(error)[:MAX_MESSAGE], seconds)


def _answer(heuristic: Heuristic, instance: Instance, seed: int) -> Any:
    problem = instance.problem
    if isinstance(heuristic, Command):
        return heuristic.run(problem, seed)
    if isinstance(heuristic, UserFunction):
        return heuristic.call(seed, problem)
    if heuristic == KERNIGHAN_LIN:
        return _kernighan_lin(problem, seed)
    if (model := instance.model) is None:
        model = _stand_in(problem, heuristic)
        instance = model.instance(problem.with_diagonal(), labels=problem.labels)
    members = estimated(model, instance, heuristic, seed).members
    return members if problem.parts else set(members)  # a set is never taken for a vector


def _stand_in(problem: Problem, name: str) -> Model:
    """A model whose MLE is the problem's optimum, since its L is a rising linear function of the weights."""
    sizes = problem.shape
    try:
        structure = structure_for(problem.family)
        if not all(isinstance(size, int) for size in sizes.values()) or "imbalance" in sizes:
            raise InputError("a model fixes the sizes")
    except InputError as error:
        raise InputError(f"the estimator {name} does not apply to {problem.goal}: {error}") from None
    check_size(problem.n, what=f"the estimator {name} without a model, which needs dense data")
    weights = problem.weights[np.tri(problem.n, k=-1, dtype=bool)]
    mean, sd = float(weights.mean()), float(weights.std()) or 1.0
    inside, outside = Gaussian(mean + sd, sd), Gaussian(mean, sd)
    diagonal = bool(problem.vertex_weights.any())
    return structure.of(
        problem.n, sizes.get("k"), inside, outside, parts=sizes.get("parts"), diagonal=diagonal
    )


def _kernighan_lin(problem: Problem, seed: int) -> Any:
    """It swaps vertices, and so keeps the middling sizes that it starts from."""
    import networkx as nx

    start = problem.split(problem.any_solution(np.random.default_rng(seed)))
    if len(start) != 2:
        raise InputError(f"{KERNIGHAN_LIN} is for bisections, and does not apply to {problem.goal}")
    graph, labels = nx.Graph(), list(problem.labels)
    graph.add_nodes_from((label, {}) for label in labels)
    edges = zip(*(column.tolist() for column in problem.pairs.edges()), strict=True)
    sign = -problem.sense  # it looks for a light cut
    graph.add_weighted_edges_from((labels[tail], labels[head], sign * weight) for tail, head, weight in edges)
    return nx.community.kernighan_lin_bisection(graph, start)
