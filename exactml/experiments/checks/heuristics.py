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
        if (size := np.count_nonzero(problem.oriented(mask))) != problem.k:
            raise InputError(f"the answer has {size} vertices, but k is {problem.k}; see `rebalance=True`")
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
    check_size(problem.n, what=f"the estimator {heuristic}, which needs dense data")
    if (model := instance.model) is None:
        model = _stand_in(problem)
        instance = model.instance(problem.with_diagonal(), labels=problem.labels)
    return set(estimated(model, instance, heuristic, seed).members)


def _stand_in(problem: Problem) -> Model:
    """A model whose MLE is the problem's optimum, since its L is a rising linear function of the weights."""
    weights = problem.weights[np.tri(problem.n, k=-1, dtype=bool)]
    mean, sd = float(weights.mean()), float(weights.std()) or 1.0
    inside, outside = Gaussian(mean + sd, sd), Gaussian(mean, sd)
    diagonal = bool(problem.vertex_weights.any())
    return structure_for(problem.family).of(problem.n, problem.k, inside, outside, diagonal=diagonal)


def _kernighan_lin(problem: Problem, seed: int) -> Any:
    import networkx as nx

    start = problem.split(problem.any_solution(np.random.default_rng(seed)))
    if len(start) != 2:
        raise InputError(f"{KERNIGHAN_LIN} is for bisections")
    graph, labels = nx.Graph(), list(problem.labels)
    graph.add_nodes_from((label, {}) for label in labels)
    edges = zip(*(column.tolist() for column in problem.pairs.edges()), strict=True)
    graph.add_weighted_edges_from((labels[tail], labels[head], weight) for tail, head, weight in edges)
    return nx.community.kernighan_lin_bisection(graph, start)
