"""Time sweeps and checks, or make the manual's measurements of thresholds.

`python bench/sweeps.py` prints a Markdown table. Its times are wall-clock seconds with one worker a core,
from the start of the process or the call to its end, after a first small sweep has compiled the solver.

`python bench/sweeps.py curve three five weak` runs those studies in runs/, where they resume, prints their
tables, and writes their figures to docs/figures/.
"""

import argparse
import shlex
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import exactml
from exactml.cli.terminal import Exit
from exactml.experiments.sweeps import Sweep, figures

CURVE = "bernoulli-sbm --planted-only"
PARTS = "gaussian-sbm --planted-only --signal 0.4:1.2:0.1 --trials 80"
STUDIES = {  # the sweeps that fill a folder, and the figures that are drawn from it
    "curve": (
        [
            f"{CURVE} --n 100 1000 --signal 0.3:1.2:0.05 --trials 200",
            f"{CURVE} --n 10000 --signal 0.5:1.1:0.05 --trials 100",
            f"{CURVE} --n 100000 --signal 0.6:1:0.05 --trials 40",
            f"{CURVE} --n 1000000 --signal 0.7:0.95:0.05 --trials 30",
        ],
        {"curve": figures.recovery_figure, "crossings": figures.crossing_figure},
    ),
    "three": ([f"{PARTS} --parts 3 --n 30 90 300"], {"three": figures.recovery_figure}),
    "five": ([f"{PARTS} --parts 5 --n 50 100 250"], {"five": figures.recovery_figure}),
    "weak": (
        ["gaussian-subgraph --n 100 400 1600 --k 6 --weak-ratio 0.25:2:0.25 --trials 60"],
        {"weak": figures.overlap_figure},
    ),
}
STANDARD = "sweep gaussian-sbm --n 100 --signal 0.4:1.3:0.1 --trials 200 -o standard"
COMMANDS = {
    "2,000 trials at n = 100, signals 0.4 to 1.3, with figures": STANDARD,
    "the same command on the finished folder": STANDARD,
    "90 trials at n = 1,000, signals 0.2 to 1, `--planted-only`": (
        "sweep gaussian-sbm --n 1000 --signal 0.2:1:0.1 --trials 10 --planted-only -o large"
    ),
    "freeze 100 at n = 100": "generate gaussian-sbm --n 100 --signal 0.8 --count 100 --solve -o suite",
    "check `kernighan-lin` on them": "check suite --heuristic kernighan-lin --min-optimal-rate 0",
    "check a command that does nothing": "check suite --command true --min-optimal-rate 0",
    "freeze 5 at n = 2,000": (
        "generate gaussian-sbm --n 2000 --signal 1.5 --count 5 --solve --format npz -o big"
    ),
    "check `spectral` on them": "check big --heuristic spectral --min-optimal-rate 0",
}
CALLS = {
    "2,000 trials at n = 100, without a folder": lambda: exactml.sweep(
        "gaussian-sbm", n=100, signal="0.4:1.3:0.1", trials=200, progress=False
    ),
    "5,000 trials of `degree` at n = 10 (overhead)": lambda: exactml.sweep(
        "gaussian-sbm", n=10, signal=1, trials=5000, estimators="degree", progress=False
    ),
    "check a constant answer on the 100 instances (overhead)": lambda: exactml.check(
        "suite", lambda problem: range(problem.k), progress=False
    ),
}


def run(command):
    subprocess.run([sys.executable, "-m", "exactml", *shlex.split(command)], check=True, capture_output=True)


def row(way, task, function, *args):
    started = time.perf_counter()
    function(*args)
    print(f"| {task} | {way} | {time.perf_counter() - started:.1f} |", flush=True)


def study(name, runs, drawn, more):
    commands, drawings = STUDIES[name]
    for command in commands:
        words = ["exactml", "sweep", *shlex.split(command), *more, "-o", str(runs / name)]
        print(shlex.join(words), flush=True)
        status = subprocess.run([sys.executable, "-m", *words], stdout=subprocess.DEVNULL).returncode
        if status not in (Exit.PROVEN, Exit.STOPPED):
            sys.exit(status)
    result = Sweep.load(runs / name)
    for table in ("summary", "crossings"):
        print(result.to_frame(table).dropna(axis=1, how="all").round(3).to_string(index=False), end="\n\n")
    for file, draw in drawings.items():
        figures.save(draw(result), drawn / f"{file}.png")


def timings():
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        exactml.sweep("gaussian-sbm", n=100, signal=0.4, trials=10, workers=1, progress=False)
        print("| task | through | seconds |\n|---|---|---|")
        for task, command in COMMANDS.items():
            row("command line", task, run, command)
        for task, call in CALLS.items():
            row("Python", task, call)


def main():
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to each sweep of a study.")
    parser.add_argument("studies", nargs="*", help=", ".join(STUDIES))
    parser.add_argument("--runs", type=Path, default=Path("runs"))
    parser.add_argument("--figures", type=Path, default=Path(__file__).parents[1] / "docs" / "figures")
    given, more = parser.parse_known_args()
    if unknown := set(given.studies) - STUDIES.keys():
        parser.error(f"there is no study called {unknown.pop()}")
    for name in given.studies:
        study(name, given.runs, given.figures, more)
    if not given.studies:
        timings()


if __name__ == "__main__":
    main()
