import csv
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import msgspec
import numpy as np
import pytest
from filelock import FileLock

import exactml
from exactml import Gaussian, InputError, TwoCommunities
from exactml.experiments.sweeps import Sweep, figures
from exactml.experiments.sweeps.plan import numbers

SAMPLE = Path(__file__).parents[1] / "samples" / "v1-sweep"
SMALL = {"n": 24, "signal": [0.3, 1.5], "estimators": "spectral", "workers": 1}
NEW = ("planted", "answer", "overlap")  # what version 1 lacks
write_figures = figures.write_figures


def untimed(result, *unknown):
    return [msgspec.structs.replace(trial, **dict.fromkeys(("seconds", *unknown))) for trial in result.trials]


def test_the_rates_at_n_100_are_those_of_an_independent_solver():
    result = exactml.sweep("gaussian-sbm", n=100, snr="0.6:1:0.2", trials=100, planted_only=True, workers=1)
    for row, known in zip(result.summary, (0.62, 0.89, 0.97), strict=True):
        assert row.ci_low < known < row.ci_high
        assert row.unresolved == 0


def test_estimators_share_instances_that_can_be_rebuilt(tmp_path):
    def first_half(model, data):
        return np.argsort(data[0] + 9 * (np.arange(model.n) == 0))[model.k :]

    estimators = {"=row": first_half, "sdp": "sdp", "mle": "mle"}
    result = exactml.sweep("gaussian-sbm", **SMALL | {"estimators": estimators}, trials=8, output=tmp_path)
    assert len({(trial.seed, trial.checksum) for trial in result.trials}) == 16
    for trial in Sweep.load(tmp_path).trials:
        instance = result.instance(trial)
        members = exactml.estimate(instance.model, instance, estimators[trial.estimator]).members
        assert exactml.score(instance, members).hamming == trial.hamming
    rows = {
        (row["estimator"], row["signal"]): row for row in csv.DictReader((tmp_path / "summary.csv").open())
    }
    assert float(rows["'=row", "1.5"]["ci_high"]) < float(rows["mle", "1.5"]["ci_low"])
    assert float(rows["sdp", "0.3"]["tight_rate"]) <= float(rows["sdp", "0.3"]["exact_rate"])
    assert float(rows["sdp", "1.5"]["tight_rate"]) > 0.5 and rows["mle", "1.5"]["tight_rate"] == ""
    with pytest.raises(InputError, match="other data"):
        result.instance(msgspec.structs.replace(trial, checksum=1))


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_sweep_resumes_to_the_results_of_an_unbroken_one(stop, tmp_path):
    command = "sweep gaussian-sbm --n 24 --signal 0.3,1.5 --estimators spectral --workers 1 --trials 99999 -o"
    log = tmp_path / "trials.jsonl"
    with subprocess.Popen(
        [sys.executable, "-m", "exactml", *command.split(), tmp_path], stderr=subprocess.PIPE
    ) as run:
        while not log.exists() or log.stat().st_size < 2000:
            assert run.poll() is None
            time.sleep(0.01)
        run.send_signal(stop)
        said = run.stderr.read()
    assert (run.returncode, b"resumes" in said) == ((130, True) if stop == signal.SIGINT else (-9, False))
    kept = log.read_bytes()
    log.write_bytes(kept + b'{"n":24,"k"')
    trials = kept.count(b"\n") // 2 + 20
    resumed = exactml.sweep("gaussian-sbm", **SMALL, trials=trials, output=tmp_path)
    assert log.read_bytes().startswith(kept) and log.read_bytes().count(b"\n") == 2 * trials
    unbroken = exactml.sweep(
        "gaussian-sbm", **SMALL | {"workers": 2, "signal": [1.5, 0.1 + 0.2]}, trials=trials
    )
    assert untimed(resumed) == untimed(unbroken)


def test_a_version_1_folder_opens_and_extends(tmp_path):
    folder = shutil.copytree(SAMPLE, tmp_path / "old")
    old = Sweep.load(folder)
    assert [(row.trials, row.estimator) for row in old.summary] == [(2, "mle"), (2, "degree")] * 2
    settings = {"n": 12, "k": 4, "signal": "0.3,0.6", "q": 0.2, "estimators": "mle,degree", "workers": 1}
    extended = exactml.sweep("bernoulli-subgraph", **settings, trials=3, output=folder)
    assert [trial for trial in extended.trials if trial.trial < 2] == old.trials
    fresh = exactml.sweep("bernoulli-subgraph", **settings, trials=3)
    assert untimed(fresh, *NEW) == untimed(extended, *NEW)
    assert exactml.sweep("bernoulli-subgraph", **settings, trials=2, output=folder).trials == old.trials
    assert len(Sweep.load(folder).trials) == 12


def test_nothing_else_is_mixed_into_a_folder(tmp_path):
    def run(folder=tmp_path, **changes):
        estimators = {"own": lambda model, data: range(model.k)}
        return exactml.sweep(
            "gaussian-sbm", **SMALL | {"estimators": estimators} | changes, trials=1, output=folder
        )

    first = run()
    files = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert run().trials == first.trials
    for change, message in (
        ({"seed": 1}, "whose seed is 0, not 1; give the same, or choose another folder"),
        ({"time_limit": 1}, "can only grow; give at least `time_limit=60`"),
        ({"sd": 2}, "without `sd`"),
        ({"signal": None, "snr": 1}, r"with `signal` \(0.3, 1.5\)"),
        ({"estimators": "mle", "planted_only": True}, "planted-only is off, not on"),
        ({"estimators": {"own": "degree"}}, "own has changed"),
    ):
        with pytest.raises(InputError, match=message):
            run(**change)
    with pytest.raises(InputError, match="of gaussian-sbm, not of poisson-sbm"):
        exactml.sweep("poisson-sbm", **SMALL, output=tmp_path)
    with FileLock(tmp_path / ".lock"), pytest.raises(InputError, match="another sweep is running"):
        run()
    assert files == {path: path.read_bytes() for path in files}
    (tmp_path / "sweep.json").write_text('{"format": "exactml-sweep", "version": 4}')
    with pytest.raises(InputError, match="upgrade"):
        run()
    (tmp_path / "sweep.json").unlink()
    with pytest.raises(InputError, match="would be lost"):
        run()


def test_a_hang_is_unresolved():
    hanging = {"estimators": lambda *_: time.sleep(600), "signal": 1}
    (hung,) = exactml.sweep("gaussian-sbm", **SMALL | hanging, trials=1, time_limit=0).summary
    assert (hung.trials, hung.unresolved, hung.ci_low, hung.ci_high) == (1, 1, 0, 1)


def test_a_killed_worker_costs_nothing(tmp_path):
    def troubled(model, data):
        if not (marker := tmp_path / "died").exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return range(model.k)

    result = exactml.sweep("gaussian-sbm", **SMALL | {"estimators": troubled}, trials=1, time_limit=None)
    assert [row.unresolved for row in result.summary] == [0, 0] and (tmp_path / "died").exists()


def test_an_estimators_error_names_the_instance_and_can_be_mended(tmp_path):
    with pytest.raises(InputError, match=r"own failed at n = 24.*seed \d+: ZeroDivisionError.*, line "):
        exactml.sweep("gaussian-sbm", **SMALL | {"estimators": {"own": lambda *_: 1 / 0}}, output=tmp_path)
    mended = {"estimators": {"own": lambda *_: [0]}}
    assert len(exactml.sweep("gaussian-sbm", **SMALL | mended, trials=1, output=tmp_path).trials) == 2


def test_a_phase_diagram_has_the_papers_boundary(tmp_path):
    result = exactml.sweep(
        "gaussian-subgraph", n=40, fraction=[0.1, 0.5], snr=[1, 9], trials=3, estimators="degree"
    )
    (axes, _) = figures.phase_figure(result).axes
    ks, boundary = axes.lines[0].get_data()
    exact = 40 * (np.sqrt(2 * np.log(40)) + np.sqrt(2 * np.log(ks))) ** 2 / (8 * np.log(40) * ks)
    weak = 40 * 4 * np.log(40 / ks) / (8 * np.log(40) * (ks - 1))
    assert boundary == pytest.approx(np.maximum(exact, weak))
    assert axes.collections[0].get_array().T.ravel().tolist() == [row.exact_rate for row in result.summary]
    write_figures(result, tmp_path)
    starts = {path.name: path.read_bytes()[1:4].lower() for path in tmp_path.iterdir()}
    assert starts == {
        f"{name}.{form}": form.encode()
        for name in ("recovery", "phase", "overlap", "hamming")
        for form in ("png", "pdf")
    }


def test_a_model_is_a_template_and_k_may_be_the_axis():
    down = exactml.sweep(
        TwoCommunities(20, Gaussian(-1, 2), Gaussian(0, 2)), signal=3, trials=2, estimators="spectral"
    )
    assert down.instance(down.trials[0]).model.inside.mean < -1 and down.summary[0].exact_rate == 1
    cliques = exactml.sweep("planted-clique", n=40, k="3,20", trials=4, estimators="degree", workers=1)
    assert [[row.k for row in rows] for rows in cliques.curves.values()] == [[3, 20]]


def test_a_range_includes_its_end():
    assert numbers("signal", ["0.4:0.7:0.1", "1,0.5", 0.1 * 6]) == [0.4, 0.5, 0.6, 0.7, 1]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"signal": "1:0:0.1"}, "rising range"),
        ({"signal": "0:1:0"}, "rising range"),
        ({"signal": "0:1e99:1e-99"}, "at most 10,000 points"),
        ({"signal": "nan"}, "signal must be between"),
        ({"signal": []}, "no values"),
        ({"signal": None}, "needs signal"),
        ({"snr": 1}, "only one of signal and snr"),
        ({"n": 20.5}, "whole number"),
        ({"n": 20_000}, "10,000"),
        ({"p": 0.5}, "does not take p"),
        ({"axis": "q"}, "must be one of n, signal"),
        ({"weak_ratio": 1}, "only one of signal and weak_ratio"),
        ({"parts": 3, "estimators": "sdp"}, "sdp"),
        ({"trials": 0}, "at least 1"),
        ({"trials": 10**9}, "more than the limit"),
        ({"estimators": "magic"}, "not one of mle"),
        ({"estimators": [lambda *_: [0], lambda *_: [1]]}, "one name"),
        ({"planted_only": True}, "about the MLE"),
        ({"time_limit": -1}, "time limit"),
        ({"scheduler": "tcp://127.0.0.1:1"}, "only one of workers and scheduler"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_written(changes, message, tmp_path):
    with pytest.raises(InputError, match=message):
        exactml.sweep("gaussian-sbm", **SMALL | changes, output=tmp_path / "new")
    assert not list(tmp_path.iterdir())
