"""On a real Dask cluster, of two processes on this machine."""

import json
import os
import signal
import time
from pathlib import Path

import msgspec
import psutil
import pytest
from typer.testing import CliRunner

import exactml
from exactml.parallel import pool
from tests.commands import app

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def address():
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        yield cluster.scheduler_address


def test_files_are_solved_as_they_are_here(address, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.csv").write_text("a,b,3\nb,c,1\n")
    Path("b.csv").write_text("a,b,1\nb,c,4\n")
    run = CliRunner().invoke(
        app, f"solve a.csv absent.csv b.csv --k 2 --top 2 --json -o out.json --scheduler {address}"
    )
    assert run.exit_code == 2 and "absent.csv: cannot read" in run.stderr
    saved = Path("out.json").read_text().splitlines()
    assert sorted(run.stdout.splitlines()) == saved
    assert [(it["members"], it["margin"]) for it in map(json.loads, saved)] == [
        (["a", "b"], 2),
        (["b", "c"], 3),
    ]


def test_leaving_stops_what_is_running(address, tmp_path):
    def hang():
        (tmp_path / str(os.getpid())).touch()
        time.sleep(600)

    deadline = time.monotonic() + 60
    with pool(1, address) as cluster:
        cluster.submit(hang)
        while not (pids := [int(path.name) for path in tmp_path.iterdir()]):
            assert time.monotonic() < deadline
            time.sleep(0.02)
    while psutil.pid_exists(pids[0]):
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_sweep_survives_a_killed_worker_with_the_same_results(address, tmp_path):
    def saboteur(model, data):
        if model.signal > 1 and len(list(tmp_path.iterdir())) == 1:
            (tmp_path / "killed").touch()
            os.kill(os.getppid(), signal.SIGKILL)  # the Dask worker
            time.sleep(60)
        return data[0].argsort()[: model.k]

    def run(**where):
        result = exactml.sweep(
            "gaussian-sbm", n=20, signal=[0.5, 2], trials=15, estimators=[saboteur, "spectral"], **where
        )
        return [msgspec.structs.replace(trial, seconds=0) for trial in result.trials]

    local = run(workers=1)
    (tmp_path / "armed").touch()
    assert run(scheduler=address) == local
    assert (tmp_path / "killed").exists()


def test_a_subclass_samples_and_is_replayed_on_the_cluster(address, tmp_path, monkeypatch):
    def run(mean, trials):
        class Fixed(exactml.Gaussian):
            def draw(self, rng, count):
                return rng.normal(mean, 1, count)

        model = exactml.TwoCommunities(20, Fixed(1), exactml.Gaussian(0))
        return exactml.sweep(
            model, signal=9, trials=trials, estimators="spectral", output=tmp_path, scheduler=address
        )

    monkeypatch.setattr("exactml.experiments.sweeps.figures.write_figures", lambda *_: None)
    assert run(0, 3).summary[0].exact_rate == 0
    with pytest.raises(exactml.InputError, match="other data"):
        run(5, 4)


def test_a_function_is_swept_in_batches_with_the_same_results(address, monkeypatch):
    def own(seed, n, mean):
        return exactml.HiddenCommunity(n, 3, exactml.Gaussian(mean), exactml.Gaussian(0)).sample(seed)

    def run(**where):
        result = exactml.sweep(own, n=8, mean=[1, 2], trials=100, estimators="degree", **where)
        return [msgspec.structs.replace(trial, seconds=0) for trial in result.trials]

    def counting(self, function, calls, *args, **options):
        sizes.append(len(calls))
        return submit(self, function, calls, *args, **options)

    from exactml.parallel.cluster import Cluster

    sizes, submit = [], Cluster.submit
    monkeypatch.setattr(Cluster, "submit", counting)
    monkeypatch.setattr("exactml.experiments.sweeps.dispatch._BATCH_SECONDS", 60)
    assert run(scheduler=address) == run(workers=1)
    assert sum(sizes) == 200 > 4 * len(sizes)


def test_a_worker_without_exactml_is_named(address):
    swap = "from sys import modules as m; m['exactml'], m['hidden'] = m.get('hidden'), m['exactml']"
    with distributed.Client(address, set_as_default=False) as client:
        client.wait_for_workers(2)
        client.run(exec, "import exactml", {})
        client.run(exec, swap, {})
        try:
            with pytest.raises(exactml.InputError, match=r"Dask worker tcp://.* lacks exactml"):
                pool(1, address)
        finally:
            client.run(exec, swap, {})


def test_a_bad_address_is_bad_input():
    with pytest.raises(exactml.InputError, match="an address looks like"):
        pool(1, "")
