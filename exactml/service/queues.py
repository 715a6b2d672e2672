"""The two kinds of worker, and their queues. Readers stay free while every solver is busy."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from starlette.exceptions import HTTPException

from exactml.parallel.workers import Workers
from exactml.service import tasks
from exactml.service.channel import Channel
from exactml.service.limits import Limits
from exactml.service.refusals import busy
from exactml.service.store import TOO_LONG, Store
from exactml.service.tasks import Outcome, Task

T = TypeVar("T")

_READERS = 2  # so that one large file holds nobody up
_READ_SECONDS = 120
_OVERRUN_SECONDS = 300  # past a time limit, before a worker counts as stuck; it may be compiling
_HANG_UP_SECONDS = 1  # for a worker to stop by itself, and so stay warm, when nobody wants its answer


class Readers:
    """Workers for everything but solving. A parser holds the GIL, and a file can exhaust the memory."""

    def __init__(self, limits: Limits) -> None:
        self.workers = Workers(_READERS, tasks.die_first)
        self._room = asyncio.Semaphore(_READERS + limits.max_queue)

    async def call(self, function: Callable[..., T], *args: Any) -> T:
        if self._room.locked():
            raise busy("too many requests are waiting to be read")
        async with self._room:
            future = self.workers.submit(tasks.guarded, function, *args, timeout=_READ_SECONDS)
            try:
                return await _outcome(future)
            except TimeoutError:
                raise HTTPException(413, f"the request takes over {_READ_SECONDS} s to read") from None
            except ArithmeticError as error:  # as when P and Q differ by less than a float can hold
                raise HTTPException(422, f"the numbers are too extreme to compute with: {error}") from None


class Run:
    """One solve, from its place in the queue to its end."""

    def __init__(self, folder: Path) -> None:
        self.channel = Channel(folder)
        self.future: Future[Outcome] | None = None

    @property
    def begun(self) -> bool:
        return self.future is not None and (self.future.running() or self.future.done())


class Solvers:
    """Workers for solves and jobs, which take turns in the order of their arrival."""

    def __init__(self, count: int, limits: Limits, store: Store, folder: Path) -> None:
        self.workers = Workers(count, tasks.warm_solver)
        self.runs: set[Run] = set()
        self._limits, self._store, self._folder = limits, store, folder
        self._free = asyncio.Semaphore(count)

    def enqueue(self, even_if_full: bool = False) -> Run:
        """Take a place, which `release` gives back."""
        if len(self.runs) >= self.workers.count + self._limits.max_queue and not even_if_full:
            raise busy("the queue is full")
        self.runs.add(run := Run(self._folder))
        return run

    def release(self, run: Run) -> None:
        self.runs.discard(run)
        run.channel.close()

    @asynccontextmanager
    async def turn(self, wait: float | None = None) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(wait):
                await self._free.acquire()
        except TimeoutError:
            raise busy(f"no worker came free in {wait:g} s; a job would wait its turn") from None
        try:
            yield
        finally:
            self._free.release()

    async def solve(self, task: Task) -> Outcome:
        """Queue and run a solve for a caller who waits."""
        run = self.enqueue()
        try:
            async with self.turn(self._limits.max_wait):
                return await self.execute(run, task)
        finally:
            self.release(run)

    async def execute(self, run: Run, task: Task) -> Outcome:
        """Solve, during a turn, and keep the answer if it is proven."""
        with suppress(sqlite3.OperationalError):
            if (known := await self._store.proven(task.key)) is not None:  # by a twin ahead in the queue
                return Outcome("optimal", known)
        timeout = task.search["time_limit"] + _OVERRUN_SECONDS
        work = tasks.run, task, run.channel, self._limits
        run.future = self.workers.submit(tasks.guarded, *work, timeout=timeout)
        try:
            outcome = await _outcome(run.future, run.channel.stop)
        except TimeoutError:
            raise HTTPException(503, "the worker overran its time limit, and was replaced") from None
        if outcome.status == "optimal" and task.key:
            with suppress(sqlite3.OperationalError, *TOO_LONG):  # the caller still gets the answer
                await self._store.keep_proven(task.key, outcome.answer)
        return outcome


async def _outcome(future: Future[T], stop: Callable[[], object] = lambda: None) -> T:
    """Wait for a worker. If the wait is cancelled, ask the worker to stop, and kill it unless it soon has."""
    waited = asyncio.wrap_future(future)
    try:
        await asyncio.wait([waited])
    except asyncio.CancelledError:
        waited.add_done_callback(lambda done: done.cancelled() or done.exception())  # nobody will look
        if future.running():
            stop()
            await asyncio.wait([waited], timeout=_HANG_UP_SECONDS)
        raise
    finally:
        future.cancel()
    return waited.result()
