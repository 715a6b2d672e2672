"""Jobs and proven results in SQLite. Every later release must open this format."""

import asyncio
import json
import sqlite3
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal, TypeVar

from exactml.errors import InputError
from exactml.service.limits import Limits
from exactml.service.tasks import Task

T = TypeVar("T")
State = Literal["queued", "running", "stopping", "done", "stopped", "failed"]
Row = dict[str, Any]

_APPLICATION = int.from_bytes(b"xcml")
# Entry i takes a database from version i to version i + 1. Never edit one: append another.
_MIGRATIONS = (
    """
    CREATE TABLE jobs (
        number INTEGER PRIMARY KEY AUTOINCREMENT,
        id TEXT NOT NULL UNIQUE,
        state TEXT NOT NULL,
        created TEXT NOT NULL,
        started TEXT,
        finished TEXT,
        summary TEXT NOT NULL,
        error TEXT,
        abandon_after REAL,
        key TEXT NOT NULL,
        search TEXT NOT NULL,
        answer TEXT
    );
    CREATE INDEX jobs_by_end ON jobs (finished);
    CREATE TABLE archives (id TEXT PRIMARY KEY, archive BLOB NOT NULL);
    CREATE TABLE results (
        key TEXT NOT NULL,
        release TEXT NOT NULL,
        answer TEXT NOT NULL,
        UNIQUE (key, release)
    );
    """,
)
_LISTED = "id, state, created, started, finished, summary, error"


class Store:
    """Small reads are immediate. Writes and instances go through one thread, in the order of the calls."""

    def __init__(self, path: Path, limits: Limits) -> None:
        self._limits = limits
        self._release = version("exactml")  # a proof is trusted only by the release that made it
        path.touch(mode=0o600)
        self._writer = sqlite3.connect(path, check_same_thread=False)
        try:
            _upgrade(self._writer, path)
        except sqlite3.Error as error:
            raise InputError(f"cannot open {path}: {error}") from error
        self._reader = sqlite3.connect(path)
        self._reader.row_factory = sqlite3.Row
        for db in (self._reader, self._writer):
            db.execute("PRAGMA cache_size = -256")  # KiB; the system caches the file already
        self._thread = ThreadPoolExecutor(1)

    def close(self) -> None:
        self._thread.shutdown()
        self._reader.close()
        self._writer.close()

    def proven(self, key: str) -> str | None:
        rows = self._rows("SELECT answer FROM results WHERE key = ? AND release = ?", key, self._release)
        return rows[0]["answer"] if rows else None

    async def keep_proven(self, key: str, answer: str) -> None:
        def write(db: sqlite3.Connection) -> None:
            db.execute("INSERT OR IGNORE INTO results VALUES (?, ?, ?)", (key, self._release, answer))
            oldest = "DELETE FROM results WHERE rowid <= (SELECT max(rowid) FROM results) - ?"
            db.execute(oldest, (self._limits.max_results,))

        await self._transaction(write)

    def job(self, id: str) -> Row | None:
        return next(iter(self._rows(f"SELECT {_LISTED}, answer FROM jobs WHERE id = ?", id)), None)

    def page(self, limit: int, before: int | None, state: State | None) -> tuple[list[Row], int | None]:
        """The newest jobs numbered below `before`, and the `before` of the next page if there is one."""
        wanted = "number < coalesce(?, 1 << 62) AND state = coalesce(?, state)"
        query = f"SELECT number, {_LISTED} FROM jobs WHERE {wanted} ORDER BY number DESC LIMIT ?"
        rows = self._rows(query, before, state, limit + 1)
        numbers = [row.pop("number") for row in rows]
        return rows[:limit], numbers[limit - 1] if rows[limit:] else None

    def unfinished(self) -> list[Row]:
        return self._rows("SELECT id, state, abandon_after FROM jobs WHERE finished IS NULL ORDER BY number")

    async def add(self, id: str, task: Task, abandon_after: float | None, answer: str | None = None) -> None:
        """Store a job, as done if its answer is known."""

        def write(db: sqlite3.Connection) -> None:
            columns = "id, state, created, summary, abandon_after, key, search"
            values = id, "queued", _now(), task.summary, abandon_after, task.key, json.dumps(task.search)
            db.execute(f"INSERT INTO jobs ({columns}) VALUES (?, ?, ?, ?, ?, ?, ?)", values)
            if answer is None:
                db.execute("INSERT INTO archives VALUES (?, ?)", (id, task.archive))
            else:
                self._finish(db, id, "done", answer, None)

        await self._transaction(write, durable=True)

    async def task(self, id: str) -> Task:
        query = "SELECT archive, search, summary, key FROM jobs JOIN archives USING (id) WHERE id = ?"
        archive, search, summary, key = await self._transaction(
            lambda db: db.execute(query, (id,)).fetchone()
        )
        return Task(archive, json.loads(search), summary, key)

    async def mark(self, id: str, state: Literal["queued", "running", "stopping"]) -> None:
        """Move an unfinished job on. One that is stopping stays so."""
        started = {"queued": "NULL", "running": ":now", "stopping": "started"}[state]
        change = f"UPDATE jobs SET state = :state, started = {started}"
        query = f"{change} WHERE id = :id AND state IN ('queued', 'running')"
        await self._transaction(
            lambda db: db.execute(query, {"id": id, "state": state, "now": _now()}).rowcount
        )

    async def finish(
        self, id: str, state: State, answer: str | None = None, error: str | None = None
    ) -> None:
        await self._transaction(lambda db: self._finish(db, id, state, answer, error))

    def _finish(
        self, db: sqlite3.Connection, id: str, state: State, answer: str | None, error: str | None
    ) -> None:
        change = "UPDATE jobs SET state = ?, finished = ?, answer = ?, error = ? WHERE id = ?"
        db.execute(change, (state, _now(), answer, error, id))
        db.execute("DELETE FROM archives WHERE id = ?", (id,))
        latest = "SELECT number FROM jobs WHERE finished IS NOT NULL ORDER BY finished DESC"
        db.execute(f"DELETE FROM jobs WHERE number IN ({latest} LIMIT -1 OFFSET ?)", (self._limits.max_jobs,))

    def _rows(self, query: str, *values: object) -> list[Row]:
        return list(map(dict, self._reader.execute(query, values)))

    async def _transaction(self, work: Callable[[sqlite3.Connection], T], durable: bool = False) -> T:
        """Any commit survives the death of the process. A durable one also survives a power cut."""

        def run() -> T:
            self._writer.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            with self._writer:
                return work(self._writer)

        return await asyncio.shield(asyncio.wrap_future(self._thread.submit(run)))


def _upgrade(db: sqlite3.Connection, path: Path) -> None:
    application, found, tables = (
        db.execute(query).fetchone()[0]
        for query in ("PRAGMA application_id", "PRAGMA user_version", "SELECT count(*) FROM sqlite_master")
    )
    if application != _APPLICATION and (application or tables):
        raise InputError(f"{path} is another program's database")
    if found > len(_MIGRATIONS):
        raise InputError(
            f"{path} is in version {found} of the format, and this exactml reads up to version "
            f"{len(_MIGRATIONS)}; upgrade exactml"
        )
    db.executescript(
        "PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 8000000"
    )
    for number, script in enumerate(_MIGRATIONS[found:], found + 1):
        stamp = f"PRAGMA application_id = {_APPLICATION}; PRAGMA user_version = {number}"
        db.executescript(f"BEGIN; {script}; {stamp}; COMMIT")


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")
