"""From a request to a checked task, and to its answer if that is already proven."""

import asyncio
import hashlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace

from starlette.requests import Request

from exactml.base.cores import cores
from exactml.service.callers import Callers
from exactml.service.limits import Limits
from exactml.service.queries import JobQuery, ScoreQuery, UploadQuery, in_parameters
from exactml.service.queues import Readers
from exactml.service.store import Store
from exactml.service.tasks import Task

_THREADED = 1 << 20  # bytes, from which hashing would hold up other requests
_REMEMBERED = 256


class Intake:
    def __init__(
        self, limits: Limits, callers: Callers, readers: Readers, store: Store, workers: int
    ) -> None:
        self._limits, self._callers, self._readers, self._store = limits, callers, readers, store
        self._threads = max(1, cores() // workers)
        self._read: dict[bytes, Task] = {}  # without archives, by request, so that a repeat need not be read

    @asynccontextmanager
    async def task(self, request: Request, query: UploadQuery) -> AsyncIterator[tuple[Task, str | None]]:
        """The task and its proven answer or None. Its memory is accounted for while the block lasts.

        A task that comes with an answer has its archive only if it is for scoring.
        """
        prepare, search = query.preparer(self._limits), query.search()
        search["time_limit"] = self._limits.seconds(query.time_limit, job=isinstance(query, JobQuery))
        search["threads"] = min(search["threads"] or self._threads, cores())
        with self._callers.memory() as hold:
            body = await self._callers.body(request, hold)
            fingerprint = await _fingerprint(query, body)
            seen = None if isinstance(query, ScoreQuery) else self._read.get(fingerprint)
            if seen and (known := await self._store.proven(seen.key)):
                yield seen, known
                return
            task = await self._callers.attended(request, self._readers.call(prepare, body, search))
            task = replace(task, summary=in_parameters(task.summary))
            self._read[fingerprint] = replace(task, archive=b"", search={}, members=None)
            if len(self._read) > _REMEMBERED:
                del self._read[next(iter(self._read))]
            growth = len(task.archive) - len(body)
            del body
            hold(growth)
            yield task, await self._store.proven(task.key)


async def _fingerprint(query: UploadQuery, body: bytes) -> bytes:
    digest = await asyncio.to_thread(hashlib.sha256, body) if len(body) > _THREADED else hashlib.sha256(body)
    return digest.digest() + hashlib.sha256(repr(query.model_dump(exclude={"time_limit"})).encode()).digest()
