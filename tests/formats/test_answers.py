import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from exactml import Instance, MaxCut, Partition, Result, Subset
from exactml.formats.answers import ANSWERS, write_answers, write_vertices
from exactml.formats.request import as_answer
from exactml.problems.results import Ranking, Solution

GRAPH = nx.path_graph("abcdef")
PARTS = [["a", "b"], ["c", "d"], ["e", "f"]]
READERS = {"csv": pd.read_csv, "xlsx": pd.read_excel}


def answer(problem, *solutions, **more):
    result = Result(
        objective=2, bound=2, engine="", nodes=0, seconds=0, status="optimal", members=solutions[0], **more
    )
    ranking = Ranking(tuple(Solution(members, 2) for members in solutions), result, 1, False, 1)
    return as_answer(Instance.of(problem), ranking, "g")


@pytest.mark.parametrize("form", READERS)
def test_a_table_numbers_the_parts(tmp_path, form):
    answers = [answer(Partition(GRAPH, 3), PARTS), answer(Subset(GRAPH, (1, 2)), ["b"], ["b", "c"])]
    write_answers(answers, path := tmp_path / f"a.{form}")
    assert "".join(map(str, READERS[form](path)["part"])) == "001122" + "010000" + "011000"
    assert ANSWERS.holds(path)


def test_a_graph_numbers_the_parts_of_each_solution(tmp_path):
    found = answer(problem := Partition(GRAPH, 3), PARTS, [["a", "f"], ["b", "c"], ["d", "e"]])
    write_answers([found], path := tmp_path / "a.graphml", Instance.of(problem))
    nodes = nx.read_graphml(path).nodes.values()
    assert [(node["part"], node["part2"]) for node in nodes] == [
        (0, 0),
        (0, 1),
        (1, 1),
        (1, 2),
        (2, 2),
        (2, 0),
    ]


@pytest.mark.parametrize(
    ("found", "expected"),
    [
        (answer(MaxCut(GRAPH), ["a"]), {"problem": "max-cut", "k": [0, 6], "randomised": False}),
        (
            answer(Partition(GRAPH, 3, imbalance=1e-5), PARTS),
            {"parts": 3, "imbalance": 1e-5, "members": PARTS},
        ),
        (answer(Subset(GRAPH, 1), ["a"], randomised=True), {"randomised": True, "chance_of_error": 2**-100}),
    ],
)
def test_json_says_what_was_solved_and_is_known_again(tmp_path, found, expected):
    write_answers([found], path := tmp_path / "a.json")
    assert expected.items() <= json.loads(path.read_bytes()).items()
    assert ANSWERS.holds(path)


@pytest.mark.parametrize("form", ["csv", "xlsx", "gml", "gexf", "json"])
def test_a_value_for_each_vertex_reaches_every_format(tmp_path, form):
    shares, path = np.arange(6) / 8, tmp_path / f"a.{form}"
    record = {"problem": "subset", "n": 6, "k": 2, "status": "exact", "probabilities": shares.tolist()}
    about, columns = {"file": None, "status": "exact"}, {"member": [0, 0, 0, 0, 1, 1], "probability": shares}
    write_vertices(path, Instance.of(Subset(GRAPH, 2)), record, about, columns)
    if form in READERS:
        found = READERS[form](path).set_index("vertex")["probability"].to_dict()
    elif form == "json":
        found = dict(zip(GRAPH, json.loads(path.read_bytes())["probabilities"], strict=True))
    else:
        found = nx.get_node_attributes(getattr(nx, f"read_{form}")(path), "probability")
    assert found == dict(zip(GRAPH, shares, strict=True))
    assert ANSWERS.holds(path)
