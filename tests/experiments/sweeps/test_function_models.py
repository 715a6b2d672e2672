"""Sweeps of a model that is a function of the user's."""

import re
import shlex
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import exactml
from exactml import InputError
from exactml.experiments.sweeps import Sweep, figures, runner
from tests.commands import app

MANUAL = (Path(__file__).parents[3] / "docs" / "sweeps.md").read_text("utf-8")
SOURCE = re.search(r"```python\n(# side.py\n.*?)```", MANUAL, re.DOTALL)[1]
COMMAND = re.search(r"^exactml (sweep side.py.*)", MANUAL, re.MULTILINE)[1]


def noisy(seed, n, noise, sign=1, bonus=0, k=3):
    rng = np.random.default_rng(seed)
    member = rng.permutation(n) < 3
    upper = np.triu(np.outer(member, member) + noise * rng.normal(size=(n, n)), 1)
    problem = exactml.Subset(sign * (upper + upper.T), k, vertex_weights=bonus * np.arange(n))
    return exactml.Instance.of(problem, planted=np.flatnonzero(member))


def run(model=noisy, **more):
    return exactml.sweep(model, **{"n": 9, "noise": [0.01, 3], "trials": 4, "workers": 1} | more)


def test_the_manuals_model_runs_resumes_and_is_refused_once_edited(tmp_path, monkeypatch):
    def command(more=""):
        return CliRunner().invoke(app, shlex.split(f"{COMMAND} --workers 1 {more}"))

    monkeypatch.chdir(tmp_path)
    Path("side.py").write_text(SOURCE)
    first = command()
    assert first.exit_code == 0 and "n = 40, k = 5, hint 0: mle reaches 50% at mu" in first.stdout
    result = Sweep.load("runs/side", "side.py:side_information")
    overlaps = result.to_frame().groupby(["hint", "mu"]).overlap.mean()
    assert overlaps[0, 0.5] < 0.4 < 0.7 < overlaps[3, 0.5] and overlaps[0, 2.5] > 0.9
    assert result.instance(result.trials[0]).problem.k == 5
    (legend,) = figures.overlap_figure(result).legends
    assert [text.get_text() for text in legend.texts] == ["hint = 0", "hint = 3"]

    Path("side.py").write_text(SOURCE.replace("=hint * (y", "=2 * hint * (y"))
    refused = command("--trials 31")
    assert refused.exit_code == 2 and "poses another problem" in " ".join(refused.stderr.split())
    Path("side.py").write_text(SOURCE + "print('a harmless edit')\n")
    assert command("--trials 31").exit_code == 0
    assert len(Path("runs/side/trials.jsonl").read_text().splitlines()) == 310
    for bad in ("--set hint", "--set trials=3", "--set mu=1"):
        assert "--set" in command(bad).stderr


def test_trials_are_scored_by_the_functions_own_problem():
    def heaviest(problem, data):
        return data.sum(axis=1).argsort()[-problem.k :]

    state = np.random.get_state()[1].copy()  # noqa: NPY002
    result = run(estimators=["mle", heaviest])
    assert np.array_equal(np.random.get_state()[1], state)  # noqa: NPY002
    assert len({trial.seed for trial in result.trials}) == 8
    for trial in result.trials:
        instance = noisy(trial.seed, 9, **trial.parameters)
        best = max(combinations(range(9), 3), key=instance.problem.objective)
        found = best if trial.estimator == "mle" else heaviest(instance.problem, instance.data)
        assert trial.hamming == exactml.score(instance, found).hamming
    assert 0.01 < result.crossings[0].crossing < 3  # of a curve that falls


def test_an_edit_is_noticed_at_points_that_are_not_asked_for_again(tmp_path):
    run(output=tmp_path)
    for edit in ({"sign": -1}, {"bonus": 1}, {"k": (2, 3)}):
        with pytest.raises(InputError, match=r"model or numpy has changed.* n = 9, noise"):
            run(partial(noisy, **edit), n=10, output=tmp_path)
    with pytest.raises(InputError, match="is the function 'noisy'"):
        (loaded := Sweep.load(tmp_path)).instance(loaded.trials[0])
    assert len(loaded.trials) == 8


@pytest.mark.parametrize(
    ("model", "more", "message"),
    [
        (noisy, {"noise": None}, "missing 1 required .* 'noise'"),
        (noisy, {"nose": 1}, "unexpected keyword argument 'nose'"),
        (noisy, {"ties": 1}, "cannot be called ties"),
        (noisy, {"sign": object()}, "sign must be numbers"),
        (noisy, {"estimators": "spectral"}, "needs P and Q"),
        (lambda seed, n, noise: noisy(None, n, noise), {}, "different samples for one seed"),
        (lambda seed, n, noise: noisy(seed, 8, noise), {}, "8 vertices, but n is 9"),
        (lambda seed, n, noise: noisy(seed, n, noise).problem, {}, "Instance.of"),
        ("absent.py:model", {}, "cannot read absent.py"),
    ],
)
def test_a_bad_function_is_refused_before_anything_is_written(model, more, message, tmp_path):
    with pytest.raises(InputError, match=message):
        run(model, **more, output=tmp_path / "new")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("more", [{}, {"planted_only": True}, {"time_limit": 0}])
def test_a_planted_set_that_the_problem_rules_out_is_a_failure(more):
    (row,) = run(noise=0.01, k=2, **more).summary
    assert (row.exact_rate, row.unresolved) == (0, 0)


def test_the_solver_is_warmed_up_for_the_functions_family(monkeypatch):
    def pool(count, scheduler, warm):
        warm()
        raise KeyboardInterrupt

    warmed = []
    monkeypatch.setattr(runner, "pool", pool)
    monkeypatch.setattr(runner, "warm_up", lambda *given: warmed.append(given))
    with pytest.raises(KeyboardInterrupt):
        run()
    assert warmed == [("mle", "subset")]
