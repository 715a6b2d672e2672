"""Suites that keep their proofs."""

import shlex
import shutil
from pathlib import Path

import networkx as nx
import pytest
from typer.testing import CliRunner

import exactml
from exactml import Bisection, Gaussian, InputError, Instance, Result, TwoCommunities
from exactml.experiments.checks import Report, freeze
from exactml.experiments.checks.proofs import verified
from exactml.proofs import checking
from tests.commands import app

MODEL = TwoCommunities(12, Gaussian(1), Gaussian(0))


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    nx.write_edgelist(nx.path_graph(6), "path.txt", data=False)


def status(file):
    return verified(exactml.read(file).problem, file).status


def test_a_missing_or_rejected_proof_fails_the_check_until_it_is_made_again():
    files = first, second, third = list(freeze(MODEL, "suite", 3, proof=True))
    before = [file.read_bytes() for file in files]
    options = {"command": "echo 0 1 2 3 4 5", "max_gap": 1e9, "require_proof": True}
    shutil.move(f"{first}.proof", f"{second}.proof")
    report = exactml.check("suite", **options)
    assert [it.violations for it in report.instances] == [["require-proof"]] * 2 + [[]]
    assert "No such file" in report.gates[0].message and "other weights" in report.instances[1].finding
    assert not report.passed and not report.undecided

    results = []
    assert all(freeze(MODEL, "suite", 3, proof=True, on_result=results.append).values())
    assert len(results) == 2 and [file.read_bytes() for file in files] == before
    exactml.check("suite", **options).save("report.json")
    assert Report.load("report.json").passed and status(third) == "optimal"


def test_a_proof_overrules_a_false_seal_and_the_default_gate_stays():
    problem = Bisection(nx.path_graph(6))
    false = Result(status="optimal", members=[0, 2, 4], objective=5, bound=5, engine="", nodes=0, seconds=0)
    exactml.write(Instance.of(problem).sealed(false), "a.json")
    exactml.solve(problem, proof="a.json.proof")
    assert exactml.check("a.json", command="echo 0 2 4")
    report = exactml.check("a.json", command="echo 0 2 4", require_proof=True)
    assert [(gate.name, gate.passed) for gate in report.gates] == [
        ("require-proof", True),
        ("all-optimal", False),
    ]
    assert (report.instances[0].optimum, report.instances[0].optimum_source) == (1, "verified")


def test_a_proof_of_a_bound_decides_no_more_than_that():
    instance = TwoCommunities(40, Gaussian(0.01), Gaussian(0)).sample(0)
    exactml.write(instance.sealed(result := instance.solve()), "a.json")
    instance.solve(proof="a.json.proof", time_limit=0)
    report = exactml.check("a.json", command=f"echo {result.members}", require_proof=True)
    assert report.undecided and report.gates[0].passed


def test_a_proof_gets_no_longer_than_a_reference_solve(monkeypatch):
    monkeypatch.setattr(checking, "_PROGRESS_SECONDS", 0)
    freeze(MODEL, "suite", 1, proof=True)
    report = exactml.check("suite", command="true", require_proof=True, reference_time_limit=0)
    assert "not checked in 0 s" in report.gates[0].message


def test_a_problem_in_memory_has_no_proof():
    with pytest.raises(InputError, match="needs files"):
        exactml.check(MODEL.sample(0), command="true", require_proof=True)


def run(line):
    return CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)


def test_the_commands_keep_proofs_and_insist_on_them():
    Path("suite").mkdir()
    check = "check suite --heuristic kernighan-lin --max-gap 1000 --require-proof"
    assert run("generate gaussian-sbm --n 12 --signal 2 --solve --proof -o suite/one.npz").exit_code == 0
    assert run("generate gaussian-sbm --n 12 --signal 2 --solve --proof --count 2 -o suite").exit_code == 0
    assert run("freeze path.txt --max-cut -o suite/path.json").exit_code == 0
    failed = run(check)
    assert failed.exit_code == 1 and "FAILED require-proof: 3 of 4" in failed.stdout
    assert (
        "suite/path.json.proof proves it"
        in run("freeze path.txt --max-cut --proof -o suite/path.json").stdout
    )
    assert run(check).exit_code == 0
    assert "is for --solve" in run("generate gaussian-sbm --n 12 --signal 2 --proof -o two.json").stderr


def test_freezing_again_loses_neither_a_tighter_proof_nor_another_file():
    exactml.write(TwoCommunities(40, Gaussian(0.01), Gaussian(0)).sample(0), "noise.json")
    stopped = "freeze noise.json --proof --time-limit 0 -o a.json"
    Path("a.json.proof").write_text("mine")
    assert "would be lost" in run(stopped).stderr and Path("a.json.proof").read_text() == "mine"
    Path("a.json.proof").unlink()
    assert (run(stopped).exit_code, status("a.json")) == (3, "bounded")
    assert run("freeze noise.json --proof -o a.json").exit_code == 0
    Path("a.json").unlink()
    run(stopped)
    assert status("a.json") == "optimal"


def test_a_randomised_proof_is_said_to_be():
    generate = "generate bernoulli-sbm --n 10002 --signal 1.5"
    assert (
        "For 1 of the optima just stored, the proof rests"
        in run(f"{generate} --solve --count 1 --format npz -o suite").stdout
    )
    run(f"{generate} -o a.npz")
    assert "rests on a randomised test" in run("freeze a.npz -o b.npz").stdout
