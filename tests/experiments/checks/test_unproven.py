"""Checks without a proven optimum, freezing, and Ctrl-C."""

import json
import shlex
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pytest
from typer.testing import CliRunner

import exactml
from exactml import Bisection, InputError, Instance, Subset
from exactml.experiments.checks import Report
from exactml.experiments.checks.gates import Gates
from exactml.experiments.checks.heuristics import Reply
from exactml.experiments.checks.outcomes import judge
from exactml.problems.results import BestKnown
from exactml.testing import assert_optimal
from tests.commands import app

SAMPLES = Path(__file__).parents[1] / "samples"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(command):
    return CliRunner().invoke(app, shlex.split(command), catch_exceptions=False)


def choice(best, bound, **known):
    """Choose one vertex, whose label is its weight."""
    values = [-4, -2, 0, 5, 8, 9, 10]
    problem = Subset(np.zeros((7, 7)), 1, labels=values, vertex_weights=values)
    return Instance.of(problem, **known).with_result(BestKnown([best], best, bound))


def judged(instance, answer, earlier=None):
    return judge("it", "it", instance, Reply(instance.problem.mask([answer])), earlier, 0, None)


def hard():
    return Bisection(nx.gnp_random_graph(150, 0.3, seed=0))


@pytest.mark.parametrize(
    ("best", "bound", "answer", "status", "gaps", "shares"),
    [
        (8, 10, 5, "suboptimal", (3, 5), (3 / 8, 1 / 2)),
        (8, 10, 8, "unproven", (0, 2), (0, 1 / 5)),
        (8, 10, 9, "unproven", (0, 1), (0, 1 / 10)),
        (8, 10, 10, "optimal", (0, 0), (0, 0)),
        (5, 10, -2, "suboptimal", (7, 12), (6 / 5, 7 / 5)),
        (-2, 10, -4, "suboptimal", (2, 14), (1, None)),
    ],
)
def test_a_gap_is_a_range_until_the_bound_is_met(best, bound, answer, status, gaps, shares):
    it = judged(choice(best, bound), answer)
    assert (it.status, it.gap_range, it.relative_gap_range) == (status, gaps, shares)
    assert (it.optimum, it.gap) == ((10, 0) if status == "optimal" else (None, None))
    assert (it.best_known, it.bound, bool(it.message)) == (max(best, answer), bound, answer > best)


def test_a_cut_is_bounded_from_below():
    instance = Instance.of(Bisection(nx.cycle_graph(6))).with_result(BestKnown([0, 1, 3], 4, 1))
    (it,) = exactml.check(instance, lambda problem: [0, 2, 4]).instances
    assert (it.gap_range, it.relative_gap_range) == ((2, 5), (0.5, 5))
    assert it.finding == "scores 6, but the optimum is not proven: it lies from 1 to 4"


def test_an_answer_past_the_bound_refutes_it():
    with pytest.raises(InputError, match="its bound of 9 is wrong"):
        judged(choice(8, 9), 10)


def test_the_planted_set_is_not_called_optimal_without_a_proof():
    found = [judged(choice(8, 10, planted=[planted]), 8) for planted in (5, 8, 9)]
    assert [(it.planted_is_optimal, it.status, it.blame) for it in found] == [
        (False, "unproven", None),
        (None, "unproven", None),
        (None, "suboptimal", "heuristic"),
    ]


@pytest.mark.parametrize(
    ("gate", "answer", "verdict"),
    [
        ({}, 8, "UNDECIDED"),
        ({}, 5, "FAILED"),
        ({"min_optimal_rate": 0.5}, 8, "UNDECIDED"),
        ({"min_optimal_rate": 0.5}, 5, "FAILED"),
        ({"max_gap": 5}, 5, "Passed"),
        ({"max_gap": 3}, 5, "UNDECIDED"),
        ({"max_gap": 2}, 5, "FAILED"),
        ({"max_relative_gap": 0.5}, 5, "Passed"),
        ({"max_relative_gap": 0.4}, 5, "UNDECIDED"),
        ({"max_relative_gap": 0.3}, 5, "FAILED"),
        ({"baseline": []}, 8, "UNDECIDED"),
    ],
)
def test_a_gate_passes_only_whatever_the_optimum_is(gate, answer, verdict):
    (found,) = Gates(**gate).apply([outcome := judged(choice(8, 10), answer)])
    assert found.verdict == verdict
    assert found.passed == (not outcome.violations) == (verdict == "Passed")


def test_a_baseline_needs_no_proof():
    earlier = judged(instance := choice(5, 10), 8)
    now = [judged(instance, answer, earlier) for answer in (5, 8, 9)]
    assert [next(Gates(baseline=[earlier]).apply([it])).passed for it in now] == [False, True, True]
    assert now[0].status == "suboptimal"


@pytest.mark.parametrize("name", ["v1-suite/baseline.json", "baselines/v2.json"])
@pytest.mark.parametrize("proven", [True, False])
def test_the_kept_baselines_hold_with_or_without_proofs(name, proven):
    suite = [exactml.read(path) for path in sorted(SAMPLES.glob("v1-suite/bern*"))]
    if not proven:
        suite = [Instance.of(it.problem).with_result(BestKnown(**vars(it.optimum), bound=-1)) for it in suite]
    report = exactml.check(suite, lambda problem: range(problem.k), baseline=SAMPLES / name)
    assert report.passed and [it.over_baseline for it in report.instances] == [0, 0]


@pytest.mark.parametrize("suffix", ["json", "npz"])
def test_the_kept_frozen_graph_and_its_baseline_hold(suffix):
    path = SAMPLES.parents[1] / f"formats/samples/v2-best-known.{suffix}"
    assert exactml.read(path).optimum is None and exactml.read(path).best_known.bound == 1
    report = exactml.check(path, lambda problem: [0, 2, 4], baseline=SAMPLES / "baselines/v3.json")
    for each in (report, Report.load(SAMPLES / "baselines/v3.json")):
        assert each.passed and each.instances[0].gap_range == (2, 5)


def test_the_reference_stops_at_its_limit_and_nothing_passes_as_proven():
    exactml.write(Instance.of(problem := hard()), "g.npz")
    run("freeze g.npz --time-limit 0 -o best.json")
    Path("best").write_text(json.dumps(exactml.read("best.json").best_known.members))
    result = run("check best.json --command 'cat best' --junit junit.xml")
    assert result.exit_code == 3 and "UNDECIDED all-optimal: 0 of 1" in result.stdout
    assert ElementTree.parse("junit.xml").find("testsuite").get("failures") == "2"
    with pytest.raises(AssertionError, match="the optimum is not proven"):
        assert_optimal(problem, "kernighan-lin", reference_time_limit=0)


@pytest.mark.parametrize(
    "edit",
    [
        lambda it: it["best_known"].update(bound=8),
        lambda it: it["best_known"].update(members=[9], objective=9),
        lambda it: it["data"]["diagonal"].__setitem__(0, -3),
        lambda it: it.update(
            optimum={key: value for key, value in it.pop("best_known").items() if key != "bound"}
        ),
    ],
)
def test_an_edit_drops_the_best_known_answer(edit):
    exactml.write(choice(8, 10), path := Path("it.json"))
    assert exactml.read(path).best_known == BestKnown([8], 8, 10)
    assert exactml.read(path, k=2).best_known is None
    document = json.loads(path.read_text())
    assert document["version"] == 2 and "optimum" not in document
    edit(document)
    path.write_text(json.dumps(document))
    it = judged(exactml.read(path), 10)
    assert (exactml.read(path).best_known, it.optimum_source) == (None, "stale")


def test_freezing_again_loses_nothing():
    assert choice(8, 12).with_result(BestKnown([5], 5, 11)).best_known == BestKnown([8], 8, 11)
    assert choice(8, 11).with_result(BestKnown([9], 9, 12)).best_known == BestKnown([9], 9, 11)
    assert choice(8, 10).with_result(BestKnown([10], 10, 12)).optimum.members == [10]
    exactml.write(instance := Instance.of(hard()), "g.npz")
    assert run("freeze g.npz --time-limit 0 -o it.npz").exit_code == 3
    first = exactml.read("it.npz").best_known
    exactml.write(instance.with_result(replace(first, bound=first.bound + 500)), "it.npz")
    assert run("freeze g.npz --time-limit 0 -o it.npz").exit_code == 3
    second = exactml.read("it.npz").best_known
    assert second.objective <= first.objective and second.bound == first.bound + 500


def test_freeze_stores_a_proof_and_replaces_no_other_file(monkeypatch):
    Path("g.csv").write_text("a,b,3\nb,c,1\n")
    Path("mine.json").write_text("[1]")
    assert run("freeze g.csv --k 2 -o it.json").exit_code == 0
    assert json.loads(frozen := Path("it.json").read_text())["version"] == 1
    monkeypatch.setattr(Instance, "solve", None)
    assert run("freeze g.csv --k 2 -o it.json").exit_code == 0
    assert run("check it.json --command 'echo a b'").exit_code == 0
    for rest in (
        "g.csv --k 2 -o mine.json",
        "g.csv --k 1 -o it.json",
        "it.json -o it.json",
        "it.json -o a.gml",
    ):
        assert run(f"freeze {rest}").exit_code == 2
    assert (Path("it.json").read_text(), Path("mine.json").read_text()) == (frozen, "[1]")


@pytest.mark.parametrize("reached", [0, 1])
def test_ctrl_c_keeps_a_report_that_never_passes(reached, monkeypatch):
    for name in "ab":
        Path(f"{name}.csv").write_text("a,b,3\nb,c,1\n")
    command = "check a.csv b.csv --k 2 --command 'echo a b'"
    assert run(f"{command} -o whole.json").exit_code == 0
    solve, calls = Instance.solve, []

    def interrupted(self, **options):
        calls.append(None)
        if len(calls) > reached:
            calls.clear()
            raise KeyboardInterrupt
        return solve(self, **options)

    monkeypatch.setattr(Instance, "solve", interrupted)
    result = run(f"{command} -o part.json --junit junit.xml")
    assert result.exit_code == 130 and f"FAILED complete: interrupted after {reached} of 2" in result.stdout
    saved = json.loads(Path("part.json").read_text())
    assert (saved["passed"], saved["complete"], saved["optimal_rate"]) == (False, False, reached / 2)
    assert (len(saved["instances"]), len(saved["unchecked"])) == (reached, 2 - reached)
    assert ElementTree.parse("junit.xml").find("testsuite").get("failures") == str(3 - reached)
    assert "the baseline is incomplete" in run(f"{command} --baseline part.json").stderr
    run(f"{command} -o whole.json")
    assert Report.load("whole.json").passed and not Report.load("incomplete-whole.json").complete
    with pytest.raises(KeyboardInterrupt) as caught:
        assert_optimal([Subset(nx.path_graph("abc"), 2)] * 2, command="echo a b")
    assert len(caught.value.report.instances) == reached
