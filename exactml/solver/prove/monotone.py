"""Where no weight is negative, a set is worth no more than any that holds it; and likewise the other way."""

from exactml.solver.core.selection import Selection


def best_size(selection: Selection) -> int | None:
    """A size whose best solution is as good as any, if the weights all have one sign.

    That is so for values. It serves a run only where those settle the order, as `wants_one_value` says.
    """
    weights = selection.vertex, selection.pairs.values
    if all(each.min(initial=0) >= 0 for each in weights):
        return selection.high
    return selection.low if all(each.max(initial=0) <= 0 for each in weights) else None
