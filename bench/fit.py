"""Time `fit` and check its p-values. Each command prints a Markdown table.

    python -m bench.fit planted                 # n = 200 at signal 1.2, given no size
    python -m bench.fit planted --n 2000 --seeds 1 --time-limit 300
    python -m bench.fit graphs FILE ...
    python -m bench.fit correlations
    python -m bench.fit calibration

Times are wall-clock seconds for the whole fit, test included, once the compiled kernels have been loaded.
"""

import argparse
from pathlib import Path
from statistics import median

import networkx as nx
import numpy as np

import exactml
from exactml.estimators.fitting.nulls import choose_null
from exactml.estimators.fitting.scoring import Scoring
from exactml.estimators.fitting.significance import monte_carlo
from exactml.formats import load
from exactml.models import named_model
from exactml.weights import Dense

DISTRIBUTIONS = ("bernoulli", "poisson", "gaussian")
STRUCTURES = ("subgraph", "sbm")
SHARES = (0.05, 0.1, 0.25, 0.5)  # of the vertices, in a hidden community
FIT_COLUMNS = "status | size | score | bound | sizes open | p | seconds"


def table(header):
    print(f"| {header} |\n|{'---|' * (header.count('|') + 1)}")


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def fit_cells(found):
    figures = f"{found.score:.1f}", f"{found.bound:.1f}", found.open, f"{found.p_value:.2g}"
    return found.status, found.k, *figures, f"{found.seconds:.2f}"


def warm_up():
    for name, k in (("gaussian-subgraph", 12), ("bernoulli-subgraph", 15), ("bernoulli-sbm", None)):
        exactml.fit(named_model(name, 200, k=k, signal=1.2).sample(0).data, name, draws=19, time_limit=None)


def planted(arguments, **options):
    table("model | n | K | proven | planted set | p ≤ 0.05 | median seconds | most seconds | most sizes open")
    shapes = [("subgraph", round(share * arguments.n)) for share in SHARES] + [("sbm", None)]
    for distribution in DISTRIBUTIONS:
        for structure, k in shapes:
            name = f"{distribution}-{structure}"
            model = named_model(name, arguments.n, k=k, signal=1.2)
            instances = map(model.sample, range(1, arguments.seeds + 1))
            runs = [
                (found := exactml.fit(it, name, **options), it.is_planted(found.members)) for it in instances
            ]
            tallies = np.sum([(it.status == "optimal", right, bool(it.significant)) for it, right in runs], 0)
            seconds = [found.seconds for found, _ in runs]
            times = f"{median(seconds):.2f}", f"{max(seconds):.2f}"
            left = max(found.open for found, _ in runs)
            row(name, model.n, model.k, *(f"{count}/{len(runs)}" for count in tallies), *times, left)


def graphs(arguments, **options):
    table(f"graph | n | model | {FIT_COLUMNS}")
    for path in arguments.files:
        pairs = load(path).pairs
        distribution = "bernoulli" if pairs.values.max() == 1 else "poisson"
        for name in (f"{distribution}-{structure}" for structure in STRUCTURES):
            row(path.stem, pairs.n, name, *fit_cells(exactml.fit(pairs, name, **options)))


def correlations(arguments, **options):
    """The first k variables share one factor, which gives each pair of them the correlation r."""
    table(f"variables | samples | k | r | {FIT_COLUMNS} | wrong vertices")
    rng = np.random.default_rng(1)
    for n, samples, k, r in (
        (60, 40, 0, 0),
        (60, 40, 12, 0.4),
        (200, 100, 0, 0),
        (200, 100, 20, 0.3),
        (2000, 250, 100, 0.2),
    ):
        if n <= arguments.most:
            data = rng.normal(size=(n, samples))
            data[:k] += np.sqrt(r / (1 - r)) * rng.normal(size=samples)
            found = exactml.fit(np.corrcoef(data), "gaussian-subgraph", samples=samples, **options)
            row(n, samples, k, r, *fit_cells(found), len(set(found.members) ^ set(range(k))) if k else "")


def grown(n, seed):
    return nx.to_numpy_array(nx.barabasi_albert_graph(n, 3, seed))


def calibration(arguments, threads, **_):
    n = arguments.n
    pull = np.outer(*[np.arange(1, n + 1) ** -0.7] * 2)  # degrees fall as a power of the rank
    odds = 6 * n * pull / pull.sum()
    nulls = {
        "graph": ("bernoulli", None, lambda rng: rng.random((n, n)) < 0.1),
        "graph with hubs": ("bernoulli", None, lambda rng: rng.random((n, n)) < odds / (1 + odds)),
        "Chung-Lu, hubs nearly a clique": ("bernoulli", None, lambda rng: rng.random((n, n)) < odds),
        "Chung-Lu, no chance above 1": ("bernoulli", None, lambda rng: rng.random((n, n)) < pull),
        "Barabási-Albert": ("bernoulli", None, lambda rng: grown(n, int(rng.integers(1 << 30)))),
        "weights on a graph with hubs": (
            "gaussian",
            None,
            lambda rng: (rng.random((n, n)) < odds) * rng.lognormal(size=(n, n)),
        ),
        "counts with hubs": ("poisson", None, lambda rng: rng.poisson(odds)),
        "correlations of noise": ("gaussian", 40, lambda rng: np.corrcoef(rng.normal(size=(n, 40)))),
        "Gaussian weights": ("gaussian", None, lambda rng: rng.normal(size=(n, n))),
        "heavy-tailed weights": ("gaussian", None, lambda rng: rng.lognormal(size=(n, n))),
        "counts": ("poisson", None, lambda rng: rng.poisson(0.5, (n, n))),
    }
    if arguments.misfits:  # hubs that no null describes
        nulls = {"counts with hubs, few of them 0": ("poisson", None, lambda rng: rng.poisson(30 * odds))}
    table("data | n | model | data sets | p ≤ 0.05 | p ≤ 0.2 | p ≤ 0.5")
    for index, (what, (distribution, samples, sample)) in enumerate(nulls.items()):
        for name in (f"{distribution}-{structure}" for structure in STRUCTURES):
            rng, values = np.random.default_rng([index, len(name)]), []
            for _ in range(arguments.trials):
                upper = np.triu(sample(rng), 1).astype(float)
                data = Dense(upper + upper.T)
                null = choose_null("auto", data, np.zeros(n), samples, rng)
                values.append(monte_carlo(Scoring(name, data), null, 99, rng, threads or 1).p_value)
            shares = (f"{np.mean(np.array(values) <= level):.1%}" for level in (0.05, 0.2, 0.5))
            row(what, n, name, arguments.trials, *shares)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands, parsers = parser.add_subparsers(required=True), {}
    for command in (planted, graphs, correlations, calibration):
        parsers[command] = own = commands.add_parser(command.__name__)
        own.set_defaults(command=command)
        own.add_argument("--threads", type=int)
        own.add_argument("--time-limit", type=float, default=60)
    parsers[planted].add_argument("--n", type=int, default=200)
    parsers[planted].add_argument("--seeds", type=int, default=5)
    parsers[graphs].add_argument("files", nargs="+", type=Path)
    parsers[correlations].add_argument("--most", type=int, default=2000, help="variables")
    parsers[calibration].add_argument("--n", type=int, default=60)
    parsers[calibration].add_argument("--trials", type=int, default=400)
    parsers[calibration].add_argument("--misfits", action="store_true", help="data that no null describes")
    arguments = parser.parse_args()
    if arguments.command is not calibration:
        warm_up()
    arguments.command(arguments, threads=arguments.threads, time_limit=arguments.time_limit)


if __name__ == "__main__":
    main()
