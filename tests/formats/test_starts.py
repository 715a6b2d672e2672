import json

import networkx as nx
import numpy as np
import pytest

from exactml import Bisection, InputError, Instance, MaxCut, Partition, Result, Subset
from exactml.formats.answers import write_answers
from exactml.formats.request import as_answer
from exactml.formats.starts import Start
from exactml.problems.results import Ranking, Solution

NAMED = nx.path_graph(["Lee, Ann", "=b", "007", "Zoë", "e f", "g"])
NUMBERED = nx.path_graph(range(1, 7))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def drawn(problem, seed):
    return problem.members(problem.oriented(problem.any_solution(np.random.default_rng(seed))))


def answer(problem, seed, file):
    members = drawn(problem, seed)
    result = Result(objective=1, bound=0, engine="", nodes=0, seconds=0, status="time_limit", members=members)
    solutions = Solution(members, 1), Solution(drawn(problem, seed + 1), 2)
    return as_answer(Instance.of(problem), Ranking(solutions, result, 1, False, 1), file)


@pytest.mark.parametrize("name", ["a.json", "a.csv", "a.tsv.gz", "a.xlsx"])
@pytest.mark.parametrize("graph", [NAMED, NUMBERED, nx.grid_2d_graph(2, 3)])
def test_an_earlier_answer_gives_its_first_solution_for_the_same_file(graph, name):
    for problem in (Subset(graph, (1, 3)), MaxCut(graph), Partition(graph, 2), Partition(graph, 3)):
        write_answers([answer(problem, 0, "other")], name)
        assert Start([name]).members(problem, "g") == drawn(problem, 0)
        write_answers([answer(problem, 0, "other"), answer(problem, 5, "g")], name)
        assert Start([name]).members(problem, "g") == drawn(problem, 5) != drawn(problem, 0)
        with pytest.raises(InputError, match="none for 'third'"):
            Start([name]).members(problem, "third")


@pytest.mark.parametrize(
    ("problem", "text", "members"),
    [
        (Bisection(NUMBERED), "0\n1\n0\n1\n1\n0\n", [1, 3, 6]),
        (Partition(NUMBERED, 3), "2\r\n0\r\n2\r\n1\r\n1\r\n0\r\n", [[1, 3], [2, 6], [4, 5]]),
        (Partition(NUMBERED, 3), "[[2, 6], [4, 5], [3, 1]]", [[1, 3], [2, 6], [4, 5]]),
        (Subset(NUMBERED, 2), "[0, 1, 0, 0, 1, 0]", [2, 5]),
        (Subset(NUMBERED, 2), json.dumps({at: at in (2, 5) for at in NUMBERED}), [2, 5]),
        (Subset(NUMBERED, 2), "5 2", [2, 5]),
        (Subset(nx.path_graph("abc"), 1), "Best\nMember; Vertex; Rank\n0;a;1.0\n1.0;c;1\n0;b;1\n\n", ["c"]),
        (Subset(NAMED, 2), "\ufeffe f\nLee, Ann\n\n", ["Lee, Ann", "e f"]),
    ],
)
def test_a_file_may_list_members_or_number_the_parts(tmp_path, problem, text, members):
    (tmp_path / "a.part.2").write_bytes(text.encode())
    assert Start(["a.part.2"]).members(problem, "g") == members


def test_typed_labels_add_up_or_name_one_part_each():
    assert Start(["g,007", "Lee, Ann"]).members(Subset(NAMED, 3), "g") == ["Lee, Ann", "007", "g"]
    assert Start(["5,6", "1,2", "3,4"]).members(Partition(NUMBERED, 3), "g") == [[1, 2], [3, 4], [5, 6]]
    assert len(Start([",".join(map(str, range(500)))]).members(Subset(nx.path_graph(600), 500), "g")) == 500


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "'a.txt', which is not a vertex or a file"),
        ("", "a.txt: the file is empty"),
        ("0\n1\n1\n1\n1\n0\n", "start has 4 vertices, but k is 3"),
        ("0\n1\n1\n0\n", "4 entries, but there are 6 vertices"),
        ("Edgecut: 5", "a.txt: expected an answer"),
        ('{"members": [1, 2, 9]}', "9, which is not a vertex"),
        ('{"members": [1, 2', "not readable as JSON"),
        ("vertex,member\n1,1\n2,0\n", "2 vertices, but the problem has 6"),
    ],
)
def test_what_is_no_solution_is_refused(tmp_path, text, message):
    if text is not None:
        (tmp_path / "a.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        Start(["a.txt"]).members(Bisection(NUMBERED), "g")
