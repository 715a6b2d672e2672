"""A long run of random problems of every kind of weight, with local search off.

    python -m bench.differential [COUNT] [SEED]

Small problems go to an exact oracle, half of them from the runner-up. Larger ones are solved in two
different ways, and neither answer may beat the other's bound. Each solve but CP-SAT's is repeated with a
proof, which has to verify. Exits with status 1 on any disagreement.
"""

import sys
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np

import exactml
from tests.cases import ALL_KINDS, GRAPH_KINDS, KINDS, Oracle, random_graph_problem, random_problem
from tests.solver.means import DENSE_TACTICS, TACTICS

SMALL_WAYS = [("brute", "everything"), ("cpsat", "relaxations"), ("auto", "everything")]
SMALL_WAYS += [("bnb", name) for name in TACTICS]
SPARSE_WAYS = [("bnb", name) for name in TACTICS if name not in DENSE_TACTICS]
LARGE_WAYS = [("auto", "everything"), ("bnb", "relaxations"), ("bnb", "products"), ("bnb", "cuts")]
LARGE_SHARE = 0.25
GRAPH_SHARE = 0.35
RANGE_SHARE = 0.4
TIME_LIMIT = 1


def solve(problem, way, rng, tally, start=None, oracle=None, means=TACTICS):
    """The result, and what is wrong with the proof of a second solve. That one has fewer means."""
    engine, tactics = way
    presolve, seed = rng.random() < 0.6, int(rng.integers(1000))
    options = {"local_search": False, "start": start, "tactics": means[tactics]}
    run = partial(exactml.solve, problem, engine, presolve, TIME_LIMIT, 1, seed, **options)
    if engine == "cpsat":
        return run(), []
    with tempfile.TemporaryDirectory() as folder:
        proven = run(proof=(path := Path(folder, "proof")))
        verdict = exactml.verify(problem, path)
    tally["proofs"] += 1
    if not verdict.valid:
        return run(), [str(verdict)]
    faults = oracle.faults(verdict, stopped=True) if oracle else []
    looser = problem.sense * (verdict.bound - proven.bound) > 1e-12 * abs(proven.bound)
    if (
        looser
        or verdict.members != proven.members
        or (proven.status, verdict.status) == ("optimal", "bounded")
    ):
        faults.append("less than the solve")
    result = run()
    if problem.sense * (result.objective - verdict.bound) > 1e-14 * abs(result.objective):
        faults.append("a bound that an answer beats")
    return result, [f"proof: {fault}" for fault in faults]


def trial(seed: list[int], tally: Counter) -> list[str]:
    rng = np.random.default_rng(seed)
    small = rng.random() >= LARGE_SHARE
    graph = rng.random() < GRAPH_SHARE
    kind = str(rng.choice(list(GRAPH_KINDS if graph else ALL_KINDS if small else KINDS)))
    ranged = rng.random() < RANGE_SHARE
    make = partial(random_graph_problem if graph else random_problem, ranged=ranged)
    tally["ranges of sizes"] += ranged
    tally["sparse graphs"] += graph
    if small:
        oracle = Oracle(make(kind, int(rng.integers(4 if graph else 2, 13 - 2 * ranged)), rng), kind)
        ways = [*SPARSE_WAYS, ("cpsat", "relaxations")] if graph else SMALL_WAYS
        way = ways[rng.integers(len(ways))]
        tally[f"oracle, {way[0]}"] += 1
        start = oracle.runner_up() if rng.random() < 0.5 else None
        result, faults = solve(oracle.problem, way, rng, tally, start, oracle)
        tally["stopped at the time limit"] += (stopped := result.status == "time_limit")
        return oracle.faults(result, stopped) + faults
    problem = make(kind, int(rng.integers(14, 46)), rng)
    ways = [LARGE_WAYS[way] for way in rng.permutation(len(LARGE_WAYS))[:2]]
    if graph:
        ways[0] = SPARSE_WAYS[rng.integers(len(SPARSE_WAYS))]
    results, faults = zip(*(solve(problem, way, rng, tally) for way in ways), strict=True)
    tally["one way against another"] += 1
    tally["stopped at the time limit"] += any(result.status != "optimal" for result in results)
    best = max(problem.sense * result.objective for result in results)
    least_bound = min(problem.sense * result.bound for result in results)
    beaten = ["an answer beats a bound"] if best > least_bound + 1e-14 * abs(best) else []
    return [*beaten, *faults[0], *faults[1]]


def main(count: int = 20_000, seed: int = 0) -> None:
    tally: Counter = Counter()
    for number in range(count):
        if faults := trial([seed, number], tally):
            tally["disagreements"] += 1
            print(f"trial {[seed, number]}: {', '.join(faults)}", flush=True)
    print(f"{count} problems, {tally['disagreements']} disagreements: {dict(tally)}")
    sys.exit(bool(tally["disagreements"]))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
