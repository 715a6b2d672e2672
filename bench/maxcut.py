"""Time maximum cuts beside serial BiqBin, at one thread, and check that the two agree.

    python -m bench.maxcut FILE... [--biqbin PROGRAM] [--limit SECONDS] [--our-limit SECONDS]

The files are graphs with integer weights, such as Biq Mac's. The two solvers take turns, and each graph's
line of CSV is printed as soon as it is known. Where BiqBin runs out of time, the limit stands for its time,
so the ratio is a lower bound. A graph that exactml does not prove has none, and makes the exit status 1.
"""

import argparse
import sys
import time
from pathlib import Path
from statistics import geometric_mean

import numpy as np

import exactml
from bench import peers, suites

COLUMNS = "graph,n,status,cut,bound,seconds,cpu_seconds,biqbin_status,biqbin_seconds,ratio"


def warm_up() -> None:
    suites.warm_up()
    weights = np.triu(np.random.default_rng(0).integers(2, size=(80, 80)), 1)
    exactml.solve(exactml.MaxCut(weights + weights.T), threads=1)


def compare(file: Path, options: argparse.Namespace) -> tuple[exactml.Result, float | None]:
    """Print a graph's line. Returns our result and the ratio."""
    problem = exactml.MaxCut(exactml.read(file, k=1).problem.weights)
    began, cpu_began = time.perf_counter(), time.process_time()
    result = exactml.solve(problem, threads=1, time_limit=options.our_limit)
    ours, cpu = time.perf_counter() - began, time.process_time() - cpu_began
    cells = [file.name, problem.n, result.status, result.objective, result.bound, f"{ours:.4f}", f"{cpu:.4f}"]
    ratio, beside = None, ["", "", ""]
    if options.biqbin:
        proof = peers.biqbin_max_cut(options.biqbin, problem.weights, options.limit)
        if proof and not result.objective <= (cut := problem.objective(proof.members)) <= result.bound:
            raise SystemExit(f"{file}: exactml gives {result.objective} to {result.bound}, and BiqBin {cut}")
        theirs = proof.seconds if proof else options.limit
        ratio = theirs / ours if result.status == "optimal" else None
        beside = ["optimal" if proof else "time_limit", f"{theirs:.2f}", f"{ratio:.1f}" if ratio else ""]
    print(*cells, *beside, sep=",", flush=True)
    return result, ratio


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--biqbin", type=Path, help="BiqBin's program, with its params beside it")
    parser.add_argument("--limit", type=float, default=60, help="seconds for BiqBin")
    parser.add_argument("--our-limit", type=float, default=2000)
    options = parser.parse_args()
    warm_up()
    print(COLUMNS, flush=True)
    rows = [compare(file, options) for file in options.files]
    if ratios := [ratio for _, ratio in rows if ratio]:
        summary = f"geometric mean {geometric_mean(ratios):.1f}, least {min(ratios):.1f}"
        print(f"Ratio on {len(ratios)} of {len(rows)} graphs: {summary}", file=sys.stderr)
    sys.exit(any(result.status != "optimal" for result, _ in rows))


if __name__ == "__main__":
    main()
