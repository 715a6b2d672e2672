"""Branching: best bound first, diving from each node taken, and depth first when memory runs short."""

import heapq
import math
from itertools import count
from typing import NamedTuple

import numpy as np

from exactml.engines.lowrank import Iterate
from exactml.engines.node import Node, Tactics
from exactml.engines.schedule import Search
from exactml.engines.selection import Fixings
from exactml.engines.state import SearchState

MAX_OPEN_BYTES = 256 << 20  # of the nodes waiting in order of bound


class _Open(NamedTuple):
    """A child not yet looked at. It holds fixings and its parent's iterate, and no weights."""

    negated_bound: float
    serial: int
    fixings: Fixings  # from the root to the parent
    branch: Fixings  # from the parent to the child
    iterate: Iterate | None

    @property
    def nbytes(self) -> int:
        return 1000 + self.fixings.nbytes + self.branch.nbytes + (self.iterate.nbytes if self.iterate else 0)


def search(root: Node, state: SearchState, tactics: Tactics) -> Search:
    top = root.selection
    heap: list[_Open] = []
    stack: list[_Open] = []
    heap_bytes = 0
    serials = count()
    node = root
    while True:
        state.nodes += 1
        elsewhere = max((-entry.negated_bound for entry in (*heap[:1], *stack)), default=-math.inf)
        for work in node.tighten():
            state.prove(max(node.bound, elsewhere))
            yield work
        if not node.closed:
            vertex, sign = node.branching_vertex()
            branch = np.zeros(node.selection.m, dtype=np.int8)
            branch[vertex] = sign
            near = _Open(-node.bound, next(serials), top.fixings_of(node.selection), branch, node.iterate)
            far = near._replace(serial=next(serials), branch=-branch)
            if heap_bytes + far.nbytes <= MAX_OPEN_BYTES:
                heapq.heappush(heap, far)
                heap_bytes += far.nbytes
            else:
                stack.append(far)
            stack.append(near)
        if stack:
            entry = stack.pop()
        elif heap:
            entry = heapq.heappop(heap)
            heap_bytes -= entry.nbytes
        else:
            return
        selection = top.fix(entry.fixings).fix(entry.branch)
        node = Node(selection, state, tactics, -entry.negated_bound, entry.iterate and entry.iterate.fix(entry.branch))
        yield 100 + top.m**2 / 300
