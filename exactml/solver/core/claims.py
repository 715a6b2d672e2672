"""The steps of a proof. A search rules solutions out by these and in no other way, and announces each.

A claim is about one selection, or only a `part` of it, and holds whatever else the search has done. Claims
come from any thread.
"""

from typing import Literal, NamedTuple

from exactml.base.arrays import Mask
from exactml.solver.core.graph import Groups, Part
from exactml.solver.core.selection import Fixings, Selection

Rule = Literal[
    "brute",
    "components",
    "core",
    "cpsat",
    "doll",
    "ellipsoid",
    "flow",
    "greedy",
    "mirror",
    "monotone",
    "peeling",
    "spectral",
    "sphere",
    "trivial",
]


class Reason(NamedTuple):
    """A rule, with whatever a checker could not work out from the selection."""

    rule: Rule
    evidence: object = None


class Bounded(NamedTuple):
    """No solution has a value above `bound`."""

    selection: Selection
    reason: Reason
    bound: float
    part: Part | None = None


class Fixed(NamedTuple):
    """Every solution that reaches `target`, or by the rule "mirror" its mirror image, has these fixings."""

    selection: Selection
    reason: Reason
    target: float
    fixings: Fixings
    part: Part | None = None


class Exhausted(NamedTuple):
    """Every solution that reaches `target` has been offered."""

    selection: Selection
    reason: Reason
    target: float
    part: Part | None = None


class Covered(NamedTuple):
    """Every solution that reaches `target` leaves one of the groups 1 to `last` uncut."""

    selection: Selection
    target: float
    groups: Groups
    last: int


class Branched(NamedTuple):
    """The search goes on with this vertex chosen, and with it left out."""

    selection: Selection
    vertex: int
    part: Part | None = None
    alike: Mask | None = None  # it and the vertices that the part's group joins to it


class Split(NamedTuple):
    """The search goes on with the sizes below this one, and with the rest."""

    selection: Selection
    size: int


class Narrowed(NamedTuple):
    """For each solution, one of this size has a value at least as high."""

    selection: Selection
    reason: Reason
    size: int


Claim = tuple[object, ...]  # one of the above, or a record that a rule defines beside its proof
