"""A folder takes more trials only from the estimator that gave its earlier ones."""

import json
import shutil
import time
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import exactml
from exactml import InputError
from exactml.experiments.sweeps import Sweep, Trial, replay
from tests.commands import app

SAMPLES = Path(__file__).parents[1] / "samples"
SMALL = {"n": 12, "k": 4, "signal": [0.3, 0.6], "q": 0.2, "workers": 1}


def run(function, folder, trials=3, **more):
    estimators = {"own": function}
    return exactml.sweep(
        "bernoulli-subgraph", **SMALL, estimators=estimators, trials=trials, output=folder, **more
    )


def heaviest(model, data):
    return data.sum(axis=1).argsort(kind="stable")[-model.k :]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_an_edit_in_another_module_is_refused_and_a_harmless_one_is_not(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.syspath_prepend(tmp_path)

    def rows(model, data):
        import sweep_knobs

        return heaviest(model, sweep_knobs.SIGN * data)

    knobs, folder = tmp_path / "sweep_knobs.py", tmp_path / "out"
    knobs.write_text("SIGN = 1")
    run(rows, folder)
    knobs.write_text("SIGN = -1")
    before = contents(folder)
    for trials in (3, 5):  # finished, and to be extended
        with pytest.raises(InputError, match=r"own has changed.*seed \d+ it now gives another answer"):
            run(rows, folder, trials)
    assert contents(folder) == before
    knobs.write_text("SIGN = 2")
    assert len(run(rows, folder, 5).trials) == 10


def test_another_answer_with_the_same_score_is_refused(tmp_path):
    def outsider(index):
        def guess(model, data):
            return [planted[data.tobytes()][index]]

        return guess

    first = run(heaviest, None, 1)
    instances = map(first.instance, first.trials)
    planted = {it.data.tobytes(): it.planted for it in instances}
    scores = [[it.hamming for it in run(outsider(i), tmp_path / str(i), 1).trials] for i in (0, 1)]
    assert scores[0] == scores[1]
    with pytest.raises(InputError, match="another answer"):
        run(outsider(1), tmp_path / "0", 1)


def test_an_estimator_that_uses_the_seeded_generators_resumes(tmp_path):
    def guess(model, data):
        return np.random.permutation(model.n)[: model.k]  # noqa: NPY002

    run(guess, tmp_path)
    assert len(run(guess, tmp_path, 4).trials) == 8


def test_an_estimator_that_does_not_repeat_resumes_on_the_users_word(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("dice.py").write_text(
        "import numpy\ndef roll(model, data): return numpy.random.default_rng().permutation(40)[:20]"
    )

    def sweep(flags):
        command = "sweep gaussian-sbm --n 40 --signal 1 --estimators dice.py:roll --workers 1 -o out"
        return CliRunner().invoke(app, f"{command} {flags}")

    assert sweep("--trials 2").exit_code == 0
    refused = sweep("--trials 3")
    assert refused.exit_code == 2 and "--unchanged roll" in " ".join(refused.stderr.split())
    assert sweep("--trials 3 --unchanged other").exit_code == 2
    assert sweep("--trials 3 --unchanged roll").exit_code == 0
    assert len(Sweep.load("out").trials) == 3


def test_an_edit_that_hangs_or_fails_adds_nothing(tmp_path, monkeypatch):
    run(heaviest, tmp_path, 1)
    before = contents(tmp_path)
    with pytest.raises(InputError, match="ZeroDivisionError"):
        run(lambda *_: 1 / 0, tmp_path)
    monkeypatch.setattr(replay, "_SLOWDOWN", 0)
    monkeypatch.setattr(replay, "_GRACE_SECONDS", 0)
    with pytest.raises(InputError, match="far past the time limit"):
        run(lambda *_: time.sleep(600), tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(("seconds", "count"), [(50, 4), (1, 10), (0, 200)])
def test_replays_cover_every_point_and_outcome_within_a_budget(seconds, count):
    plan = Sweep.load(SAMPLES / "v1-sweep-function").plan
    trials = [
        Trial(n=12, k=4, signal=signal, trial=index, estimator=name, seed=0, seconds=seconds, **outcome)
        for signal in (0.3, 0.6)
        for name in ("own", "mle")
        for index, outcome in enumerate([{}, *[{"exact": 0, "hamming": 2}] * 300, {"exact": 1, "hamming": 0}])
    ]
    chosen = replay.witnesses(Sweep.of(plan, trials), ())
    assert len(chosen) == count
    assert {(it.estimator, it.signal, it.exact) for it in chosen} == {
        ("own", signal, exact) for signal in (0.3, 0.6) for exact in (0, 1)
    }


@pytest.mark.parametrize("sample", ["v1-sweep-function", "v2-sweep", "v3-sweep"])
def test_a_kept_folder_resumes_with_its_own_function_alone(sample, tmp_path):
    folder = shutil.copytree(SAMPLES / sample, tmp_path / "old")
    old = Sweep.load(folder)
    assert len(old.trials) == 6 and old.instance(old.trials[0]).model.n == 12
    with pytest.raises(InputError, match="own has changed"):
        run(lambda model, data: heaviest(model, -data), folder, 4)
    with pytest.raises(InputError, match="own has changed"):
        run("degree", folder, 4)
    assert (folder / "sweep.json").read_bytes() == (SAMPLES / sample / "sweep.json").read_bytes()
    extended = run(heaviest, folder, 4)
    assert [it for it in extended.trials if it.trial < 3] == old.trials and len(extended.trials) == 8
    stored = json.loads((folder / "sweep.json").read_text())
    assert (stored["version"], stored["methods"]) == (3, {"own": "function"})
