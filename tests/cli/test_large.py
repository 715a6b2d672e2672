"""`solve` on a sparse graph past the dense limit."""

import csv
import json
import math
from pathlib import Path

import networkx as nx
import pytest
from typer.testing import CliRunner

from tests.commands import app

N = 12_000


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("g.txt").write_text("".join(f"{3 * vertex} {3 * vertex + 3}\n" for vertex in range(N - 1)))


def solve(arguments):
    return CliRunner().invoke(app, ["solve", "g.txt", *arguments.split()], catch_exceptions=False)


def test_every_output_has_the_answer():
    side = list(range(3 * N // 2, 3 * N, 3))
    posed = f"--bisection --include {side[-1]} --exclude 0,3"
    assert json.loads(solve(f"{posed} --json -o a.csv --plot a.png").stdout)["members"] == side
    rows = csv.DictReader(Path("a.csv").read_text().splitlines())
    assert [int(row["vertex"]) for row in rows if row["member"] == "1"] == side
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")
    assert "and 5,900 more" in solve(f"{posed} -o a.graphml").stdout
    assert [int(name) for name, part in nx.read_graphml("a.graphml").nodes("part") if part] == side


def test_a_model_applies_to_a_large_graph():
    found = json.loads(solve("--model bernoulli-sbm --p 0.001 --q 0.0001 --json --plot a.png").stdout)
    assert (found["status"], found["objective"], found["model"]["n"]) == ("optimal", 1, N)
    inside, absent = N - 2, N // 2 * (N // 2 - 1) - (N - 2)
    ratio = inside * math.log(10) + absent * math.log(0.999 / 0.9999)
    assert found["log_likelihood_ratio"] == pytest.approx(ratio)
    assert Path("a.png").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--k 2 --include 3,4", "'4', which is not a vertex"),
        ("--k 2 --include 03", "'03', which is not a vertex"),
        ("--k 2 --top 100 -o a.xlsx", "a sheet holds 1,048,576 rows, not 1,200,001"),
    ],
)
def test_refusals_come_before_the_search(arguments, cause):
    result = solve(arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr
