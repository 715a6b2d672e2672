import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from tests.commands import app

EDGES = "source,target,weight\na,b,0.5\nb,c,2\nc,d,1\nd,e,3\ne,f,1\na,f,4\nb,e,1\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("g.csv").write_text(EDGES)


def run(arguments, input=None):
    return CliRunner().invoke(app, arguments.split(), input=input, catch_exceptions=False)


@pytest.mark.parametrize(
    ("flags", "optimum"),
    [("--k 2", 4), ("--k 2:3 --exclude a", 4), ("--bisection", 4), ("--max-cut", 12.5), ("--parts 3", 3.5)],
)
def test_a_proof_is_checked_with_the_flags_that_posed_it(flags, optimum):
    assert run(f"solve g.csv {flags} --proof p").exit_code == 0
    checked = run(f"verify g.csv p {flags}")
    assert checked.exit_code == 0 and f"p is valid: the optimum is {float(optimum)}." in checked.stdout
    verdict = json.loads(run(f"verify - p {flags} --json", input=EDGES).stdout)
    assert (verdict["valid"], verdict["status"], verdict["objective"]) == (True, "optimal", optimum)


def test_a_rejection_has_status_1_and_bad_input_2():
    run("solve g.csv --k 2 --proof p")
    other = run("verify g.csv p --k 3")
    assert other.exit_code == 1 and "rejected: step 1 (claim): it is for other weights" in other.stdout
    assert (
        json.loads(run("verify g.csv g.csv --k 2 --json").stdout)["failure"] == "it is not a proof of exactml"
    )
    assert run("verify g.csv none --k 2").exit_code == run("verify none p --k 2").exit_code == 2


def test_a_stopped_run_leaves_a_proof_of_its_bound():
    run("generate gaussian-sbm --n 120 --signal 0 -o noise.npz")
    assert run("solve noise.npz --time-limit 0 --proof p").exit_code == 3
    checked = run("verify noise.npz p")
    assert checked.exit_code == 0 and "none is better than" in checked.stdout


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--proof g.csv", "would overwrite"),
        ("--proof p -o p", "would overwrite"),
        ("--proof p --top 2", "--top"),
        ("--proof p g.csv", "one file"),
        ("--proof p --engine cpsat", "either --proof or --engine cpsat"),
        ("--proof -", "standard output"),
    ],
)
def test_what_cannot_be_proven_or_saved_is_refused(flags, message):
    refused = run(f"solve g.csv --k 2 {flags}")
    assert refused.exit_code == 2 and message in refused.stderr
    assert [path.name for path in Path().iterdir()] == ["g.csv"] and Path("g.csv").read_text() == EDGES
