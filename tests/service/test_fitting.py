from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import exactml
from exactml import Client, Gaussian, HiddenCommunity
from exactml.service import schemas
from tests.service.running import EDGES, Server, body, endless

MODEL = "gaussian-subgraph"
PLANTED = HiddenCommunity(20, 5, Gaussian(4), Gaussian(0)).sample(0)


@pytest.mark.parametrize("as_job", [False, True])
def test_the_client_gives_what_a_local_fit_does(server, as_job):
    noise = np.random.default_rng(0).normal(size=(40, 12))
    noise[:, :4] += 2 * noise[:, -1:]
    matrix = pd.DataFrame(noise[:, :-1], columns=list("abcdefghijk")).corr()
    options = {"k": (2, 6), "samples": 40, "draws": 19, "threads": 1, "time_limit": None}
    options["stop"] = (lambda: False) if as_job else None
    with Client(server.url) as client:
        remote, local = (fit(matrix, MODEL, **options) for fit in (client.fit, exactml.fit))
    assert replace(remote, seconds=0) == replace(local, seconds=0)
    assert (remote.members, remote.p_value) == (list("abcd"), 0.05)


def test_a_fit_is_true_to_its_schema_and_never_taken_from_an_earlier_one(server):
    for _ in range(2):
        response = server.post("fit", body(PLANTED), model=MODEL, draws=19, time_limit="inf")
        assert response.headers["Exactml-Cache"] == "miss"
    assert schemas.Fit.model_validate(response.json()).members == PLANTED.planted


def test_a_diagonal_that_the_reader_sets_aside_still_decides_the_null(server):
    rows = np.cov(np.random.default_rng(0).normal(size=(8, 30)) * 5)
    found = server.http.post(
        "/v1/fit", json=rows.tolist(), params={"model": MODEL, "time_limit": "inf"}
    ).json()
    assert found["p_value"] is None and "covariance" in found["null"]


def test_a_fit_shows_progress_and_stops(server):
    seen = []
    with Client(server.url) as client:
        options = {"on_progress": seen.append, "stop": lambda: len(seen) > 1, "time_limit": None}
        found = client.fit(endless(), "gaussian-sbm", null="none", **options)
    assert found.status == "interrupted" and found.open_sizes
    assert seen[0].score <= found.score < found.bound <= seen[0].bound


def test_a_fit_that_is_stopped_in_the_queue_still_has_a_true_bound(server):
    server.progress(server.submit(endless()))
    with Client(server.url) as client:
        found = client.fit(PLANTED, MODEL, stop=lambda: True)
    assert found.status == "interrupted" and found.bound >= exactml.fit(PLANTED, MODEL, null="none").score


def test_an_accepted_fit_survives_a_restart(tmp_path):
    with Server(tmp_path) as server:
        blocker = server.submit(endless())
        id = server.post(
            "jobs/fit", body(PLANTED), model=MODEL, k="3:8", null="none", time_limit="inf"
        ).json()["id"]
    with Server(tmp_path) as server:
        server.stop(blocker)
        job = schemas.Job.model_validate(server.finished(id))
    assert (job.answer.members, len(job.answer.sizes)) == (PLANTED.planted, 6)


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({}, "model is required"),
        ({"model": "planted-clique"}, "one of bernoulli-subgraph"),
        ({"model": "bernoulli-subgraph"}, "only 0 and 1"),
        ({"model": MODEL, "k": "2:9"}, "k must be between 2 and 3"),
        ({"model": MODEL, "draws": 1}, "draws should be greater than or equal to 19"),
        ({"model": MODEL, "diagonal": True}, "no parameter diagonal"),
    ],
)
def test_a_bad_fit_is_refused_before_it_is_queued(server, query, cause):
    response = server.post("jobs/fit", EDGES, **query)
    assert response.status_code == 422 and cause in response.json()["detail"]
