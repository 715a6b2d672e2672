"""Jobs, their proofs and proven results in SQLite. Every later release must open this format."""

import asyncio
import hashlib
import json
import sqlite3
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal, TypeVar

from exactml.errors import InputError
from exactml.service.limits import Limits
from exactml.service.tasks import Task

T = TypeVar("T")
JobState = Literal["queued", "running", "stopping", "done", "stopped", "failed"]
Row = dict[str, Any]

TOO_LONG = (sqlite3.DataError, OverflowError)  # what a value of over a gigabyte raises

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
    # From version 2, a job's `search` may ask for a fit, or for a proof.
    """
    CREATE TABLE proofs (id TEXT PRIMARY KEY, proof BLOB NOT NULL);
    CREATE TRIGGER drop_proof AFTER DELETE ON jobs BEGIN DELETE FROM proofs WHERE id = old.id; END
    """,
)
_RESULT_BYTES = 64 << 10
_LISTED = "id, state, created, started, finished, summary, error"


class Store:
    """One connection, used by one thread in the order of the calls. A full disk can still be read."""

    def __init__(self, path: Path, limits: Limits) -> None:
        self._path, self._limits = path, limits
        self._release = _release()  # a proof is trusted only by the code that made it
        path.touch(mode=0o600)
        try:
            self._db = _connect(path)
        except sqlite3.Error as error:
            raise InputError(f"cannot open {path}: {error}") from error
        for file in (path, Path(f"{path}-wal")):  # they hold the jobs' ids, and a copy may have lost its mode
            with suppress(OSError):
                file.chmod(0o600)
        self._thread = ThreadPoolExecutor(1)

    def close(self) -> None:
        self._thread.shutdown()
        self._db.close()

    async def proven(self, key: str) -> str | None:
        query = "SELECT answer FROM results WHERE key = ? AND release = ?"
        rows = await self._rows(query, key, self._release)
        return rows[0]["answer"] if rows else None

    async def keep_proven(self, key: str, answer: str) -> None:
        def write(db: sqlite3.Connection) -> None:
            # A long answer skips row numbers, and so counts as several towards the limit.
            row = "(SELECT coalesce(max(rowid), 0) FROM results) + ?, ?, ?, ?"
            values = 1 + len(answer) // _RESULT_BYTES, key, self._release, answer
            db.execute(f"INSERT OR IGNORE INTO results (rowid, key, release, answer) VALUES ({row})", values)
            oldest = "DELETE FROM results WHERE rowid <= (SELECT max(rowid) FROM results) - ?"
            db.execute(oldest, (self._limits.max_results,))

        await self._transaction(write)

    async def job(self, id: str) -> Row | None:
        return next(iter(await self._rows(f"SELECT {_LISTED}, answer FROM jobs WHERE id = ?", id)), None)

    async def proof(self, id: str) -> bytes | None:
        return next(
            (row["proof"] for row in await self._rows("SELECT proof FROM proofs WHERE id = ?", id)), None
        )

    async def page(
        self, limit: int, before: int | None, state: JobState | None
    ) -> tuple[list[Row], int | None]:
        """The newest jobs numbered below `before`, and the `before` of the next page if there is one."""
        wanted = "number < coalesce(?, 1 << 62) AND state = coalesce(?, state)"
        query = f"SELECT number, {_LISTED} FROM jobs WHERE {wanted} ORDER BY number DESC LIMIT ?"
        rows = await self._rows(query, before, state, limit + 1)
        numbers = [row.pop("number") for row in rows]
        return rows[:limit], numbers[limit - 1] if rows[limit:] else None

    async def unfinished(self) -> list[Row]:
        query = "SELECT id, state, started, abandon_after FROM jobs WHERE finished IS NULL ORDER BY number"
        rows = await self._rows(query)
        return [row | {"state": "stopping"} if self._stop_note(row["id"]).exists() else row for row in rows]

    async def add(self, id: str, task: Task, abandon_after: float | None, answer: str | None = None) -> None:
        """Store a job, as done if its answer is known."""

        def write(db: sqlite3.Connection) -> None:
            columns = "id, state, created, summary, abandon_after, key, search"
            values = id, "queued", now(), task.summary, abandon_after, task.key, json.dumps(task.search)
            db.execute(f"INSERT INTO jobs ({columns}) VALUES (?, ?, ?, ?, ?, ?, ?)", values)
            if answer is None:
                db.execute("INSERT INTO archives VALUES (?, ?)", (id, task.archive))
            else:
                self._update(db, id, {"state": "done", "finished": now(), "answer": answer})

        await self._transaction(write, durable=True)

    async def task(self, id: str) -> Task:
        query = "SELECT archive, search, summary, key FROM jobs JOIN archives USING (id) WHERE id = ?"
        archive, search, summary, key = await self._transaction(
            lambda db: db.execute(query, (id,)).fetchone()
        )
        return Task(archive, json.loads(search), summary, key)

    async def update(self, id: str, changes: Row) -> None:
        """Set columns of a job, and its proof, unless it has finished."""
        await self._transaction(lambda db: self._update(db, id, changes))
        if "finished" in changes:
            with suppress(OSError):
                self._stop_note(id).unlink()

    async def stop(self, id: str) -> None:
        """Record that a job must not run again. A full disk usually still has room for an empty file."""
        try:
            await self._transaction(lambda db: self._update(db, id, {"state": "stopping"}), durable=True)
        except sqlite3.OperationalError as error:
            try:
                self._stop_note(id).touch(mode=0o600)
            except OSError:
                raise error from None

    def _stop_note(self, id: str) -> Path:
        """Named by a hash, since others may be able to list the folder."""
        return self._path.with_suffix(f".{hashlib.sha256(id.encode()).hexdigest()[:32]}.stop")

    def _update(self, db: sqlite3.Connection, id: str, changes: Row) -> None:
        proof = (changes := dict(changes)).pop("proof", None)
        columns = ", ".join(f"{name} = ?" for name in changes)
        query = f"UPDATE jobs SET {columns} WHERE id = ? AND finished IS NULL"
        if db.execute(query, (*changes.values(), id)).rowcount and proof:
            held = "SELECT rowid AS age, sum(length(proof)) OVER (ORDER BY rowid DESC) AS bytes FROM proofs"
            room = self._limits.proofs_bytes - len(proof)
            db.execute(
                f"DELETE FROM proofs WHERE rowid IN (SELECT age FROM ({held}) WHERE bytes > ?)", (room,)
            )
            db.execute("INSERT INTO proofs VALUES (?, ?)", (id, proof))
        if "finished" in changes:
            db.execute("DELETE FROM archives WHERE id = ?", (id,))
            latest = "SELECT number FROM jobs WHERE finished IS NOT NULL ORDER BY finished DESC"
            oldest = f"DELETE FROM jobs WHERE number IN ({latest} LIMIT -1 OFFSET ?)"
            db.execute(oldest, (self._limits.max_jobs,))

    async def _rows(self, query: str, *values: object) -> list[Row]:
        return await self._transaction(lambda db: list(map(dict, db.execute(query, values))))

    async def _transaction(self, work: Callable[[sqlite3.Connection], T], durable: bool = False) -> T:
        """Any commit survives the death of the process. A durable one also survives a power cut."""

        def run() -> T:
            self._db.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            with self._db:
                return work(self._db)

        return await asyncio.shield(asyncio.wrap_future(self._thread.submit(run)))


def _connect(path: Path) -> sqlite3.Connection:
    db = sqlite3.connect(path, check_same_thread=False)
    db.row_factory = sqlite3.Row
    try:
        # Set before the first read, this keeps the index of the write-ahead log in our own memory. Otherwise
        # it is a file mapped as shared memory, which a network file system cannot provide.
        db.execute("PRAGMA locking_mode = EXCLUSIVE")
        _upgrade(db, path)
        db.execute("PRAGMA journal_size_limit = 8000000")
        db.execute("PRAGMA cache_size = -256")  # KiB; the system caches the file already
    except BaseException:
        db.close()
        raise
    return db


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
    if not tables:
        db.execute("PRAGMA auto_vacuum = FULL")
    db.execute("PRAGMA journal_mode = WAL")
    for number, script in enumerate(_MIGRATIONS[found:], found + 1):
        stamp = f"PRAGMA application_id = {_APPLICATION}; PRAGMA user_version = {number}"
        db.executescript(f"BEGIN; {script}; {stamp}; COMMIT")


def _release() -> str:
    """A hash of exactml's source, since an upgrade from a clone need not change the version number."""
    sources = sorted(filter(Path.is_file, Path(str(files("exactml"))).rglob("*.py")))
    return hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()[:16]


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")
