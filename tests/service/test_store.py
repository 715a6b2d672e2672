import asyncio
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from exactml import InputError
from exactml.service.limits import Limits
from exactml.service.store import Store
from exactml.service.tasks import Task
from tests.service.running import Server

SAMPLE = Path(__file__).parent / "samples" / "v1.sqlite"  # left by a server that was killed; never rewrite it


def test_a_database_of_version_1_opens_and_its_jobs_run(tmp_path):
    shutil.copy(SAMPLE, tmp_path / "exactml.sqlite")
    with Server(tmp_path) as server:
        queued, stopped, done = (server.finished(job["id"]) for job in server.get("jobs").json()["jobs"])
    assert [job["state"] for job in (queued, stopped, done)] == ["done", "stopped", "done"]
    assert (done["answer"]["members"], done["answer"]["objective"]) == (["Bob", "Cy"], 3)
    assert [solution["objective"] for solution in queued["answer"]["solutions"]] == [5, 3]
    assert queued["answer"]["members"] == ["Ann", "Bob", "Cy"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("user_version = 99", "upgrade exactml"),
        ("application_id = 0", "another program's"),
        (None, "cannot open"),
    ],
)
def test_a_database_that_cannot_be_read_is_left_alone(tmp_path, change, cause):
    (path := tmp_path / "a.sqlite").write_bytes(SAMPLE.read_bytes() if change else b"some notes\n" * 100)
    if change:
        with closing(sqlite3.connect(path)) as db:
            db.execute(f"PRAGMA {change}")
    before = path.read_bytes()
    with pytest.raises(InputError, match=cause):
        Store(path, Limits())
    assert path.read_bytes() == before


def test_only_the_latest_results_and_finished_jobs_are_kept(tmp_path):
    async def fill(store):
        for name in "abcde":
            await store.add(name, Task(b"", {}, "", name), None)
            await store.keep_proven(name, "{}")
        for name in "cdeb":
            await store.finish(name, "done", "{}")

    with closing(Store(tmp_path / "a.sqlite", Limits(max_jobs=2, max_results=3))) as store:
        asyncio.run(fill(store))
        assert [name for name in "abcde" if store.job(name)] == ["a", "b", "e"]
        assert [name for name in "abcde" if store.proven(name)] == ["c", "d", "e"]
