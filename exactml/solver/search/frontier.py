"""The open part of a search, as plain records that any thread may take up."""

import heapq
import math
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import count
from typing import Generic, Protocol, TypeVar

from exactml.solver.core.schedule import Search, Steps, idle

RECORD_BYTES = 1000  # of the Python objects around a record's arrays


class Open(Protocol):
    """Some solutions that are still to be searched. It holds no weights, and can be pickled."""

    @property
    def bound(self) -> float: ...

    @property
    def nbytes(self) -> int: ...


Record = TypeVar("Record", bound=Open)


@dataclass(eq=False)
class Lease(Generic[Record]):
    """A record that one thread has taken. That thread lowers `bound` as it learns more."""

    record: Record
    bound: float


class Frontier(Generic[Record]):
    """Every solution that still matters is in one of `records`, at any moment.

    A record leaves only when its children take its place, so work that is cut short is never lost. The order
    is best bound first, by default with a dive from each record taken, and depth first once `most_bytes` are
    waiting.
    """

    def __init__(self, records: Iterable[Record], most_bytes: float = math.inf, dives: bool = True) -> None:
        self._dives = dives
        self._heap: list[tuple[float, int, Record]] = []
        self._leases: set[Lease[Record]] = set()
        self._room = most_bytes
        self._serials = count()
        self._lock = threading.Lock()
        for record in records:
            self._push(record)

    def records(self) -> list[Record]:
        """All that another frontier needs to go on from here."""
        with self._lock:
            return [lease.record for lease in self._leases] + [record for *_, record in sorted(self._heap)]

    @property
    def bound(self) -> float:
        with self._lock:
            waiting = [record.bound for *_, record in self._heap[:1]]
            return max([*waiting, *(lease.bound for lease in self._leases)], default=-math.inf)

    def search(self, explore: Callable[[Lease[Record]], Steps[list[Record]]]) -> Search:
        """One thread's part. It returns only when every thread's part is complete.

        `explore` returns the children that cover what is left of a record, the most promising one last.
        """
        own: list[Lease[Record]] = []
        while True:
            with self._lock:
                if not self._heap and not self._leases:
                    return
                if self._heap and not own:
                    *_, record = heapq.heappop(self._heap)
                    self._room += record.nbytes
                    own.append(self._lease(record))
            if not own:
                yield idle()
                continue
            children = yield from explore(lease := own.pop())
            with self._lock:
                self._leases.remove(lease)
                for child in children:
                    if not (self._dives and child is children[-1]) and child.nbytes <= self._room:
                        self._push(child)
                    else:
                        own.append(self._lease(child))

    def _push(self, record: Record) -> None:
        heapq.heappush(self._heap, (-record.bound, next(self._serials), record))
        self._room -= record.nbytes

    def _lease(self, record: Record) -> Lease[Record]:
        self._leases.add(lease := Lease(record, record.bound))
        return lease
