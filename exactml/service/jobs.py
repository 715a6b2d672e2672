"""A job's life: stored before it is accepted, run in its turn, and stopped or finished once."""

import asyncio
import secrets
import sqlite3
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TypeVar

from starlette.exceptions import HTTPException

from exactml.base.wording import quoted
from exactml.parallel.workers import WorkerDied
from exactml.service.queues import Run, Solvers
from exactml.service.refusals import EXPECTED, log, refusal
from exactml.service.store import TOO_LONG, JobState, Row, Store, now
from exactml.service.tasks import Outcome, Task

T = TypeVar("T")

_STOP_SECONDS = 60  # for a worker to hand in its best answer, before it is killed; it may be compiling
_RETRY_SECONDS = 1
_SIGNAL_SECONDS = 1  # for the server to notice that it, too, has been told to end
_QUEUED: Row = {"state": "queued", "started": None}


@dataclass
class _Active:
    run: Run
    work: asyncio.Task[Outcome]
    latest: Row  # the columns that change, which the database lags behind while the disk is full
    seen: float = field(default_factory=time.monotonic)  # when somebody last asked about it
    ended: asyncio.Event = field(default_factory=asyncio.Event)
    deadline: asyncio.Handle | None = None  # set once its worker has been told to stop


class Jobs:
    def __init__(self, store: Store, solvers: Solvers) -> None:
        self._store, self._solvers = store, solvers
        self._active: dict[str, _Active] = {}
        self._minders: set[asyncio.Task[None]] = set()

    async def resume(self) -> None:
        """Queue again what the last server left unfinished."""
        for row in await self._store.unfinished():
            id = row["id"]
            if row["state"] == "running":
                with suppress(sqlite3.OperationalError):
                    await self._store.update(id, _QUEUED)
            active = self._start(id, self._solvers.enqueue(even_if_full=True), row["abandon_after"])
            if row["state"] == "stopping":
                active.latest |= {"state": "stopping", "started": row["started"]}
                active.work.cancel()

    async def suspend(self) -> None:
        """Leave unfinished jobs as they are stored, for the next server."""
        pending = [*self._minders, *(active.work for active in self._active.values())]
        for task in pending:
            task.cancel()
        await asyncio.gather(*pending, return_exceptions=True)
        for id, active in list(self._active.items()):
            if "finished" in active.latest:
                with suppress(sqlite3.OperationalError):
                    await self._finish(id, active.latest)

    async def submit(self, task: Task, known: str | None, abandon_after: float | None) -> str:
        """Store a job, which is done at once if its proven answer is `known`, and return its id."""
        id = secrets.token_hex(12)  # the key to the job, so it belongs in no log
        if known is not None:
            await self._store.add(id, task, abandon_after, known)
            return id
        run = self._solvers.enqueue()
        try:
            await self._store.add(id, task, abandon_after)
        except BaseException:
            self._solvers.release(run)
            raise
        self._start(id, run, abandon_after)
        return id

    async def status(self, id: str, wait: float = 0) -> Row:
        """The job once it has finished, or after `wait` seconds."""
        if active := self._active.get(id):
            active.seen = max(active.seen, time.monotonic() + wait)
            if wait:
                with suppress(TimeoutError):
                    await asyncio.wait_for(active.ended.wait(), wait)
        if (row := await self._store.job(id)) is None:
            raise HTTPException(404, f"there is no job {quoted(id)}")
        return _current(row, active)

    async def proof(self, id: str) -> bytes:
        job, active = await self.status(id), self._active.get(id)
        if proof := (active and active.latest.get("proof")) or await self._store.proof(id):
            return proof
        lost = "it was not given proof=true, or was stopped before it began, or newer proofs took the room"
        raise HTTPException(
            404, f"the job has no proof: {job['error'] or lost if job['finished'] else 'it has not finished'}"
        )

    async def page(
        self, limit: int, before: int | None, state: JobState | None
    ) -> tuple[list[Row], int | None]:
        rows, following = await self._store.page(limit, before, state)
        jobs = (_current(row, self._active.get(row["id"])) for row in rows)
        return [job for job in jobs if state in (None, job["state"])], following

    async def stop(self, id: str) -> None:
        """Stop a job. If that cannot be recorded for the next server, it still stops, but this raises."""
        if active := self._active.get(id):
            if "finished" not in active.latest:
                active.latest["state"] = "stopping"
                _halt(active)
            await self._store.stop(id)

    def _start(self, id: str, run: Run, abandon_after: float | None) -> _Active:
        self._active[id] = active = _Active(run, asyncio.create_task(self._work(id, run)), dict(_QUEUED))
        self._minders.add(minder := asyncio.create_task(self._mind(id, abandon_after)))
        minder.add_done_callback(self._minders.discard)
        return active

    async def _work(self, id: str, run: Run) -> Outcome:
        try:
            async with self._solvers.turn():
                running = {"state": "running", "started": now()}
                self._active[id].latest |= running
                with suppress(sqlite3.OperationalError):
                    await self._store.update(id, running)
                return await self._solvers.execute(run, await _insist(lambda: self._store.task(id)))
        except WorkerDied:
            # A service manager signals the workers along with the server. That suspends the job instead.
            await asyncio.sleep(_SIGNAL_SECONDS)
            raise

    async def _mind(self, id: str, abandon_after: float | None) -> None:
        active = self._active[id]
        while not active.work.done():
            if active.latest["state"] == "stopping":
                _halt(active)
            elif abandon_after and time.monotonic() - active.seen > abandon_after:
                with suppress(sqlite3.OperationalError):
                    await self.stop(id)
            await asyncio.wait([active.work], timeout=_RETRY_SECONDS)
        if active.deadline:
            active.deadline.cancel()
        self._solvers.release(active.run)
        ending = active.latest | {"finished": now()} | _ending(active.work)

        async def finish() -> None:
            try:
                await self._finish(id, ending)
            finally:  # stored or not, the answer can now be fetched
                active.latest = ending
                active.ended.set()

        await _insist(finish)
        del self._active[id]

    async def _finish(self, id: str, ending: Row) -> None:
        try:
            await self._store.update(id, ending)
        except TOO_LONG:
            error = "the answer is over a gigabyte, too long to keep; ask for a smaller top"
            await self._store.update(
                id, ending | {"state": "failed", "answer": None, "proof": None, "error": error}
            )


def _current(row: Row, active: _Active | None) -> Row:
    if active is None or row["finished"]:
        return row | {"progress": None}
    latest = {name: active.latest.get(name, stored) for name, stored in row.items()}
    return latest | {"progress": active.run.channel.progress()}


def _halt(active: _Active) -> None:
    """A worker's time to stop counts from when it could be told, so that a full disk costs no answer."""
    if not active.run.begun:
        active.work.cancel()
    elif not active.deadline and active.run.channel.stop():
        active.deadline = asyncio.get_running_loop().call_later(_STOP_SECONDS, active.work.cancel)


async def _insist(attempt: Callable[[], Awaitable[T]]) -> T:
    """Use the database as soon as it works: a disk that is full or away must not cost an accepted job."""
    logged = False
    while True:
        try:
            return await attempt()
        except sqlite3.OperationalError as error:
            if not logged:
                log.error("cannot use the database for a job, and will keep trying: %s", error)
            logged = True
        await asyncio.sleep(_RETRY_SECONDS)


def _ending(work: asyncio.Task[Outcome]) -> Row:
    if work.cancelled():
        return {"state": "stopped"}
    try:
        outcome = work.result()
    except Exception as error:
        if not isinstance(error, EXPECTED):
            log.exception("a job failed")
        return {"state": "failed", "error": refusal(error).detail}
    state = "stopped" if outcome.status == "interrupted" else "done"
    return {"state": state, "answer": outcome.answer, "proof": outcome.proof, "error": outcome.error}
