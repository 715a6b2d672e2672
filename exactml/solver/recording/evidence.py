"""Each rule's evidence, as a proof file has it."""

from typing import Any

import numpy as np

from exactml.base.arrays import Floats, Indices, Integers, Mask
from exactml.solver.core.graph import Groups, graph_of
from exactml.solver.core.selection import Selection, nearest
from exactml.solver.prove.ellipsoid import Multipliers
from exactml.solver.prove.margins import Margins, Stiffening
from exactml.solver.recording.steps import Arrays, Step


def of_ellipsoid(multipliers: Multipliers, rank: Indices) -> Step:
    """`rank` has each vertex's place among the free ones, in the problem's order."""
    diagonal, cuts, products, mu, order = multipliers
    m = len(diagonal)
    taken: Any = slice(None) if order is None else order
    arrays: Arrays = {} if (np.diff(rank[taken]) > 0).all() else {"order": rank[taken].astype("u2")}
    arrays["diagonal"] = diagonal[taken].astype("f8")
    if products is not None and products.size:
        both = (products + products.T)[taken][:, taken]
        arrays["products"] = (both[np.tri(m, dtype=bool)].clip(min=0) / 4).astype("f4", copy=False)
    if cuts is not None:
        cuts = cuts.only(np.flatnonzero((cuts.multipliers > 0) & (cuts.coefficients.sum(axis=1) % 2 == 1)))
    if cuts is not None and cuts.size:
        positions = cuts.positions if order is None else np.append(0, 1 + np.argsort(order))[cuts.positions]
        arrays |= {
            "cuts": cuts.multipliers,
            "positions": positions.astype("u2"),
            "coefficients": cuts.coefficients,
        }
    return Step({"sizes": max(float(mu), 0.0)}, arrays)


def price_of(scores: Integers, sizes: range) -> float:
    """The score that divides the best set from the rest. A checker finds shares that are as good from it."""
    count = nearest(sizes, positive := int(np.count_nonzero(scores > 0)))
    place = min(len(scores) - count, len(scores) - 1)
    return 0.0 if count == positive else float(np.partition(scores, place)[place])


def of_shares(selection: Selection, shares: Floats, rank: Indices, free: Mask) -> Arrays:
    """What the lower end of each edge between free vertices gets."""
    starts, heads, weights = graph_of(selection)
    tails = np.repeat(np.arange(selection.m), np.diff(starts))
    arcs = np.flatnonzero((tails < heads) & (weights != 0) & free[tails] & free[heads])
    first, second = rank[tails[arcs]], rank[heads[arcs]]
    lower = np.where(first < second, shares[arcs], weights[arcs] - shares[arcs]) * (weights[arcs] > 0)
    return {"shares": lower[np.argsort(np.minimum(first, second) * selection.m + np.maximum(first, second))]}


def of_groups(selection: Selection, groups: Groups, last: int, rank: Indices) -> Arrays:
    graph = graph_of(selection)
    arcs = np.flatnonzero((groups > 0) & (groups <= last))
    arcs = arcs[graph.tails(arcs) < graph.heads[arcs]]
    arcs = arcs[np.argsort(groups[arcs], kind="stable")]
    ends = np.sort(rank[np.column_stack([graph.tails(arcs), graph.heads[arcs]])], axis=1)
    return {
        "counts": np.bincount(groups[arcs], minlength=last + 1)[1:].astype("u4"),
        "ends": ends.astype("u4"),
    }


def of_margins(margins: Margins, stiffening: Stiffening) -> Step:
    split, gains = margins.split, margins.selection.gains(margins.split.ball.reference)
    price = int(np.clip(split.price, gains.min() - 1, gains.max() + 1))
    shares = np.rint(np.nan_to_num(split.shares)).clip(0, 2.0**53).astype("i8")
    return Step(
        {"price": price, "level": max(float(stiffening.level), 0.0)},
        {
            "firmness": margins.firmness.astype("f8"),
            "pull": stiffening.pull.clip(min=0).astype("f8"),
            "shares": shares,
        },
    )
