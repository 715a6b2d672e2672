"""Time the proofs of large planted graphs, sampling included, and print Markdown tables.

    python -m bench.planted times MODEL N SIGNAL... [--seeds COUNT] [--first SEED] [--limit SECONDS]
    python -m bench.planted agree COUNT [--first SEED]

`times` gives each signal a process of its own, whose peak memory it reports. The hidden community has n/4
members, and q is log n / n. `agree` compares the spectral proof, forced and with local search off, with the
dense searches on small graphs.
"""

import argparse
import math
import resource
import statistics
import time
from concurrent.futures import ProcessPoolExecutor

import exactml
from bench.solver import line, table
from exactml.models import named_model


def trial(name: str, n: int, signal: float, seed: int, limit: float) -> tuple[bool, float]:
    began = time.perf_counter()
    model = named_model(name, n, k=n // 4 if "subgraph" in name else None, signal=signal, q=math.log(n) / n)
    result = exactml.solve(model.sample(seed).problem, time_limit=limit)
    return result.status == "optimal", time.perf_counter() - began


def row(name: str, n: int, signal: float, seeds: range, limit: float) -> tuple[object, ...]:
    """The first seed's time includes loading the library."""
    proven, seconds = zip(*(trial(name, n, signal, seed, limit) for seed in seeds), strict=True)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 // 10**6
    return name, n, signal, f"{sum(proven)} of {len(seeds)}", statistics.median(seconds), max(seconds), peak


def times(options: argparse.Namespace) -> None:
    name, n, *signals = options.words
    table("model", "n", "signal", "proven", "median s", "slowest s", "peak MB")
    seeds = range(options.first, options.first + options.seeds)
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for signal in signals:
            line(*pool.submit(row, name, int(float(n)), float(signal), seeds, options.limit).result())


def agree(options: argparse.Namespace) -> None:
    from tests.solver.planted_cases import compared

    served = tied = wrong = 0
    for seed in range(options.first, options.first + int(options.words[0])):
        spectral, own, dense = compared(seed)
        served, tied, wrong = served + spectral, tied + (spectral and own[1] > 1), wrong + (own != dense)
        if own != dense:
            print(f"seed {seed}: {own} against {dense}", flush=True)
    print(f"The spectral test proved {served}, {tied} of them with ties. Disagreements: {wrong}.")
    raise SystemExit(wrong > 0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=["times", "agree"])
    parser.add_argument("words", nargs="+")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first", type=int, default=1000)
    parser.add_argument("--limit", type=float, default=60)
    arguments = parser.parse_args()
    globals()[arguments.part](arguments)
