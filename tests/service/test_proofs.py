import asyncio
import shutil
import sqlite3
from contextlib import closing

import networkx as nx
import pytest
from typer.testing import CliRunner

import exactml
from exactml import Client, InputError, MaxCut, Partition
from exactml.service import tasks
from exactml.service.channel import Channel
from exactml.service.limits import Limits
from exactml.service.store import Store, now
from tests.commands import app
from tests.service.running import EDGES, SAMPLE, body, easy, endless, linux


@pytest.mark.parametrize(
    "problem",
    [easy(7).problem, MaxCut(nx.cycle_graph("abcde")), Partition(nx.ring_of_cliques(3, 4), 3)],
    ids=repr,
)
def test_the_client_saves_a_proof_even_of_a_known_answer(server, tmp_path, problem):
    with Client(server.url) as client:
        known, result = client.solve(problem), client.solve(problem, proof=tmp_path / "a.proof")
    verdict = exactml.verify(problem, tmp_path / "a.proof")
    assert (verdict.status, verdict.objective, verdict.members) == (
        "optimal",
        known.objective,
        result.members,
    )
    assert not list((server.data / "exactml.live").glob("*.proof"))


@pytest.mark.parametrize("queued", [False, True])
def test_a_stopped_job_proves_its_bound(server, tmp_path, queued):
    problem, seen = endless().problem, []
    if queued:
        server.progress(server.submit(endless()))
    with Client(server.url) as client:
        result = client.solve(
            problem, proof=tmp_path / "a.proof", on_progress=seen.append, stop=lambda: queued or len(seen) > 1
        )
    verdict = exactml.verify(problem, tmp_path / "a.proof")
    assert (result.status, verdict.status, verdict.members) == ("interrupted", "bounded", result.members)


def test_the_command_line_fetches_a_proof(server, tmp_path):
    exactml.write(easy(), file := tmp_path / "a.json")
    words = ["solve", str(file), "--server", server.url, "--proof", f"{file}.proof"]
    assert CliRunner().invoke(app, words, catch_exceptions=False).exit_code == 0
    assert exactml.verify(easy().problem, f"{file}.proof").status == "optimal"


def test_the_client_replaces_nothing_but_a_proof(server, tmp_path):
    (path := tmp_path / "notes").write_text("mine")
    with Client(server.url) as client, pytest.raises(InputError, match="would be lost"):
        client.solve(easy().problem, proof=path)
    assert path.read_text() == "mine"


def test_a_caller_names_no_path_and_asks_for_no_proof_that_cannot_be(server, tmp_path):
    for route, query, cause in [
        ("jobs", {"proof": str(tmp_path / "a.proof")}, "valid boolean"),
        ("solve", {"proof": str(tmp_path / "a.proof")}, "no parameter proof"),
        ("jobs", {"proof": True, "top": 2}, "not with top"),
        ("jobs", {"proof": True, "engine": "cpsat"}, "engine=cpsat"),
    ]:
        response = server.post(route, EDGES, k=2, **query)
        assert response.status_code == 422 and cause in response.json()["detail"]
    assert not list(tmp_path.iterdir())


def test_a_job_without_a_proof_says_why(server):
    done = server.finished(server.submit(easy()))["id"]
    for id, cause in (
        (done, "proof=true"),
        (server.submit(endless(), proof=True), "not finished"),
        ("0", "no job"),
    ):
        response = server.get(f"jobs/{id}/proof")
        assert response.status_code == 404 and cause in response.json()["detail"]


def test_a_proof_that_is_too_long_does_not_cost_the_answer(tmp_path):
    task = tasks.Task(body(easy()), {"start": None, "proof": True}, "", "")
    outcome = tasks.run(task, Channel(tmp_path), Limits(max_proofs_mib=1e-5))
    assert (outcome.status, outcome.proof) == ("optimal", None) and "at most 11" in outcome.error


@linux
def test_a_worker_cannot_fill_the_disk(tmp_path):
    with pytest.raises(OSError, match="too large"), tasks.files_within(1000):
        (tmp_path / "a").write_bytes(bytes(1001))
    assert (tmp_path / "a").write_bytes(bytes(1001)) == 1001


def test_proofs_go_when_newer_ones_need_the_room_and_with_their_jobs(tmp_path):
    async def kept(store):
        found = []
        for id, size in zip("abcdef", (500, 400, 300, 0, 0, 1), strict=True):
            await store.add(id, tasks.Task(b"", {}, "", ""), None)
            await store.update(id, {"state": "done", "finished": now(), "proof": bytes(size)})
            found.append("".join([each for each in "abcdef" if await store.proof(each)]))
        return found

    with closing(Store(tmp_path / "a.sqlite", Limits(max_jobs=3, max_proofs_mib=1000 / 2**20))) as store:
        assert asyncio.run(kept(store)) == ["a", "ab", "bc", "bc", "c", "f"]


def test_a_database_of_version_2_opens_with_its_proof_and_its_fit(tmp_path):
    path = tmp_path / "a.sqlite"
    with closing(sqlite3.connect(shutil.copy(SAMPLE.with_name("v2.sqlite"), path))) as db:
        proven, _, queued = (id for (id,) in db.execute("SELECT id FROM jobs ORDER BY number"))
    with closing(Store(path, Limits())) as store:
        (tmp_path / "a.proof").write_bytes(asyncio.run(store.proof(proven)))
        fitted = tasks.run(asyncio.run(store.task(queued)), Channel(tmp_path), Limits())
    (tmp_path / "edges.csv").write_bytes(EDGES)
    assert (
        exactml.verify(exactml.read(tmp_path / "edges.csv", k=2).problem, tmp_path / "a.proof").objective == 3
    )
    assert '"members": ["Bob", "Cy"]' in fitted.answer
