"""Partitions, whose value is the weight inside their parts.

Give each vertex any price, and call the weight inside a set plus its prices its *worth*. The worths of q
parts add up to their value plus all the prices; at the goal, call that the *need*. The worthiest part is
worth at least need / q. If none is worth more than z, each is worth at least need - (q - 1)z.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from exactml.base.arrays import Indices, Integers, Mask
from exactml.proofs.cases import MOST_TOTAL, Function, restricted
from exactml.proofs.file import Steps, require
from exactml.proofs.tree import Tree

_MOST_ENTRIES = 2**27  # in all the lists of parts that are held at once


@dataclass
class Partitions:
    pair: Any
    low: int  # of a part's size
    high: int
    steps: Steps
    meet: Callable[[Integers], None]
    held: int = 0  # entries

    def close(self, numbered: Integers, q: int, goal: int) -> None:
        """Meet each way to divide the vertices numbered 0 into the parts 0 to q - 1 that reaches the goal."""
        steps, rest = self.steps, np.flatnonzero(numbered == 0)

        def settled(part: Mask, number: int, numbered: Integers = numbered) -> Integers:
            return numbered + number * np.isin(np.arange(len(numbered)), rest[part])

        if (rule := steps.advance()) == "halves" and q == 2:  # inside S and its complement, less the cut
            f = self._one_part(rest, q, np.zeros(len(rest), np.int64))
            halves = Function(2 * f.pair, -f.degree, int(f.degree.sum()) // 2, f.low, f.high, f.free)
            return Tree(halves, np.zeros(f.m, np.int8), goal, lambda it: self.meet(settled(it, 1))).close(
                steps
            )
        require(rule == "tiles" or (rule == "prices" and q > 2), "there is no such rule here")
        prices = steps.array("prices", "i8", len(rest), -MOST_TOTAL, MOST_TOTAL)
        need = goal + sum(prices.tolist())
        floor = steps.whole("floor", -(2**62), 2**62) if rule == "tiles" else -(-need // q)
        columns, worths = self._listed(self._one_part(rest, q, prices), floor)
        if rule == "prices":
            self.held += columns.size + 100 * len(columns)
            for part, worth in zip(columns, worths.tolist(), strict=True):
                self.close(settled(part, q - 1), q - 1, goal - worth + int(prices[part].sum()))
            self.held -= columns.size + 100 * len(columns)
            return None
        greatest = int(worths.max(initial=floor - 1))
        require(floor <= need - (q - 1) * greatest or q * greatest < need, "the list of parts is too short")

        def tile(usable: Indices, bare: Mask, left: int, lacking: int, numbered: Integers) -> None:
            """Some part holds the vertex that the fewest usable ones do."""
            steps.tick()
            if not left and not bare.any() and lacking <= 0:
                self.meet(numbered)
            if left and bare.any() and len(usable):
                usable = usable[worths[usable] >= lacking - (left - 1) * int(worths[usable].max())]
                vertex = np.flatnonzero(bare)[columns[usable].sum(axis=0)[bare].argmin()]
                for column in usable[columns[usable, vertex]]:
                    part, more = columns[column], lacking - int(worths[column])
                    apart = usable[~columns[usable][:, part].any(axis=1)]
                    tile(apart, bare & ~part, left - 1, more, settled(part, left - 1, numbered))

        return tile(np.arange(len(columns)), np.ones(len(rest), dtype=bool), q, need, numbered)

    def _one_part(self, rest: Indices, q: int, prices: Integers) -> Function:
        m = len(rest)
        low, high = max(self.low, m - (q - 1) * self.high), min(self.high, m - (q - 1) * self.low)
        return Function(restricted(self.pair, rest), prices, 0, low, high, np.arange(m))

    def _listed(self, f: Function, floor: int) -> tuple[Mask, Integers]:
        """Every part that is worth `floor`, in the order of their rows of bits, and their worths."""
        met: dict[bytes, int] = {}

        def meet(part: Mask) -> None:
            met[part.tobytes()] = f.value(part)
            require(self.held + len(met) * (f.m + 100) <= _MOST_ENTRIES, "the list of parts is too long")

        Tree(f, np.zeros(f.m, np.int8), floor, meet).close(self.steps)
        columns = np.frombuffer(b"".join(sorted(met)), dtype=bool).reshape(len(met), f.m)
        return columns, np.array([met[key] for key in sorted(met)], np.int64)
