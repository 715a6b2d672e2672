"""Branching: best bound first, diving from each node taken, and depth first when memory runs short."""

import heapq
import math
import threading
from itertools import chain, count
from typing import NamedTuple

import numpy as np

from exactml.engines.lowrank import Iterate
from exactml.engines.node import Node, Tactics
from exactml.engines.schedule import Search, idle
from exactml.engines.selection import Fixings
from exactml.engines.state import SearchState

MAX_OPEN_BYTES = 256 << 20  # of the nodes waiting in order of bound


class _Open(NamedTuple):
    """A child not yet looked at. It holds fixings and its parent's iterate, and no weights."""

    negated_bound: float
    serial: int
    fixings: Fixings  # from the root to the parent
    complemented: bool  # whether the parent chooses the vertices that the root would leave out
    branch: Fixings  # from the parent to the child
    iterate: Iterate | None

    @property
    def nbytes(self) -> int:
        return 1000 + self.fixings.nbytes + self.branch.nbytes + (self.iterate.nbytes if self.iterate else 0)


class Tree:
    """Every solution that still matters is in a node of the heap, or in some thread's dive."""

    def __init__(self, root: Node, state: SearchState, tactics: Tactics) -> None:
        self._root = root
        self._top = root.selection
        self._state = state
        self._tactics = tactics
        self._heap: list[_Open] = []
        self._heap_bytes = 0
        self._dives = {0: root.bound}  # the bound on each, by the serial of its first node
        self._serials = count(1)
        self._lock = threading.Lock()

    def search(self, from_root: bool) -> Search:
        """One thread's part. It returns only when every thread's part is complete."""
        if from_root:
            yield from self._dive(0, self._root)
        while True:
            with self._lock:
                if not self._heap and not self._dives:
                    return
                entry = heapq.heappop(self._heap) if self._heap else None
                if entry:
                    self._heap_bytes -= entry.nbytes
                    self._dives[entry.serial] = -entry.negated_bound
            if entry is None:
                yield idle()
            elif -entry.negated_bound < self._state.target(self._top):
                self._end(entry.serial)
            else:
                yield from self._dive(entry.serial, self._node(entry))

    def _dive(self, dive: int, node: Node) -> Search:
        stack: list[_Open] = []
        while True:
            self._state.nodes += 1
            stacked = max((-entry.negated_bound for entry in stack), default=-math.inf)
            unrelaxed = node.iterate is None and node is not self._root
            for work in chain(node.shrink() if unrelaxed else (), node.tighten()):
                with self._lock:
                    self._dives[dive] = max(node.bound, stacked)
                    waiting = -self._heap[0].negated_bound if self._heap else -math.inf
                    self._state.prove(max(waiting, *self._dives.values()))
                yield work
            if not node.closed:
                self._branch(node, stack)
            if not stack:
                return self._end(dive)
            node = self._node(stack.pop())
            yield 100 + self._top.m**2 / 300

    def _branch(self, node: Node, stack: list[_Open]) -> None:
        """Dive on into the child that the relaxation leans to."""
        vertex, sign = node.branching_vertex()
        branch = np.zeros(node.selection.m, dtype=np.int8)
        branch[vertex] = sign
        selection, top = node.selection, self._top
        complemented = selection.anchor[selection.free[0]] != top.anchor[selection.free[0]]
        near = _Open(-node.bound, 0, top.fixings_of(selection), complemented, branch, node.iterate)
        with self._lock:
            far = near._replace(serial=next(self._serials), branch=-branch)
            if self._heap_bytes + far.nbytes <= MAX_OPEN_BYTES:
                heapq.heappush(self._heap, far)
                self._heap_bytes += far.nbytes
            else:
                stack.append(far)
        stack.append(near)

    def _node(self, entry: _Open) -> Node:
        parent = self._top.fix(entry.fixings)
        selection = (parent.complement() if entry.complemented else parent).fix(entry.branch)
        iterate = entry.iterate and entry.iterate.fix(entry.branch)
        return Node(selection, self._state, self._tactics, -entry.negated_bound, iterate)

    def _end(self, dive: int) -> None:
        with self._lock:
            del self._dives[dive]
