"""Compare sampled marginals with exact ones over many instances, and print a Markdown table.

Run `python -m bench.posterior [INSTANCES]`, for that many of each row: 20 by default. It fails if a chain
that was called converged is off by more than 0.02 at any vertex. Times are CPU seconds on one thread.
"""

import sys
import time
from functools import partial

import numpy as np

from exactml import posterior
from exactml.models import named_model
from tests.estimators.reference import ring_of_cliques, rival_cliques

TOLERANCE = 0.02


def planted(name, n, seed, **parameters):
    model = named_model(name, n, **parameters)
    return model, model.sample(seed)


CASES = {
    "gaussian-sbm, n = 26": partial(planted, "gaussian-sbm", 26, signal=0.3),
    "bernoulli-sbm, n = 27": partial(planted, "bernoulli-sbm", 27, signal=0.4),
    "poisson-sbm, 11 and 15": partial(planted, "poisson-sbm", 26, k=11, signal=0.4),
    "gaussian-subgraph, 6 of 50": partial(planted, "gaussian-subgraph", 50, k=6, signal=0.7),
    "gaussian-subgraph, 4 of 150": partial(planted, "gaussian-subgraph", 150, k=4, signal=1),
    "sparse bernoulli-subgraph, 3 of 600": partial(planted, "bernoulli-subgraph", 600, k=3, p=0.9, q=0.01),
    "planted-clique, 6 of 50": partial(planted, "planted-clique", 50, k=6),
    "rival cliques": rival_cliques,
    "rival cliques, p = 1": partial(rival_cliques, p=1),
    "ring of cliques": ring_of_cliques,
    "ring of cliques, odd n": partial(ring_of_cliques, n=25),
}


def compared(model, data, seed):
    exact = posterior(model, data, method="exact")
    started = time.process_time()
    found = posterior(model, data, method="sampled", seed=seed, threads=1, time_limit=600)
    seconds = time.process_time() - started
    error = max(abs(chance - exact.marginals[label]) for label, chance in found.marginals.items())
    return found.status == "converged", error, seconds


def main(instances=20):
    compared(*rival_cliques(0), 0)  # loads the kernels
    print("| instances | converged | largest error | median seconds | most |\n|---|--:|--:|--:|--:|")
    worst = 0.0
    for name, case in CASES.items():
        converged, errors, seconds = np.array([compared(*case(seed), seed) for seed in range(instances)]).T
        worst = max(worst, error := errors.max(where=converged > 0, initial=0))
        figures = f"{error:.4f} | {np.median(seconds):.2f} | {seconds.max():.2f}"
        print(f"| {name} | {converged.sum():.0f} of {instances} | {figures} |", flush=True)
    return int(worst > TOLERANCE)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
