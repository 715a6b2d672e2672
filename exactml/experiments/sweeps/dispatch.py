"""Trials on their way to the workers: small ones in batches, and as many at once as memory holds."""

import heapq
import math
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from queue import SimpleQueue
from typing import Any, NamedTuple

from msgspec.structs import replace

from exactml.base.arguments import MAX_DENSE
from exactml.errors import InputError
from exactml.experiments.running import Method
from exactml.experiments.sweeps.plan import Place
from exactml.experiments.sweeps.trials import Trial, measure
from exactml.parallel import Pool, memory
from exactml.parallel.workers import WorkerDied

_ATTEMPTS = 3  # a worker may be killed from outside, through no fault of its trial
_DEPTH = 8  # tasks queued for each worker, so that none waits for the network or the disk
_SLACK_SECONDS, _ENTRY_SECONDS = 0.5, 2e-7  # allowed for sampling: once, and for each entry of the matrix
_SPARSE_ENTRIES = 500  # that a vertex counts as, where the data cannot be dense
_BATCH_SECONDS, _BATCH_TRIALS = 0.25, 200  # Dask spends some milliseconds on each task
WORKER_BYTES = 400 << 20  # of a worker that has loaded the solver
_ENTRY_BYTES = 100  # more than any estimator needs for each entry of a dense matrix
_HEADROOM = 3  # over the most memory seen at a size: a trial that fails at once needs less than a proof


class Measured(NamedTuple):
    fields: dict[str, Any]
    seconds: float  # with sampling
    peak: int  # bytes of the worker


@dataclass
class Dispatcher:
    pool: Pool
    recipe: Callable[[Place], bytes]
    planted_only: bool
    batched: bool = False
    budget: float = math.inf  # bytes, for all the workers together
    _seconds: dict[tuple[Place, str], float] = field(default_factory=dict)
    _peaks: dict[tuple[int, str], int] = field(default_factory=dict)
    _deaths: Counter[Any] = field(default_factory=Counter)

    def run(
        self, jobs: Iterable[Trial], methods: Mapping[str, Method | None], limit: float | None
    ) -> Iterator[tuple[Trial, Trial]]:
        """Run each trial afresh, and yield it as it was given and as it came out."""
        waiting, again = iter(jobs), deque[list[Trial]]()
        running: dict[Future[Any], list[Trial]] = {}
        ended: SimpleQueue[Future[Any]] = SimpleQueue()
        while True:
            while len(running) < _DEPTH * self.pool.count:
                if not (batch := again.popleft() if again else self._batch(waiting)):
                    break
                if running and not self._fits([*running.values(), batch]):
                    again.appendleft(batch)
                    break
                running[future := self._start(batch, methods, limit)] = batch
                future.add_done_callback(ended.put)
            if not running:
                return
            batch = running.pop(future := ended.get())
            results = self._results(batch, future, limit)
            again.extend([job] for job in batch[len(results) :])
            for job, result in zip(batch, results, strict=False):
                self._seconds[job.place, job.estimator] = result.seconds
                if result.peak:
                    size = job.n, job.estimator
                    self._peaks[size] = max(self._peaks.get(size, 0), result.peak)
                yield job, replace(job.blank(), **result.fields)

    def _batch(self, waiting: Iterator[Trial]) -> list[Trial]:
        """A trial of a kind that has not been timed yet ends its batch."""
        batch, seconds = [], 0.0
        for job in waiting:
            batch.append(job)
            seconds += self._seconds.get((job.place, job.estimator), math.inf)
            if not self.batched or seconds >= _BATCH_SECONDS or len(batch) == _BATCH_TRIALS:
                break
        return batch

    def _fits(self, batches: list[list[Trial]]) -> bool:
        """Whether memory holds the largest of these that the workers may come to run at once."""
        if self.budget == math.inf:
            return True
        needs = heapq.nlargest(self.pool.count, (self._need(job) for batch in batches for job in batch))
        return sum(needs) + WORKER_BYTES * self.pool.count <= self.budget

    def _need(self, job: Trial) -> float:
        """Bytes beyond the worker's own. Until a trial of this size has ended, its data count as dense."""
        if self._deaths[job.key]:  # memory may have been the cause
            return math.inf
        dense = _ENTRY_BYTES * job.n**2
        if (peak := self._peaks.get((job.n, job.estimator))) is None:
            return dense
        return min(dense, _HEADROOM * peak)

    def _start(self, batch: list[Trial], methods: Mapping[str, Method | None], limit: float | None) -> Any:
        calls = [(self.recipe(job.place), job.seed, methods[job.estimator]) for job in batch]
        # The solver keeps to its limit by itself. Others are killed, after an allowance for sampling.
        if limit is None or any(method in ("mle", None) for *_, method in calls):
            timeout = None if limit is None or len(batch) == 1 else 2 * (limit + _SLACK_SECONDS)
        else:
            n = max(job.n for job in batch)
            timeout = limit + _SLACK_SECONDS + _ENTRY_SECONDS * n * (n if n <= MAX_DENSE else _SPARSE_ENTRIES)
        return self.pool.submit(_measure_all, calls, self.planted_only, limit, timeout=timeout)

    def _results(self, batch: list[Trial], future: Future[Any], limit: float | None) -> list[Measured]:
        """Those of the batch's first trials. The rest are to be run again, one by one."""
        job = batch[0]
        try:
            return list(future.result())
        except (TimeoutError, InputError, WorkerDied) as error:
            if len(batch) > 1:  # any of them may be at fault
                return []
            if isinstance(error, TimeoutError):
                return [Measured({"seconds": limit}, math.inf, 0)]
            self._deaths[job.key] += 1
            if isinstance(error, WorkerDied) and self._deaths[job.key] < _ATTEMPTS:
                return []
            raise InputError(f"{job.estimator} failed at {job.where}: {error}") from error


def _measure_all(
    calls: list[tuple[bytes, int, Method | None]], planted_only: bool, limit: float | None
) -> list[Measured]:
    """In a worker. A batch that takes much longer than it was meant to is cut short."""
    results: list[Measured] = []
    for call in calls:
        started = time.perf_counter()
        with memory.released():
            fields = measure(*call, planted_only, limit)
        results.append(Measured(fields, time.perf_counter() - started, memory.peak()))
        if sum(it.seconds for it in results) > 4 * _BATCH_SECONDS:
            break
    return results
