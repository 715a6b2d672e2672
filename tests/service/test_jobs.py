import sys

import numpy as np
import psutil
import pytest

from exactml import Instance, Subset
from exactml.service import schemas
from tests.service.running import EDGES, Server, body, easy, endless, gone, until

linux = pytest.mark.skipif(sys.platform != "linux", reason="inspects the workers through /proc")


def test_a_job_shows_progress_and_keeps_its_best_answer_when_stopped(server):
    instance = endless()
    progress = server.progress(id := server.submit(instance))
    assert progress["bound"] < progress["objective"]
    assert server.job(id)["state"] == "running"
    job = server.stop(id)
    answer = schemas.Job(**job).answer
    assert (job["state"], answer.status) == ("stopped", "interrupted")
    assert instance.problem.objective(answer.members) == answer.objective <= progress["objective"]
    assert server.stop(id) == job
    assert server.post("solve", body(instance), time_limit=0).json()["status"] == "time_limit"


def test_a_busy_server_still_answers_and_says_when_it_is_full(server):
    known = server.post("solve", EDGES, k=3, time_limit="inf").text
    blocker, dropped, kept = (server.submit(instance) for instance in (endless(), easy(10), easy(11)))
    assert server.load() == (1, 2)
    for route in ("jobs", "solve"):
        refused = server.post(route, body(easy(12)))
        assert (refused.status_code, refused.headers["Retry-After"]) == (429, "1")
    assert server.post("solve", EDGES, k=3).text == known
    assert server.post("jobs", EDGES, k=9).status_code == 422
    assert server.get("thresholds", model="gaussian-sbm", n=100).is_success
    assert [job["id"] for job in server.get("jobs", state="queued").json()["jobs"]] == [kept, dropped]
    stopped = server.stop(dropped)
    assert (stopped["state"], stopped["started"], stopped["answer"]) == ("stopped", None, None)
    server.stop(blocker)
    assert server.finished(kept)["answer"]["members"] == easy(11).solve().members


def test_pages_list_each_job_once_and_newest_first(server):
    ids = [server.finished(server.submit(easy(seed)))["id"] for seed in range(5)]
    pages = [server.get("jobs", limit=2).json()]
    while pages[-1]["next"] is not None:
        pages.append(server.get("jobs", limit=2, before=pages[-1]["next"]).json())
    listed = [job.id for page in pages for job in schemas.Page(**page).jobs]
    assert listed[:5] == ids[::-1]
    assert listed == [job["id"] for job in server.get("jobs", limit=500).json()["jobs"]]


def test_a_job_that_nobody_asks_about_can_stop_itself(server):
    id = server.submit(endless(), abandon_after=0.1)
    until(lambda: server.load() == (0, 0))
    assert server.finished(id)["state"] == "stopped"


def test_a_caller_who_hangs_up_frees_the_worker(server):
    content = body(endless())
    with server.connect() as connection:
        head = f"POST /v1/solve?time_limit=inf HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(content)}"
        connection.sendall(head.encode() + b"\r\n\r\n" + content)
        until(lambda: server.load() == (1, 0))
        waiting = server.submit(easy(20))
        assert server.job(waiting)["state"] == "queued"
    assert server.finished(waiting)["state"] == "done"


@linux
def test_a_worker_that_dies_fails_only_its_own_job(server):
    doomed, waiting = server.submit(endless()), server.submit(easy(21))
    server.progress(doomed)
    server.solver().kill()
    job = server.finished(doomed)
    assert (job["state"], job["answer"]) == ("failed", None)
    assert "signal 9" in job["error"]
    assert server.finished(waiting)["answer"]["status"] == "optimal"


@linux
def test_a_worker_that_runs_out_of_memory_is_replaced(tmp_path):
    with Server(tmp_path) as server:
        server.finished(server.submit(easy()))
        worker = server.solver()
        worker.rlimit(psutil.RLIMIT_AS, (worker.memory_info().vms + (20 << 20),) * 2)
        large = Instance.of(Subset(np.eye(4000, k=1) + np.eye(4000, k=-1), 2))
        assert server.finished(server.submit(large))["error"] == "the worker ran out of memory"
        assert server.finished(server.submit(easy(1)))["state"] == "done"
        assert gone(worker)


def test_accepted_jobs_survive_both_a_kill_and_a_shutdown(tmp_path):
    with Server(tmp_path, "--max-wait=0.1") as server:
        done = server.finished(server.submit(easy()))
        running, queued = server.submit(endless()), server.submit(easy(1), top=2)
        server.progress(running)
        assert "no worker came free" in server.post("solve", EDGES, k=2).json()["detail"]
        workers = server.workers()
        server.process.kill()
    assert len(workers) == 3
    until(lambda: all(map(gone, workers)))

    with Server(tmp_path, "--max-queue=0") as server:
        server.progress(running)
        for worker in server.workers():  # as a service manager does
            worker.terminate()
    assert server.process.returncode == 0

    with Server(tmp_path) as server:
        assert server.job(done["id"]) == done
        assert server.post("solve", body(easy())).headers["Exactml-Cache"] == "hit"
        server.progress(running)
        assert server.stop(running)["answer"]["status"] == "interrupted"
        answer = server.finished(queued)["answer"]
        assert (answer["members"], len(answer["solutions"])) == (easy(1).solve().members, 2)
