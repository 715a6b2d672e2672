"""Time the solver by itself, and print Markdown tables.

    python -m bench.solver [PART ...] [--library DIR]

The parts are frontier, memory, engines, threads, ranked, sizes, process and commands. `--library` adds the
k-cluster instances up to 120 vertices to `engines`.
Gaussian weights are real-valued except in `engines`.
"""

import argparse
import math
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from itertools import chain
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import exactml
from bench import suites
from bench.suites import Row

SEED = 101
INSTANCES = Path(__file__).parent.parent / "instances"


def table(*columns: str) -> None:
    print()
    line(*columns)
    print("|---" * len(columns) + "|")


def line(*cells: object) -> None:
    texts = (
        f"{cell:.3g}".replace("inf", "timeout") if isinstance(cell, float) else str(cell) for cell in cells
    )
    print("|", " | ".join(texts), "|", flush=True)


def seconds(result: exactml.Result) -> float:
    return result.seconds if result.status == "optimal" else math.inf


def solve_and_weigh(path: Path, time_limit: float, threads: int | None) -> tuple[float, int]:
    suites.warm_up()
    result = exactml.solve(exactml.read(path).problem, time_limit=time_limit, threads=threads)
    return seconds(result), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1000


def in_own_process(row: Row, time_limit: float, threads: int | None = None) -> tuple[float, int]:
    """Seconds, and the peak MB of a process that reads the instance and solves it."""
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("forkserver")) as pool:
        path = Path(folder, "instance.npz")
        exactml.write(exactml.Instance.of(row.problem(SEED, rounded=False)), path)
        return pool.submit(solve_and_weigh, path, time_limit, threads).result()


def frontier(_: argparse.Namespace) -> None:
    table("frontier", "s, all cores", "peak MB", "48n² bytes + 400 MB")
    for row in suites.FRONTIER:
        line(row, *in_own_process(row, 60), 400 + 48 * row.n**2 // 10**6)


def memory(_: argparse.Namespace) -> None:
    table("ten minutes at one thread", "s", "peak MB")
    line(row := Row("gaussian-sbm", 200, None, 0), *in_own_process(row, 600, threads=1))


def engines(options: argparse.Namespace) -> None:
    """Each single engine gets only as long as it could matter."""
    table("instance", "auto, s", "bnb, s", "cpsat, s", "auto within 2 × best + 20 ms")
    library = suites.kcluster(options.library, [80, 100, 120]) if options.library else ()
    sparse = list(suites.sparse())
    missed = count = 0
    for case in chain(sparse, suites.sampled(suites.PLANTED, [SEED]), library):
        auto = seconds(exactml.solve(case.problem, threads=1, time_limit=60))
        limit = 10 if case in sparse else auto
        single = [
            seconds(exactml.solve(case.problem, name, threads=1, time_limit=limit))
            for name in ("bnb", "cpsat")
        ]
        met = auto <= 2 * min(single) + 0.02
        count, missed = count + 1, missed + (not met)
        if case in sparse or not met:
            line(case.row, auto, *single, "yes" if met else "no")
    print(f"\nauto is within that on {count - missed} of {count} instances.")


def threads(_: argparse.Namespace) -> None:
    table("instance", "one thread, s", "two threads, s", "ratio")
    rows = [Row("gaussian-sbm", 125, None, 0), Row("gaussian-subgraph", 140, 35, 0)]
    for row in [*rows, Row("gaussian-subgraph", 600, 11, 0.3)]:
        problem = row.problem(SEED, rounded=False)
        one, two = (exactml.solve(problem, threads=count, time_limit=120) for count in (1, 2))
        assert one.objective == two.objective or math.inf in (seconds(one), seconds(two))
        line(row, seconds(one), seconds(two), seconds(one) / seconds(two))


def ranked(_: argparse.Namespace) -> None:
    table("instance, median of 5 seeds", "solve, ms", "top 10, ms", "ratio", "worst ratio")
    rows = [
        Row(f"{family}-sbm", 500, None, signal)
        for family in ("gaussian", "bernoulli")
        for signal in (0.75, 1)
    ]
    for row in [*rows, Row("gaussian-subgraph", 500, 125, 1), Row("gaussian-subgraph", 500, 30, 1)]:
        problems = [row.problem(SEED + offset, rounded=False) for offset in range(5)]
        one = [1000 * seconds(exactml.solve(problem, threads=1)) for problem in problems]
        ten = [1000 * seconds(exactml.ranked(problem, 10, threads=1).result) for problem in problems]
        ratios = [top / best for best, top in zip(one, ten, strict=True)]
        line(row, median(one), median(ten), median(ratios), max(ratios))


def sizes(_: argparse.Namespace) -> None:
    """The largest n of a rising list that is proven within each time, on all cores."""
    large = [100, 200, 300, 500, 1000, 2000, 5000, 10_000]
    families: dict[str, tuple[Callable[[int], Row], list[int]]] = {
        "two communities, signal 1": (lambda n: Row("gaussian-sbm", n, None, 1), large[4:]),
        "two communities, signal 0.5": (lambda n: Row("gaussian-sbm", n, None, 0.5), large[3:-1]),
        "two communities, noise": (lambda n: Row("gaussian-sbm", n, None, 0), [80, 100, 120, 140]),
        "k = n/4, signal 1": (lambda n: Row("gaussian-subgraph", n, n // 4, 1), large[4:]),
        "k = n/10, signal 1": (lambda n: Row("gaussian-subgraph", n, n // 10, 1), large[3:-1]),
        "k = 20, signal 1": (lambda n: Row("gaussian-subgraph", n, 20, 1), large[1:]),
        "k = 10, signal 1": (lambda n: Row("gaussian-subgraph", n, 10, 1), large[4:]),
    }
    table("Gaussian model", "n in a second", "n in a minute", "times, s")
    for name, (row, counts) in families.items():
        times: dict[int, float] = {}
        for n in counts:
            times[n] = seconds(exactml.solve(row(n).problem(SEED, rounded=False), time_limit=60))
            if times[n] > 30:
                break
        reached = [max((n for n in times if times[n] <= limit), default="") for limit in (1, 60)]
        line(name, *reached, ", ".join(f"{n}: {taken:.2g}" for n, taken in times.items()))


def run(*arguments: object, **environment: str) -> float:
    """The wall-clock time of a whole `exactml` process."""
    command = [sys.executable, "-m", "exactml", *map(str, arguments)]
    began = time.perf_counter()
    done = subprocess.run(command, env=os.environ | environment, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return time.perf_counter() - began


def commands(_: argparse.Namespace) -> None:
    table("whole process, s", "n = 200", "n = 2,000")
    steps = [
        "generate gaussian-sbm --n {n} --signal 0.8 -o {file}.npz",
        "generate bernoulli-sbm --n {n} --signal 0.8 -o {file}.json",
        "thresholds bernoulli-sbm --n {n} --signal 0.8",
        "convert {file}.npz {file}.csv",
        "solve {file}.npz",
        "solve {file}.npz --top 10",
        "solve {file}.json",
        "solve {file}.csv --bisection",
    ]
    with tempfile.TemporaryDirectory() as folder:
        for step in steps:
            times = [
                run(*(word.format(n=n, file=f"{folder}/{n}") for word in step.split())) for n in (200, 2000)
            ]
            line(f"`{step.format(n='N', file='FILE')}`", *times)


def process(_: argparse.Namespace) -> None:
    table("whole process", "warm, s (median of 5)", "first time ever, s")
    line("--help", median(run("--help") for _ in range(5)), "")
    for name in ("karate-bisection", "gaussian-sbm-n60-signal0", "bernoulli-sbm-n1000-signal1"):
        path = INSTANCES / f"{name}.json"
        with tempfile.TemporaryDirectory() as cache:
            first = run("solve", path, NUMBA_CACHE_DIR=cache)
            line(
                f"solve {path.name}",
                median(run("solve", path, NUMBA_CACHE_DIR=cache) for _ in range(5)),
                first,
            )


PARTS = {
    part.__name__: part for part in (frontier, memory, engines, threads, ranked, sizes, process, commands)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--library", type=Path)
    arguments = parser.parse_args()
    suites.warm_up()
    for name in arguments.parts:
        PARTS[name](arguments)
