"""Sparse graphs past the dense limit."""

import asyncio
from contextlib import closing

import networkx as nx
import numpy as np
import pytest

from exactml import Subset
from exactml.client import Client
from exactml.service.limits import Limits
from exactml.service.store import Store
from tests.service.running import Server

N = 30_000  # so that half of the vertices do not fit in a URL


def path(n):
    return "".join(f"{vertex} {vertex + 1}\n" for vertex in range(n - 1)).encode()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("large"), f"--max-edges={N - 1}", "--max-dense=400") as server:
        yield server


def test_a_long_answer_is_scored_from_the_body(server):
    members = ",".join(map(str, [*range(1, N // 2), N - 1])).encode()
    found = server.post("score", members + b"\r\n" + path(N), bisection=True, first_line="members").json()
    assert (found["optimal"], found["objective"], found["shortfall"]) == (False, 3, 2)
    assert found["best"]["members"] == list(range(N // 2))
    assert "give the answer to score" in server.post("score", path(N), bisection=True).json()["detail"]


def test_the_client_sends_a_long_start(server):
    problem = Subset(nx.path_graph(range(5, N + 5)), N - 1, include=[5])
    with Client(server.url) as client:
        result = client.solve(problem, start=range(5, N + 4), stop=lambda: False)
    assert (result.status, result.members) == ("optimal", list(range(5, N + 4)))


@pytest.mark.parametrize(
    ("content", "query", "cause"),
    [
        (path(N + 1), {"k": 1}, "30,000 edges is more than the limit of 29,999"),
        (path(401), {"k": 5, "model": "planted-clique"}, "limit of 400 for a statistical model"),
        (
            "\n".join(" ".join(map(str, row)) for row in 1 - np.eye(401, dtype=int)),
            {"k": 1},
            "400 for a full",
        ),
        (path(401), {"k": 2, "model": "bernoulli-subgraph", "p": 1, "q": 0.01}, "not mostly 0"),
        (path(N), {"parts": 3, "top": 2000}, "would list 60,000,000 members"),
        (path(N), {"bisection": True, "top": 10_000}, "would list 150,000,000 members"),
    ],
    ids=["edges", "model", "matrix", "weights", "parts", "answer"],
)
def test_each_limit_is_held(server, content, query, cause):
    response = server.post("solve", content, **query)
    assert response.status_code == 413
    assert cause in response.json()["detail"]


@pytest.mark.parametrize("n", [1000, 10_002])
def test_a_sparse_model_is_sampled_and_solved(server, n):
    file = server.get("sample", model="bernoulli-subgraph", n=n, k=12, p=0.95, q=2 / n, format="npz").content
    found = server.post("solve", file).json()
    assert (found["status"], found["is_planted"], found["n"]) == ("optimal", True, n)


@pytest.mark.parametrize(
    ("model", "n", "cause"),
    [
        ("gaussian-sbm", 401, "limit of 400 for a statistical model"),
        ("bernoulli-sbm", 10**6, "edges is more than the limit of 29,999"),
        ("bernoulli-sbm", 3 * 10**6, "limit of 2,000,000"),
    ],
)
def test_a_sample_is_held_to_the_limits(server, model, n, cause):
    response = server.get("sample", model=model, n=n, signal=1)
    assert response.status_code == 413 and cause in response.json()["detail"]


def test_the_dense_limit_follows_a_low_limit_on_vertices():
    assert [Limits(max_vertices=most).dense for most in (300, 10_000, 10**6)] == [300, 10_000, 5_000]
    assert Limits(max_vertices=300, max_dense=400).dense == 300


def test_a_long_answer_counts_as_several_results(tmp_path):
    async def kept(store):
        for key, size in zip("abcd", (1, 1, 1, 150_000), strict=True):
            await store.keep_proven(key, "0" * size)
        return [key for key in "abcd" if await store.proven(key)]

    with closing(Store(tmp_path / "exactml.sqlite", Limits(max_results=4))) as store:
        assert asyncio.run(kept(store)) == ["c", "d"]
