"""Time the estimators, the posterior and the certificates, and print a Markdown table.

Run `python bench/estimators.py`. Times are CPU seconds on one thread, from a sampled matrix to the answer,
after a first small run has loaded the libraries and the compiled kernels.
"""

import time
from functools import partial

from threadpoolctl import threadpool_limits

import exactml
from exactml.models import named_model

FAST = ("degree", "spectral", "message-passing", "local-search", "voting:spectral")


def estimator(method, instance):
    found = exactml.estimate(instance.model, instance.data, method)
    outcome = f"{exactml.score(instance, found.members).hamming} wrong"
    if relaxation := found.relaxation:
        tightness = {True: "tight", False: "not tight", None: "tightness open"}[relaxation.tight]
        outcome += f", {tightness}, value within {1 - relaxation.value / relaxation.bound:.2%}"
    return outcome


def certificate(instance):
    return exactml.certify(instance.model, instance.data, instance.planted).status


def posterior(instance):
    return f"{exactml.posterior(instance.model, instance.data).sets:.2e} sets"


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


def main():
    small = named_model("gaussian-sbm", 12, signal=0.1).sample(0)
    for method in exactml.ESTIMATORS:
        estimator(method, small)
    estimator("spectral", named_model("gaussian-sbm", 100, signal=1).sample(0))

    print("| task | model | n | k | signal | seconds | outcome |\n|---|---|--:|--:|--:|--:|---|")
    with threadpool_limits(1):
        for task, run, name, n, k, signal in cases():
            model = named_model(name, n, k=k, signal=signal)
            instance = model.sample(seed=1)
            started = time.process_time()
            outcome = run(instance)
            seconds = time.process_time() - started
            row = task, name, n, model.k, f"{model.signal:.2f}", f"{seconds:.2f}", outcome
            print("|", " | ".join(map(str, row)), "|", flush=True)


if __name__ == "__main__":
    main()
