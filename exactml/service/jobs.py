"""A job's life: stored before it is accepted, run in its turn, and stopped or finished once."""

import asyncio
import secrets
import sqlite3
import time
from contextlib import suppress
from dataclasses import dataclass, field

from starlette.exceptions import HTTPException

from exactml.formats.text import quoted
from exactml.service.pools import Run, Solvers
from exactml.service.refusals import EXPECTED, log, refusal
from exactml.service.store import Row, State, Store
from exactml.service.tasks import Outcome, Task
from exactml.workers import WorkerDied

_STOP_SECONDS = 60  # for a worker to hand in its best answer, before it is killed; it may be compiling
_RETRY_SECONDS = 5
_SIGNAL_SECONDS = 1  # for the server to notice that it, too, has been told to end


@dataclass
class _Active:
    run: Run
    work: asyncio.Task[Outcome]
    seen: float = field(default_factory=time.monotonic)  # when somebody last asked about it
    ended: asyncio.Event = field(default_factory=asyncio.Event)
    deadline: asyncio.Handle | None = None  # set once it has been told to stop


class Jobs:
    def __init__(self, store: Store, solvers: Solvers) -> None:
        self._store, self._solvers = store, solvers
        self._active: dict[str, _Active] = {}
        self._minders: set[asyncio.Task[None]] = set()

    async def resume(self) -> None:
        """Queue again what the last server left unfinished."""
        for row in self._store.unfinished():
            if row["state"] == "stopping":
                await self._store.finish(row["id"], "stopped")
            else:
                await self._store.mark(row["id"], "queued")
                self._start(row["id"], self._solvers.enqueue(even_if_full=True), row["abandon_after"])

    async def suspend(self) -> None:
        """Leave unfinished jobs as they are stored, for the next server."""
        pending = [*self._minders, *(active.work for active in self._active.values())]
        for task in pending:
            task.cancel()
        await asyncio.gather(*pending, return_exceptions=True)

    async def submit(self, task: Task, known: str | None, abandon_after: float | None) -> str:
        """Store a job, which is done at once if its proven answer is `known`, and return its id."""
        id = secrets.token_hex(12)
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
        if (row := self._store.job(id)) is None:
            raise HTTPException(404, f"there is no job {quoted(id)}")
        return self.with_progress(row)

    def with_progress(self, row: Row) -> Row:
        active = None if row["finished"] else self._active.get(row["id"])
        return row | {"progress": active and active.run.channel.progress()}

    async def stop(self, id: str) -> None:
        if (active := self._active.get(id)) and not active.deadline:
            active.run.channel.stop()
            grace = _STOP_SECONDS if active.run.begun else 0
            active.deadline = asyncio.get_running_loop().call_later(grace, active.work.cancel)
            with suppress(sqlite3.OperationalError):
                await self._store.mark(id, "stopping")

    def _start(self, id: str, run: Run, abandon_after: float | None) -> None:
        self._active[id] = _Active(run, asyncio.create_task(self._work(id, run)))
        self._minders.add(minder := asyncio.create_task(self._mind(id, abandon_after)))
        minder.add_done_callback(self._minders.discard)

    async def _work(self, id: str, run: Run) -> Outcome:
        try:
            async with self._solvers.turn():
                await self._store.mark(id, "running")
                return await self._solvers.execute(run, await self._store.task(id))
        except WorkerDied:
            # A service manager signals the workers along with the server. That suspends the job instead.
            await asyncio.sleep(_SIGNAL_SECONDS)
            raise

    async def _mind(self, id: str, abandon_after: float | None) -> None:
        active = self._active[id]
        while not active.work.done():
            if abandon_after and time.monotonic() - active.seen > abandon_after:
                await self.stop(id)
            await asyncio.wait([active.work], timeout=1 if abandon_after else None)
        if active.deadline:
            active.deadline.cancel()
        self._solvers.release(active.run)
        ending = _ending(active.work)
        while True:
            try:
                await self._store.finish(id, *ending)
                break
            except sqlite3.OperationalError as error:  # a full disk must not cost a day's answer
                log.error("cannot store job %s, and will try again: %s", id, error)
                await asyncio.sleep(_RETRY_SECONDS)
        self._active.pop(id).ended.set()


def _ending(work: asyncio.Task[Outcome]) -> tuple[State, str | None, str | None]:
    """The final state, the answer and the error."""
    if work.cancelled():
        return "stopped", None, None
    try:
        outcome = work.result()
    except Exception as error:
        if not isinstance(error, EXPECTED):
            log.exception("a job failed")
        return "failed", None, refusal(error).detail
    return "stopped" if outcome.status == "interrupted" else "done", outcome.answer, None
