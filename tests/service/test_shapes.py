"""Ranges of sizes, maximum cuts and partitions, and data as plain JSON."""

import json
import threading
from dataclasses import replace

import networkx as nx
import pytest

import exactml
from exactml import Bisection, Client, MaxCut, Partition, Subset
from exactml.service import schemas

GRAPH = nx.relabel_nodes(nx.ring_of_cliques(3, 3), dict(enumerate("abcdefghi")))
EDGES = json.dumps(list(GRAPH.edges))
THIRDS = [list("abc"), list("def"), list("ghi")]
POSED = [
    ({"k": "2:4"}, Subset(GRAPH, (2, 4))),
    ({"imbalance": "20%"}, Bisection(GRAPH, imbalance=0.2)),
    ({"max_cut": True}, MaxCut(GRAPH)),
    ({"parts": 3}, Partition(GRAPH, 3)),
    ({"parts": 2, "imbalance": 0.2}, Partition(GRAPH, 2, imbalance=0.2)),
]


@pytest.mark.parametrize(("query", "problem"), POSED, ids=repr)
def test_each_problem_is_solved_ranked_and_true_to_its_schema(server, query, problem):
    query, expected = query | {"top": 3, "time_limit": "inf"}, exactml.ranked(problem, 3, engine="brute")
    job = server.finished(server.post("jobs", EDGES, seed=1, **query).json()["id"])
    schemas.Job.model_validate(job)
    for found in (server.post("solve", EDGES, **query).json(), job["answer"]):
        assert (found["status"], found["problem"], found["randomised"]) == ("optimal", problem.family, False)
        objectives = [problem.objective(it["members"]) for it in found["solutions"]]
        assert objectives == [it.objective for it in expected]


@pytest.mark.parametrize("problem", [problem for _, problem in POSED], ids=repr)
@pytest.mark.parametrize("as_job", [False, True])
def test_the_client_gives_what_a_local_solve_does(server, problem, as_job):
    options = {"threads": 1, "stop": threading.Event() if as_job else None}
    options["start"] = exactml.ranked(problem, 5, engine="brute")[-1].members
    with Client(server.url) as client:
        remote, local = (ranked(problem, 2, **options) for ranked in (client.ranked, exactml.ranked))
    assert remote.solutions == local.solutions
    assert replace(remote.result, seconds=0) == replace(local.result, seconds=0)


def test_parts_are_scored_from_the_query_or_the_first_line(server):
    query = {"parts": 3, "time_limit": "inf"}
    found = server.post("score", EDGES, members=["g,h,i", "a,b,c", "d,e,f"], **query).json()
    assert (found["optimal"], found["objective"], sorted(map(sorted, found["best"]["members"]))) == (
        True,
        3,
        THIRDS,
    )
    worse = [list("abd"), list("cef"), list("ghi")]
    found = server.post("score", f"{json.dumps(worse)}\n{EDGES}", first_line="members", **query).json()
    assert (found["optimal"], found["shortfall"]) == (False, Partition(GRAPH, 3).objective(worse) - 3)
    schemas.Score.model_validate(found)


@pytest.mark.parametrize(
    ("line", "query", "cause"),
    [
        ("", {"parts": 3, "start": "a,b,c"}, "a list of 3 parts"),
        ("", {"parts": 3, "start": ["a,b", "c,d,e,f", "g,h,i"]}, "a part of 2 vertices"),
        ("a,b,c\n", {"parts": 3, "first_line": "start"}, "parts of start as JSON"),
        ("3\n", {"parts": 3, "first_line": "start"}, "a JSON list of lists"),
        ("", {"k": "2:4", "start": "a"}, "k is 2 to 4"),
        ("", {"k": "4:2"}, "the range of k is empty"),
        ("", {"imbalance": 3}, "several readings"),
        ("", {"parts": 3, "k": 3}, "parts does not go with k"),
    ],
)
def test_what_does_not_fit_is_refused(server, line, query, cause):
    response = server.post("solve", line + EDGES, **query)
    assert response.status_code == 422 and cause in response.json()["detail"]


def test_several_or_unequal_communities_are_sampled_scored_and_placed(server):
    for sizes, structure in (({"parts": 3}, "communities"), ({"k": 4}, "two-communities")):
        model = {"model": "gaussian-sbm", "n": 12, "signal": 9, **sizes}
        file = server.get("sample", **model).content
        assert server.post("solve", file, time_limit="inf").json()["is_planted"]
        report = schemas.Thresholds.model_validate(server.get("thresholds", **model).json())
        assert report.model.items() >= {"structure": structure, **sizes}.items()
        planted = json.dumps(json.loads(file)["planted"])
        line = planted if "parts" in sizes else planted.strip("[]")
        found = server.post("score", line.encode() + b"\n" + file, first_line="members", time_limit="inf")
        assert found.json()["planted"] == {"exact": True, "hamming": 0, "overlap": 1}


def test_the_jobs_of_version_1_are_true_to_the_schema(server):
    for job in server.page(before=4)["jobs"]:
        schemas.Job.model_validate(server.job(job["id"]))
