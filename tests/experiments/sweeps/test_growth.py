"""A folder takes more points, estimators and time, and runs nothing twice."""

import csv
import json
import shutil
import time
from pathlib import Path

import msgspec
import pytest

import exactml
from exactml import Gaussian, InputError, TwoCommunities
from exactml.experiments.sweeps import Sweep

SAMPLES = Path(__file__).parents[1] / "samples"


def untimed(trials):
    return [msgspec.structs.replace(trial, seconds=0) for trial in trials]


def lines(folder):
    return (folder / "trials.jsonl").read_text().splitlines()


def test_a_grown_folder_equals_one_run_at_once(tmp_path):
    def run(folder, **settings):
        return exactml.sweep("gaussian-sbm", **settings, workers=1, output=tmp_path / folder)

    run("grown", n=16, signal=1, missing=0.5, estimators="spectral", trials=2)
    part = run("grown", n=12, signal=[0.2, 1], missing=0.5, estimators="degree", trials=5)
    assert [(row.n, row.estimator) for row in part.summary] == [(12, "degree")] * 2
    table = csv.DictReader((tmp_path / "grown" / "summary.csv").read_text().splitlines())
    assert [(it["n"], it["trials"], it["missing"]) for it in table] == [
        *[("12", "5", "0.5")] * 2,
        ("16", "2", "0.5"),
    ]
    everything = {"n": [12, 16], "signal": [0.2, 1], "missing": [0, 0.5], "estimators": "degree,spectral"}
    grown, once = (run(folder, **everything, trials=5) for folder in ("grown", "once"))
    assert untimed(grown.trials) == untimed(once.trials) and grown.crossings == once.crossings
    assert len(lines(tmp_path / "grown")) == len(once.trials) == 80
    assert Sweep.load(tmp_path / "grown").plan == Sweep.load(tmp_path / "once").plan

    turned = run("grown", **everything, trials=5, axis="missing")
    assert Sweep.load(tmp_path / "grown").crossings == turned.crossings != grown.crossings


def test_a_longer_limit_runs_again_only_what_ran_out_of_time(tmp_path):
    def slow_if_large(model, data):
        time.sleep(600 * (model.n > 12 and not (tmp_path / "quick").exists()))
        return range(model.k)

    def run(folder, limit):
        settings = {"n": [12, 14], "signal": 1, "trials": 1, "estimators": slow_if_large, "workers": 1}
        return exactml.sweep("gaussian-sbm", **settings, time_limit=limit, output=folder)

    first = run(folder := tmp_path / "out", 1)
    assert [(it.exact is None, it.time_limit) for it in first.trials] == [(False, None), (True, 1)]
    (tmp_path / "quick").touch()
    assert run(folder, 1).trials == first.trials
    longer = run(folder, None)
    assert untimed(longer.trials) == untimed(run(None, None).trials)
    assert len(lines(folder)) == 3 and Sweep.load(folder).trials == longer.trials


def test_an_old_folder_grows_along_a_parameter_that_its_trials_do_not_state(tmp_path):
    folder = shutil.copytree(SAMPLES / "v1-sweep", tmp_path / "old")
    *kept, last = lines(folder)
    stopped = json.dumps(json.loads(last) | {"exact": None, "hamming": None})
    (folder / "trials.jsonl").write_text("\n".join([*kept, stopped, ""]))
    settings = {"n": 12, "k": 4, "signal": "0.3,0.6", "estimators": "mle,degree", "trials": 2, "workers": 1}
    wider = exactml.sweep("bernoulli-subgraph", **settings, q=[0.1, 0.2], output=folder)
    assert len(lines(folder)) == 16 and sum(row.unresolved for row in wider.summary) == 1
    exactml.sweep("bernoulli-subgraph", **settings, q=0.1, time_limit=99, output=folder)
    exactml.sweep("bernoulli-subgraph", **settings, q=0.2, time_limit=99, output=folder)
    assert lines(folder)[:7] == kept and len(lines(folder)) == 17
    fresh = exactml.sweep("bernoulli-subgraph", **settings, q=[0.1, 0.2])
    found, expected = (
        [(it.key, it.seed, it.checksum, it.exact, it.hamming) for it in result.trials]
        for result in (Sweep.load(folder), fresh)
    )
    assert found == expected


def test_a_model_objects_folder_grows_but_takes_no_other_q_or_k(tmp_path):
    def run(n, mean, k=None):
        model = TwoCommunities(n, Gaussian(1), Gaussian(mean), k=k)
        return exactml.sweep(model, signal=1, trials=1, estimators="degree", workers=1, output=tmp_path)

    run(12, 0)
    with pytest.raises(InputError, match=r"outside is \(family 'gaussian', mean 0.0, sd 1.0\), not .* -1.0"):
        run(12, -1)
    with pytest.raises(InputError, match="k is not given, not 4"):
        run(12, 0, k=4)
    run(14, 0)
    assert [row.n for row in Sweep.load(tmp_path).summary] == [12, 14]


def test_quick_trials_that_overtook_a_running_one_are_kept_but_not_counted(tmp_path):
    settings = {"n": 12, "signal": 1, "trials": 6, "estimators": "degree", "workers": 1, "output": tmp_path}
    whole = exactml.sweep("gaussian-sbm", **settings)
    ended = [line for line in lines(tmp_path) if json.loads(line)["trial"] != 2]
    (tmp_path / "trials.jsonl").write_text("\n".join([*ended, ""]))
    stopped = Sweep.load(tmp_path)
    assert (len(stopped.trials), stopped.summary[0].trials) == (5, 2)
    assert untimed(exactml.sweep("gaussian-sbm", **settings).trials) == untimed(whole.trials)
    assert len(lines(tmp_path)) == 6


def test_a_run_of_some_estimators_keeps_the_order_of_all(tmp_path):
    for signal, estimators in ((1, ["degree", "spectral"]), (2, ["degree"])):
        exactml.sweep(
            "gaussian-sbm", n=10, signal=signal, trials=1, estimators=estimators, workers=1, output=tmp_path
        )
    assert Sweep.load(tmp_path).plan.settings.estimators == ["degree", "spectral"]
