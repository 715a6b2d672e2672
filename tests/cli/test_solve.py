import csv
import json
import os
import signal
import subprocess
import sys
from dataclasses import replace
from itertools import permutations
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from typer.testing import CliRunner

import exactml
from exactml import Bernoulli, Gaussian, HiddenCommunity, TwoCommunities
from exactml.cli.report import report
from exactml.formats.request import answer as answer_to
from exactml.problems.results import Solution
from tests.commands import app

TRIANGLES = "source,target,weight\na,b,3\nb,c,3\na,c,3\nc,d,1\nd,e,2\ne,f,2\nd,f,2\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("g.csv").write_text(TRIANGLES)


def solve(arguments, input=None):
    return CliRunner().invoke(app, ["solve", *arguments.split()], input=input, catch_exceptions=False)


def answer(arguments, input=None):
    return json.loads(solve(f"{arguments} --json", input).stdout)


def save_hard_instance():
    exactml.write(TwoCommunities(400, Gaussian(0.001), Gaussian(0)).sample(0), "hard.npz")


def test_the_output_says_what_was_read_and_what_was_proven():
    run = solve("g.csv --k 3")
    read, proven, members = run.stdout.splitlines()
    assert run.exit_code == 0
    assert read == "g.csv: CSV edge list, 6 vertices, 7 edges, weighted"
    assert proven.startswith("  Proven optimal: the heaviest set of 3 vertices weighs 9 (")
    assert members == "  Members: a, b, c"


@pytest.mark.parametrize(
    "flags", ["", "--engine brute", "--engine bnb --no-presolve", "--engine cpsat --threads 1"]
)
def test_json_has_the_result_under_its_python_names(flags):
    found = answer(f"- --bisection {flags}", TRIANGLES)
    expected = {"status": "optimal", "objective": 1, "bound": 1, "gap": 0, "members": ["a", "b", "c"], "n": 6}
    assert expected.items() <= found.items()
    assert {"engine", "nodes", "seconds"} <= found.keys()


def test_the_engine_is_the_one_asked_for():
    assert answer("g.csv --k 3 --engine brute")["engine"] == "brute"


def test_remarks_stay_off_standard_output_under_json():
    run = solve("- --k 3 --json", TRIANGLES + "a,a,5\n")
    assert json.loads(run.stdout)["objective"] == 9
    assert "1 self-loop set aside" in run.stderr


def test_diagonal_include_and_exclude_change_the_problem():
    assert answer("- --k 3 --diagonal", TRIANGLES + "e,e,5\n")["objective"] == 11
    assert answer("g.csv --k 3 --include d,e")["members"] == ["d", "e", "f"]
    assert answer("g.csv --k 2 --exclude a --exclude c")["objective"] == 2
    assert answer("g.csv --bisection --k 1")["objective"] == 4


@pytest.mark.parametrize(
    "suffix", ["csv", "json", "npz", "xlsx", "npy", "mtx", "gml", "graphml", "net", "graph", "clq"]
)
def test_every_format_of_a_graph_has_the_same_optimum(suffix):
    nx.write_edgelist(nx.karate_club_graph(), "karate.txt", data=False)
    assert CliRunner().invoke(app, ["convert", "karate.txt", f"karate.{suffix}"]).exit_code == 0
    assert answer(f"karate.{suffix} --bisection")["objective"] == 10


def test_the_mle_is_compared_with_the_planted_set():
    exactml.write(HiddenCommunity(12, 4, Gaussian(9), Gaussian(0)).sample(0), "strong.json")
    exactml.write(HiddenCommunity(12, 4, Gaussian(0.01), Gaussian(0)).sample(0), "weak.json")
    assert "The MLE is the planted set." in solve("strong.json").stdout
    assert "The MLE is not the planted set: they differ on" in solve("weak.json").stdout
    lines = solve("strong.json weak.json --json").stdout.splitlines()
    assert [json.loads(line)["is_planted"] for line in lines] == [True, False]


def test_a_stored_optimum_is_never_taken_on_trust():
    exactml.write(replace(exactml.read("g.csv", k=3), optimum=Solution(["d", "e", "f"], 6)), "wrong.json")
    output = solve("wrong.json").stdout
    assert "weighs 9" in output
    assert "The optimum stored in the file, 6, is worse" in output


def test_decimals_with_one_sum_tie_against_the_planted_set_and_the_stored_optimum():
    Path("t.csv").write_text(
        "source,target,weight\na,b,0.1\nb,c,0.2\nd,e,0.3\ne,f,0\na,d,-9\nb,d,-9\nb,e,-9\n"
    )
    instance = exactml.read("t.csv", k=3)
    found = answer_to(instance, engine="brute")
    for ours, theirs in permutations([list("abc"), list("def")]):
        stored = Solution(theirs, instance.problem.objective(theirs))
        given = replace(found, result=replace(found.result, members=ours))
        lines = list(report(replace(instance, planted=theirs, optimum=stored), given))
        assert lines[-1].endswith("they differ on 6 vertices, and tie.")


def test_top_lists_solutions_and_says_whether_the_optimum_is_unique():
    found = answer("g.csv --k 3 --top 3")
    assert [solution["objective"] for solution in found["solutions"]] == [9, 6, 4]
    assert (found["unique"], found["margin"], found["ties"]) == (True, 3, 1)
    assert "unique, by a margin of 3" in solve("g.csv --k 3 --top 2").stdout
    assert "not unique: 3 solutions tie" in solve("g.csv --k 2 --top 5").stdout
    assert "not unique: at least 2 solutions tie" in solve("g.csv --k 2 --top 2").stdout
    assert "cannot show whether" in solve("g.csv --k 2 --top 1").stdout


def test_a_model_applies_to_the_users_own_file():
    flags = "g.csv --weight none --model bernoulli-sbm"
    found = answer(f"{flags} --p 0.8 --q 0.2 --top 2")
    data = exactml.read("g.csv", bisection=True, weight="none").data
    expected = TwoCommunities(6, Bernoulli(0.8), Bernoulli(0.2)).mle(data)
    assert found["members"] == ["a", "b", "c"]
    assert found["log_likelihood_ratio"] == pytest.approx(expected.log_likelihood_ratio)
    assert answer(f"{flags} --p 0.2 --q 0.8")["members"] != ["a", "b", "c"]


@pytest.mark.parametrize(
    ("arguments", "text", "message"),
    [
        ("g.csv", None, "give --k K"),
        ("g.csv --k 7", None, "k must be between 0 and 6, got 7"),
        ("g.csv --k 3 --include a --exclude a", None, "'a' is in both"),
        ("g.csv --k 3 --include z", None, "'z', which is not a vertex"),
        ("g.csv --k 3 --format nonsense", None, "format must be one of"),
        ("g.csv --k 3 --p 0.5", None, "needs --model"),
        ("g.csv --model bernoulli-sbm --p 0.5", None, "cannot have produced"),
        ("g.csv --k 3 -o g.csv", None, "would overwrite"),
        ("g.csv --k 3 -o absent/out.json", None, "there is no folder"),
        ("g.csv --k 3 --plot out.gif", None, ".png, .pdf or .svg"),
        ("g.csv g.csv --k 3 --plot out.png", None, "one answer"),
        ("absent.csv --k 3", None, "absent.csv: cannot read it"),
        ("- --k 2", ",a,b,c\na,0,nan,1\nb,nan,0,1\nc,1,1,0\n", "NaN"),
        ("- --k 2", ",a,b,c\na,0,2,1\nb,3,0,1\nc,1,1,0\n", "must be symmetric"),
        ("-", '{"format": "exactml", "version": 1, "n": 3, "data": {"upper": [[1, 2', "truncated"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(arguments, text, message):
    run = solve(arguments, text)
    assert (run.exit_code, run.stdout) == (2, "")
    (line,) = run.stderr.splitlines()
    assert message in line
    assert Path("g.csv").read_text() == TRIANGLES


def test_one_bad_file_does_not_lose_the_others():
    assert solve("g.csv absent.csv g.csv --k 3 -o out.json").exit_code == 2
    assert [json.loads(line)["objective"] for line in Path("out.json").read_text().splitlines()] == [9, 9]


def test_labels_act_neither_on_a_terminal_nor_in_a_spreadsheet():
    run = solve(
        "- --k 3 -o out.csv", "source,target\n=cmd(),[red]x\n[red]x,\x1b[2J\n\x1b[2J,=cmd()\n=cmd(),y\n"
    )
    assert "Members: \\x1b[2J, =cmd(), [red]x" in run.stdout
    rows = csv.DictReader(Path("out.csv").read_text().splitlines())
    assert {row["vertex"]: row["member"] for row in rows} == {
        "\x1b[2J": "1",
        "'=cmd()": "1",
        "[red]x": "1",
        "y": "0",
    }


def test_a_time_limit_gives_the_best_answer_a_bound_and_status_3():
    save_hard_instance()
    run = solve("hard.npz --time-limit 0 -o out.json")
    found = json.loads(Path("out.json").read_text())
    assert (run.exit_code, found["status"]) == (3, "time_limit")
    assert found["bound"] < found["objective"] == exactml.read("hard.npz").problem.objective(found["members"])
    assert "Stopped at the time limit, not proven: found" in run.stdout
    assert "MLE" not in run.stdout


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_shows_progress_and_ctrl_c_keeps_the_best_answer():
    save_hard_instance()
    screen, terminal = os.openpty()
    command = [sys.executable, "-m", "exactml", "solve", "hard.npz", "hard.npz", "--json", "--time-limit=300"]
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "200"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal, env=environment) as process:
        os.close(terminal)
        shown = b""
        while b"node" not in shown:
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        output, _ = process.communicate()
    os.close(screen)
    found = json.loads(output)
    assert all(word in shown for word in (b"found", b"at least", b"gap"))
    assert (process.returncode, found["status"], len(found["members"])) == (130, "interrupted", 200)


@pytest.mark.parametrize(
    ("arguments", "slow"),
    [
        ("solve --help", "numpy rich numba"),
        ("solve a.json a.npz", "pandas networkx matplotlib scipy.stats openpyxl rich"),
    ],
)
def test_slow_libraries_load_only_when_needed(arguments, slow):
    for name in ("a.json", "a.npz"):
        exactml.write(TwoCommunities(60, Gaussian(3), Gaussian(0)).sample(0), name)
    command = [sys.executable, "-X", "importtime", "-m", "exactml", *arguments.split()]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "typer" in imported
    assert imported.isdisjoint(slow.split())


@pytest.mark.parametrize(("name", "start"), [("a.png", b"\x89PNG"), ("a.pdf", b"%PDF"), ("a.svg", b"<?xml")])
def test_plot_writes_the_format_that_its_name_gives(name, start):
    assert solve(f"- --k 3 --plot {name}", TRIANGLES + "$\\bad{$,a,1\n").exit_code == 0
    assert Path(name).read_bytes().startswith(start)


def test_a_plot_shows_a_small_graph_itself_and_a_large_one_as_a_reordered_matrix():
    from exactml.plots.answers import answer_figure

    small = exactml.read("g.csv", k=3)
    assert [text.get_text() for text in answer_figure(small, small.solve()).axes[0].texts] == list("abcdef")
    large = HiddenCommunity(130, 12, Bernoulli(1), Bernoulli(0.1)).sample(0)
    image = answer_figure(large, large.solve()).axes[0].images[0].get_array()
    assert np.array_equal(image[:12, :12], 1 - np.eye(12))
    assert image.sum() == large.data.sum()


@pytest.mark.parametrize("weights", ["0", "0,0,0,0\n" * 4])
def test_a_graph_without_edges_can_be_plotted(weights):
    assert solve("- --format matrix --k 1 --plot a.png", weights).exit_code == 0
    assert Path("a.png").exists()
