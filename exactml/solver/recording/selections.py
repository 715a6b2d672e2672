"""Claims about selections as steps about cases.

A selection may be a complement, renumbered, shifted or padded. A case is none of those: it is named by the
fixings and sizes of the whole, so that what any search shows of it counts for all.
"""

import hashlib
import math
from collections.abc import Hashable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from exactml.base.arrays import Indices, Mask
from exactml.solver.core.claims import Bounded, Branched, Covered, Exhausted, Fixed, Narrowed, Split
from exactml.solver.core.graph import NO_GROUP, Groups, Padded, Part
from exactml.solver.core.selection import Fixings, Selection
from exactml.solver.prove.flow import Flow
from exactml.solver.prove.margins import Confined, Margins
from exactml.solver.recording import evidence
from exactml.solver.recording.ledger import Ledger
from exactml.solver.recording.steps import Step, Store

_RENAMED = {"brute": "doll", "trivial": "doll"}  # the checker's listing serves for both


class _Case(NamedTuple):
    fixed: Fixings
    low: int
    high: int
    tags: tuple[Hashable, ...] = ()  # what else sets it apart: padding, a group, a ball

    @classmethod
    def of(cls, fixed: Fixings, low: int, high: int, tags: tuple[Hashable, ...] = ()) -> "_Case":
        least, most = int(np.count_nonzero(fixed > 0)), int(np.count_nonzero(fixed >= 0))
        return cls(fixed, max(low, least), min(high, most), tags)

    @property
    def key(self) -> Any:
        digest = hashlib.sha256(self.fixed.data).digest()
        return (digest, self.low, self.high, *self.tags) if self.low <= self.high else None

    @property
    def chosen(self) -> int:
        return int(np.count_nonzero(self.fixed > 0))

    def place(self, vertex: int) -> int:
        """Among the free vertices."""
        return int(np.count_nonzero(self.fixed[:vertex] == 0))


class _View:
    """How a selection stands to its case."""

    def __init__(self, selection: Selection, root: Selection) -> None:
        self.selection, self.padded = selection, isinstance(selection, Padded)
        self.free = free = selection.free[: selection.m - self.padded]
        self.flipped = bool(selection.anchor[free[:1]].any())
        fixed = np.where(selection.anchor, np.int8(1), np.int8(-1))
        fixed[free] = 0
        self.shifts = (
            self._shifts(root, fixed) if root.ranged and not selection.ranged and len(free) > 1 else {}
        )
        low, high, chosen = selection.low - self.padded, selection.high, int(np.count_nonzero(fixed > 0))
        low, high = (len(free) - high, len(free) - low) if self.flipped else (low, high)
        self.case = _Case(fixed, chosen + low, chosen + high)
        if self.padded:  # it is the two sizes that are each other's mirror images
            size = self.case.high if self.flipped else self.case.low
            self.unpadded = _Case(fixed, size, size)
            self.case = self.case._replace(tags=((self.unpadded.key, *self.shifts.values()),))

    @property
    def rank(self) -> Indices:
        return np.cumsum(self.case.fixed == 0)[self.free] - 1

    def fields(self, rule: str, flip: bool = False) -> dict[str, Any]:
        return {"rule": rule, "flip": int(self.flipped != flip)} | ({} if self.padded else self.shifts)

    def fixing(self, case: _Case, fixings: Fixings) -> _Case:
        """Fixing the padding decides between the two sizes."""
        fixed, signs = case.fixed.copy(), -fixings if self.flipped else fixings
        fixed[self.free] += signs[: len(self.free)]
        low, high = case.low, case.high
        if self.padded and signs[-1]:
            low, high = (low, min(high, self.case.low)) if signs[-1] > 0 else (max(low, self.case.high), high)
        return _Case.of(fixed, low, high, case.tags)

    def _shifts(self, root: Selection, fixed: Fixings) -> dict[str, int]:
        selection, (first, second) = self.selection, self.free[:2]
        row, own = root.pairs.band(slice(first, first + 1))[0], selection.vertex[0]
        own = -own - selection.degree[0] if self.flipped else own
        return {
            "shift": int(row[second] - selection.pairs.band(slice(0, 1))[0, 1]),
            "vertex_shift": int(root.vertex[first] + row[fixed > 0].sum() - own),
        }


class Selections:
    """The proof for one whole selection, under the `known` fixings."""

    def __init__(self, root: Selection, known: Fixings, store: Store, mirrored: bool = False) -> None:
        self._root, self._mirrored, self._ledger = root, mirrored, Ledger(store)
        self._top = _Case.of(known, root.low, root.high)
        self._groups: dict[int, Groups] = {}  # kept, so that no others get their ids
        self._free_counts: set[int] = set()  # of the selections so far
        self._view = lru_cache(8)(self._new_view)
        self._flow = lru_cache(2)(Flow)

    @property
    def bound(self) -> float:
        return -math.inf if self._top.key is None else self._ledger.bound(self._top.key)

    def steps(self, goal: float) -> Iterator[Step]:
        return self._ledger.steps(self._top.key, goal) if self._top.key and self.bound < goal else iter(())

    def release(self) -> None:
        """Let go of the latest selections' weights."""
        self._view.cache_clear()
        self._flow.cache_clear()

    def branch(self, fixings: Fixings | None, vertex: int) -> None:
        """For a branching that no search of the selection makes."""
        root = self._root
        whole = Part(np.zeros(root.m, np.int8) if fixings is None else fixings, np.zeros(0, np.int16))
        self.hear(Branched(root, vertex, whole))

    def hear(self, claim: Any) -> None:
        view, part = self._view(claim.selection), getattr(claim, "part", None)
        case, add = view.case, self._ledger.add
        if part is not None:
            case = view.fixing(case, part.fixings)
            if part.group != NO_GROUP:
                case = case._replace(tags=(*case.tags, (id(part.groups), part.group)))
        if (key := case.key) is None:
            return
        match claim:
            case Bounded():
                add(key, self._reasoned(view, case, claim), bound=claim.bound)
            case Exhausted():
                add(key, self._reasoned(view, case, claim), bound=claim.target - 1)
            case Fixed(reason=("mirror", _)):
                child = view.fixing(case, claim.fixings)
                if len(moved := np.flatnonzero(child.fixed != case.fixed)):
                    fields: dict[str, Any] = {
                        "vertex": case.place(moved[0]),
                        "side": int(child.fixed[moved[0]] > 0),
                    }
                else:
                    fields = {"side": int(child.low > case.low)}
                add(key, Step({"rule": "mirror"} | fields, {}), [child.key])
            case Fixed() if claim.fixings.any():
                step, child = self._reasoned(view, case, claim), view.fixing(case, claim.fixings)
                add(key, _with_fixings(step, case, child), [child.key], claim.target - 1)
            case Branched() if claim.vertex == len(view.free):
                self._split(case, case.high)
            case Branched():
                single = claim.selection.single_fixing(claim.vertex, 1)
                signs = (single if claim.alike is None else claim.alike.astype(np.int8)) * (
                    1 - 2 * view.flipped
                )
                fields = {"rule": "branch", "vertex": case.place(view.free[claim.vertex])}
                add(key, Step(fields, {}), [view.fixing(case, each).key for each in (signs, -signs)])
            case Split():
                self._split(
                    case, case.chosen + (len(view.free) - claim.size + 1 if view.flipped else claim.size)
                )
            case Narrowed():
                size = case.chosen + claim.size
                step = Step({"rule": "monotone", "size": claim.size}, {})
                add(key, step, [case._replace(low=size, high=size).key])
            case Covered(selection, _, groups, last):
                self._groups[id(groups)] = groups
                step = Step(view.fields("groups"), evidence.of_groups(selection, groups, last, view.rank))
                ceilings = self._flow(selection).ceilings(groups)[: last + 1].tolist()
                add(
                    key,
                    step,
                    [(*key, (id(groups), group)) for group in range(1, last + 1)],
                    ceilings=ceilings,
                )
            case Confined():
                self._confined(view, claim)

    def _new_view(self, selection: Selection) -> _View:
        view = _View(selection, self._root)
        self._free_counts.add(len(view.free))
        if view.padded:
            self._ledger.add(view.unpadded.key, Step({"rule": "widen"} | view.shifts, {}), [view.case.key])
        return view

    def _reasoned(self, view: _View, case: _Case, claim: Bounded | Fixed | Exhausted) -> Step:
        selection, (rule, given) = view.selection, claim.reason
        shown: Any = given
        fields = view.fields(
            _RENAMED.get(rule, rule), rule == "greedy" and selection.low + selection.high > selection.m
        )
        if "shift" in fields:  # a part's own members have shifted pairs to each free vertex too
            fields["vertex_shift"] += fields["shift"] * (case.chosen - view.case.chosen)
        if rule in ("ellipsoid", "sphere"):
            step = evidence.of_ellipsoid(shown, view.rank)
            return Step(fields | step.fields, step.arrays)
        if rule == "flow" and isinstance(claim, Fixed) and claim.part:
            return Step(fields, evidence.of_shares(selection, shown, view.rank, claim.part.fixings == 0))
        if rule == "flow":
            flow = self._flow(selection)
            free = np.flatnonzero(case.fixed[view.free] == 0)
            low, high = case.low - case.chosen, case.high - case.chosen
            sizes = range(len(free) - high, len(free) - low + 1) if view.flipped else range(low, high + 1)
            fields["price"] = (
                evidence.price_of(flow.scores(claim.part or flow.whole, shown)[free], sizes) / flow.unit
            )
        return Step(fields, {})

    def _split(self, case: _Case, size: int) -> None:
        halves = case._replace(high=size - 1), case._replace(low=size)
        self._ledger.add(
            case.key, Step({"rule": "split", "size": size - case.chosen}, {}), [it.key for it in halves]
        )

    def _confined(self, view: _View, claim: Confined) -> None:
        """Its selection is neither a complement nor renumbered."""
        selection, case, add = claim.selection, view.case, self._ledger.add
        (reference, radius), m = claim.split.ball, selection.m

        def ball(reference: Mask, radius: int) -> Hashable:
            return *case.key, (hashlib.sha256(reference.data).digest(), radius)

        size, mirrored = (
            int(reference.sum()),
            self._mirrored and selection.low + selection.high == m == self._root.m,
        )
        farthest = m // 2 if mirrored else min(m, size + selection.high, 2 * m - size - selection.low)
        balls = [ball(reference, radius), ball(~reference, m - radius - 1)][: 1 if radius >= farthest else 2]
        fields = {"rule": "balls", "radius": int(radius), "mirrored": int(mirrored)}
        add(case.key, Step(fields, {"reference": reference.astype("u1")}), balls)
        margins = Margins(selection, claim.split)
        step = evidence.of_margins(margins, claim.stiffening)
        step = Step(view.fields("margins") | step.fields, step.arrays)
        add(balls[0], step, bound=max(claim.target - 1, margins.ceiling))
        # The weak vertices were searched under the fixings of this target, or of an earlier and lower one.
        sizes, spare = np.sort(np.abs(margins.margins[margins.weak])), margins.need(claim.target)
        for most in [spare, *np.unique(sizes[sizes > spare]).tolist()]:
            if np.searchsorted(sizes, most, side="right") in self._free_counts:
                child = view.fixing(case, margins.fixings(margins.ceiling - int(most)))
                if child.key != case.key and (child.key is None or child.key in self._ledger):
                    add(balls[0], _with_fixings(step, case, child), [child.key], claim.target - 1)


def _with_fixings(step: Step, case: _Case, child: _Case) -> Step:
    return Step(step.fields, {"fixings": child.fixed[case.fixed == 0]} | step.arrays)
