"""Time partitions into three or more parts, or check them against enumeration.

    python -m bench.parts planted [--seeds COUNT] [--limit SECONDS]
    python -m bench.parts hard [--threads N] [--limit SECONDS]
    python -m bench.parts graphs FILE... [--limit SECONDS]
    python -m bench.parts challenges [--seeds COUNT] [--limit SECONDS]
    python -m bench.parts differential [--count COUNT] [--seed SEED]

No run is told the planted partition, but for `challenges`. Tables are in Markdown, and with `--cpu` their
seconds are the processor's. `differential` exits with status 1 on any disagreement.
"""

import argparse
import math
import sys
import time
from collections import Counter
from statistics import geometric_mean, median

import numpy as np
from ortools.sat.python import cp_model

import exactml
from bench.differential import solve
from bench.solver import line, table
from bench.sparse import graph, name
from tests.solver.parts.partitions import EVERY_KIND, MEANS, PartsOracle, random_partition

# n, parts and signal, with the seconds of plain column generation from the planted partition.
PLANTED = {
    (150, 3, 0.4): 0.7,
    (150, 3, 0.5): 0.05,
    (150, 3, 1): 0.01,
    (300, 3, 0.5): 2.4,
    (300, 3, 0.75): 0.4,
    (300, 3, 1): 0.08,
    (900, 3, 0.75): 4.8,
    (900, 3, 1): 4.4,
    (200, 5, 0.75): 1.5,
    (200, 5, 1): 0.03,
    (200, 10, 1): 3.9,
}
HARD = [(1800, 3, 1), (3000, 3, 1), (30, 3, 0), (42, 3, 0)]
CHALLENGED = [
    (n, parts, signal) for n in (150, 300) for parts in (3, 5) for signal in (0.3, 0.5, 0.7, 1, 1.3)
]
WAYS = [("brute", "everything"), ("cpsat", "everything"), *(("bnb", means) for means in MEANS)]
LARGE_WAYS = ["everything", "prices", "tiling", "relaxations"]


def gaussian(n: int, parts: int, signal: float, seed: int) -> tuple[exactml.Partition, list]:
    rng = np.random.default_rng(seed)
    truth = rng.permutation(n) % parts
    mean = math.sqrt(4 * parts * signal * math.log(n) / n)
    weights = np.triu(rng.normal(size=(n, n)) + mean * (truth[:, None] == truth), 1)
    problem = exactml.Partition(weights + weights.T, parts)
    return problem, problem.members(truth)


def timed(options: argparse.Namespace, function, *arguments, **more):
    clock = time.process_time if options.cpu else time.perf_counter
    began = clock()
    return function(*arguments, **more), clock() - began


def solved(options: argparse.Namespace, problem: exactml.Partition) -> tuple[exactml.Result, float]:
    result, seconds = timed(
        options, exactml.solve, problem, threads=options.threads, time_limit=options.limit
    )
    return result, seconds if result.status == "optimal" else math.inf


def warm_up() -> None:
    for shape in (60, 3, 0.4), (90, 3, 2), (60, 5, 0.8), (24, 4, 0):
        exactml.solve(gaussian(*shape, seed=0)[0], threads=1)


def planted(options: argparse.Namespace) -> None:
    table("n", "parts", "signal", "median, s", "longest, s", "column generation, s")
    gains = []
    for shape, reference in PLANTED.items():
        times = [solved(options, gaussian(*shape, seed)[0])[1] for seed in range(options.seeds)]
        line(*shape, median(times), max(times), reference)
        gains.append(reference / min(median(times), options.limit))
    print(
        f"\n{geometric_mean(gains):.2f} times as fast in geometric mean, with a timeout counted as its limit"
    )


def hard(options: argparse.Namespace) -> None:
    table("n", "parts", "signal", "s", "nodes")
    for shape in HARD:
        result, seconds = solved(options, gaussian(*shape, options.seed)[0])
        line(*shape, seconds, result.nodes)


def textbook(problem: exactml.Partition, limit: float, threads: int) -> tuple[int, int]:
    """The cut and the bound from CP-SAT, with a Boolean for each vertex and part, and one for each edge."""
    model, parts = cp_model.CpModel(), range(problem.parts)
    x = [[model.new_bool_var("") for _ in parts] for _ in range(problem.n)]
    for row in x:
        model.add_exactly_one(row)
    for part in parts:
        model.add_linear_constraint(sum(row[part] for row in x), problem.sizes[0], problem.sizes[-1])
    model.add(x[0][0] == 1)
    terms = []
    for tail, head, weight in zip(*problem.pairs.edges(), strict=True):
        terms.append(int(weight) * (cut := model.new_bool_var("")))
        for part in parts:
            model.add(cut >= x[tail][part] - x[head][part])
            model.add(cut >= x[head][part] - x[tail][part])
    model.minimize(sum(terms))
    solver = cp_model.CpSolver()
    solver.parameters.num_workers, solver.parameters.max_time_in_seconds = threads, limit
    solver.parameters.linearization_level = 2  # or else one worker leaves the edges out of its linear program
    solver.solve(model)
    return round(solver.objective_value), round(solver.best_objective_bound)


def graphs(options: argparse.Namespace) -> None:
    table("graph", "n", "parts", "cut", "bound", "s", "CP-SAT's cut", "its bound", "its s")
    for file in options.files:
        for parts in (3, 4):
            problem = exactml.Partition(graph(file, options.seed), parts)
            result, seconds = solved(options, problem)
            (cut, bound), theirs = timed(options, textbook, problem, options.limit, options.threads)
            ours = result.objective, result.bound, seconds
            line(name(file), problem.n, parts, *ours, cut, bound, theirs if cut == bound else math.inf)


def challenges(options: argparse.Namespace) -> None:
    table("n", "parts", "signal", "planted is optimal", "unresolved", "median, s", "longest, s")
    limits = {"cap": 2, "threads": options.threads, "time_limit": options.limit}
    for shape in CHALLENGED:
        runs = [
            timed(options, exactml.challenge, *gaussian(*shape, seed), **limits)
            for seed in range(options.seeds)
        ]
        verdicts, times = [outcome.optimal for outcome, _ in runs], [seconds for _, seconds in runs]
        line(
            *shape, f"{verdicts.count(True)} of {len(runs)}", verdicts.count(None), median(times), max(times)
        )


def trial(rng: np.random.Generator, tally: Counter) -> list[str]:
    kind, parts = str(rng.choice(EVERY_KIND)), int(rng.choice([2, 3, 3, 3, 4, 4, 5]))
    imbalance = [None, None, None, 0, 0.35, 0.9][rng.integers(6)]
    options = {"threads": 1, "seed": int(rng.integers(1000)), "local_search": bool(rng.random() < 0.2)}
    if rng.random() < 0.15:
        tally["one way against another"] += 1
        problem = random_partition(kind, int(rng.integers(12, 22)), parts, imbalance, rng)
        ways = rng.permutation(LARGE_WAYS)[:2]
        results = [exactml.solve(problem, "bnb", time_limit=1, tactics=MEANS[way], **options) for way in ways]
        tally["stopped"] += any(result.status != "optimal" for result in results)
        best = min(result.objective for result in results)
        return ["an answer beats a bound"] * (best < max(each.bound for each in results) - 1e-14 * abs(best))
    oracle = PartsOracle(
        random_partition(kind, int(rng.integers(max(parts, 4), 10)), parts, imbalance, rng), kind
    )
    engine, means = WAYS[rng.integers(len(WAYS))]
    tally[f"oracle, {engine}"] += 1
    options |= {
        "engine": engine,
        "tactics": MEANS[means],
        "start": oracle.runner_up() if rng.random() < 0.6 else None,
    }
    if rng.random() < 0.7:
        result, faults = solve(oracle.problem, (engine, means), rng, tally, options["start"], oracle, MEANS)
        return oracle.faults(result, result.status == "time_limit") + faults
    count = int(rng.integers(2, 12))
    return oracle.ranking_faults(exactml.ranked(oracle.problem, count, **options), count)


def differential(options: argparse.Namespace) -> None:
    tally: Counter = Counter()
    for number in range(options.count):
        if faults := trial(np.random.default_rng([options.seed, number]), tally):
            tally["disagreements"] += 1
            print(f"trial {[options.seed, number]}: {', '.join(faults)}", flush=True)
    print(f"{options.count} problems, {tally['disagreements']} disagreements: {dict(tally)}")
    sys.exit(bool(tally["disagreements"]))


if __name__ == "__main__":
    commands = {command.__name__: command for command in (planted, hard, graphs, challenges, differential)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("command", choices=commands)
    parser.add_argument("files", nargs="*")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--limit", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--count", type=int, default=5000)
    parser.add_argument("--cpu", action="store_true")
    chosen = parser.parse_intermixed_args()
    warm_up()
    commands[chosen.command](chosen)
