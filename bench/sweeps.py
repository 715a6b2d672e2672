"""Time sweeps and checks, through the command line and through Python, and print a Markdown table.

Run `python bench/sweeps.py`. Times are wall-clock seconds with one worker a core, from the start of the
process or the call to its end, after a first small sweep has compiled the solver.
"""

import shlex
import subprocess
import sys
import tempfile
import time
from contextlib import chdir

import exactml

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


def main():
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        exactml.sweep("gaussian-sbm", n=100, signal=0.4, trials=10, workers=1, progress=False)
        print("| task | through | seconds |\n|---|---|---|")
        for task, command in COMMANDS.items():
            row("command line", task, run, command)
        for task, call in CALLS.items():
            row("Python", task, call)


if __name__ == "__main__":
    main()
