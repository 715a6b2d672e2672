"""Time a solve, the same with a proof, and the check of that proof, and print Markdown tables.

    python -m bench.proofs [PART ...] [--library DIR] [--graphs FILE ...] [--subsets FILE:K ...]

The parts are shipped, planted, large (a planted graph of 100,000 vertices) and partitions. `--library` adds
the k-cluster instances up to 120 vertices, `--graphs` bisections of these graphs, and `--subsets` their
heaviest sets. Exits with status 1 unless every proof shows its solve's optimum.
"""

import argparse
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import geometric_mean
from typing import Any, NamedTuple

from threadpoolctl import threadpool_limits

import exactml
from bench import suites
from bench.solver import INSTANCES, SEED, line, table
from bench.sparse import graph, name
from bench.suites import Case, Row
from exactml.base.jit import on_compile
from exactml.models import named_model

PARTS = ["shipped", "planted", "large", "partitions"]
REPEATED_UNDER = 0.5  # seconds: the best of three is taken, so that loading a kernel is not timed


class Timing(NamedTuple):
    row: str
    solving: float
    writing: float
    checking: float
    size: int
    shown: bool


def cases(part: str, options: argparse.Namespace) -> Iterator[Case]:
    match part:
        case "shipped":
            paths = sorted(path for path in INSTANCES.iterdir() if path.suffix != ".md")
            yield from (Case(path.stem, exactml.read(path).problem) for path in paths)
        case "planted":
            yield from suites.sampled(suites.PLANTED, [SEED])
        case "large":
            model = named_model("bernoulli-sbm", 100_000, signal=0.7)
            yield Case(str(Row("bernoulli-sbm", 100_000, None, 0.7)), model.sample(SEED).problem)
        case "partitions":
            for n, parts, signal in [(24, 3, 0), (150, 3, 0.5), (300, 3, 0.75), (200, 5, 1)]:
                model = named_model("gaussian-sbm", n, parts=parts, signal=signal)
                yield Case(f"gaussian-sbm n={n} parts={parts} signal={signal}", model.sample(SEED).problem)
        case "library":
            yield from suites.kcluster(options.library, [80, 100, 120])
        case "graphs":
            yield from (Case(name(file), exactml.Bisection(graph(file, SEED))) for file in options.graphs)
        case "subsets":
            for file, _, k in (each.rpartition(":") for each in options.subsets):
                yield Case(f"{name(file)} k={k}", exactml.Subset(graph(file, SEED), int(k)))


def timed(call: Callable[[], Any], clock: Callable[[], float]) -> tuple[Any, float]:
    times: list[float] = []
    while not times or (len(times) < 3 and min(times) < REPEATED_UNDER):
        began, compiled = clock(), threading.Event()
        with on_compile(compiled.set):
            outcome = call()
        times += [] if compiled.is_set() else [clock() - began]
    return outcome, min(times)


def timing(case: Case, proof: Path, options: argparse.Namespace) -> Timing:
    problem, clock = case.problem, time.process_time if options.cpu else time.perf_counter
    settings = {"threads": options.threads, "time_limit": options.limit}
    result, solving = timed(lambda: exactml.solve(problem, **settings), clock)
    _, writing = timed(lambda: exactml.solve(problem, proof=proof, **settings), clock)
    with threadpool_limits(options.threads):
        verdict, checking = timed(lambda: exactml.verify(problem, proof), clock)
    shown = verdict.status == result.status == "optimal" and verdict.objective == result.objective
    size = proof.stat().st_size
    cells = solving, writing, checking, writing / solving, checking / solving, f"{size / 1000:,.1f}"
    line(case.row, *cells, verdict.steps, "yes" if shown else verdict)
    return Timing(case.row, solving, writing, checking, size, shown)


def summary(part: str, timings: list[Timing]) -> None:
    cells: list[object] = [part, f"{sum(it.shown for it in timings)} of {len(timings)}"]
    for task in ("writing", "checking"):
        ratios = [(getattr(it, task) / it.solving, it.row) for it in timings]
        cells += [geometric_mean(ratio for ratio, _ in ratios), "{:.3g} ({})".format(*max(ratios))]
    largest = max(timings, key=lambda it: it.size)
    line(*cells, f"{largest.size / 1000:,.0f} ({largest.row})")


def main(options: argparse.Namespace) -> None:
    added = [part for part in ("library", "graphs", "subsets") if getattr(options, part)]
    timings = {}
    with tempfile.TemporaryDirectory() as folder:
        for part in [*(options.parts or ([] if added else PARTS)), *added]:
            table(
                part, "solve, s", "with proof, s", "check, s", "writing", "checking", "kB", "steps", "optimal"
            )
            timings[part] = [timing(case, Path(folder, "proof"), options) for case in cases(part, options)]
    timings["all"] = [each for rows in timings.values() for each in rows]
    table("in plain solves", "verified", "writing, geometric mean", "worst", "checking", "worst", "most kB")
    for part, rows in timings.items():
        summary(part, rows)
    sys.exit(not all(each.shown for each in timings["all"]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--library", type=Path)
    parser.add_argument("--graphs", nargs="+")
    parser.add_argument("--subsets", nargs="+")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--limit", type=float, default=600, help="seconds for each solve")
    parser.add_argument("--cpu", action="store_true", help="measure CPU time, for a busy machine")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)}")
    suites.warm_up()
    main(arguments)
