"""Time exactml and the fastest of its peers side by side, at one thread, and check that they agree.

    python -m bench.compare planted --seeds 101 102 103 --biqcrunch DIR --biqbin PROGRAM --plot cactus.png
    python -m bench.compare kcluster --library DIR --sizes 80 100 120 --biqcrunch DIR

With --alone no peer runs. A peer's later forms get only as long as the best so far took. Where no peer
finishes a row's first instance, none is run on its others.
"""

import argparse
import math
import time
from itertools import groupby
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

import exactml
from bench import peers, suites


class Timing(NamedTuple):
    ours: float  # infinite for a timeout, like the next
    theirs: float
    peer: str


def compare(case: suites.Case, options: argparse.Namespace, with_peers: bool) -> Timing:
    problem = case.problem
    began = time.perf_counter()
    result = exactml.solve(problem, threads=1, time_limit=options.our_limit)
    ours = time.perf_counter() - began if result.status == "optimal" else math.inf
    optima = {"published": case.published}
    theirs, fastest = math.inf, ""
    for name, form in peers.forms(problem, options.biqcrunch, options.biqbin).items() if with_peers else ():
        limit = min(theirs, options.textbook_limit if name.startswith("textbook") else options.limit)
        if proof := form(problem, limit):
            optima[name] = problem.objective(proof.members)
            theirs, fastest = min((theirs, fastest), (proof.seconds, name))
    low, high = sorted((result.objective, result.bound))
    if any(optimum is not None and not low <= optimum <= high for optimum in optima.values()):
        raise SystemExit(f"{case.row}: exactml gives {result.objective} to {result.bound}, against {optima}")
    return Timing(ours, theirs, fastest)


def speed_up(timings: list[Timing]) -> float | None:
    """The geometric mean over the instances that a peer finishes."""
    ratios = [max(t.theirs / t.ours, 1e-9) for t in timings if math.isfinite(t.theirs)]
    return geometric_mean(ratios) if ratios else None


def cactus(timings: list[Timing], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6, 3.6), layout="constrained")
    axes = figure.subplots()
    for label, times in (
        ("exactml", [t.ours for t in timings]),
        ("fastest peer", [t.theirs for t in timings]),
    ):
        finished = sorted(filter(math.isfinite, times))
        axes.step(finished, range(1, len(finished) + 1), where="post", label=label, marker=".")
    axes.set(xscale="log", xlabel="seconds for each instance", ylabel=f"instances proven, of {len(timings)}")
    axes.legend()
    figure.savefig(path, dpi=120)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suite", choices=["planted", "kcluster"])
    parser.add_argument("--seeds", type=int, nargs="+", default=[101, 102, 103])
    parser.add_argument("--library", type=Path, help="the k-cluster files, with optima.csv")
    parser.add_argument("--sizes", type=int, nargs="+", default=[80, 100, 120])
    parser.add_argument("--only", default="", help="run the rows whose names contain this")
    parser.add_argument("--biqcrunch", type=Path, help="BiqCrunch's problems folder")
    parser.add_argument("--biqbin", type=Path, help="BiqBin's program")
    parser.add_argument("--alone", action="store_true")
    parser.add_argument("--limit", type=float, default=60, help="seconds for a peer")
    parser.add_argument("--textbook-limit", type=float, default=10)
    parser.add_argument("--our-limit", type=float, default=600)
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()
    if options.suite == "planted":
        cases = suites.sampled(suites.PLANTED, options.seeds)
    else:
        cases = suites.kcluster(options.library or parser.error("kcluster needs --library"), options.sizes)

    suites.warm_up()
    print("| instance | exactml, ms | fastest peer, s | which | ratio |\n|---|---|---|---|---|")
    rows: list[list[Timing]] = []
    compared: list[Timing] = []
    for name, group in groupby((case for case in cases if options.only in case.row), lambda case: case.row):
        row, theirs = [], []
        for case in group:
            with_peers = not options.alone and not (row and math.isinf(row[0].theirs))
            row.append(timing := compare(case, options, with_peers))
            if with_peers:
                compared.append(timing)
                theirs.append(f"{timing.theirs:.2f}" if timing.peer else f"over {options.limit:g}")
        ours = ", ".join(f"{1000 * t.ours:.{int(t.ours < 0.1)}f}".replace("inf", "timeout") for t in row)
        which = "; ".join(dict.fromkeys(t.peer for t in row if t.peer))
        ratio = f"{speed_up(row):.0f}" if speed_up(row) else ""
        print(f"| {name} | {ours} | {', '.join(theirs)} | {which} | {ratio} |", flush=True)
        rows.append(row)
    print(
        f"\nGeometric mean of our times: {1000 * geometric_mean(t.ours for row in rows for t in row):.1f} ms"
    )
    if ratios := list(filter(None, map(speed_up, rows))):
        print(f"Ratio on the {len(ratios)} rows that a peer finishes: geometric mean", end=" ")
        print(f"{geometric_mean(ratios):.0f}, least {min(ratios):.0f}")
    if options.plot:
        cactus(compared, options.plot)


if __name__ == "__main__":
    main()
