"""Close a case: each step closes the present one, or replaces it by others, which follow depth first."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from exactml.base.arrays import Mask
from exactml.proofs import ellipsoids, linear, listing, spectral
from exactml.proofs.cases import MOST_TOTAL, Case, Function
from exactml.proofs.file import Steps, require

_BOUNDS = {"greedy": linear.greedy, "core": linear.core, "components": linear.components}
_BOUNDS["ellipsoid"] = ellipsoids.ellipsoid
_LISTS = {"doll": listing.doll, "peeling": listing.peeling, "sphere": ellipsoids.sphere}
_MOST_MIRRORS = 4


class Tree:
    """Calls `meet` with each set that has `root`'s sizes and the `known` fixings, and reaches the goal."""

    def __init__(self, root: Function, known: np.ndarray, goal: int, meet: Callable[[Mask], None]) -> None:
        self._root, self._known, self._goal, self._meet = root.checked(), known, goal, meet

    def close(self, steps: Steps) -> None:
        root = self._root
        deepest = min(3 * root.m + 64, max(2**28 // (root.m + 1), 256))  # each level holds a few vectors
        stack: list[Iterator[Case]] = [iter([Case(root, self._known, root.low, root.high)])]
        while stack:
            if (case := next(stack[-1], None)) is None:
                stack.pop()
            elif (f := case.function()) is not None:
                steps.advance()
                require(len(stack) <= deepest, "the tree is too deep")
                require(f.m or steps.rule == "doll", "no vertex is free")
                smaller = case._replace(source=f) if 2 * f.m <= case.source.m else case
                stack.append(iter(self._step(smaller, f, steps)))

    def _step(self, case: Case, f: Function, steps: Steps) -> Iterable[Case]:
        rule, ball, case = steps.rule, case.ball, case._replace(ball=None)
        if rule in ("branch", "mirror", "split", "balls", "monotone", "widen"):
            return _divided(case, f, steps)
        flip = steps.whole("flip", 0, 1) == 1
        f = _shifted(f, steps).flipped() if flip else _shifted(f, steps)
        need, free, n = self._goal - f.base, f.free, len(case.fixed)
        if rule in _LISTS:
            for chosen in _LISTS[rule](f, need, steps):
                self._reached(case, case.fixing(free, np.where(chosen ^ flip, 1, -1)).fixed > 0)
            return []
        if rule == "groups":
            require(case.joined is None, "some vertices are joined already")
            return (case._replace(joined=linear.linked(n, free[it])) for it in linear.groups(f, need, steps))
        fixings = steps.array("fixings", "i1", f.m, -1, 1) if steps.has("fixings") else None
        own = -fixings if flip and fixings is not None else fixings
        if rule == "flow":
            holds = linear.flow(f, need, own, free if case.joined is None else case.joined[free], steps)
        elif rule == "margins" and ball is not None:
            holds = spectral.margins(f, need, own, ball[0][free] ^ flip, ball[1], steps)
        else:
            require(rule in _BOUNDS, "there is no such rule here")
            holds = _BOUNDS[rule](f, need, own, steps)
        require(holds, "its bound is too high" if fixings is None else "a fixing does not follow")
        return [] if fixings is None else [case.fixing(free, fixings)]

    def _reached(self, case: Case, chosen: Mask) -> None:
        require(not case.dominant, "a set reaches the goal")
        images, root = [chosen], self._root
        for mirror in case.mirrors:
            images += [image ^ mirror for image in images]
        for image in images:
            feasible = root.low <= image.sum() <= root.high and (self._known * (2 * image - 1) >= 0).all()
            if feasible and root.value(image) >= self._goal:
                self._meet(image)


def _shifted(f: Function, steps: Steps) -> Function:
    return f.shifted(*(steps.whole(name, -MOST_TOTAL, MOST_TOTAL) for name in ("shift", "vertex_shift")))


def _divided(case: Case, f: Function, steps: Steps) -> list[Case]:
    """The rules that hold whatever the goal is."""
    rule, free, m, count = steps.rule, f.free, f.m, int(np.count_nonzero(case.fixed > 0))

    def sized(case: Case, low: int, high: int) -> Case:
        return case._replace(low=count + low, high=count + high)

    if rule == "split":
        size = steps.whole("size", f.low + 1, f.high)
        return [sized(case, f.low, size - 1), sized(case, size, f.high)]
    if rule == "widen":  # more sets can only be harder to close
        require(not case.widened, "the sizes are widened twice")
        least, case = min(f.low, m - f.high), case._replace(source=_shifted(f, steps), widened=True)
        return [sized(case, least, m - least)]
    if rule == "monotone":  # with weights of one sign, adding or removing a member loses nothing
        sign = 1 if steps.whole("size", f.low, f.high) == f.high else -1
        one_sign = (sign * f.vertex).min() >= 0 and (sign * f.rows.data).min(initial=0) >= 0
        require(one_sign and f.low < f.high, "the weights are not of one sign, or there is one size")
        size = f.high if sign > 0 else f.low
        return [sized(case._replace(joined=None, dominant=True), size, size)]
    if mirrored := rule == "mirror" or steps.whole("mirrored", 0, 1):
        symmetric = f.low + f.high == m and not (2 * f.vertex + f.degree).any()  # so f(x) = f(1 - x)
        require(symmetric and len(case.mirrors) < _MOST_MIRRORS, "the case is not its own mirror image")
        case = case._replace(mirrors=(*case.mirrors, case.fixed == 0))
    if rule == "balls":  # a set is within `radius` of the reference, or within m - radius - 1 of the opposite
        reference, radius = case.fixed > 0, steps.whole("radius", 0, m)
        reference[free] = steps.array("reference", "u1", m, most=1)
        size = int(reference[free].sum())
        farthest = m // 2 if mirrored else min(m, size + f.high, 2 * m - size - f.low)
        balls = [(reference, radius), (~reference, m - radius - 1)]
        return [case._replace(ball=ball) for ball in balls[: 1 if radius >= farthest else 2]]
    signs = [1, -1] if rule == "branch" else [2 * steps.whole("side", 0, 1) - 1]
    if rule == "mirror" and steps.get("vertex") is None:
        return [sized(case, m - m // 2, f.high) if signs == [1] else sized(case, f.low, m // 2)]
    vertex = free[steps.whole("vertex", 0, m - 1)]
    together = vertex if case.joined is None else free[case.joined[free] == case.joined[vertex]]
    return [case.fixing(together, sign) for sign in signs]
