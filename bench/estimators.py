"""Time the estimators, the posterior and the certificates, and print a Markdown table.

Run `python bench/estimators.py`, or with a number of vertices, such as 1000000, for the fast estimators on
sparse graphs of that size. Times are CPU seconds on one thread, from a sampled instance to the answer, after
a first small run has loaded the libraries and the compiled kernels.
"""

import math
import sys
import time
from functools import partial

from threadpoolctl import threadpool_limits

import exactml
from exactml.models import named_model

FAST = ("degree", "spectral", "message-passing", "local-search", "voting:spectral")


def estimator(method, instance):
    found = exactml.estimate(instance.model, instance, method)
    outcome = f"{exactml.score(instance, found.members).hamming} wrong"
    if relaxation := found.relaxation:
        tightness = {True: "tight", False: "not tight", None: "tightness open"}[relaxation.tight]
        outcome += f", {tightness}, value within {1 - relaxation.value / relaxation.bound:.2%}"
    return outcome


def certificate(instance):
    return exactml.certify(instance.model, instance.data, instance.planted).status


def posterior(instance):
    found = exactml.posterior(instance.model, instance, threads=1, time_limit=600)
    return f"{found.sets:.2e} sets" if found.sets else f"sampled, {found.status}"


def cases():
    """Each is the task's name, the task, and the model's name, n, k and signal."""
    for model in (
        ("gaussian-sbm", 2000, None, 1.2),
        ("bernoulli-sbm", 2000, None, 1.2),
        ("gaussian-subgraph", 2000, 100, 1.2),
        ("planted-clique", 2000, 60, None),
    ):
        for method in FAST:
            yield method, partial(estimator, method), *model
    for model in (
        ("gaussian-sbm", 500, None, 1.2),
        ("gaussian-sbm", 500, None, 0.3),
        ("bernoulli-sbm", 501, None, 0.5),
        ("gaussian-subgraph", 500, 50, 2.0),
        ("gaussian-subgraph", 500, 50, 1.0),
        ("gaussian-subgraph", 500, 250, 0.3),
    ):
        yield "sdp", partial(estimator, "sdp"), *model
    yield "certify", certificate, "gaussian-sbm", 2000, None, 1.2
    yield "certify", certificate, "gaussian-subgraph", 2000, 400, 2.0
    yield "posterior", posterior, "gaussian-sbm", 34, None, 0.3
    yield "posterior", posterior, "gaussian-subgraph", 54, 8, 0.5
    yield "posterior", posterior, "bernoulli-subgraph", 1820, 3, 0.05
    yield "posterior", posterior, "bernoulli-sbm", 3000, None, 0.4
    yield "posterior", posterior, "gaussian-subgraph", 2000, 100, 0.5


def sparse_cases(n):
    """Each is the task's name, the task, the model's name and an instance."""
    for name, methods, options in (
        ("bernoulli-sbm", FAST[1:], {}),
        ("bernoulli-subgraph", FAST, {"k": n // 4, "q": math.log(n) / n}),
        ("bernoulli-sbm", ("spectral", "local-search"), {"parts": 3}),
    ):
        instance = named_model(name, n, signal=1.2, **options).sample(seed=1)
        yield from ((method, partial(estimator, method), name, instance) for method in methods)


def dense_cases():
    for task, run, name, n, k, signal in cases():
        yield task, run, name, named_model(name, n, k=k, signal=signal).sample(seed=1)


def main(n=None):
    small = named_model("gaussian-sbm", 12, signal=0.1).sample(0)
    for method in exactml.ESTIMATORS:
        estimator(method, small)
    estimator("spectral", named_model("gaussian-sbm", 100, signal=1).sample(0))
    estimator("local-search", named_model("gaussian-sbm", 12, parts=3, signal=1).sample(0))
    exactml.posterior(small.model, small, method="sampled")

    print("| task | model | n | k | signal | seconds | outcome |\n|---|---|--:|--:|--:|--:|---|")
    with threadpool_limits(1):
        for task, run, name, instance in dense_cases() if n is None else sparse_cases(n):
            model, started = instance.model, time.process_time()
            outcome = run(instance)
            seconds = time.process_time() - started
            row = task, name, model.n, model.k, f"{model.signal:.2f}", f"{seconds:.2f}", outcome
            print("|", " | ".join(map(str, row)), "|", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
