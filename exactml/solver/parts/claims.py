"""The steps of a partition's proof, beside those of `core.claims` for the selections that they name.

A part's *worth* is the weight inside it plus its vertices' prices. The worths of a solution's parts add up to
its value - base + the sum of all prices, whatever the prices are.
"""

from typing import NamedTuple

from exactml.base.arrays import Floats, Mask
from exactml.problems.partition import Numbered
from exactml.solver.core.claims import Claim
from exactml.solver.core.selection import Fixings, Selection
from exactml.solver.parts.blocks import Multipliers
from exactml.solver.parts.division import Division


class Merged(NamedTuple):
    """No value is above `bound`, and no solution that reaches `target` splits a block. `core` has those."""

    division: Division
    multipliers: Multipliers
    bound: float
    target: float
    block: Numbered  # each vertex's, or OPEN
    core: Division


class Within(NamedTuple):
    """A claim about a selection of one part under these prices, or without prices of a division's halves."""

    division: Division
    prices: Floats | None
    met: dict[bytes, tuple[float, Mask]]  # the parts that this search lists, and their worths
    claim: Claim


class Listed(NamedTuple):
    """`columns` has every part with these fixings that is worth `floor`: these selections have no other."""

    division: Division
    prices: Floats
    fixings: Fixings | None
    floor: float
    selections: list[Selection]
    columns: Mask  # (count, m)
    worths: Floats  # (count,), descending


class Heaviest(NamedTuple):
    """If a solution reaches `target`, and its worthiest part has the list's fixings, that part is one of the
    `leading` columns. The search goes on with each of those settled."""

    listed: Listed
    target: float
    leading: int


class Tiled(NamedTuple):
    """Every solution that reaches `target` is made of columns alone, and has been offered."""

    listed: Listed
    target: float


class Split(NamedTuple):
    """The search goes on with this vertex in the worthiest part, and with it left out."""

    division: Division
    prices: Floats
    fixings: Fixings | None
    vertex: int


class Halved(NamedTuple):
    """Two parts are left, and every solution that reaches `target` has been offered by this search."""

    division: Division
    target: float
    selection: Selection
