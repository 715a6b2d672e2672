import gzip
import inspect
import json

import pytest
from typer.testing import CliRunner

import exactml
from exactml.cli.solve import solve
from exactml.formats import load
from exactml.service import queries, schemas, tasks
from tests.commands import app
from tests.service.running import EDGES, body, easy, endless

LONG = {"time_limit": "inf"}  # the default is short, and a cold solver has to compile


def printed(*arguments):
    return json.loads(CliRunner().invoke(app, list(map(str, arguments))).stdout)


def flags(query):
    return [
        f"--{name.replace('_', '-')}" + f"={value}" * (value is not True) for name, value in query.items()
    ]


@pytest.mark.parametrize(
    ("content", "query"),
    [
        (body(easy(), "json"), {}),
        (body(easy()), {"top": 3, "exclude": "1,2", "seed": 4}),
        (gzip.compress(EDGES), {"k": 2, "include": "Ann", "engine": "brute"}),
        (EDGES, {"bisection": True, "weight": "none"}),
        (EDGES, {"model": "poisson-subgraph", "k": 2, "rate_in": 3}),
        (EDGES, {"model": "categorical-sbm", "probs_in": ".1,.2,.3,.4", "probs_out": ".4,.3,.2,.1"}),
        (b"9,2,\n2,0,3\n,3,0\n", {"k": 2, "format": "matrix", "diagonal": True, "blank": 0}),
        (b"3 2\n2\n1 3\n2\n", {"k": 2, "format": "metis"}),
    ],
    ids=range(8),
)
def test_the_answer_is_that_of_the_command_line(server, tmp_path, content, query):
    (path := tmp_path / "data").write_bytes(content)
    expected = printed("solve", path, "--json", "--threads=1", *flags(query))
    found = server.post("solve", content, threads=1, **LONG, **query).json()
    schemas.Answer(**found)
    assert found["status"] == "optimal"
    assert found | {"file": str(path), "seconds": expected["seconds"]} == expected


def test_every_flag_of_solve_is_a_parameter():
    local = {"files", "as_json", "output", "plot", "server", "scheduler"}
    assert inspect.signature(solve).parameters.keys() - local <= queries.JobQuery.model_fields.keys()


def test_the_command_line_can_solve_on_the_server(server, tmp_path):
    (path := tmp_path / "friends.csv").write_bytes(EDGES)
    command = "solve", path, "--json", "--k=3", "--top=2", "--threads=1"
    assert printed(*command, f"--server={server.url}") | {"seconds": 0} == printed(*command) | {"seconds": 0}
    assert server.page(limit=1)["jobs"][0]["summary"].startswith("npz instance, 4 vertices")


def test_what_was_set_aside_is_reported(server):
    response = server.post("solve", EDGES + "Zoë,Zoë,7\n".encode(), k=2)
    assert response.headers["Exactml-Summary"] == load(EDGES + b"Zoe,Zoe,7\n").summary()
    assert "self-loop" in response.headers["Exactml-Summary"]


def test_a_proof_is_kept_by_the_problem_and_the_options_that_matter(server):
    instance = easy(40)
    first = server.post("solve", body(instance), **LONG)
    again = server.post("solve", body(instance, "json"), time_limit=0)
    assert [response.headers["Exactml-Cache"] for response in (first, again)] == ["miss", "hit"]
    assert again.text == first.text == server.post("solve", body(instance), time_limit=0).text
    assert server.job(server.submit(instance))["answer"] == first.json()
    member = first.json()["members"][0]
    for change in (
        {"k": 5},
        {"top": 2},
        {"exclude": member},
        {"seed": 1},
        {"model": "none"},
        {"engine": "bnb"},
    ):
        assert server.post("solve", body(instance), **LONG, **change).headers["Exactml-Cache"] == "miss", (
            change
        )


def test_the_default_time_limit_gives_an_answer_that_is_never_kept(server):
    instance = endless()
    for _ in range(2):
        response = server.post("solve", body(instance))
        found = response.json()
        assert (found["status"], response.headers["Exactml-Cache"]) == ("time_limit", "miss")
        assert found["bound"] < found["objective"] == instance.problem.objective(found["members"])


def test_scoring(server):
    instance = easy(2)
    best, second = exactml.ranked(instance.problem, 2)
    good, bad = (
        server.post("score", body(instance), members=one.members, **LONG).json() for one in (best, second)
    )
    assert (good["optimal"], good["shortfall"], bad["optimal"]) == (True, 0, False)
    assert (bad["objective"], bad["best"]["members"]) == (second.objective, best.members)
    assert bad["shortfall"] == pytest.approx(best.objective - second.objective)
    assert schemas.Score(**bad).planted.hamming == exactml.score(instance, second.members).hamming


@pytest.mark.parametrize(("weight", "optimal"), [("0.3", True), ("0.299999", False)])
def test_a_score_counts_a_tie_of_decimals_as_optimal(server, weight, optimal):
    edges = f"source,target,weight\nA,B,0.1\nB,C,0.2\nD,E,{weight}\nF,G,-1\n".encode()
    scores = [
        server.post("score", edges, k=3, members=members, **LONG).json() for members in ("A,B,C", "D,E,F")
    ]
    assert [(score["optimal"], score["shortfall"] == 0) for score in scores] == [
        (True, True),
        (optimal, optimal),
    ]


def test_a_score_without_a_proof_is_never_optimal(server):
    instance = endless()
    found = server.post("score", body(instance), members=instance.planted, time_limit=0).json()
    assert (found["optimal"], found["best"]["status"]) == (
        False if found["shortfall"] else None,
        "time_limit",
    )
    task = tasks.Task(body(instance), {}, "", "", found["best"]["members"])
    unbeaten = tasks.judge(task, json.dumps(found["best"]))
    assert json.loads(unbeaten)["optimal"] is None


@pytest.mark.parametrize("form", ["json", "npz"])
def test_a_sample_is_the_file_that_generate_writes(server, tmp_path, form):
    query = {"n": 30, "k": 5, "signal": 1.5, "seed": 3, "diagonal": True}
    CliRunner().invoke(
        app, ["generate", "poisson-subgraph", "-o", str(path := tmp_path / f"a.{form}"), *flags(query)]
    )
    assert server.get("sample", model="poisson-subgraph", format=form, **query).content == path.read_bytes()


def test_thresholds(server):
    found = server.get("thresholds", model="planted-clique", n=1000).json()
    assert found == printed("thresholds", "planted-clique", "--n=1000", "--json")
    assert schemas.Thresholds(**found).reverse_kl == "Infinity"
