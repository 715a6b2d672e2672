import csv
import doctest
import json
import re
import shlex
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from typer.testing import CliRunner

import exactml
from exactml.cli.fit import _runs, progress_line
from exactml.estimators.fitting import Fit, FitProgress
from exactml.models import named_model
from exactml.plots.fit import fit_figure
from tests.commands import app

PAGE = Path(__file__).parents[2] / "docs" / "fitting.md"
QUICK = "--draws 19 --time-limit inf"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    edges = [*nx.complete_graph("abcde").edges, *nx.complete_graph("fghijkl").edges, ("e", "f")]
    Path("g.csv").write_text("source,target\n" + "".join(f"{tail},{head}\n" for tail, head in edges))


def fit(arguments):
    return CliRunner().invoke(app, ["fit", *arguments.split()], catch_exceptions=False)


def test_it_reports_the_test_the_proof_the_members_and_the_parameters():
    run = fit(f"g.csv --model bernoulli-sbm {QUICK}")
    assert run.exit_code == 0
    for expected in (
        "Evidence of a community: p = 0.05 in 19 draws, against the edges rewired with every degree kept.",
        "Proven the best fit of sizes 2 to 6: size 5 scores",
        "One side: a, b, c, d, e\n",
        "P (Bernoulli, p 1) inside, Q (Bernoulli, p 0.028571) outside",
        "Above the threshold",
    ):
        assert expected in run.stdout


def test_noise_is_called_noise_and_correlations_need_their_samples():
    noise = np.random.default_rng(1).normal(size=(20, 15))
    np.savetxt("r.csv", np.corrcoef(noise), "%.3f", ",")
    np.savetxt("c.csv", np.cov(5 * noise), "%.3f", ",")
    tested = fit("r.csv --model gaussian-subgraph --samples 15 --draws 99 --time-limit inf").stdout
    assert "No evidence of a community" in tested and "in 15 samples" in tested and "possible" not in tested
    untested = fit("r.csv --model gaussian-subgraph").stdout
    assert "No p-value" in untested and "--samples N" in untested and "without a test" in untested
    assert "No p-value: this may be a covariance" in fit("c.csv --model gaussian-subgraph").stdout


def test_json_is_the_fit_and_each_output_replaces_only_its_own_kind():
    record = json.loads(fit(f"g.csv --model poisson-subgraph --k 3:8 --json {QUICK}").stdout)
    found = Fit.from_dict(record)
    assert (record["file"], found.members) == ("g.csv", list("fghijkl"))
    assert [size.k for size in found.sizes] == [3, 4, 5, 6, 7, 8]
    for name in ("a.json", "a.tsv", "a.graphml") * 2:
        assert fit(f"g.csv --model poisson-subgraph --null none -o {name}").exit_code == 0
    assert json.loads(Path("a.json").read_text())["members"] == found.members
    assert [v for v, member in nx.read_graphml("a.graphml").nodes(data="member") if member] == found.members
    Path("notes.json").write_text('{"mine": 1}')
    for name in ("g.csv", "notes.json"):
        before = Path(name).read_text()
        assert fit(f"g.csv --model poisson-subgraph -o {name}").exit_code == 2
        assert Path(name).read_text() == before


@pytest.mark.parametrize("options", ["bernoulli-sbm", "poisson-sbm --k 6", "gaussian-subgraph"])
def test_probabilities_are_those_of_being_a_member(options):
    run = fit(f"g.csv --model {options} --null none --probabilities -o a.csv --plot a.svg")
    assert run.exit_code == 0 and "too sure" in run.stdout and Path("a.svg").is_file()
    rows = list(csv.DictReader(Path("a.csv").read_text("utf-8-sig").splitlines()))
    assert len(rows) == 12
    out, members = ([float(row["probability"]) for row in rows if row["member"] == mark] for mark in "01")
    assert min(members) > max(out) and max(members) > 0.99


def test_a_stopped_run_names_the_open_sizes_and_exits_with_3():
    run = fit("g.csv --model gaussian-sbm --time-limit 0 --no-local-search --plot a.png")
    assert run.exit_code == 3 and Path("a.png").is_file()
    assert "Stopped at the time limit, not proven" in run.stdout and "Sizes left open: 2 to 6" in run.stdout


def test_an_interrupted_run_is_saved_and_exits_with_130(monkeypatch):
    real = exactml.fit
    monkeypatch.setattr(exactml, "fit", lambda *given, **rest: rest["stop"].set() or real(*given, **rest))
    run = fit("g.csv --model gaussian-sbm --no-local-search --probabilities -o a.json")
    assert run.exit_code == 130 and json.loads(Path("a.json").read_text())["status"] == "interrupted"


def test_an_instance_is_fitted_without_its_model_and_compared_with_its_planted_set():
    exactml.write(named_model("gaussian-subgraph", 30, k=8, signal=3, diagonal=True).sample(0), "i.json")
    first, *_, last = fit(f"i.json --model gaussian-subgraph {QUICK}").stdout.splitlines()
    assert "diagonal set aside" in first and "Gaussian" not in first
    assert last == "  The fit is the planted set."


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("g.csv", "--model"),
        ("g.csv --model planted-clique", "one of bernoulli-subgraph"),
        ("g.csv --model bernoulli-sbm --k 1:3", "between 2 and 10"),
        ("g.csv --model bernoulli-sbm --diagonal", "does not take --diagonal"),
        ("g.csv --model bernoulli-sbm --plot a.txt", ".png, .pdf or .svg"),
        ("absent.csv --model bernoulli-sbm", "absent.csv"),
    ],
)
def test_bad_input_exits_with_2(arguments, message):
    run = fit(arguments)
    assert run.exit_code == 2 and message in run.stderr


def test_the_advice_on_weights_works_as_it_is_printed():
    nx.write_gml(nx.les_miserables_graph(), "w.gml")
    advice = fit("w.gml --model bernoulli-sbm").stderr.rpartition(" with ")[2]
    assert advice.startswith("--weight")
    assert fit(f"w.gml --model bernoulli-sbm --k 5 --null none {advice}").exit_code == 0


def test_sizes_and_progress_in_words():
    assert _runs([2, 3, 4, 7, 9, 10]) == "2 to 4, 7, 9 to 10"
    assert _runs(list(range(0, 100, 2))).endswith("22, and more (--json lists all)")
    line = progress_line(FitProgress(k=5, score=1.5, bound=4.0, open=1, draws=30, seconds=2))
    assert line == "score 1.5 at size 5, at most 4; 1 size open (30 null draws, 2.0 s)"


def test_the_plot_marks_each_size_by_its_state():
    found = exactml.fit(nx.barbell_graph(6, 0), "poisson-subgraph", time_limit=0)
    drawn = {line.get_label(): list(line.get_xdata()) for line in fit_figure(found).axes[0].lines}
    closed = [size.k for size in found.sizes if size.state == "bounded"]
    assert drawn["proven bound: this size is open"] == found.open_sizes != []
    assert drawn["proven bound: this size cannot win"] == closed != []


def test_the_manual_prints_what_it_shows():
    page = PAGE.read_text("utf-8")
    failed, attempted = doctest.testfile(str(PAGE), module_relative=False, encoding="utf-8")
    assert attempted and not failed
    steps = re.findall(r"^\$ exactml fit (.*)\n((?:[^$`].*\n)*)", page, re.MULTILINE)
    assert len(steps) == page.count("\n$ ") > 0
    for command, shown in steps:
        run = CliRunner().invoke(app, ["fit", *shlex.split(command), "--time-limit", "inf"])
        assert run.exit_code == 0, run.output
        assert doctest.OutputChecker().check_output(shown, run.stdout, doctest.ELLIPSIS), run.stdout
    assert Path("karate.png").is_file()
