"""Ranges, maximum cuts, partitions and starts, from the flags to the report."""

import json
from dataclasses import replace
from pathlib import Path

import networkx as nx
import pytest
from typer.testing import CliRunner

import exactml
from exactml.cli.report import report
from exactml.formats.request import as_answer
from exactml.plots.answers import answer_figure
from exactml.problems.results import Ranking, Solution
from tests.commands import app

TRIANGLES = "a,b\nb,c\na,c\nc,d\nd,e\ne,f\nd,f\nf,g\ng,h\nh,i\ng,i\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("g.csv").write_text("source,target\n" + TRIANGLES)
    Path("signed.csv").write_text("source,target,weight\na,b,3\nb,c,1\nc,d,-2\nd,e,1\na,e,-1\n")
    Path("g05_5.0").write_text("5 5 \n1 2 1\n2 3 1\n3 4 1\n4 5 1\n5 1 1\n")


def run(line):
    return CliRunner().invoke(app, line.split(), catch_exceptions=False)


def lines(problem, *solutions, room=None, **more):
    result = exactml.Result(
        objective=0, bound=0, engine="bnb", nodes=1, seconds=0, status="optimal", members=solutions[0]
    )
    ranking = Ranking(tuple(Solution(it, 0) for it in solutions), replace(result, **more), 1, False, 1)
    instance = exactml.Instance.of(problem)
    return list(report(instance, as_answer(instance, ranking), room))


@pytest.mark.parametrize(
    ("line", "headline", "solution"),
    [
        ("signed.csv --k 1:4", "the heaviest set of 1 to 4 vertices weighs 4", ["Members (3): a, b, c"]),
        (
            "signed.csv --max-cut",
            "the heaviest cut into sides of any size weighs 4",
            None,
        ),
        ("g05_5.0 --max-cut", "the heaviest cut into sides of any size weighs 4", None),
        ("g.csv --imbalance 20%", "the lightest cut into sides of 3 to 6 vertices weighs 1", None),
        (
            "g.csv --parts 3",
            "the lightest cut into 3 parts of 3 vertices weighs 2",
            ["Part 0 (3): a, b, c", "Part 1 (3): d, e, f", "Part 2 (3): g, h, i"],
        ),
    ],
)
def test_each_problem_is_solved_frozen_and_taken_up_again(line, headline, solution):
    _, first, *rest = map(str.strip, run(f"solve {line} -o a.csv --plot a.png").stdout.splitlines())
    assert first.startswith(f"Proven optimal: {headline} (")
    assert solution in (None, rest)
    assert headline in run(f"freeze {line} -o a.json").stdout
    assert run(f"freeze {line} -o a.json").exit_code == 0
    again = json.loads(run("solve a.json --start a.csv --no-local-search --time-limit 0 --json").stdout)
    assert again["objective"] == exactml.read("a.json").optimum.objective


def test_a_start_is_kept_unless_it_is_beaten_and_has_to_be_feasible():
    exactml.write(exactml.Instance.of(exactml.Subset(nx.empty_graph(30), 2)), "a.json")
    assert "Members: 7, 19" in run("solve a.json --start 19,7").stdout
    refused = run("solve g.csv --k 3 --start a,b")
    assert (refused.exit_code, refused.stderr) == (2, "error: g.csv: start has 2 vertices, but k is 3\n")


def test_errors_name_the_flags():
    assert "--imbalance 3 has several readings" in run("solve g.csv --imbalance 3").stderr
    assert "--parts does not go with --max-cut" in run("convert g.csv a.json --parts 3 --max-cut").stderr
    assert "--parts R or --max-cut. To look for a community" in run("solve g.csv").stderr


def test_a_model_on_ones_own_data_is_no_finding():
    text = run("solve g.csv --model bernoulli-sbm --p 0.9 --q 0.1 --k 3").stdout
    assert "the lightest cut into 3 and 6 vertices weighs 1" in text
    assert "which is not evidence" in text and "use exactml fit" in text


def test_a_sample_of_several_communities_is_compared_with_its_planted_parts():
    run("generate bernoulli-sbm --n 12 --parts 3 --p 0.999 --q 0.001 -o a.json")
    assert "The MLE is the planted partition." in run("solve a.json").stdout


def test_a_randomised_proof_or_bound_says_so():
    problem, said = exactml.Subset(nx.path_graph(3), 1), "rests on a randomised test, whose chance of error"
    assert said not in "".join(lines(problem, [0]))
    assert lines(problem, [0], randomised=True)[1] == f"The proof {said} is at most 2^-100."
    assert lines(problem, [0], randomised=True, status="time_limit", bound=1)[1].startswith("The bound rests")


def test_a_list_shows_short_partitions_whole_and_long_solutions_by_how_they_differ():
    short = lines(exactml.Partition(nx.path_graph(4), 2), [[0, 1], [2, 3]], [[0, 2], [1, 3]])
    assert short[-1] == "   2. 0  0, 2 | 1, 3"
    first = [[*range(100)], [*range(100, 200)], [*range(200, 300)]]
    second = [[0, *range(200, 299)], [*range(1, 100), 299], first[1]]
    long = lines(exactml.Partition(nx.path_graph(300), 3), first, second)
    assert long[-1] == "   2. 0  the first, with 299 in part 0 and 0 in part 2"
    assert sum(map(len, long)) < 2000
    ranged = lines(exactml.Subset(nx.path_graph(300), (0, 300)), *([*range(k)] for k in (150, 151, 148)))
    assert ranged[-2:] == ["   2. 0  the first, with 150", "   3. 0  the first, without 148, 149"]


def test_a_plot_gives_each_part_a_colour():
    instance = exactml.read("g.csv", parts=3)
    colours = answer_figure(instance, instance.solve()).axes[0].collections[-1].get_facecolors().tolist()
    assert [colours.index(colour) for colour in colours] == [0, 0, 0, 3, 3, 3, 6, 6, 6]
